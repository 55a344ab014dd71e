//! An outcome as short text for people.

use super::text::TextRenderer;
use super::{Renderer, assignment, board, discovery, timeline, trail};
use crate::cli::terminal::BAD;
use crate::engine::{Details, Outcome};

/// What goes to stdout, and what to stderr.
pub fn render(outcome: &Outcome, renderer: &Renderer<'_>) -> (String, String) {
    let terminal = renderer.invocation.terminal;
    let page = TextRenderer { renderer, terminal };
    let report = match outcome {
        Ok(report) => report,
        Err(diagnostics) => {
            return (
                String::new(),
                page.problems("error", BAD, &diagnostics.problems) + &page.warnings(&diagnostics.warnings),
            );
        }
    };
    let (closing, warnings) = (page.closing(report), page.warnings(&report.warnings));
    let review = match &report.details {
        Some(Details::Delivered { review: Some(review), .. }) => board::review(page, review) + "\n",
        _ => String::new(),
    };
    match &report.details {
        // Nothing but the verified bytes.
        Some(Details::Entry { content, .. }) => {
            (terminal.document(content).into_owned(), format!("\n{warnings}{closing}"))
        }
        Some(Details::Assigned(assignment)) => (assignment::render(page, report, assignment), warnings),
        Some(Details::Delivered { delivery: "pending", commit, target, title, summary, .. }) => {
            let shown = [
                ("Commit", Some(commit.as_str())),
                ("Target", Some(target)),
                ("Title", title.as_deref()),
                ("Summary", summary.as_deref()),
            ];
            (review + &page.table(shown) + &closing, warnings)
        }
        Some(Details::Delivered { .. }) => (review + &closing, warnings),
        Some(Details::Graph { mermaid: text } | Details::Printed { text }) => (text.clone(), warnings),
        Some(Details::Log { producers, records, withdrawal, is_filtered }) => (
            trail::render(page, &report.summary, producers, records, withdrawal.as_ref(), *is_filtered),
            warnings,
        ),
        Some(Details::Timeline { records, since }) => (timeline::render(page, records, *since), warnings),
        Some(Details::Discovered(discovery)) => (discovery::render(page, discovery) + &closing, warnings),
        _ => (report.board.as_ref().map_or(closing, |board| board::render(page, report, board)), warnings),
    }
}
