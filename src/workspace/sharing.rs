//! The remote's side of a shared campaign: fetching its ref, and pushing to it.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;

use super::{Workspace, documents, secrets};
use crate::git::{Ancestry, Commit, Lease};
use crate::model::campaign::shared::STATE_FILE;
use crate::model::campaign::{BRANCH_PREFIX, Bead, Campaign, DOCUMENT_REFS, FETCHED_REFS};
use crate::model::id::BeadId;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::rules::moves;
use crate::rules::sharing::{Share, branch_has_moved, lost_race};
use crate::sys::lock::Lock;
use crate::sys::locked;
use crate::text::json;

/// Each lost race is another clone's progress, so this is seldom reached.
const MAX_RACES: usize = 20;
/// Long enough for a few other fetches that run out of time.
const FETCH_LOCK_TIMEOUT: Duration = Duration::from_secs(180);
/// Holds the time of the last fetch.
const FETCHED_FILE: &str = "fetched";

/// What the last reading of shared campaigns found.
#[derive(Debug, Default)]
pub struct View(Mutex<Findings>);

#[derive(Debug, Default)]
struct Findings {
    failed_fetch: Option<Problem>,
    warnings: Vec<Problem>,
}

impl View {
    /// What a reader should say. A writer refuses, or puts it right.
    pub fn warnings(&self) -> Vec<Problem> {
        locked(&self.0).warnings.clone()
    }
}

/// Runs `command` again while another clone writes first.
pub fn deciding<T>(mut command: impl FnMut() -> Result<T, Diagnostics>) -> Result<T, Diagnostics> {
    for _ in 1..MAX_RACES {
        match command() {
            Err(refusal) if refusal.has_lost_a_race() => {}
            outcome => return outcome,
        }
    }
    command()
}

impl Workspace {
    /// Makes each shared bead what its ref says, with one fetch. Read the beads first, so that the refs are no older.
    pub fn follow(&self, beads: &mut [Bead]) -> Result<(), Problem> {
        let mut shared: Vec<&mut Bead> = beads.iter_mut().filter(|bead| bead.revision().is_some()).collect();
        if shared.is_empty() || !self.policy()?.shares()? {
            return Ok(());
        }
        let failed_fetch = self.fetch(if let [only] = &shared[..] { Some(&only.id) } else { None }).err();
        let mut warnings = Vec::from_iter(failed_fetch.as_ref().map(|failure| self.out_of_date(failure)));
        let states =
            documents::states(&self.repo, shared.iter().map(|bead| bead.id.ref_under(FETCHED_REFS)))?;
        for (bead, fetched) in shared.iter_mut().zip(states) {
            let own = bead.id.ref_under(DOCUMENT_REFS);
            bead.follow(fetched, || documents::state(&self.repo, &own));
            warnings.extend(warnings_on(bead));
        }
        *locked(&self.view.0) = Findings { failed_fetch, warnings };
        Ok(())
    }

    /// Whether a write to `bead` goes to the remote first. Refuses one that should, and cannot.
    pub fn is_shared(&self, bead: &Bead) -> Result<bool, Problem> {
        if let Some(failure) = locked(&self.view.0).failed_fetch.clone() {
            return Err(failure);
        }
        match (self.shares()?, bead.revision()) {
            (false, Some(_)) => {
                let message =
                    format!("{} is shared between clones, so it is written through the remote", bead.id);
                Err(Problem::new(Code::CampaignShared, message, moves::start_sharing()))
            }
            (shares, _) => Ok(shares),
        }
    }

    /// Settings that git cannot read are no reason to lose an interview.
    pub fn shares(&self) -> Result<bool, Problem> {
        self.policy().map_or(Ok(false), |policy| policy.shares())
    }

    /// For a failure to check out the work of `id`, which travels without its LFS objects.
    pub(super) fn blaming_lfs(&self, id: &BeadId, failure: Problem) -> Problem {
        match self.policy() {
            Ok(policy) if policy.shares() == Ok(true) && failure.message.contains("Smudge error") => {
                let fix = format!(
                    "Shared work travels without its LFS objects. Go on in the clone that has them, or run `git lfs push {} {}` there",
                    policy.remote(),
                    id.branch()
                );
                failure.fixed_by(Next::advice(fix).by(Who::Person))
            }
            _ => failure,
        }
    }

    /// Gets the ref of `only` that campaign or of all, with the branches that their work builds on.
    pub(super) fn fetch(&self, only: Option<&BeadId>) -> Result<(), Problem> {
        let (policy, git, id) = (self.policy()?, self.repo.git(), only.map_or("", BeadId::as_str));
        let remote = policy.remote();
        let base = match policy.base() {
            Some(base) => Some(base.to_owned()),
            None => git.current_branch()?,
        };
        let branches = base.into_iter().chain([format!("{BRANCH_PREFIX}{id}")]);
        let mut refspecs =
            Vec::from_iter(branches.map(|it| format!("+refs/heads/{it}*:refs/remotes/{remote}/{it}*")));
        refspecs.push(format!("+{DOCUMENT_REFS}{id}*:{FETCHED_REFS}{id}*"));
        // Two fetches at once would fail on each other's refs.
        let lock =
            Lock::acquire(&self.repo.state_folder().join("fetch.lock"), "another fetch", FETCH_LOCK_TIMEOUT)?;
        git.holding(&lock).mirror(remote, &refspecs)?;
        fs::write(self.repo.state_folder().join(FETCHED_FILE), format!("{:.0}", Timestamp::now())).ok();
        Ok(())
    }

