//! One line for each thing that happens in a run.

use anstyle::Style;
use camino::Utf8Path;

use crate::cli::render::text::TextRenderer;
use crate::cli::terminal::{BAD, CAUTION, FAINT, GOOD, STRONG};
use crate::engine::{Details, Report};
use crate::model::attempt::Ending;
use crate::model::id::BeadId;
use crate::model::manifest::DONE;
use crate::model::policy::Mode;
use crate::model::problem::Who;
use crate::runner::{Progress, RunOutcome, RunStatus};
use crate::text::{duration, one_line, shorten, some_of};

const MAX_REFUSAL_BYTES: usize = 300;

/// Empty for what only the live lines show. Without `--watch`, the person's commands wait for the summary.
pub fn render(page: TextRenderer<'_>, campaign: &BeadId, progress: Progress<'_>, is_watch: bool) -> String {
    let paint = |style, text: &str| page.terminal.paint(style, text);
    let line = |style, text: &str| {
        format!("{} {} {}\n", paint(FAINT, &clock()), paint(STRONG, campaign.as_str()), paint(style, text))
    };
    let plain = |text: &str| line(Style::new(), text);
    match progress {
        Progress::At { .. }
        | Progress::Doing(_)
        | Progress::Warning(_)
        | Progress::Rests { is_news: false, .. } => String::new(),
        Progress::Moved { report, is_back } => {
            moved(report, is_back).iter().map(|text| plain(text)).collect()
        }
        Progress::Started { stage, start, ordinal, allowed, resumes } => {
            let session = if resumes { ", in the same session" } else { "" };
            plain(&format!("{stage}: attempt {ordinal} of {allowed}, by {}{session}", start.label()))
        }
        Progress::Ended { end, error, transcript } => {
            let cost = end.usage.cost_usd.map(|dollars| format!(", ${dollars:.2}")).unwrap_or_default();
            let said = format!(
                "the agent {} ({}{cost})",
                end.ending.describe(error),
                duration(end.seconds.unwrap_or(0))
            );
            match end.ending {
                Ending::Finished | Ending::Asked | Ending::Overtaken => plain(&said),
                _ => line(CAUTION, &format!("{said}; see {transcript}")),
            }
        }
        Progress::Refused(problems) => problems
            .iter()
            .map(|it| {
                line(
                    CAUTION,
                    &format!("refused [{}]: {}", it.code, shorten(&one_line(&it.message), MAX_REFUSAL_BYTES)),
                )
            })
            .collect(),
        Progress::MergeStarted => plain("the base is being merged in, for the agent to finish"),
        Progress::Squashed(paths) => {
            plain(&format!("the commits were squashed, to leave out {}", some_of(paths)))
        }
        Progress::SetAside(reference) => {
            plain(&format!("this stage may not change the code, so its edits are in {reference}"))
        }
        Progress::WouldStart { stage, command } => {
            format!("{} {}\n", paint(STRONG, &format!("{campaign} {stage}:")), page.plain(command))
        }
        Progress::Rests { status, .. } => {
            let (style, verdict) = verdict(status);
            let why = reason(status, |file| page.path(file))
                .map(|why| format!(": {}", shorten(&one_line(&why), 2 * MAX_REFUSAL_BYTES)));
            let next = if is_watch && status.needs_person() { status.next.as_ref() } else { None };
            line(style, &format!("{verdict}{}", why.unwrap_or_default()))
                + &next.map(|next| format!("  {}", page.labelled("Next", next))).unwrap_or_default()
        }
    }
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
    if let Some(file) = &status.to_approve {
        return Some(format!("approve {}", name(file)));
    }
    let message = status.message.as_ref()?;
    let rest = message.strip_prefix(&format!("{} ", status.campaign));
    Some(rest.map_or_else(|| message.clone(), |rest| format!("it {rest}")))
}

/// Describes a move. The engine's own summary is addressed to the session that made the move.
fn moved(report: &Report, is_back: bool) -> Option<String> {
    let stage = report.stage.as_deref().unwrap_or_default();
    match &report.details {
        Some(Details::Moved { .. }) if stage == DONE => None,
        Some(Details::Moved { from, .. }) if is_back => Some(format!("sent back from {from} to {stage}")),
        Some(Details::Moved { from, .. }) => Some(format!("moved from {from} to {stage}")),
        Some(
            Details::Delivered { delivery: "pending", .. } | Details::Delivered { mode: Mode::None, .. },
        ) => None,
        Some(Details::Delivered { commit, target, url, .. }) => {
            Some(format!("delivered {} to {}", commit.short(), url.as_ref().unwrap_or(target)))
        }
        // A question is shown once, as the reason why the campaign rests.
        _ if report.next.as_ref().is_some_and(|next| next.who == Who::Person) => None,
        _ => {
            let subject = report.campaign.as_ref().map(|id| format!("Campaign {id} ")).unwrap_or_default();
            Some(report.summary.trim_start_matches(&subject).trim_end_matches('.').to_owned())
        }
    }
}

/// The local time of day.
pub fn clock() -> String {
    jiff::ZonedDateTime::now().strftime("%H:%M:%S").to_string()
}
