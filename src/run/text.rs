//! `run` as text: a line for each event, and the summary at its end.

use std::ops::Add;

use anstyle::Style;
use camino::Utf8Path;

use super::report::{RunOutcome, RunStatus, Summary};
use crate::board::text::wording::spent;
use crate::model::attempt::Total;
use crate::model::id::BeadId;
use crate::model::problem::Who;
use crate::model::request::Request;
use crate::text::counted;
use crate::text::terminal::{BAD, CAUTION, FAINT, GOOD, STRONG, wrap};
use crate::workspace::Page;

/// One event, after the time and the campaign.
pub fn event(page: Page<'_>, campaign: &BeadId, style: Style, text: &str) -> String {
    let paint = |style, text: &str| page.terminal.paint(style, text);
    let clock = clock();
    let head = format!("{clock} {campaign} ");
    let room = page.terminal.width.map_or(usize::MAX, |width| width.saturating_sub(1));
    let wrapped = wrap(&page.plain(text), room, &head, &" ".repeat(clock.len() + 1));
    let lines: Vec<String> =
        wrapped.strip_prefix(&head).unwrap_or(&wrapped).lines().map(|line| paint(style, line)).collect();
    format!("{} {} {}\n", paint(FAINT, &clock), paint(STRONG, campaign.as_str()), lines.join("\n"))
}

pub fn verdict(status: &RunStatus) -> (Style, &'static str) {
    match status.outcome {
        RunOutcome::Done if status.needs_person() => (CAUTION, "done, and yours to merge"),
        RunOutcome::Done => (GOOD, "done"),
        RunOutcome::Waiting => (Style::new(), "waiting"),
        RunOutcome::NeedsPerson => (CAUTION, "needs you"),
        RunOutcome::Stopped => (BAD, "stopped"),
    }
}

/// Why a campaign rests, for a line that already names it. `name` says how to show a file.
pub fn reason(status: &RunStatus, name: impl FnOnce(&Utf8Path) -> String) -> Option<String> {
    if let Some((file, reason)) = &status.to_approve {
        let reason = reason.map(|reason| format!(", which {reason}")).unwrap_or_default();
        return Some(format!("approve {}{reason}", name(file)));
    }
    let message = status.message.as_ref()?;
    let rest = message.strip_prefix(&format!("{} ", status.campaign));
    Some(rest.map_or_else(|| message.clone(), |rest| format!("it {rest}")))
}

/// The local time of day.
pub fn clock() -> String {
    jiff::ZonedDateTime::now().strftime("%H:%M:%S").to_string()
}

impl Summary {
    /// What needs the person comes last, where they will look.
    pub fn text(&self, page: Page<'_>) -> String {
        let Self { campaigns, commands, takes_everyones, .. } = self;
        if campaigns.is_empty() && *takes_everyones {
            return "No campaign that this clone can take is under way. Start one with `new`.\n".to_owned();
        }
        if campaigns.is_empty() {
            return "No campaign of yours is under way. Start one with `new`, or take other people's with --everyone.\n".to_owned();
        }
        if commands.is_some() {
            let idle =
                campaigns.iter().filter(|status| status.code.is_some() || status.outcome == RunOutcome::Done);
            return idle.map(|status| entry(page, status)).collect::<String>()
                + "Dry run: nothing was started or written.\n";
        }
        let mut sorted: Vec<&RunStatus> = campaigns.iter().collect();
        sorted.sort_by_key(|status| (status.needs_person(), status.outcome));
        let done = campaigns.iter().filter(|status| status.outcome == RunOutcome::Done).count();
        let attempts = campaigns.iter().map(|status| status.attempts).sum();
        let total = campaigns.iter().map(|status| status.usage).fold(Total::default(), Add::add);
        let heading =
            format!("{done} of {} done: {}", counted(campaigns.len(), "campaign"), spent(attempts, total));
        let entries: String = sorted.into_iter().map(|status| entry(page, status)).collect();
        format!("\n{}\n{entries}", page.terminal.paint(STRONG, &heading))
    }
}

fn entry(page: Page<'_>, status: &RunStatus) -> String {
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
    text += &page.paragraphs(&why.unwrap_or_default(), "  ");
    text + &to_do(page, status)
}

/// The person's commands. Each is whole, and on a line of its own if need be.
pub fn to_do(page: Page<'_>, status: &RunStatus) -> String {
    let Some(next) = status.next.as_ref().filter(|_| status.needs_person()) else { return String::new() };
    let mut text = page.labelled_at("Next", next, "  ");
    let is_approval = matches!(next.request(), Some(Request::Approve(_)));
    if is_approval || status.outcome == RunOutcome::Done {
        let show = Request::Show(status.campaign.clone()).by(Who::Person);
        text += &page.labelled_command("To read it first", &page.say(&show), "  ");
    }
    text
}
