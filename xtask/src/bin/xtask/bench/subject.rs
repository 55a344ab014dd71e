//! One brief and the campaign that comes of it. Most commands work only once, so each run has its own.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

use super::crowd;
use super::words::{Brief, Words};
use crate::project::Project;

pub struct Subject<'a> {
    pub project: &'a Project,
    pub brief: Brief,
    pub number: usize,
}

impl<'a> Subject<'a> {
    /// Draft briefs, each with an epic to itself, so that its campaign's id is known beforehand.
    pub fn several(project: &'a Project, count: usize, brief_bytes: usize) -> Result<Vec<Self>> {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let first = MADE.fetch_add(count, Ordering::Relaxed);
        let subjects: Vec<Self> = (first..first + count)
            .map(|number| Self { project, brief: Words::new(number).brief(brief_bytes), number })
            .collect();
        for subject in &subjects {
            subject.write("{brief}", &subject.brief.text("draft"))?;
        }
        crowd::import(
            project,
            subjects.iter().map(|subject| crowd::epic(&subject.fill("{parent}"), "An epic")),
        )?;
        Ok(subjects)
    }

    /// What all of its paths and ids have in common, and no other subject's do.
    pub fn name(&self) -> String {
        format!("s{:05}", self.number)
    }

    pub fn fill(&self, template: &str) -> String {
        template
            .replace("{brief}", "working/grills/{name}.md")
            .replace("{folder}", "working/campaigns/{campaign}")
            .replace("{worktree}", ".worktrees/{campaign}")
            .replace("{campaign}", "{parent}.1")
            .replace("{parent}", "app-{name}")
            .replace("{name}", &self.name())
    }

    pub fn sh(&self, script: &str) -> Result<()> {
        self.project.sh(&self.fill(script)).map(drop)
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        self.project.write(&self.fill(path), text)
    }

    pub fn edit(&self, path: &str, change: impl FnOnce(String) -> String) -> Result<()> {
        self.write(path, &change(self.project.read(&self.fill(path))?))
    }

    /// The JSON that a command prints.
    pub fn ask(&self, line: &str) -> Result<serde_json::Value> {
        Ok(serde_json::from_str(&self.project.sh(&self.fill(line))?)?)
    }
}
