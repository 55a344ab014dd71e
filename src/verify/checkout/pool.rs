//! Each repository's pool of clean checkouts and homes, in the user's cache folder. Anyone may delete it.

use std::fs::{DirBuilder, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::sync::OnceLock;
use std::time::Duration;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use rustix::process::geteuid;

use crate::PROGRAM;
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::sys::files::{path_in, real, remove_all};
use crate::sys::lock::Lock;
use crate::workspace::Repo;

/// Slots past this number are made when needed, and emptied after use.
const KEPT_SLOTS: usize = 4;

/// How many runs, each as long as its limit, may go first where only one can run at a time.
const MAX_RUNS_AHEAD: u32 = 64;

/// Build tools look for these in every folder above the one that they run in.
const FOUND_FROM_BELOW: [&str; 7] = [
    "node_modules",
    "package.json",
    "pnpm-workspace.yaml",
    "Cargo.toml",
    "go.work",
    "pyproject.toml",
    "pytest.ini",
];

/// The file in each pool that names the repository's git folder.
const OWNER: &str = "repository";

static CACHE_FOLDER: OnceLock<Utf8PathBuf> = OnceLock::new();

/// Overrides the cache folder, for a caller of the library. Only the first call counts.
pub fn set_cache_folder(folder: impl Into<Utf8PathBuf>) {
    CACHE_FOLDER.get_or_init(|| folder.into());
}

pub struct Pool {
    folder: Utf8PathBuf,
    /// Some builds take the project's name from its folder.
    name: String,
}

/// One place in the pool, locked.
pub struct Slot {
    number: usize,
    /// Holds the checkout, and our own files about it.
    folder: Utf8PathBuf,
    pub checkout: Utf8PathBuf,
    lock: Lock,
}

impl Pool {
    pub fn open(repo: &Repo) -> Result<Self, Problem> {
        let mut failure = "every cache folder is inside the user's checkout".to_owned();
        // An agent's sandbox may let us write only to the last of them.
        for cache in usable_cache_folders(repo) {
            let name = repo.root.file_name().unwrap_or("checkout").to_owned();
            let pool = Self { folder: cache.join(Digest::of(repo.common.as_str()).short()), name };
            match pool.create(&cache, repo) {
                Ok(()) => return Ok(pool),
                Err(error) => failure = format!("{cache}: {error}"),
            }
        }
        let fix = "Set XDG_CACHE_HOME to a folder outside the checkout that you can write to";
        let message = format!("cannot make a clean checkout: {failure}");
        Err(Problem::new(Code::Io, message, Next::advice(fix).then_repeat().by(Who::Person)))
    }

    /// The home of verifiers, and of `prepare` in a clean checkout.
    pub fn home(&self) -> Utf8PathBuf {
        self.folder.join("home")
    }

    /// The home of `prepare` in worktrees. Installers link files out of their caches, where an agent can edit them.
    pub fn worktree_home(&self) -> Utf8PathBuf {
        self.folder.join("worktree-home")
    }

    /// Where the build tools of a harness's agent keep their caches. Nothing of ours reads it.
    pub fn agent_cache(&self) -> Result<Utf8PathBuf, Problem> {
        let cache = self.folder.join("agent-cache");
        fs::create_dir_all(&cache).map_err(|error| Problem::io("create", &cache, &error))?;
        Ok(cache)
    }

    /// A path at which nothing in a sandbox can make a file.
    pub fn missing_file(&self) -> Utf8PathBuf {
        self.folder.join("missing")
    }

    /// Where the result of a run on the base is kept.
    pub fn result(&self, key: &str) -> Utf8PathBuf {
        self.folder.join("results").join(key)
    }

    /// For whoever is preparing the campaign's worktree.
    pub fn scratch(&self, id: &BeadId) -> Utf8PathBuf {
        self.folder.join("preparing").join(id.as_str())
    }

    /// Never waits for another run.
    pub fn free_slot(&self) -> Result<Slot, Problem> {
        let mut number = 0;
        loop {
            match Lock::try_acquire(&self.lock_file(number))? {
                Some(lock) => return self.slot(number, lock),
                None => number += 1,
            }
        }
    }

    /// Waits for the runs that came before, each of which may take `limit`.
    pub fn first_slot(&self, limit: Duration) -> Result<Slot, Problem> {
        let patience = limit.saturating_mul(MAX_RUNS_AHEAD);
        self.slot(
            0,
            Lock::acquire(&self.lock_file(0), "another verifier, which has the same ports", patience)?,
        )
    }

    fn lock_file(&self, number: usize) -> Utf8PathBuf {
        self.folder.join(format!("{number}.lock"))
    }

    fn slot(&self, number: usize, lock: Lock) -> Result<Slot, Problem> {
        let folder = self.folder.join(number.to_string());
        let checkout = folder.join(&self.name);
        fs::create_dir_all(&checkout).map_err(|error| Problem::io("create", &checkout, &error))?;
        Ok(Slot { number, folder, checkout, lock })
    }

    fn create(&self, cache: &Utf8Path, repo: &Repo) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(cache)?;
        // In a shared folder, someone else may have made it first.
        let found = cache.symlink_metadata()?;
        if !found.is_dir() || found.uid() != geteuid().as_raw() {
            return Err(io::Error::other("it is not a folder of your own"));
        }
        fs::set_permissions(cache, Permissions::from_mode(0o700))?;
        if !self.folder.join(OWNER).exists() {
            remove_abandoned_pools(cache);
            fs::create_dir_all(&self.folder)?;
            fs::write(self.folder.join(OWNER), repo.common.as_str())?;
        }
        // Landlock allows all of the above in a folder that it keeps us from writing.
        File::options().append(true).open(self.folder.join(OWNER)).map(drop)
    }
}

