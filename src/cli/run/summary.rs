//! The end of a run: what is done, what it cost, and what needs the person.

use std::ops::Add;

use anstyle::Style;
use serde::Serialize;

use super::events::{reason, verdict};
use crate::cli::Answer;
use crate::cli::render::text::TextRenderer;
use crate::cli::render::wording::spent;
use crate::cli::render::{Renderer, json};
use crate::cli::terminal::{BAD, FAINT, STRONG};
use crate::model::attempt::Total;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Exit, Problem};
use crate::runner::{RunOutcome, RunStatus, Summary};
use crate::text::counted;

#[derive(Serialize)]
struct Object<'a> {
    ok: bool,
    operation: &'static str,
    campaigns: Vec<Campaign<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<json::Entry<'a>>,
    warnings: Vec<json::Entry<'a>>,
}

#[derive(Serialize)]
pub struct Campaign<'a> {
    campaign: &'a BeadId,
    title: &'a str,
    stage: Option<&'a str>,
    outcome: RunOutcome,
    code: Option<Code>,
    message: Option<&'a str>,
    next: Option<String>,
    attempts: usize,
    usage: Total,
}

impl<'a> Campaign<'a> {
    pub fn of(status: &'a RunStatus, renderer: &Renderer<'_>) -> Self {
        Self {
            campaign: &status.campaign,
            title: &status.title,
            stage: status.stage.as_deref(),
            outcome: status.outcome,
            code: status.code,
            message: status.message.as_deref(),
            next: status.next.as_ref().map(|next| renderer.say(next)),
            attempts: status.attempts,
            usage: status.usage,
        }
    }
}

/// `commands` is what a dry run would start.
pub fn answer(
    renderer: &Renderer<'_>,
    summary: &Summary,
    warnings: &[Problem],
    commands: Option<Vec<String>>,
) -> Answer {
    let Summary { campaigns, failures } = summary;
    let stops = campaigns.iter().filter(|status| status.outcome == RunOutcome::Stopped);
    let stops: Vec<Problem> = stops.filter_map(RunStatus::problem).collect();
    let failed = failures.iter().map(|failure| failure.code.exit().max(Exit::Unavailable)).max();
    let exit = failed.unwrap_or(if stops.is_empty() { Exit::Done } else { Exit::Refused });
    if renderer.json {
        let problems = [&failures[..], &stops].concat();
        let object = Object {
            ok: exit == Exit::Done,
            operation: "run",
            campaigns: campaigns.iter().map(|status| Campaign::of(status, renderer)).collect(),
            steps: commands,
            problems: json::entries(&problems, renderer),
            warnings: json::entries(warnings, renderer),
        };
        return Answer { exit, stdout: crate::text::json(&object) + "\n", stderr: String::new() };
    }
    let page = TextRenderer { renderer, terminal: renderer.invocation.terminal };
    let stdout = match commands {
        _ if campaigns.is_empty() => {
            "No campaign is under way. An interview with the grill-me skill hands one off.\n".to_owned()
        }
        Some(_) => {
            let resting =
                campaigns.iter().filter(|status| status.code.is_some() || status.outcome == RunOutcome::Done);
            resting.map(|status| entry(page, status)).collect::<String>()
                + "Dry run: nothing was started or written.\n"
        }
        None => text(page, campaigns),
    };
    Answer { exit, stdout, stderr: page.problems("error", BAD, failures) }
}

/// What needs the person comes last, where they will look.
fn text(page: TextRenderer<'_>, campaigns: &[RunStatus]) -> String {
    let mut sorted: Vec<&RunStatus> = campaigns.iter().collect();
    sorted.sort_by_key(|status| (status.needs_person(), status.outcome));
    let done = campaigns.iter().filter(|status| status.outcome == RunOutcome::Done).count();
    let attempts = campaigns.iter().map(|status| status.attempts).sum();
    let total = campaigns.iter().map(|status| status.usage).fold(Total::default(), Add::add);
    let heading =
        format!("{done} of {} done: {}", counted(campaigns.len(), "campaign"), spent(attempts, total));
    format!(
        "\n{}\n{}",
        page.terminal.paint(STRONG, &heading),
        sorted.into_iter().map(|it| entry(page, it)).collect::<String>()
    )
}

fn entry(page: TextRenderer<'_>, status: &RunStatus) -> String {
    let (style, verdict) = verdict(status);
    let at = match &status.stage {
        Some(stage) if status.outcome != RunOutcome::Done => format!(" at {stage}"),
        _ => String::new(),
    };
    let mut text = page.terminal.line(&[
        (STRONG, &format!("{}  ", status.campaign)),
        (style, &format!("{verdict}{at}  ")),
        (FAINT, &format!("{}  ", spent(status.attempts, status.usage))),
        (Style::new(), &status.title),
    ]);
    let why = reason(status, |file| page.path(file));
    text.extend(why.iter().flat_map(|why| why.lines()).map(|line| format!("  {}\n", page.plain(line))));
    if status.needs_person()
        && let Some(next) = &status.next
    {
        text += &format!("  {}", page.labelled("Next", next));
    }
    text
}
