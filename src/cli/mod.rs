//! The only code that prints: from arguments to text and an exit status.

mod annotations;
mod args;
mod assignment;
mod board;
mod hook;
mod json;
mod listings;
mod prose;
mod terminal;

pub use args::Cli;
pub use terminal::Terminal;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;
use std::sync::OnceLock;

use camino::{Utf8Path, Utf8PathBuf};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use rustix::process::{Resource, getrlimit};

use crate::commands::{Format, Outcome, World};
use crate::problem::{Action, Code, CommandLine, Exit, Findings, Next, PROGRAM, Problem, Who};
use crate::repo::Repo;
use crate::session::Caller;
use crate::tracker::Bd;
use crate::{text, waiting};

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
    waiting::listen(terminal::show_wait);
    spare_address_space();
    let invocation = Invocation {
        args: std::env::args_os().collect(),
        cwd: ".".into(),
        caller: Caller::from_variables(|name| Some(std::env::var_os(name)?.to_string_lossy().into_owned())),
        terminal: Terminal::detect(),
    };
    let Answer { mut exit, stdout, mut stderr } =
        invocation.answer_hook().unwrap_or_else(|| invocation.answer(|_| {}));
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

/// Each thread reserves some 64 MiB of address space. Under `ulimit -v`, a thread for each core
/// would leave none for the work, and one that cannot start is a panic.
fn spare_address_space() {
    if getrlimit(Resource::As).current.is_some() {
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().ok();
    }
}

impl Invocation {
    /// Runs the command. Tests use `adjust` to swap the tracker or to inject faults.
    pub fn answer(&self, adjust: impl FnOnce(&mut World)) -> Answer {
        let cli = match Cli::try_parse_from(&self.args) {
            Ok(cli) => cli,
            Err(error) => return self.misuse(&error),
        };
        let folder = cli.options.folder();
        let outcome = Repo::discover(&self.cwd.join(folder.clone().unwrap_or_default()))
            .map_err(Findings::from)
            .and_then(|repo| {
                let mut world = World {
                    tracker: Box::new(Bd::new(&repo.root, cli.options.bd_timeout)),
                    repo,
                    caller: self.caller.clone(),
                    dry_run: cli.options.dry_run,
                    lock_timeout: cli.options.lock_timeout,
                    policy: OnceLock::new(),
                    interceptor: None,
                };
                adjust(&mut world);
                cli.command.run(&world)
            });
        self.render(outcome, folder, cli.options.json, cli.command.format())
    }

    fn render(
        &self,
        mut outcome: Outcome,
        folder: Option<Utf8PathBuf>,
        json: bool,
        format: Option<Format>,
    ) -> Answer {
        let voice = &Voice { invocation: self, folder, in_earnest: outcome.is_ok() };
        if let Ok(report) = &mut outcome
            && report.steps.as_ref().is_some_and(|steps| !steps.is_empty())
        {
            report.next = Some(Next::REPEAT);
        }
        let exit = outcome.as_ref().map_or_else(Findings::exit, |_| Exit::Done);
        // The shell script answered in JSON, and a link by its name still does.
        let as_script = self.args.first().is_some_and(|name| name.as_encoded_bytes().ends_with(b".sh"));
        let (stdout, stderr) = match format {
            _ if json || as_script => (json::render(&self.operation(), &outcome, voice), String::new()),
            Some(Format::Github) => (annotations::render(&outcome, voice), String::new()),
            // What a checker finds is its output, and not a failure to run.
            Some(Format::Text) if exit <= Exit::Refused => {
                let (stdout, stderr) = prose::render(&outcome, voice, self.terminal);
                (stderr + &stdout, String::new())
            }
            _ => prose::render(&outcome, voice, self.terminal),
        };
        Answer { exit, stdout, stderr }
    }

    fn misuse(&self, error: &clap::Error) -> Answer {
        let json = self.args.iter().any(|arg| arg == "--json");
        let rendered = error.render();
        let text = if self.terminal.colour { rendered.ansi().to_string() } else { rendered.to_string() };
        let is_bare = error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
        if !error.use_stderr() {
            return Answer { exit: Exit::Done, stdout: text, stderr: String::new() };
        } else if is_bare && !json {
            return Answer { exit: Exit::Usage, stdout: String::new(), stderr: text };
        }

        let plain = rendered.to_string();
        let cause = plain
            .split("\nUsage:")
            .next()
            .and_then(|cause| cause.split("\nFor more information").next())
            .unwrap_or_default();
        let message = if is_bare {
            "expected a command".to_owned()
        } else {
            text::one_line(cause.trim_start_matches("error: "))
        };
        let help = CommandLine::ours(format!("{} --help", self.operation()).trim_start()).by(Who::Agent);
        self.render(Err(Problem::new(Code::Usage, message, help).into()), None, json, None)
    }

    /// The subcommand, as far as the arguments name one. They need not parse.
    fn operation(&self) -> String {
        let (mut command, mut names) = (&Cli::command(), Vec::new());
        let mut words = self.args.iter().skip(1);
        while let Some(word) = words.next() {
            if word == "-C" {
                words.next();
            } else if let Some(subcommand) = command.find_subcommand(word) {
                names.push(subcommand.get_name());
                command = subcommand;
            }
        }
        names.join(" ")
    }
}

/// The problems, and the warnings.
fn findings(outcome: &Outcome) -> (&[Problem], &[Problem]) {
    match outcome {
        Ok(report) => (&[], &report.warnings),
        Err(findings) => (&findings.problems, &findings.warnings),
    }
}

/// Words a next move for this caller.
struct Voice<'a> {
    invocation: &'a Invocation,
    /// `-C`, which a command needs too if it is to run as printed.
    folder: Option<Utf8PathBuf>,
    /// Whether a repeat is the real run after a dry one that passed.
    in_earnest: bool,
}

impl Voice<'_> {
    fn say(&self, next: &Next) -> String {
        match (&next.action, self.folder.as_deref().map(Utf8Path::as_str)) {
            (Action::Advice(advice), _) => advice.clone(),
            (Action::Run(command), Some(folder)) => command.inside(folder).to_string(),
            (Action::Run(command), None) => command.to_string(),
            (Action::Repeat, _) => {
                let args = self
                    .invocation
                    .args
                    .iter()
                    .skip(1)
                    .filter(|arg| !(self.in_earnest && *arg == "--dry-run"));
                args.fold(CommandLine::new(PROGRAM), |line, arg| line.arg(arg.display())).to_string()
            }
        }
    }
}
