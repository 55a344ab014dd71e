//! What can be wrong with a campaign's branch and worktree, and the ways back that lose nothing.

use camino::Utf8Path;

use super::moves::git_in;
use super::plan::{Plan, Step};
use super::{branch, moves};
use crate::git::{Checkout, Commit};
use crate::model::campaign::{Base, Campaign};
use crate::model::id::BeadId;
use crate::model::policy::SECTION;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::text::some_of;

/// What may be cleared away once a campaign is done.
#[derive(Default)]
pub struct Leftovers {
    pub worktree: bool,
    /// The branch's tip, if the base holds it and nothing else needs it.
    pub merged_branch: Option<Commit>,
    /// Why the worktree stays, if it does.
    pub kept: Option<Problem>,
}

impl Leftovers {
    pub fn remove(self, id: &BeadId, mut plan: Plan) -> Plan {
        plan.steps.extend(self.worktree.then(|| Step::RemoveWorktree(id.clone())));
        plan.steps.extend(self.merged_branch.map(|tip| Step::DeleteBranch(id.clone(), tip)));
        plan.warnings.extend(self.kept);
        plan
    }
}

/// Where a campaign's branch will start, and whether the branch and worktree exist already.
pub struct BranchSetup {
    pub base: Base,
    pub has_branch: bool,
    pub has_worktree: bool,
}

/// The warning for a kept worktree. `only_here` lists the files that exist nowhere else.
pub fn kept(root: &Utf8Path, id: &BeadId, only_here: &[String], is_locked: bool) -> Problem {
    let remove = git_in(root)
        .args(["worktree", "remove", "--force"])
        .args(is_locked.then_some("--force"))
        .arg(id.worktree());
    let (why, when) = match only_here {
        [] if is_locked => (", since it is locked".to_owned(), "Wait until you no longer need it"),
        [] => (", though it has no file of its own".to_owned(), "Wait until you no longer need it"),
        paths => (format!(", since only it has {}", some_of(paths)), "Save what you want from it"),
    };
    let fix = Next::advice(when).then_shell(remove).by(Who::Person);
    Problem::new(Code::WorktreeKept, format!("the worktree {} is kept{why}", id.worktree()), fix)
}

pub fn missing(id: &BeadId) -> Problem {
    let message = format!("this checkout has no worktree {}; the commits are safe", id.worktree());
    Problem::new(Code::WorktreeMissing, message, moves::restore(id))
}

pub fn moved(root: &Utf8Path, id: &BeadId) -> Problem {
    let message =
        format!("git has lost track of {}, as when the repository's folder is moved", id.worktree());
    Problem::new(
        Code::WorktreeBlocked,
        message,
        git_in(root).args(["worktree", "repair"]).arg(id.worktree()).by(Who::Agent),
    )
}

pub fn occupied(folder: &Utf8Path) -> Problem {
    let fix = Next::advice(format!("Move {folder} out of the way")).then_repeat();
    let message = format!("expected {folder} to be the campaign's worktree, found something else there");
    Problem::new(Code::WorktreeBlocked, message, fix)
}

/// `stray` is the latest commit that was made there, if the campaign's branch lacks it.
pub fn off_branch(
    id: &BeadId,
    Checkout { folder, branch, .. }: &Checkout,
    stray: Option<&Commit>,
) -> Problem {
    let found = branch.as_deref().unwrap_or("a detached HEAD");
    let mut message = format!("expected {folder} to be on {}, found {found}", id.branch());
    let mut fix = git_in(folder).arg("switch").arg(id.branch());
    if let Some(commit) = stray {
        message += ", with commits that were made there";
        fix = fix.then(&branch::merge(folder, commit.as_str()));
    }
    Problem::new(Code::WorktreeBlocked, message, fix.by(Who::Agent))
}

pub fn rebasing(folder: &Utf8Path) -> Problem {
    let go_on = git_in(folder).args(["rebase", "--continue"]);
    let fix = Next::advice(format!("Resolve any conflict, and finish it with `{go_on}`"));
    Problem::new(Code::WorktreeBlocked, format!("a rebase in {folder} is not finished"), fix)
}

pub fn branch_held(holder: &Utf8Path, id: &BeadId) -> Problem {
    let fix = if holder.ends_with(id.worktree()) {
        Next::advice(format!("Run the same command from {holder}"))
    } else {
        git_in(holder).args(["switch", "--detach"]).by(Who::Person)
    };
    let message =
        format!("{} is checked out in {holder}, and not in this checkout's {}", id.branch(), id.worktree());
    Problem::new(Code::WorktreeBlocked, message, fix)
}

/// Where the work of a branch that is missing was found.
pub enum BranchSource {
    Renamed(String),
    RemoteTracking(String),
    /// The last commit that the trail names.
    Recorded(Commit),
    Nowhere,
}

pub fn branch_missing(root: &Utf8Path, campaign: &Campaign, source: &BranchSource) -> Problem {
    let (branch, git) = (campaign.id().branch(), git_in(root).arg("branch"));
    let (found, fix) = match source {
        BranchSource::Renamed(name) => {
            (format!("it was renamed to {name}"), git.args(["--move", name, &branch]).by(Who::Agent))
        }
        BranchSource::RemoteTracking(name) => {
            (format!("{name} has its work"), git.args(["--no-track", &branch, name]).by(Who::Agent))
        }
        BranchSource::Recorded(commit) => (
            format!(
                "its last recorded commit is {}; if later work was pushed, fetch that first",
                commit.short()
            ),
            git.args([branch.as_str(), commit.as_str()]).by(Who::Agent),
        ),
        BranchSource::Nowhere => (
            "nor is its last recorded commit".to_owned(),
            Next::advice(format!("Fetch {branch} from the clone that has it, or run this there")),
        ),
    };
    Problem::new(Code::BranchMissing, format!("the branch {branch} is not in this clone; {found}"), fix)
}

pub fn base_unknown(found: &str) -> Problem {
    let fix =
        Next::advice(format!("Name a local branch that has a commit: git config {SECTION}.base BRANCH"));
    Problem::new(Code::BaseUnknown, format!("expected a base branch, but {found}"), fix.by(Who::Person))
}

pub fn base_behind(root: &Utf8Path, base: &str, upstream: &str) -> Problem {
    let fix = format!("Nothing is needed now. Before the next campaign, pull {base} in {root}");
    Problem::new(
        Code::BaseBehind,
        format!("the work starts from {base}, which is behind {upstream}"),
        Next::advice(fix),
    )
}

pub fn base_gained_code(base: &str, paths: &[String]) -> Problem {
    let fix = "If that was part of this work, committed there by mistake, tell the user: it was neither tested nor reviewed";
    let message = format!("{base} gained code during this stage: {}", some_of(paths));
    Problem::new(Code::BaseGainedCode, message, Next::advice(fix))
}
