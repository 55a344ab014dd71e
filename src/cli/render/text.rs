//! The pieces that all text for people is made of.

use anstyle::Style;
use camino::Utf8Path;

use super::Renderer;
use crate::cli::terminal::{CAUTION, COMMAND, FAINT, STRONG, Terminal};
use crate::cli::usage;
use crate::engine::Report;
use crate::model::problem::{Action, Next, Problem, Who};
use crate::rules::board::is_for_a_session;

const MIN_PROSE_WIDTH: usize = 20;
const MAX_PROSE_WIDTH: usize = 110;
const DECISIONS: [&str; 4] = ["approve", "reject", "answer", "resume"];

#[derive(Clone, Copy)]
pub struct TextRenderer<'a> {
    pub renderer: &'a Renderer<'a>,
    pub terminal: Terminal,
}

impl TextRenderer<'_> {
    pub fn plain(self, text: &str) -> String {
        self.terminal.paint(Style::new(), text)
    }

    /// `path` relative to the current folder, if it is inside it.
    pub fn path(self, path: &Utf8Path) -> String {
        let here = self.renderer.invocation.cwd.canonicalize_utf8().ok();
        here.and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path).to_string()
    }

    /// Untrusted text, escaped, indented and wrapped. A long word, such as a path, stays whole.
    pub fn paragraphs(self, text: &str, indent: &str) -> String {
        let options = textwrap::Options::new(
            self.terminal.width.map_or(usize::MAX, |it| it.clamp(MIN_PROSE_WIDTH, MAX_PROSE_WIDTH) - 1),
        )
        .initial_indent(indent)
        .subsequent_indent(indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
        let wrapped = |line: &str| textwrap::fill(&self.plain(&line.replace('\t', "    ")), &options);
        text.lines().map(|line| format!("{}\n", wrapped(line).trim_end())).collect()
    }

    /// A table of names and values. It skips absent values, and gives each line of a value its own row.
    pub fn table<'v>(self, rows: impl IntoIterator<Item = (&'v str, Option<&'v str>)>) -> String {
        let lines = rows.into_iter().flat_map(|(name, value)| {
            std::iter::once(name).chain(std::iter::repeat("")).zip(value.unwrap_or_default().lines())
        });
        lines.map(|(name, line)| format!("{name:<9} {}\n", self.plain(line))).collect()
    }

    /// A label, whose move it is, and the move.
    pub fn next(self, label: &str, next: &Next) -> String {
        let whose = match next.who {
            Who::Agent => "",
            Who::Person => " (a person)",
            Who::FreshSession => " (a fresh session)",
        };
        self.labelled(&format!("{label}{whose}"), next)
    }

    pub fn whose_move(self, next: &Next) -> String {
        let whose = match next.who {
            Who::Agent => "An agent",
            Who::Person => "A person",
            Who::FreshSession => "A fresh session",
        };
        self.labelled(whose, next)
    }

    pub fn labelled(self, label: &str, next: &Next) -> String {
        let style = if matches!(next.action, Action::Advice(_) | Action::AdviceThenRun(..)) {
            Style::new()
        } else {
            COMMAND
        };
        format!(
            "{} {}\n",
            self.terminal.paint(FAINT, &format!("{label}:")),
            self.terminal.paint(style, &self.renderer.say(next))
        )
    }

    pub fn problems(self, severity: &str, style: Style, problems: &[Problem]) -> String {
        let entry = |Problem { code, message, fix, place }: &Problem| {
            let place = place
                .as_ref()
                .map(|place| format!("{}:{}:{}: ", place.file, place.line, place.column))
                .unwrap_or_default();
            let message = message
                .lines()
                .map(|line| self.plain(&line.replace('\t', "    ")))
                .collect::<Vec<_>>()
                .join("\n  | ");
            let severity = self.terminal.paint(style, &format!("{severity}[{code}]:"));
            format!(
                "{}{severity} {message}\n  {}",
                self.terminal.paint(STRONG, &place),
                self.next("fix", fix)
            )
        };
        problems.iter().map(entry).collect()
    }

    pub fn warnings(self, warnings: &[Problem]) -> String {
        self.problems("warning", CAUTION, warnings)
    }

    pub fn closing(self, report: &Report) -> String {
        let said = match (&report.steps, report.changed) {
            (Some(steps), _) if !steps.is_empty() => {
                let steps =
                    steps.iter().zip(1..).map(|(step, number)| format!("  {number}. {}\n", self.plain(step)));
                format!(
                    "Dry run: every check passed, and nothing was written. The steps would be:\n{}",
                    steps.collect::<String>()
                )
            }
            (_, Some(false)) => format!("Nothing changed. {}\n", self.plain(&report.summary)),
            _ if report.summary.is_empty() => String::new(),
            _ => self.plain(&report.summary) + "\n",
        };
        said + &self.way_on(report)
    }

    /// A session's command is no use to a person who has just decided something, so they get `run`.
    /// One who types a session's commands at a terminal gets both.
    fn way_on(self, report: &Report) -> String {
        let Some(next) = &report.next else { return String::new() };
        let operation = usage::operation(&self.renderer.invocation.args);
        match self.run_in_place_of(next, report) {
            Some(run) if DECISIONS.contains(&operation.as_str()) => {
                self.labelled("Next, unless `run` is watching", &run)
            }
            Some(run) if self.terminal.width.is_some() => {
                self.next("Next", next) + &self.labelled("Or leave that to an agent", &run)
            }
            _ => self.next("Next", next),
        }
    }

    fn run_in_place_of(self, next: &Next, report: &Report) -> Option<Next> {
        let Action::Run(request) = &next.action else { return None };
        let is_agents_move = next.who != Who::Person && is_for_a_session(request);
        let is_person = self.renderer.invocation.caller.who() == Who::Person;
        let run = self.renderer.program().arg("run").arg(report.campaign.as_ref()?).by(Who::Person);
        (is_agents_move && is_person && report.changed.is_some()).then_some(run)
    }
}