impl Slot {
    pub fn lock(&self) -> &File {
        self.lock.file()
    }

    /// A path beside the checkout, for what we keep about one of its folders.
    pub fn file_for(&self, kind: &str, folder: &Utf8Path) -> Utf8PathBuf {
        self.folder.join(format!("{kind}-{}", Digest::of(folder.as_str()).short()))
    }

    pub fn is_lost(&self) -> bool {
        !self.has_lock_file() || !self.checkout.is_dir()
    }

    pub fn empty(&self) -> Result<(), Problem> {
        // If the lock file was deleted, another run may have claimed the folder.
        let emptied = if self.has_lock_file() {
            remove_all(&self.folder).and_then(|()| fs::create_dir_all(&self.checkout))
        } else {
            Err(io::ErrorKind::NotFound.into())
        };
        emptied.map_err(|error| Problem::io("empty", &self.folder, &error))
    }

    fn has_lock_file(&self) -> bool {
        self.lock.file().metadata().is_ok_and(|lock| lock.nlink() > 0)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if self.number >= KEPT_SLOTS {
            self.empty().ok();
        }
    }
}

/// The folders that could hold pools.
pub fn cache_folders() -> Vec<Utf8PathBuf> {
    if let Some(folder) = CACHE_FOLDER.get() {
        return vec![real(folder).join(PROGRAM)];
    }

    let caches = [path_in("XDG_CACHE_HOME"), path_in("HOME").map(|home| home.join(".cache"))];
    let temporary = [path_in("TMPDIR"), Some("/tmp".into())];
    let caches = caches.into_iter().flatten().map(|cache| real(&cache).join(PROGRAM));
    let own_name = format!("{PROGRAM}-{}", geteuid().as_raw());
    let temporary = temporary.into_iter().flatten().map(|folder| real(&folder).join(&own_name));
    caches.chain(temporary).collect()
}

/// The best comes first.
fn usable_cache_folders(repo: &Repo) -> Vec<Utf8PathBuf> {
    let (mut caches, checkouts) = (cache_folders(), repo.layout().checkouts);
    caches.retain(|cache| !checkouts.iter().any(|checkout| cache.starts_with(checkout)));
    caches.sort_by_cached_key(|cache| {
        cache.ancestors().any(|above| FOUND_FROM_BELOW.iter().any(|name| above.join(name).exists()))
    });
    caches
}

fn remove_abandoned_pools(cache: &Utf8Path) {
    for pool in cache.read_dir_utf8().into_iter().flatten().flatten() {
        let owner = fs::read_to_string(pool.path().join(OWNER)).unwrap_or_default();
        if !owner.is_empty() && matches!(fs::exists(&owner), Ok(false)) {
            remove_all(pool.path()).ok();
        }
    }
}
