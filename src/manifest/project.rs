//! A known project: a folder, or a glob of folders, whose `build/` may hold briefs.

use glob::{MatchOptions, Pattern};

#[derive(Clone, Debug)]
pub struct Project {
    whole: Pattern,
    parts: Vec<Pattern>,
}

impl Project {
    /// As in a shell, `*` crosses no slash and matches no hidden folder.
    pub const MATCHING: MatchOptions = MatchOptions {
        case_sensitive: true,
        require_literal_separator: true,
        require_literal_leading_dot: true,
    };

    pub fn new(written: &str) -> Option<Self> {
        let parts: Vec<&str> = written.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        let is_absolute = written.starts_with(['/', '\\'])
            || parts.first().is_some_and(|first| *first == "~" || first.ends_with(':'));
        if written.is_empty() || is_absolute || parts.contains(&"..") {
            return None;
        }
        Some(Self {
            whole: Pattern::new(&parts.join("/")).ok()?,
            parts: parts.into_iter().map(Pattern::new).collect::<Result<_, _>>().ok()?,
        })
    }

    /// The root is `""`.
    pub fn matches(&self, folder: &str) -> bool {
        folder.is_empty() == self.parts.is_empty() && self.whole.matches_with(folder, Self::MATCHING)
    }

    /// False if neither `folder` nor any folder inside it can match, so that a search may pass it by.
    pub fn may_be_within(&self, folder: &str) -> bool {
        let mut parts = self.parts.iter();
        for name in folder.split_terminator('/') {
            match parts.next() {
                Some(part) if part.as_str() == "**" => return true,
                Some(part) if part.matches_with(name, Self::MATCHING) => {}
                _ => return false,
            }
        }
        true
    }
}
