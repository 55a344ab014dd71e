//! A person's decisions, and an agent's question.

use super::delivery::deliver;
use super::{CAMPAIGN, advance_on_evidence, artifact, init, on_campaign};
use crate::lab::{Call, Lab};
use crate::scenario::PRP;

/// Too long for the record, and for one disk block.
pub fn reject_a_plan_at_length(lab: &Lab) -> Call {
    lab.ok(&init(lab));
    lab.write(artifact("prp.md"), PRP);
    decide(&format!("reject -m '{}'", "Think again. ".repeat(100)))
}

pub fn reject_the_code(lab: &Lab) -> Call {
    lab.ok(&advance_on_evidence(lab));
    decide("reject -m 'It is slow'")
}

pub fn take_the_code_as_is(lab: &Lab) -> Call {
    lab.ok(&advance_on_evidence(lab));
    decide("approve --as-is")
}

pub fn reject_unmerged_work(lab: &Lab) -> Call {
    assert_eq!(lab.ok(&deliver(lab, "none", "--finish"))["stage"], "done");
    decide("reject -m 'It is slow'")
}

pub fn ask(lab: &Lab) -> Call {
    lab.ok(&init(lab));
    Call::by("consumer", on_campaign("ask -m 'How many?'"))
}

pub fn answer(lab: &Lab) -> Call {
    lab.ok(&ask(lab));
    decide("answer -m Ten")
}

pub fn pause(lab: &Lab) -> Call {
    lab.ok(&init(lab));
    decide("pause")
}

pub fn resume(lab: &Lab) -> Call {
    lab.ok(&pause(lab));
    decide("resume -m 'Keep it small'")
}

pub fn cancel_with_open_children(lab: &Lab) -> Call {
    lab.ok(&init(lab));
    for title in ["Store them", "List them"] {
        lab.tracker.add(title, "task", Some(&CAMPAIGN.parse().unwrap()));
    }
    decide("cancel -m 'Not needed'")
}

fn decide(command: &str) -> Call {
    Call::by_person(on_campaign(command))
}
