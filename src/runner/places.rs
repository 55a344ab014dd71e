//! The folders and commands that a campaign's agent may use.

use camino::Utf8PathBuf;

use super::agent::Agent;
use crate::engine::Workspace;
use crate::harness::Launch;
use crate::model::attempt::ModelChoice;
use crate::model::id::BeadId;
use crate::model::policy::CommandKind;
use crate::model::problem::Problem;
use crate::model::session::SessionId;
use crate::model::walk::Walk;

pub struct Places<'a> {
    checkout: Utf8PathBuf,
    git_folder: Utf8PathBuf,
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
        let names = walk.commands().into_iter().filter(|(kind, _)| *kind == CommandKind::Verifier);
        Ok(Self {
            checkout: root.clone(),
            git_folder: workspace.repo.common.clone(),
            campaign_folder: root.join(id.folder()),
            worktree: has_worktree.then(|| root.join(id.worktree())),
            verifiers: names.filter_map(|(kind, name)| policy.command(kind, name).ok()).collect(),
        })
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
