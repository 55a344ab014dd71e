//! `log` of all campaigns.

use serde_json::{Value, json};

use super::crowd::{QUESTION, State};
use super::{assert_in_order, read};
use crate::scenario::{App, Campaign};

fn backdate(campaign: &Campaign<'_>, number: usize, time: &str) {
    let mut record = campaign.app.record(&campaign.id, number);
    record["time"] = time.into();
    let mut metadata = campaign.app.show(&campaign.id)["metadata"].take();
    metadata[format!("pipeline.audit.{number:04}")] = record.to_string().into();
    campaign.app.update(&campaign.id, &[&format!("--metadata={metadata}")]);
}

#[test]
fn the_log_has_every_campaign_in_order_of_time_and_in_the_users_zone() {
    let app = App::new();
    let asked = app.campaign_in(State::AwaitsAnswer, "Limits");
    let [dropped, unstarted] =
        [(State::At("create-prp"), "Dropped"), (State::NotStarted, "Unstarted")].map(|(state, title)| {
            let campaign = app.campaign_in(state, title);
            app.person().ok(&campaign.line(&format!("cancel -m '{title} \x1b[2Jfor good'")));
            campaign
        });
    backdate(&dropped, 1, "2020-01-01T14:59:00Z");
    backdate(&asked, 1, "2020-01-01T15:01:00Z");

    let in_tokyo = app.person().env("TZ", "JST-9");
    let events = |line: &str| -> Vec<Value> {
        in_tokyo.ok(line).list("records").iter().map(|it| json!([it["campaign"], it["operation"]])).collect()
    };
    let all = [
        (&dropped, "init"),
        (&asked, "init"),
        (&asked, "ask"),
        (&dropped, "withdraw"),
        (&unstarted, "withdraw"),
    ]
    .map(|(campaign, operation)| json!([campaign.id, operation]));
    assert_eq!(events("log"), all);
    assert_eq!(events("log --since 2020-01-02"), all[1..]);
    assert_eq!(events("log --since yesterday"), all[2..]);
    assert_eq!(events(&format!("log {} --since 12h", asked.id)).len(), 1);
    assert_eq!(app.bd_calls(|| events("log")), ["list"]);

    assert_in_order(
        &read(&in_tokyo, "log"),
        &[
            "Wednesday 2020-01-01\n  23:59  ",
            "Thursday 2020-01-02\n  00:01  ",
            &format!("asked: {QUESTION}"),
            r"cancelled: Unstarted \u{1b}[2Jfor good",
            "5 events in 3 campaigns",
        ],
    );
    assert_eq!(
        read(&in_tokyo, "log --since 2999-01-01"),
        "Nothing has happened since 2999-01-01 00:00 JST.\n"
    );
    assert!(!read(&in_tokyo, &format!("log {} --since 2999-01-01", asked.id)).contains("`init`"));
    in_tokyo.inert("log --since overnight", 2, &["usage"]).says("usage", "12h");
}
