//! Commands run inside the test's own process, on real files and a tracker in memory.
//!
//! That is quick enough to try every fault at every step, and the whole scene can be saved and put back.

mod clones;
mod faults;
mod git;
mod ledger;
pub mod mirror;
mod snapshot;

use std::cell::RefCell;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Output};
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
pub use clones::{Clones, Member, in_a_copy};
pub use faults::{Fault, Schedule, inject};
pub use git::REMOTE;
pub use ledger::{Decision, Ledger};
use pipeline_transition::cli;
use pipeline_transition::cli::Invocation;
use pipeline_transition::model::campaign::Event;
use pipeline_transition::rules::plan::{Plan, Step};
use pipeline_transition::sys::process::keeper;
use pipeline_transition::text::terminal::Terminal;
use pipeline_transition::verify::checkout::pool;
use pipeline_transition::workspace::{Workspace, stamp};
pub use snapshot::{Snapshot, State};
use tempfile::TempDir;

use crate::memory::Memory;
use crate::scenario::Reply;

/// A command line, and who types it.
#[derive(Clone, Debug)]
pub struct Call {
    /// `None` for a person.
    pub session: Option<String>,
    pub line: String,
}

impl Call {
    pub fn by(session: &str, line: impl Into<String>) -> Self {
        Self { session: Some(session.to_owned()), line: line.into() }
    }

    pub fn by_person(line: impl Into<String>) -> Self {
        Self { session: None, line: line.into() }
    }

    pub fn invocation(&self, folder: &Utf8Path) -> Invocation {
        keeper::set_binary(crate::scenario::BINARY);
        pool::set_cache_folder(env!("CARGO_TARGET_TMPDIR"));
        let words = shlex::split(&format!("pipeline-transition {} --json", self.line)).unwrap();
        Invocation {
            args: words.into_iter().map(Into::into).collect(),
            cwd: folder.to_owned(),
            caller: cli::caller(
                |name| self.session.clone().filter(|_| name == "CLAUDE_CODE_SESSION_ID"),
                true,
            ),
            terminal: Terminal::default(),
        }
    }

    fn answer(&self, folder: &Utf8Path, adjust: impl FnOnce(&mut Workspace)) -> Reply {
        let answer = self.invocation(folder).answer(adjust);
        let status = ExitStatus::from_raw((answer.exit as i32) << 8);
        Reply::new(&self.line, &Output { status, stdout: answer.stdout.into(), stderr: answer.stderr.into() })
    }
}

/// What came of a run with faults in it.
pub struct Run {
    /// `None` if it was killed.
    pub reply: Option<Reply>,
    /// Every step that it began, those of a rollback included.
    pub steps: Vec<Step>,
}

pub struct Lab {
    pub root: Utf8PathBuf,
    pub tracker: Memory,
    /// The records that `run` would add to each move.
    policy: RefCell<Vec<(String, String)>>,
    _folder: Option<TempDir>,
}

impl Lab {
    /// An empty folder with just enough of a `.git` to be taken for a repository.
    pub fn new() -> Self {
        // In memory where the system offers that: on a disk, `fsync` would take most of the time.
        let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
        let root = Utf8PathBuf::try_from(folder.path().canonicalize().unwrap()).unwrap();
        let lab = Self { _folder: Some(folder), ..Self::at(&root) };
        lab.write(".git/HEAD", "ref: refs/heads/main\n");
        for folder in ["objects", "refs"] {
            fs::create_dir(root.join(".git").join(folder)).unwrap();
        }
        lab
    }

    /// In a repository that the caller owns.
    pub fn at(root: &Utf8Path) -> Self {
        let policy = [("user.name", "Test"), ("user.email", "test@example.com")]
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .to_vec()
            .into();
        Self { root: root.to_owned(), tracker: Memory::default(), policy, _folder: None }
    }

    pub fn run(&self, call: &Call) -> Reply {
        self.answer(call, |_| {})
    }

    #[track_caller]
    pub fn ok(&self, call: &Call) -> Reply {
        let reply = self.run(call);
        assert_eq!(reply.exit, 0, "{reply}");
        reply
    }

    pub fn run_with(&self, call: &Call, schedule: &Schedule) -> Run {
        faults::inject(schedule, &self.tracker, |injector| self.answer(call, injector))
    }

    /// Appends one of the records that only `run` writes.
    pub fn record(&self, campaign: &str, event: Event) {
        self.answer(&Call::by_person("status"), |workspace| {
            let (mut writer, observed) = workspace.lock_and_observe(&campaign.parse().unwrap()).unwrap();
            let campaign = &observed.facts.campaign;
            let change = campaign.append(&campaign.record(event, &stamp(None, observed.policy)));
            writer.apply(Plan::on(campaign, Vec::new()).update(change)).unwrap();
        });
    }

    fn answer(&self, call: &Call, adjust: impl FnOnce(&mut Workspace)) -> Reply {
        call.answer(&self.root, |workspace| {
            workspace.tracker = Arc::new(self.tracker.clone());
            let config = fs::read_to_string(self.root.join(".git/config")).unwrap_or_default();
            let epic = registered_epic(&config).map(|id| ("pipeline-transition.epic".to_owned(), id));
            workspace.policy = Ok(self.policy.borrow().iter().cloned().chain(epic).collect()).into();
            adjust(workspace);
        })
    }

    pub fn write(&self, path: impl AsRef<Utf8Path>, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} has no {old:?}");
        self.write(path, &text.replacen(old, new, 1));
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.root.join(from), self.root.join(to)).unwrap();
    }
}

/// The one setting that a command in a lab writes for itself.
fn registered_epic(git_config: &str) -> Option<String> {
    git_config.lines().find_map(|line| line.strip_prefix("\tepic = ")).map(str::to_owned)
}
