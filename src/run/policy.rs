//! The part of policy that only `run` reads, with its options on top. All of it is checked before any agent starts.

use std::collections::BTreeMap;
use std::time::Duration;

use strum::VariantNames;

use super::agent::Agent;
use super::models::{Cell, Override};
use super::rules::Limits;
use crate::harness::Harness;
use crate::model::attempt::{Budget, ModelChoice, Start};
use crate::model::campaign::Campaign;
use crate::model::policy;
use crate::model::policy::{Policy, SECTION};
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{MAX_JOBS, RunOptions};
use crate::model::walk::{Difficulty, Role, Stage, Walk, is_name};

const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(600);
const DEFAULT_BACKOFF: Duration = Duration::from_secs(10);

/// Each attempt takes room on the bead, and each job a thread and a checkout.
const MAX_ATTEMPTS: usize = 20;

#[derive(Clone, Debug)]
pub struct RunPolicy {
    /// The harnesses, and then the commands.
    agents: Vec<Agent>,
    /// `None` if none is chosen, and no harness is installed.
    default_agent: Option<Agent>,
    stage_agents: BTreeMap<String, Agent>,
    budget: Budget,
    overrides: Vec<Override>,
    /// From `--model`, by stage.
    pins: BTreeMap<String, ModelChoice>,
    pub limits: Limits,
    pub attempt_timeout: Duration,
    idle_timeout: Option<Duration>,
    pub backoff: Duration,
    pub jobs: usize,
    pub attention: Option<String>,
}

impl RunPolicy {
    /// Reports every bad value at once.
    pub fn read(policy: &Policy, options: &RunOptions) -> Result<Self, Diagnostics> {
        let mut reader =
            Reader { policy, diagnostics: [policy.unknown_keys(), policy.gaps([])].concat().into() };
        let agents = reader.agents();
        let an_agent = expected_agent(&agents);
        let agent = |name: &str| agents.iter().find(|agent| agent.name() == name).cloned();
        let installed = || agent(Harness::names().into_iter().find(|name| which::which(name).is_ok())?);
        let budgets = format!("one of {}", Budget::VARIANTS.join(", "));
        let dollars = |text: &str| {
            text.trim_start_matches('$').parse().ok().filter(|it: &f64| it.is_finite() && *it > 0.0)
        };

        let default_agent = reader.value("agent", &an_agent, agent).or_else(installed);
        let stage_agents = policy
            .names_under("agent")
            .filter_map(|stage| {
                Some((stage.to_owned(), reader.value(&format!("agent.{stage}"), &an_agent, agent)?))
            })
            .collect();
        let budget = reader.value("budget", &budgets, |text| text.parse().ok());
        let overrides = reader.overrides();
        let max_attempts = reader.count("max-attempts", MAX_ATTEMPTS).unwrap_or(3);
        let mut read = Self {
            agents,
            default_agent,
            stage_agents,
            budget: options.budget.or(budget).unwrap_or_default(),
            overrides,
            pins: options.pins.iter().map(|pin| (pin.stage.clone(), pin.choice.clone())).collect(),
            attempt_timeout: reader.seconds("attempt-timeout").unwrap_or(Duration::from_secs(3600)),
            idle_timeout: reader.seconds("idle-timeout"),
            backoff: reader.seconds("backoff").unwrap_or(DEFAULT_BACKOFF),
            limits: Limits {
                max_attempts,
                max_cost: reader.value("max-cost", "a number of dollars above 0", dollars),
            },
            jobs: options.jobs.or(reader.count("jobs", MAX_JOBS)).unwrap_or(3),
            attention: policy.setting("attention").map(str::to_owned),
        };
        reader.diagnostics.into_warnings()?;
        if let Some(name) = &options.agent {
            read.default_agent = Some(read.named_agent(name)?.clone());
        }
        Ok(read)
    }

    /// For `--agent`.
    fn named_agent(&self, name: &str) -> Result<&Agent, Problem> {
        self.agents.iter().find(|agent| agent.name() == name).ok_or_else(|| {
            let message = format!("expected --agent to be {}, found {name}", expected_agent(&self.agents));
            let fix = format!(
                "To add an agent, register its shell command: git config {SECTION}.command.NAME 'COMMAND'"
            );
            Problem::new(Code::Usage, message, Next::advice(fix).by(Who::Person))
        })
    }

