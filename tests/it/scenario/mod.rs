//! A throwaway repository with a real `bd`, and the people and sessions who work in it.

mod caller;
mod campaign;
mod reply;
mod skill;
mod terminal;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use caller::Caller;
use camino::{Utf8Path, Utf8PathBuf};
pub use campaign::{Campaign, PRP, REVIEW};
use pipeline_transition::model::campaign::DOCUMENT_REFS;
use pipeline_transition::sys::sandbox::Backend;
pub use reply::Reply;
use serde_json::Value;
use signal_hook::consts::SIGHUP;
pub use skill::{Words, command_line, command_lines, template};
use xtask::{Rig, Scratch};

use crate::lab::{Call, Lab};

pub const BINARY: &str = env!("CARGO_BIN_EXE_pipeline-transition");
pub const MANIFEST: &str = "manifests/pipeline.yaml";
/// The brief that most tests use.
pub const BRIEF: &str = "working/grills/search.md";

/// Under `nohup`, children inherit that SIGHUP is ignored. They do not inherit a handler.
pub fn let_hangups_end_children() {
    signal_hook::flag::register(SIGHUP, Arc::new(AtomicBool::new(false))).unwrap();
}

/// The back end that `TEST_SANDBOX` names, or else the one that this machine gives.
pub fn backend() -> String {
    pipeline_transition::sys::process::keeper::set_binary(BINARY);
    std::env::var("TEST_SANDBOX").unwrap_or_else(|_| Backend::find().unwrap().to_string())
}

/// A complete draft brief.
pub fn draft(feature: &str) -> String {
    format!(
        "---\nfeature: {feature}\ndate: 2027-01-02\nstatus: draft\nsource: /grill-me session\n---\n\n\
         ## Problem\n\nSearches get lost.\n\n## Decisions\n\nKeep them.\n\n\
         ## Scope\n\nThe search page.\n\n## Open Questions\n\nNone.\n"
    )
}

pub struct App {
    pub scratch: Scratch,
    /// An open epic, to be the parent.
    pub epic: String,
}

/// All that a refusal must leave alone.
#[derive(Debug, PartialEq)]
pub struct State {
    pub files: BTreeMap<Utf8PathBuf, (u32, String)>,
    pub refs: String,
    pub tracker: String,
}

impl App {
    /// The real `bd`, one epic, the smallest manifest, a `test` verifier, and a draft at [`BRIEF`].
    pub fn new() -> Self {
        Self::on(Rig::shared().scratch().unwrap())
    }

    /// The same, after a plain `bd init`: with bd's git hooks and its `AGENTS.md`.
    pub fn with_git_hooks() -> Self {
        Self::on(Rig::shared().scratch_with_git_hooks().unwrap())
    }

    pub fn on(scratch: Scratch) -> Self {
        let mut app = Self::furnished(scratch);
        app.epic = app.bead("Search", &["--type=epic"]);
        app
    }

    /// For what needs no tracker. There is no `bd` on `PATH`.
    pub fn without_tracker() -> Self {
        Self::furnished(Scratch::without_tracker().unwrap())
    }

    pub fn furnished(scratch: Scratch) -> Self {
        std::os::unix::fs::symlink(BINARY, scratch.bin().join("pipeline-transition")).unwrap();
        let app = Self { scratch, epic: String::new() };
        app.write(MANIFEST, "entry_stage: create-prp\n");
        app.write(BRIEF, draft("Saved searches"));
        app.git(&["config", "pipeline-transition.verifier.test", "true"]);
        // Verifiers and agents talk to the tests through files there.
        app.policy("sandbox.write", app.scratch.outside().as_str());
        if std::env::var("TEST_SANDBOX").is_ok_and(|name| name == "Landlock") {
            app.scratch.shim("bwrap", "exit 1").unwrap();
        }
        app
    }

    pub fn root(&self) -> &Utf8Path {
        self.scratch.root()
    }