    fn out_of_date(&self, failure: &Problem) -> Problem {
        let age = match fs::read_to_string(self.repo.state_folder().join(FETCHED_FILE)) {
            Ok(time) => format!("are as they were at {time}"),
            Err(_) => "have never been fetched".to_owned(),
        };
        let fix = Next::advice("Run this again once the remote can be reached");
        Problem::new(failure.code, format!("shared documents and claims {age}: {}", failure.message), fix)
    }

    /// Pushes `share`, which was decided on `campaign`. `sent` gets each commit before it is pushed.
    pub(super) fn push(
        &self,
        lock: &Lock,
        campaign: &Campaign,
        share: &Share,
        sent: &mut Option<Commit>,
    ) -> Result<(), Problem> {
        let (git, id, documents) = (self.repo.git(), campaign.id(), self.repo.documents(campaign));
        let reference = id.ref_under(DOCUMENT_REFS);
        for _ in 0..MAX_RACES {
            let tip = documents.tip(FETCHED_REFS)?;
            let commit = &*sent.insert(self.commit(campaign, share, tip.as_ref())?);
            let lease = Lease { reference: &reference, expected: tip.as_ref(), commit };
            let pushed = match &share.push {
                Some(push) => self.repo.worktree(id).push(lock, push, Some(&lease)),
                None => git.holding(lock).push_leased(self.policy()?.remote(), &lease).map_err(Problem::from),
            };
            let Err(failure) = pushed else {
                return Ok(git.holding(lock).set_ref(&reference, Some(commit))?);
            };
            if self.has_reached_the_remote(campaign, commit).map_err(|_| failure.clone())? {
                return Ok(());
            }
            *sent = None;
            if documents.tip(FETCHED_REFS)? == tip {
                return Err(match &share.push {
                    Some(it)
                        if git
                            .pushed_ancestry(&it.remote, &it.branch, &it.commit)?
                            .contains(&Ancestry::Diverged) =>
                    {
                        branch_has_moved(&it.remote, &it.branch)
                    }
                    _ => failure,
                });
            }
        }
        Err(lost_race(&format!("other clones keep writing to {id}")))
    }

    /// For a push whose reply was lost. If it did arrive, this finishes it.
    pub(super) fn has_reached_the_remote(
        &self,
        campaign: &Campaign,
        commit: &Commit,
    ) -> Result<bool, Problem> {
        self.fetch(Some(campaign.id()))?;
        let (git, tip) = (self.repo.git(), self.repo.documents(campaign).tip(FETCHED_REFS)?);
        let has_it = tip.map(|tip| git.has(&tip, commit)).transpose()? == Some(true);
        if has_it {
            git.set_ref(&campaign.id().ref_under(DOCUMENT_REFS), Some(commit))?;
        }
        Ok(has_it)
    }

    /// The commit that follows the remote's `tip`. It also has every document that only this clone had.
    fn commit(&self, campaign: &Campaign, share: &Share, tip: Option<&Commit>) -> Result<Commit, Problem> {
        let (git, documents) = (self.repo.git(), self.repo.documents(campaign));
        let mut bead = campaign.bead.clone();
        bead.follow(tip.and_then(|tip| documents::state(&self.repo, tip.as_str())), || documents.own_state());
        let before = bead.remote.map(|remote| remote.state).unwrap_or_default();
        if campaign
            .shared()
            .is_some_and(|read| read.files != before.files && documents.own_state().as_ref() != Some(&before))
        {
            return Err(lost_race(&format!("another clone has changed the files of {}", campaign.id())));
        }
        let mut state = share.after(before, &campaign.bead, self.claimant.as_ref(), self.repo.now())?;

        let mut texts = if self.is_unfinished(campaign) {
            self.gather(campaign, &mut state.files)
        } else {
            BTreeMap::new()
        };
        texts.extend(share.documents.iter().map(|(digest, text)| (digest.file_name(), text.clone())));
        let (theirs, mut ours) = (git.blobs(tip)?, git.blobs(documents.tip(DOCUMENT_REFS)?.as_ref())?);
        ours.retain(|name, _| !theirs.contains_key(name) && name != STATE_FILE);
        let kept = git.texts(&Vec::from_iter(ours.values().cloned()))?;
        texts.extend(ours.into_keys().zip(kept).filter_map(|(name, text)| Some((name, text?.into()))));
        texts.retain(|name, _| !theirs.contains_key(name));
        let what =
            format!("your text, the brief of {}, or a file in {},", campaign.id(), campaign.id().folder());
        // A digest names each document, so none can be masked.
        texts.values().try_for_each(|text| secrets::check_none(&self.repo, self.policy()?, &what, text))?;
        texts.insert(STATE_FILE.to_owned(), json(&state).into());

        Ok(git.commit_files(None, tip, state.work.as_ref(), &texts)?)
    }
}

fn warnings_on(bead: &Bead) -> Vec<Problem> {
    let (Some(remote), id) = (&bead.remote, &bead.id) else { return Vec::new() };
    let behind = remote.is_ahead.then(|| {
        let message =
            format!("the bead {id} is behind its ref, which is what is shown; any write corrects it");
        Problem::new(Code::TrackerBehind, message, moves::restore(id))
    });
    let withheld = remote.state.withheld_on.as_ref().filter(|_| !bead.is_closed()).map(|host| {
        let message = format!(
            "the latest work of {id} is only on {host}: it holds a secret, or a commit hook refused it"
        );
        Problem::new(
            Code::WorkWithheld,
            message,
            Next::advice("Go on there, or let another clone do that work again"),
        )
    });
    behind.into_iter().chain(withheld).collect()
}
