//! What differs between coding agents. Each harness is one file, and one variant of [`Harness`].

mod claude;
mod codex;
mod hook;
pub mod instructions;
mod observation;
mod session;
mod settings;
mod skill;

use std::ops::Deref;

use camino::{Utf8Path, Utf8PathBuf};

pub use self::hook::{EMPTY_STARTS, HarnessHook};
pub use self::observation::{Denial, FailureKind, Observation};
pub use self::session::{Launch, Passage, excerpt};
pub use self::settings::{DISABLE_HOOKS, Settings};
pub use self::skill::{Origin, SKILLS, Skill};

/// Models and efforts, from the cheapest to the strongest, each written `MODEL:EFFORT`.
pub type Ladder = [&'static str; 6];

/// For an agent whose models have no lasting names.
pub const EFFORT_LADDER: Ladder = [":low", ":medium", ":medium", ":high", ":xhigh", ":xhigh"];

/// Set for every agent, verifier and hook that this program starts.
pub const OUR_SESSION_VARIABLE: &str = "PIPELINE_SESSION";

/// Other variables that mark an agent's shell. `CLAUDECODE` is left out on purpose: editors set it in a
/// person's own terminal.
const OTHER_MARKERS: [&str; 8] = [
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "OPENCODE",
    "COPILOT_CLI",
    "COPILOT_AGENT_SESSION_ID",
    "CURSOR_AGENT",
    "CURSOR_CONVERSATION_ID",
    "AI_AGENT",
];

/// The names of the files that agents read as instructions, at any depth.
pub const INSTRUCTIONS: [&str; 6] = [
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    "copilot-instructions.md",
];

/// Where agents find a project's settings, from its root. These can start programs outside any sandbox.
pub const PROJECT_SETTINGS: [&str; 11] = [
    ".agents",
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".github/hooks",
    ".github/mcp.json",
    ".mcp.json",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
];

/// Everything that is specific to one harness.
pub struct Profile {
    /// The name in `--agent` and in policy, which is also the program's.
    pub name: &'static str,
    /// The name in a sentence.
    pub title: &'static str,
    /// The variable in which its shell has the session's id.
    pub session_variable: &'static str,
    /// The project's folder for its settings.
    pub settings_folder: &'static str,
    /// The files there that can hold hooks. Ours go in the first, which the team shares.
    pub settings_files: &'static [&'static str],
    pub skills_folder: &'static str,
    /// What a person types before a skill's name.
    pub skill_prefix: char,
    pub activation: Option<Activation>,
    /// The variable that overrides the user's settings folder, by default `settings_folder` in `~`.
    pub home_variable: &'static str,
    /// Whether a session that starts below the root still gets the project's hooks.
    pub loads_hooks_in_subfolders: bool,
    /// The tools whose calls the guard must see.
    pub guarded_tools: &'static [&'static str],
    pub ladder: Ladder,
    /// Inherited variables that would turn its hooks off, or override what `run` chose.
    pub cleared_variables: &'static [&'static str],
    /// Variables that make it bill an API account in place of a subscription.
    pub billed_variables: &'static [&'static str],
    /// The programs that its sandbox needs on this system.
    pub sandbox_programs: &'static [&'static str],
    /// Whether its events say what a session cost.
    pub reports_cost: bool,
    /// Options that policy may not add, because they would replace ours.
    pub reserved_options: &'static [&'static str],
    /// How a person signs in.
    pub sign_in_command: &'static str,
    /// The argument before the id of a session to carry on.
    pub resume_argument: &'static str,
    pub cli: &'static dyn Cli,
}

/// What a person must do after `setup` before the hooks run.
#[derive(Clone, Copy)]
pub struct Activation {
    /// Words that follow "in Codex,".
    pub steps: &'static str,
    /// The file of the user's own settings that records it.
    pub record: &'static str,
    pub is_done: fn(record: &str, hooks_file: &Utf8Path) -> bool,
}

