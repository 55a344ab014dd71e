//! Everything outside the process that a command may observe.

use std::sync::OnceLock;
use std::time::Duration;

use super::brief_index::BriefIndex;
use super::executor::{Interceptor, Writer};
use crate::io::lock::Lock;
use crate::io::process::alongside;
use crate::io::repo::Repo;
use crate::io::tracker::{Bd, Tracker};
use crate::model::brief::{Brief, BriefPath, Status};
use crate::model::campaign::{BeadId, Campaign, Stamp};
use crate::model::manifest::Walk;
use crate::model::policy::Policy;
use crate::model::problem::{Diagnostics, Problem};
use crate::model::session::{Caller, SessionId};
use crate::rules::briefs::{self, LinkedBrief};
use crate::rules::{audit, campaigns};

pub struct Workspace {
    pub repo: Repo,
    pub tracker: Box<dyn Tracker>,
    pub caller: Caller,
    pub dry_run: bool,
    pub lock_timeout: Duration,
    /// Read from git when it is first needed.
    pub policy: OnceLock<Result<Policy, Problem>>,
    pub interceptor: Option<Interceptor>,
}

impl Workspace {
    /// A workspace with the real `bd`, in which nothing is written until `dry_run` is turned off.
    pub fn new(repo: Repo, caller: Caller, bd_timeout: Duration) -> Self {
        Self {
            tracker: Box::new(Bd::new(&repo.tracker_folder(), bd_timeout)),
            repo,
            caller,
            dry_run: true,
            lock_timeout: Duration::ZERO,
            policy: OnceLock::new(),
            interceptor: None,
        }
    }

    /// Takes the lock. A dry run writes nothing, so it needs none.
    pub(super) fn writer(&self) -> Result<Writer<'_>, Problem> {
        let lock = (!self.dry_run).then(|| Lock::acquire(&self.repo.state_folder(), self.lock_timeout));
        Ok(Writer::new(self, lock.transpose()?))
    }

    pub fn campaign(&self, id: &BeadId) -> Result<Campaign, Problem> {
        campaigns::find(id, &self.tracker.show(&[id])?)
    }

    pub fn linked(&self, brief: &BriefPath) -> Result<Vec<Campaign>, Problem> {
        Ok(self.tracker.linked(brief)?.into_iter().map(Campaign::from).collect())
    }

    /// Reads the policy while `read` waits for the tracker.
    pub fn with_policy<T>(&self, read: impl FnOnce() -> Result<T, Problem>) -> Result<(T, &Policy), Problem> {
        let (cell, git) = (&self.policy, self.repo.git());
        let (policy, read) = match cell.get() {
            Some(known) => (known, read()),
            None => alongside(|| cell.get_or_init(|| git.policy()), read),
        };
        Ok((read?, policy.as_ref().map_err(Clone::clone)?))
    }

    /// A brief that was named on the command line.
    pub fn brief(&self, path: &BriefPath) -> Result<Brief, Problem> {
        named_brief(&self.repo, path)
    }

    /// Reads a brief and parses its Markdown while `read` waits for the tracker.
    pub fn with_brief<T>(
        &self,
        path: &Result<BriefPath, Problem>,
        read: impl FnOnce() -> T,
    ) -> (Result<Brief, Problem>, T) {
        let repo = &self.repo;
        alongside(|| named_brief(repo, &path.clone()?).inspect(|brief| _ = brief.outline()), read)
    }

    /// A campaign and what it points at. That is almost always `expected`, so it is read meanwhile.
    pub fn campaign_and_brief(
        &self,
        id: &BeadId,
        expected: &Result<BriefPath, Problem>,
    ) -> Result<(Campaign, LinkedBrief), Problem> {
        let (brief, campaign) = self.with_brief(expected, || self.campaign(id));
        let campaign = campaign?;
        // A draft may have been approved since it was read, so that is read again too.
        let brief = brief.ok().filter(|it| {
            it.is(&Status::Approved) && self.repo.target_of(&campaign).as_ref() == Some(&it.path)
        });
        let linked_brief =
            brief.map_or_else(|| self.linked_brief(&campaign), |brief| LinkedBrief::Found(Box::new(brief)));
        Ok((campaign, linked_brief))
    }

    pub fn linked_brief(&self, campaign: &Campaign) -> LinkedBrief {
        match BriefIndex::new(&self.repo, &[]).linked_brief(campaign) {
            // A brief that looks the same may be another campaign's.
            LinkedBrief::Missing { moved_to: Some(path) } => match self.tracker.linked(&path) {
                Ok(linked) => LinkedBrief::Missing { moved_to: linked.is_empty().then_some(path) },
                Err(problem) => LinkedBrief::Unreadable(problem),
            },
            found => found,
        }
    }

    pub fn walk(&self, campaign: &Campaign) -> Result<Walk, Diagnostics> {
        audit::walk(campaign, || self.repo.manifest())
    }
}

pub fn stamp(session: Option<SessionId>, policy: &Policy) -> Stamp {
    Stamp { session, actor: policy.actor().to_owned(), time: format!("{:.0}", jiff::Timestamp::now()) }
}

fn named_brief(repo: &Repo, path: &BriefPath) -> Result<Brief, Problem> {
    repo.brief(path)?.ok_or_else(|| briefs::not_found(path, &repo.all_brief_paths()))
}
