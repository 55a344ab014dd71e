//! The checks and warnings before a run starts, while the person is still at the terminal.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Run;
use super::agent::Agent;
use super::survey::Row;
use crate::harness::Harness;
use crate::model::policy::SECTION;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::walk::{Gate, Stage};
use crate::sys::descriptors;
use crate::sys::process::Program;
use crate::text::{closest, some_of};
use crate::verify::sandbox;
use crate::workspace::Workspace;

const TRIAL_TIMEOUT: Duration = Duration::from_secs(60);

pub fn check(run: &Run<'_>, rows: &[Row]) -> Result<(), Diagnostics> {
    let Run { workspace, policy, .. } = run;
    let manifest = workspace.repo.manifest().ok().map(|manifest| manifest.every_stage());
    let of_manifest: Vec<&Stage> = manifest.iter().flat_map(|every| &every.stages).collect();
    let of_campaigns = rows.iter().flat_map(|row| &row.walk).flat_map(|walk| &walk.stages);
    let names: BTreeSet<&str> =
        of_manifest.iter().copied().chain(of_campaigns).map(|stage| stage.name.as_str()).collect();
    if let Some(pin) = run.options.pins.iter().find(|pin| !names.contains(pin.stage.as_str())) {
        let message =
            format!("expected --model to name one of the stages {}, found {}", some_of(&names), pin.stage);
        let meant = closest(&pin.stage, names.iter().copied()).unwrap_or("one of those");
        let fix = Next::advice(format!("Run the same command with {meant} before the `=`"));
        return Err(Problem::new(Code::Usage, message, fix).into());
    }
    policy.unused_keys(&Vec::from_iter(names)).iter().for_each(|warning| run.screen.warn(warning));

    let movable = rows.iter().filter(|row| row.can_move || run.options.watch);
    let ahead = movable.flat_map(Row::stages_left).map(|(_, stage)| stage);
    let of_new_campaigns = if run.options.watch { &of_manifest[..] } else { &[] };
    let mut agents: Vec<&Agent> = Vec::new();
    // A stage that delivers seldom needs an agent, so its agent is checked only when it does.
    for stage in ahead.chain(of_new_campaigns.iter().copied()).filter(|stage| !stage.has(&Gate::Delivered)) {
        let name = &stage.name;
        let agent = if workspace.dry_run { policy.agent(name)? } else { policy.installed_agent(name)? };
        if !agents.contains(&agent) {
            agents.push(agent);
        }
    }
    if !workspace.dry_run && !run.options.interactive {
        agents.iter().filter_map(|agent| agent.harness()).try_for_each(|it| try_harness(it, workspace))?;
        descriptors::raise_limit();
        run.screen.note(&sandbox::describe(workspace.policy()?)?);
    }
    agents.iter().for_each(|agent| warn_of(run, agent));
    Ok(())
}

/// Finds out now, and not from a night of attempts, whether it can do what we will ask of it.
fn try_harness(harness: Harness, workspace: &Workspace) -> Result<(), Problem> {
    let arguments = harness.cli.trial_arguments(&workspace.repo.common.join("HEAD"));
    let program = Program::new(harness.name, harness.title.to_owned(), &workspace.repo.root, TRIAL_TIMEOUT);
    let fault = match program.args(arguments).run() {
        Ok(output) => {
            harness.cli.trial_fault(output.status.success(), &(output.stdout_text() + &output.error_text()))
        }
        Err(failure) => Some(format!("it {failure}")),
    };
    let Some(fault) = fault else { return Ok(()) };
    let fix = Next::advice(format!("Update {}, and see that its sandbox works", harness.title)).then_repeat();
    Err(Problem::new(Code::AgentUnavailable, format!("{harness} cannot work: {fault}"), fix.by(Who::Person)))
}

fn warn_of(run: &Run<'_>, agent: &Agent) {
    let warn = |code, message: String, fix: &str| {
        run.screen.warn(&Problem::new(code, message, Next::advice(fix).by(Who::Person)))
    };
    if run.policy.limits.max_cost.is_some() && !agent.harness().is_some_and(|harness| harness.reports_cost) {
        let message = format!("{} reports no cost, so {SECTION}.max-cost does not limit it", agent.name());
        warn(Code::CheckSkipped, message, "Limit it with max-attempts and attempt-timeout, or at its vendor");
    }
    let Some(harness) = agent.harness() else { return };
    let (title, missing) = (harness.title, agent.missing_sandbox_programs().join(" and "));
    for variable in harness.billed_variables {
        if std::env::var_os(variable).is_some_and(|key| !key.is_empty()) {
            let message =
                format!("{variable} is set, so {title} will bill that API account and not a subscription");
            let fix = format!("To use a subscription, stop this and run it again with {variable} unset");
            warn(Code::ApiKeyBilled, message, &fix);
        }
    }
    if !missing.is_empty() {
        let message = format!(
            "{title} has no sandbox here, so it may run only git, the verifiers and what your own rules allow"
        );
        let fix = format!("To give it one, install {missing}, and allow bubblewrap user namespaces");
        warn(Code::SandboxMissing, message, &fix);
    }
}
