//! What a command has to say. Each capability adds its own details, and says how they read as text.

use camino::Utf8PathBuf;
use serde::Serialize;

use super::page::Page;
use crate::model::campaign::Campaign;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::text::{Place, json};

pub type Outcome<T = ()> = Result<Report<T>, Diagnostics>;

#[derive(Debug, Serialize)]
pub struct Report<T = ()> {
    /// Whether anything was written. Absent for a command that only reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<bool>,
    /// The steps that a dry run would have taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub campaign: Option<BeadId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub brief: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    #[serde(flatten)]
    pub details: T,
    /// A sentence for people.
    #[serde(skip)]
    pub summary: String,
    #[serde(skip)]
    pub next: Option<Next>,
    /// Where `next` must run, if the caller's own folder is gone.
    #[serde(skip)]
    pub folder: Option<Utf8PathBuf>,
    #[serde(skip)]
    pub warnings: Vec<Problem>,
    /// What keeps a campaign from leaving its stage.
    #[serde(skip)]
    pub blockers: Option<Vec<Problem>>,
    /// The campaign as it was read back, if this command has finished it.
    #[serde(skip)]
    pub finished: Option<Box<Campaign>>,
}

/// What only one command reports.
pub trait Details: Serialize + Sized {
    fn stdout(report: &Report<Self>, page: Page<'_>) -> String {
        page.closing(report)
    }

    fn stderr(report: &Report<Self>, page: Page<'_>) -> String {
        page.warnings(&report.warnings)
    }

    /// More fields of the JSON: those that hold moves, which only the page can word.
    fn worded(&self, _: Page<'_>) -> impl Serialize {}
}

impl Details for () {}

impl Default for Report {
    fn default() -> Self {
        Self {
            changed: None,
            steps: None,
            campaign: None,
            brief: None,
            stage: None,
            details: (),
            summary: String::new(),
            next: None,
            folder: None,
            warnings: Vec::new(),
            blockers: None,
            finished: None,
        }
    }
}

impl Report {
    pub fn on(campaign: &Campaign) -> Self {
        Self {
            campaign: Some(campaign.id().clone()),
            brief: campaign.pointer().map(String::from),
            stage: campaign.stage().map(String::from),
            ..Self::default()
        }
    }
}

impl<T> Report<T> {
    pub fn with<U>(self, details: U) -> Report<U> {
        self.map(|_| details)
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Report<U> {
        Report {
            details: change(self.details),
            changed: self.changed,
            steps: self.steps,
            campaign: self.campaign,
            brief: self.brief,
            stage: self.stage,
            summary: self.summary,
            next: self.next,
            folder: self.folder,
            warnings: self.warnings,
            blockers: self.blockers,
            finished: self.finished,
        }
    }
}

impl<T: Details> Report<T> {
    /// Exactly one JSON object.
    pub fn json(&self, operation: &str, page: Page<'_>) -> String {
        #[derive(Serialize)]
        struct Object<'a, T, W> {
            ok: bool,
            operation: &'a str,
            #[serde(flatten)]
            report: &'a Report<T>,
            #[serde(flatten)]
            next: Option<WordedMove>,
            #[serde(flatten)]
            worded: W,
            #[serde(skip_serializing_if = "Option::is_none")]
            blockers: Option<Vec<WordedProblem<'a>>>,
            warnings: Vec<WordedProblem<'a>>,
        }
        json(&Object {
            ok: true,
            operation,
            report: self,
            next: self.next.as_ref().map(|next| WordedMove::new(next, page)),
            worded: self.details.worded(page),
            blockers: self.blockers.as_ref().map(|blockers| WordedProblem::all(blockers, page)),
            warnings: WordedProblem::all(&self.warnings, page),
        }) + "\n"
    }
}

#[derive(Serialize)]
pub struct WordedMove {
    next: String,
    who: Who,
}

impl WordedMove {
    pub fn new(next: &Next, page: Page<'_>) -> Self {
        Self { next: page.say(next), who: next.who }
    }
}

#[derive(Serialize)]
pub struct WordedProblem<'a> {
    code: Code,
    message: &'a str,
    fix: String,
    who: Who,
    #[serde(flatten)]
    place: Option<&'a Place>,
}

impl<'a> WordedProblem<'a> {
    pub fn all(problems: &'a [Problem], page: Page<'_>) -> Vec<Self> {
        let worded = |Problem { code, message, fix, place }: &'a Problem| Self {
            code: *code,
            message,
            fix: page.say(fix),
            who: fix.who,
            place: place.as_deref(),
        };
        problems.iter().map(worded).collect()
    }
}
