//! Continue, `init` and `entry-context`, beside the baseline.

use anyhow::Result;

use super::inputs::{CONTINUE, Campaign, ENTRY_CONTEXT, INIT, SMALL_BRIEF};
use super::measure::median;
use super::{Bench, Goal};
use crate::project::Project;

const MIN_SPEEDUP: f64 = 2.0;

pub fn section(bench: &Bench) -> Result<Vec<Goal>> {
    let (small, (large, description)) = (bench.project()?, bench.large_project()?);
    Ok(vec![
        compare(bench, &small, "a small project", SMALL_BRIEF)?,
        compare(bench, large, &description, SMALL_BRIEF)?,
        compare(bench, &small, "a 4 MiB brief", 4 << 20)?,
    ])
}

fn compare(bench: &Bench, project: &Project, input: &str, brief_bytes: usize) -> Result<Goal> {
    let (mut ours, mut baseline) = (Vec::new(), Vec::new());
    // They take turns, so that a change in the machine's load falls on both.
    for _ in 0..bench.full_or_quick(9, 1) {
        for (program, samples) in [(&bench.product, &mut ours), (&bench.baseline, &mut baseline)] {
            let campaign = Campaign::draft(project, brief_bytes)?;
            let mut total = 0.0;
            for args in [CONTINUE, INIT, ENTRY_CONTEXT] {
                total += bench.time_once(project, &format!("'{program}' {} --json", campaign.fill(args)))?;
            }
            samples.push(total);
        }
    }
    let (ours, baseline) = (median(&ours), median(&baseline));
    let speedup = baseline / ours;
    Ok(Goal {
        work: format!("Continue, `init` and `entry-context`: {input}"),
        measured: format!("{ours:.0} ms, {speedup:.2}x as fast as the baseline's {baseline:.0} ms"),
        target: Some((format!("{MIN_SPEEDUP}x"), speedup >= MIN_SPEEDUP)),
    })
}
