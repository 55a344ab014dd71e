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
use crate::runner::{Outcome, Standing, Summary};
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
    outcome: Outcome,
    code: Option<Code>,
    message: Option<&'a str>,
    next: Option<String>,
    attempts: usize,
    usage: Total,
}

impl<'a> Campaign<'a> {
    pub fn of(standing: &'a Standing, renderer: &Renderer<'_>) -> Self {
        Self {
            campaign: &standing.campaign,
            title: &standing.title,
            stage: standing.stage.as_deref(),
            outcome: standing.outcome,
            code: standing.code,
            message: standing.message.as_deref(),
            next: standing.next.as_ref().map(|next| renderer.say(next)),
            attempts: standing.attempts,
            usage: standing.usage,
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
    let stops = campaigns.iter().filter(|standing| standing.outcome == Outcome::Stopped);
    let stops: Vec<Problem> = stops.filter_map(Standing::problem).collect();
    let failed = failures.iter().map(|failure| failure.code.exit().max(Exit::Unavailable)).max();
    let exit = failed.unwrap_or(if stops.is_empty() { Exit::Done } else { Exit::Refused });
    if renderer.json {
        let problems = [&failures[..], &stops].concat();
        let object = Object {
            ok: exit == Exit::Done,
            operation: "run",
            campaigns: campaigns.iter().map(|standing| Campaign::of(standing, renderer)).collect(),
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
            let resting = campaigns
                .iter()
                .filter(|standing| standing.code.is_some() || standing.outcome == Outcome::Done);
            resting.map(|standing| entry(page, standing)).collect::<String>()
                + "Dry run: nothing was started or written.\n"
        }
        None => text(page, campaigns),
    };
    Answer { exit, stdout, stderr: page.problems("error", BAD, failures) }
}

/// What needs the person comes last, where they will look.
fn text(page: TextRenderer<'_>, campaigns: &[Standing]) -> String {
    let mut sorted: Vec<&Standing> = campaigns.iter().collect();
    sorted.sort_by_key(|standing| (standing.needs_person(), standing.outcome));
    let done = campaigns.iter().filter(|standing| standing.outcome == Outcome::Done).count();
    let attempts = campaigns.iter().map(|standing| standing.attempts).sum();
    let total = campaigns.iter().map(|standing| standing.usage).fold(Total::default(), Add::add);
    let heading =
        format!("{done} of {} done: {}", counted(campaigns.len(), "campaign"), spent(attempts, total));
    format!(
        "\n{}\n{}",
        page.terminal.paint(STRONG, &heading),
        sorted.into_iter().map(|it| entry(page, it)).collect::<String>()
    )
}

fn entry(page: TextRenderer<'_>, standing: &Standing) -> String {
    let (style, verdict) = verdict(standing);
    let at = standing
        .stage
        .as_ref()
        .filter(|_| standing.outcome != Outcome::Done)
        .map(|stage| format!(" at {stage}"));
    let mut text = page.terminal.line(&[
        (STRONG, &format!("{}  ", standing.campaign)),
        (style, &format!("{verdict}{}  ", at.unwrap_or_default())),
        (FAINT, &format!("{}  ", spent(standing.attempts, standing.usage))),
        (Style::new(), &standing.title),
    ]);
    let why = reason(standing, |file| page.path(file));
    text.extend(why.iter().flat_map(|why| why.lines()).map(|line| format!("  {}\n", page.plain(line))));
    if let Some(next) = standing.next.as_ref().filter(|_| standing.needs_person()) {
        text += &format!("  {}", page.labelled("Next", next));
    }
    text
}
