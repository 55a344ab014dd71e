//! Recognises cache folders, whose contents can be rebuilt.

use std::fs::File;
use std::io::Read;
use std::path::Path;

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

    /// The outermost cache that holds `path`, which is relative to `top`.
    pub fn around(top: &Path, path: &Path) -> Option<Self> {
        let inside = path.ancestors().filter(|folder| !folder.as_os_str().is_empty());
        inside.filter_map(|folder| Self::at(&top.join(folder))).last()
    }
}

fn is_tagged(folder: &Path) -> bool {
    let (tag, mut start) = (folder.join("CACHEDIR.TAG"), [0; SIGNATURE.len()]);
    tag.is_file()
        && File::open(tag).and_then(|mut tag| tag.read_exact(&mut start)).is_ok()
        && start == SIGNATURE
}
