//! A campaign that a release left at any point walks on to `done`, and keeps every record.

use serde_json::Value;

use super::fixture::{CAMPAIGN, Fixture};
use crate::scenario::{Campaign, PRP, REVIEW};

macro_rules! walk_on {
    ($($test:ident: $fixture:literal,)*) => {$(
        #[test]
        fn $test() {
            walk_on($fixture);
        }
    )*};
}

walk_on! {
    format_1_waiting: "format-1/waiting",
    format_1_at_create_prp: "format-1/create-prp",
    format_1_approved: "format-1/approved",
    format_1_at_implement: "format-1/implement",
    format_1_at_review: "format-1/review",
    format_1_sent_back: "format-1/sent-back",
    format_1_at_its_second_review: "format-1/second-review",
    format_1_at_deliver: "format-1/deliver",
    format_1_pending: "format-1/pending",
    format_1_delivered: "format-1/delivered",
    format_1_done: "format-1/done",
    format_2_waiting: "format-2/waiting",
    format_2_at_create_prp: "format-2/create-prp",
    format_2_approved: "format-2/approved",
    format_2_at_implement: "format-2/implement",
    format_2_at_review: "format-2/review",
    format_2_sent_back: "format-2/sent-back",
    format_2_at_its_second_review: "format-2/second-review",
    format_2_at_deliver: "format-2/deliver",
    format_2_pending: "format-2/pending",
    format_2_delivered: "format-2/delivered",
    format_2_done: "format-2/done",
}

fn walk_on(name: &str) {
    let fixture = Fixture::read(name);
    let app = fixture.install();
    let campaign = app.campaign(CAMPAIGN);
    assert_eq!(app.person().ok("check").list("warnings"), [] as [Value; 0]);

    let stored = &fixture.beads.iter().find(|bead| bead["id"] == CAMPAIGN).unwrap()["metadata"];
    let mut stage = stored["pipeline.stage"].clone();
    while stage != "done" {
        stage = leave(&campaign, stage.as_str());
    }

    let present = app.show(CAMPAIGN);
    for (key, record) in stored.as_object().unwrap().iter().filter(|(key, _)| key.contains("audit")) {
        assert_eq!(present["metadata"][key], *record);
    }
    assert_eq!(app.person().ok(&campaign.line("status"))["state"], "done");
    assert!(app.git(&["-C", "../origin.git", "show", "main:search.txt"]).starts_with("more"));
    assert!(!app.exists(".worktrees"));

    // A move takes what the release kept into the ref.
    let log = app.person().ok(&campaign.line("log")).json;
    if stored["pipeline.stage"] != "done" {
        app.sh("rm -rf .git/pipeline-transition/copies");
    }
    let texts = |log: &Value| {
        Vec::from_iter(
            log["records"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it["operation"] != "stop")
                .map(|it| it["text"].clone()),
        )
    };
    assert_eq!(texts(&app.person().ok(&campaign.line("log")).json), texts(&log));
    assert!(texts(&log).iter().all(|text| !text.is_object()), "{log}");
}

/// Does only the work that the release had not seen done. Returns the next stage.
fn leave(campaign: &Campaign<'_>, stage: Option<&str>) -> Value {
    let (app, plan) = (campaign.app, campaign.artifact("prp.md"));
    let reply = match stage {
        None => app.consumer().ok(&campaign.line("init")),
        Some("create-prp") => {
            if !app.exists(&plan) {
                app.write(&plan, PRP);
                app.person().ok(&campaign.line("approve"));
            }
            app.consumer().ok(&campaign.advance("create-prp"))
        }
        Some("implement") => {
            campaign.commit("search.txt");
            app.session("builder").ok(&campaign.advance("implement"))
        }
        Some("review") => {
            app.write(campaign.artifact("review.md"), REVIEW);
            app.session("reviewer").ok(&campaign.verdict("review", "approved"))
        }
        Some(_) => app.person().ok(&campaign.line("deliver --allow-publish --finish")),
    };
    assert_ne!(reply["stage"].as_str(), stage, "{reply}");
    reply["stage"].clone()
}
