//! The commits of a branch that could still be rewritten, and what they hold.

use super::commit::{Commit, CommitInfo};
use super::{Error, Git};

const RAW: [&str; 5] = ["-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];
const GITLINK_MODE: &str = "160000";

/// What `tip` has, and neither the branch `base`, any remote nor `settled` does.
pub struct Unpublished<'a> {
    pub tip: &'a Commit,
    pub base: &'a str,
    pub settled: Vec<Commit>,
}

/// A file as a commit wrote it.
pub struct Version {
    pub path: String,
    pub blob: String,
    /// Whether no parent had the path.
    pub is_new: bool,
    pub is_gitlink: bool,
}

impl Git<'_> {
    pub fn commits_of(self, range: &Unpublished<'_>) -> Result<Vec<CommitInfo>, Error> {
        self.walk(range, |git, revisions| git.log(revisions))
    }

    /// The commits that `range` builds on, leaving out any that another of them has.
    pub fn parents_of(self, range: &Unpublished<'_>) -> Result<Vec<Commit>, Error> {
        let listed =
            self.walk(range, |git, revisions| git.run(&[&["rev-list", "--boundary"], revisions].concat()))?;
        let boundary: Vec<&str> = listed.lines().filter_map(|line| line.strip_prefix('-')).collect();
        let latest = self.run(&[&["merge-base", "--independent"], &boundary[..]].concat())?;
        Ok(latest.lines().filter_map(|id| id.parse().ok()).collect())
    }

    pub fn versions_written_in(self, range: &Unpublished<'_>) -> Result<Vec<Version>, Error> {
        let log = [&["log", "-c", "--format=", "--no-show-signature", "--no-relative"][..], &RAW].concat();
        self.walk(range, |git, revisions| git.run(&[&log, revisions].concat()))
            .map(|listed| versions(&listed))
    }

    /// The files of `new` that `old` lacks, or has in another version.
    pub fn versions_since(self, old: &Commit, new: &Commit) -> Result<Vec<Version>, Error> {
        let diff = [&["diff-tree", "-r"][..], &RAW, &[old.as_str(), new.as_str()]].concat();
        self.remembered().run(&diff).map(|listed| versions(&listed))
    }

    fn walk<T>(self, range: &Unpublished<'_>, ask: impl FnOnce(Git<'_>, &[&str]) -> T) -> T {
        let settled: String = range.settled.iter().map(|commit| format!("^{}\n", commit.as_str())).collect();
        let base = format!("refs/heads/{}", range.base);
        let revisions =
            [range.tip.as_str(), "--ignore-missing", "--stdin", "--not", &base, "--remotes", "--"];
        ask(self.with_input(&settled), &revisions)
    }
}

/// Each change is a colon for each parent, their modes and the new one, the same for ids, the statuses, and a path.
fn versions(listed: &str) -> Vec<Version> {
    let mut fields = listed.split('\0');
    let changes = std::iter::from_fn(|| {
        fields
            .by_ref()
            .map(|field| field.trim_start_matches('\n'))
            .find(|it| it.starts_with(':'))
            .zip(fields.next())
    });
    let version = |(change, path): (&str, &str)| {
        let words: Vec<&str> = change.split(' ').collect();
        let (mode, [.., blob, statuses]) = (words.get(change.matches(':').count())?, &words[..]) else {
            return None;
        };
        (!statuses.contains('D')).then(|| Version {
            path: path.to_owned(),
            blob: (*blob).to_owned(),
            is_new: statuses.chars().all(|status| status == 'A'),
            is_gitlink: *mode == GITLINK_MODE,
        })
    };
    changes.filter_map(version).collect()
}
