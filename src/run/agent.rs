//! An agent: a known harness, or the user's own command.

use std::time::Duration;

use camino::Utf8Path;

use crate::harness;
use crate::harness::{EFFORT_LADDER, Harness, Ladder, Launch, OUR_SESSION_VARIABLE};
use crate::model::attempt::ModelChoice;
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::model::session::SessionId;
use crate::model::walk::Walk;
use crate::sys::process::Program;
use crate::sys::sandbox::Backend;
use crate::verify::sandbox::agent::{confine, git_settings, offline};
use crate::workspace::{Repo, RunFolder, Workspace};

/// What `PIPELINE_CONTEXT` names.
pub const CONTEXT_FILE: &str = "context.json";

/// The tools that fail if they cannot write their cache, which is in the home that a harness keeps read-only.
const CACHES: [(&str, &str); 3] = [("UV_CACHE_DIR", "uv"), ("GOCACHE", "go"), ("npm_config_cache", "npm")];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Agent {
    Harness { harness: Harness, arguments: Vec<String> },
    Command { name: String, script: String },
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

    /// A new session, with no cache and no limit on its cost.
    pub fn launch<'a>(
        &'a self,
        workspace: &'a Workspace,
        id: &BeadId,
        walk: &Walk,
        has_worktree: bool,
        choice: ModelChoice,
    ) -> Result<Launch<'a>, Problem> {
        let repo = &workspace.repo;
        Ok(Launch {
            checkout: &repo.root,
            git_folder: &repo.common,
            transcripts: RunFolder::parent(repo),
            cache: None,
            campaign_folder: repo.root.join(id.folder()),
            worktree: has_worktree.then(|| repo.root.join(id.worktree())),
            session: SessionId::random(),
            resumes: false,
            choice,
            verifiers: workspace.policy()?.verifiers(walk),
            dollars_left: None,
            has_sandbox: self.missing_sandbox_programs().is_empty(),
            extra_arguments: if let Self::Harness { arguments, .. } = self { arguments } else { &[] },
        })
    }

    /// Where its headless process starts.
    pub fn folder<'a>(&self, launch: &'a Launch<'_>) -> &'a Utf8Path {
        self.harness().map_or(launch.folder(), |harness| harness.cli.headless_folder(launch))
    }

    /// The process that reads a prompt on stdin. No text is ever pasted into a user's command.
    pub fn headless<'a>(
        &self,
        repo: &Repo,
        launch: &Launch<'_>,
        id: &BeadId,
        stage: &str,
        limit: Duration,
    ) -> Program<'a> {
        let mut variables = vec![
            ("PIPELINE_CAMPAIGN", id.to_string()),
            ("PIPELINE_STAGE", stage.to_owned()),
            (OUR_SESSION_VARIABLE, launch.session.to_string()),
        ];
        if let Some(cache) = &launch.cache {
            variables.extend(CACHES.map(|(variable, tool)| (variable, cache.join(tool).into())));
        }
        let (name, arguments) = match self {
            Self::Harness { harness, .. } => (harness.name, harness.cli.headless_arguments(launch)),
            Self::Command { script, .. } => {
                variables.extend([
                    ("PIPELINE_MODEL", launch.choice.model.clone().unwrap_or_default()),
                    ("PIPELINE_EFFORT", launch.choice.effort.clone().unwrap_or_default()),
                    ("PIPELINE_CHECKOUT", launch.checkout.to_string()),
                    ("PIPELINE_FOLDER", launch.campaign_folder.to_string()),
                    ("PIPELINE_CONTEXT", RunFolder::of(repo, id).path(CONTEXT_FILE).into()),
                ]);
                ("sh", vec!["-c".to_owned(), script.clone()])
            }
        };
        let program = program(name, self.folder(launch), limit).args(arguments);
        variables.iter().fold(program, |program, (name, value)| program.env(name, Some(value)))
    }

    /// A harness has a sandbox of its own, with no network.
    pub fn confined<'a>(
        &self,
        program: Program<'a>,
        workspace: &Workspace,
        launch: &Launch<'_>,
    ) -> Result<Program<'a>, Problem> {
        let (repo, policy) = (&workspace.repo, workspace.policy()?);
        let writable =
            Vec::from_iter(launch.worktree.iter().chain([&launch.campaign_folder]).map(|it| it.as_path()));
        let mut confinement = match self {
            Self::Harness { .. } => offline(repo, policy)?,
            Self::Command { .. } => confine(repo, policy, &writable)?,
        };
        if let Some(cache) = &launch.cache {
            // With LFS, even `git status` writes there.
            confinement
                .variables
                .extend(git_settings([("lfs.storage".to_owned(), cache.join("lfs").as_str())]));
        }
        let program = program.within(confinement.sandbox);
        Ok(confinement
            .variables
            .iter()
            .fold(program, |program, (name, value)| program.env(name, Some(value))))
    }
}

/// An agent's process, which inherits nothing that marks another's session.
pub fn program<'a>(name: &str, folder: &Utf8Path, limit: Duration) -> Program<'a> {
    let program = Program::new(name, "the agent".to_owned(), folder, limit).agent();
    harness::uninherited_variables().fold(program, |program, name| program.env(name, None))
}
