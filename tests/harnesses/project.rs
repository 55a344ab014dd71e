//! A repository after `setup`, and how a person starts one harness in it.

use std::ops::Deref;
use std::process::Command;

use xtask::harnesses::{Harness, Harnesses};

use crate::scenario::App;
use crate::session::Session;

/// Declares a module with a test for each harness, from a function of the same name.
macro_rules! in_each_harness {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use xtask::harnesses::Harness;

            #[test]
            fn claude() {
                super::$test(&$crate::project::Project::new(Harness::Claude));
            }

            #[test]
            fn codex() {
                super::$test(&$crate::project::Project::new(Harness::Codex));
            }
        }
    )+};
}
pub(crate) use in_each_harness;

/// What `docs/agents.md` gives for Codex, whose default sandbox reaches neither `bd` nor `.git`.
pub const CODEX_SANDBOX: [&str; 6] =
    ["-s", "workspace-write", "-c", "sandbox_workspace_write.network_access=true", "--add-dir", ".git"];

/// Stands for the person's approval of the folder and of the hooks.
pub const CODEX_TRUST: [&str; 2] = ["--trust", "--dangerously-bypass-hook-trust"];

pub struct Project {
    pub harnesses: Harnesses,
    pub harness: Harness,
    app: App,
}

/// Where a session's conversation comes from.
#[derive(Clone, Copy)]
pub enum History<'a> {
    Empty,
    Resume(&'a str),
    Fork(&'a str),
}

impl Project {
    pub fn new(harness: Harness) -> Self {
        let app = App::with_git_hooks();
        app.sh("rm -r manifests");
        app.person().ok(&format!("setup --agent {}", harness.program()));
        app.sh("git add --all -- . ':!working'; git commit -qm 'Set up the pipeline'");
        // `App::at` starts a campaign as this session, which no harness runs.
        app.sh(r#"echo '{"session_id": "consumer", "source": "startup"}' | pipeline-transition hook session-start"#);
        Self { harnesses: Harnesses::start(&app.scratch).unwrap(), harness, app }
    }

    /// What a person types to use a skill.
    pub fn skill(&self, name: &str, words: &str) -> String {
        let sigil = if self.harness == Harness::Claude { '/' } else { '$' };
        format!("{sigil}{name} {words}")
    }

    /// A new session, started in the root as the docs say.
    pub fn open(&self, prompt: &str) -> Session<'_> {
        self.open_from(History::Empty, prompt)
    }

    pub fn open_from(&self, history: History, prompt: &str) -> Session<'_> {
        Session::start(self, self.command(history), prompt)
    }

    pub fn command(&self, history: History) -> Command {
        self.command_with(history, &[&CODEX_SANDBOX[..], &CODEX_TRUST].concat())
    }

    pub fn command_in(&self, folder: &str, history: History) -> Command {
        let mut command = self.command(history);
        command.current_dir(self.root().join(folder));
        command
    }

    /// The harness without its interface. It reads the prompt from standard input.
    pub fn command_with(&self, history: History, codex_flags: &[&str]) -> Command {
        let mut command = self.harnesses.command(self.harness.program());
        match self.harness {
            Harness::Claude => {
                command.args([
                    "-p",
                    "--verbose",
                    "--input-format=stream-json",
                    "--output-format=stream-json",
                ]);
                command.args(["--permission-mode=acceptEdits", "--permission-prompt-tool=stdio"]);
                match history {
                    History::Empty => &mut command,
                    History::Resume(id) => command.args(["--resume", id]),
                    History::Fork(id) => command.args(["--resume", id, "--fork-session"]),
                };
            }
            Harness::Codex => {
                command.args(["exec", "--json", "-c", "approval_policy=never"]).args(codex_flags);
                match history {
                    History::Empty => command.arg("-"),
                    History::Resume(id) => command.args(["resume", id, "-"]),
                    History::Fork(id) => command.args(["fork", id, "-"]),
                };
            }
        }
        command
    }

    /// The stage that the tracker has for a campaign.
    pub fn stage(&self, id: &str) -> Option<String> {
        self.show(id)["metadata"]["pipeline.stage"].as_str().map(str::to_owned)
    }
}

impl Deref for Project {
    type Target = App;

    fn deref(&self) -> &App {
        &self.app
    }
}
