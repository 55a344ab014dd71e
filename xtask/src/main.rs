//! Development tasks: `cargo xtask --help`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use xtask::Rig;

/// Development tasks.
#[derive(Parser)]
enum Task {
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
        Task::Scratch { program, args } => {
            let scratch = Rig::start()?.scratch()?;
            let status = scratch.command(&program).args(args).status();
            let status = status.with_context(|| format!("cannot start {}", program.display()))?;
            let code = status.code().and_then(|code| u8::try_from(code).ok());
            Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
        }
    }
}
