//! Wording moves and problems for one caller, with commands that run from their folder.

use std::ffi::OsString;

use anstyle::Style;
use camino::Utf8Path;
use pulldown_cmark::{Event, Options, Parser};
use unicode_width::UnicodeWidthStr;

use super::report::Report;
use crate::PROGRAM;
use crate::model::problem::{Action, Next, Problem, Then, Who};
use crate::model::request;
use crate::model::request::Request;
use crate::text::shell::CommandLine;
use crate::text::terminal::{CAUTION, COMMAND, FAINT, STRONG, Terminal, wrap};
use crate::text::{limits, shorten};

const MIN_PROSE_WIDTH: usize = 20;
const MAX_PROSE_WIDTH: usize = 110;

/// Longer excerpts are cut. The file and `--json` have the whole text.
const MAX_EXCERPT_BYTES: usize = 2000;

#[derive(Clone, Copy)]
pub struct Page<'a> {
    pub terminal: Terminal,
    /// The command that is running, with the program's name first.
    pub args: &'a [OsString],
    pub cwd: &'a Utf8Path,
    /// `-C`, which a command needs too if it is to run as printed.
    pub folder: Option<&'a Utf8Path>,
    pub is_person: bool,
}

impl Page<'_> {
    /// The move, as it is printed.
    pub fn say(self, next: &Next) -> String {
        let args = self.args.iter().skip(1).map(|arg| arg.to_string_lossy());
        let again = CommandLine::new(PROGRAM);
        match &next.action {
            Action::Run(request) => self.command(request).to_string(),
            Action::Shell(line) => self.in_folder(line),
            Action::Advice(advice, then) => match self.advice_and_command(advice, then) {
                (advice, Some(command)) => format!("{advice} {command}"),
                (advice, None) => advice,
            },
            Action::Repeat => again.args(args).to_string(),
            Action::RepeatWithoutDryRun => again.args(args.filter(|arg| arg != "--dry-run")).to_string(),
            Action::RepeatAsSession(id) => again.args(args).flag("session-id", id).to_string(),
        }
    }

    pub fn advice_and_command(self, advice: &str, then: &Then) -> (String, Option<String>) {
        let (joint, command) = match then {
            Then::Nothing => ("", None),
            Then::Repeat => (", then run the same command again", None),
            Then::CommitAndRepeat => (", commit, and run the same command again", None),
            Then::Run(request) => (", then run:", Some(self.command(request).to_string())),
            Then::Shell(line) => (", then run:", Some(line.to_string())),
        };
        (format!("{advice}{joint}"), command)
    }

    pub fn program(self) -> CommandLine {
        CommandLine::new(PROGRAM).args(self.folder.iter().flat_map(|folder| ["-C", folder.as_str()]))
    }

    fn command(self, request: &Request) -> CommandLine {
        request::words(self.program(), request)
    }

    fn in_folder(self, line: &CommandLine) -> String {
        match self.folder {
            Some(folder) => format!("({})", CommandLine::new("cd").arg(folder).then(line)),
            None => line.to_string(),
        }
    }

    pub fn plain(self, text: &str) -> String {
        self.terminal.paint(Style::new(), text)
    }

    /// `path` relative to the current folder, if it is inside it.
    pub fn path(self, path: &Utf8Path) -> String {
        let here = self.cwd.canonicalize_utf8().ok();
        here.and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path).to_string()
    }

    /// Untrusted text, escaped, indented and wrapped. A long word, such as a path, stays whole.
    pub fn paragraphs(self, text: &str, indent: &str) -> String {
        let width =
            self.terminal.width.map_or(usize::MAX, |it| it.clamp(MIN_PROSE_WIDTH, MAX_PROSE_WIDTH) - 1);
        let wrapped = |line: &str| {
            let line = self.plain(&line.replace('\t', "    "));
            let hanging = format!("{indent}{}", " ".repeat(list_indent(&line).min(width / 2)));
            wrap(&line, width, indent, &hanging)
        };
        text.lines().map(|line| format!("{}\n", wrapped(line).trim_end())).collect()
    }

    /// The same for Markdown, whose own line breaks would leave ragged lines in a narrower window.
    pub fn prose(self, text: &str, indent: &str) -> String {
        if self.terminal.width.is_none() || limits::excess(text).is_some() {
            return self.paragraphs(text, indent);
        }
        let (mut joined, mut copied, mut is_after_break) = (String::new(), 0, false);
        for (event, span) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
            if std::mem::take(&mut is_after_break) {
                // The next line's indent and `>` are in no event. Nor is the backslash of an escape.
                let gap = text.get(copied..span.start).unwrap_or_default();
                copied += gap.len() - gap.trim_start_matches([' ', '\t', '>']).len();
            }
            if event == Event::SoftBreak {
                joined.extend([text.get(copied..span.start).unwrap_or_default().trim_end(), " "]);
                (copied, is_after_break) = (span.end, true);
            }
        }
        self.paragraphs(&(joined + text.get(copied..).unwrap_or_default()), indent)
    }

    pub fn prose_excerpt(self, text: &str, indent: &str) -> String {
        self.prose(&shorten(text, MAX_EXCERPT_BYTES), indent)
    }

    /// The command starts a line of its own if it would not fit beside its label.
    pub fn labelled_command(self, label: &str, command: &str, indent: &str) -> String {
        let (terminal, label) = (self.terminal, format!("{indent}{label}:"));
        let fits = terminal.width.is_none_or(|room| label.width() + 1 + command.width() < room);
        let gap = if fits { " ".to_owned() } else { format!("\n{indent}  ") };
        format!("{}{gap}{}\n", terminal.paint(FAINT, &label), terminal.paint(COMMAND, command))
    }

    pub fn section(self, title: &str, remark: &str) -> String {
        format!("{}  {}\n", self.terminal.paint(STRONG, title), self.plain(remark))
    }

    pub fn excerpt(self, text: &str, indent: &str) -> String {
        self.paragraphs(&shorten(text, MAX_EXCERPT_BYTES), indent)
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
        self.next_at(label, next, "")
    }

    fn next_at(self, label: &str, next: &Next, indent: &str) -> String {
        let whose = match next.who {
            Who::Agent => "",
            Who::Person => " (a person)",
            Who::FreshSession => " (a fresh session)",
        };
        self.labelled_at(&format!("{label}{whose}"), next, indent)
    }

    pub fn whose_move(self, next: &Next) -> String {
        let whose = match next.who {
            Who::Agent => "An agent",
            Who::Person => "A person",
            Who::FreshSession => "A fresh session",
        };
        self.labelled_at(whose, next, "")
    }

    /// One line where that fits. Otherwise advice is wrapped, and a command starts a line of its own.
    pub fn labelled_at(self, label: &str, next: &Next, indent: &str) -> String {
        let said = self.say(next);
        let Action::Advice(advice, then) = &next.action else {
            return self.labelled_command(label, &said, indent);
        };
        if self.terminal.width.is_none_or(|room| indent.len() + label.width() + said.width() + 2 < room) {
            return format!(
                "{indent}{} {}\n",
                self.terminal.paint(FAINT, &format!("{label}:")),
                self.plain(&said)
            );
        }
        let (advice, command) = self.advice_and_command(advice, then);
        let command =
            command.map(|command| format!("{indent}  {}\n", self.terminal.paint(COMMAND, &command)));
        self.paragraphs(&format!("{label}: {advice}"), indent) + &command.unwrap_or_default()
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
                "{}{severity} {message}\n{}",
                self.terminal.paint(STRONG, &place),
                self.next_at("fix", fix, "  ")
            )
        };
        problems.iter().map(entry).collect()
    }

    pub fn warnings(self, warnings: &[Problem]) -> String {
        self.problems("warning", CAUTION, warnings)
    }

    /// What was done, or what a dry run would do.
    pub fn summary<T>(self, report: &Report<T>) -> String {
        match (&report.steps, report.changed) {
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
            _ => self.paragraphs(&report.summary, ""),
        }
    }

    /// The summary and the next move. A person who types a session's commands is offered `run` too.
    pub fn closing<T>(self, report: &Report<T>) -> String {
        let mut text = self.summary(report);
        if let Some(next) = &report.next {
            text += &self.next("Next", next);
        }
        if let Some(run) = self.run_in_place_of_next(report)
            && self.terminal.width.is_some()
        {
            text += &self.labelled_at("Or leave that to an agent", &run, "");
        }
        text
    }

    /// The same, with `run` in place of a session's command, which is no use to a person.
    pub fn closing_for_a_person<T>(self, report: &Report<T>) -> String {
        match self.run_in_place_of_next(report) {
            Some(run) => self.summary(report) + &self.labelled_at("Next, unless `run` is watching", &run, ""),
            None => self.closing(report),
        }
    }

    /// `run`, if the caller is a person who has changed a campaign, and the next move is a session's.
    fn run_in_place_of_next<T>(self, report: &Report<T>) -> Option<Next> {
        let Some(Next { action: Action::Run(request), who }) = &report.next else { return None };
        if *who == Who::Person || !request.is_for_a_session() || !self.is_person || report.changed.is_none() {
            return None;
        }
        Some(self.program().arg("run").arg(report.campaign.as_ref()?).by(Who::Person))
    }
}

/// The column at which the text of a line begins, after its indent and any list marker.
fn list_indent(line: &str) -> usize {
    let text = line.trim_start_matches(' ');
    let unnumbered = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let markers: &[&str] = if unnumbered == text { &["- ", "* "] } else { &[". "] };
    line.len() - markers.iter().find_map(|marker| unnumbered.strip_prefix(marker)).unwrap_or(text).len()
}
