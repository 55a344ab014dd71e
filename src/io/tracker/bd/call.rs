//! Starting `bd`, in an environment that keeps its answers whole and plain.

use std::io::Read;

use serde_json::Value;

use super::Bd;
use crate::io::lock::Lock;
use crate::io::process::{Output, Program};
use crate::io::tracker::errors::{self, failure, unavailable};
use crate::io::waiting::Wait;
use crate::model::problem::Problem;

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
        let variables = self.environment.clone().unwrap_or_else(|| std::env::vars_os().collect());
        let moved = variables.iter().find(|(name, _)| name == "BEADS_DIR");
        let beads = moved.and_then(|(_, folder)| folder.to_str()).unwrap_or(".beads");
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
            let program = self.program(verb).args(args.iter().map(AsRef::as_ref)).holding(lock);
            let (read, output) = program.stream(read).map_err(|error| unavailable(verb, &error))?;
            if !errors::is_busy(&output) || !busy.pause() {
                return Ok((read, output));
            }
        }
    }

    fn program<'a>(&self, verb: &str) -> Program<'a> {
        let program =
            Program::new("bd", format!("`bd {verb}`"), &self.folder, self.timeout).args([verb, "--json"]);
        let program = self.environment.iter().fold(program, |program, only| program.only_env(only));
        ENVIRONMENT.into_iter().fold(program, |program, (name, value)| program.env(name, value))
    }
}
