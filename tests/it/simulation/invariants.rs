//! What must hold after every step: the scene is the model's, and history is never rewritten.

use std::collections::{BTreeMap, BTreeSet};

use pipeline_transition::model::brief::{self, BriefPath, Marker};
use pipeline_transition::model::campaign::Bead;
use serde_json::Value;

use super::model::{Brief, Campaign, Model, Stage};
use super::scene::{self, FOREIGN_KEY, Scene};
use crate::lab::Snapshot;

/// All that the model and the scene can both be asked.
#[derive(Debug, PartialEq)]
pub struct View {
    /// Every file beside the briefs, so litter shows too.
    files: BTreeMap<String, String>,
    campaigns: Vec<Row>,
}

#[derive(Debug, PartialEq)]
struct Row {
    status: String,
    parent: Option<usize>,
    pointer: Option<String>,
    feature: Option<String>,
    producer: Option<String>,
    interviewers: BTreeSet<String>,
    stage: Option<String>,
    records: usize,
    has_worktree: bool,
}

impl View {
    pub fn of_scene(scene: &Scene, snapshot: &Snapshot) -> Self {
        let row = |bead: &Bead| {
            let get = |key| bead.metadata.text(key).map(String::from);
            Row {
                status: bead.status.to_string(),
                parent: scene.parents.iter().position(|parent| bead.parent_id() == Some(parent)),
                pointer: get("grill_brief"),
                feature: get("grill.feature"),
                producer: get("grill.session_id"),
                interviewers: interviewers(bead),
                stage: get("pipeline.stage"),
                records: records(bead).count(),
                has_worktree: scene.lab.root.join(bead.id.worktree()).exists(),
            }
        };
        Self {
            files: snapshot.texts_in("working/grills").collect(),
            campaigns: scene::campaigns(&snapshot.beads).into_iter().map(row).collect(),
        }
    }

    /// `snapshot` only supplies the ids that markers hold.
    pub fn of_model(model: &Model, snapshot: &Snapshot) -> Self {
        let draft = |content| scene::text(Brief { content, is_approved: false });
        let briefs = model.briefs.iter().map(|(path, brief)| (path.to_string(), scene::text(*brief)));
        let markers = model.markers.iter().map(|(path, &(campaign, content))| {
            let brief = brief::Brief::parse(BriefPath::new(path).unwrap(), draft(content));
            let marker = Marker::new(&scene::campaigns(&snapshot.beads)[campaign].id, &brief);
            (brief.path.marker().into(), serde_json::to_string(&marker).unwrap())
        });
        let archived = model.archived.iter().enumerate().map(|(index, &(path, content))| {
            let copy = model.archived[..=index].iter().filter(|(from, _)| *from == path).count();
            (BriefPath::new(path).unwrap().archived(copy).into(), draft(content))
        });
        let row = |it: &Campaign| Row {
            status: it.status.to_string(),
            parent: it.parent,
            pointer: it.pointer.map(String::from),
            feature: it.feature.map(|feature| format!("Feature {feature}")),
            producer: it.producer.map(String::from),
            interviewers: it.interviewers.iter().map(ToString::to_string).collect(),
            stage: it.run.as_ref().map(|run| if run.is_forged { Stage::Done } else { run.stage }.to_string()),
            records: it.run.as_ref().map_or(0, |run| run.records),
            has_worktree: it.has_worktree,
        };
        Self {
            files: briefs.chain(markers).chain(archived).collect(),
            campaigns: model.campaigns.iter().map(row).collect(),
        }
    }
}

/// These need no model, so they hold even if it shares a mistake with the product.
pub fn hold(before: &Snapshot, after: &Snapshot) {
    let mut pointers = BTreeSet::new();
    for bead in after.beads.values() {
        assert!(
            bead.metadata.text("grill_brief").is_none_or(|it| pointers.insert(it)),
            "a brief has two campaigns"
        );
    }
    for (old, new) in
        before.beads.values().map(|old| (old, &after.beads[&old.id])).filter(|(old, new)| old != new)
    {
        assert!(records(old).eq(records(new).take(records(old).count())), "a record was rewritten");
        assert!(interviewers(old).is_subset(&interviewers(new)), "a producer was forgotten");
        assert_eq!(old.metadata.text(FOREIGN_KEY), new.metadata.text(FOREIGN_KEY));
        for (number, (key, _)) in (1..).zip(records(new)) {
            assert_eq!(*key, format!("pipeline.audit.{number:04}"), "the trail has a gap");
        }
        if let Some((_, first)) = records(new).next() {
            let first: Value = serde_json::from_str(first.as_str().unwrap()).unwrap();
            assert!(!interviewers(new).contains(first["session"].as_str().unwrap()), "a producer ran init");
        }
    }
}

fn records(bead: &Bead) -> impl Iterator<Item = (&String, &Value)> {
    bead.metadata.entries().iter().filter(|(key, _)| key.starts_with("pipeline.audit."))
}

fn interviewers(bead: &Bead) -> BTreeSet<String> {
    let past = bead.metadata.text("grill.past_sessions").unwrap_or("[]".into());
    let past: Vec<String> = serde_json::from_str(&past).unwrap();
    past.into_iter().chain(bead.metadata.text("grill.session_id").map(String::from)).collect()
}
