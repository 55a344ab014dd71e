//! Starting `bd`, in an environment that keeps its answers whole and plain.

use std::ffi::OsString;
use std::io::Read;
use std::sync::atomic::Ordering;

use serde_json::Value;

use super::Bd;
use crate::io::lock::Lock;
use crate::io::process::{Output, Program};
use crate::io::tracker::errors::{self, failure, unavailable};
use crate::io::waiting::Wait;
use crate::model::problem::{PROGRAM, Problem};

const ENVIRONMENT: [(&str, Option<&str>); 5] = [
    // A project's routing can make `list` miss a bead that is there.
    ("BD_ROUTING_MODE", Some("explicit")),
    ("BD_ROUTING_DEFAULT", Some(".")),
    ("BD_DIRECTORY_LABELS", Some("{}")),
    ("BD_JSON_ENVELOPE", None),
    ("BEADS_MAX_ROWS", None),
];

impl Bd {
    /// Whether two calls may overlap. An embedded store makes the second fail or wait for seconds.
    pub(super) fn is_server(&self) -> bool {
        let moved = self.variable("BEADS_DIR");
        let beads = moved.as_ref().and_then(|folder| folder.to_str()).unwrap_or(".beads");
        let settings = std::fs::read(self.folder.join(beads).join("metadata.json")).unwrap_or_default();
        serde_json::from_slice::<Value>(&settings).is_ok_and(|settings| settings["dolt_mode"] == "server")
    }

    pub(super) fn succeed(
        &self,
        verb: &str,
        args: &[impl AsRef<str>],
        lock: Option<&Lock>,
    ) -> Result<Output, Problem> {
        let output = self.call(verb, args, lock)?;
        if output.status.success() { Ok(output) } else { Err(failure(verb, &output)) }
    }

    pub(super) fn call(
        &self,
        verb: &str,
        args: &[impl AsRef<str>],
        lock: Option<&Lock>,
    ) -> Result<Output, Problem> {
        self.stream(verb, args, lock, |_| ()).map(|((), output)| output)
    }

    pub(super) fn stream<T>(
        &self,
        verb: &str,
        args: &[impl AsRef<str>],
        lock: Option<&Lock>,
        read: fn(&mut dyn Read) -> T,
    ) -> Result<(T, Output), Problem> {
        let mut busy = Wait::new("another bd to release the tracker", self.timeout);
        loop {
            let program = self.program(verb, lock).args(args.iter().map(AsRef::as_ref));
            let (read, output) = program.stream(read).map_err(|error| unavailable(verb, &error))?;
            self.has_answered.fetch_or(output.status.success(), Ordering::Relaxed);
            if !errors::is_busy(&output) || !busy.pause() {
                return Ok((read, output));
            }
        }
    }

    fn program<'a>(&self, verb: &str, lock: Option<&'a Lock>) -> Program<'a> {
        let program =
            Program::new("bd", format!("`bd {verb}`"), &self.folder, self.timeout).args([verb, "--json"]);
        let program = self.environment.iter().fold(program, |program, only| program.only_env(only));
        let mut program =
            ENVIRONMENT.into_iter().fold(program, |program, (name, value)| program.env(name, value));
        if lock.is_none() {
            // A read records no actor, yet `bd` would start git to learn one.
            program = program.env("BEADS_ACTOR", Some(PROGRAM));
        }
        // A server's client is over in a moment, so collecting its garbage is mostly waste. The first call
        // may start the server, which must not inherit this.
        if self.has_answered.load(Ordering::Relaxed) && self.variable("GOGC").is_none() && self.is_server() {
            program = program.env("GOGC", Some("400"));
        }
        program.holding(lock)
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        match &self.environment {
            Some(variables) => variables.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone()),
            None => std::env::var_os(name),
        }
    }
}
