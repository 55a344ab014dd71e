//! Reading and listing briefs, and finding the one that a campaign points at.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::OnceLock;

use camino::Utf8PathBuf;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::repo::Repo;
use crate::model::brief;
use crate::model::brief::{ARCHIVE, BUILD, Brief, BriefPath, GRILLS, Marker, Status};
use crate::model::campaign::{Bead, Campaign};
use crate::model::digest::Digest;
use crate::model::manifest::Project;
use crate::model::problem::{Code, Next, Problem};
use crate::rules::briefs;
use crate::rules::linked_brief::{LinkedBrief, Whereabouts};
use crate::sys::files;

const MAX_MARKER_BYTES: u64 = 4096;

const APPROVED_LINE: &str = r#"^["']?status["']? *: *["']?approved"#;
/// Never searched: it is large, and its `build/` folders are not the user's.
const DEPENDENCIES: &str = "node_modules";

/// The briefs on disk.
#[derive(Clone, Copy)]
pub struct Briefs<'a> {
    pub(super) repo: &'a Repo,
}

impl Briefs<'_> {
    /// The brief and the marker beside it, or `None` if there is no such file.
    pub fn read(&self, path: &BriefPath) -> Result<Option<Brief>, Problem> {
        let brief = self.read_without_marker(path)?;
        Ok(brief.map(|brief| brief.with_marker(self.marker(path))))
    }

    pub fn read_without_marker(&self, path: &BriefPath) -> Result<Option<Brief>, Problem> {
        let read = |limit| files::read(&self.repo.root.join(path.as_path()), path.as_str(), limit);
        let parse = |text| Brief::parse(path.clone(), text);
        match read(brief::MAX_BYTES) {
            Err(error @ files::Error::TooLarge { .. }) => {
                let brief = read(brief::MAX_APPROVED_BYTES).ok().flatten().map(parse);
                brief.filter(|brief| brief.is(&Status::Approved)).map(Some).ok_or(error.into())
            }
            text => Ok(text?.map(parse)),
        }
    }

    /// A marker that cannot be read vouches for nothing, but is still there to be cleared.
    pub fn marker(&self, brief: &BriefPath) -> Option<Marker> {
        let text = files::read(&self.repo.root.join(brief.marker()), "", MAX_MARKER_BYTES)
            .unwrap_or(Some(String::new()))?;
        Some(serde_json::from_str(&text).unwrap_or_default())
    }

    /// The latest archived copy of `brief`, and the first free name for another.
    pub fn archive_of(&self, brief: &BriefPath) -> Result<(Option<Utf8PathBuf>, Utf8PathBuf), Problem> {
        let first = brief.archived(1);
        let folder = files::folder_of(&first);
        if self.repo.root.join(folder).symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            let fix = Next::advice(format!("Move {folder} out of the way")).then_repeat();
            return Err(Problem::new(
                Code::PathUnsafe,
                format!("expected {folder} to be a folder, found a link or a file"),
                fix,
            ));
        }
        let copies = (1..)
            .take_while(|copy| self.repo.root.join(brief.archived(*copy)).symlink_metadata().is_ok())
            .count();
        Ok(((copies > 0).then(|| brief.archived(copies)), brief.archived(copies + 1)))
    }

    /// Every brief's path, including those in the manifest's projects if it can be read.
    pub fn all_paths(&self) -> Vec<BriefPath> {
        self.paths(&self.repo.manifest().map(|manifest| manifest.projects).unwrap_or_default())
    }

    /// Every Markdown file in an agreed location, in order. Links and hidden files are passed over.
    pub fn paths(&self, projects: &[Project]) -> Vec<BriefPath> {
        let builds = self.project_folders(projects).map(|folder| (folder.join(BUILD), usize::MAX));
        let folders = builds
            .chain([(self.repo.root.join(GRILLS), 1)])
            .filter(|(folder, _)| folder.canonicalize_utf8().is_ok_and(|real| real == *folder));
        let entries = folders.flat_map(|(folder, depth)| {
            WalkDir::new(folder).min_depth(1).max_depth(depth).into_iter().filter_entry(|entry| {
                !entry.file_name().as_encoded_bytes().starts_with(b".")
                    && !is_named(entry, &[ARCHIVE, "readme.md", DEPENDENCIES])
            })
        });
        let files =
            entries.flatten().filter(|entry| !entry.file_type().is_dir() && !entry.file_type().is_symlink());
        let paths = files.filter_map(|entry| BriefPath::new(self.repo.relative(&entry)?));
        let briefs: BTreeSet<_> = paths.filter(|path| path.is_markdown() && !path.is_archived()).collect();
        briefs.into_iter().collect()
    }

    /// Follows no link: under `**`, two that lead upwards would make the search endless.
    fn project_folders(&self, projects: &[Project]) -> impl Iterator<Item = Utf8PathBuf> {
        let is_promising = move |entry: &DirEntry| {
            entry.file_type().is_dir()
                && (entry.depth() == 0 || !is_named(entry, &[".git", DEPENDENCIES]))
                && self
                    .repo
                    .relative(entry)
                    .is_some_and(|folder| projects.iter().any(|it| it.may_be_within(folder)))
        };
        WalkDir::new(&self.repo.root).into_iter().filter_entry(is_promising).flatten().filter_map(|entry| {
            let folder = self.repo.relative(&entry)?;
            projects.iter().any(|project| project.matches(folder)).then(|| self.repo.root.join(folder))
        })
    }
}