/// How a harness is started, and what its output means.
pub trait Cli: Sync {
    /// Where a headless session starts.
    fn headless_folder<'a>(&self, launch: &'a Launch<'_>) -> &'a Utf8Path {
        launch.folder()
    }

    /// What its shell cannot do, in words for the agent.
    fn shell_limits(&self, launch: &Launch<'_>) -> &'static str;

    /// Arguments that try what a session will rely on, and call no model. `hidden` is a file that has text.
    fn trial_arguments(&self, hidden: &Utf8Path) -> Vec<String>;

    /// Why it cannot work here, given how that trial went.
    fn trial_fault(&self, has_passed: bool, output: &str) -> Option<String>;

    /// The arguments for a session that reads its prompt on stdin, and prints a JSON event on each line.
    fn headless_arguments(&self, launch: &Launch<'_>) -> Vec<String>;

    /// The arguments for a session on the terminal, which begins with `typed`.
    fn interactive_arguments(&self, launch: &Launch<'_>, typed: &str) -> Vec<String>;

    /// Adds what one line of its headless output shows. An unrecognised line shows nothing.
    fn observe(&self, line: &serde_json::Value, seen: &mut Observation);

    /// What a person would want to read of the same line.
    fn passages(&self, line: &serde_json::Value) -> Vec<Passage>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Harness {
    Claude,
    Codex,
}

impl Harness {
    /// In order of preference.
    pub const ALL: [Self; 2] = [Self::Claude, Self::Codex];

    pub fn names() -> [&'static str; Self::ALL.len()] {
        Self::ALL.map(|harness| harness.name)
    }

    /// The harness that keeps its settings in `folder`.
    pub fn of_folder(folder: &Utf8Path) -> Option<Self> {
        Self::ALL.into_iter().find(|harness| folder.file_name() == Some(harness.settings_folder))
    }

    /// The names of the files in `folder` that can hold hooks.
    pub fn settings_in(folder: &Utf8Path) -> impl Iterator<Item = &'static str> + use<> {
        Self::of_folder(folder).into_iter().flat_map(|harness| harness.settings_files).copied()
    }

    /// The file that our hooks go in, from the repository's root.
    pub fn hooks_file(self) -> Utf8PathBuf {
        self.settings().next().unwrap_or_default()
    }

    /// Every file that can hold hooks.
    pub fn settings(self) -> impl Iterator<Item = Utf8PathBuf> {
        self.settings_files.iter().map(move |name| Utf8Path::new(self.settings_folder).join(name))
    }

    /// What a person types to start `skill`.
    pub fn typed_skill(self, skill: &str) -> String {
        format!("{}{skill}", self.skill_prefix)
    }
}

impl Deref for Harness {
    type Target = Profile;

    fn deref(&self) -> &Profile {
        match self {
            Self::Claude => &claude::PROFILE,
            Self::Codex => &codex::PROFILE,
        }
    }
}

/// Whether an agent that works near `path` takes it for its instructions.
pub fn is_instructions(path: &str) -> bool {
    Utf8Path::new(path).file_name().is_some_and(|name| INSTRUCTIONS.contains(&name))
}

/// The variables in which harnesses give their shell the session's id.
pub fn session_variables() -> [&'static str; Harness::ALL.len()] {
    Harness::ALL.map(|harness| harness.session_variable)
}

/// Every variable that marks an agent's shell, those with ids first.
pub fn agent_markers() -> impl Iterator<Item = &'static str> {
    session_variables().into_iter().chain([OUR_SESSION_VARIABLE]).chain(OTHER_MARKERS)
}

/// What no agent may inherit from `run`'s own environment.
pub fn uninherited_variables() -> impl Iterator<Item = &'static str> {
    agent_markers().chain(Harness::ALL.into_iter().flat_map(|harness| harness.cleared_variables).copied())
}
