//! The briefs on disk.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use walkdir::WalkDir;

use super::{Repo, files};
use crate::brief::{self, ARCHIVE, BUILD, Brief, BriefPath, GRILLS, Marker};
use crate::manifest::Project;
use crate::problem::{Code, Next, Problem};

const MAX_MARKER_BYTES: u64 = 4096;

impl Repo {
    /// The brief and the marker beside it, or `None` if there is no such file.
    pub fn brief(&self, path: &BriefPath) -> Result<Option<Brief>, Problem> {
        let brief = self.brief_alone(path)?;
        Ok(brief.map(|brief| brief.beside(self.marker(path))))
    }

    pub fn brief_alone(&self, path: &BriefPath) -> Result<Option<Brief>, Problem> {
        let text = files::read(&self.root.join(path.as_path()), path.as_str(), brief::MAX_BYTES)?;
        Ok(text.map(|text| Brief::parse(path.clone(), text)))
    }

    /// A marker that cannot be read vouches for nothing, but is still there to be cleared.
    pub fn marker(&self, brief: &BriefPath) -> Option<Marker> {
        let text = files::read(&self.root.join(brief.marker()), "", MAX_MARKER_BYTES)
            .unwrap_or(Some(String::new()))?;
        Some(serde_json::from_str(&text).unwrap_or_default())
    }

    /// The latest archived copy of `brief`, and the first free name for another.
    pub fn archive_of(&self, brief: &BriefPath) -> Result<(Option<Utf8PathBuf>, Utf8PathBuf), Problem> {
        let first = brief.archived(1);
        let folder = files::folder_of(&first);
        if self.root.join(folder).symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            let fix = Next::advice(format!("Move {folder} out of the way, then run the same command again"));
            return Err(Problem::new(
                Code::PathUnsafe,
                format!("expected {folder} to be a folder, found a link or a file"),
                fix,
            ));
        }
        let copies =
            (1..).take_while(|copy| self.root.join(brief.archived(*copy)).symlink_metadata().is_ok()).count();
        Ok(((copies > 0).then(|| brief.archived(copies)), brief.archived(copies + 1)))
    }

    /// Every Markdown file in an agreed location, in order. Links and hidden files are passed over.
    pub fn brief_paths(&self, projects: &[Project]) -> Vec<BriefPath> {
        let builds = projects
            .iter()
            .flat_map(|project| self.folders_of(project))
            .map(|folder| (folder.join(BUILD), usize::MAX));
        let folders = builds
            .chain([(self.root.join(GRILLS), 1)])
            .filter(|(folder, _)| folder.canonicalize_utf8().is_ok_and(|real| real == *folder));
        let entries = folders.flat_map(|(folder, depth)| {
            let is_wanted = |name: &std::ffi::OsStr| {
                !name.as_encoded_bytes().starts_with(b".")
                    && ![ARCHIVE, "readme.md", "node_modules"]
                        .iter()
                        .any(|other| name.eq_ignore_ascii_case(other))
            };
            WalkDir::new(folder)
                .min_depth(1)
                .max_depth(depth)
                .into_iter()
                .filter_entry(move |entry| is_wanted(entry.file_name()))
        });
        let files =
            entries.flatten().filter(|entry| !entry.file_type().is_dir() && !entry.file_type().is_symlink());
        let paths = files.filter_map(|entry| {
            BriefPath::new(Utf8Path::from_path(entry.path())?.strip_prefix(&self.root).ok()?.as_str())
        });
        paths
            .filter(|path| path.is_markdown() && !path.is_archived())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    fn folders_of(&self, project: &Project) -> impl Iterator<Item = Utf8PathBuf> {
        let pattern = format!("{}/{}", glob::Pattern::escape(self.root.as_str()), project.as_str());
        let found = glob::glob_with(&pattern, Project::MATCHING).into_iter().flatten().flatten();
        found.filter_map(|folder| folder.try_into().ok())
    }
}
