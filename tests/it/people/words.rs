//! Questions, pauses and cancelling, and the texts that go with them.

use xtask::{Dialect, Scratch};

use crate::scenario::{App, BRIEF, PRP};

#[test]
fn a_question_is_the_persons_move_until_it_is_answered() {
    let app = App::new();
    let campaign = app.walking("{name: create-prp}, {name: build}");
    let (id, agent) = (&campaign.id, app.consumer());
    app.person().refused(&format!("answer {id} -m Yes"), &["question-missing"]);
    let ask = format!("ask {id} -m 'How many?'");
    assert_eq!(agent.ok(&ask)["who"], "person");
    agent.already_done(&ask);
    agent.refused(&campaign.advance("create-prp"), &["question-open"]).says("question-open", "How many?");
    assert_eq!(app.person().ok(&campaign.line("status"))["who"], "person");

    let answer = format!("answer {id} -m Fifty.");
    agent.refused(&answer, &["person-required"]);
    assert_eq!(app.person().ok(&answer)["who"], "agent");
    app.person().already_done(&answer);
    agent.already_done(&ask);
    agent.ok(&campaign.advance("create-prp"));
    let page = app.session("next").follow(&format!("pipeline-transition context {id}"));
    assert!(
        page.contains("How many?\n\n=== Answer from Test, which outranks the plan ===\n\nFifty.\n"),
        "{page}"
    );
}

#[test]
fn a_long_text_arrives_word_for_word_and_does_not_grow_the_bead() {
    let app = App::new();
    let id = app.initialized();
    let (file, size) = (app.scratch.outside().join("feedback.md"), || app.show(&id).to_string().len());
    let reject = format!("reject {id} -F {file}");
    app.person().refused(&reject, &["text-invalid"]).says("text-invalid", "no file");
    for empty in ["", "-m ''", "-m ' ' -m '\n'"] {
        app.person().refused(&format!("reject {id} {empty}"), &["text-invalid"]);
    }
    app.write(&file, "x".repeat(70_000));
    app.person().refused(&reject, &["file-too-large"]);
    app.person().refused(&format!("reject {id} -m {}", "x".repeat(70_000)), &["text-invalid"]);

    let (text, before) = ("  * \"Naïve\" $(quotes) [[[\r\n".repeat(2000) + "End", size());
    app.write(&file, format!("\u{feff}{text}\r\n"));
    app.person().ok(&reject);
    assert!(size() < before + 1000);
    assert_eq!(app.consumer().ok(&format!("context {id}"))["feedback"][0]["text"], text);
    assert_eq!(app.person().ok(&format!("log {id}"))["records"][1]["text"], text);
    let page = app.consumer().follow(&format!("pipeline-transition context {id}"));
    let kept = page
        .lines()
        .find_map(|line| line.strip_prefix("Too long to show here. Read all of it in the output of "))
        .unwrap();
    assert_eq!(app.sh(kept.trim_matches('`')), text);

    // As in another clone.
    app.sh("rm -r .git/refs/pipeline-transition/documents");
    let refusal = app.consumer().refused(&format!("context {id}"), &["artifact-missing"]);
    let (_, again) = refusal.fix("artifact-missing").split_once("run: ").unwrap();
    app.person().follow(&again.replace("REASON", "Shorter"));
    app.consumer().ok(&format!("context {id}"));
}

#[test]
fn nothing_moves_while_a_campaign_is_paused() {
    let app = App::new();
    let campaign = app.at("create-prp");
    let (id, pause, resume) =
        (&campaign.id, format!("pause {}", campaign.id), format!("resume {}", campaign.id));
    app.write(campaign.artifact("prp.md"), PRP);
    app.person().ok(&format!("approve {id}"));
    app.person().already_done(&resume);
    app.consumer().refused(&pause, &["person-required"]);

    app.person().ok(&pause);
    app.person().already_done(&pause);
    assert_eq!(app.show(id)["status"], "deferred");
    for line in [campaign.advance("create-prp"), campaign.line("context"), campaign.line("repair reopen")] {
        app.consumer().refused(&line, &["campaign-paused"]);
    }
    app.person().refused(&format!("reject {id} -m No"), &["campaign-paused"]);
    app.person().ok(&format!("{resume} -m 'The database is back.'"));
    app.person().already_done(&format!("{resume} -m 'The database is back.'"));
    assert_eq!(app.consumer().ok(&campaign.line("context"))["feedback"][0]["text"], "The database is back.");

    app.bd(&["defer", id]);
    app.person().ok("check");
    let status = app.person().ok(&campaign.line("status"));
    assert_eq!(status["state"], "paused");
    app.person().follow(&status.text("next"));
    app.consumer().ok(&campaign.advance("create-prp"));
}

#[test]
fn a_campaign_that_awaits_init_is_paused_by_parking_it() {
    let app = App::new();
    let id = app.continued();
    app.person().ok(&format!("pause {id}"));
    app.consumer().refused(&format!("init {id}"), &["campaign-deferred"]);
    app.person().refused(&format!("resume {id} -m Note"), &["not-initialized"]);
    app.person().ok(&format!("resume {id}"));
    app.producer().refused(&format!("init {id}"), &["same-session"]);
    app.consumer().ok(&format!("init {id}"));
}

#[test]
fn cancel_closes_the_children_and_says_what_is_left() {
    let app = App::with_git_hooks();
    let campaign = app.at("implement");
    let child = app.bead("Part", &[&format!("--parent={}", campaign.id)]);
    let cancel = format!("cancel {} -m 'Not needed.'", campaign.id);
    app.consumer().refused(&cancel, &["person-required"]);
    let said = app.person().follow(&format!("pipeline-transition {cancel}"));
    assert!(
        said.contains(&format!("campaign/{0} and the worktree .worktrees/{0} stay", campaign.id)),
        "{said}"
    );
    assert_eq!(
        [&child, &campaign.id, &app.epic].map(|id| app.show(id)["status"].take()),
        ["closed", "closed", "open"]
    );
    assert!(app.read(BRIEF).contains("status: draft"));
    app.person().already_done(&cancel);
    app.person().ok("check");

    app.update(&campaign.id, &["--status=open"]);
    assert_eq!(app.person().ok("status --mine")["board"][0]["decision"]["code"], "state-forged");
}

#[test]
fn an_open_blocker_does_not_stop_a_cancellation() {
    let app = App::on(Scratch::with_stand_in(Dialect::V1_3).unwrap());
    let id = app.initialized();
    let child = app.bead("Part", &[&format!("--parent={id}")]);
    for (blocked, kind) in [(&id, "--type=epic"), (&child, "--type=task")] {
        app.bd(&["dep", "add", blocked, &app.bead("First", &[kind])]);
    }
    app.person().ok(&format!("cancel {id} -m 'Tired of waiting.'"));
    assert_eq!([&id, &child].map(|id| app.show(id)["status"].take()), ["closed", "closed"]);
}

#[test]
fn a_question_that_has_its_answer_stops_no_session() {
    let app = App::new();
    let id = app.initialized();
    let ask = format!("ask {id} -m 'Which one? {}'", "It is long. ".repeat(50));
    app.consumer().ok(&ask);
    let status = app.person().ok(&format!("status {id}"));
    assert!(status["blockers"][0]["message"].as_str().unwrap().contains("Which one?"), "{status}");
    assert_eq!(app.consumer().already_done(&ask)["who"], "person");
    app.person().ok(&format!("answer {id} -m This"));
    assert_eq!(app.consumer().already_done(&ask)["who"], "agent");
}
