//! Copying beads between memory and the real `bd`.
//!
//! Scenes are set and judged in memory, which leaves the real `bd` only the calls under test.

use pipeline_transition::model::campaign::{Bead, BeadStatus, Metadata, Relative};
use serde_json::Value;

use crate::memory::Store;
use crate::scenario::App;

/// Makes the real tracker, which holds `present`, hold `wanted`.
pub fn push(app: &App, present: &Store, wanted: &Store) {
    for id in present.keys().filter(|id| !wanted.contains_key(id)) {
        app.bd(&["delete", "--force", id.as_str()]);
    }
    for bead in wanted.values() {
        let created = (!present.contains_key(&bead.id)).then(|| create(app, bead));
        let flags = changes(created.as_ref().unwrap_or_else(|| &present[&bead.id]), bead);
        if !flags.is_empty() {
            app.update(bead.id.as_str(), &flags.iter().map(String::as_str).collect::<Vec<_>>());
        }
        let had = present.get(&bead.id).map_or(&[][..], |old| &old.depends_on);
        for (verb, these, those) in [("remove", had, &bead.depends_on[..]), ("add", &bead.depends_on, had)] {
            for blocker in these.iter().filter(|blocker| !those.contains(blocker)) {
                app.bd(&["dep", verb, bead.id.as_str(), blocker.as_str()]);
            }
        }
    }
}

/// Reads `bd export` with none of the product's code.
pub fn pull(app: &App) -> Store {
    let rows = app.bd(&["export"]);
    let rows = rows.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    rows.filter(|row| row["id"].is_string())
        .map(|row| bead(&row))
        .map(|bead| (bead.id.clone(), bead))
        .collect()
}

fn create(app: &App, bead: &Bead) -> Bead {
    let flags = ["--id", bead.id.as_str(), "--type", &bead.kind, "--description", &bead.description];
    app.bead(&bead.title, &flags);
    Bead { status: BeadStatus::Open, parent: None, metadata: Metadata::default(), ..bead.clone() }
}

fn changes(old: &Bead, new: &Bead) -> Vec<String> {
    let status = (old.status != new.status).then(|| format!("--status={}", new.status));
    let parent = new.parent_id().map(ToString::to_string).unwrap_or_default();
    let parent = (old.parent_id() != new.parent_id()).then(|| format!("--parent={parent}"));
    let (old, new) = (&old.metadata, &new.metadata);
    let unset = old.keys().filter(|key| new.text(key).is_none()).map(|key| format!("--unset-metadata={key}"));
    let set = new.keys().filter(|key| old.text(key) != new.text(key));
    let set = set.map(|key| format!("--set-metadata={key}={}", new.text(key).unwrap()));
    status.into_iter().chain(parent).chain(unset).chain(set).collect()
}

/// One row of an export.
pub fn bead(row: &Value) -> Bead {
    let text = |key: &str| row[key].as_str().unwrap_or_default().to_owned();
    let related = |kind: &str| -> Vec<Relative> {
        let edges = row["dependencies"].as_array().into_iter().flatten().filter(|edge| edge["type"] == kind);
        edges.map(|edge| Relative::open(edge["depends_on_id"].as_str().unwrap().parse().unwrap())).collect()
    };
    let (mut parents, blockers) = (related("parent-child"), related("blocks"));
    let parent = parents.pop();
    assert!(parents.is_empty(), "two parents: {row}");
    Bead {
        remote: None,
        id: text("id").parse().unwrap(),
        title: text("title"),
        description: text("description"),
        kind: text("issue_type"),
        status: serde_json::from_value(row["status"].clone()).unwrap(),
        priority: serde_json::from_value(row["priority"].clone()).unwrap(),
        created_at: text("created_at"),
        parent,
        children: Vec::new(),
        depends_on: blockers.iter().map(|blocker| blocker.id.clone()).collect(),
        blockers,
        metadata: Metadata::Keys(row["metadata"].as_object().cloned().into_iter().flatten().collect()),
    }
}
