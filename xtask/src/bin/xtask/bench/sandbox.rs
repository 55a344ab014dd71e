//! What the sandbox adds to each run of a verifier, and what proving that it works adds once to a process.

use anyhow::{Context, Result};

use super::measure::median;
use super::{Bench, Goal};

const MAX_ADDED_MS: f64 = 15.0;

const MORE_VERIFIERS: u8 = 4;

const TRY: &str = "pipeline-transition setup --try";

pub fn section(bench: &Bench) -> Result<Vec<Goal>> {
    let project = bench.project()?;
    let said = project.sh(TRY)?;
    let (_, named) = said.split_once("The sandbox is ").with_context(|| format!("no sandbox: {said}"))?;
    let backend = named.split('.').next().unwrap_or_default();
    // The wait for `bd` is the same in both, and would only add noise.
    project.shim("bd", "echo []")?;

    let time = |setting: &str| {
        project.sh(&format!("git config pipeline-transition.sandbox {setting}"))?;
        bench.time(&project, TRY, &["--warmup=1", "--runs=5"])
    };
    let difference = || {
        let rounds = (0..bench.full_or_quick(11, 3)).map(|_| Ok(time("on")? - time("off")?));
        rounds.collect::<Result<Vec<_>>>().map(|rounds| median(&rounds))
    };
    let first = difference()?;
    for number in 0..MORE_VERIFIERS {
        project.sh(&format!("git config pipeline-transition.verifier.other-{number} true"))?;
    }
    let added = (difference()? - first) / f64::from(MORE_VERIFIERS);
    Ok(vec![Goal {
        work: format!("What the sandbox adds to a verifier's run, with {backend}"),
        measured: format!("{added:.1} ms; {first:.1} ms for a command's first, which proves the sandbox"),
        target: Some((format!("{MAX_ADDED_MS} ms"), added <= MAX_ADDED_MS)),
    }])
}
