//! `status` as text: a board that reads at a glance.

pub mod decisions;
mod digest;
pub mod overview;
pub mod show;
pub mod timeline;
pub mod trail;
pub mod wording;

use std::ops::Add;

use anstyle::Style;

use super::report::{Board, Row, Scope};
use crate::harness::{Harness, Skill};
use crate::model::problem::{Action, Next};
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
    let reader = Reader::new(page, board);
    let parts: Vec<String> = match board.scope {
        Scope::One => {
            let overviews = std::iter::once(board.overview()).chain(std::iter::repeat(None));
            board.rows.iter().zip(overviews).map(|(row, it)| overview::render(reader, row, it)).collect()
        }
        Scope::Decisions => vec![decisions::render(reader, &board.rows)],
        Scope::Everything if board.rows.is_empty() => {
            let empty = format!("No briefs and no campaigns. {}\n", reader.interview());
            vec![empty, kept_worktrees(reader, board)]
        }
        Scope::Everything => std::iter::once(decisions::render(reader, &board.rows))
            .chain(GROUPS.map(|(state, title)| group(reader, title, state, &board.rows)))
            .chain([kept_worktrees(reader, board), totals(page, &board.rows)])
            .collect(),
    };
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn group(reader: Reader<'_>, title: &str, state: Phase, rows: &[Row]) -> String {
    let mut rows: Vec<&Row> =
        rows.iter().filter(|row| row.state == state && row.decision.is_none()).collect();
    if rows.is_empty() {
        return String::new();
    }
    // Shorter ids first, so that `app-7.9` comes before `app-7.10`.
    rows.sort_by_key(|row| (row.campaign.as_ref().map(|id| id.as_str().len()), row.name()));
    let lines: Vec<_> = rows.iter().map(|row| cells(row)).collect();
    let layout = Layout::new(reader.page.terminal, COLUMNS, &lines);
    let mut text = reader.heading(STRONG, title, rows.len());
    if matches!(state, Phase::Running | Phase::Paused) {
        text += &layout.headings();
    }

    // A person's move is the same for most of a group, so one example stands for those.
    let mut example = None;
    for (row, line) in rows.iter().zip(&lines) {
        text += &layout.line(line);
        match row.persons_next() {
            _ if !reader.page.is_person => text += &for_an_agent(reader, row),
            _ if let Some(host) = &row.at_work_on => {
                text += &reader.page.paragraphs(&format!("at work on {host}"), "    ")
            }
            _ if !row.waits_for.is_empty() => {
                text += &reader.page.paragraphs(&format!("waits for {}", some_of(&row.waits_for)), "    ");
            }
            Some(next) if state == Phase::Running && !starts_a_session(&next) => {
                text += &reader.steps(&next, "    ")
            }
            usual => example = example.or(usual.map(|next| (row, next))),
        }
    }
    let label = match state {
        Phase::Paused | Phase::Parked => "To resume one",
        Phase::Draft => "To check one",
        _ => "To work on one",
    };
    text.extend(example.map(|(row, next)| reader.for_a_person(label, row, &next, "  ")));
    text
}

