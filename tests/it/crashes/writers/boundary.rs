//! `setup`, the writers of the entry boundary, and the repairs.

use pipeline_transition::model::campaign::{BeadStatus, Change, EPIC};
use pipeline_transition::model::id::BeadId;

use super::{CAMPAIGN, PARENT, on_campaign};
use crate::lab::{Call, Fault, Lab};
use crate::scenario::{BRIEF, MANIFEST, draft};

pub fn setup(lab: &Lab) -> Call {
    lab.start_git();
    lab.set_policy("base", "main");
    lab.ok(&Call::by_person("setup --agent claude"));
    lab.write("AGENTS.md", "The user's own words.\n");
    Call::by_person("setup --agent codex")
}

pub fn setup_accepting(lab: &Lab) -> Call {
    setup(lab);
    lab.set_policy("verifier.test", "true");
    Call::by_person("setup --agent claude --accept")
}

pub fn new(lab: &Lab) -> Call {
    drafted(lab);
    Call::by_person(format!("new '{}' --parent {PARENT}", "Keep searches. ".repeat(100)))
}

pub fn new_after_another(lab: &Lab) -> Call {
    let line = new(lab).line;
    Call::by_person(format!("{line} --after {}", lab.tracker.add("Accounts", EPIC, None)))
}

pub fn new_from_a_bead(lab: &Lab) -> Call {
    drafted(lab);
    Call::by_person(format!("new --from {} --parent {PARENT}", lab.tracker.add("It crashes", "bug", None)))
}

pub fn init_with_no_planner(lab: &Lab) -> Call {
    lab.ok(&new(lab));
    lab.write(format!("working/campaigns/{CAMPAIGN}/notes.md"), "A rollback leaves an empty folder.\n");
    Call::by("consumer", on_campaign("init"))
}

pub fn continue_new(lab: &Lab) -> Call {
    drafted(lab);
    handoff("producer", "continue", "--create")
}

pub fn park_new(lab: &Lab) -> Call {
    drafted(lab);
    handoff("producer", "park", "--create")
}

pub fn continue_reusing_a_bead(lab: &Lab) -> Call {
    drafted(lab);
    let id = lab.tracker.add("An old idea", "task", None);
    by_hand(lab, id.as_str(), Change::default().set("owner", "someone else"));
    handoff("producer", "continue", &format!("--campaign {id}"))
}

pub fn continue_after_two_others(lab: &Lab) -> Call {
    drafted(lab);
    let [first, second] = ["Accounts", "Indexing"].map(|title| lab.tracker.add(title, EPIC, None));
    handoff("producer", "continue", &format!("--create --after {first} --after {second}"))
}

pub fn continue_a_parked_one_after_another(lab: &Lab) -> Call {
    lab.ok(&park_new(lab));
    let other = lab.tracker.add("Accounts", EPIC, None);
    handoff("resumer", "continue", &format!("--campaign {CAMPAIGN} --after {other}"))
}

pub fn continue_a_parked_one(lab: &Lab) -> Call {
    lab.ok(&park_new(lab));
    handoff("resumer", "continue", &format!("--campaign {CAMPAIGN}"))
}

pub fn abandon(lab: &Lab) -> Call {
    drafted(lab);
    Call::by("producer", format!("handoff --decision abandon --brief {BRIEF}"))
}

pub fn init(lab: &Lab) -> Call {
    lab.ok(&continue_new(lab));
    Call::by("consumer", on_campaign("init"))
}

pub fn init_restoring_the_approval(lab: &Lab) -> Call {
    let init = init(lab);
    lab.ok(&init);
    lab.edit(BRIEF, "status: approved", "status: draft");
    init
}

pub fn withdraw(lab: &Lab) -> Call {
    lab.ok(&init(lab));
    repair("withdraw --reason dropped")
}

pub fn withdraw_mid_init(lab: &Lab) -> Call {
    kill_init_after_the_approval(lab);
    repair("withdraw --reason dropped")
}

pub fn relink(lab: &Lab) -> Call {
    lab.ok(&init(lab));
    lab.rename(BRIEF, "working/grills/moved.md");
    repair("relink --brief working/grills/moved.md")
}

pub fn reparent(lab: &Lab) -> Call {
    lab.ok(&init(lab));
    repair(&format!("reparent --parent {}", lab.tracker.add("Another parent", EPIC, None)))
}

pub fn reopen(lab: &Lab) -> Call {
    lab.ok(&init(lab));
    by_hand(lab, CAMPAIGN, Change::default().status(BeadStatus::Closed));
    repair("reopen")
}

pub fn redraft(lab: &Lab) -> Call {
    kill_init_after_the_approval(lab);
    Call::by_person(format!("repair redraft --brief {BRIEF}"))
}

pub fn reapprove(lab: &Lab) -> Call {
    init_restoring_the_approval(lab);
    lab.edit(BRIEF, "Keep them.", "Keep the last ten.");
    repair("reapprove --reason narrowed")
}

pub fn resync(lab: &Lab) -> Call {
    lab.ok(&init(lab));
    by_hand(lab, CAMPAIGN, Change::default().set("pipeline.stage", "review"));
    repair("resync --reason forged")
}

pub fn resync_to_before_init(lab: &Lab) -> Call {
    lab.ok(&init(lab));
    by_hand(lab, CAMPAIGN, Change::default().unset("pipeline.audit.0001"));
    repair("resync --reason forged")
}

pub fn repin(lab: &Lab) -> Call {
    lab.ok(&init(lab));
    lab.write(MANIFEST, "entry_stage: create-prp\nstages:\n  - name: create-prp\n  - name: build\n");
    repair("repin")
}

/// As after `git clean -fd`.
pub fn restore(lab: &Lab) -> Call {
    lab.ok(&super::request_changes(lab));
    std::fs::remove_dir_all(lab.root.join("working")).unwrap();
    repair("restore")
}

/// As after `bd gc` has deleted the campaign.
pub fn archive(lab: &Lab) -> Call {
    lab.ok(&init(lab));
    let mut beads = lab.tracker.store();
    beads.retain(|id, _| id.as_str() != CAMPAIGN);
    lab.tracker.restore(beads);
    Call::by_person(format!("repair archive --brief {BRIEF}"))
}

fn drafted(lab: &Lab) {
    lab.tracker.add("Search", EPIC, None);
    lab.write(MANIFEST, "entry_stage: create-prp\n");
    // Longer than a disk block, so that a full disk can cut it short.
    lab.write(BRIEF, &(draft("Saved searches") + &"More. ".repeat(200)));
}

fn kill_init_after_the_approval(lab: &Lab) {
    lab.run_with(&init(lab), &[(1, Fault::KillAfter)]);
}

fn handoff(session: &str, decision: &str, how: &str) -> Call {
    Call::by(session, format!("handoff --decision {decision} --brief {BRIEF} --parent {PARENT} {how}"))
}

fn repair(what: &str) -> Call {
    Call::by_person(on_campaign(&format!("repair {what}")))
}

fn by_hand(lab: &Lab, id: &str, change: Change) {
    lab.tracker.edit(&id.parse::<BeadId>().unwrap(), |bead| bead.apply(&change));
}
