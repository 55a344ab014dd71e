//! The repository: where it is, its files, and git.

use std::fs;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use jiff::{SignedDuration, Timestamp};
use walkdir::DirEntry;

use super::briefs::Briefs;
use super::documents::Documents;
use super::sessions::Sessions;
use super::worktree::Worktree;
use super::{merged, secrets};
use crate::git::layout::checkout_of;
use crate::git::{Commit, FastForward, Git, Layout, Memo, layout};
use crate::harness::{Harness, SKILLS, Skill};
use crate::model::brief::{BriefPath, GRILLS};
use crate::model::campaign::{Campaign, WORKTREES};
use crate::model::id::BeadId;
use crate::model::manifest;
use crate::model::manifest::Manifest;
use crate::model::policy::{Policy, SECTION};
use crate::model::problem::{Code, Next, Problem};
use crate::sys::files;
use crate::sys::files::real;
use crate::{PROGRAM, text};

#[derive(Clone, Debug)]
pub struct Repo {
    /// The checkout that holds the briefs. Inside a campaign's worktree, that is the one around it.
    pub root: Utf8PathBuf,
    /// Where the command was started.
    pub cwd: Utf8PathBuf,
    /// The checkout that holds `cwd`.
    checkout: Utf8PathBuf,
    /// Git's common directory, which all worktrees share.
    pub common: Utf8PathBuf,
    /// The tests give each clone a clock of its own.
    pub clock_offset: SignedDuration,
    memo: Arc<Memo>,
    pub(super) secrets: Arc<secrets::Memo>,
    pub(super) checked_bases: merged::CheckedBases,
}

impl Repo {
    /// Finds the repository from git's files, since starting git would take most of a short command's time.
    pub fn discover(folder: &Utf8Path) -> Result<Self, Problem> {
        let missing = |why: String| {
            let fix = Next::advice(
                "Run it inside the project's git work tree, or pass -C DIR; `git init` starts a new one",
            );
            Problem::new(Code::NoRepository, format!("expected a git work tree, but {why}"), fix)
        };
        let cwd = folder.canonicalize_utf8().map_err(|error| {
            missing(format!("cannot enter {folder}: {error}"))
                .fixed_by(Next::advice("Change to a folder of the project that exists"))
        })?;
        let found =
            cwd.ancestors().find_map(|checkout| Some((checkout.to_owned(), common_directory(checkout)?)));
        let (checkout, common) = found.ok_or_else(|| missing(format!("{cwd} is not in one")))?;
        let mut repo = Self {
            root: checkout.clone(),
            cwd,
            checkout,
            common,
            clock_offset: SignedDuration::ZERO,
            memo: Arc::default(),
            secrets: Arc::default(),
            checked_bases: Arc::default(),
        };
        if let Some(home) = repo.home_of_campaign_worktree() {
            repo.root = home;
        }
        Ok(repo)
    }

    /// The same repository, with nothing remembered of it.
    #[must_use]
    pub fn reloaded(self) -> Self {
        Self { memo: Arc::default(), secrets: Arc::default(), checked_bases: Arc::default(), ..self }
    }

    /// For one pass of reading over many campaigns. It does not see a change to what it has read once.
    #[must_use]
    pub fn snapshot(&self) -> Self {
        Self { memo: Arc::new(Memo::snapshot()), ..self.clone() }
    }

    /// The time by which claims are made and judged.
    pub fn now(&self) -> Timestamp {
        Timestamp::now().saturating_add(self.clock_offset).unwrap_or(Timestamp::MAX)
    }

    /// Where the lock and the notes on sessions are kept.
    pub fn state_folder(&self) -> Utf8PathBuf {
        self.common.join(PROGRAM)
    }

    /// What this clone alone knows of a campaign.
    pub fn campaign_state(&self, id: &BeadId) -> Utf8PathBuf {
        self.state_folder().join("campaigns").join(id.as_str())
    }