    pub fn agent(&self, stage: &str) -> Result<&Agent, Problem> {
        self.stage_agents.get(stage).or(self.default_agent.as_ref()).ok_or_else(|| {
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
            Some(harness) if which::which(harness.name).is_err() => {
                let fix = format!("Install {}, or choose another agent in {SECTION}.agent", harness.title);
                let message = format!("{stage} is for `{harness}`, which is not on PATH");
                Err(Problem::new(Code::AgentUnavailable, message, Next::advice(fix).by(Who::Person)))
            }
            _ => Ok(agent),
        }
    }

    /// The record of an attempt by `agent` at `stage`.
    pub fn start(&self, agent: &Agent, campaign: &Campaign, walk: &Walk, stage: &Stage) -> Start {
        let stored = campaign.trail.pins();
        let pin = self.pins.get(&stage.name).or(stored.get(stage.name.as_str()).copied());
        let cell = Cell {
            agent: agent.name(),
            stage: &stage.name,
            role: walk.role_of(stage),
            budget: self.budget,
            difficulty: campaign.difficulty(),
        };
        let ModelChoice { model, effort } = cell.choose(agent.ladder(), &self.overrides, pin);
        let mut pins = self.pins.clone();
        pins.retain(|stage, choice| stored.get(stage.as_str()).copied() != Some(choice));
        Start { agent: agent.name().to_owned(), model, effort, pins, place: None }
    }

    /// A command may be silent for as long as it works, so it has no limit unless one is set.
    pub fn idle_timeout(&self, agent: &Agent) -> Option<Duration> {
        self.idle_timeout.or(agent.harness().map(|_| DEFAULT_IDLE_TIMEOUT))
    }

    /// The keys that can never apply to these `stages`. They may be meant for another repository.
    pub fn unused_keys(&self, stages: &[&str]) -> Vec<Problem> {
        let is_known = |word: &String| {
            stages.contains(&word.as_str())
                || self.agents.iter().any(|agent| agent.name() == word)
                || word.parse::<Role>().is_ok()
                || word.parse::<Budget>().is_ok()
                || word.parse::<Difficulty>().is_ok()
        };
        let agents = self.stage_agents.keys().filter(|stage| !stages.contains(&stage.as_str()));
        let models = self.overrides.iter().filter_map(|it| {
            let word = it.words.iter().find(|word| !is_known(word))?;
            Some((format!("model.{}", it.words.join(".")), word, "stage, agent, role, budget or difficulty"))
        });
        let unused = agents.map(|stage| (format!("agent.{stage}"), stage, "stage")).chain(models);
        unused
            .map(|(key, word, kinds)| {
                let fix = format!("If that is a slip, remove it: git config --unset {SECTION}.{key}");
                let message = format!("{SECTION}.{key} has no effect: no {kinds} here is called {word}");
                Problem::new(Code::FlagIgnored, message, Next::advice(fix).by(Who::Person))
            })
            .collect()
    }
}

fn expected_agent(agents: &[Agent]) -> String {
    format!("one of {}", agents.iter().map(Agent::name).collect::<Vec<_>>().join(", "))
}

struct Reader<'a> {
    policy: &'a Policy,
    diagnostics: Diagnostics,
}

