//! `status ID`.

use super::{assert_in_order, read};
use crate::scenario::{App, PRP, REVIEW};

#[test]
fn one_campaign_shows_what_a_person_needs_to_decide() {
    let app = App::new();
    let (campaign, person) = (app.at("create-prp"), app.person());
    let status = || read(&person, &format!("status {}", campaign.id));

    let question = format!("May I {}\x1b[2J drop the table?", "really ".repeat(80));
    app.consumer().ok(&campaign.line(&format!("ask -m '{question}'")));
    assert_in_order(
        &status(),
        &["Decision  answer", r"really \u{1b}[2J drop the table?", "transition answer "],
    );
    assert!(read(&person, "status").contains("May I really really"));
    person.ok(&campaign.line("answer -m 'Keep it.'"));

    app.write(campaign.artifact("prp.md"), PRP.replace("S.", "Store them on the server."));
    let plan = format!("Plan  {}\n  Store them on the server.\n", campaign.artifact("prp.md"));
    assert_in_order(
        &status(),
        &["0 of 1 task done", &plan, "Keep it.", "To approve it: ", "To send it back: "],
    );
    let shown =
        |label: &str| status().lines().find_map(|line| line.trim().strip_prefix(label)).unwrap().to_owned();
    person.follow(&shown("To send it back: ").replace("REASON", "Shorter"));
    assert_in_order(&status(), &["Rejection by ", "Shorter", "artifact-unchanged", "/resume-campaign "]);
    campaign.reach("review");

    app.write(
        campaign.artifact("review.md"),
        REVIEW.replace("attention\nNone.", "attention\nThe index is slow."),
    );
    app.session("reviewer").ok(&campaign.verdict("review", "changes_requested"));
    campaign.commit("index.txt");
    assert_in_order(
        &status(),
        &[
            "At implement, ",
            "Changes  2 files, +2 -0\n",
            "Verifier  test passed on ",
            "The code has changed since.",
            "Review  changes requested",
            "The index is slow.",
            "Finding (high, reproduced)\n    It forgets\n    Evidence: Reload the page",
            "/resume-campaign ",
        ],
    );
    assert!(person.follow(&shown("To read it all: ")).contains("+++ b/index.txt"));

    campaign.finish("implement");
    app.edit(&campaign.artifact("review.md"), "slow", "large");
    app.session("reviewer").ok(&campaign.verdict("review", "approved"));
    let remote = app.scratch.outside().join("remote.git");
    app.sh(&format!("git init -q --bare {remote}; git remote add origin {remote}; git push -q origin HEAD"));
    app.policy("delivery", "github-pr");
    let deliver = campaign.line("deliver --title 'Keep searches' --summary 'All of them.'");
    assert_in_order(
        &read(&app.session("reviewer"), &deliver),
        &["Review  approved", "The index is large.", "pending"],
    );
    let text = status();
    assert_in_order(
        &text,
        &["Commit: ", "with a pull request against main", "Keep searches", "All of them.", "--allow-publish"],
    );
    assert!(!text.contains("It forgets") && !text.contains("has changed since"), "{text}");
    assert!(read(&person, "status").contains("against main, titled \"Keep searches\""));

    let json = person.ok(&campaign.line("status"));
    json.says("delivery-required", "waiting for your permission to push");
    assert_eq!(
        [
            &json["review"]["needs_attention"],
            &json["diffstat"]["files"][0]["path"],
            &json["board"][0]["decision"]["summary"]
        ],
        ["The index is large.", "index.txt", "All of them."]
    );
}
