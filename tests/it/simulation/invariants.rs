//! What must hold after every step: the scene is the model's, and history is never rewritten.

use std::collections::{BTreeMap, BTreeSet};

use pipeline_transition::model::brief;
use pipeline_transition::model::brief::{BriefPath, Marker};
use pipeline_transition::model::campaign::{Bead, keys};
use pipeline_transition::model::digest::Digest;
use serde_json::Value;

use super::model::{Brief, Campaign, Model, Stage};
use super::scene::{self, FOREIGN_KEY, Scene};
use crate::lab::{REMOTE, Snapshot};
use crate::scenario::Reply;

const NOTED: &str = ".git/pipeline-transition/producers";

/// All that the model and the scene can both be asked.
#[derive(Debug, PartialEq)]
pub struct View {
    /// Every file beside the briefs, so litter shows too.
    files: BTreeMap<String, String>,
    noted: BTreeMap<String, BTreeSet<String>>,
    campaigns: Vec<Row>,
}

#[derive(Debug, PartialEq)]
struct Row {
    status: String,
    parent: Option<usize>,
    pointer: Option<String>,
    feature: Option<String>,
    is_kept: bool,
    producer: Option<String>,
    interviewers: BTreeSet<String>,
    stage: Option<String>,
    records: usize,
    has_open_children: bool,
    waits: bool,
    waives_plan: bool,
    has_branch: bool,
    has_worktree: bool,
    on_base: Option<u64>,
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
                is_kept: get(keys::BRIEF_DIGEST)
                    .or(get(keys::DRAFT_DIGEST))
                    .is_some_and(|digest| snapshot.has_document(&bead.id, &digest)),
                producer: get("grill.session_id"),
                interviewers: interviewers(bead),
                stage: get("pipeline.stage"),
                records: records(bead).count(),
                has_open_children: snapshot
                    .beads
                    .values()
                    .any(|it| it.parent_id() == Some(&bead.id) && !it.is_closed()),
                waives_plan: get("grill.plan_waived").is_some(),
                waits: !bead.blockers.is_empty(),
                has_branch: snapshot.text(&format!(".git/refs/heads/{}", bead.id.branch())).is_some(),
                has_worktree: scene.lab.root.join(bead.id.worktree()).exists(),
                on_base: snapshot
                    .text(&scene::code_file(&bead.id))
                    .map(|text| text.split(' ').next().unwrap().parse().unwrap()),
            }
        };
        Self {
            files: snapshot.texts_in("working/grills").collect(),
            noted: snapshot
                .texts_in(NOTED)
                .map(|(path, text)| (path, serde_json::from_str(&text).unwrap()))
                .collect(),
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
        let archived = model.archived.iter().enumerate().map(|(index, &(path, brief))| {
            let copy = model.archived[..=index].iter().filter(|(from, _)| *from == path).count();
            (BriefPath::new(path).unwrap().archived(copy).into(), scene::text(brief))
        });
        let row = |it: &Campaign| Row {
            status: it.status.to_string(),
            parent: it.parent,
            pointer: it.pointer.map(String::from),
            feature: it.feature.map(|feature| format!("Feature {feature}")),
            is_kept: it.is_kept,
            producer: it.producer.map(String::from),
            interviewers: it.interviewers.iter().map(ToString::to_string).collect(),
            stage: it.run.as_ref().map(|run| if run.is_forged { Stage::Done } else { run.stage }.to_string()),
            records: it.run.as_ref().map_or(0, |run| run.records),
            has_open_children: it.has_open_children,
            waits: it.waits,
            waives_plan: it.waives_plan,
            has_branch: it.has_branch,
            has_worktree: it.has_worktree,
            on_base: it.run.as_ref().and_then(|run| run.on_base),
        };
        let noted = model.noted.iter().map(|(name, sessions)| {
            (
                format!("{NOTED}/{}", Digest::of(name).file_name()),
                sessions.iter().map(ToString::to_string).collect(),
            )
        });
        Self {
            files: briefs.chain(markers).chain(archived).collect(),
            noted: noted.collect(),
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

/// Wherever a command has moved the base, here or on the remote, it has added one commit. The verifier has passed
/// its tree, and it holds one campaign's change, so that it reverts alone.
pub fn only_tested_commits_ship(scene: &Scene, before: &Snapshot, after: &Snapshot) {
    let git = |args: &[&str]| {
        let output =
            assert_cmd::Command::new("git").current_dir(&scene.lab.root).args(args).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    let bases = [".git", REMOTE].map(|folder| format!("{folder}/refs/heads/main"));
    for base in &bases {
        let Some(commit) = after.text(base).filter(|commit| before.text(base).as_ref() != Some(commit))
        else {
            continue;
        };
        let show = |format: &str| git(&["show", "-s", &format!("--format={format}"), commit.trim()]);
        assert!(
            scene.passed_commits().contains(&show("%T")),
            "the verifier never passed {base}, now at {commit}"
        );
        let parents = show("%P");
        assert!(
            bases.iter().any(|base| before.text(base).is_some_and(|old| old.trim() == parents)),
            "{commit} is on {parents}"
        );
        let campaign = show("%(trailers:key=Campaign,valueonly)").parse().unwrap();
        let changed = git(&["diff", "--name-only", &parents, commit.trim()]);
        assert_eq!(changed, scene::code_file(&campaign), "{commit} does not revert alone");
    }
}

/// The same campaigns and briefs are damaged for both, each with the same first problem and fix.
pub fn status_agrees_with_check(status: &Reply, check: &Reply) {
    let problems = check.list("problems");
    let mut shown = BTreeSet::new();
    for row in status.list("board").iter().filter(|row| row["state"] == "damaged") {
        let blockers = row["blockers"].as_array().unwrap();
        let places: Vec<_> =
            blockers.iter().map(|it| problems.iter().position(|problem| problem == it)).collect();
        let is_first = places[0].is_some() && places[0] == places.iter().flatten().min().copied();
        assert!(is_first && row["next"] == blockers[0]["fix"], "`check` disagrees on {row:#}\n{check}");
        shown.extend(blockers.iter().map(Value::to_string));
    }
    for problem in problems {
        assert!(shown.contains(&problem.to_string()), "`status` does not show {problem:#}\n{status}");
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
