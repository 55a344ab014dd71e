//! The commands to time, and the running of them.

use anyhow::{Result, ensure};

use super::stopwatch;
use super::subject::Subject;
use super::table::Row;
use super::timings::{Format, Timings, interleaved, timed};
use super::trace::{Helper, Trace};
use super::words::{BRIEF_BYTES, Words};
use crate::project::{PRODUCT, Project};

pub const FORMATS: [Format; 2] = [Format::Text, Format::Json];

pub const ABANDON: Step = Step::new("abandon", "handoff --decision abandon --brief {brief}").within(1);
pub const PARK: Step =
    Step::new("park", "handoff --decision park --brief {brief} --parent {parent} --create --session-id one")
        .within(5);
pub const RESUME: Step = Step::new(
    "resume",
    "handoff --decision continue --brief {brief} --parent {parent} --campaign {campaign} --session-id two",
)
.within(4);
pub const CONTINUE: Step = Step::new(
    "continue",
    "handoff --decision continue --brief {brief} --parent {parent} --create --session-id one",
)
.within(4);
pub const INIT: Step = Step::new("init", "init --campaign {campaign} --session-id planner").within(3);
pub const ENTRY_CONTEXT: Step =
    Step::new("entry-context", "entry-context --campaign {campaign} --brief {brief}").within(1);

pub const APPROVE: Step =
    Step::new("approve", "approve --campaign {campaign} --stage create-prp").after(write_plan);
pub const LEAVE_PLANNING: Step = Step::new(
    "advance, adding a worktree",
    "advance --campaign {campaign} --from create-prp --session-id planner",
)
.within(3);

pub const VERIFY: Step =
    Step::new("advance, with a verifier", "advance {campaign} --from implement --session-id builder")
        .within(4)
        .after(commit_code);
pub const JUDGE: Step = Step::new(
    "advance, with a verdict",
    "advance {campaign} --from review --verdict {folder}/verdict.json --session-id reviewer",
)
.within(3)
.after(write_review);

/// From a campaign that has just been initialized, to `done`.
pub const SHORTEST_WALK: &[Step] =
    &[APPROVE, LEAVE_PLANNING, VERIFY, JUDGE, Step::new("deliver", "deliver {campaign} --finish")];

/// Work that is not timed.
pub type Chore = fn(&Subject<'_>) -> Result<()>;

#[derive(Clone, Copy)]
pub struct Step {
    pub name: &'static str,
    /// The target, if there is one.
    max_bd_calls: Option<usize>,
    /// The arguments, as a template for [`Subject::fill`]. None holds a space.
    line: &'static str,
    before: Chore,
}

impl Step {
    pub const fn new(name: &'static str, line: &'static str) -> Self {
        Self { name, max_bd_calls: None, line, before: |_| Ok(()) }
    }

    pub const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub const fn within(self, bd_calls: usize) -> Self {
        Self { max_bd_calls: Some(bd_calls), ..self }
    }

    pub const fn after(self, before: Chore) -> Self {
        Self { before, ..self }
    }

    pub fn args(&self, subject: &Subject<'_>) -> Vec<String> {
        self.line.split(' ').map(|word| subject.fill(word)).collect()
    }

    pub fn row(&self, timings: &Timings) -> Row {
        let within = |row: Row, most| row.target("calls", timings.calls_to(Helper::Bd) <= most);
        self.max_bd_calls.into_iter().fold(timings.row(self.name), within)
    }

    pub fn trace(&self, subject: &Subject<'_>, format: Format) -> Result<Trace> {
        (self.before)(subject)?;
        trace(subject.project, &self.args(subject), format)
    }
}

/// Takes steps only to reach the state that they leave.
pub fn take(steps: &[Step], subject: &Subject<'_>) -> Result<()> {
    steps.iter().try_for_each(|step| {
        (step.before)(subject)?;
        subject.sh(&format!("{PRODUCT} {}", step.line))
    })
}

/// Takes the steps in order, once a round in each format, on a new subject that `prepare` has readied.
pub fn measure(project: &Project, prepare: Chore, steps: &[Step], rounds: usize) -> Result<Vec<Timings>> {
    let mut timings: Vec<Timings> = steps.iter().map(|_| Timings::default()).collect();
    let subjects = Subject::several(project, rounds * FORMATS.len(), BRIEF_BYTES)?;
    for (format, subject) in interleaved(&FORMATS, rounds).zip(&subjects) {
        prepare(subject)?;
        for (step, timings) in steps.iter().zip(&mut timings) {
            timings.push(format, step.trace(subject, format)?);
        }
    }
    Ok(timings)
}

/// Times a command that writes nothing, and so can be run again as it is.
pub fn repeat(project: &Project, line: &str, rounds: usize) -> Result<Timings> {
    let args: Vec<&str> = line.split(' ').collect();
    let mut timings = Timings::default();
    for format in interleaved(&FORMATS, rounds) {
        timings.push(format, trace(project, &args, format)?);
    }
    Ok(timings)
}

pub fn trace(project: &Project, args: &[impl AsRef<str>], format: Format) -> Result<Trace> {
    let args: Vec<&str> = args.iter().map(AsRef::as_ref).collect();
    let json = (format == Format::Json).then_some("--json");
    let (_, output) = timed(stopwatch::product(project)?.args(&args).args(json), 0)?;
    let trace = Trace::take(project)?;
    let was_idle = String::from_utf8_lossy(&output.stdout).contains(r#""changed":false"#);
    ensure!(!was_idle, "`{}` had nothing to do, so its time says nothing", args.join(" "));
    Ok(trace)
}

pub fn enter(subject: &Subject<'_>) -> Result<()> {
    take(&[CONTINUE, INIT], subject)
}

pub fn write_plan(subject: &Subject<'_>) -> Result<()> {
    subject.write("{folder}/prp.md", &artifact(subject, &["Summary", "Changes", "Validation", "Tasks"]))
}

pub fn commit_code(subject: &Subject<'_>) -> Result<()> {
    subject.sh("cd {worktree}; echo {name} >>{name}.txt; git add {name}.txt; git commit --message {name}")
}

fn write_review(subject: &Subject<'_>) -> Result<()> {
    let context = subject.ask("pipeline-transition context --campaign {campaign} --json")?;
    let verdict = serde_json::json!({ "visit": context["visit"], "verdict": "approved", "findings": [] });
    subject.write("{folder}/verdict.json", &verdict.to_string())?;
    let review = artifact(subject, &["What changed", "Assumptions", "Needs attention"]);
    subject.write("{folder}/review.md", &format!("{review}Visit {}.\n", context["visit"]))
}

fn artifact(subject: &Subject<'_>, sections: &[&str]) -> String {
    let mut words = Words::new(subject.number);
    sections.iter().map(|section| format!("## {section}\n\n{}.\n\n", words.phrase(100))).collect()
}
