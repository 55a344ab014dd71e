//! Races at the entry boundary.

use std::array;
use std::collections::BTreeSet;

use serde_json::Value;

use super::line::{HALT, Held, changes, race, sole_winner};
use crate::scenario::{App, BRIEF, draft};

#[test]
fn eight_handoffs_of_one_brief_from_two_worktrees_leave_one_campaign() {
    let app = App::new();
    app.sh("git add --all; git commit -m Brief; git worktree add ../other");
    let replies: [_; 8] = race(
        &app,
        array::from_fn(|n| {
            let session = app.session(&format!("s{n}")).within([".", "../other"][n % 2]);
            (session, app.handoff(["continue", "park"][n / 4], "--create"))
        }),
    );

    let (winner, reply) = sole_winner(&replies, "brief-already-linked");
    assert_eq!(linked(&app, BRIEF), [reply.text("campaign")]);
    let bead = app.show(&reply.text("campaign"));
    assert_eq!(bead["metadata"]["grill.session_id"], format!("s{winner}"));
    assert_eq!(bead["status"], reply["status"]);
}

#[test]
fn eight_copies_of_one_handoff_all_succeed_and_one_writes() {
    let app = App::new();
    let replies: [_; 8] = race(&app, array::from_fn(|_| (app.producer(), app.handoff("park", "--create"))));

    assert_eq!(changes(&replies), 1);
    let campaigns = linked(&app, BRIEF);
    for reply in &replies {
        assert_eq!([reply.text("campaign")], campaigns[..], "{reply}");
    }
}

#[test]
fn eight_news_leave_one_campaign_for_each_text() {
    let app = App::new();
    let line = |n: usize| format!("new 'Fix number {}' --parent {}", n % 2, app.epic);
    let replies: [_; 8] = race(&app, array::from_fn(|n| (app.person(), line(n))));

    assert_eq!(changes(&replies), 2);
    for reply in &replies {
        assert_eq!(linked(&app, &reply.text("brief")), [reply.text("campaign")], "{reply}");
    }
}

#[test]
fn two_briefs_cannot_both_reuse_one_bead() {
    let app = App::new();
    let id = app.bead("An old idea", &[]);
    let replies: [_; 2] = race(
        &app,
        array::from_fn(|n| (app.producer(), another_handoff(&app, n, &format!("--campaign {id}")))),
    );

    let (winner, reply) = sole_winner(&replies, "campaign-taken");
    let metadata = &app.show(&id)["metadata"];
    assert_eq!(metadata["grill_brief"], reply["brief"]);
    assert_eq!(metadata["grill.feature"], format!("Feature {winner}"));
}

#[test]
fn eight_briefs_under_one_parent_get_eight_campaigns() {
    let app = App::new();
    let replies: [_; 8] =
        race(&app, array::from_fn(|n| (app.producer(), another_handoff(&app, n, "--create"))));

    for reply in &replies {
        assert_eq!(linked(&app, &reply.text("brief")), [reply.text("campaign")]);
    }
    assert_eq!(replies.iter().map(|reply| reply.text("campaign")).collect::<BTreeSet<_>>().len(), 8);
}

#[test]
fn of_several_inits_one_enters_the_pipeline() {
    let app = App::new();
    let id = app.continued();
    let replies: [_; 5] =
        race(&app, array::from_fn(|n| (app.session(&format!("s{n}")), format!("init --campaign {id}"))));

    let (winner, _) = sole_winner(&replies, "already-initialized");
    assert_eq!(app.record(&id, 1)["session"], format!("s{winner}"));
    assert_eq!(app.show(&id)["metadata"]["pipeline.audit.0002"], Value::Null);
    app.consumer().ok(&format!("entry-context --campaign {id} --brief {BRIEF}"));
}

#[test]
fn init_and_park_never_both_succeed() {
    let app = App::new();
    let id = app.continued();
    let (init, park) = (format!("init --campaign {id}"), app.handoff("park", &format!("--campaign {id}")));
    let replies = race(&app, [(app.consumer(), init), (app.producer(), park)]);

    let (refusal, status, stage, brief) = match replies[0].exit {
        0 => ("already-initialized", "open", Some("create-prp"), "status: approved"),
        _ => ("campaign-deferred", "deferred", None, "status: draft"),
    };
    sole_winner(&replies, refusal);
    let bead = app.show(&id);
    assert_eq!((bead["status"].as_str(), bead["metadata"]["pipeline.stage"].as_str()), (Some(status), stage));
    assert!(app.read(BRIEF).contains(brief));
}

#[test]
fn abandon_and_continue_never_both_succeed() {
    let app = App::new();
    let abandon = format!("handoff --decision abandon --brief {BRIEF}");
    let replies =
        race(&app, [(app.producer(), abandon), (app.producer(), app.handoff("continue", "--create"))]);

    let is_abandoned = replies[0].exit == 0;
    sole_winner(&replies, if is_abandoned { "brief-missing" } else { "brief-already-linked" });
    assert_eq!(linked(&app, BRIEF).is_empty(), is_abandoned);
    assert_eq!([app.exists("working/grills/archive/search.md"), !app.exists(BRIEF)], [is_abandoned; 2]);
}

#[test]
fn the_later_of_two_clones_finds_its_rival_and_is_told_to_withdraw() {
    let app = App::new();
    let late = another_clone_about_to_create(&app);
    let id = app.continued();
    let late = late.release();

    assert_eq!(late.exit, 4, "{late}");
    app.producer().follow(late.fix("duplicate-link"));
    assert_eq!(linked(&app, BRIEF), [id.as_str()]);
    app.consumer().ok(&format!("init --campaign {id}"));
}

#[test]
fn two_clones_that_both_create_before_either_reads_back_agree_on_the_loser() {
    let app = App::new();
    let late = another_clone_about_to_create(&app);
    let handoff = app.handoff("continue", "--create");
    let early = Held::start(&app, app.producer().env("HALT", "after"), &handoff);
    let (late, early) = (late.release(), early.release());

    assert_eq!((early.exit, late.exit), (4, 4), "{early}{late}");
    assert_eq!(early.fix("duplicate-link"), late.fix("duplicate-link"));
    app.producer().follow(early.fix("duplicate-link"));
    assert_eq!(linked(&app, BRIEF), [app.producer().ok(&handoff).text("campaign")]);
}

/// Clones share the tracker and not the lock. This one has seen that the brief has no campaign.
fn another_clone_about_to_create(app: &App) -> Held {
    app.sh("git add --all; git commit -m Brief");
    app.shim_bd(&format!(
        r#"case $1-$HALT in
            create-before) {HALT}; exec "$BD" "$@" ;;
            create-after) "$BD" "$@"; {HALT} ;;
            *) exec "$BD" "$@"
        esac"#
    ));
    let rival = app.session("rival").within(app.scratch.second_clone().unwrap()).env("HALT", "before");
    Held::start(app, rival, &app.handoff("continue", "--create"))
}

/// Writes a brief of that number, and returns its handoff.
fn another_handoff(app: &App, number: usize, how: &str) -> String {
    let brief = format!("working/grills/{number}.md");
    app.write(&brief, draft(&format!("Feature {number}")));
    app.handoff("continue", how).replace(BRIEF, &brief)
}

/// The beads that point at `brief`.
fn linked(app: &App, brief: &str) -> Vec<String> {
    let export = app.bd(&["export"]);
    let beads = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let linked = beads.filter(|bead| bead["metadata"]["grill_brief"] == brief);
    linked.map(|bead| bead["id"].as_str().unwrap().to_owned()).collect()
}
