//! From an outcome to text, JSON or annotations, and an exit status.

use super::{annotations, usage};
use crate::model::problem::{Action, Diagnostics, Exit, Next, Who};
use crate::model::request::Format;
use crate::text::json;
use crate::text::terminal::BAD;
use crate::workspace::{Details, Outcome, Page, Report, View, WordedProblem};

#[derive(Debug)]
pub struct Answer {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Clone, Copy)]
pub struct Output<'a> {
    pub page: Page<'a>,
    pub json: bool,
    /// Only `lint` and `check` have one.
    pub format: Option<Format>,
    /// What reading shared campaigns found, once there is a workspace.
    pub view: Option<&'a View>,
}

impl Output<'_> {
    pub fn answer<T: Details>(self, outcome: Outcome<T>) -> Answer {
        match outcome {
            Ok(report) => self.success(report),
            Err(refusal) => self.refusal(refusal),
        }
    }

    fn success<T: Details>(self, mut report: Report<T>) -> Answer {
        if report.changed.is_none() {
            report.warnings.extend(self.view.into_iter().flat_map(View::warnings));
        }
        if report.steps.as_ref().is_some_and(|steps| !steps.is_empty()) {
            let who = if self.page.is_person { Who::Person } else { Who::Agent };
            report.next = Some(Next { action: Action::RepeatWithoutDryRun, who });
        }
        let page = Page { folder: report.folder.as_deref().or(self.page.folder), ..self.page };
        let (stdout, stderr) = match self.format {
            _ if self.json => (report.json(&usage::operation(page.args), page), String::new()),
            Some(Format::Github) => (
                annotations::render("warning", &report.warnings, page) + &report.summary + "\n",
                String::new(),
            ),
            // The findings of `lint` and `check` are their output, so they go to stdout.
            Some(Format::Text) => (T::stderr(&report, page) + &T::stdout(&report, page), String::new()),
            None => (T::stdout(&report, page), T::stderr(&report, page)),
        };
        Answer { exit: Exit::Done, stdout, stderr }
    }

    pub fn refusal(self, refusal: impl Into<Diagnostics>) -> Answer {
        let (page, refusal) = (self.page, refusal.into());
        let (exit, Diagnostics { problems, warnings }) = (refusal.exit(), &refusal);
        let text = || page.problems("error", BAD, problems) + &page.warnings(warnings);
        let (stdout, stderr) = match self.format {
            _ if self.json => {
                let object = serde_json::json!({
                    "ok": false,
                    "operation": usage::operation(page.args),
                    "problems": WordedProblem::all(problems, page),
                    "warnings": WordedProblem::all(warnings, page),
                });
                (json(&object) + "\n", String::new())
            }
            Some(Format::Github) => {
                let errors = annotations::render("error", problems, page);
                (errors + &annotations::render("warning", warnings, page), String::new())
            }
            Some(Format::Text) if exit == Exit::Refused => (text(), String::new()),
            _ => (String::new(), text()),
        };
        Answer { exit, stdout, stderr }
    }
}
