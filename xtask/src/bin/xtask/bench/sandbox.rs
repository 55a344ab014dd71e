//! What the sandbox adds to one run of a verifier, along with the proof that it works.

use anyhow::{Context, Result};

use super::measure::median;
use super::{Bench, Goal};

const MAX_ADDED_MS: f64 = 15.0;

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
    let rounds = (0..bench.full_or_quick(11, 3)).map(|_| Ok(time("on")? - time("off")?));
    let added = median(&rounds.collect::<Result<Vec<_>>>()?);
    Ok(vec![Goal {
        work: format!("What the sandbox adds to a verifier's run, with {backend}"),
        measured: format!("{added:.1} ms"),
        target: Some((format!("{MAX_ADDED_MS} ms"), added <= MAX_ADDED_MS)),
    }])
}
