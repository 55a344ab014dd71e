//! What `setup` installs for a coding agent: skills, and hooks in its settings.

mod settings;
mod skill;

pub use settings::{DISABLE_HOOKS, Settings};
pub use skill::{SKILLS, Skill};

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::problem::PROGRAM;

/// The ways to begin a session that leave its context empty.
pub const EMPTY_STARTS: [&str; 2] = ["startup", "clear"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Harness {
    Claude,
    Codex,
}

impl Harness {
    pub const ALL: [Self; 2] = [Self::Claude, Self::Codex];

    /// The harness that keeps its settings in `folder`.
    pub fn of_folder(folder: &Utf8Path) -> Option<Self> {
        Self::ALL.into_iter().find(|harness| folder.file_name() == Some(harness.layout().0))
    }

    /// The names of the files in `folder` that can hold hooks.
    pub fn settings_in(folder: &Utf8Path) -> impl Iterator<Item = &'static str> + use<> {
        Self::of_folder(folder).into_iter().flat_map(|harness| harness.layout().1).copied()
    }

    /// Every file that can hold hooks. Ours go in the first, which the team shares.
    pub fn settings(self) -> impl Iterator<Item = Utf8PathBuf> {
        let (folder, names) = self.layout();
        names.iter().map(move |name| Utf8Path::new(folder).join(name))
    }

    pub fn skills(self) -> &'static Utf8Path {
        Utf8Path::new(match self {
            Self::Claude => ".claude/skills",
            Self::Codex => ".agents/skills",
        })
    }

    fn layout(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Claude => (".claude", &["settings.json", "settings.local.json"]),
            Self::Codex => (".codex", &["hooks.json"]),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::Subcommand, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Hook {
    /// Note a session that begins with an empty context
    #[command(after_help = "Example:\n  pipeline-transition hook session-start < payload.json")]
    SessionStart,
    /// Deny a tool call that goes around this program: exit 2, with the reason on stderr
    #[command(after_help = "Example:\n  pipeline-transition hook guard < payload.json")]
    Guard,
}

impl Hook {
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
    fn occasions(self, harness: Harness) -> &'static [&'static str] {
        match (self, harness) {
            (Self::SessionStart, _) => &EMPTY_STARTS,
            (Self::Guard, Harness::Claude) => {
                &["Bash", "PowerShell", "Monitor", "Write", "Edit", "MultiEdit"]
            }
            (Self::Guard, Harness::Codex) => &["Bash", "apply_patch"],
        }
    }
}
