//! Matching the name of every file of a commit against a long list of globs.

use std::collections::HashSet;

use camino::Utf8Path;

pub struct FileNames {
    plain: HashSet<&'static str>,
    /// Each with its longest plain part, which rules out nearly every name at less cost.
    globs: Vec<(&'static str, glob::Pattern)>,
}

impl FileNames {
    /// `list` is separated by spaces.
    pub fn new(list: &'static str) -> Self {
        let (globs, plain): (Vec<_>, Vec<_>) = list.split_whitespace().partition(|name| name.contains('*'));
        let with_part = |glob: &'static str| {
            Some((glob.split('*').max_by_key(|part| part.len())?, glob::Pattern::new(glob).ok()?))
        };
        Self { plain: plain.into_iter().collect(), globs: globs.into_iter().filter_map(with_part).collect() }
    }

    pub fn matches(&self, file: &Utf8Path) -> bool {
        let name = name_of(file);
        self.plain.contains(name)
            || self.globs.iter().any(|(part, glob)| name.contains(part) && glob.matches(name))
    }
}

/// The last part of a path as git lists it, which needs none of the care that `file_name` takes.
pub fn name_of(path: &(impl AsRef<str> + ?Sized)) -> &str {
    path.as_ref().rsplit('/').next().unwrap_or_default()
}
