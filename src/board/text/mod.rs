//! `status` as text: a board that reads at a glance.

pub mod decisions;
mod digest;
mod overview;
mod show;
mod timeline;
mod trail;
pub mod wording;

use std::ops::Add;

use anstyle::Style;

use super::report::{Board, Row, Scope};
use crate::harness::{Harness, Skill};
use crate::model::campaign::Event;
use crate::model::problem::{Action, Next, Problem};
use crate::model::request::Request;
use crate::rules::assessment::Phase;
use crate::text::columns::{Column, Fit, Layout};
use crate::text::terminal::{CAUTION, COMMAND, FAINT, STRONG};
use crate::text::time::{age, duration};
use crate::text::{counted, some_of};
use crate::workspace::Page;

const GROUPS: [(Phase, &str); 5] = [
    (Phase::Running, "Under way"),
    (Phase::Waiting, "Not started"),
    (Phase::Paused, "Paused"),
    (Phase::Parked, "Parked"),
    (Phase::Draft, "Drafts with no campaign"),
];

const COLUMNS: [Column; 8] = [
    Column { heading: "", style: STRONG, fit: Fit::Whole },
    Column { heading: "", style: Style::new(), fit: Fit::Title },
    Column { heading: "stage", style: CAUTION, fit: Fit::Whole },
    Column { heading: "tasks", style: Style::new(), fit: Fit::Whole },
    Column { heading: "last event", style: FAINT, fit: Fit::Whole },
    Column { heading: "cost", style: Style::new(), fit: Fit::Optional },
    Column { heading: "time", style: Style::new(), fit: Fit::Optional },
    Column { heading: "attempts", style: Style::new(), fit: Fit::Optional },
];

pub fn render(page: Page<'_>, board: &Board) -> String {
    joined(match board.scope {
        Scope::One => board.rows.iter().map(|row| overview::render(page, board, row)).collect(),
        Scope::Decisions => vec![decisions::render(page, board)],
        Scope::Everything if board.rows.is_empty() => {
            let empty = format!("No briefs and no campaigns. {}\n", board.interview());
            vec![empty, kept_worktrees(page, &board.kept_worktrees)]
        }
        Scope::Everything => std::iter::once(decisions::render(page, board))
            .chain(GROUPS.map(|(state, title)| group(page, board, title, state)))
            .chain([kept_worktrees(page, &board.kept_worktrees), totals(page, &board.rows)])
            .collect(),
    })
}

