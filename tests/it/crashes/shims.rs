//! Scripts in front of `bd`, `git` and `gh`, which pass every call on but the one that is to fail.

use std::fs;
use std::process::{Command, Output};

use pipeline_transition::rules::plan::Step;

use crate::scenario::App;

/// A pattern for the one call that makes a step's write.
#[derive(Clone, Copy)]
pub struct Victim(&'static str);

/// Each is run in place of the victim, with the true program in `real`. From git, exit 1 would mean "no".
const FAULTS: [(&str, &str); 5] = [
    ("a failure", "exit 128"),
    ("a lost reply", r#"real "$@" >/dev/null; exit 128"#),
    ("an outage after it", r#"real "$@" >/dev/null; touch "$DOWN"; exit 128"#),
    ("a kill before it", "kill -9 $PPID"),
    ("a kill after it", r#"real "$@" >/dev/null; kill -9 $PPID"#),
];

const NEVER_STORED: (&str, &str) = ("a reply and no write", r#"echo '{"id":"app-1.99","status":"open"}'"#);

/// The write goes on after its parent is dead, but only once the test writes to the pipe `$GO`.
pub const ORPHAN: &str = r#"kill -9 $PPID; read -r _ <"$GO"; real "$@" >/dev/null 2>&1"#;

/// It keeps its requests in the work tree, where a second one would show.
const GH: &str = r#"case $2 in
    list) [ -e working/requests ] && echo '[{"url":"https://example.com/1","state":"OPEN",
        "headRefOid":"","isCrossRepository":false}]' || echo '[]' ;;
    create) echo request >>working/requests; echo https://example.com/1
esac"#;

pub fn install(app: &App) {
    // The limit on a file's size stands for our disk, which is not the tracker's.
    let bd = r#"ulimit -S -f unlimited; PATH=${PATH#*:} bd "$@""#;
    // Git shares our disk, but only we are ever killed.
    let git = r#"trap '' XFSZ; PATH=${PATH#*:} git "$@""#;
    for (name, real) in [("bd", bd), ("git", git), ("gh", GH)] {
        let script = format!(
            r#"real() {{
                {real}
            }}
            [ -z "$VICTIM" ] && {{ real "$@"; exit; }}
            DOWN="$NOTES/{name}-is-down"
            [ -e "$DOWN" ] && exit 128
            case "{name} $*" in
                $VICTIM) touch "$NOTES/struck"; eval "$FAULT" ;;
                *) real "$@"
            esac"#
        );
        app.scratch.shim(name, &script).unwrap();
    }
}

impl Victim {
    pub const OPENING_A_REQUEST: Self = Self("gh pr create *");

    /// `None` if the step starts no program that writes.
    pub fn of(step: &Step) -> Option<Self> {
        Some(Self(match step {
            Step::Create(_) => "bd create *",
            Step::Update(_) => "bd update *-metadata*",
            Step::AddBlocker(_) => "bd dep *add *",
            Step::CloseChildren(_) => "bd update *--status=closed*",
            Step::AddWorktree(..) | Step::RebuildWorktree(..) => "git *worktree add *",
            Step::RemoveWorktree(_) => "git *worktree remove *",
            Step::DeleteBranch(..) => "git *update-ref -d *",
            Step::FastForward { .. } => "git merge *",
            Step::Push(_) => "git * push --quiet *",
            _ => return None,
        }))
    }

    pub fn is_bd(self) -> bool {
        self.0.starts_with("bd ")
    }

    /// Each fault's name and script.
    pub fn faults(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        FAULTS.into_iter().chain(self.is_bd().then_some(NEVER_STORED))
    }

    /// Runs `command` with the script `fault` in place of this call.
    pub fn strike(self, app: &App, fault: &str, command: &mut Command) -> Output {
        let notes = tempfile::tempdir_in(app.scratch.outside()).unwrap();
        command.env("VICTIM", self.0).env("FAULT", fault).env("NOTES", notes.path());
        let output = command.output().unwrap();
        assert!(fs::exists(notes.path().join("struck")).unwrap(), "no call was `{self}`: {output:?}");
        output
    }
}

impl std::fmt::Display for Victim {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}
