//! Workers: what three fresh clones that share their campaigns gain over one.

use std::thread;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use xtask::Run;

use super::inputs::{CONTINUE, Campaign, SMALL_BRIEF};
use super::run::install_agent;
use super::{Bench, Goal};
use crate::project::PRODUCT;

const MIN_SPEEDUP: f64 = 2.5;
const WORKERS: usize = 3;
/// Two for each worker, so that each must also find its next.
const CAMPAIGNS: usize = 2 * WORKERS;

pub fn section(bench: &Bench) -> Result<Vec<Goal>> {
    let seconds = bench.full_or_quick(15, 4);
    let (one, all) = (time(bench, 1, seconds)?, time(bench, WORKERS, seconds)?);
    let speedup = one / all;
    Ok(vec![Goal {
        work: format!(
            "{WORKERS} workers land {CAMPAIGNS} quick campaigns, with agents that take {seconds} s"
        ),
        measured: format!("{all:.1} s, {speedup:.2}x as fast as one worker's {one:.1} s"),
        target: Some((format!("{MIN_SPEEDUP}x"), speedup >= MIN_SPEEDUP)),
    }])
}

/// The seconds until the last of `workers` has ended.
fn time(bench: &Bench, workers: usize, agent_seconds: usize) -> Result<f64> {
    let project = bench.project()?;
    project.sh(r#"git clone -q --bare . ../origin.git; git remote add origin "$PWD/../origin.git"
                  git config pipeline-transition.delivery push; git config pipeline-transition.share true"#)?;
    install_agent(&project, 0)?;
    for _ in 0..CAMPAIGNS {
        let handoff = format!("{CONTINUE} --walk quick");
        Campaign::draft(&project, SMALL_BRIEF)?.take(&[&handoff, "run {campaign}", "approve {campaign}"])?;
    }
    install_agent(&project, agent_seconds)?;

    let (remote, mut runs) = (project.root().join("../origin.git"), Vec::new());
    for _ in 0..workers {
        let clone = project.clone_of(&remote, "worker")?;
        let copy_policy = r#"git config --get-regexp '^(pipeline-transition|maintenance)' |
                             while read -r key value; do git -C "$0" config "$key" "$value"; done"#;
        project.shell(copy_policy).arg(&clone).run()?;
        let mut run = project.command(PRODUCT);
        run.current_dir(clone).args(["run", "--all", "--everyone", "--jobs=1", "--allow-publish"]);
        runs.push(run);
    }
    let start = Instant::now();
    thread::scope(|scope| {
        let threads = Vec::from_iter(runs.iter_mut().map(|run| scope.spawn(|| run.run())));
        threads.into_iter().try_for_each(|it| it.join().map_err(|_| anyhow!("a thread panicked"))?.map(drop))
    })?;
    let seconds = start.elapsed().as_secs_f64();

    let landed = project.sh("git -C ../origin.git rev-list --count main --grep='^Campaign: '")?;
    ensure!(landed.trim() == CAMPAIGNS.to_string(), "expected {CAMPAIGNS} campaigns to land, found {landed}");
    Ok(seconds)
}
