//! Moves, worded for whoever reads the board. A command is never cut, and always ends its line.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use crate::cli::render::text::TextRenderer;
use crate::cli::terminal::{COMMAND, FAINT};
use crate::engine::Board;
use crate::harness::{Harness, Skill};
use crate::model::problem::{Action, Next, Who};
use crate::rules::board::PersonsMove;

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub page: TextRenderer<'a>,
    pub is_person: bool,
    board: &'a Board,
}

impl<'a> Reader<'a> {
    pub fn new(page: TextRenderer<'a>, board: &'a Board) -> Self {
        Self { page, is_person: page.renderer.invocation.caller.who() == Who::Person, board }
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
        format!("An interview ({}) writes the first brief.", typed.join(" or "))
    }

    /// `next` with no label: any advice, and then any command on a line of its own.
    pub fn steps(self, next: &Next, indent: &str) -> String {
        let (advice, command) = match &next.action {
            Action::AdviceThenRun(advice, request) => {
                (Some(format!("{advice}, then run:")), Some(self.page.renderer.command(request).to_string()))
            }
            Action::Advice(advice) => match advice.split_once(", run: ") {
                Some((advice, command)) => (Some(format!("{advice}, run:")), Some(command.to_owned())),
                None => (Some(advice.clone()), None),
            },
            _ => (None, Some(self.page.renderer.say(next))),
        };
        // Advice may quote a command or a line of a file, so it is not wrapped either.
        let lines = [(Style::new(), advice), (COMMAND, command)].into_iter();
        let painted = lines.filter_map(|(style, line)| Some(self.page.terminal.paint(style, &line?)));
        painted.map(|line| format!("{indent}{line}\n")).collect()
    }

    /// The command starts a line of its own if it would not fit beside its label.
    pub fn labelled_command(self, label: &str, command: &str, indent: &str) -> String {
        let (terminal, label) = (self.page.terminal, format!("{indent}{label}:"));
        let fits = terminal.width.is_none_or(|room| label.width() + 1 + command.width() < room);
        let gap = if fits { " ".to_owned() } else { format!("\n{indent}  ") };
        format!("{}{gap}{}\n", terminal.paint(FAINT, &label), terminal.paint(COMMAND, command))
    }

    pub fn persons_move(self, label: &str, persons_move: &PersonsMove<'_>, indent: &str) -> String {
        match persons_move {
            PersonsMove::Make(next) if matches!(next.action, Action::Run(_) | Action::Shell(_)) => {
                self.labelled_command(label, &self.page.renderer.say(next), indent)
            }
            PersonsMove::Make(next) => self.steps(next, indent),
            PersonsMove::Start { campaign, skill } => {
                let run = self.page.renderer.program().arg("run").arg(campaign).to_string();
                let typed = self.board.harnesses.iter().map(|harness| {
                    let label = format!("  or in a new session of {}", harness.title());
                    self.labelled_command(
                        &label,
                        &format!("{} {campaign}", self.typed(*harness, *skill)),
                        indent,
                    )
                });
                self.labelled_command(label, &run, indent) + &typed.collect::<String>()
            }
        }
    }
}
