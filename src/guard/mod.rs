//! The guard: reads a tool call before it runs, and denies one that goes around this program.
//!
//! ```text
//! payload ──► shell ──► programs ──► rules      a denial, or questions for the tracker
//!    └─────────────────► disk ───────►┘
//! ```
//!
//! Nothing here runs the call or writes a file. It stops an agent's shortcuts, and is no sandbox.

mod content;
mod disk;
pub mod hooks;
mod options;
mod patch;
mod payload;
mod programs;
pub mod rules;
mod shell;

pub use payload::Payload;
pub use shell::STACK_BYTES;

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::campaign::BeadId;
use crate::model::problem::{CommandLine, Problem};
use content::Content;
use disk::Disk;
use payload::Tool;
use rules::Touch;

/// Stands for text that only running the call would reveal. Unicode assigns it no character.
const HOLE: char = '\u{ffff}';

/// What is left to decide about a call that its text and the files do not condemn.
#[derive(Debug, Default)]
pub struct OpenQuestions {
    pub questions: Vec<Question>,
    /// Whether a part that could matter was beyond reading.
    pub is_unclear: bool,
}

impl OpenQuestions {
    pub fn unclear() -> Self {
        Self { questions: Vec::new(), is_unclear: true }
    }
}

/// Something that only the tracker, or the notes on sessions, can settle.
#[derive(Debug)]
pub struct Question {
    /// Where the command would run.
    pub folder: Utf8PathBuf,
    pub bead: Option<BeadId>,
    pub about: About,
}

#[derive(Debug)]
pub enum About {
    /// A `bd` call, which is harmless unless the bead is a campaign.
    Touch(Touch),
    Init(CommandLine),
    Advance {
        line: CommandLine,
        from: String,
    },
    Withdraw(CommandLine),
}

/// Needs [`STACK_BYTES`] of stack, and may take long on a hostile script.
pub fn read(payload: &Payload, home: Option<&Utf8Path>) -> Result<OpenQuestions, Problem> {
    let (mut disk, folder) = (Disk::default(), payload.folder());
    match payload.tool() {
        Tool::Shell(script) => return shell::read(&script, payload, home),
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
        Tool::Garbled => return Ok(OpenQuestions::unclear()),
        Tool::Other => {}
    }
    Ok(OpenQuestions::default())
}
