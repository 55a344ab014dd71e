//! Lining real processes up, so that a race is run every time and not only on a lucky day.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use pipeline_transition::sys::lock::Lock;
use pipeline_transition::workspace::Repo;
use rustix::fs::{Mode, OFlags};

use crate::scenario::{App, Caller, Campaign, Reply};

/// A command that has been started.
pub struct Runner {
    line: String,
    child: Child,
}

impl Runner {
    fn start(caller: &Caller<'_>, line: &str) -> Self {
        let mut command = caller.command(&format!("{line} --json --lock-timeout 600"));
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { line: line.to_owned(), child }
    }

    /// Returns once the command waits for a lock.
    pub fn waiting(caller: &Caller<'_>, line: &str) -> Self {
        Self::waiting_for("another writer", caller, line)
    }

    pub fn waiting_for(holder: &str, caller: &Caller<'_>, line: &str) -> Self {
        let mut runner = Self::start(caller, line);
        runner.expect_to_wait_for(holder);
        runner
    }

    fn expect_to_wait_for(&mut self, holder: &str) {
        let mut said = BufReader::new(self.child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        assert!(said.any(|line| line.contains(holder)), "`{}` did not wait", self.line);
    }

    pub fn finish(self) -> Reply {
        Reply::new(&self.line, &self.child.wait_with_output().unwrap())
    }
}

/// Holds the lock until every entrant waits for it. Whatever one reads before that is stale for all but the first.
pub fn race<const N: usize>(app: &App, entrants: [(Caller<'_>, String); N]) -> [Reply; N] {
    let lock =
        Lock::acquire(&Repo::discover(app.root()).unwrap().lock_file(), "the lock", Duration::ZERO).unwrap();
    let mut runners = entrants.map(|(caller, line)| Runner::start(&caller, &line));
    runners.iter_mut().for_each(|runner| runner.expect_to_wait_for("another writer"));
    drop(lock);
    runners.map(Runner::finish)
}

/// A shell command that stands still for as long as the test holds its caller.
pub const HALT: &str = r#"[ -z "$GATE" ] || read -r _ <"$GATE" || true"#;

/// A command that stands at a [`HALT`].
pub struct Held {
    runner: Runner,
    gate: File,
}

impl Held {
    /// Returns once the command has come to its halt.
    pub fn start(app: &App, caller: Caller<'_>, line: &str) -> Self {
        let gate = app.sh(&format!(
            "gate=$(mktemp -d {}/XXXXXX)/gate; mkfifo $gate; echo $gate",
            app.scratch.outside()
        ));
        let mut runner = Runner::start(&caller.env("GATE", &gate), line);
        let deadline = Instant::now() + Duration::from_secs(300);
        loop {
            assert!(Instant::now() < deadline, "`{line}` never came to its halt");
            // This opens only once there is a reader. A blocking open would hang if none ever came.
            match rustix::fs::open(&gate, OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())
            {
                Ok(gate) => return Self { runner, gate: gate.into() },
                Err(_) if runner.child.try_wait().unwrap().is_some() => {
                    panic!("no halt: {}", runner.finish())
                }
                Err(_) => std::thread::sleep(Duration::from_millis(5)),
            }
        }
    }

    pub fn release(self) -> Reply {
        drop(self.gate);
        self.runner.finish()
    }
}

/// The one reply that changed something. Each other one is a refusal with the problem `code`.
#[track_caller]
pub fn sole_winner<'a>(replies: &'a [Reply], code: &str) -> (usize, &'a Reply) {
    let (winners, losers): (Vec<_>, Vec<_>) =
        replies.iter().enumerate().partition(|(_, reply)| reply.exit == 0);
    for (_, loser) in losers {
        assert!(loser.exit == 1 && loser.codes().contains(&code), "{loser}");
    }
    assert_eq!(winners.len(), 1, "{}", replies.iter().map(Reply::to_string).collect::<String>());
    winners[0]
}

/// How many changed something. All must have succeeded.
pub fn changes(replies: &[Reply]) -> usize {
    replies.iter().for_each(|reply| assert_eq!(reply.exit, 0, "{reply}"));
    replies.iter().filter(|reply| reply["changed"] == true).count()
}

/// The operation of each audit record.
pub fn trail(campaign: &Campaign<'_>) -> Vec<String> {
    let bead = campaign.app.show(&campaign.id);
    let records = (1..).map_while(|number| bead["metadata"][format!("pipeline.audit.{number:04}")].as_str());
    let records = records.map(|text| serde_json::from_str::<serde_json::Value>(text).unwrap());
    records.map(|record| record["operation"].as_str().unwrap().to_owned()).collect()
}
