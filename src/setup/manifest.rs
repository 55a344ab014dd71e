//! The manifest for a repository that has none.

use walkdir::{DirEntry, WalkDir};

use crate::model::brief::BUILD;
use crate::model::manifest::{DEFAULT, Project};
use crate::text::yaml;
use crate::workspace::Repo;

/// Not searched for projects. A manifest may still list one inside them.
const NOT_THE_USERS: [&str; 3] = ["node_modules", "target", "vendor"];

pub fn new(repo: &Repo) -> String {
    let listed: Vec<String> =
        projects_with_briefs(repo).iter().map(|project| yaml::quoted(project)).collect();
    DEFAULT.replacen("projects: []", &format!("projects: [{}]", listed.join(", ")), 1)
}

/// The folders whose `build/` holds a brief, in order, as a manifest spells them.
fn projects_with_briefs(repo: &Repo) -> Vec<String> {
    let is_searched = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.file_type().is_dir()
            && !(name.starts_with('.') || name == BUILD || NOT_THE_USERS.contains(&&*name))
            && !entry.path().join(".git").exists()
    };
    let folders = WalkDir::new(&repo.root).sort_by_file_name().into_iter();
    let folders = folders.filter_entry(|entry| entry.depth() == 0 || is_searched(entry)).flatten();
    let names = folders.filter(|folder| folder.path().join(BUILD).is_dir()).filter_map(|folder| {
        let name = repo.relative(&folder)?;
        Some(if name.is_empty() { ".".to_owned() } else { glob::Pattern::escape(name) })
    });
    names.filter(|name| holds_a_brief(repo, name)).collect()
}

fn holds_a_brief(repo: &Repo, project: &str) -> bool {
    let paths = repo.briefs().paths(Project::new(project).as_slice());
    let mut briefs = paths
        .iter()
        .filter(|path| !path.is_in_grills())
        .filter_map(|path| repo.briefs().read_without_marker(path).ok()?);
    briefs.any(|brief| brief.is_meant_as_one())
}
