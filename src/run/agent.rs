//! An agent: a known harness, or the user's own command.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use crate::harness;
use crate::harness::{EFFORT_LADDER, Harness, Ladder, Launch, OUR_SESSION_VARIABLE};
use crate::model::attempt::ModelChoice;
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::model::session::SessionId;
use crate::model::walk::Walk;
use crate::sys::process::Program;
use crate::sys::sandbox::Backend;
use crate::text::shell::{CommandLine, quote};
use crate::verify::checkout::pool::Pool;
use crate::verify::sandbox;
use crate::verify::sandbox::agent::Confinement;
use crate::workspace::{RunFolder, Workspace};

/// The tools that fail if they cannot write their cache, which is in the home that a harness keeps read-only.
const CACHES: [(&str, &str); 3] = [("UV_CACHE_DIR", "uv"), ("GOCACHE", "go"), ("npm_config_cache", "npm")];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Agent {
    Harness { harness: Harness, arguments: Vec<String> },
    Command { name: String, script: String },
}

/// What an agent is told through its environment.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub campaign: &'a str,
    pub stage: &'a str,
    /// The file that holds `context`'s JSON.
    pub context: &'a Utf8Path,
}

/// An agent's process, ready to start or to be shown.
#[derive(Clone, Debug)]
pub struct AgentCommand {
    program: &'static str,
    arguments: Vec<String>,
    pub folder: Utf8PathBuf,
    /// What its shell cannot do, if that is known.
    pub limits: Option<&'static str>,
    variables: Vec<(&'static str, String)>,
    confinement: Confinement,
}

impl Agent {
    pub fn name(&self) -> &str {
        match self {
            Self::Harness { harness, .. } => harness.name,
            Self::Command { name, .. } => name,
        }
    }

    pub fn harness(&self) -> Option<Harness> {
        match self {
            Self::Harness { harness, .. } => Some(*harness),
            Self::Command { .. } => None,
        }
    }

    pub fn ladder(&self) -> Ladder {
        self.harness().map_or(EFFORT_LADDER, |harness| harness.ladder)
    }

    pub fn extra_arguments(&self) -> &[String] {
        match self {
            Self::Harness { arguments, .. } => arguments,
            Self::Command { .. } => &[],
        }
    }

    /// What its sandbox needs, and is not installed or does not work here.
    pub fn missing_sandbox_programs(&self) -> Vec<&'static str> {
        let needed = self.harness().map_or(&[][..], |harness| harness.sandbox_programs);
        let is_broken =
            |program: &str| program == "bwrap" && !Backend::find().is_ok_and(Backend::has_namespaces);
        needed
            .iter()
            .copied()
            .filter(|program| which::which(program).is_err() || is_broken(program))
            .collect()
    }

    /// The process that reads a prompt on stdin. No text is ever pasted into a user's command.
    pub fn headless(&self, launch: &Launch<'_>, subject: Subject<'_>) -> AgentCommand {
        let mut variables = vec![
            ("PIPELINE_CAMPAIGN", subject.campaign.to_owned()),
            ("PIPELINE_STAGE", subject.stage.to_owned()),
            (OUR_SESSION_VARIABLE, launch.session.to_string()),
        ];
        if let Some(cache) = launch.cache {
            variables.extend(CACHES.map(|(variable, tool)| (variable, cache.join(tool).into())));
        }
        let (program, arguments) = match self {
            Self::Harness { harness, .. } => (harness.name, harness.cli.headless_arguments(launch)),
            Self::Command { script, .. } => {
                variables.extend([
                    ("PIPELINE_MODEL", launch.choice.model.clone().unwrap_or_default()),
                    ("PIPELINE_EFFORT", launch.choice.effort.clone().unwrap_or_default()),
                    ("PIPELINE_CHECKOUT", launch.checkout.to_string()),
                    ("PIPELINE_FOLDER", launch.campaign_folder.to_string()),
                    ("PIPELINE_CONTEXT", subject.context.to_string()),
                ]);
                ("sh", vec!["-c".to_owned(), script.clone()])
            }
        };
        AgentCommand {
            program,
            arguments,
            folder: self
                .harness()
                .map_or(launch.folder(), |harness| harness.cli.headless_folder(launch))
                .to_owned(),
            limits: self.harness().map(|harness| harness.cli.shell_limits(launch)),
            variables,
            confinement: Confinement::default(),
        }
    }
}

