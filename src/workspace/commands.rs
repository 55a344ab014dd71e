//! Running a command that the user has registered in policy.

use std::time::Duration;

use camino::Utf8Path;

use crate::harness::OUR_SESSION_VARIABLE;
use crate::sys::process;
use crate::sys::process::{Failure, Program};

/// A command of the user's. It gets a session, so that nothing it starts can pass for a person.
pub fn shell<'a>(
    command: &str,
    label: String,
    folder: &Utf8Path,
    limit: Duration,
    session: &str,
) -> Program<'a> {
    Program::new("sh", label, folder, limit)
        .args(["-c", command])
        .env(OUR_SESSION_VARIABLE, Some(session))
        .kept()
}

/// The program's stdout, if it exits 0 in time.
pub fn run(program: Program<'_>) -> Result<String, Failure> {
    let (how, status, log) = match program.run() {
        Ok(output) if output.status.success() => return Ok(output.stdout_text()),
        Ok(output) => (format!("failed ({})", output.status), output.status.code(), output.stderr),
        Err(ref error @ process::Error::TimedOut { ref stderr, .. }) => {
            (error.to_string(), None, stderr.clone())
        }
        Err(error) => (error.to_string(), None, String::new()),
    };
    Err(Failure { how, status, log })
}
