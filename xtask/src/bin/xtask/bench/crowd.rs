//! Large inputs: thousands of files, and thousands of beads, which `bd import` makes in seconds.

use anyhow::{Context, Result};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::steps::{self, APPROVE, CONTINUE, INIT, LEAVE_PLANNING, PARK, SHORTEST_WALK, Step};
use super::subject::Subject;
use super::words::{BRIEF_BYTES, Brief, Words};
use crate::project::Project;

/// How far campaigns have come, and how many of every twenty have come that far. A copy of one
/// that is being implemented has no branch, like a colleague's campaign in a shared tracker.
const MIX: [(&[&[Step]], usize); 5] = [
    (&[&[PARK]], 3),
    (&[&[CONTINUE]], 2),
    (&[&[CONTINUE, INIT]], 2),
    (&[&[CONTINUE, INIT, APPROVE, LEAVE_PLANNING]], 1),
    (&[&[CONTINUE, INIT], SHORTEST_WALK], 12),
];

const EPICS: usize = 50;

/// The twentieth copy, which [`MIX`] makes one that is done.
pub const FINISHED: &str = "app-e19.1";

/// Loads beads given as `bd export` prints them, one to a line.
pub fn import(project: &Project, beads: impl IntoIterator<Item = String>) -> Result<()> {
    project.sh(&format!("bd import {}", write_export(project, beads)?)).map(drop)
}

/// Returns the file's path from the project's root.
pub fn write_export(project: &Project, beads: impl IntoIterator<Item = String>) -> Result<&'static str> {
    const PATH: &str = "../outside/beads.jsonl";
    project.write(PATH, &beads.into_iter().map(|bead| bead + "\n").collect::<String>())?;
    Ok(PATH)
}

pub fn epic(id: &str, title: &str) -> String {
    json!({ "id": id, "title": title, "status": "open", "priority": 2, "issue_type": "epic" }).to_string()
}

/// Everyday beads that are no campaign, a third of them open.
pub fn tasks(count: usize) -> impl Iterator<Item = String> {
    tasks_in(["open", "closed", "closed"].into_iter().cycle().take(count))
}

pub fn closed_tasks(count: usize) -> impl Iterator<Item = String> {
    tasks_in(std::iter::repeat_n("closed", count))
}

fn tasks_in(statuses: impl Iterator<Item = &'static str>) -> impl Iterator<Item = String> {
    let mut words = Words::new(0);
    statuses.enumerate().map(move |(number, status)| {
        let (title, description) = (words.phrase(8), words.phrase(30));
        format!(
            r#"{{"id":"app-t{number}","title":"{title}","description":"{description}","status":"{status}","priority":2,"issue_type":"task"}}"#
        )
    })
}

pub fn add_code(project: &Project, files: usize) -> Result<()> {
    let mut words = Words::new(files);
    for number in 0..files {
        project.write(&format!("src/part-{}/file-{number}.js", number / 25), &words.phrase(200))?;
    }
    project.commit("Add the code")?;
    // As in a checkout that has settled: git reads in full any file that is as new as the index.
    project.sh("sleep 1; git update-index --really-refresh; git repack -adq").map(drop)
}

/// Real campaigns that the product has made, to be copied.
pub struct Originals<'a>(Vec<Original<'a>>);

struct Original<'a> {
    subject: Subject<'a>,
    exported: String,
    status: &'static str,
    share: usize,
}

impl<'a> Originals<'a> {
    pub fn make(project: &'a Project) -> Result<Self> {
        let make = |(subject, (history, share)): (Subject<'a>, (&[&[Step]], usize))| {
            steps::take(&history.concat(), &subject)?;
            let (export, id) = (project.sh("bd export")?, subject.fill(r#""id":"{campaign}""#));
            let exported = export.lines().find(|line| line.contains(&id)).context("bd lost a campaign")?;
            let is_approved = project.read(&subject.fill("{brief}"))?.contains("status: approved");
            let status = if is_approved { "approved" } else { "draft" };
            Ok(Original { subject, exported: exported.to_owned(), status, share })
        };
        let subjects = Subject::several(project, MIX.len(), BRIEF_BYTES)?;
        subjects.into_iter().zip(MIX).map(make).collect::<Result<_>>().map(Self)
    }

    /// Writes `count` briefs, and returns their campaigns and the epics above them.
    pub fn copy_into(&self, project: &Project, count: usize) -> Result<Vec<String>> {
        let mut words = Words::new(count);
        let mut beads: Vec<String> =
            (0..EPICS).map(|number| epic(&format!("app-e{number}"), &words.phrase(6))).collect();
        let mix = self.0.iter().flat_map(|original| std::iter::repeat_n(original, original.share));
        for (number, original) in mix.cycle().take(count).enumerate() {
            let (path, brief) = (format!("working/grills/brief-{number}.md"), words.brief(BRIEF_BYTES));
            project.write(&path, &brief.text(original.status))?;
            beads.push(original.copy(number, &path, &brief));
        }
        Ok(beads)
    }
}

impl Original<'_> {
    fn copy(&self, number: usize, path: &str, brief: &Brief) -> String {
        let Self { subject, exported, .. } = self;
        let parent = format!("app-e{}", number % EPICS);
        exported
            .replace(&subject.fill("{campaign}"), &format!("{parent}.{}", number / EPICS + 1))
            .replace(&subject.fill("{parent}"), &parent)
            .replace(&subject.fill("{brief}"), path)
            .replace(&subject.brief.feature, &brief.feature)
            .replace(&digest(&subject.brief), &digest(brief))
    }
}

/// As the product records it: of all but the status. Should the two part ways, `check` fails the run.
fn digest(brief: &Brief) -> String {
    hex::encode(Sha256::digest(brief.text("")))
}
