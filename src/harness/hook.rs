//! The two hooks that `setup` adds to a harness's settings.

use super::Harness;
use crate::PROGRAM;

/// The ways to begin a session that leave its context empty.
pub const EMPTY_STARTS: [&str; 2] = ["startup", "clear"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum HarnessHook {
    SessionStart,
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
            Self::Guard => harness.guarded_tools(),
        }
    }
}