/// With a blank line between each two that have text.
fn joined(mut sections: Vec<String>) -> String {
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

fn heading(page: Page<'_>, style: Style, title: &str, count: usize) -> String {
    page.terminal.line(&[(style, title), (FAINT, &format!(" ({count})"))])
}

fn group(page: Page<'_>, board: &Board, title: &str, state: Phase) -> String {
    let mut rows: Vec<&Row> =
        board.rows.iter().filter(|row| row.state == state && row.decision.is_none()).collect();
    if rows.is_empty() {
        return String::new();
    }
    // Shorter ids first, so that `app-7.9` comes before `app-7.10`.
    rows.sort_by_key(|row| (row.campaign.as_ref().map(|id| id.as_str().len()), row.name()));
    let lines: Vec<_> = rows.iter().map(|row| cells(row)).collect();
    let layout = Layout::new(page.terminal, COLUMNS, &lines);
    let mut text = heading(page, STRONG, title, rows.len());
    if matches!(state, Phase::Running | Phase::Paused) {
        text += &layout.headings();
    }

    // A person's move is the same for most of a group, so one example stands for those.
    let mut example = None;
    for (row, line) in rows.iter().zip(&lines) {
        text += &layout.line(line);
        match row.persons_next() {
            _ if !page.is_person => text += &for_an_agent(page, row),
            _ if let Some(host) = &row.at_work_on => {
                text += &page.paragraphs(&format!("at work on {host}"), "    ")
            }
            _ if !row.waits_for.is_empty() => {
                text += &page.paragraphs(&format!("waits for {}", some_of(&row.waits_for)), "    ");
            }
            Some(next) if state == Phase::Running && !starts_a_session(&next) => {
                text += &steps(page, &next, "    ")
            }
            usual => example = example.or(usual.map(|next| (row, next))),
        }
    }
    let label = match state {
        Phase::Paused | Phase::Parked => "To resume one",
        Phase::Draft => "To check one",
        _ => "To work on one",
    };
    text.extend(example.map(|(row, next)| board.for_a_person(page, label, row, &next, "  ")));
    text
}

fn cells(row: &Row) -> [String; 8] {
    let last_event = row.last_event.as_ref().map(|last| {
        let what = match *last.event {
            // An attempt with no recorded end is still going only if its runner is.
            Event::Attempt(_) if row.is_being_run => "at work",
            Event::Attempt(_) => "cut short",
            ref other => wording::event(other),
        };
        format!("{:>3} {what}", age(&last.time))
    });
    [
        row.name().to_owned(),
        row.title.clone(),
        row.stage.clone().unwrap_or_default(),
        row.tasks.map(|tasks| format!("{}/{}", tasks.done, tasks.total)).unwrap_or_default(),
        last_event.unwrap_or_default(),
        row.spent.and_then(|spent| spent.usage.cost_label()).unwrap_or_default(),
        row.spent.map(|spent| duration(spent.usage.seconds)).unwrap_or_default(),
        row.spent.map(|spent| spent.attempts.to_string()).unwrap_or_default(),
    ]
}

/// The lines that give an agent the row's brief, blockers and next command.
fn for_an_agent(page: Page<'_>, row: &Row) -> String {
    let mut text = String::new();
    if let (Some(_), Some(brief)) = (&row.campaign, &row.brief) {
        text += &format!("    Brief: {}\n", page.plain(brief));
    }
    let mut codes: Vec<String> = row.blockers.iter().map(|blocker| blocker.code.to_string()).collect();
    codes.dedup();
    if !codes.is_empty() {
        text += &format!("    Blocked by: {}\n", codes.join(", "));
    }
    text.extend(row.next.iter().map(|next| format!("    {}", page.whose_move(next))));
    text
}

fn kept_worktrees(page: Page<'_>, kept: &[Problem]) -> String {
    if kept.is_empty() {
        return String::new();
    }
    let entries = kept.iter().map(|it| page.paragraphs(&it.message, "  ") + &steps(page, &it.fix, "    "));
    heading(page, STRONG, "Kept worktrees", kept.len()) + &entries.collect::<String>()
}

/// Finished campaigns are only counted. `log` and `--json` list them.
fn totals(page: Page<'_>, rows: &[Row]) -> String {
    let line = |label, total: String| page.terminal.line(&[(STRONG, label), (Style::new(), &total)]);
    let (mut text, done) = (String::new(), rows.iter().filter(|row| row.state == Phase::Done).count());
    if done > 0 {
        text += &line("Finished: ", counted(done, "campaign"));
    }
    if let Some(spent) = rows.iter().filter_map(|row| row.spent).reduce(Add::add) {
        text += &line("Spent on these campaigns: ", wording::spent(spent.attempts, spent.usage));
    }
    text
}

impl Board {
    fn typed(&self, harness: Harness, skill: Skill) -> String {
        harness.typed_skill(&skill.usable_name(&self.aliased_skills))
    }

    fn interview(&self) -> String {
        let typed = Vec::from_iter(self.harnesses.iter().map(|it| self.typed(*it, Skill::GRILL_ME)));
        format!("Start one with `new`, or with an interview ({}).", typed.join(" or "))
    }

    /// `next` as a person makes it. In place of a session's command, they start a session.
    fn for_a_person(&self, page: Page<'_>, label: &str, row: &Row, next: &Next, indent: &str) -> String {
        let campaign = match (&row.campaign, &next.action) {
            (Some(campaign), _) if starts_a_session(next) => campaign,
            (_, Action::Run(_) | Action::Shell(_)) => return page.labelled_at(label, next, indent),
            _ => return steps(page, next, indent),
        };
        let is_new = matches!(next.request(), Some(Request::Init { .. }));
        let skill = if is_new { Skill::CREATE_PRP } else { Skill::RESUME_CAMPAIGN };
        let run = page.program().arg("run").arg(campaign);
        let mut text = page.labelled_command(label, &run.to_string(), indent);
        for harness in &self.harnesses {
            let label = format!("  or in a new session of {}", harness.title);
            let command = format!("{} {campaign}", self.typed(*harness, skill));
            text += &page.labelled_command(&label, &command, indent);
        }
        text
    }
}

/// `next` with no label: any advice, and then any command on a line of its own.
fn steps(page: Page<'_>, next: &Next, indent: &str) -> String {
    // Advice may quote a command or a line of a file, so it is not wrapped either.
    let line = |style, text: &str| format!("{indent}{}\n", page.terminal.paint(style, text));
    let Action::Advice(advice, then) = &next.action else { return line(COMMAND, &page.say(next)) };
    let (advice, command) = page.advice_and_command(advice, then);
    line(Style::new(), &advice) + &command.map(|command| line(COMMAND, &command)).unwrap_or_default()
}

/// Such a command would fail in a person's terminal, or move the campaign without doing the stage's work.
fn starts_a_session(next: &Next) -> bool {
    next.request().is_some_and(Request::is_for_a_session)
}
