//! What a later release stored is no damage, and nothing here writes over it.

use pipeline_transition::model::campaign::{Change, keys};
use pipeline_transition::model::digest::Digest;
use serde_json::{Value, json};

use super::fixture::{CAMPAIGN, Fixture};
use crate::lab::{Call, Lab};

const COMMANDS: [&str; 14] = [
    "context",
    "advance --from implement",
    "approve",
    "deliver",
    "reject -m No",
    "ask -m Why",
    "pause",
    "cancel -m No",
    "repair resync --reason unknown",
    "repair repin",
    "repair reapprove --reason unknown",
    "repair restore",
    "repair reopen",
    "repair reparent --parent app-1",
];

#[test]
fn an_unknown_operation_is_left_alone() {
    is_left_alone(|record, _| record["operation"] = json!("teleport"));
}

#[test]
fn an_unknown_field_of_a_record_is_left_alone() {
    is_left_alone(|record, _| record["mood"] = json!("glad"));
    is_left_alone(|record, _| record["base"]["mood"] = json!("glad"));
}

#[test]
fn a_later_format_is_left_alone() {
    is_left_alone(|record, _| record["v"] = json!(99));
}

#[test]
fn an_unknown_field_or_gate_of_the_walk_is_left_alone() {
    is_left_alone(|_, walk| walk["mood"] = json!("glad"));
    is_left_alone(|_, walk| walk["stages"][1]["mood"] = json!("glad"));
    is_left_alone(|_, walk| walk["stages"][1]["gates"][0] = json!("full_moon"));
}

/// `edit` changes the last record or the walk, as a later release would have written them.
fn is_left_alone(edit: impl Fn(&mut Value, &mut Value)) {
    let lab = Lab::new();
    Fixture::read("format-1/implement").install_in_memory(&lab);
    lab.tracker.edit(&CAMPAIGN.parse().unwrap(), |bead| {
        let key = keys::audit(3);
        let [mut record, mut walk] =
            [&key, keys::SNAPSHOT].map(|key| bead.metadata.text(key).unwrap().parse().unwrap());
        edit(&mut record, &mut walk);
        record["digests"]["walk"] = json!(Digest::of(&walk.to_string()));
        bead.apply(&Change::default().set(&key, record).set(keys::SNAPSHOT, walk));
    });

    let before = lab.snapshot();
    assert_eq!(lab.run(&Call::by_person("check")).codes(), ["audit-newer"]);
    let mut wrong = Vec::new();
    for command in COMMANDS {
        let reply = lab.run(&Call::by_person(format!("{command} --campaign {CAMPAIGN}")));
        if reply.codes() != ["audit-newer"] || lab.snapshot() != before {
            wrong.push(reply.to_string());
            lab.restore(&before);
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.concat());
}