    /// An agent, with its session's id in the harness's variable.
    pub fn session(&self, id: &str) -> Caller<'_> {
        self.person().env("CLAUDE_CODE_SESSION_ID", id)
    }

    /// A session that the `SessionStart` hook saw begin.
    pub fn noted_session(&self, id: &str) -> Caller<'_> {
        let payload = format!(r#"{{"session_id":"{id}","source":"startup","cwd":"{}"}}"#, self.root());
        self.person().follow(&format!("echo '{payload}' | pipeline-transition hook session-start"));
        self.session(id)
    }

    pub fn person(&self) -> Caller<'_> {
        Caller::new(self)
    }

    /// The session that held the interview.
    pub fn producer(&self) -> Caller<'_> {
        self.session("producer")
    }

    pub fn consumer(&self) -> Caller<'_> {
        self.session("consumer")
    }

    /// A handoff of [`BRIEF`] under the epic. `how` is `--create` or `--campaign ID`, and any more flags.
    pub fn handoff(&self, decision: &str, how: &str) -> String {
        format!("handoff --decision {decision} --brief {BRIEF} --parent {} {how}", self.epic)
    }

    /// Each of these takes [`BRIEF`] that far, and returns the campaign.
    pub fn parked(&self) -> String {
        self.producer().ok(&self.handoff("park", "--create")).text("campaign")
    }

    pub fn continued(&self) -> String {
        self.producer().ok(&self.handoff("continue", "--create")).text("campaign")
    }

    pub fn initialized(&self) -> String {
        self.entered(BRIEF, "")
    }

    /// Hands `brief` off with `flags`, and runs `init`. Both run in memory, and the real tracker then
    /// gets the result in one call in place of seven.
    pub fn entered(&self, brief: &str, flags: &str) -> String {
        let lab = Lab::at(self.root());
        let parent = lab.tracker.add("Search", "epic", None);
        let handoff =
            format!("handoff --decision continue --brief {brief} --parent {parent} --create {flags}");
        let id = lab.ok(&Call::by("producer", handoff)).text("campaign");
        lab.ok(&Call::by("consumer", format!("init {id}")));

        let bead = &lab.tracker.store()[&id.parse().unwrap()];
        let metadata = serde_json::to_string(bead.metadata.entries()).unwrap();
        let flags = [
            "--type=epic",
            "--parent",
            &self.epic,
            "--description",
            &bead.description,
            "--metadata",
            &metadata,
        ];
        let real = self.bead(&bead.title, &flags);
        if real != id {
            let git_folder = self.root().join(self.git(&["rev-parse", "--git-common-dir"]));
            let [from, to] = [&id, &real].map(|id| git_folder.join(DOCUMENT_REFS).join(id));
            fs::rename(from, to).unwrap();
        }
        real
    }

    pub fn write(&self, path: impl AsRef<Utf8Path>, content: impl AsRef<[u8]>) {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Utf8Path>) -> String {
        fs::read_to_string(self.root().join(path)).unwrap()
    }

    pub fn exists(&self, path: impl AsRef<Utf8Path>) -> bool {
        self.root().join(path).symlink_metadata().is_ok()
    }

    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} has no {old:?}");
        self.write(path, text.replacen(old, new, 1));
    }

    /// What a program printed. It must succeed.
    #[track_caller]
    pub fn run(&self, program: &str, args: &[&str]) -> String {
        let output = self.scratch.command(program).args(args).output().unwrap();
        assert!(output.status.success(), "{program} {args:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.run("sh", &["-ec", script])
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.run("git", args)
    }

    /// Goes around any shim.
    #[track_caller]
    pub fn bd(&self, args: &[&str]) -> String {
        self.run(self.scratch.bd().as_str(), args)
    }

    /// Creates a bead by hand, and returns its id.
    #[track_caller]
    pub fn bead(&self, title: &str, flags: &[&str]) -> String {
        let created = self.bd(&[&["create", "--json", &format!("--title={title}")], flags].concat());
        unwrapped(&created)["id"].as_str().unwrap().to_owned()
    }

    /// Changes a bead by hand.
    #[track_caller]
    pub fn update(&self, id: &str, flags: &[&str]) {
        self.bd(&[&["update", id], flags].concat());
    }

    #[track_caller]
    pub fn show(&self, id: &str) -> Value {
        unwrapped(&self.bd(&["show", "--json", id]))[0].take()
    }

    /// The audit record of that number.
    #[track_caller]
    pub fn record(&self, id: &str, number: usize) -> Value {
        let key = format!("pipeline.audit.{number:04}");
        serde_json::from_str(self.show(id)["metadata"][&key].as_str().expect(&key)).unwrap()
    }

    /// Puts `script` in front of `bd`. It finds the real one in `$BD`, and a folder of its own in `$SHIM`.
    pub fn shim_bd(&self, script: &str) {
        let prelude = format!("BD='{}' SHIM='{}'", self.scratch.bd(), self.scratch.outside());
        self.scratch.shim("bd", &format!("{prelude}\n{script}")).unwrap();
    }

    pub fn unshim_bd(&self) {
        fs::remove_file(self.scratch.bin().join("bd")).unwrap();
    }

    /// The subcommand of each `bd` call that `action` makes, sorted.
    pub fn bd_calls<T>(&self, action: impl FnOnce() -> T) -> Vec<String> {
        let log = self.scratch.outside().join("calls");
        fs::write(&log, "").unwrap();
        self.shim_bd(r#"echo "$1" >>"$SHIM/calls"; exec "$BD" "$@""#);
        action();
        self.unshim_bd();
        let mut calls: Vec<String> = fs::read_to_string(log).unwrap().lines().map(str::to_owned).collect();
        calls.sort();
        calls
    }

    pub fn state(&self) -> State {
        let is_visible = |entry: &walkdir::DirEntry| {
            ![".git", ".beads", ".beads.gate.lock"].iter().any(|name| entry.file_name() == *name)
        };
        let entries = walkdir::WalkDir::new(self.root()).into_iter().filter_entry(is_visible);
        let files = entries.map(Result::unwrap).map(|entry| {
            let path =
                Utf8Path::from_path(entry.path()).unwrap().strip_prefix(self.root()).unwrap().to_owned();
            let content =
                if entry.file_type().is_file() { fs::read(entry.path()).unwrap() } else { Vec::new() };
            (path, (path_mode(entry.path()), String::from_utf8_lossy(&content).into_owned()))
        });
        State {
            files: files.collect(),
            refs: self.git(&["for-each-ref"]),
            tracker: self.scratch.dump_beads().unwrap(),
        }
    }
}

/// `bd`'s answer, out of its envelope if it has one.
fn unwrapped(json: &str) -> Value {
    let mut answer: Value = serde_json::from_str(json).unwrap();
    answer.get_mut("data").map(Value::take).unwrap_or(answer)
}

fn path_mode(path: &std::path::Path) -> u32 {
    path.symlink_metadata().unwrap().permissions().mode()
}
