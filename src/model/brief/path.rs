//! Where a brief is, and where one may be.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

/// The folder in which every repository may keep briefs.
pub const GRILLS: &str = "working/grills";
/// The folder, inside a known project, that may hold briefs.
pub const BUILD: &str = "build";
pub const ARCHIVE: &str = "archive";

/// A root-relative, forward-slash path that cannot leave the repository by its spelling.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, derive_more::Display)]
pub struct BriefPath(String);

impl BriefPath {
    /// No file system takes a longer one.
    pub const MAX_BYTES: usize = 4096;

    pub fn new(path: &str) -> Option<Self> {
        let plain =
            path.len() <= Self::MAX_BYTES && path.split('/').all(|part| !matches!(part, "" | "." | ".."));
        (plain && !path.contains(|c: char| c == '\\' || c.is_control())).then(|| Self(path.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn as_path(&self) -> &Utf8Path {
        Utf8Path::new(&self.0)
    }

    pub fn is_markdown(&self) -> bool {
        self.as_path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
    }

    pub fn is_archived(&self) -> bool {
        self.folder().iter().any(|part| part.eq_ignore_ascii_case(ARCHIVE))
    }

    pub fn is_in_grills(&self) -> bool {
        self.folder() == GRILLS
    }

    /// Each folder whose `build/` holds this file, at any depth. The root is `""`.
    pub fn possible_projects(&self) -> impl Iterator<Item = &str> {
        let builds = self.folder().ancestors().filter(|folder| folder.file_name() == Some(BUILD));
        builds.filter_map(Utf8Path::parent).map(Utf8Path::as_str)
    }

    /// The `copy`th place for this brief in the archive: `a.md`, then `a-2.md`, and so on.
    pub fn archived(&self, copy: usize) -> Utf8PathBuf {
        let (stem, extension) = self.name().rsplit_once('.').unwrap_or((self.name(), ""));
        let suffix = if copy > 1 { format!("-{copy}") } else { String::new() };
        self.folder().join(ARCHIVE).join(format!("{stem}{suffix}.{extension}"))
    }

    /// Where `init` notes that it has begun.
    pub fn marker(&self) -> Utf8PathBuf {
        self.folder().join(format!(".{}.init", self.name()))
    }

    fn folder(&self) -> &Utf8Path {
        self.as_path().parent().unwrap_or(Utf8Path::new(""))
    }

    fn name(&self) -> &str {
        self.as_path().file_name().unwrap_or_default()
    }
}
