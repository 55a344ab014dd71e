//! Every campaign and brief at once, for `check`, `status` and `run`.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::briefs::BriefIndex;
use super::observe::Observed;
use super::worktree::Worktrees;
use super::{Workspace, documents, merged, observe, worktree};
use crate::model::brief::{Brief, BriefPath, Status};
use crate::model::campaign::{Bead, Campaign, keys};
use crate::model::id::BeadId;
use crate::model::manifest::Manifest;
use crate::model::problem::{Diagnostics, Problem};
use crate::rules::damage::{Provenance, Stored};
use crate::rules::{campaigns, damage};
use crate::sys::process::alongside;

/// One result for each campaign, and the briefs that no campaign points at.
pub struct Examined<T> {
    pub campaigns: Vec<T>,
    pub unlinked: Vec<(Brief, Diagnostics)>,
    /// The worktrees that were read, those of withdrawn campaigns among them.
    pub worktrees: Worktrees,
}

impl Workspace {
    /// Observes every campaign, usually in two `bd` calls. `keep` reduces each to what the caller needs.
    pub fn observe_all<T: Send>(
        &self,
        keep: impl Fn(Observed<'_>) -> T + Sync,
    ) -> Result<Examined<T>, Problem> {
        let read = || self.with_policy(|| self.tracker.linked_campaigns());
        let (read, worktrees) = alongside(read, || worktree::all(&self.repo));
        let ((beads, policy), manifest) = (read?, self.repo.manifest());
        let observe_each = |mut beads: Vec<Bead>| {
            self.follow(&mut beads)?;
            let repo = &self.repo.snapshot();
            let closed: Vec<Bead> = blockers_among(&beads).cloned().collect();
            let merged = merged::plainly_merged(repo, policy, &beads);
            Ok::<_, Problem>(self.examine(beads, &manifest, |stored| {
                let id = stored.campaign.id();
                let worktree = worktrees.get(id).cloned().unwrap_or_else(|| repo.worktree(id).state());
                let is_merged = merged.contains(id);
                let facts = observe::facts(repo, policy, stored, &worktree, &closed, is_merged);
                keep(Observed { facts, worktree, policy })
            }))
        };
        let mut board = observe_each(beads)?;
        // An approved brief's campaign may have lost its pointer, and only the whole tracker shows that.
        if board.unlinked.iter().any(|(brief, _)| brief.is(&Status::Approved)) {
            board = observe_each(self.tracker.every_campaign()?)?;
        }
        Ok(Examined { worktrees, ..board })
    }

    /// Calls `judge` with what is stored of each of `beads`. It does not run `bd`.
    pub fn examine<T: Send>(
        &self,
        beads: Vec<Bead>,
        manifest: &Result<Manifest, Vec<Problem>>,
        judge: impl Fn(Stored) -> T + Sync,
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
                let linked_brief = index.linked_brief(&campaign);
                let claimed = damage::claimed_briefs(&campaign, &linked_brief);
                (claimed, judge(observe::stored(campaign, linked_brief, &|| manifest.clone(), &duplicates)))
            };
            group.into_iter().map(examine).collect::<Vec<_>>()
        };
        let (claimed, campaigns): (Vec<Vec<BriefPath>>, Vec<T>) =
            by_pointer(beads).into_par_iter().flat_map_iter(examine_group).unzip();
        let unlinked = index.unclaimed(&claimed.iter().flatten().collect()).into_iter().map(|brief| {
            let damage = self.damage_of_unlinked(&brief, withdrawn.contains(brief.path.as_str()));
            (brief, damage)
        });
        Examined { campaigns, unlinked: unlinked.collect(), worktrees: Worktrees::new() }
    }

    pub fn damage_of_unlinked(&self, brief: &Brief, was_withdrawn: bool) -> Diagnostics {
        let provenance = if was_withdrawn {
            Provenance::Withdrawn
        } else if brief.is(&Status::Approved) && documents::was_kept(&self.repo, brief.digest()) {
            Provenance::Orphaned
        } else {
            Provenance::Unknown
        };
        damage::of_unlinked(brief, provenance)
    }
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
