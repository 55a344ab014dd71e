//! A known project: a folder, or a glob of folders, whose `build/` may hold briefs.

use std::collections::BTreeSet;

use glob::{MatchOptions, Pattern};

#[derive(Clone, Debug)]
pub struct Project {
    /// One for each folder's name, so that a search can skip the folders that cannot match. Glob
    /// libraries only match whole paths.
    parts: Vec<Pattern>,
}

impl Project {
    /// As in a shell, `*` crosses no slash and matches no hidden folder.
    const MATCHING: MatchOptions = MatchOptions {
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
        let mut parts: Vec<Pattern> = parts.into_iter().map(Pattern::new).collect::<Result<_, _>>().ok()?;
        parts.dedup_by(|this, previous| is_any_depth(this) && is_any_depth(previous));
        Some(Self { parts })
    }

    /// The root is `""`.
    pub fn matches(&self, folder: &str) -> bool {
        self.progress(folder).contains(&self.parts.len())
    }

    /// False if neither `folder` nor any folder inside it can match, so that a search may skip it.
    pub fn may_be_within(&self, folder: &str) -> bool {
        !self.progress(folder).is_empty()
    }

    /// How many of the parts `folder` can match. With `**` there are several answers.
    fn progress(&self, folder: &str) -> BTreeSet<usize> {
        // `**` may also stand for no folder at all.
        let or_past = |used: usize| used..=used + usize::from(self.parts.get(used).is_some_and(is_any_depth));
        folder.split_terminator('/').fold(or_past(0).collect(), |progress: BTreeSet<usize>, name| {
            let step = |used: usize| match self.parts.get(used)? {
                part if is_any_depth(part) => (!name.starts_with('.')).then_some(used),
                part => part.matches_with(name, Self::MATCHING).then_some(used + 1),
            };
            progress.into_iter().filter_map(step).flat_map(or_past).collect()
        })
    }
}

fn is_any_depth(part: &Pattern) -> bool {
    part.as_str() == "**"
}
