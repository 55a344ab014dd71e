//! Random commands, edits and faults from several sessions, against a model that shares no rule with the product.
//!
//! A failure names its seed. `SIMULATION_SEED=N cargo test simulation` replays that episode alone, or a list of them.

mod action;
mod clones;
mod episode;
mod invariants;
mod model;
mod scene;

use std::collections::BTreeMap;
use std::time::Instant;

use episode::{Episode, ONE_WITH_GIT_IN, STEPS};
use rayon::prelude::*;

/// How often each thing ended in each way.
type Tally = BTreeMap<(&'static str, &'static str), u64>;

/// Each must have done something, or the dice have stopped reaching part of the product.
const WRITERS: &str = "new handoff --after abandon init approve extra-round as-is advance deliver --finish \
                       withdraw relink reparent reopen redraft reapprove resync repin restore archive \
                       merge reject ask answer pause resume cancel";

#[test]
fn the_product_follows_the_model() {
    simulate((0..3).map(|n| n * ONE_WITH_GIT_IN).chain(1..=20).collect());
}

#[test]
#[ignore = "takes minutes: make soak"]
fn soak() {
    simulate((1_000..).take(1_000_000 / STEPS as usize).collect());
}

fn chosen_seeds() -> Option<Vec<u64>> {
    Some(std::env::var("SIMULATION_SEED").ok()?.split_whitespace().map(|it| it.parse().unwrap()).collect())
}

fn simulate(seeds: Vec<u64>) {
    if let Some(seeds) = chosen_seeds() {
        return seeds.into_iter().for_each(|seed| println!("{:?}", Episode::play(seed)));
    }
    let start = Instant::now();
    let tally =
        seeds.par_iter().with_max_len(1).copied().map(Episode::play).reduce(Tally::new, |mut sum, tally| {
            tally.into_iter().for_each(|(what, count)| *sum.entry(what).or_default() += count);
            sum
        });
    for ((what, ending), count) in &tally {
        println!("{count:8} {what}: {ending}");
    }
    println!("{} steps in {:.0?}", seeds.len() as u64 * STEPS, start.elapsed());

    let milestones = [
        ("campaign", "done"),
        ("campaign", "delivered"),
        ("init", "waives the plan"),
        ("check", "found damage"),
        ("advance", "dependency-open"),
        ("deliver", "merges a moved base"),
        ("deliver", "base-moved"),
        ("deliver", "stale-evidence"),
    ];
    for reached in WRITERS.split_whitespace().map(|writer| (writer, "done")).chain(milestones) {
        assert!(tally.contains_key(&reached), "no episode reached {reached:?}");
    }
}
