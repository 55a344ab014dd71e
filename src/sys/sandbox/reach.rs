//! What a program may reach. Every back end works from this one description.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::sys::files;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    Read,
    /// Also lets it connect to the sockets there.
    Write,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reach {
    /// By real path. The rule of the nearest folder above a file decides.
    rules: BTreeMap<Utf8PathBuf, Access>,
    /// The symbolic links that lead to those paths, and their targets.
    links: BTreeMap<Utf8PathBuf, Utf8PathBuf>,
    pub has_network: bool,
}

impl Reach {
    /// Reads everything, and has no network. It is kept from other processes, and from most devices.
    pub fn read_only() -> Self {
        Self { rules: [("/".into(), Access::Read)].into(), links: BTreeMap::new(), has_network: false }
    }

    /// All that we can reach ourselves.
    pub fn everything() -> Self {
        Self { rules: [("/".into(), Access::Write)].into(), links: BTreeMap::new(), has_network: true }
    }

    /// Does nothing for a path that does not exist, and never hides the root.
    pub fn set(&mut self, path: impl AsRef<Utf8Path>, access: Access) {
        if let Some(real) = self.resolve(path.as_ref())
            && (access != Access::Hidden || real != "/")
        {
            self.rules.insert(real, access);
        }
    }

    /// Makes `path` readable if it is hidden.
    pub fn reveal(&mut self, path: impl AsRef<Utf8Path>) {
        if let Some(real) = self.resolve(path.as_ref())
            && self.access(&real) == Access::Hidden
        {
            self.rules.insert(real, Access::Read);
        }
    }

    /// For a path with no link in it.
    pub fn access(&self, real: &Utf8Path) -> Access {
        real.ancestors().find_map(|folder| self.rules.get(folder)).copied().unwrap_or(Access::Hidden)
    }

    pub(super) fn is_everything_writable_by_default(&self) -> bool {
        self.access("/".into()) == Access::Write
    }

    /// Each path whose access differs from its parent's, and the root. A folder comes before what is in it.
    pub(super) fn rules(&self) -> impl Iterator<Item = (&Utf8Path, Access)> {
        let rules = self.rules.iter().map(|(path, access)| (path.as_path(), *access));
        rules.filter(|(path, access)| path.parent().is_none_or(|parent| self.access(parent) != *access))
    }

    /// The links that lie in hidden folders, and their targets.
    pub(super) fn hidden_links(&self) -> impl Iterator<Item = (&Utf8PathBuf, &Utf8PathBuf)> {
        self.links.iter().filter(|(link, _)| self.access(link) == Access::Hidden)
    }

    /// The real path. Notes each link on the way, which a program may follow too.
    fn resolve(&mut self, path: &Utf8Path) -> Option<Utf8PathBuf> {
        if path.is_relative() || !path.exists() {
            return None;
        }
        let mut links = Vec::new();
        let real = files::follow_links(path.as_ref(), &mut links);
        self.links.extend(links);
        real.try_into().ok()
    }
}
