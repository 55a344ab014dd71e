//! The writers after entry, on the default walk with real git. Each scene plays the one before it.

use super::{advance, artifact, init, on_campaign, worktree};
use crate::lab::{Call, Lab};
use crate::scenario::{MANIFEST, PRP, REVIEW};

const VERDICT: &str = "working/verdict.json";

pub fn approve(lab: &Lab) -> Call {
    lab.start_git();
    lab.commit(".", "old.txt", "To be deleted.\n");
    lab.set_policy("verifier.test", "true");
    lab.ok(&init(lab));
    lab.write(artifact("prp.md"), PRP);
    Call::by_person(on_campaign("approve --stage create-prp"))
}

pub fn advance_into_a_worktree(lab: &Lab) -> Call {
    lab.ok(&approve(lab));
    advance("consumer", "create-prp")
}

pub fn advance_on_evidence(lab: &Lab) -> Call {
    lab.ok(&advance_into_a_worktree(lab));
    // Two are longer than a disk block, so that a full disk can stop a checkout halfway.
    let (worktree, long) = (worktree(), "long\n".repeat(300));
    lab.git(&["-C", &worktree, "rm", "old.txt"]);
    for (file, text) in [("a.txt", "short\n"), ("b.txt", &long), ("code.txt", &long)] {
        lab.commit(&worktree, file, text);
    }
    advance("builder", "implement")
}

pub fn advance_rebuilding_the_worktree(lab: &Lab) -> Call {
    let advance = advance_on_evidence(lab);
    lab.git(&["worktree", "remove", &worktree()]);
    advance
}

pub fn request_changes(lab: &Lab) -> Call {
    let finding = r#"{"severity":"high","claim":"It is slow","evidence":"I timed it"}"#;
    review(lab, &format!(r#""changes_requested","findings":[{finding}]"#))
}

pub fn grant_an_extra_round(lab: &Lab) -> Call {
    lab.ok(&advance_on_evidence(lab));
    let manifest = include_str!("../../../../manifests/pipeline.yaml");
    lab.write(MANIFEST, &manifest.replace("max_rounds: 3", "max_rounds: 0"));
    lab.ok(&Call::by_person(on_campaign("repair repin")));
    Call::by_person(on_campaign("approve --stage review --extra-round"))
}

pub fn approve_concerns(lab: &Lab) -> Call {
    lab.ok(&review(
        lab,
        r#""approved","findings":[{"severity":"high","claim":"It is slow","evidence":"I timed it"}]"#,
    ));
    Call::by_person(on_campaign("approve"))
}

pub(super) fn approve_the_code(lab: &Lab) -> Call {
    review(lab, r#""approved""#)
}

fn review(lab: &Lab, verdict: &str) -> Call {
    let visit = lab.ok(&advance_on_evidence(lab))["visit"].clone();
    lab.write(artifact("review.md"), REVIEW);
    lab.write(VERDICT, &format!(r#"{{"visit":{visit},"verdict":{verdict}}}"#));
    advance("reviewer", &format!("review --verdict {VERDICT}"))
}
