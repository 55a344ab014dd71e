//! The command line: from arguments to an answer and an exit status.

mod annotations;
mod dispatch;
mod hook;
mod output;
pub mod reference;
mod usage;

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use camino::Utf8PathBuf;
use clap::{CommandFactory, FromArgMatches};
use rustix::process::{Resource, getrlimit};
use tracing::Level;

pub use self::output::Answer;
use self::output::Output;
use crate::grammar::{Cli, Command, NO_CAMPAIGN, Options};
use crate::harness;
use crate::model::problem::{Code, Exit, Problem, Who};
use crate::model::session::Caller;
use crate::rules::moves;
use crate::sys::log;
use crate::sys::process::keeper;
use crate::text::terminal::Terminal;
use crate::workspace::{Page, Repo, Workspace, secrets};

/// One run's arguments and surroundings.
pub struct Invocation {
    /// The program's name comes first.
    pub args: Vec<OsString>,
    pub cwd: Utf8PathBuf,
    pub caller: Caller,
    pub terminal: Terminal,
}

impl Answer {
    fn masked(self, repo: &Repo) -> Self {
        Self { stdout: secrets::mask(repo, &self.stdout), stderr: secrets::mask(repo, &self.stderr), ..self }
    }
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
    let Answer { mut exit, stdout, mut stderr } =
        invocation.answer_hook().unwrap_or_else(|| invocation.answer(|_| {}));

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
        let parsed = Cli::command().try_get_matches_from(&self.args);
        let (options, matches) = match parsed.and_then(|it| Ok((Options::from_arg_matches(&it)?, it))) {
            Ok(parsed) => parsed,
            Err(error) => return usage::answer(self, error),
        };
        // Clap has checked all but that a campaign is named.
        let command = Command::from_arg_matches(&matches)
            .map_err(|_| Problem::new(Code::Usage, NO_CAMPAIGN, moves::status()));
        log_to_stderr(options.verbose);
        let folder = options.folder();
        let page = Page { folder: folder.as_deref(), ..self.output().page };
        let output = Output {
            page,
            json: options.json || self.is_the_script(),
            format: command.as_ref().ok().and_then(Command::format),
            view: None,
        };
        let answer = command.and_then(|command| match command {
            Command::Request(request) => {
                let Options { dry_run, lock_timeout, bd_timeout, .. } = options;
                let repo = Repo::discover(&self.cwd.join(folder.clone().unwrap_or_default()))?;
                let mut workspace = Workspace { dry_run, lock_timeout, ..Workspace::new(repo, bd_timeout) };
                adjust(&mut workspace);
                if options.verbose {
                    secrets::mask_traces(&workspace.repo);
                }
                Ok(dispatch::request(output, &workspace, &self.caller, &request).masked(&workspace.repo))
            }
            Command::Hook(hook) => Err(hook::misuse(hook)),
            Command::Reference(reference) => Ok(output.answer(Ok(reference::report(&reference)))),
        });
        answer.unwrap_or_else(|problem| output.refusal(problem))
    }

    /// The shell script answered in JSON, and a link by its name still does.
    fn is_the_script(&self) -> bool {
        self.args.first().is_some_and(|name| name.as_encoded_bytes().ends_with(b".sh"))
    }

    /// Plain text, whatever the options.
    fn output(&self) -> Output<'_> {
        let is_person = self.caller.who() == Who::Person;
        let page =
            Page { terminal: self.terminal, args: &self.args, cwd: &self.cwd, folder: None, is_person };
        Output { page, json: false, format: None, view: None }
    }
}

/// Shows long waits and, if `verbose`, each program that is started.
fn log_to_stderr(verbose: bool) {
    let level = if verbose { Level::DEBUG } else { Level::INFO };
    tracing::subscriber::set_global_default(log::lines(level, std::io::stderr)).ok();
}
