//! Three workers with real processes, which are killed and stopped at random while a person decides.
//!
//! The seed chooses the signals and the delays. What each one strikes also depends on the machine.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};

use super::sharing::Team;
use super::{PATIENCE, Runner};
use crate::lab::{Decision, Ledger, mirror};

const CAMPAIGNS: usize = 5;
const MAX_ROUNDS: usize = 60;
const MAX_EPISODES: u64 = 6;

struct Worker {
    clone: Utf8PathBuf,
    runner: Runner,
    is_stopped: bool,
}

#[test]
#[ignore = "slow; `make test-crowd` runs it"]
fn workers_that_are_killed_and_stopped_keep_one_trail() {
    let first = std::env::var("SIMULATION_SEED").map_or(0, |seed| seed.parse().unwrap());
    // By chance, an episode may end before each of these has happened.
    let has_met_all = |seed| {
        let tally = episode(seed);
        ["SIGKILL", "SIGSTOP", "takeovers"].iter().all(|what| tally.get(what) > Some(&0))
    };
    assert!((first..first + MAX_EPISODES).any(has_met_all));
}

/// Checks every invariant, and counts what happened.
fn episode(seed: u64) -> BTreeMap<&'static str, u64> {
    let (team, mut dice, mut tally) = (Team::new("push"), Rng::with_seed(seed), BTreeMap::<_, u64>::new());
    team.policy("verifier.test", &Ledger::verifier(team.scratch.outside()));
    team.policy("max-attempts", "20");
    team.policy("jobs", "2");
    team.script("implement-1", r#"build; ask "Sure of $n?""#);
    team.script("implement", "sleep 0.3; build");
    let mut ledger = Ledger::new(&team.root().join("../origin.git"), team.scratch.outside());
    let ids = Vec::from_iter((0..CAMPAIGNS).map(|number| team.planned(&format!("feature-{number}"))));
    let start = |clone: &Utf8PathBuf| team.spawn_at(clone, "--all --everyone");
    let mut workers = ["first", "second", "third"].map(|name| {
        let clone = team.join(name);
        Worker { runner: start(&clone), clone, is_stopped: false }
    });

    let (mut round, mut calm_since) = (0, None);
    loop {
        round += 1;
        sleep(Duration::from_millis(dice.u64(100..1200)));
        ledger.check(&mirror::pull(&team));
        let unfinished = Vec::from_iter(ids.iter().filter(|id| ledger.campaigns[*id].stage() != "done"));
        let Some(id) = dice.choice(unfinished) else { break };
        let is_calm = round > MAX_ROUNDS;
        let has_patience = !is_calm || calm_since.get_or_insert_with(Instant::now).elapsed() < PATIENCE;
        assert!(has_patience, "{id} is stuck: {:?}", ledger.campaigns[id]);

        for worker in &mut workers {
            if let Some(status) = worker.runner.child.try_wait().unwrap() {
                let log = worker.runner.log();
                assert!(status.code().is_none_or(|code| code == 0), "a worker failed:\n{log}");
                *worker =
                    Worker { runner: start(&worker.clone), clone: worker.clone.clone(), is_stopped: false };
                continue;
            }
            let (name, signal) = match dice.u8(..100) {
                roll if worker.is_stopped && (is_calm || roll < 15) => ("SIGCONT", Signal::CONT),
                _ if is_calm || worker.is_stopped => continue,
                ..12 => ("SIGKILL", Signal::KILL),
                12..20 => ("SIGSTOP", Signal::STOP),
                _ => continue,
            };
            kill_process(Pid::from_child(&worker.runner.child), signal).unwrap();
            worker.is_stopped = signal == Signal::STOP;
            *tally.entry(name).or_default() += 1;
        }

        let entry = &ledger.campaigns[id];
        let line = match dice.u8(..100) {
            _ if entry.is_paused() => "resume".to_owned(),
            _ if entry.has_open("ask", &["answer"]) => format!("answer -m 'Yes, in round {round}'"),
            _ if is_calm => continue,
            ..10 => "pause".to_owned(),
            10..25 => format!("resume -m 'A note of round {round}'"),
            // It ends the claim of a worker that may be dead, stopped or hard at work.
            25..55 => "resume".to_owned(),
            _ => continue,
        };
        let actor = format!("Person {round}");
        team.git(&["config", "user.name", &actor]);
        let reply = team.person().run(&format!("{line} {id}"));
        assert!(reply.exit <= 1, "{reply}");
        *tally.entry("accepted decisions").or_default() += u64::from(reply.exit == 0);
        let since = entry.trail.len();
        ledger.note(Decision { campaign: id.clone(), line, actor, since, exit: Some(reply.exit) });
    }

    for worker in &mut workers {
        if worker.is_stopped {
            kill_process(Pid::from_child(&worker.runner.child), Signal::CONT).unwrap();
        }
        worker.runner.wait();
    }
    ids.iter().for_each(|id| drop(team.person().ok(&format!("repair restore {id}"))));
    ledger.check_at_rest(&mirror::pull(&team));
    workers.iter().for_each(|worker| drop(team.at(&worker.clone).ok("check")));
    tally.extend([("rounds", round as u64), ("takeovers", ledger.takeovers)]);
    println!("Seed {seed}: {tally:?}");
    assert_eq!(ledger.landings.len(), CAMPAIGNS);
    tally
}
