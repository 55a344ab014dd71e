//! Development tasks: `cargo xtask --help`.

mod bench;
mod demo;
mod project;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use xtask::Rig;

/// Development tasks.
#[derive(Parser)]
enum Task {
    /// Tour the entry boundary: park, resume, init, entry-context and abandon
    Demo,
    /// Take one campaign from brief to done
    DemoStages,
    /// Take three campaigns to main at once, with `run` and a scripted agent
    DemoRun,
    /// Time every command of a release build, beside its goals
    Bench(bench::Options),
    /// Run a program in a throwaway repository that has a real bd
    Scratch {
        #[arg(default_value = "sh")]
        program: OsString,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
}

fn main() -> Result<ExitCode> {
    match Task::parse() {
        Task::Demo => demo::boundary::show()?,
        Task::DemoStages => demo::stages::show()?,
        Task::DemoRun => demo::run::show()?,
        Task::Bench(options) => bench::run(&options)?,
        Task::Scratch { program, args } => {
            let scratch = Rig::start()?.scratch()?;
            let status = scratch.command(&program).args(args).status();
            let status = status.with_context(|| format!("cannot start {}", program.display()))?;
            return Ok(exit_code(status.code()));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Ends as a child ended. One that a signal killed has no code.
fn exit_code(child: Option<i32>) -> ExitCode {
    child.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
