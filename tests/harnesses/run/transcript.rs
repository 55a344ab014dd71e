//! `log --transcript`, on what each harness really prints.

use xtask::harnesses::{Harness, Step};

use super::Project;

#[test]
fn claudes_transcript_can_be_read() {
    can_be_read(Harness::Claude);
}

#[test]
fn codexs_transcript_can_be_read() {
    can_be_read(Harness::Codex);
}

fn can_be_read(harness: Harness) {
    let project = Project::quick(harness).planned();
    let mut run = project.start(project.command("--json"));
    let mut turn = run.turn("implement");
    turn.step(Step::write(project.campaign(&project.id).workdir().join("search.txt").as_str(), "Kept.\n"));
    turn.step(Step::shell("seq 101 120\nfalse"));
    turn.end_with(Step::say("It is done.\n$ rm -r \x1b[2J."));
    run.ends("done");

    let text = project.person().follow(&format!("pipeline-transition log {} --transcript", project.id));
    let expected = [
        "search.txt\n",
        "\n$ seq 101 120\n  false\n",
        "earlier lines)\n",
        "  | 120\n",
        "\n  It is done.\n  $ rm -r \\u{1b}[2J.\n",
        "The agent finished",
    ];
    assert!(expected.iter().all(|part| text.contains(part)), "{text}");
    assert!(text.contains("Exit code 1") && !text.contains("{\""), "{text}");
}
