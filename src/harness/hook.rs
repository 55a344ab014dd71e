//! The two hooks that `setup` adds to a harness's settings.

use super::Harness;
use crate::PROGRAM;

/// The ways to begin a session that leave its context empty.
pub const EMPTY_STARTS: [&str; 2] = ["startup", "clear"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, clap::Subcommand)]
#[strum(serialize_all = "kebab-case")]
pub enum HarnessHook {
    /// Note a session that begins with an empty context
    #[command(after_help = "Example:\n  pipeline-transition hook session-start < payload.json")]
    SessionStart,
    /// Deny a tool call that goes around this program: exit 2, with the reason on stderr
    #[command(after_help = "Example:\n  pipeline-transition hook guard < payload.json")]
    Guard,
}

impl HarnessHook {
    pub const ALL: [Self; 2] = [Self::SessionStart, Self::Guard];

    pub fn command(self) -> String {
        format!("{PROGRAM} hook {self}")
    }

    pub fn event(self) -> &'static str {
        match self {
            Self::SessionStart => "SessionStart",
            Self::Guard => "PreToolUse",
        }
    }

    /// The kinds of start, or the tools, for which the hook must run.
    pub(super) fn occasions(self, harness: Harness) -> &'static [&'static str] {
        match self {
            Self::SessionStart => &EMPTY_STARTS,
            Self::Guard => harness.guarded_tools,
        }
    }
}
