//! `run` with the real agents. The test plays the person and the model.

mod baggage;
mod confinement;
mod failures;
mod flow;
mod other_agents;
mod toolchains;
mod transcript;
mod turn;

use std::fs::{self, File};
use std::ops::Deref;
use std::process::{Child, Command, Output};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use camino::Utf8PathBuf;
use pipeline_transition::sys::waiting::wait_until;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use xtask::harnesses::{Harness, Harnesses, Request, Step};

use self::turn::Turn;
use crate::scenario::{App, Reply};

/// Only a hung agent takes this long.
const PATIENCE: Duration = Duration::from_secs(180);

/// With no review, a task that is not ticked would be a concern.
const TICKED_PLAN: &str = "## Summary\nS.\n## Changes\nC.\n## Validation\nV.\n## Tasks\n- [x] Do it\n";

/// A repository that delivers to its own `main`, with one campaign that waits for `init`.
pub struct Project {
    pub harnesses: Harnesses,
    pub id: String,
    app: App,
}

/// A `run` in the background, which ends with the test.
pub struct Runner {
    child: Child,
    requests: Receiver<(Request, Sender<Step>)>,
    stdout: Utf8PathBuf,
    stderr: Utf8PathBuf,
}

impl Project {
    /// It has the `quick` walk, and none of our hooks.
    pub fn quick(harness: Harness) -> Self {
        let app = App::new();
        let harnesses = Harnesses::start(&app.scratch).unwrap();
        Self::new(app, harnesses, harness.program(), "quick")
    }

    pub fn new(app: App, harnesses: Harnesses, agent: &str, walk: &str) -> Self {
        app.policy("agent", agent);
        app.policy("delivery", "local");
        let handoff = app.handoff("continue", &format!("--create --walk {walk}"));
        Self { id: app.producer().ok(&handoff).text("campaign"), harnesses, app }
    }

    /// Takes the campaign as far as an approved plan, by hand.
    pub fn planned(self) -> Self {
        self.consumer().ok(&format!("init {}", self.id));
        self.write(self.artifact("prp.md"), TICKED_PLAN);
        self.approve();
        self
    }

    pub fn approve(&self) {
        self.person().ok(&format!("approve {}", self.id));
    }

    /// The absolute path of a file in the campaign's folder.
    pub fn artifact(&self, name: &str) -> String {
        self.root().join(self.campaign(&self.id).artifact(name)).into()
    }

    pub fn command(&self, flags: &str) -> Command {
        let mut command = self.harnesses.command("pipeline-transition");
        command.arg("run").args(flags.split_whitespace());
        command
    }

    pub fn start(&self, mut command: Command) -> Runner {
        let (sender, requests) = mpsc::channel();
        self.harnesses.script(move |request| {
            let (answer, step) = mpsc::channel();
            let _ = sender.send((request.clone(), answer));
            step.recv().unwrap_or(Step::Status(400))
        });
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.scratch.outside().join(name));
        command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        Runner { child: command.spawn().unwrap(), requests, stdout, stderr }
    }

    /// The record of each attempt's end.
    pub fn attempts(&self) -> Vec<Value> {
        let log = self.person().ok(&format!("log {}", self.id));
        log.list("records").iter().filter(|record| record["ending"].is_string()).cloned().collect()
    }
}

impl Deref for Project {
    type Target = App;

    fn deref(&self) -> &App {
        &self.app
    }
}

impl Runner {
    /// Waits until an agent is started, for `stage`.
    #[track_caller]
    pub fn turn(&mut self, stage: &str) -> Turn<'_> {
        let turn = Turn::new(self);
        assert!(turn.prompt().contains(&format!("Stage     {stage}\n")), "not {stage}:\n{}", turn.first);
        turn
    }

    #[track_caller]
    fn next_request(&mut self) -> (Request, Sender<Step>) {
        let mut next = None;
        wait_until(PATIENCE, || {
            next = self.requests.try_recv().ok();
            next.is_some() || self.has_exited()
        });
        let Some(next) = next else { panic!("the model is not called:\n{}", self.log()) };
        next
    }

    #[track_caller]
    pub fn says(&mut self, words: &str) {
        self.wait_for(|runner| runner.log().contains(words));
    }

    /// Waits for the end of a `run --json`, and checks where that leaves the campaign.
    #[track_caller]
    pub fn ends(mut self, outcome: &str) -> Reply {
        self.wait_for(Self::has_exited);
        let status = self.child.wait().unwrap();
        let [stdout, stderr] = [&self.stdout, &self.stderr].map(|file| fs::read(file).unwrap());
        let reply = Reply::new("run", &Output { status, stdout, stderr });
        assert_eq!(reply["campaigns"][0]["outcome"], outcome, "{reply}");
        reply
    }

    /// The model must not be called meanwhile.
    #[track_caller]
    fn wait_for(&mut self, condition: impl Fn(&mut Self) -> bool) {
        wait_until(PATIENCE, || {
            if let Ok((request, _)) = self.requests.try_recv() {
                panic!("the model is called again:\n{request}\n{}", self.log());
            }
            condition(self) || self.has_exited()
        });
        assert!(condition(self), "{}", self.log());
    }

    fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    fn log(&self) -> String {
        [&self.stdout, &self.stderr].map(|file| fs::read_to_string(file).unwrap()).concat()
    }
}

impl Drop for Runner {
    /// After TERM, it exits only once its agent has.
    fn drop(&mut self) {
        if !self.has_exited() {
            let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
            let _ = self.child.wait();
        }
    }
}