fn is_named(entry: &DirEntry, names: &[&str]) -> bool {
    names.iter().any(|name| entry.file_name().eq_ignore_ascii_case(name))
}

pub struct BriefIndex<'a> {
    repo: &'a Repo,
    pointers: HashSet<String>,
    unlinked_by_identity: OnceLock<HashMap<String, BriefPath>>,

    /// `None` if git cannot say.
    committed_here: OnceLock<Option<HashSet<String>>>,
}

impl<'a> BriefIndex<'a> {
    /// `campaigns` are all that the caller knows of.
    pub fn new(repo: &'a Repo, campaigns: &[Bead]) -> Self {
        Self {
            repo,
            pointers: campaigns
                .iter()
                .filter_map(|bead| Some(BriefPath::new(&bead.pointer()?)?.to_string()))
                .collect(),
            unlinked_by_identity: OnceLock::new(),

            committed_here: OnceLock::new(),
        }
    }

    pub fn linked_brief(&self, campaign: &Campaign) -> LinkedBrief {
        let Some(path) = self.repo.target_of(campaign) else { return LinkedBrief::Nowhere };
        match self.repo.briefs().read(&path) {
            Ok(Some(brief)) => match self.later_version(campaign, &brief) {
                Some(later) => LinkedBrief::Kept(Box::new(later.with_marker(brief.marker))),
                None if self.is_outdated(campaign, &brief) => LinkedBrief::Outdated(Box::new(brief)),
                None => LinkedBrief::Found(Box::new(brief)),
            },
            Ok(None) => {
                self.missing(campaign, briefs::identity(campaign).and_then(|it| self.find_unlinked(&it)))
            }
            Err(problem) => LinkedBrief::Unreadable(problem),
        }
    }

    /// For a brief that is not where its campaign points. `moved_to` is another file that is the same brief.
    pub fn missing(&self, campaign: &Campaign, moved_to: Option<BriefPath>) -> LinkedBrief {
        // People archive the briefs of finished campaigns, and nobody needs those found.
        let Some(path) = self.repo.target_of(campaign).filter(|_| !campaign.bead.is_closed()) else {
            return LinkedBrief::Missing(Whereabouts { moved_to, was_committed: false });
        };
        if let Some(kept) = moved_to.is_none().then(|| self.repo.documents(campaign).brief(&path)).flatten() {
            return LinkedBrief::Kept(Box::new(kept.with_marker(self.repo.briefs().marker(&path))));
        }
        let here = self.committed_here.get_or_init(|| self.repo.git().ever_committed(&self.pointers).ok());
        let was_committed = here.as_ref().is_none_or(|committed| committed.contains(path.as_str()));
        LinkedBrief::Missing(Whereabouts { moved_to, was_committed })
    }

    /// The ref's brief, if `found` is an earlier version of that.
    fn later_version(&self, campaign: &Campaign, found: &Brief) -> Option<Brief> {
        let (documents, present) = (self.repo.documents(campaign), campaign.brief_digest()?);
        let is_shared = campaign.shared().is_some();
        let is_committed = || {
            let committed = self.repo.git().texts(&[format!("HEAD:{}", found.path)]).unwrap_or_default();
            committed.iter().flatten().any(|text| Digest::of(text) == Digest::of(&found.text))
        };
        let is_earlier = if *found.digest() == present {
            // A status that was set back by hand is an edit.
            campaign.is_initialized()
                && found.is(&Status::Draft)
                && (is_shared || self.is_outdated(campaign, found) && is_committed())
        } else {
            campaign.trail.latest_first().any(|record| record.digests.brief.as_ref() == Some(found.digest()))
                || is_shared && documents.read(found.digest()).is_some()
        };
        (is_earlier && !campaign.bead.is_closed()).then(|| documents.brief(&found.path))?
    }

    /// The briefs that no campaign points at, except those in `claimed`.
    pub fn unclaimed(&self, claimed: &HashSet<&BriefPath>) -> Vec<Brief> {
        let mut paths = self.unlinked();
        paths.retain(|path| !claimed.contains(path));
        let briefs =
            paths.into_par_iter().filter_map(|path| self.repo.briefs().read_without_marker(&path).ok()?);
        briefs.filter(Brief::is_meant_as_one).collect()
    }

    fn is_outdated(&self, campaign: &Campaign, brief: &Brief) -> bool {
        campaign.is_initialized()
            && !campaign.bead.is_closed()
            && brief.is(&Status::Draft)
            && briefs::is_the_same(campaign, brief)
            && !self.repo.git().ever_had_line(brief.path.as_str(), APPROVED_LINE).unwrap_or(false)
    }

    fn unlinked(&self) -> Vec<BriefPath> {
        let mut paths = self.repo.briefs().all_paths();
        paths.retain(|path| !self.pointers.contains(path.as_str()));
        paths
    }

    fn find_unlinked(&self, identity: &str) -> Option<BriefPath> {
        let index = self.unlinked_by_identity.get_or_init(|| {
            let found = self
                .unlinked()
                .into_iter()
                .rev()
                .filter_map(|path| self.repo.briefs().read_without_marker(&path).ok()?);
            found
                .flat_map(|brief| briefs::identities(&brief).map(|identity| (identity, brief.path.clone())))
                .collect()
        });
        index.get(identity).cloned()
    }
}
