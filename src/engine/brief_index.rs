//! Finding the briefs that campaigns point at. What is only needed for a lost one is read once, on demand.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, OnceLock};

use rayon::prelude::*;

use crate::io::repo::Repo;
use crate::model::brief::{Brief, BriefPath};
use crate::model::campaign::{Bead, Campaign};
use crate::model::manifest::Manifest;
use crate::model::problem::Diagnostics;
use crate::rules::briefs::{self, LinkedBrief};
use crate::rules::check;

pub struct BriefIndex<'a> {
    repo: &'a Repo,
    pointers: HashSet<BriefPath>,
    unlinked_by_identity: OnceLock<HashMap<String, BriefPath>>,
    /// Briefs that no pointer names, and that are a campaign's all the same.
    claimed: Mutex<HashSet<BriefPath>>,
    committed: OnceLock<Option<HashSet<BriefPath>>>,
}

impl<'a> BriefIndex<'a> {
    /// `campaigns` are all that the caller knows of.
    pub fn new(repo: &'a Repo, campaigns: &[Bead]) -> Self {
        let pointers = campaigns.iter().filter_map(|bead| BriefPath::new(&bead.pointer()?)).collect();
        Self {
            repo,
            pointers,
            unlinked_by_identity: OnceLock::new(),
            claimed: Mutex::default(),
            committed: OnceLock::new(),
        }
    }

    /// Looks for lost briefs nowhere but in `moves`, which has their new paths by identity.
    #[must_use]
    pub fn with_moves(self, moves: HashMap<String, BriefPath>) -> Self {
        Self { unlinked_by_identity: moves.into(), ..self }
    }

    pub fn linked_brief(&self, campaign: &Campaign) -> LinkedBrief {
        let Some(path) = self.repo.target_of(campaign) else {
            return LinkedBrief::Nowhere;
        };
        match self.repo.brief(&path) {
            Ok(Some(brief)) => LinkedBrief::Found(Box::new(brief)),
            Ok(None) => LinkedBrief::Missing {
                moved_to: briefs::identity(campaign).and_then(|identity| self.find(&identity)),
            },
            Err(problem) => LinkedBrief::Unreadable(problem),
        }
    }

    /// The campaign's brief, and all that `check` has to say about the two.
    pub fn examine(&self, campaign: &Campaign, manifest: Option<&Manifest>) -> (LinkedBrief, Diagnostics) {
        let linked_brief = self.linked_brief(campaign);
        let claims = check::claims(campaign, &linked_brief);
        if let Ok(mut claimed) = self.claimed.lock() {
            claimed.extend(claims);
        }
        let diagnostics = check::campaign(campaign, &linked_brief, manifest, || self.was_committed(campaign));
        (linked_brief, diagnostics)
    }

    /// The briefs that are no campaign's, once every campaign has been examined.
    pub fn unclaimed(&self) -> impl ParallelIterator<Item = Brief> {
        let mut paths = self.unlinked();
        if let Ok(claimed) = self.claimed.lock() {
            paths.retain(|path| !claimed.contains(path));
        }
        paths
            .into_par_iter()
            .filter_map(|path| self.repo.brief_alone(&path).ok()?)
            .filter(Brief::is_meant_as_one)
    }

    fn unlinked(&self) -> Vec<BriefPath> {
        let mut paths = self.repo.all_brief_paths();
        paths.retain(|path| !self.pointers.contains(path));
        paths
    }

    /// Whether this branch ever had the campaign's brief. If git cannot say, it is taken to have.
    fn was_committed(&self, campaign: &Campaign) -> bool {
        let committed = self.committed.get_or_init(|| self.repo.git().ever_committed(&self.pointers).ok());
        let path = campaign.pointer().and_then(|pointer| BriefPath::new(&pointer));
        committed.as_ref().zip(path).is_none_or(|(committed, path)| committed.contains(&path))
    }

    fn find(&self, identity: &str) -> Option<BriefPath> {
        let index = self.unlinked_by_identity.get_or_init(|| {
            let found =
                self.unlinked().into_iter().rev().filter_map(|path| self.repo.brief_alone(&path).ok()?);
            found
                .flat_map(|brief| briefs::identities(&brief).map(|identity| (identity, brief.path.clone())))
                .collect()
        });
        index.get(identity).cloned()
    }
}

/// The campaigns in groups that share a pointer, which should each be a group of one.
pub fn by_pointer(beads: Vec<Bead>) -> Vec<Vec<Bead>> {
    let mut groups = BTreeMap::<_, Vec<Bead>>::new();
    for bead in beads {
        let key = bead.pointer().map(String::from).ok_or_else(|| bead.id.clone());
        groups.entry(key).or_insert_with(|| Vec::with_capacity(1)).push(bead);
    }
    groups.into_values().collect()
}
