//! Delivery in each mode, and what follows it.

use super::stages::approve_the_code;
use super::{CAMPAIGN, advance, on_campaign, worktree};
use crate::lab::{Call, Lab};

pub fn deliver_by_push(lab: &Lab) -> Call {
    publish(lab, "push")
}

pub fn deliver_a_branch(lab: &Lab) -> Call {
    publish(lab, "branch")
}

/// Someone has pushed to the branch since the first delivery.
pub fn deliver_a_branch_again(lab: &Lab) -> Call {
    let deliver = deliver_a_branch(lab);
    lab.ok(&deliver);
    let branch = format!("campaign/{CAMPAIGN}");
    lab.git(&["switch", "--detach", &format!("origin/{branch}")]);
    lab.commit(".", "other.txt", "Someone else's work.\n");
    lab.git(&["push", "origin", &format!("HEAD:{branch}")]);
    lab.git(&["switch", "main"]);
    lab.git(&["-C", &worktree(), "commit", "--allow-empty", "--message=More"]);
    deliver
}

/// Only real processes can be given a stand-in for `gh`.
pub fn deliver_by_request(lab: &Lab) -> Call {
    publish(lab, "github-pr")
}

pub fn deliver_onto_a_moved_base(lab: &Lab) -> Call {
    let deliver = deliver(lab, "local", "");
    lab.commit(".", "other.txt", "Someone else's work.\n");
    deliver
}

/// Only the remote has the new commit.
pub fn push_onto_a_moved_base(lab: &Lab) -> Call {
    let deliver = deliver_by_push(lab);
    lab.commit(".", "other.txt", "Someone else's work.\n");
    lab.git(&["push", "origin", "main"]);
    lab.git(&["reset", "--keep", "HEAD~"]);
    deliver
}

pub fn deliver_and_finish(lab: &Lab) -> Call {
    deliver(lab, "local", "--finish")
}

pub fn go_back_to_merge(lab: &Lab) -> Call {
    let deliver = deliver(lab, "local", "");
    lab.commit(".", "a.txt", "A conflict.\n");
    let refusal = lab.run(&deliver);
    let line = refusal.fix("base-moved").strip_prefix("pipeline-transition ").unwrap();
    assert!(line.contains("--rework") && line.contains("--merge"), "{refusal}");
    Call::by("reviewer", line)
}

pub fn merge_onto_a_moved_base(lab: &Lab) -> Call {
    lab.ok(&deliver(lab, "none", "--finish"));
    lab.commit(".", "other.txt", "Someone else's work.\n");
    Call::by_person(on_campaign("merge"))
}

pub fn advance_to_done(lab: &Lab) -> Call {
    lab.ok(&deliver_by_push(lab));
    advance("reviewer", "deliver")
}

pub(super) fn deliver(lab: &Lab, mode: &str, flags: &str) -> Call {
    lab.ok(&approve_the_code(lab));
    lab.set_policy("delivery", mode);
    Call::by("reviewer", on_campaign(&format!("deliver {flags}")))
}

fn publish(lab: &Lab, mode: &str) -> Call {
    let deliver = deliver(lab, mode, "--allow-publish");
    lab.add_remote();
    Call::by_person(deliver.line)
}