fn cells(row: &Row) -> [String; 8] {
    let last_event = row
        .last_event
        .as_ref()
        .map(|last| format!("{:>3} {}", age(&last.time), wording::last_event(row, last)));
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
fn for_an_agent(reader: Reader<'_>, row: &Row) -> String {
    let mut codes: Vec<String> = row.blockers.iter().map(|blocker| blocker.code.to_string()).collect();
    codes.dedup();
    let brief = if row.campaign.is_some() { row.brief.clone() } else { None };
    let facts = [("Brief", brief), ("Blocked by", (!codes.is_empty()).then(|| codes.join(", ")))];
    let facts = facts
        .into_iter()
        .filter_map(|(label, value)| Some(format!("{label}: {}\n", reader.page.plain(&value?))));
    let next = row.next.iter().map(|next| reader.page.whose_move(next));
    facts.chain(next).map(|line| format!("    {line}")).collect()
}

fn kept_worktrees(reader: Reader<'_>, board: &Board) -> String {
    if board.kept_worktrees.is_empty() {
        return String::new();
    }
    let entries = board.kept_worktrees.iter();
    let entries =
        entries.map(|kept| reader.page.paragraphs(&kept.message, "  ") + &reader.steps(&kept.fix, "    "));
    reader.heading(STRONG, "Kept worktrees", board.kept_worktrees.len()) + &entries.collect::<String>()
}

/// Finished campaigns are only counted. `log` and `--json` list them.
fn totals(page: Page<'_>, rows: &[Row]) -> String {
    let done = rows.iter().filter(|row| row.state == Phase::Done).count();
    let spent = rows.iter().filter_map(|row| row.spent).reduce(Add::add);
    let totals = [
        ("Finished: ", (done > 0).then(|| counted(done, "campaign"))),
        ("Spent on these campaigns: ", spent.map(|spent| wording::spent(spent.attempts, spent.usage))),
    ];
    let line = |(label, total): (_, Option<String>)| {
        Some(page.terminal.line(&[(STRONG, label), (Style::new(), &total?)]))
    };
    totals.into_iter().filter_map(line).collect()
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub page: Page<'a>,

    board: &'a Board,
}

impl<'a> Reader<'a> {
    pub fn new(page: Page<'a>, board: &'a Board) -> Self {
        Self { page, board }
    }

    pub fn heading(self, style: Style, title: &str, count: usize) -> String {
        self.page.terminal.line(&[(style, title), (FAINT, &format!(" ({count})"))])
    }

    fn typed(self, harness: Harness, skill: Skill) -> String {
        harness.typed_skill(&skill.usable_name(&self.board.aliased_skills))
    }

    pub fn interview(self) -> String {
        let typed: Vec<String> =
            self.board.harnesses.iter().map(|harness| self.typed(*harness, Skill::GRILL_ME)).collect();
        format!("Start one with `new`, or with an interview ({}).", typed.join(" or "))
    }

    /// `next` with no label: any advice, and then any command on a line of its own.
    pub fn steps(self, next: &Next, indent: &str) -> String {
        let (advice, command) = match &next.action {
            Action::Advice(advice, then) => {
                let (advice, command) = self.page.advice_and_command(advice, then);
                (Some(advice), command)
            }
            _ => (None, Some(self.page.say(next))),
        };
        // Advice may quote a command or a line of a file, so it is not wrapped either.
        let lines = [(Style::new(), advice), (COMMAND, command)].into_iter();
        let painted = lines.filter_map(|(style, line)| Some(self.page.terminal.paint(style, &line?)));
        painted.map(|line| format!("{indent}{line}\n")).collect()
    }

    /// `next` as a person makes it. In place of a session's command, they start a session.
    pub fn for_a_person(self, label: &str, row: &Row, next: &Next, indent: &str) -> String {
        let (Some(campaign), true) = (&row.campaign, starts_a_session(next)) else {
            return self.labelled(label, next, indent);
        };
        let is_new = matches!(next.request(), Some(Request::Init { .. }));
        let skill = if is_new { Skill::CREATE_PRP } else { Skill::RESUME_CAMPAIGN };
        let mut text = self.page.labelled_command(
            label,
            &self.page.program().arg("run").arg(campaign).to_string(),
            indent,
        );
        for harness in &self.board.harnesses {
            let label = format!("  or in a new session of {}", harness.title);
            text += &self.page.labelled_command(
                &label,
                &format!("{} {campaign}", self.typed(*harness, skill)),
                indent,
            );
        }
        text
    }

    /// Only a bare command gets the label.
    pub fn labelled(self, label: &str, next: &Next, indent: &str) -> String {
        match next.action {
            Action::Run(_) | Action::Shell(_) => {
                self.page.labelled_command(label, &self.page.say(next), indent)
            }
            _ => self.steps(next, indent),
        }
    }
}

/// Such a command would fail in a person's terminal, or move the campaign without doing the stage's work.
fn starts_a_session(next: &Next) -> bool {
    next.request().is_some_and(Request::is_for_a_session)
}
