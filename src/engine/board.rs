//! Every campaign and brief at once, for `check`, `status` and `run`.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::brief_index::BriefIndex;
use super::{Workspace, observe};
use crate::model::brief::{Brief, BriefPath, Status};
use crate::model::campaign::{Bead, Campaign, keys};
use crate::model::id::BeadId;
use crate::model::manifest::Manifest;
use crate::model::problem::{Diagnostics, Problem};
use crate::rules::assessment::{Assessment, assess};
use crate::rules::damage::{self, Provenance};
use crate::rules::facts::CampaignFacts;
use crate::rules::{audit, briefs, campaigns};

pub struct Assessed {
    pub facts: CampaignFacts,
    pub assessment: Assessment,
}

/// One result for each campaign, and the briefs that no campaign points at.
pub struct Examined<T> {
    pub campaigns: Vec<T>,
    pub unlinked: Vec<(Brief, Diagnostics)>,
}

impl Workspace {
    /// Reads and assesses one campaign.
    pub fn assess(&self, id: &BeadId) -> Result<Assessed, Problem> {
        let observed = self.observe(id)?;
        Ok(Assessed { assessment: assess(&observed.facts, observed.policy), facts: observed.facts })
    }

    /// Assesses every campaign, usually in two `bd` calls. `keep` reduces each to what the caller needs.
    pub fn assess_all<T: Send>(&self, keep: impl Fn(Assessed) -> T + Sync) -> Result<Examined<T>, Problem> {
        let (beads, policy) = self.with_policy(|| self.tracker.linked_campaigns())?;
        let manifest = self.repo.manifest();
        let assess_each = |beads: Vec<Bead>| {
            let repo = &self.repo.snapshot();
            let closed: Vec<Bead> = blockers_among(&beads).cloned().collect();
            let merged = observe::plainly_merged(repo, policy, &beads);
            self.examine(beads, &manifest, |mut facts| {
                let worktree = repo.worktree(facts.id());
                if merged.contains(facts.id()) {
                    facts.kept_worktree = observe::worktree::kept(repo, facts.id(), &worktree);
                } else {
                    observe::work(repo, policy, &mut facts, &worktree, &closed);
                }
                keep(Assessed { assessment: assess(&facts, policy), facts })
            })
        };
        let board = assess_each(beads);
        if board.unlinked.iter().all(|(brief, _)| !brief.is(&Status::Approved)) {
            return Ok(board);
        }
        // An approved brief's campaign may have lost its pointer, and only the whole tracker shows that.
        Ok(assess_each(self.tracker.every_campaign()?))
    }

    /// Calls `judge` with the facts that show whether each of `beads` is damaged. It does not run `bd`.
    pub(super) fn examine<T: Send>(
        &self,
        beads: Vec<Bead>,
        manifest: &Result<Manifest, Vec<Problem>>,
        judge: impl Fn(CampaignFacts) -> T + Sync,
    ) -> Examined<T> {
        let index = BriefIndex::new(&self.repo, &beads);
        let withdrawn: HashSet<String> = beads
            .iter()
            .filter_map(|bead| Some(bead.metadata.text(keys::WITHDRAWN_BRIEF)?.into_owned()))
            .collect();
        let examine_group = |group: Vec<Bead>| {
            let group: Vec<Campaign> = group.into_iter().map(Campaign::from).collect();
            let duplicates = campaigns::check_linked_once(&group);
            let examine = |campaign: Campaign| {
                let (linked_brief, walk) =
                    (index.linked_brief(&campaign), audit::walk(&campaign, || manifest.clone()));
                let claimed = damage::claimed_briefs(&campaign, &linked_brief);
                let mut facts = observe::at_rest(&self.repo, campaign, linked_brief, walk);
                facts.outside_problems =
                    duplicates.iter().cloned().chain(misplaced(&facts, manifest)).collect();
                (claimed, judge(facts))
            };
            group.into_iter().map(examine).collect::<Vec<_>>()
        };
        let (claimed, campaigns): (Vec<Vec<BriefPath>>, Vec<T>) =
            by_pointer(beads).into_par_iter().flat_map_iter(examine_group).unzip();

        let unlinked = index.unclaimed(&claimed.iter().flatten().collect()).into_iter().map(|brief| {
            let damage = self.damage_of_unlinked(&brief, withdrawn.contains(brief.path.as_str()));
            (brief, damage)
        });
        Examined { campaigns, unlinked: unlinked.collect() }
    }

    pub(super) fn damage_of_unlinked(&self, brief: &Brief, was_withdrawn: bool) -> Diagnostics {
        let provenance = if was_withdrawn {
            Provenance::Withdrawn
        } else if brief.is(&Status::Approved) && self.repo.has_copy(brief.digest()) {
            Provenance::Orphaned
        } else {
            Provenance::Unknown
        };
        damage::of_unlinked(brief, provenance)
    }
}

/// The problem with the brief's location, if any. Location matters only before `init`.
pub(super) fn misplaced(facts: &CampaignFacts, manifest: &Result<Manifest, Vec<Problem>>) -> Option<Problem> {
    if facts.campaign.is_initialized() || facts.campaign.bead.is_closed() {
        return None;
    }
    briefs::check_location(&facts.linked_brief.found()?.path, manifest.as_ref().ok()?)
}

/// The beads that an unclosed bead depends on.
fn blockers_among(beads: &[Bead]) -> impl Iterator<Item = &Bead> {
    let live = beads.iter().filter(|bead| !bead.is_closed());
    let wanted: HashSet<&BeadId> = live.flat_map(|bead| &bead.blockers).map(|blocker| &blocker.id).collect();
    beads.iter().filter(move |bead| wanted.contains(&bead.id))
}

/// Groups campaigns by the brief that they point at. A group of two or more is damage.
fn by_pointer(beads: Vec<Bead>) -> Vec<Vec<Bead>> {
    let mut groups = BTreeMap::<_, Vec<Bead>>::new();
    for bead in beads {
        let key = bead.pointer().map(String::from).ok_or_else(|| bead.id.clone());
        groups.entry(key).or_insert_with(|| Vec::with_capacity(1)).push(bead);
    }
    groups.into_values().collect()
}
