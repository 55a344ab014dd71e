//! A delivery against other deliveries, other campaigns, and a person who changes their mind.

use std::array;
use std::time::Duration;

use pipeline_transition::model::digest::Digest;
use pipeline_transition::sys::lock::Lock;
use pipeline_transition::workspace::Repo;

use super::line::{HALT, Held, Runner, changes, race, trail};
use crate::scenario::{App, Campaign, draft};

#[test]
fn two_campaigns_that_land_on_one_base_are_each_tested_once() {
    let app = App::new();
    let [first, second] = ["one", "two"].map(|name| ready(&app, name));
    move_the_base(&app);
    let log = app.scratch.outside().join("tested");
    app.policy("verifier.test", &format!("{HALT}; git rev-parse HEAD >>{log}"));

    let testing = Held::start(&app, app.person(), &first.line("deliver"));
    let waiting = Runner::waiting(&app.person(), &second.line("deliver"));
    let replies = [testing.release(), waiting.finish()];

    assert_eq!(changes(&replies), 2);
    let shipped = replies.map(|reply| reply.text("commit"));
    assert_eq!(Vec::from_iter(app.read(log).lines()), shipped);
    assert_eq!(app.git(&["rev-parse", "main~", "main"]), shipped.join("\n"));
    assert!(app.exists("one.txt") && app.exists("two.txt"));
}

#[test]
fn only_a_queue_that_stands_still_is_busy() {
    let app = App::new();
    let deliver = ready(&app, "one").line("deliver --lock-timeout 0");
    app.policy("verifier-timeout", "2");
    let bases = Repo::discover(app.root()).unwrap().state_folder().join("bases");
    let turn = Lock::try_acquire(&bases.join(Digest::of("main").short()).join("lock")).unwrap().unwrap();
    app.person().run(&deliver).says("lock-busy", "bases/");

    let mut waiting = app.person().command(&deliver).stdout(std::process::Stdio::null()).spawn().unwrap();
    for _ in 0..12 {
        app.git(&["commit", "--quiet", "--allow-empty", "--message=Another lands"]);
        std::thread::sleep(Duration::from_millis(250));
    }
    app.policy("verifier-timeout", "600");
    drop(turn);
    assert!(waiting.wait().unwrap().success() && app.exists("one.txt"));
}

#[test]
fn no_verifier_push_or_git_hook_holds_up_another_campaign() {
    let app = App::new();
    let (slow, other) = (ready(&app, "slow"), app.at("create-prp"));
    move_the_base(&app);
    app.sh("git clone -q --bare . ../origin.git; git remote add origin ../origin.git");
    app.policy("delivery", "push");
    // Each fails once it is let go, which leaves the next run something to do. A second try does not halt.
    let halt_at =
        |place: &str| format!(r#"[ "$HALT_AT" != {place} ] || {{ {HALT}; rm -f "$GATE"; exit 1; }}"#);
    app.policy("verifier.test", &halt_at("verifier"));
    for hook in ["pre-push", "post-merge"] {
        app.scratch.shim(hook, &halt_at(hook)).unwrap();
    }
    app.git(&["config", "core.hooksPath", app.scratch.bin().as_str()]);

    for (place, exit) in [("verifier", 1), ("pre-push", 3), ("post-merge", 0)] {
        let held =
            Held::start(&app, app.person().env("HALT_AT", place), &slow.line("deliver --allow-publish"));
        let written = app.consumer().ok(&other.line(&format!("ask -m {place} --lock-timeout 0")));
        assert_eq!(written["changed"], true, "{written}");
        let reply = held.release();
        assert_eq!(reply.exit, exit, "{reply}");
    }
}

#[test]
fn nothing_ships_once_a_person_has_stopped_a_delivery_that_is_testing() {
    let app = App::new();
    let [first, second] = ["one", "two"].map(|name| ready(&app, name));
    let base = move_the_base(&app);
    app.policy("verifier.test", HALT);

    let stop = |campaign: &Campaign<'_>, command: &str, code: &str| {
        let testing = Held::start(&app, app.session("reviewer"), &campaign.line("deliver --finish"));
        app.person().ok(&campaign.line(&format!("{command} --lock-timeout 0")));
        let reply = testing.release();
        assert_eq!((reply.exit, reply.codes()), (1, vec![code]), "{reply}");
        assert_eq!(app.git(&["rev-parse", "main"]), base);
        assert!(!trail(campaign).contains(&"deliver".to_owned()));
    };
    stop(&first, "pause", "campaign-paused");
    app.person().ok(&first.line("resume"));
    stop(&first, "reject -m Slow", "stage-mismatch");
    stop(&second, "cancel -m Unwanted", "pointer-missing");
}

#[test]
fn twins_that_deliver_and_finish_merge_test_and_record_once() {
    let app = App::new();
    let campaign = ready(&app, "one");
    let (base, before) = (move_the_base(&app), trail(&campaign).len());
    let log = app.scratch.outside().join("tested");
    app.policy("verifier.test", &format!("git rev-parse HEAD >>{log}"));
    let replies: [_; 3] =
        race(&app, array::from_fn(|_| (app.session("reviewer"), campaign.line("deliver --finish"))));

    assert_eq!(changes(&replies), 1);
    assert_eq!(trail(&campaign)[before..], ["deliver", "advance"]);
    assert_eq!(app.git(&["rev-parse", "main", "main~"]), app.read(log) + &base);
}

#[test]
fn merges_at_the_same_time_take_turns_and_each_lands_once() {
    let app = App::new();
    let [first, second] = ["one", "two"].map(|name| ready(&app, name));
    app.policy("delivery", "none");
    for campaign in [&first, &second] {
        app.consumer().ok(&campaign.line("deliver --finish"));
    }
    let log = app.scratch.outside().join("tested");
    app.policy("verifier.test", &format!("git rev-parse HEAD >>{log}"));
    let replies =
        race(&app, [&first, &second, &second].map(|campaign| (app.person(), campaign.line("merge"))));

    assert_eq!(changes(&replies), 2);
    // The verifier's command is new, so each is tested again.
    assert_eq!(app.read(log).trim_end(), app.git(&["rev-parse", "main~", "main"]));
    assert!(app.exists("one.txt") && app.exists("two.txt"));
}

/// A campaign at `deliver`, with a brief and a file of that name, which is to land on the local base.
fn ready<'a>(app: &'a App, name: &str) -> Campaign<'a> {
    let brief = format!("working/grills/{name}.md");
    app.write(&brief, draft(name));
    let campaign = app.campaign(&app.entered(&brief, ""));
    campaign.finish("create-prp");
    campaign.commit(&format!("{name}.txt"));
    app.session("builder").ok(&campaign.advance("implement"));
    campaign.finish("review");
    app.policy("delivery", "local");
    campaign
}

fn move_the_base(app: &App) -> String {
    app.sh("echo more >other.txt; git add other.txt; git commit -qm Other; git rev-parse HEAD")
}
