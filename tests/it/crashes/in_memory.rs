//! Every fault at every step, from every state that faults can lead to.
//!
//! The search ends when no fault leads anywhere new, so it covers any number of failed runs in a row.

use std::collections::VecDeque;

use strum::VariantArray;

use super::trial::Trial;
use super::writers::Writer;
use crate::lab::{Fault, Lab};

/// A second one strikes the rollback, or what follows a failure that the command recovered from.
const MAX_FAULTS_IN_ONE_RUN: usize = 2;

/// More than this, and failed runs are piling something up.
const MAX_STATES: usize = 30;

pub fn explore(writer: Writer) {
    let lab = Lab::new();
    let call = writer(&lab);
    let mut trial = Trial::in_memory(lab, call);
    let mut scenes = VecDeque::from([(trial.start.clone(), "from the start".to_owned())]);
    let (mut states, mut cases) = (0, 0);

    while let Some((scene, history)) = scenes.pop_front() {
        states += 1;
        assert!(states <= MAX_STATES, "{history}: there is no end to the states");
        let before = scene.state();
        let mut schedules = VecDeque::from([Vec::new()]);
        while let Some(schedule) = schedules.pop_front() {
            trial.lab.restore(&scene);
            let run = trial.lab.run_with(&trial.call, &schedule);
            let faults = schedule.iter().map(|&(at, fault)| format!("{fault:?} at `{}`", run.steps[at]));
            let story = format!("{history}; {}", faults.collect::<Vec<_>>().join(" and "));

            if schedule.is_empty() {
                trial.judge_retry(&history, &before, run.reply.as_ref().unwrap());
            } else {
                cases += 1;
                scenes.extend(trial.judge(&story, &before, run.reply.as_ref()).map(|scene| (scene, story)));
            }
            if schedule.len() < MAX_FAULTS_IN_ONE_RUN {
                let later = run.steps.iter().enumerate().skip(schedule.last().map_or(0, |(at, _)| at + 1));
                for (at, step) in later {
                    let faults = Fault::VARIANTS.iter().filter(|fault| fault.can_strike(step));
                    schedules.extend(faults.map(|&fault| [&schedule[..], &[(at, fault)]].concat()));
                }
            }
        }
    }
    println!("{cases} fault cases in memory, from {states} states");
}
