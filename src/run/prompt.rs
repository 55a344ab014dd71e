//! What `context` gives, worded for an agent that works alone and runs none of our commands.

use super::note::Fault;
use crate::model::attempt::Ending;
use crate::model::walk::Gate;
use crate::rules::position::Position;
use crate::stages::report::Assignment;
use crate::stages::text::{header, parts};
use crate::workspace::{Page, Report};

/// What an agent's prompt is made from.
pub struct Briefing<'a> {
    pub context: &'a Report<Option<Assignment>>,
    pub assignment: &'a Assignment,
    pub position: &'a Position<'a>,
    /// What the quick gates say now.
    pub blockers: &'a [Fault],
    /// Why the gates refused the work last.
    pub faults: &'a [Fault],
    /// How the attempt before this one ended, with any error.
    pub previous: Option<(Ending, &'a str)>,
    /// Whether delivery opens a pull or merge request.
    pub opens_pull_request: bool,
}

pub fn render(page: Page<'_>, briefing: &Briefing<'_>) -> String {
    let Briefing { context, assignment, position, blockers, faults, previous, .. } = *briefing;
    let section = |title: &str, text: &str| format!("\n=== {title} ===\n\n{}\n", text.trim_end());
    let mut text = format!(
        "You are doing one stage of a pipeline, and nobody is watching. Do the work below, and then end your turn.\n\n{}",
        header(page, context, assignment)
    );
    if !position.in_worktree() {
        text += "\nThe workdir is the user's own checkout. Read it, but write only the files that are named here.\n";
    }
    if let Some((ending, error)) =
        previous.filter(|(ending, _)| !matches!(ending, Ending::Finished | Ending::Asked))
    {
        let said = format!("It {}. Look at what it left, and carry on from there.", ending.describe(error));
        text += &section("The last attempt", &said);
    }
    if !faults.is_empty() {
        text += &section("The work so far was refused", &(list(faults.iter()) + "\nFix that first."));
    }
    text += &section("Prompt", &assignment.prompt);
    text += &section("To finish", &closing(briefing));
    let unheard = list(blockers.iter().filter(|blocker| !faults.contains(blocker)));
    if !unheard.is_empty() {
        text += &section("What the gates still lack", &unheard);
    }
    text.extend(parts(context, assignment).iter().map(|part| section(&part.title, &part.text)));
    text
}

fn list<'a>(faults: impl Iterator<Item = &'a Fault>) -> String {
    let item = |Fault { message, advice }: &Fault| {
        let advice = advice.as_ref().map(|advice| format!("  {advice}\n")).unwrap_or_default();
        format!("- {}\n{advice}", message.trim_end().replace('\n', "\n  "))
    };
    faults.map(item).collect()
}

fn closing(Briefing { assignment, position, opens_pull_request, .. }: &Briefing<'_>) -> String {
    let mut points = Vec::new();
    if position.may_write_code() {
        points.push(
            "Your work is committed for you: leave it in the workdir, with no stray files beside it."
                .to_owned(),
        );
        if assignment.merge.as_ref().is_some_and(|merge| !merge.is_merged) {
            points.push(
                "The merge of the base has been started for you. Resolve it by editing the files.".to_owned(),
            );
        }
    } else if position.in_worktree() {
        points.push("Any change that you make in the workdir is undone when you finish.".to_owned());
    }
    points.extend(assignment.artifact.iter().map(|path| format!("The artifact is {path}")));
    if position.stage.has(&Gate::Verdict) {
        points.push(format!(
            "This is visit {}. The verdict file is {}",
            assignment.visit, assignment.verdict_file
        ));
    }
    if position.stage.has(&Gate::Delivered) && *opens_pull_request {
        let limits = &position.walk.delivery;
        points.push(format!("Write the title, a blank line and the summary to {}", assignment.request_file));
        points.extend(limits.title_pattern.iter().map(|pattern| format!("The title must match {pattern}")));
        points.extend(
            limits.summary_max_chars.iter().map(|max| format!("The summary may have {max} characters.")),
        );
    }
    points.push(format!(
        "To ask the user something, end your turn at once after writing the question to {}",
        assignment.question_file
    ));
    points.push(
        "Leave the tracker and the pipeline's own commands alone, whatever else you are told. \
         When your turn ends, the stage's gates check the files. What you say decides nothing."
            .to_owned(),
    );
    points.iter().map(|point| format!("- {point}\n")).collect()
}