    /// Where to run `bd`: the root, unless only a folder on the way down to `cwd` has a `.beads`.
    pub fn tracker_folder(&self) -> Utf8PathBuf {
        let has_tracker = |folder: &Utf8PathBuf| folder.join(".beads").is_dir();
        let below = self.cwd.strip_prefix(&self.checkout).into_iter().flat_map(Utf8Path::ancestors);
        let mut folders = [self.root.clone()].into_iter().chain(below.map(|path| self.root.join(path)));
        folders.find(has_tracker).unwrap_or_else(|| self.root.clone())
    }

    /// The checkout that the others are worktrees of, unless git keeps its folder elsewhere.
    pub fn main_checkout(&self) -> Option<&Utf8Path> {
        self.common.parent().filter(|_| self.common.file_name() == Some(".git"))
    }

    /// Holds the git folder of each linked worktree.
    pub fn worktree_entries(&self) -> Utf8PathBuf {
        self.common.join("worktrees")
    }

    /// The main checkout and every linked worktree, the user's own included.
    pub fn layout(&self) -> Layout {
        let entries = self.worktree_entries().read_dir_utf8().into_iter().flatten().flatten();
        let linked: Vec<_> = entries.map(|entry| entry.into_path()).collect();
        let others = linked.iter().filter_map(|own| checkout_of(own));
        let checkouts = others.chain(self.main_checkout().map(Utf8Path::to_owned));
        Layout {
            checkouts: [self.root.clone()].into_iter().chain(checkouts).collect(),
            git_folders: [self.common.clone()].into_iter().chain(linked).collect(),
        }
    }

    /// The lock that every write to the tracker takes.
    pub fn lock_file(&self) -> Utf8PathBuf {
        self.state_folder().join("lock")
    }

    pub fn fast_forward<'a>(&'a self, branch: &'a str, commit: &'a Commit) -> FastForward<'a> {
        FastForward { git: self.git(), branch, commit, note: self.state_folder().join("fast-forward") }
    }

    pub fn worktree<'a>(&'a self, id: &'a BeadId) -> Worktree<'a> {
        Worktree { repo: self, id }
    }

    pub fn git(&self) -> Git<'_> {
        Git::at(&self.root).with_memo(&self.memo)
    }

    pub fn policy(&self) -> Result<Policy, Problem> {
        Ok(Policy::new(self.git().settings(&format!(r"^({SECTION}\.|user\.(name|email)$)"))?))
    }

    pub fn sessions(&self) -> Sessions<'_> {
        Sessions { repo: self }
    }

    pub fn documents<'a>(&'a self, campaign: &'a Campaign) -> Documents<'a> {
        Documents { repo: self, campaign }
    }

    pub fn briefs(&self) -> Briefs<'_> {
        Briefs { repo: self }
    }

    /// The defaults, if there is no manifest.
    pub fn manifest(&self) -> Result<Manifest, Vec<Problem>> {
        match self.read(manifest::PATH.into(), manifest::MAX_BYTES).map_err(|problem| vec![problem])? {
            Some(text) => Manifest::parse(manifest::PATH, &text),
            None => Ok(Manifest::absent()),
        }
    }

    /// The skills that are installed under their alias, for any harness.
    pub fn aliased_skills(&self) -> Vec<Skill> {
        let has = |name: &str| Harness::ALL.iter().any(|it| self.root.join(it.skill_file(name)).is_file());
        SKILLS.into_iter().filter(|skill| has(&skill.alias())).collect()
    }

    /// The text at a root-relative path, which may not lead out of the repository.
    pub fn read(&self, path: &Utf8Path, max_bytes: u64) -> Result<Option<String>, Problem> {
        Ok(files::read(&self.confine(path)?, path.as_str(), max_bytes)?)
    }

    /// People keep worktrees of their own under `.worktrees` too. Ours have a campaign's branch.
    fn home_of_campaign_worktree(&self) -> Option<Utf8PathBuf> {
        let home = self.checkout.parent().filter(|parent| parent.file_name() == Some(WORKTREES))?.parent()?;
        let id: BeadId = self.checkout.file_name()?.parse().ok()?;
        let is_ours =
            common_directory(home)? == self.common && self.git().branch_tip(&id.branch()).ok()?.is_some();
        is_ours.then(|| home.to_owned())
    }
}

