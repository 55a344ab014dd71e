//! `run` on the command line: its events as they happen, its prompts, and its summary.

mod events;
mod grammar;
mod live;
mod prompt;
mod screen;
mod summary;

pub use grammar::Args;

use std::sync::{Mutex, PoisonError};

use super::render::text::TextRenderer;
use super::render::{Renderer, json};
use super::terminal::{CAUTION, FAINT, Terminal};
use super::{Answer, grammar::Options};
use crate::engine::{Report, Workspace};
use crate::io::repo::Repo;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem};
use crate::runner::{self, Briefing, Frontend, Progress, RunStatus};
use screen::Screen;

pub fn answer(renderer: Renderer<'_>, global: &Options, options: &runner::Options, repo: &Repo) -> Answer {
    let open_workspace = || -> Workspace { global.workspace(repo.clone()) };
    // With --json, stdout holds the one object and nothing else.
    let terminal = if global.json { Terminal::default() } else { renderer.invocation.terminal };
    let view = View {
        page: TextRenderer { renderer: &renderer, terminal },
        screen: Screen::open(terminal, global.json, !options.interactive && !global.verbose),
        is_watch: options.watch,
        warnings: Mutex::default(),
        commands: Mutex::default(),
    };
    let ran = runner::run(&open_workspace, &renderer.invocation.caller, options, &view);
    let View { screen, warnings, commands, .. } = view;
    drop(screen);
    match ran {
        Ok(summary) => {
            let warnings = warnings.into_inner().unwrap_or_else(PoisonError::into_inner);
            let commands =
                global.dry_run.then(|| commands.into_inner().unwrap_or_else(PoisonError::into_inner));
            summary::answer(&renderer, &summary, &warnings, commands)
        }
        Err(refusal) => renderer.answer(Err(refusal)),
    }
}

/// A watch may run for weeks, and keeps no more than this for its summary.
const MAX_WARNINGS: usize = 100;

struct View<'a> {
    page: TextRenderer<'a>,
    screen: Screen,
    is_watch: bool,
    warnings: Mutex<Vec<Problem>>,
    /// What a dry run would start.
    commands: Mutex<Vec<String>>,
}

impl Frontend for View<'_> {
    fn warn(&self, warning: &Problem) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        if !warnings.contains(warning) {
            if warnings.len() < MAX_WARNINGS {
                warnings.push(warning.clone());
            }
            self.screen.print_warning(&self.page.problems("warning", CAUTION, std::slice::from_ref(warning)));
        }
    }

    fn report(&self, campaign: &BeadId, progress: Progress<'_>) {
        self.screen.update(campaign, progress);
        let text = events::render(self.page, campaign, progress, self.is_watch);
        if !text.is_empty() {
            self.screen.print(&text);
        }
        let warn = |warning: &Problem| self.warn(&warning.clone().about(campaign));
        match progress {
            Progress::Warning(warning) => warn(warning),
            Progress::Moved { report, .. } => {
                // `run` commits for its agents, in their worktrees. What the base gains is other work.
                let warnings = report.warnings.iter().filter(|warning| warning.code != Code::BaseGainedCode);
                warnings.for_each(warn);
            }
            Progress::WouldStart { command, .. } => {
                self.commands.lock().unwrap_or_else(PoisonError::into_inner).push(command.to_owned());
            }
            _ => {}
        }
    }

    fn idle(&self) {
        self.screen.print(
            &(self
                .page
                .terminal
                .paint(FAINT, &format!("{} Watching for changes. Ctrl-C stops.", events::clock()))
                + "\n"),
        );
    }

    fn prompt(&self, briefing: &Briefing<'_>) -> String {
        prompt::render(TextRenderer { terminal: Terminal::default(), ..self.page }, briefing)
    }

    fn context_json(&self, context: &Report) -> String {
        json::object("context", Ok(context), self.page.renderer)
    }

    fn say(&self, next: &Next) -> String {
        self.page.renderer.say(next)
    }

    fn status_json(&self, status: &RunStatus) -> String {
        crate::text::json(&summary::Campaign::of(status, self.page.renderer)) + "\n"
    }
}
