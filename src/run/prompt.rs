//! What `context` gives, worded for an agent that works alone and runs none of our commands.

use camino::Utf8Path;

use super::note::Fault;
use crate::model::attempt::Ending;
use crate::model::walk::Gate;
use crate::rules::position::Position;
use crate::stages::prompts::verdict_form;
use crate::stages::report::Assignment;
use crate::stages::text::{header, parts};
use crate::workspace::{Page, Report};

/// What an agent's prompt is made from.
pub struct Briefing<'a> {
    pub context: &'a Report<Option<Assignment>>,
    pub assignment: &'a Assignment,
    pub position: &'a Position<'a>,
    /// Whether the worktree is in the middle of a merge.
    pub is_merging: bool,
    /// Where the agent starts.
    pub folder: &'a Utf8Path,
    /// What its shell cannot do.
    pub limits: Option<&'a str>,
    /// Which settings are the base's for now.
    pub swapped: Option<&'a str>,
    /// Why the gates refused the work last.
    pub faults: &'a [Fault],
    /// How the attempt before this one ended, with any error.
    pub previous: Option<(Ending, &'a str)>,
    /// The verdicts of this visit's earlier attempts.
    pub unaccepted: Option<&'a str>,
}

pub fn render(page: Page<'_>, briefing: &Briefing<'_>) -> String {
    let Briefing { context, assignment, folder, faults, previous, unaccepted, .. } = *briefing;
    let section = |title: &str, text: &str| format!("\n=== {title} ===\n\n{}\n", text.trim_end());
    let mut text = format!(
        "You are doing one stage of a pipeline, and nobody is watching. Do the work below, and then end your turn.\n\n{}",
        header(page, context, assignment, Some(folder).filter(|folder| *folder != assignment.workdir))
    );
    text += &section("The work", &assignment.prompt);
    text += &section("To finish", &closing(briefing));
    if let Some((ending, error)) =
        previous.filter(|(ending, _)| !matches!(ending, Ending::Finished | Ending::Asked))
    {
        let said = format!("It {}. Look at what it left, and carry on from there.", ending.describe(error));
        text += &section("The last attempt", &said);
    }
    if !faults.is_empty() {
        text += &section("The work so far was refused", &(list(faults) + "\nFix that first."));
    }
    if let Some(verdicts) = unaccepted {
        let said = format!("{verdicts}Write a verdict anew, and keep each finding that holds.");
        text += &section("An earlier attempt's verdict, which was not accepted", &said);
    }
    text.extend(parts(context, assignment).iter().map(|part| section(&part.title, &part.text)));
    text
}

fn list(faults: &[Fault]) -> String {
    let item = |Fault { message, advice }: &Fault| {
        let advice = advice.as_ref().map(|advice| format!("  {advice}\n")).unwrap_or_default();
        format!("- {}\n{advice}", message.trim_end().replace('\n', "\n  "))
    };
    faults.iter().map(item).collect()
}

fn closing(
    Briefing { assignment, position, limits: shell_limits, swapped, is_merging, .. }: &Briefing<'_>,
) -> String {
    let mut points = Vec::new();
    if position.may_write_code() {
        points
            .push("Your work is committed for you. Leave it in the workdir, with no stray files.".to_owned());
        if *is_merging {
            points.push(
                "The base's changes are in the workdir already. Edit the files to keep what both sides meant, and \
                 leave no conflict marker."
                    .to_owned(),
            );
        }
    } else if position.in_worktree() {
        points.push("Any change that you make in the workdir is undone.".to_owned());
    } else {
        points.push(
            "The project is the user's own checkout. Read it, and write only the files named here."
                .to_owned(),
        );
    }
    if position.stage.has(&Gate::Verdict) {
        points.push(format!("Write your verdict to {}{}", assignment.verdict_file, verdict_form(None)));
    }
    if position.may_write_code() || position.stage.has(&Gate::Delivered) {
        points.push(format!(
            "The whole change lands as one commit. Write its title, in the style of the project's commits, \
             a blank line and a short summary to {}",
            assignment.request_file
        ));
        let limits = &position.walk.delivery;
        points.extend(limits.title_pattern.iter().map(|pattern| format!("The title must match {pattern}")));
        points.extend(
            limits.summary_max_chars.iter().map(|max| format!("The summary may have {max} characters.")),
        );
    }
    let tests = if position.may_write_code() {
        " If a test cannot run for that, go on: you are told if it fails later."
    } else {
        ""
    };
    points.extend(shell_limits.map(|limits| format!("{limits}{tests}")));
    points.extend(swapped.map(str::to_owned));
    points.push(format!(
        "To ask the user something, write it to {} and end your turn.",
        assignment.question_file
    ));
    points.push(
        "Leave `bd` and the pipeline's own commands alone. Only your files decide what happens next. Your last \
         message is kept for the user, so keep it short."
            .to_owned(),
    );
    points.iter().map(|point| format!("- {point}\n")).collect()
}
