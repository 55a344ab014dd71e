//! Finds the briefs that campaigns point at. The searches for a missing brief run at most once.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use camino::Utf8PathBuf;
use rayon::prelude::*;

use crate::io::repo::Repo;
use crate::model::brief::{Brief, BriefPath, Status};
use crate::model::campaign::{Bead, Campaign};
use crate::model::id::Commit;
use crate::rules::briefs;
use crate::rules::linked_brief::{Elsewhere, LinkedBrief, Whereabouts};

pub struct BriefIndex<'a> {
    repo: &'a Repo,
    pointers: HashSet<BriefPath>,
    unlinked_by_identity: OnceLock<HashMap<String, BriefPath>>,
    checkouts: OnceLock<Vec<Utf8PathBuf>>,
    /// `None` if git cannot say.
    committed_here: OnceLock<Option<HashMap<BriefPath, Commit>>>,
    committed_anywhere: OnceLock<HashMap<BriefPath, Commit>>,
}

impl<'a> BriefIndex<'a> {
    /// `campaigns` are all that the caller knows of.
    pub fn new(repo: &'a Repo, campaigns: &[Bead]) -> Self {
        Self {
            repo,
            pointers: campaigns.iter().filter_map(|bead| BriefPath::new(&bead.pointer()?)).collect(),
            unlinked_by_identity: OnceLock::new(),
            checkouts: OnceLock::new(),
            committed_here: OnceLock::new(),
            committed_anywhere: OnceLock::new(),
        }
    }

    pub fn linked_brief(&self, campaign: &Campaign) -> LinkedBrief {
        let Some(path) = self.repo.target_of(campaign) else { return LinkedBrief::Nowhere };
        match self.repo.brief(&path) {
            Ok(Some(brief)) if self.is_outdated(campaign, &brief) => LinkedBrief::Outdated(Box::new(brief)),
            Ok(Some(brief)) => LinkedBrief::Found(Box::new(brief)),
            Ok(None) => LinkedBrief::Missing(self.search(campaign, &path)),
            Err(problem) => LinkedBrief::Unreadable(problem),
        }
    }

    /// The briefs that no campaign points at, except those in `claimed`.
    pub fn unclaimed(&self, claimed: &HashSet<&BriefPath>) -> Vec<Brief> {
        let mut paths = self.unlinked();
        paths.retain(|path| !claimed.contains(path));
        let briefs = paths.into_par_iter().filter_map(|path| self.repo.brief_alone(&path).ok()?);
        briefs.filter(Brief::is_meant_as_one).collect()
    }

    fn is_outdated(&self, campaign: &Campaign, brief: &Brief) -> bool {
        campaign.is_initialized()
            && !campaign.bead.is_closed()
            && brief.is(&Status::Draft)
            && briefs::is_the_same(campaign, brief)
            && !self.repo.git().was_ever_approved(&brief.path).unwrap_or(false)
    }

    fn search(&self, campaign: &Campaign, path: &BriefPath) -> Whereabouts {
        let approved = campaign.trail.last().and_then(|last| last.digests.brief.as_ref());
        let whereabouts = Whereabouts {
            moved_to: briefs::identity(campaign).and_then(|identity| self.find_unlinked(&identity)),
            has_copy: approved.is_some_and(|digest| self.repo.has_copy(digest)),
            ..Whereabouts::default()
        };
        // People archive the briefs of finished campaigns, and nobody needs those found.
        if campaign.bead.is_closed() {
            return whereabouts;
        }
        let here =
            self.committed_here.get_or_init(|| self.repo.git().last_written(&["HEAD"], &self.pointers).ok());
        let was_committed = here.as_ref().is_none_or(|committed| committed.contains_key(path));
        Whereabouts { was_committed, elsewhere: self.find_elsewhere(path), ..whereabouts }
    }

    fn find_elsewhere(&self, path: &BriefPath) -> Option<Elsewhere> {
        let (git, root) = (self.repo.git(), &self.repo.root);
        let checkouts = self.checkouts.get_or_init(|| git.checkouts().unwrap_or_default());
        if let Some(from) =
            checkouts.iter().map(|checkout| checkout.join(path.as_path())).find(|it| it.is_file())
        {
            return Some(Elsewhere::File { from, to: root.join(path.as_path()) });
        }
        // The reflogs reach the older stashes too.
        let anywhere = || git.last_written(&["--all", "--reflog"], &self.pointers).unwrap_or_default();
        let commit = self.committed_anywhere.get_or_init(anywhere).get(path)?;
        Some(Elsewhere::Commit { root: root.clone(), commit: commit.clone() })
    }

    fn unlinked(&self) -> Vec<BriefPath> {
        let mut paths = self.repo.all_brief_paths();
        paths.retain(|path| !self.pointers.contains(path));
        paths
    }

    fn find_unlinked(&self, identity: &str) -> Option<BriefPath> {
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
