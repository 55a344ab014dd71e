//! Each fault once, with real processes on the real `bd`. The goal is the one reached in memory.

use std::env;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use pipeline_transition::rules::plan::Step;
use rustix::process::{Signal, getpid, kill_process};
use xtask::Rig;

use super::shims;
use super::shims::Victim;
use super::storage::Storage;
use super::trial::Trial;
use super::writers::Writer;
use crate::lab::{Call, Lab, Run, mirror};
use crate::memory::Store;
use crate::scenario::{App, BINARY, Reply};

/// Tells a copy of the test binary to run a command, and where in it to die.
const DEATH_WARRANT: &str = "CRASH_TEST_DEATH_WARRANT";

/// `this_test` is the calling test's full name, by which its copies are started.
pub fn try_each_fault(writer: Writer, this_test: &str) {
    if let Ok(warrant) = env::var(DEATH_WARRANT) {
        return run_and_die(&warrant);
    }
    let (app, lab, call) = stage(writer);
    let trial = Trial::in_memory(lab, call);
    trial.lab.restore(&trial.start);
    let mut bench = Bench { trial, app, cases: 0 };

    let mut writes_files = false;
    for (number, step) in bench.trial.steps.clone().iter().enumerate() {
        match (Victim::of(step), step) {
            (Some(victim), _) => {
                bench.try_faults_of(victim);
                writes_files |= !victim.is_bd();
            }
            (None, Step::ReadBead | Step::ReadLinks(_) | Step::ReadBrief(..)) => {}
            (None, _) => {
                for (side, moment) in [("before", 2 * number), ("after", 2 * number + 1)] {
                    bench.case(&format!("a kill {side} `{step}`"), |bench| {
                        bench.run_a_copy(this_test, moment)
                    });
                }
                writes_files = true;
            }
        }
    }
    if writes_files {
        bench.try_bad_storage();
    }
    println!("{} fault cases with real processes", bench.cases);
}

/// The goal is that of an undisturbed real run, since no command in this process can be given a forge.
pub fn try_each_fault_of_the_forge(writer: Writer) {
    let (app, lab, call) = stage(writer);
    let trial = Trial::new(lab, call, |lab, call| {
        let reply = Reply::new(&call.line, &shell(&app, call, "").output().unwrap());
        lab.tracker.restore(mirror::pull(&app));
        Run { reply: Some(reply), steps: Vec::new() }
    });
    assert_eq!(app.read("working/requests"), "request\n");

    let mut bench = Bench { trial, app, cases: 0 };
    bench.try_faults_of(Victim::OPENING_A_REQUEST);
    println!("{} fault cases with real processes", bench.cases);
}

/// Sets the writer's scene in a repository with the real `bd`.
pub fn stage(writer: Writer) -> (App, Lab, Call) {
    let app = App { scratch: Rig::shared().scratch().unwrap(), epic: String::new() };
    let lab = Lab::at(app.root());
    let call = writer(&lab);
    mirror::push(&app, &Store::new(), &lab.tracker.store());
    shims::install(&app);
    (app, lab, call)
}

/// The binary, started by a shell that runs `prelude` first.
pub fn shell(app: &App, call: &Call, prelude: &str) -> Command {
    let mut shell = app.scratch.command("sh");
    shell.args(["-c", &format!("{prelude}\nexec \"$0\" {} --json", call.line), BINARY]);
    shell.envs(call.session.iter().map(|id| ("CLAUDE_CODE_SESSION_ID", id)));
    shell
}

/// The beads of the trial's lab are a copy of the real ones.
struct Bench {
    trial: Trial,
    app: App,
    cases: usize,
}

impl Bench {
    fn try_faults_of(&mut self, victim: Victim) {
        for (fault, script) in victim.faults() {
            self.case(&format!("{fault} at `{victim}`"), |bench| {
                victim.strike(&bench.app, script, &mut bench.shell(""))
            });
        }
        self.case(&format!("a kill during `{victim}`, and a retry at once"), |bench| {
            bench.retry_beside_an_orphan(victim)
        });
    }

    fn case(&mut self, story: &str, strike: impl FnOnce(&Self) -> Output) {
        self.rewind();
        let output = strike(self);
        let reply = output.status.code().map(|_| self.reply(&output));
        self.observe();
        if let Some(scene) = self.trial.judge(story, &self.trial.start.state(), reply.as_ref()) {
            let reply = self.reply(&self.shell("").output().unwrap());
            self.observe();
            self.trial.judge_retry(story, &scene.state(), &reply);
        }
    }

    /// The retry must wait for the dead command's child, or it would not see that write and repeat it.
    fn retry_beside_an_orphan(&self, victim: Victim) -> Output {
        let go = self.app.sh(r#"go=$(mktemp -d)/go; mkfifo "$go"; echo "$go""#);
        let killed = victim.strike(&self.app, shims::ORPHAN, self.shell("").env("GO", &go));
        assert_eq!(killed.status.signal(), Some(Signal::KILL.as_raw()));

        let mut retry = self.shell("").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(retry.stderr.take().unwrap()).lines().map(Result::unwrap);
        let has_waited = said.any(|line| line.contains("release the lock"));
        std::fs::write(go, "\n").unwrap();

        let output = retry.wait_with_output().unwrap();
        assert!(has_waited && output.status.success(), "the retry did not wait and finish: {output:?}");
        output
    }

    fn try_bad_storage(&mut self) {
        for storage in Storage::ALL {
            self.case(&format!("{storage:?} storage"), |bench| {
                let output = storage.run(&bench.app, |prelude| bench.shell(prelude));
                let must_fail = bench.trial.steps.iter().any(|step| storage.stops(step));
                assert!(!(must_fail && output.status.success()), "{storage:?} never struck: {output:?}");
                output
            });
        }
    }

    /// The binary has no fail points, so a copy of this test runs the command in its place.
    fn run_a_copy(&self, this_test: &str, moment: usize) -> Output {
        let Call { session, line } = &self.trial.call;
        let mut copy = self.app.scratch.command(env::current_exe().unwrap());
        copy.args(["--include-ignored", "--exact", this_test])
            .env(DEATH_WARRANT, serde_json::json!([session, line, moment]).to_string());
        let output = copy.output().unwrap();
        assert_eq!(output.status.signal(), Some(Signal::KILL.as_raw()), "{output:?}");
        output
    }

    fn shell(&self, prelude: &str) -> Command {
        shell(&self.app, &self.trial.call, prelude)
    }

    fn reply(&self, output: &Output) -> Reply {
        Reply::new(&self.trial.call.line, output)
    }

    fn rewind(&mut self) {
        let Trial { lab, start, .. } = &self.trial;
        mirror::push(&self.app, &lab.tracker.store(), &start.beads);
        lab.restore(start);
        self.cases += 1;
    }

    fn observe(&self) {
        self.trial.lab.tracker.restore(mirror::pull(&self.app));
    }
}

/// Moments count from zero, two to a step: before it and after it.
fn run_and_die(warrant: &str) {
    let (session, line, fatal): (Option<String>, String, usize) = serde_json::from_str(warrant).unwrap();
    let moment = AtomicUsize::new(0);
    let tick = move || {
        if moment.fetch_add(1, Ordering::Relaxed) == fatal {
            kill_process(getpid(), Signal::KILL).unwrap();
        }
    };
    let answer = Call { session, line }.invocation(".".into()).answer(|workspace| {
        workspace.interceptor = Some(Arc::new(move |_, take| {
            tick();
            take().map(|()| tick())
        }));
    });
    panic!("the command outlived its moment: {answer:?}");
}
