//! Recognises cache folders, whose contents can be rebuilt.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use camino::Utf8Path;

use crate::git::Git;
use crate::model::problem::Problem;
use crate::sys::files;

/// How a `CACHEDIR.TAG` starts, by <https://bford.info/cachedir/>.
const SIGNATURE: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cache {
    Tagged,
    VirtualEnvironment,
    NodeModules,
    Bytecode,
    EggInfo,
}

impl Cache {
    /// The kind of cache that `folder` is. A symbolic link is never a cache.
    pub fn at(folder: &Path) -> Option<Self> {
        let name = folder.file_name()?.to_string_lossy();
        if !folder.symlink_metadata().ok()?.is_dir() {
            None
        } else if name == "node_modules" {
            Some(Self::NodeModules)
        } else if name == "__pycache__" {
            Some(Self::Bytecode)
        } else if name.ends_with(".egg-info") && folder.join("PKG-INFO").is_file() {
            Some(Self::EggInfo)
        } else if folder.join("pyvenv.cfg").is_file() {
            Some(Self::VirtualEnvironment)
        } else {
            is_tagged(folder).then_some(Self::Tagged)
        }
    }

    /// Whether this cache, which is at `folder`, has installed packages.
    pub fn has_packages(self, folder: &Path) -> bool {
        match self {
            Self::VirtualEnvironment | Self::NodeModules | Self::EggInfo => true,
            Self::Bytecode => false,
            // Such as `.tox`.
            Self::Tagged => {
                let mut entries = folder.read_dir().into_iter().flatten().flatten();
                entries.any(|entry| entry.path().join("pyvenv.cfg").is_file())
            }
        }
    }

    /// The outermost cache that holds `path`, which is relative to `top`, and its folder.
    pub fn around<'p>(top: &Path, path: &'p Path) -> Option<(Self, &'p Path)> {
        let inside = path.ancestors().filter(|folder| !folder.as_os_str().is_empty());
        inside.filter_map(|folder| Some((Self::at(&top.join(folder))?, folder))).last()
    }
}

/// Gives each wanted cache among `untracked` a `.gitignore` of its own, so that `git add --all` leaves it out.
pub fn ignore_caches(
    git: Git<'_>,
    untracked: &[String],
    is_wanted: impl Fn(Cache, &Utf8Path) -> bool,
) -> Result<(), Problem> {
    let mut last = None;
    for path in untracked.iter().map(Path::new) {
        if last.is_some_and(|folder| path.starts_with(folder)) {
            continue;
        }
        let Some((cache, folder)) = Cache::around(git.folder().as_ref(), path) else { continue };
        last = Some(folder);
        let inside = files::lossy(folder);
        let folder = git.folder().join(&inside);
        let file = folder.join(".gitignore");
        if file.exists() || !is_wanted(cache, &folder) {
            continue;
        }
        // Some projects commit their packages.
        if git.run(&["--literal-pathspecs", "ls-files", "--", inside.as_str()])?.is_empty() {
            files::write_unsynced(&file, "*\n").map_err(|error| Problem::io("write", &file, &error))?;
        }
    }
    Ok(())
}

fn is_tagged(folder: &Path) -> bool {
    let (tag, mut start) = (folder.join("CACHEDIR.TAG"), [0; SIGNATURE.len()]);
    tag.is_file()
        && File::open(tag).and_then(|mut tag| tag.read_exact(&mut start)).is_ok()
        && start == SIGNATURE
}
