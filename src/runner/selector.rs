//! Chooses the agent and the model for each stage.

use std::collections::BTreeMap;

use super::Options;
use super::agent::Agent;
use super::models::{Cell, Pin};
use super::policy::RunPolicy;
use crate::harness::Harness;
use crate::model::attempt::{ModelChoice, Start};
use crate::model::campaign::Campaign;
use crate::model::policy::{Policy, SECTION};
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::walk::{Stage, Walk};
use crate::rules::attempts::Limits;

/// Policy, overridden by the command line.
#[derive(Clone, Debug)]
pub struct AgentSelector {
    pub policy: RunPolicy,
    pins: Vec<Pin>,
}

impl AgentSelector {
    pub fn new(policy: &Policy, options: &Options) -> Result<Self, Diagnostics> {
        let mut diagnostics = Diagnostics::from(policy.gaps([]));
        let read = diagnostics.check(RunPolicy::read(policy));
        let (mut policy, _) = diagnostics.conclude(read)?;
        if let Some(name) = &options.agent {
            policy.agent = Some(policy.named_agent(name)?.clone());
        }
        if policy.agent.is_none() {
            let installed = Harness::names().into_iter().find(|name| which::which(name).is_ok());
            policy.agent = installed.and_then(|name| policy.named_agent(name).ok().cloned());
        }
        policy.budget = options.budget.unwrap_or(policy.budget);
        policy.jobs = options.jobs.unwrap_or(policy.jobs);
        Ok(Self { policy, pins: options.pins.clone() })
    }

    pub fn limits(&self) -> Limits {
        Limits { max_attempts: self.policy.max_attempts, max_cost: self.policy.max_cost }
    }

    pub fn agent(&self, stage: &str) -> Result<&Agent, Problem> {
        self.policy.stage_agents.get(stage).or(self.policy.agent.as_ref()).ok_or_else(|| {
            let message = format!("expected an agent, but neither {} is on PATH", Harness::names().join(" nor "));
            let fix = format!(
                "Install one of them, or register another: git config {SECTION}.command.NAME 'COMMAND' && git config {SECTION}.agent NAME"
            );
            Problem::new(Code::AgentUnavailable, message, Next::advice(fix).by(Who::Person))
        })
    }

    /// The stage's agent, if it is installed.
    pub fn installed_agent(&self, stage: &str) -> Result<&Agent, Problem> {
        let agent = self.agent(stage)?;
        match agent.harness() {
            Some(harness) if which::which(harness.name()).is_err() => {
                let fix = format!("Install {}, or choose another agent in {SECTION}.agent", harness.title());
                let message = format!("{stage} is for `{harness}`, which is not on PATH");
                Err(Problem::new(Code::AgentUnavailable, message, Next::advice(fix).by(Who::Person)))
            }
            _ => Ok(agent),
        }
    }

    /// The record of an attempt by `agent` at `stage`.
    pub fn start(&self, agent: &Agent, campaign: &Campaign, walk: &Walk, stage: &Stage) -> Start {
        let stored = campaign.trail.pins();
        let given: BTreeMap<String, ModelChoice> =
            self.pins.iter().map(|pin| (pin.stage.clone(), pin.choice.clone())).collect();
        let pin = given.get(&stage.name).or(stored.get(stage.name.as_str()).copied());
        let cell = Cell {
            agent: agent.name(),
            stage: &stage.name,
            role: walk.role_of(stage),
            budget: self.policy.budget,
            difficulty: campaign.difficulty(),
        };
        let ModelChoice { model, effort } = cell.choose(agent.ladder(), &self.policy.overrides, pin);
        let pins =
            given.into_iter().filter(|(stage, choice)| stored.get(stage.as_str()) != Some(&choice)).collect();
        Start { agent: agent.name().to_owned(), model, effort, pins }
    }
}
