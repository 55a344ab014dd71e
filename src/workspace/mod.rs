//! A repository and its tracker: what is stored there, observing it, and the executor that makes every write.

mod agent_worktree;
pub mod branch;
mod briefs;
pub mod caches;
pub mod changes;
mod clones;
pub mod commands;
pub mod copying;
mod documents;
mod executor;
pub mod forge;
pub mod included;
pub mod merged;
pub mod observe;
pub mod only_copies;
mod page;
pub mod plain_git;
pub mod prepared;
mod repo;
mod report;
mod runs;
pub mod secrets;
mod sessions;
mod sharing;
pub mod stage_hooks;
pub mod submodules;
mod survey;
pub mod tracker;
pub mod tree;
mod working_files;
pub mod worktree;
mod writer;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use self::agent_worktree::AgentWorktree;
use self::briefs::BriefIndex;
pub use self::executor::{Interceptor, after};
pub use self::observe::Observed;
pub use self::page::Page;
pub use self::repo::Repo;
pub use self::report::{Details, Outcome, Report, WordedMove, WordedProblem};
pub use self::runs::{AttemptAccount, RunFolder, RunLock};
pub use self::sharing::{View, deciding};
use self::tracker::{Bd, Tracker};
pub use self::working_files::WorkingFile;
pub use self::writer::{Applied, Writer};
use crate::model::brief::{Brief, BriefPath, Status};
use crate::model::campaign::{Bead, Campaign, Stamp};
use crate::model::id::BeadId;
use crate::model::policy::Policy;
use crate::model::problem::{Diagnostics, Problem};
use crate::model::session::SessionId;
use crate::model::walk::Walk;
use crate::rules::linked_brief::LinkedBrief;
use crate::rules::sharing::Claimant;
use crate::rules::{audit, campaigns};
use crate::sys::process::alongside;

#[derive(Clone)]
pub struct Workspace {
    pub repo: Repo,
    pub tracker: Arc<dyn Tracker>,
    pub dry_run: bool,
    pub lock_timeout: Duration,
    /// Read from git when it is first needed.
    pub policy: OnceLock<Result<Policy, Problem>>,

    pub interceptor: Option<Interceptor>,
    pub view: Arc<View>,
    /// Set for the writes of a `run` that shares.
    pub claimant: Option<Claimant>,
}

impl Workspace {
    /// With the real `bd`. Nothing is written until `dry_run` is turned off.
    pub fn new(repo: Repo, bd_timeout: Duration) -> Self {
        Self {
            tracker: Arc::new(Bd::new(&repo.tracker_folder(), bd_timeout)),
            repo,
            dry_run: true,
            lock_timeout: Duration::ZERO,
            policy: OnceLock::new(),

            interceptor: None,
            view: Arc::default(),
            claimant: None,
        }
    }

    /// The same workspace, with nothing remembered of policy or git.
    #[must_use]
    pub fn reloaded(&self) -> Self {
        Self {
            repo: self.repo.clone().reloaded(),
            policy: OnceLock::new(),
            view: Arc::default(),
            ..self.clone()
        }
    }

    pub fn campaign(&self, id: &BeadId) -> Result<Campaign, Problem> {
        campaigns::find(id, &self.show(&[id])?)
    }

    pub fn show(&self, ids: &[&BeadId]) -> Result<Vec<Bead>, Problem> {
        let mut beads = self.tracker.show(ids)?;
        self.follow(&mut beads).map(|()| beads)
    }

    pub fn every_campaign(&self) -> Result<Vec<Bead>, Problem> {
        let mut beads = self.tracker.every_campaign()?;
        self.follow(&mut beads).map(|()| beads)
    }

    pub fn linked(&self, brief: &BriefPath) -> Result<Vec<Campaign>, Problem> {
        Ok(self.tracker.linked(brief)?.into_iter().map(Campaign::from).collect())
    }

    pub fn policy(&self) -> Result<&Policy, Problem> {
        self.policy.get_or_init(|| self.repo.policy()).as_ref().map_err(Clone::clone)
    }

    /// Reads the policy while `read` waits for the tracker.
    pub fn with_policy<T>(&self, read: impl FnOnce() -> Result<T, Problem>) -> Result<(T, &Policy), Problem> {
        let (policy, read) = match self.policy.get() {
            Some(_) => (self.policy(), read()),
            None => alongside(|| self.policy(), read),
        };
        Ok((read?, policy?))
    }

    /// A brief that was named on the command line.
    pub fn brief(&self, path: &BriefPath) -> Result<Brief, Problem> {
        self.repo
            .briefs()
            .read(path)?
            .ok_or_else(|| crate::rules::briefs::not_found(path, &self.repo.briefs().all_paths()))
    }

    /// Reads, parses and hashes a brief while `read` waits for the tracker.
    pub fn with_brief<T>(
        &self,
        path: &Result<BriefPath, Problem>,
        read: impl FnOnce() -> T,
    ) -> (Result<Brief, Problem>, T) {
        alongside(|| self.brief(&path.clone()?).inspect(|brief| _ = (brief.outline(), brief.digest())), read)
    }

    /// A campaign and its brief. The brief is almost always `expected`, so that is read in parallel.
    pub fn campaign_and_brief(
        &self,
        id: &BeadId,
        expected: &Result<BriefPath, Problem>,
    ) -> Result<(Campaign, LinkedBrief), Problem> {
        let (brief, campaign) = self.with_brief(expected, || self.campaign(id));
        let campaign = campaign?;
        // Read a draft again: `init` may have approved it since.
        let linked_brief = match brief {
            Ok(it)
                if it.is(&Status::Approved) && self.repo.target_of(&campaign).as_ref() == Some(&it.path) =>
            {
                LinkedBrief::Found(Box::new(it))
            }
            _ => self.linked_brief(&campaign),
        };
        Ok((campaign, linked_brief))
    }

    pub fn linked_brief(&self, campaign: &Campaign) -> LinkedBrief {
        let index = BriefIndex::new(&self.repo, std::slice::from_ref(&campaign.bead));
        let found = index.linked_brief(campaign);
        // A brief that looks the same may be another campaign's.
        match (found.moved_to().map(|path| self.tracker.linked(path)), found) {
            (Some(Err(problem)), _) => LinkedBrief::Unreadable(problem),
            (Some(Ok(owners)), LinkedBrief::Missing(_)) if !owners.is_empty() => {
                index.missing(campaign, None)
            }
            (_, found) => found,
        }
    }

    pub fn walk(&self, campaign: &Campaign) -> Result<Walk, Diagnostics> {
        audit::walk(campaign, || self.repo.manifest())
    }
}

pub fn stamp(session: Option<SessionId>, policy: &Policy) -> Stamp {
    Stamp { session, actor: policy.actor().to_owned(), time: format!("{:.0}", jiff::Timestamp::now()) }
}
