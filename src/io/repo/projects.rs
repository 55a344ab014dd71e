//! Finding the projects of a repository that has no manifest to list them yet.

use walkdir::{DirEntry, WalkDir};

use super::Repo;
use crate::model::brief::BUILD;
use crate::model::manifest::Project;

/// Not searched for projects. A manifest may still list one inside them.
const NOT_THE_USERS: [&str; 3] = ["node_modules", "target", "vendor"];

impl Repo {
    /// The folders whose `build/` holds a brief, in order, as a manifest spells them.
    pub fn projects_with_briefs(&self) -> Vec<String> {
        let is_searched = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.file_type().is_dir()
                && !(name.starts_with('.') || name == BUILD || NOT_THE_USERS.contains(&&*name))
                && !entry.path().join(".git").exists()
        };
        let folders = WalkDir::new(&self.root).sort_by_file_name().into_iter();
        let folders = folders.filter_entry(|entry| entry.depth() == 0 || is_searched(entry)).flatten();
        let names = folders.filter(|folder| folder.path().join(BUILD).is_dir()).filter_map(|folder| {
            let name = self.relative(&folder)?;
            Some(if name.is_empty() { ".".to_owned() } else { glob::Pattern::escape(name) })
        });
        names.filter(|name| self.holds_a_brief(name)).collect()
    }

    fn holds_a_brief(&self, project: &str) -> bool {
        let paths = self.brief_paths(Project::new(project).as_slice());
        let mut briefs = paths
            .iter()
            .filter(|path| !path.is_in_grills())
            .filter_map(|path| self.brief_alone(path).ok()?);
        briefs.any(|brief| brief.is_meant_as_one())
    }
}
