//! A known project: a folder, or a glob of folders, whose `build/` may hold briefs.

use glob::{MatchOptions, Pattern};

#[derive(Clone, Debug)]
pub struct Project(Pattern);

impl Project {
    /// As in a shell, `*` crosses no slash and matches no hidden folder.
    pub const MATCHING: MatchOptions = MatchOptions {
        case_sensitive: true,
        require_literal_separator: true,
        require_literal_leading_dot: true,
    };

    pub fn new(written: &str) -> Option<Self> {
        let parts: Vec<&str> = written.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        let inside = !written.is_empty() && !written.starts_with(['/', '\\']) && !parts.contains(&"..");
        Pattern::new(&parts.join("/")).ok().filter(|_| inside).map(Self)
    }

    /// The root is `""`.
    pub fn matches(&self, folder: &str) -> bool {
        folder.is_empty() == self.as_str().is_empty() && self.0.matches_with(folder, Self::MATCHING)
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}
