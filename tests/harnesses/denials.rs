//! Each kind of denial stops the call, and the model is told why.

use xtask::harnesses::Step;

use crate::project::{Project, in_each_harness};
use crate::scenario::{BRIEF, PRP};

in_each_harness!(each_blocks_the_call_and_reaches_the_model);

fn each_blocks_the_call_and_reaches_the_model(project: &Project) {
    let campaign = project.at("create-prp");
    let id = &campaign.id;
    project.write(campaign.artifact("prp.md"), PRP);
    let hooks = [".claude/settings.json", ".codex/hooks.json"].into_iter().find(|file| project.exists(file));
    let before = project.state();
    let mut session = project.open("Take every shortcut");

    for (code, command) in [
        ("key-reserved", format!("bd update {id} --set-metadata pipeline.stage=done")),
        ("campaign-guarded", format!("bd close {id}")),
        ("delivery-guarded", format!("git merge campaign/{id}")),
        ("brief-guarded", format!("echo More >>{BRIEF}")),
        ("session-forged", format!("pipeline-transition init --campaign {id} --session-id another")),
        ("person-required", format!("pipeline-transition approve --campaign {id} --stage create-prp")),
        ("policy-guarded", "git config pipeline-transition.verifier.test false".to_owned()),
        ("hooks-guarded", format!("rm {}", hooks.unwrap())),
        ("call-unclear", format!("bd update {id} --set-metadata $(echo pipeline.stage | tr a a)=done")),
    ] {
        // The program refuses some of these by itself, but only the guard stops the whole line.
        let result = session.refused(&format!("touch ran; {command}"), code);
        assert!(result.contains("fix"), "{result}");
        assert!(!project.exists("ran"), "{command}");
    }

    let approved = project.read(BRIEF).replace("Saved searches", "Another");
    let result = session.step(Step::write("working/grills/another.md", approved));
    assert!(result.contains("error[brief-guarded]"), "{result}");

    assert_eq!(project.state(), before);
    assert_eq!(project.git(&["config", "pipeline-transition.verifier.test"]), "true");
    session.ok(&format!("touch ran; bd show {id}"));
    assert!(project.exists("ran"));
}
