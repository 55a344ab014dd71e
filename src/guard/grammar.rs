//! Our own command line, as the guard sees it. `cli` supplies the parser, so there is only one.

use camino::Utf8PathBuf;

use crate::model::request::{Access, Request};

/// Neither function is called for a tool call that does not name this program.
#[derive(Clone, Copy)]
pub struct Grammar {
    /// Takes the words after the program's name.
    pub parse: fn(&[String]) -> Parsed,
    /// Every command, alone and with each of its flags.
    pub samples: fn() -> Vec<Sample>,
}

pub enum Parsed {
    Command(OurCommand),
    /// `hook session-start`.
    SessionStart,
    /// Help, a dry run, or a command that needs no repository.
    Harmless,
    /// A usage error.
    Invalid,
}

pub struct OurCommand {
    pub access: Access,
    /// `None` for a command that the engine does not carry out itself.
    pub request: Option<Box<Request>>,
    /// From `-C`.
    pub folder: Option<Utf8PathBuf>,
}

pub struct Sample {
    /// Such as `["repair", "withdraw"]`.
    pub command: Vec<String>,
    /// With its dashes.
    pub flag: Option<String>,
    pub parsed: Parsed,
}

impl Parsed {
    /// `None` unless it is a command that works on a repository.
    pub(super) fn access(&self) -> Option<Access> {
        match self {
            Self::Command(command) => Some(command.access),
            Self::SessionStart => Some(Access::Write),
            Self::Harmless | Self::Invalid => None,
        }
    }

    /// Whether the guard may deny the command because of who is calling.
    fn is_restricted(&self) -> bool {
        match self {
            Self::Command(OurCommand { access: Access::Read | Access::Write, request, .. }) => {
                matches!(request.as_deref(), Some(Request::Init { .. } | Request::Advance(_)))
            }
            Self::Command(_) | Self::SessionStart => true,
            Self::Harmless | Self::Invalid => false,
        }
    }
}

impl Grammar {
    /// The name of each restricted command, and each flag that makes a command restricted.
    pub(super) fn restricted_words(self) -> Vec<String> {
        let restricted: Vec<Sample> =
            (self.samples)().into_iter().filter(|sample| sample.parsed.is_restricted()).collect();
        let is_always_restricted =
            |command: &[String]| restricted.iter().any(|it| it.flag.is_none() && it.command == command);
        let words = restricted.iter().filter_map(|Sample { command, flag, .. }| {
            if is_always_restricted(command) { command.last() } else { flag.as_ref() }
        });
        words.cloned().collect()
    }
}
