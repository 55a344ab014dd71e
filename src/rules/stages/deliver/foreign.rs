//! A delivery takes along no commit but the campaign's own.

use super::CheckedDelivery;
use crate::model::checkout::CommitInfo;
use crate::model::id::Commit;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::{Reject, Request};
use crate::rules::moves::git_in;
use crate::rules::stages::branch;
use crate::text::some_of;

/// Commits that the destination lacks, and that the campaign did not make.
pub struct Foreign {
    pub commits: Vec<CommitInfo>,
    pub replay: Replay,
}

/// How to remove the foreign commits from the campaign's branch.
pub enum Replay {
    /// Only the base has them.
    Needless,
    Rebase {
        onto: Commit,
        after: Commit,
    },
    /// They are mixed with the campaign's own, so that a plain rebase would lose work.
    ByHand,
}

pub fn refusal(checked: &CheckedDelivery<'_>, Foreign { commits, replay }: &Foreign) -> Problem {
    let CheckedDelivery { base, remote, root, delivery, .. } = checked;
    let (found, if_wanted) = if delivery.mode.publishes() {
        let push = git_in(root).args(["push", remote, base]);
        (
            format!("publish commits that {remote} lacks and that are not the campaign's own"),
            format!("If they may be published, see that {base} has them, push it yourself with `{push}`"),
        )
    } else {
        (
            format!("bring in commits that were taken out of {base}, or are another campaign's"),
            format!("If they belong in {base}, merge them into it yourself"),
        )
    };

    let message = format!("this would {found}: {}", some_of(commits));
    let if_wanted = format!("{if_wanted}, and run the same command again");
    let workdir = &checked.position.workdir(root);
    let off_the_base =
        (delivery.mode.publishes() && delivery.mode.merges()).then(|| format!("take them off {base}"));
    let off_the_branch = match replay {
        Replay::Needless => None,
        Replay::Rebase { onto, after } => {
            let rebase = git_in(workdir).args(["rebase", "--onto", onto.as_str(), after.as_str()]);
            Some(format!("replay the campaign's commits without them with `{rebase}`"))
        }
        Replay::ByHand => Some(format!("drop them with an interactive rebase in {workdir}")),
    };
    if checked.is_merge {
        let how = off_the_branch.unwrap_or_default();
        let reason = format!("These must not reach {base}: {}. So {how}.", some_of(commits));
        let reject = Request::Reject(Reject::new(checked.position.id(), &reason));
        let fix = Next::advice(format!("{if_wanted}. If not, send the work back")).then(reject);
        return Problem::new(Code::ForeignCommits, message, fix.by(Who::Person));
    }
    let must_retest = off_the_branch.is_some();
    let if_not = Vec::from_iter(off_the_base.into_iter().chain(off_the_branch)).join(", ");
    let mut fix = Next::advice(format!("{if_wanted}. If not, {if_not}"));
    if must_retest {
        fix = fix.then(branch::retest(&checked.position, None));
    }
    Problem::new(Code::ForeignCommits, message, fix.by(Who::Person))
}
