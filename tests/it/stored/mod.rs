//! What a release stored must open whole in every later one. Add fixtures here; never edit one.

use pipeline_transition::io::tracker::export;
use pipeline_transition::model::campaign::{Campaign, keys};
use pipeline_transition::rules::audit;
use pipeline_transition::text::json;

use crate::scenario::{App, BRIEF};

/// A campaign after a round of rework and a repair, with its delivery pending.
const FORMAT_1: &str = include_str!("format-1.jsonl");
const ITS_BRIEF: &str = include_str!("format-1.md");

#[test]
fn format_1_passes_check() {
    let app = App::without_tracker();
    app.write(BRIEF, ITS_BRIEF);
    app.write("export.jsonl", FORMAT_1);
    let checked = app.person().ok("check --export export.jsonl");
    assert_eq!((&checked["campaigns"], checked.list("warnings").len()), (&1.into(), 0));
}

#[test]
fn no_field_of_format_1_is_dropped() {
    let campaign = Campaign::from(export::campaigns("fixture", FORMAT_1.as_bytes()).unwrap().remove(0));
    assert_eq!(campaign.trail.numbered().len(), 9);
    for (number, record) in campaign.trail.numbered() {
        let stored: serde_json::Value = campaign.get(&keys::audit(*number)).unwrap().parse().unwrap();
        assert_eq!(serde_json::json!(record), stored);
    }
    assert_eq!(json(&audit::pinned_walk(&campaign).unwrap()), campaign.get(keys::SNAPSHOT).unwrap());
}
