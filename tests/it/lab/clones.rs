//! Three clones that share campaigns through one remote and one tracker, each with its own clock.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use assert_cmd::Command;
use camino::Utf8PathBuf;
use jiff::SignedDuration;
use pipeline_transition::model::campaign::EPIC;
use pipeline_transition::workspace::Workspace;

use super::git::SETTINGS;
use super::{Call, Lab, Ledger};
use crate::memory::Memory;
use crate::scenario::{MANIFEST, Reply, draft};

const NAMES: [&str; 3] = ["laptop", "box", "teammate"];
const REMOTE: &str = "origin.git";
const AWAY: &str = "away.git";
const HOOK: &str = "hooks/reference-transaction";

pub struct Clones {
    /// The folder around them all, so that one snapshot has everything.
    pub lab: Lab,
    pub members: [Member; 3],
}

#[derive(Clone)]
pub struct Member {
    pub name: &'static str,
    pub root: Utf8PathBuf,
    pub tracker: Memory,
    pub hours_ahead: i64,
}

impl Clones {
    /// Their agent is `run/agent.sh`, and their verifier fails on `bad.txt`.
    pub fn new() -> Self {
        let lab = Lab::new();
        let (remote, notes) = (lab.root.join(REMOTE), lab.root.join("notes"));
        lab.tracker.add("Search", EPIC, None);
        lab.write("notes/agent.sh", include_str!("../run/agent.sh"));
        lab.git(&["init", "--bare", "--template=", "--initial-branch=main", REMOTE]);
        lab.git(&["-C", REMOTE, "config", "core.hooksPath", lab.root.join("hooks").as_str()]);
        lab.git(&["-C", REMOTE, "config", "receive.autogc", "false"]);
        let policy = format!(
            "[pipeline-transition]\nshare = true\ndelivery = push\nagent = scripted\nmax-attempts = 20\n\
             [pipeline-transition \"command\"]\nscripted = NOTES='{notes}' sh '{notes}/agent.sh'\n\
             [pipeline-transition \"sandbox\"]\nwrite = {notes}\n\
             [pipeline-transition \"verifier\"]\ntest = {}\n",
            Ledger::verifier(&notes)
        );
        let members = NAMES.map(|name| {
            lab.git(&["clone", "--template=", remote.as_str(), name]);
            let config = format!("{name}/.git/config");
            lab.write(&config, &(lab.read(&config) + SETTINGS + &policy));
            if name == NAMES[0] {
                lab.commit(name, MANIFEST, "entry_stage: create-prp\n");
                lab.git(&["-C", name, "push", "--set-upstream", "origin", "HEAD:main"]);
            }
            Member { name, root: lab.root.join(name), tracker: lab.tracker.clone(), hours_ahead: 0 }
        });
        Self { lab, members }
    }

    pub fn ledger(&self) -> Ledger {
        Ledger::new(&self.lab.root.join(REMOTE), &self.lab.root.join("notes"))
    }

    /// Writes a draft in `member`, and returns the command that hands it off.
    pub fn draft(&self, member: &Member, name: &str, flags: &str) -> Call {
        let brief = format!("working/grills/{name}.md");
        self.lab.write(member.root.join(&brief), &draft(name));
        let line = format!("handoff --decision continue --brief {brief} --parent app-1 --create {flags}");
        Call::by("producer", line)
    }

    /// What the agent does on `occasion`, which is `STAGE` or `STAGE-N`.
    pub fn script(&self, occasion: &str, script: &str) {
        self.lab.write(format!("notes/{occasion}"), script);
    }

    pub fn remote_is_up(&self) -> bool {
        self.lab.root.join(REMOTE).exists()
    }

    pub fn set_remote_up(&self, is_up: bool) {
        match (self.remote_is_up(), is_up) {
            (true, false) => self.lab.rename(REMOTE, AWAY),
            (false, true) => self.lab.rename(AWAY, REMOTE),
            _ => {}
        }
    }

    /// Returns a function that takes the remote down, for another thread.
    pub fn outage(&self) -> impl Fn() + Send + Sync + use<> {
        let root = self.lab.root.clone();
        move || drop(fs::rename(root.join(REMOTE), root.join(AWAY)))
    }

    /// Returns a function after which the remote dies once it has stored a push, and before it says so.
    pub fn lost_answer(&self, stays_down: bool) -> impl Fn() + Send + Sync + use<> {
        let root = self.lab.root.clone();
        let outage = if stays_down { format!("mv '{root}/{REMOTE}' '{root}/{AWAY}'") } else { String::new() };
        let script = format!("#!/bin/sh\n[ $1 = committed ] || exit 0\nrm \"$0\"\n{outage}\nkill -9 $PPID\n");
        move || {
            fs::create_dir_all(root.join("hooks")).unwrap();
            fs::write(root.join(HOOK), &script).unwrap();
            fs::set_permissions(root.join(HOOK), Permissions::from_mode(0o755)).unwrap();
        }
    }

    pub fn will_lose_an_answer(&self) -> bool {
        self.lab.root.join(HOOK).exists()
    }
}

impl Member {
    pub fn answer(&self, call: &Call, adjust: impl FnOnce(&mut Workspace)) -> Reply {
        call.answer(&self.root, |workspace| {
            workspace.tracker = Arc::new(self.tracker.clone());
            workspace.repo.clock_offset = SignedDuration::from_hours(self.hours_ahead);
            adjust(workspace);
        })
    }

    #[track_caller]
    pub fn ok(&self, call: &Call) -> Reply {
        let reply = self.answer(call, |_| {});
        assert_eq!(reply.exit, 0, "in {}: {reply}", self.name);
        reply
    }
}

/// Has a copy of the test binary run `test`, since `run` prints past the test harness's capture.
pub fn in_a_copy(test: impl FnOnce()) {
    const MARK: &str = "TEST_IS_A_COPY";
    if std::env::var_os(MARK).is_some() {
        return test();
    }
    let mut copy = Command::new(std::env::current_exe().unwrap());
    copy.args(["--include-ignored", "--show-output", "--exact", std::thread::current().name().unwrap()]);
    let output = copy.env(MARK, "1").env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    println!("{printed}");
    assert!(printed.contains("ok. 1 passed"), "the copy failed, with {}", output.status);
}