impl Reader<'_> {
    /// `None` if it is unset or refused.
    fn value<T>(&mut self, name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        self.diagnostics.check(self.policy.get(name, expected, parse))?
    }

    fn count(&mut self, name: &str, max: usize) -> Option<usize> {
        let expected = format!("a whole number from 1 to {max}");
        self.value(name, &expected, |text| text.parse().ok().filter(|count| (1..=max).contains(count)))
    }

    fn seconds(&mut self, name: &str) -> Option<Duration> {
        self.value(name, "a number of seconds above 0", |text| {
            policy::seconds(text).filter(|it| !it.is_zero())
        })
    }

    fn agents(&mut self) -> Vec<Agent> {
        let mut agents = Vec::from(Harness::ALL.map(|harness| {
            let name = format!("arguments.{harness}");
            let reserved = harness.reserved_options;
            let is_reserved =
                |word: &String| word.split('=').next().is_some_and(|name| reserved.contains(&name));
            let without: String = reserved.iter().map(|option| format!(" and no {option}")).collect();
            let arguments = self.value(&name, &format!("arguments with balanced quotes{without}"), |text| {
                shlex::split(text).filter(|words| !words.iter().any(is_reserved))
            });
            Agent::Harness { harness, arguments: arguments.unwrap_or_default() }
        }));
        for name in self.policy.names_under("command") {
            let script = self.policy.setting(&format!("command.{name}")).unwrap_or_default().to_owned();
            if is_name(name) && name.parse::<Harness>().is_err() {
                agents.push(Agent::Command { name: name.to_owned(), script });
            } else {
                let message = format!(
                    "expected the name in {SECTION}.command.{name} to be lower-case letters, digits and hyphens, and not {}",
                    Harness::names().join(" or ")
                );
                let fix = format!(
                    "Register it under another name, and then: git config --unset {SECTION}.command.{name}"
                );
                let fix = Next::advice(fix).by(Who::Person);
                self.diagnostics.add_problems([Problem::new(Code::PolicyInvalid, message, fix)]);
            }
        }
        agents
    }

    fn overrides(&mut self) -> Vec<Override> {
        let names = self.policy.names_under("model").map(|words| format!("model.{words}"));
        let read = |name: String| {
            let text = self.policy.setting(&name)?;
            let choice = text.parse().map_err(|expected: String| policy::invalid(&name, &expected, text));
            let words = name.split('.').skip(1).map(str::to_owned).collect();
            Some(Override { words, choice: self.diagnostics.check(choice)? })
        };
        names.chain(["model".to_owned()]).filter_map(read).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(settings: &[(&str, &str)]) -> Result<RunPolicy, Diagnostics> {
        let settings =
            settings.iter().map(|(name, value)| (format!("{SECTION}.{name}"), (*value).to_owned()));
        RunPolicy::read(&settings.collect(), &RunOptions::default())
    }

    #[test]
    fn every_bad_value_is_refused_at_once_and_by_name() {
        let bad = [
            ("agent", "nobody"),
            ("agent.review", "nobody"),
            ("command.codex", "true"),
            ("arguments.claude", "--settings=mine.json"),
            ("arguments.codex", "'open"),
            ("budget", "lavish"),
            ("model.planning", "opus:hgih"),
            ("model", "--bare"),
            ("max-attempts", "0"),
            ("attempt-timeout", "soon"),
            ("idle-timeout", "0"),
            ("max-cost", "NaN"),
            ("jobs", "-1"),
        ];
        let problems = read(&bad).unwrap_err().problems;
        assert_eq!(problems.len(), bad.len());
        for (name, _) in bad {
            assert!(problems.iter().any(|it| it.message.contains(&format!("{SECTION}.{name} "))), "{name}");
        }
    }

    #[test]
    fn only_a_harness_has_an_idle_limit_by_default() {
        let limits = |settings| {
            let policy = read(settings).unwrap();
            ["claude", "mine"]
                .map(|name| policy.idle_timeout(policy.named_agent(name).unwrap()).map(|it| it.as_secs()))
        };
        assert_eq!(limits(&[("command.mine", "true")]), [Some(600), None]);
        assert_eq!(limits(&[("command.mine", "true"), ("idle-timeout", "9")]), [Some(9), Some(9)]);
    }

    #[test]
    fn a_key_that_names_nothing_here_is_pointed_out() {
        let settings = [
            ("agent.review", "codex"),
            ("agent.reveiw", "codex"),
            ("model.codex.planning.eco", "a"),
            ("model.plan", "a"),
        ];
        let unused = read(&settings).unwrap().unused_keys(&["review"]);
        let words: Vec<_> = unused.iter().filter_map(|it| it.message.rsplit(' ').next()).collect();
        assert_eq!(words, ["reveiw", "plan"]);
    }
}
