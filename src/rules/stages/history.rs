//! A stage that writes code ends only if its commits are fit to publish.

use camino::Utf8Path;

use crate::model::checkout::Unshippable;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::rules::moves::git_in;
use crate::text::{one_line, some_of};

/// `title` is the message for a squashed commit.
pub fn check(found: &Unshippable, workdir: &Utf8Path, title: &str) -> Vec<Problem> {
    let Unshippable { committed, removed, squash_onto, nested } = found;
    let mut problems = Vec::new();
    if !committed.is_empty() {
        let message =
            format!("these are private or ignored files, and are committed: {}", some_of(committed));
        let fix = format!(
            "In {workdir}, see that .gitignore lists them, run `git rm --cached` on them, and commit. \
             If an ignored one is meant to be public, give it a `!` rule there instead"
        );
        problems.push(Problem::new(Code::PrivateFile, message, Next::advice(fix)));
    } else if !removed.is_empty() {
        let message = format!(
            "these were removed, but are still in the commits that would be published: {}",
            some_of(removed)
        );
        let parents = squash_onto.iter().flat_map(|parent| ["-p", parent.as_str()]);
        let squashed = git_in(workdir).arg("commit-tree").args(parents);
        let squashed = squashed.args(["-m", &one_line(title), "HEAD^{tree}"]);
        // The amend signs the commit, if the user's settings ask for that.
        let amend = git_in(workdir).args(["commit", "--amend", "--no-edit"]);
        let squash = git_in(workdir).args(["reset", "--soft"]).output_of(&squashed).then(&amend);
        problems.push(Problem::new(Code::PrivateFile, message, squash.by(Who::Agent)));
    }
    if !nested.is_empty() {
        let message = format!(
            "these are git repositories of their own, so none of their files would ship: {}",
            some_of(nested)
        );
        let fix = format!(
            "In {workdir}, run `git rm --cached` on each. Then move its .git away and commit its files or, \
             if it is another project, use `git submodule add`"
        );
        problems.push(Problem::new(Code::NestedRepository, message, Next::advice(fix)));
    }
    problems
}