impl AgentCommand {
    /// The harness on the terminal, beginning with `typed`.
    pub fn interactive(harness: Harness, launch: &Launch<'_>, typed: &str) -> Self {
        let arguments = harness.cli.interactive_arguments(launch, typed);
        Self {
            program: harness.name,
            arguments,
            folder: launch.folder().to_owned(),
            limits: None,
            variables: Vec::new(),
            confinement: Confinement::default(),
        }
    }

    #[must_use]
    pub fn confined(self, confinement: Confinement) -> Self {
        Self { confinement, ..self }
    }

    pub fn program<'a>(&self, limit: Duration) -> Program<'a> {
        let program = Program::new(self.program, "the agent".to_owned(), &self.folder, limit)
            .agent()
            .args(&self.arguments);
        let Confinement { sandbox, variables } = &self.confinement;
        let program = variables
            .iter()
            .fold(program.within(sandbox.clone()), |program, (name, value)| program.env(name, Some(value)));
        let cleared = harness::uninherited_variables().fold(program, |program, name| program.env(name, None));
        self.variables.iter().fold(cleared, |program, (name, value)| program.env(name, Some(value)))
    }

    /// The command as a shell line, for `--dry-run`.
    pub fn line(&self) -> String {
        let assignments = self.variables.iter().map(|(name, value)| format!("{name}={}", quote(value)));
        let start = assignments.chain([self.program.to_owned()]).collect::<Vec<_>>().join(" ");
        let command = self.arguments.iter().fold(CommandLine::new(&start), CommandLine::arg);
        CommandLine::new("cd").arg(&self.folder).then(&command).to_string()
    }
}

pub struct Places<'a> {
    checkout: Utf8PathBuf,
    git_folder: Utf8PathBuf,
    transcripts: Utf8PathBuf,
    campaign_folder: Utf8PathBuf,
    worktree: Option<Utf8PathBuf>,
    verifiers: Vec<&'a str>,
}

impl<'a> Places<'a> {
    pub fn new(
        workspace: &'a Workspace,
        id: &BeadId,
        walk: &Walk,
        has_worktree: bool,
    ) -> Result<Self, Problem> {
        let (root, policy) = (&workspace.repo.root, workspace.policy()?);

        Ok(Self {
            checkout: root.clone(),
            git_folder: workspace.repo.common.clone(),
            transcripts: RunFolder::parent(&workspace.repo),
            campaign_folder: root.join(id.folder()),
            worktree: has_worktree.then(|| root.join(id.worktree())),
            verifiers: policy.verifiers(walk),
        })
    }

    /// A harness has a sandbox of its own, with no network.
    pub fn confinement(&self, workspace: &Workspace, agent: &Agent) -> Result<Confinement, Problem> {
        let (repo, policy) = (&workspace.repo, workspace.policy()?);
        if agent.harness().is_some() {
            let mut confinement = sandbox::agent::offline(repo, policy)?;
            // With LFS, even `git status` writes there.
            let storage = Pool::open(repo)?.agent_cache()?.join("lfs");
            confinement
                .variables
                .extend(sandbox::agent::git_settings([("lfs.storage".to_owned(), storage.as_str())]));
            return Ok(confinement);
        }
        let writable =
            Vec::from_iter(self.worktree.as_deref().into_iter().chain([self.campaign_folder.as_path()]));
        sandbox::agent::confine(repo, policy, &writable)
    }

    /// A new session, with no limit on its cost.
    pub fn launch<'l>(
        &'l self,
        agent: &'l Agent,
        session: &'l SessionId,
        choice: &'l ModelChoice,
    ) -> Launch<'l> {
        Launch {
            checkout: &self.checkout,
            git_folder: &self.git_folder,
            transcripts: &self.transcripts,
            cache: None,
            campaign_folder: &self.campaign_folder,
            worktree: self.worktree.as_deref(),
            session,
            resumes: false,
            choice,
            verifiers: &self.verifiers,
            dollars_left: None,
            has_sandbox: agent.missing_sandbox_programs().is_empty(),
            extra_arguments: agent.extra_arguments(),
        }
    }
}
