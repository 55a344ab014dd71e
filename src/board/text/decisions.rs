//! "Needs you": each decision, how long it has waited, and the command that makes it.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::{heading, starts_a_session, steps, wording};
use crate::board::report::{Board, Row};
use crate::model::problem::{Action, Next, Then, Who};
use crate::model::request::Request;
use crate::rules::assessment::{Decision, Phase};
use crate::text::columns::{Column, Fit, Layout};
use crate::text::terminal::{CAUTION, COMMAND, STRONG};
use crate::text::{counted, shorten, time};
use crate::workspace::Page;

const INDENT: &str = "    ";

const COLUMNS: [Column; 4] = [
    Column { heading: "", style: STRONG, fit: Fit::Whole },
    Column { heading: "", style: Style::new(), fit: Fit::Whole },
    Column { heading: "", style: CAUTION, fit: Fit::Whole },
    Column { heading: "", style: Style::new(), fit: Fit::Title },
];

pub(super) fn render(page: Page<'_>, board: &Board) -> String {
    let mut waiting: Vec<(&Row, &Decision)> =
        board.rows.iter().filter_map(|row| Some((row, row.decision.as_ref()?))).collect();
    waiting.sort_by_key(|(row, _)| &row.since);
    if waiting.is_empty() {
        let nothing = if page.is_person { "Nothing needs you." } else { "Nothing needs the user." };
        return page.terminal.line(&[(STRONG, nothing)]);
    }

    let cells = |&(row, decision): &(&Row, &Decision)| {
        let age = row.since.as_deref().map(time::age).unwrap_or_default();
        [row.name().to_owned(), format!("{age:>3}"), name(row, decision), row.title.clone()]
    };
    let lines: Vec<_> = waiting.iter().map(cells).collect();
    let layout = Layout::new(page.terminal, COLUMNS, &lines);
    let title = if page.is_person { "Needs you" } else { "Needs the user, or a repair" };
    let mut text = heading(page, CAUTION, title, waiting.len());
    for (&(row, decision), line) in waiting.iter().zip(&lines) {
        text += &entry(page, board, row, decision, &layout, line);
    }

    let to_read = waiting.iter().filter(|(_, decision)| !matches!(decision, Decision::Fix { .. }));
    if page.is_person
        && let Some(id) = to_read.filter_map(|(row, _)| row.campaign.as_ref()).next()
    {
        text += &page.labelled_at("To read one first", &Request::Show(id.clone()).by(Who::Person), "  ");
    }
    text
}

/// What is to be done, in two or three words.
pub fn name(row: &Row, decision: &Decision) -> String {
    match decision {
        Decision::Approve { artifact, .. } => format!("approve {}", artifact.file_name().unwrap_or_default()),
        Decision::Concerns { concerns, .. } => format!("see {}", counted(concerns.len(), "concern")),
        Decision::Publish { .. } => "publish".to_owned(),
        Decision::Answer { .. } => "answer".to_owned(),
        Decision::Merge { base } => format!("merge into {}", shorten(base, 20)),
        Decision::Resume { .. } => "resume".to_owned(),
        Decision::Fix { .. } if row.state == Phase::Damaged => "repair".to_owned(),
        Decision::Fix { .. } => "unblock".to_owned(),
    }
}

/// One line where the terminal has room for the command, and nothing must be read before it.
fn entry(
    page: Page<'_>,
    board: &Board,
    row: &Row,
    decision: &Decision,
    layout: &Layout<4>,
    line: &[String; 4],
) -> String {
    let details = Vec::from_iter(details(decision).iter().map(|it| wording::quote(it)));
    let way = match row.persons_next() {
        _ if !page.is_person => {
            row.next.iter().map(|next| INDENT.to_owned() + &page.whose_move(next)).collect()
        }
        Some(next) if !starts_a_session(&next) => {
            let (next, room) = (without_advice(next, decision), page.terminal.width.unwrap_or(usize::MAX));
            let command = page.say(&next);
            let is_command = matches!(next.action, Action::Run(_) | Action::Shell(_));
            if is_command && details.is_empty() && layout.width() + command.width() + 2 < room {
                return format!("{}{}\n", layout.open_line(line), page.terminal.paint(COMMAND, &command));
            }
            steps(page, &next, INDENT)
        }
        Some(start) => board.for_a_person(page, "To go on", row, &start, INDENT),
        None => String::new(),
    };
    layout.line(line) + &page.paragraphs(&details.join("\n"), INDENT) + &way
}

/// Drops the advice before an `answer` command, since the question is shown above it.
fn without_advice(next: Next, decision: &Decision) -> Next {
    match (next.action, decision) {
        (Action::Advice(_, Then::Run(request)), Decision::Answer { .. }) => request.by(next.who),
        (action, _) => Next { action, who: next.who },
    }
}

/// What must be read before it, uncut.
pub fn details(decision: &Decision) -> Vec<String> {
    match decision {
        Decision::Publish { commit, target, title, .. } => {
            let title = title.as_ref().map(|title| format!(", titled \"{title}\"")).unwrap_or_default();
            vec![format!("{} to {target}{title}", commit.short())]
        }
        Decision::Concerns { concerns, .. } => concerns.iter().map(|it| it.message.clone()).collect(),
        Decision::Answer { questions } => questions.iter().map(|it| it.as_str().to_owned()).collect(),
        Decision::Resume { cause, reason } => vec![format!("{cause}: {}", reason.as_str())],
        Decision::Fix { code, message, .. } => vec![format!("{code}: {message}")],
        Decision::Approve { reason, .. } => Vec::from_iter(reason.map(|reason| format!("It {reason}."))),
        Decision::Merge { .. } => Vec::new(),
    }
}
