//! Each repository's pool of clean checkouts, in the user's cache folder. Anyone may delete it.

use std::fs::{DirBuilder, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::OnceLock;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use rustix::process::geteuid;
use sha2::{Digest, Sha256};

use crate::PROGRAM;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::sys::files::real;
use crate::sys::lock;
use crate::sys::lock::Lock;
use crate::verify::isolation::UserCheckouts;
use crate::workspace::Repo;

/// Slots past this number are made when needed, and emptied after use.
const KEPT_SLOTS: usize = 4;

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

/// One place in the pool, locked.
pub struct Slot {
    number: usize,
    /// Holds the checkout, and our own files about it.
    folder: Utf8PathBuf,
    name: String,
    lock: Lock,
}

impl Slot {
    pub fn claim(repo: &Repo) -> Result<Self, Problem> {
        let mut failure = "every cache folder is inside the user's checkout".to_owned();
        // An agent's sandbox may let us write only to the last of them.
        for home in homes(repo) {
            match open_pool(&home, repo).and_then(|pool| Self::first_free(&pool, repo)) {
                Ok(slot) => return Ok(slot),
                Err(error) => failure = format!("{home}: {error}"),
            }
        }
        let fix = "Set XDG_CACHE_HOME to a folder outside the checkout that you can write to, then run the same command again";
        let message = format!("cannot make a clean checkout: {failure}");
        Err(Problem::new(Code::Io, message, Next::advice(fix).by(Who::Person)))
    }

    fn first_free(pool: &Utf8Path, repo: &Repo) -> io::Result<Self> {
        // Some builds take the project's name from its folder.
        let name = repo.root.file_name().unwrap_or("checkout").to_owned();
        let mut number = 0;
        loop {
            let folder = pool.join(number.to_string());
            match Lock::try_acquire(&folder.with_extension("lock")) {
                Ok(Some(lock)) => {
                    let slot = Self { number, folder, name, lock };
                    return fs::create_dir_all(slot.checkout()).map(|()| slot);
                }
                Ok(None) | Err(lock::Error::Busy { .. }) => number += 1,
                Err(lock::Error::Io { error, .. }) => return Err(error),
            }
        }
    }

    pub fn checkout(&self) -> Utf8PathBuf {
        self.folder.join(&self.name)
    }

    pub fn lock(&self) -> &File {
        self.lock.file()
    }

    /// A path beside the checkout, for what we keep about one of its folders.
    pub fn file_for(&self, kind: &str, folder: &Utf8Path) -> Utf8PathBuf {
        self.folder.join(format!("{kind}-{}", short_hash(folder)))
    }

    pub fn is_lost(&self) -> bool {
        !self.has_lock_file() || !self.checkout().is_dir()
    }

    pub fn empty(&self) -> Result<(), Problem> {
        // If the lock file was deleted, another run may have claimed the folder.
        let emptied = if self.has_lock_file() {
            remove_all(&self.folder).and_then(|()| fs::create_dir_all(self.checkout()))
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

/// The folders that could hold pools, the best first.
fn homes(repo: &Repo) -> Vec<Utf8PathBuf> {
    if let Some(folder) = CACHE_FOLDER.get() {
        return vec![real(folder).join(PROGRAM)];
    }
    let variable =
        |name: &str| std::env::var(name).ok().map(Utf8PathBuf::from).filter(|path| path.is_absolute());
    let caches = [variable("XDG_CACHE_HOME"), variable("HOME").map(|home| home.join(".cache"))];
    let temporary = [variable("TMPDIR"), Some("/tmp".into())];
    let caches = caches.into_iter().flatten().map(|cache| real(&cache).join(PROGRAM));
    let own_name = format!("{PROGRAM}-{}", geteuid().as_raw());
    let temporary = temporary.into_iter().flatten().map(|folder| real(&folder).join(&own_name));

    let checkouts = UserCheckouts::of(repo);
    let mut homes: Vec<_> = caches.chain(temporary).filter(|home| !checkouts.contain(home)).collect();
    homes.sort_by_cached_key(|home| {
        home.ancestors().any(|above| FOUND_FROM_BELOW.iter().any(|name| above.join(name).exists()))
    });
    homes
}

fn open_pool(home: &Utf8Path, repo: &Repo) -> io::Result<Utf8PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(home)?;
    // In a shared folder, someone else may have made it first.
    let found = home.symlink_metadata()?;
    if !found.is_dir() || found.uid() != geteuid().as_raw() {
        return Err(io::Error::other("it is not a folder of your own"));
    }
    fs::set_permissions(home, Permissions::from_mode(0o700))?;

    let pool = home.join(short_hash(&repo.common));
    if !pool.join(OWNER).exists() {
        remove_abandoned_pools(home);
        fs::create_dir_all(&pool)?;
        fs::write(pool.join(OWNER), repo.common.as_str())?;
    }
    Ok(pool)
}

fn remove_abandoned_pools(home: &Utf8Path) {
    for pool in home.read_dir_utf8().into_iter().flatten().flatten() {
        let owner = fs::read_to_string(pool.path().join(OWNER)).unwrap_or_default();
        if !owner.is_empty() && matches!(fs::exists(&owner), Ok(false)) {
            remove_all(pool.path()).ok();
        }
    }
}

/// Removes a file or a folder, even one that cannot be written. Succeeds if there is none.
pub fn remove_all(path: impl AsRef<Path>) -> io::Result<()> {
    let path = path.as_ref();
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            make_writable(path);
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
    }
}

fn make_writable(top: &Path) {
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        fs::set_permissions(&folder, Permissions::from_mode(0o700)).ok();
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        folders.extend(
            entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                .map(|entry| entry.path()),
        );
    }
}

fn short_hash(path: &Utf8Path) -> String {
    hex::encode(&Sha256::digest(path.as_str())[..8])
}
