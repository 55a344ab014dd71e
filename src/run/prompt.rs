//! What `context` gives, worded for an agent that works alone and runs none of our commands.

use super::answers;
use super::halt::Halt;
use super::launch::Launcher;
use super::note::{Fault, LastRefusal, Note};
use crate::harness::Launch;
use crate::model::attempt::Ending;
use crate::model::walk::Gate;
use crate::stages::prompts::verdict_form;
use crate::stages::report::Assignment;
use crate::stages::text::{header, parts};
use crate::text::terminal::Terminal;
use crate::workspace::Page;

pub fn render(launcher: &Launcher<'_>, launch: &Launch<'_>) -> Result<String, Halt> {
    let Launcher { driver, position, attempt, agent, context, .. } = *launcher;
    let assignment = context.details.as_ref().ok_or(Halt::Idle)?;
    let page = Page { terminal: Terminal::default(), ..driver.run.screen.page };
    let section = |title: &str, text: &str| format!("\n=== {title} ===\n\n{}\n", text.trim_end());
    let mut text = format!(
        "You are doing one stage of a pipeline, and nobody is watching. Do the work below, and then end your turn.\n\n{}",
        header(
            page,
            context,
            assignment,
            Some(agent.folder(launch)).filter(|folder| *folder != assignment.workdir)
        )
    );
    text += &section("The work", &assignment.prompt);
    text += &section("To finish", &closing(launcher, launch, assignment)?);
    let of_visit = position.visit()..attempt.number;
    if let Some(previous) = position.trail().attempts().into_iter().rfind(|it| of_visit.contains(&it.number))
        && let Some(ending) = previous.ending().filter(|it| !matches!(it, Ending::Finished | Ending::Asked))
    {
        let error = Note::read(&driver.folder, &previous).unwrap_or_default().error;
        let said = format!("It {}. Look at what it left, and carry on from there.", ending.describe(&error));
        text += &section("The last attempt", &said);
    }
    let faults = LastRefusal::read(&driver.folder, position.visit());
    if !faults.is_empty() {
        text += &section("The work so far was refused", &(list(&faults) + "\nFix that first."));
    }
    if let Some(verdicts) = answers::unaccepted_verdicts(&driver.folder, position) {
        let said = format!("{verdicts}Write a verdict anew, and keep each finding that holds.");
        text += &section("An earlier attempt's verdict, which was not accepted", &said);
    }
    text.extend(parts(context, assignment).iter().map(|part| section(&part.title, &part.text)));
    Ok(text)
}

fn list(faults: &[Fault]) -> String {
    let item = |Fault { message, advice }: &Fault| {
        let advice = advice.as_ref().map(|advice| format!("  {advice}\n")).unwrap_or_default();
        format!("- {}\n{advice}", message.trim_end().replace('\n', "\n  "))
    };
    faults.iter().map(item).collect()
}

fn closing(launcher: &Launcher<'_>, launch: &Launch<'_>, assignment: &Assignment) -> Result<String, Halt> {
    let Launcher { driver, position, agent, .. } = *launcher;
    let is_merging = driver.worktree()?.is_some_and(|it| it.is_merging());
    let mut points = Vec::new();
    if position.may_write_code() {
        points
            .push("Your work is committed for you. Leave it in the workdir, with no stray files.".to_owned());
        if is_merging {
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
    points.extend(agent.harness().map(|harness| format!("{}{tests}", harness.cli.shell_limits(launch))));
    points.extend(launcher.swapped.clone());
    points.push(format!(
        "To ask the user something, write it to {} and end your turn.",
        assignment.question_file
    ));
    points.push(
        "Leave `bd` and the pipeline's own commands alone. Only your files decide what happens next. Your last \
         message is kept for the user, so keep it short."
            .to_owned(),
    );
    Ok(points.iter().map(|point| format!("- {point}\n")).collect())
}
