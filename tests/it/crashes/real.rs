//! Each fault once, with real processes on the real `bd`. The goal is the one reached in memory.

use std::cell::Cell;
use std::env;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output, Stdio};

use pipeline_transition::rules::plan::Step;
use rustix::process::{Signal, getpid, kill_process};
use xtask::Rig;

use super::mirror;
use super::storage::Storage;
use super::trial::Trial;
use super::writers::Writer;
use crate::lab::{Call, Lab};
use crate::scenario::{App, BINARY, Reply};

/// What a shim does in place of one `bd` write. Once `$SHIM/down` exists, every call fails.
const BD_FAULTS: [(&str, &str); 6] = [
    ("a failure", "exit 1"),
    ("a lost reply", r#""$BD" "$@" >/dev/null; exit 1"#),
    ("an outage after it", r#""$BD" "$@" >/dev/null; touch "$SHIM/down"; exit 1"#),
    ("no store", r#"echo '{"id":"app-1.99","status":"open"}'"#),
    ("a kill before it", "kill -9 $PPID"),
    ("a kill after it", r#""$BD" "$@" >/dev/null; kill -9 $PPID"#),
];

/// The write goes on after its parent is dead, but only once the test says so.
const ORPHAN: &str = r#"kill -9 $PPID; read -r _ <"$SHIM/go"; exec "$BD" "$@" >/dev/null 2>&1"#;

/// Tells a copy of the test binary to run a command, and where in it to die.
const DEATH_WARRANT: &str = "CRASH_TEST_DEATH_WARRANT";

/// `this_test` is the calling test's full name, by which its copies are started.
pub fn try_each_fault(writer: Writer, this_test: &str) {
    if let Ok(warrant) = env::var(DEATH_WARRANT) {
        return run_and_die(&warrant);
    }
    let mut bench = Bench::new(writer);
    let steps = bench.trial.steps.clone();
    let is_bd_write = |step: &Step| matches!(step, Step::Create(_) | Step::Update(_));
    let is_read = |step: &Step| matches!(step, Step::ReadBead | Step::ReadLinks(_) | Step::ReadBrief(..));

    for (number, step) in steps.iter().filter(|step| is_bd_write(step)).enumerate() {
        for (fault, script) in BD_FAULTS {
            bench.case(&format!("{fault} at `{step}`"), |bench| bench.run_with_shim(number, script));
        }
        bench.retry_beside_an_orphan(number, step);
    }

    let local = steps.iter().enumerate().filter(|(_, step)| !is_bd_write(step) && !is_read(step));
    for (number, step) in local.clone() {
        for (side, moment) in [("before", 2 * number), ("after", 2 * number + 1)] {
            bench.case(&format!("a kill {side} `{step}`"), |bench| bench.run_a_copy(this_test, moment));
        }
    }
    if local.count() > 0 {
        bench.try_bad_storage();
    }
    println!("{} fault cases with real processes", bench.cases);
}

struct Bench {
    trial: Trial,
    app: App,
    cases: usize,
}

impl Bench {
    fn new(writer: Writer) -> Self {
        let app = App { scratch: Rig::shared().scratch().unwrap(), epic: String::new() };
        let trial = Trial::new(Lab::at(app.root()), writer);
        // From here on, the lab's beads are a copy of the real ones.
        trial.lab.tracker.restore(Default::default());
        Self { trial, app, cases: 0 }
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

    /// The retry must wait for the dead command's `bd`, or it would not see that write and repeat it.
    fn retry_beside_an_orphan(&mut self, number: usize, step: &Step) {
        let go = self.app.scratch.outside().join("go");
        self.app.sh(&format!("rm -f '{go}'; mkfifo '{go}'"));
        self.case(&format!("a kill during `{step}`, and a retry at once"), |bench| {
            assert_eq!(bench.run_with_shim(number, ORPHAN).status.signal(), Some(Signal::KILL.as_raw()));
            let mut retry = bench.shell("").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            let mut said = BufReader::new(retry.stderr.take().unwrap()).lines().map(Result::unwrap);
            let has_waited = said.any(|line| line.contains("release the lock"));
            std::fs::write(&go, "\n").unwrap();

            let output = retry.wait_with_output().unwrap();
            assert!(has_waited && output.status.success(), "the retry did not wait and finish: {output:?}");
            output
        });
    }

    fn try_bad_storage(&mut self) {
        for storage in Storage::ALL {
            self.case(&format!("{storage:?} storage"), |bench| {
                // The tracker's storage is not ours.
                bench.app.shim_bd(r#"ulimit -S -f unlimited; exec "$BD" "$@""#);
                let output = storage.run(&bench.app, |prelude| bench.shell(prelude));
                bench.app.unshim_bd();
                let must_fail = bench.trial.steps.iter().any(|step| storage.stops(step));
                assert!(!(must_fail && output.status.success()), "{storage:?} never struck: {output:?}");
                output
            });
        }
    }

    /// Runs the command with `fault` in place of the `bd` write of that number.
    fn run_with_shim(&self, number: usize, fault: &str) -> Output {
        let shim = self.app.scratch.outside();
        std::fs::write(shim.join("writes"), "0").unwrap();
        self.app.shim_bd(&format!(
            r#"[ -e "$SHIM/down" ] && exit 1
            case $1 in create | update)
                read -r number <"$SHIM/writes"
                echo $((number + 1)) >"$SHIM/writes"
                if [ "$number" = {number} ]; then touch "$SHIM/struck"; {fault}; exit; fi
            esac
            exec "$BD" "$@""#
        ));
        let output = self.shell("").output().unwrap();
        self.app.unshim_bd();
        std::fs::remove_file(shim.join("struck")).expect("the fault never struck");
        std::fs::remove_file(shim.join("down")).ok();
        output
    }

    /// The binary has no fail points, so a copy of this test runs the command in its place.
    fn run_a_copy(&self, this_test: &str, moment: usize) -> Output {
        let Call { session, line } = &self.trial.call;
        let mut copy = self.app.scratch.command(env::current_exe().unwrap());
        copy.args(["--exact", this_test])
            .env(DEATH_WARRANT, serde_json::json!([session, line, moment]).to_string());
        let output = copy.output().unwrap();
        assert_eq!(output.status.signal(), Some(Signal::KILL.as_raw()), "{output:?}");
        output
    }

    /// The binary, started by a shell that runs `prelude` first.
    fn shell(&self, prelude: &str) -> Command {
        let Call { session, line } = &self.trial.call;
        let mut shell = self.app.scratch.command("sh");
        shell.args(["-c", &format!("{prelude}\nexec \"$0\" {line} --json"), BINARY]);
        shell.envs(session.iter().map(|id| ("CLAUDE_CODE_SESSION_ID", id)));
        shell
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
    let moment = Cell::new(0);
    let tick = move || {
        if moment.replace(moment.get() + 1) == fatal {
            kill_process(getpid(), Signal::KILL).unwrap();
        }
    };
    let answer = Call { session, line }.invocation(".".into()).answer(|world| {
        world.interceptor = Some(Box::new(move |_, take| {
            tick();
            take().map(|()| tick())
        }));
    });
    panic!("the command outlived its moment: {answer:?}");
}