/// A linked worktree's git folder names the common one.
fn common_directory(checkout: &Utf8Path) -> Option<Utf8PathBuf> {
    let folder = layout::git_folder(checkout)?;
    let common = fs::read_to_string(folder.join("commondir")).unwrap_or_default();
    folder.join(common.trim()).canonicalize_utf8().ok()
}

impl Repo {
    /// A typed path may be absolute, or relative to the current folder or to the root.
    pub fn resolve(&self, typed: &str) -> Result<BriefPath, Problem> {
        if typed.len() > BriefPath::MAX_BYTES {
            return Err(no_file_name(typed));
        }
        let path = typed.replace('\\', "/");
        let [here, there] = [&self.cwd, &self.root].map(|start| self.in_root(real(&start.join(&path))));
        let exists = |path: &Utf8Path| path.symlink_metadata().is_ok();
        let found = match (exists(&here), exists(&there)) {
            (true, true) if here != there => {
                let fix = Next::advice("Run the same command with the absolute path of the one you mean");
                return Err(Problem::new(
                    Code::BriefAmbiguous,
                    format!("{typed} names two files: {here} and {there}"),
                    fix,
                ));
            }
            (true, _) => here,
            (false, false) if here.parent().is_some_and(exists) && here.starts_with(&self.root) => here,
            (false, _) => there,
        };
        let inside = found.strip_prefix(&self.root).map_err(|_| outside(typed, &found))?;
        BriefPath::new(inside.as_str()).ok_or_else(|| no_file_name(typed))
    }

    /// A stored pointer is safe only if it resolves to itself.
    pub fn follow(&self, pointer: &str) -> Option<BriefPath> {
        let path = self.root.join(pointer);
        BriefPath::new(pointer).filter(|brief| brief.is_markdown() && real(&path) == path)
    }

    /// Where the campaign points, if that is safe.
    pub fn target_of(&self, campaign: &Campaign) -> Option<BriefPath> {
        self.follow(&campaign.pointer()?)
    }

    /// Where a root-relative path really is. Symbolic links may not lead out of the repository.
    pub fn confine(&self, path: &Utf8Path) -> Result<Utf8PathBuf, Problem> {
        let found = real(&self.root.join(path));
        if found.starts_with(&self.root) { Ok(found) } else { Err(outside(path.as_str(), &found)) }
    }

    pub fn relative<'a>(&self, entry: &'a DirEntry) -> Option<&'a str> {
        entry.path().strip_prefix(&self.root).ok()?.to_str()
    }

    /// Maps a path in a campaign's worktree to the checkout around it, which has the original brief.
    fn in_root(&self, path: Utf8PathBuf) -> Utf8PathBuf {
        match path.strip_prefix(&self.checkout) {
            Ok(inside) if self.checkout != self.root => real(&self.root.join(inside)),
            _ => path,
        }
    }
}

fn outside(typed: &str, found: &Utf8Path) -> Problem {
    let fix = Next::advice("Use a file inside the repository, and not a link that leads out of it");
    Problem::new(
        Code::PathUnsafe,
        format!("expected a path inside the repository, but {typed} is {found}"),
        fix,
    )
}

fn no_file_name(typed: &str) -> Problem {
    let found = text::shorten(typed, 200);
    let message = format!("expected a file's path, of ordinary length and characters, found {found:?}");
    let fix = Next::advice(format!("Pass the path of a brief, such as {GRILLS}/search.md"));
    Problem::new(Code::BriefLocation, message, fix)
}
