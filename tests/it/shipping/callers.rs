//! Only a person is a person, and only a fresh session is fresh.

use std::process::Stdio;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::scenario::{App, BRIEF, PRP, draft};

#[test]
fn an_approval_takes_a_terminal_and_no_agents_marker() {
    let app = App::new();
    let campaign = app.at("create-prp");
    app.write(campaign.artifact("prp.md"), PRP);
    let approve = format!("approve {}", campaign.id);
    for marker in [
        "GEMINI_CLI",
        "OPENCODE",
        "COPILOT_CLI",
        "CURSOR_AGENT",
        "AI_AGENT",
        "PIPELINE_SESSION",
        "CODEX_THREAD_ID",
    ] {
        let refusal = app.person().env(marker, "1").run(&approve);
        assert_eq!(refusal.says("person-required", marker).exit, 1);
    }

    app.git(&["config", "--unset", "pipeline-transition.scripted-person"]);
    app.person().refused(&approve, &["person-required"]).says("person-required", "scripted-person true");
    let forged = [("COUNT", "1"), ("KEY_0", "pipeline-transition.scripted-person"), ("VALUE_0", "true")];
    let forger =
        forged.iter().fold(app.person(), |it, (name, value)| it.env(&format!("GIT_CONFIG_{name}"), value));
    forger.refused(&approve, &["person-required"]);

    let controller = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&controller).and_then(|()| unlockpt(&controller)).unwrap();
    let terminal = std::fs::File::open(ptsname(&controller, Vec::new()).unwrap().to_str().unwrap()).unwrap();
    // An editor sets this one in a person's own terminal.
    let output =
        app.person().env("CLAUDECODE", "1").command(&approve).stdin(Stdio::from(terminal)).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn the_interviewer_cannot_start_a_new_campaign_of_a_withdrawn_brief() {
    let app = App::new();
    let first = app.continued();
    app.producer().ok(&format!("repair withdraw {first} --reason 'wrong parent'"));
    app.sh(&format!("mv {BRIEF} working/grills/renamed.md"));
    let again = app.handoff("continue", "--create").replace("search.md", "renamed.md");
    let second = app.session("clerk").ok(&again).text("campaign");
    app.producer().refused(&format!("init {second}"), &["same-session"]);

    app.write("working/grills/other.md", draft("Another feature"));
    let other = app.session("clerk").ok(&again.replace("renamed.md", "other.md")).text("campaign");
    app.producer().ok(&format!("init {other}"));
}

#[test]
fn where_our_hooks_are_installed_a_session_needs_its_note() {
    let app = App::new();
    app.person().ok("setup");
    let campaign = app.campaign(&app.continued());
    let init = campaign.line("init");
    app.session("fork").refused(&init, &["session-not-fresh"]).says("session-not-fresh", "subfolder");
    app.person()
        .env("CODEX_SESSION_ID", "fork")
        .refused(&init, &["session-not-fresh"])
        .says("session-not-fresh", "/hooks");
    app.person().ok(&format!("{init} --session-id typed --dry-run"));
    app.session("started").env("PIPELINE_SESSION", "started").ok(&format!("{init} --dry-run"));

    app.noted_session("inner");
    let nested = app.producer().env("CODEX_SESSION_ID", "inner");
    nested.follow(nested.refused(&init, &["session-missing"]).fix("session-missing"));
    assert_eq!(app.record(&campaign.id, 1)["session"], "inner");

    campaign.finish("create-prp");
    campaign.commit("search.txt");
    app.session("builder").refused(&campaign.advance("implement"), &["session-not-fresh"]);
    app.noted_session("builder");
    app.session("builder").ok(&campaign.advance("implement"));
}

#[test]
fn a_fresh_stage_refuses_whoever_worked_on_the_last_one_and_not_whoever_made_the_move() {
    let app = App::with_git_hooks();
    let campaign = app.at("create-prp");
    app.write(campaign.artifact("prp.md"), PRP.to_owned() + &"\nA long line of the plan.".repeat(2000));
    app.person().ok(&format!("approve {}", campaign.id));

    let page = app
        .session("builder")
        .follow(&format!("pipeline-transition {} --context", campaign.advance("create-prp")));
    assert!(
        page.contains("Stage     implement") && page.contains("Keep them.") && page.len() < 25_000,
        "{page}"
    );
    assert!(page.contains(&format!("Read all of it in {}", app.root().join(campaign.artifact("prp.md")))));
    app.consumer().refused(&campaign.line("context"), &["same-session"]);

    app.session("helper").ok(&format!("ask {} -m Why?", campaign.id));
    app.person().ok(&format!("answer {} -m Because.", campaign.id));
    campaign.commit("search.txt");
    assert!(app.person().ok(&campaign.advance("implement"))["stage"] == "review");
    app.session("helper").refused(&campaign.line("context"), &["same-session"]);
}

#[test]
fn no_title_can_reorder_or_break_a_line() {
    let app = App::new();
    let id = app.continued();
    app.bd(&["update", &id, "--title=a\u{200f}b\u{2028}c\u{61c}d"]);
    let board = app.person().follow("pipeline-transition status");
    assert!(board.contains(r"a\u{200f}b\u{2028}c\u{61c}d"), "{board}");
}
