//! The guard: reads a tool call before it runs, and denies one that goes around this program.
//!
//! ```text
//! payload ──► shell ──► programs ──► rules      a denial, or look-ups for the tracker
//!    └─────────────────► disk ───────►┘
//! ```
//!
//! Nothing here runs the call or writes a file. It stops an agent's shortcuts, and is no sandbox.

mod content;
mod disk;
mod grammar;
pub mod hooks;
mod lookup;
mod options;
mod patch;
mod payload;
mod programs;
mod rules;
mod shell;

pub use grammar::{Grammar, OurCommand, Parsed, Sample};
pub use payload::Payload;
pub use shell::stack_bytes;

use crate::model::problem::Problem;
use content::Content;
use disk::Disk;
use lookup::Lookup;
use payload::Tool;

/// Stands for text that is only known at run time. Unicode assigns it no character.
const UNKNOWN: char = '\u{ffff}';

/// What the command line gives the guard.
#[derive(Clone, Copy)]
pub struct Host {
    pub grammar: Grammar,
    /// Reads the harness's environment, which the agent's shell inherits.
    pub variable: fn(&str) -> Option<String>,
}

/// What is left to decide about a call, once its text and the files have given no reason to deny it.
#[derive(Debug, Default)]
pub struct Reading {
    lookups: Vec<Lookup>,
    /// Whether a part that could matter could not be followed.
    is_unclear: bool,
}

impl Reading {
    fn unclear() -> Self {
        Self { lookups: Vec::new(), is_unclear: true }
    }
}

/// Needs [`stack_bytes`] of stack, and may take long on a hostile script.
pub fn read(payload: &Payload, host: Host) -> Result<Reading, Problem> {
    let (mut disk, folder) = (Disk::default(), payload.folder());
    match payload.tool() {
        Tool::Shell(script) => return shell::read(&script, payload, host),
        Tool::Patch(patch) => patch::apply(&patch, &folder, &mut disk)?,
        Tool::Write { path, text } => disk.write(&folder.join(path), Content::text(text))?,
        Tool::Edit { path, edits } => {
            let path = folder.join(path);
            disk.write(
                &path,
                disk.content(&path)
                    .edited(move |text| edits.iter().try_fold(text, |text, edit| edit.apply(&text))),
            )?;
        }
        Tool::Malformed => return Ok(Reading::unclear()),
        Tool::Other => {}
    }
    Ok(Reading::default())
}
