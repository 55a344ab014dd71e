//! `run`, with real processes, the real `bd` and a scripted agent.

mod answers;
mod base;
mod blockers;
mod clones;
mod commits;
mod cost;
mod flow;
mod harness;
mod kills;
mod left_behind;
mod limits;
mod options;
mod outages;
mod prompts;
pub mod sharing;
mod side_by_side;
mod upheaval;

use std::fs::{self, File};
use std::ops::Deref;
use std::process::{Child, ExitStatus};
use std::time::Duration;

use camino::Utf8PathBuf;
use pipeline_transition::sys::waiting::wait_until;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::Value;

use crate::scenario::{App, PRP, Reply, draft};

const PATIENCE: Duration = Duration::from_secs(180);

/// A repository that delivers to its own `main`, and whose agent is `agent.sh`.
pub struct Project(App);

/// A `run` in the background, which ends with the test.
pub struct Runner {
    child: Child,
    log: Utf8PathBuf,
}

impl Project {
    pub fn new() -> Self {
        Self::of(App::new())
    }

    pub fn of(app: App) -> Self {
        let project = Self(app);
        project.write(project.note("agent.sh"), include_str!("agent.sh"));
        project.policy("command.scripted", &project.agent_command());
        project.policy("agent", "scripted");
        project.policy("delivery", "local");
        project
    }

    fn agent_command(&self) -> String {
        format!("NOTES='{}' sh '{}'", self.scratch.outside(), self.note("agent.sh"))
    }

    /// A file that the test and the agent share.
    pub fn note(&self, name: &str) -> Utf8PathBuf {
        self.scratch.outside().join(name)
    }

    /// `occasion` is `STAGE` or `STAGE-N`. A script that runs git stands in for a person too, and so may
    /// write the checkout.
    pub fn script(&self, occasion: &str, script: &str) {
        if script.contains("git ") {
            for path in [".", ".git"] {
                self.git(&["config", "--add", "pipeline-transition.sandbox.write", path]);
            }
        }
        self.write(self.note(occasion), script);
    }

    /// Shell for an agent: meanwhile, the person makes a `change` on main.
    pub fn commits_on_main(&self, change: &str) -> String {
        format!("(cd '{}'; {change}; git add ./*.txt; git commit -qm Theirs)", self.root())
    }

    /// A new campaign that waits for `init`. `flags` are more for `handoff`.
    pub fn hand_off(&self, name: &str, flags: &str) -> String {
        let brief = format!("working/grills/{name}.md");
        self.write(&brief, draft(name));
        let line =
            format!("handoff --decision continue --brief {brief} --parent {} --create {flags}", self.epic);
        self.producer().ok(&line).text("campaign")
    }

    /// The same, with its plan approved.
    pub fn planned(&self, name: &str, flags: &str) -> String {
        let brief = format!("working/grills/{name}.md");
        self.write(&brief, draft(name));
        let id = self.entered(&brief, flags);
        // With no review, an unticked task would be a concern.
        let plan = if flags.contains("quick") { PRP.replace("[ ]", "[x]") } else { PRP.to_owned() };
        self.write(self.campaign(&id).artifact("prp.md"), plan);
        self.person().ok(&format!("approve {id}"));
        id
    }

    /// Runs one campaign, and checks where that leaves it.
    #[track_caller]
    pub fn runs(&self, flags: &str, outcome: &str, code: &str) -> Reply {
        let reply = self.person().run(&format!("run {flags}"));
        let campaign = &reply["campaigns"][0];
        assert_eq!(
            (campaign["outcome"].as_str(), campaign["code"].as_str().unwrap_or_default()),
            (Some(outcome), code),
            "{reply}"
        );
        reply
    }

    pub fn spawn(&self, flags: &str) -> Runner {
        let log = self.note(&format!("log-{}", fastrand::u32(..)));
        let file = File::create(&log).unwrap();
        let child = self
            .person()
            .command(&format!("run {flags}"))
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .spawn();
        Runner { child: child.unwrap(), log }
    }

    /// The campaign, stage, session and model of each start of the agent.
    pub fn starts(&self) -> Vec<[String; 4]> {
        let starts = fs::read_to_string(self.note("starts")).unwrap_or_default();
        starts
            .lines()
            .map(|line| line.split(' ').map(str::to_owned).collect::<Vec<_>>().try_into().unwrap())
            .collect()
    }

    pub fn stages_started(&self, id: &str) -> Vec<String> {
        self.starts()
            .into_iter()
            .filter(|[campaign, ..]| campaign == id)
            .map(|[_, stage, ..]| stage)
            .collect()
    }

    pub fn prompt(&self, id: &str, occasion: &str) -> String {
        self.read(self.note(&format!("prompt-{id}-{occasion}")))
    }

    pub fn records(&self, id: &str) -> Vec<Value> {
        self.person().ok(&format!("log {id}")).list("records").to_vec()
    }

    pub fn endings(&self, id: &str) -> Vec<String> {
        self.records(id).iter().filter_map(|record| Some(record["ending"].as_str()?.to_owned())).collect()
    }

    /// Waits for the agent's `hang`, and gives its process and its child's.
    #[track_caller]
    pub fn hanging(&self) -> Vec<Pid> {
        let file = self.note("pids");
        assert!(wait_until(PATIENCE, || file.exists()), "nothing hangs");
        let pids = self
            .read(&file)
            .split_whitespace()
            .map(|pid| Pid::from_raw(pid.parse().unwrap()).unwrap())
            .collect();
        fs::remove_file(file).unwrap();
        pids
    }
}

impl Deref for Project {
    type Target = App;

    fn deref(&self) -> &App {
        &self.0
    }
}

impl Runner {
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub fn says(&self, words: &str) {
        assert!(wait_until(PATIENCE, || self.log().contains(words)), "no {words:?} in:\n{}", self.log());
    }

    pub fn signal(&mut self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self.wait();
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        assert!(
            wait_until(PATIENCE, || self.child.try_wait().unwrap().is_some()),
            "still going:\n{}",
            self.log()
        );
        self.child.wait().unwrap()
    }

    /// The most memory that it has had, in KiB.
    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok())
            .unwrap()
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[track_caller]
pub fn assert_gone(pids: &[Pid]) {
    assert!(
        wait_until(PATIENCE, || pids.iter().all(|pid| test_kill_process(*pid).is_err())),
        "{pids:?} live on"
    );
}
