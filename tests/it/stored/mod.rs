//! What a release stored must open whole in every later one. Add fixtures here; never edit one.

mod fixture;
mod newer;
mod record;
mod upgrade;

use std::collections::BTreeSet;

use pipeline_transition::model::campaign::{Campaign, keys};
use pipeline_transition::rules::audit;
use pipeline_transition::text::json;
use pipeline_transition::workspace::tracker::export;

use self::fixture::{CAMPAIGN, Fixture};
use crate::lab::{Call, Lab};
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
    assert_reads_whole(&campaign);
}

#[test]
fn every_operation_of_format_2_passes_check_and_drops_no_field() {
    let mut found = BTreeSet::new();
    for name in ["format-2/withdrawn", "format-2/stopped"] {
        let (fixture, lab) = (Fixture::read(name), Lab::new());
        fixture.install_in_memory(&lab);
        assert!(lab.ok(&Call::by_person("check")).list("warnings").is_empty());

        let campaign = Campaign::from(fixture.store().remove(&CAMPAIGN.parse().unwrap()).unwrap());
        assert_reads_whole(&campaign);
        found.extend(campaign.trail.numbered().iter().map(|(_, record)| record.event.name()));
    }
    let operations = "init advance rework retest deliver ask approve extra-round reject answer pause resume \
                      withdraw attempt attempt-end stop relink reparent reopen reapprove resync repin lost";
    assert_eq!(found, operations.split_whitespace().collect());
}

fn assert_reads_whole(campaign: &Campaign) {
    for (number, record) in campaign.trail.numbered() {
        let stored: serde_json::Value = campaign.get(&keys::audit(*number)).unwrap().parse().unwrap();
        assert_eq!(serde_json::json!(record), stored);
    }
    assert_eq!(json(&audit::pinned_walk(campaign).unwrap()), campaign.get(keys::SNAPSHOT).unwrap());
}
