//! The only code that prints: from arguments to text and an exit status.

mod grammar;
mod hook;
mod reference;
mod render;
mod run;
mod terminal;
mod usage;

pub use grammar::Cli;
pub use terminal::Terminal;

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use camino::Utf8PathBuf;
use clap::Parser;
use rustix::process::{Resource, getrlimit};

use crate::engine::Workspace;
use crate::harness;
use crate::io::process::{keeper, trace};
use crate::io::repo::Repo;
use crate::io::waiting;
use crate::model::problem::{Code, Exit};
use crate::model::session::Caller;
use grammar::Task;
use render::Renderer;

/// One run's arguments and surroundings.
pub struct Invocation {
    /// The program's name comes first.
    pub args: Vec<OsString>,
    pub cwd: Utf8PathBuf,
    pub caller: Caller,
    pub terminal: Terminal,
}

#[derive(Debug)]
pub struct Answer {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
}

pub fn main() -> ExitCode {
    if let Some(exit) = keeper::serve() {
        return exit;
    }
    spare_address_space();
    let invocation = Invocation {
        args: std::env::args_os().collect(),
        cwd: ".".into(),
        caller: caller(
            |name| Some(std::env::var_os(name)?.to_string_lossy().into_owned()),
            std::io::stdin().is_terminal() || std::io::stderr().is_terminal(),
        ),
        terminal: Terminal::detect(),
    };
    let Answer { mut exit, stdout, mut stderr } = invocation.answer_hook().unwrap_or_else(|| {
        // A hook prints its denial and nothing else.
        waiting::listen(terminal::show_wait);
        invocation.answer(|_| {})
    });
    terminal::clear_wait();

    let mut out = std::io::stdout();
    let printed = out.write_all(stdout.as_bytes()).and_then(|()| out.flush());
    // A reader such as `head` may leave early. Any other loss of the answer must not pass for success.
    if let Some(error) = printed.err().filter(|error| error.kind() != std::io::ErrorKind::BrokenPipe) {
        stderr += &format!(
            "error[{}]: cannot print the answer: {error}; run the same command again\n",
            Code::Interrupted
        );
        exit = if exit == Exit::Done { Exit::Interrupted } else { exit };
    }
    std::io::stderr().write_all(stderr.as_bytes()).ok();
    ExitCode::from(exit as u8)
}

/// Who is calling, by the variables that `value_of` finds. A variable counts even if it is empty.
pub fn caller(value_of: impl Fn(&str) -> Option<String>, has_terminal: bool) -> Caller {
    let with_value = |name| Some((name, value_of(name)?));
    Caller {
        harness_sessions: harness::session_variables().into_iter().filter_map(with_value).collect(),
        started_session: value_of(harness::OUR_SESSION_VARIABLE),
        marker: harness::agent_markers().find(|name| value_of(name).is_some()),
        has_terminal,
    }
}

/// Each thread reserves some 64 MiB of address space. Under `ulimit -v`, a thread for each core
/// would leave none for the work, and one that cannot start is a panic.
fn spare_address_space() {
    if getrlimit(Resource::As).current.is_some() {
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().ok();
    }
}

impl Invocation {
    /// Runs the command. Tests use `adjust` to swap the tracker or to inject faults.
    pub fn answer(&self, adjust: impl FnOnce(&mut Workspace)) -> Answer {
        let Cli { command, options } = match Cli::try_parse_from(&self.args) {
            Ok(cli) => cli,
            Err(error) => return usage::answer(self, error),
        };
        if options.verbose {
            trace::listen(terminal::show_trace);
        }
        let renderer = Renderer {
            invocation: self,
            folder: options.folder(),
            json: options.json,
            format: command.format(),
        };
        let repo = || Repo::discover(&self.cwd.join(options.folder().unwrap_or_default()));
        let outcome = match command.into_task() {
            Ok(Task::Request(request)) => repo().map_err(Into::into).and_then(|repo| {
                let mut workspace = options.workspace(repo);
                adjust(&mut workspace);
                workspace.execute(&self.caller, &request)
            }),
            Ok(Task::Run(run)) => match repo() {
                Ok(repo) => return run::answer(renderer, &options, &run, &repo),
                Err(problem) => Err(problem.into()),
            },
            Ok(Task::Hook(hook)) => Err(hook::misuse(hook).into()),
            Ok(Task::Reference(reference)) => Ok(reference.report()),
            Err(problem) => Err(problem.into()),
        };
        renderer.answer(outcome)
    }
}
