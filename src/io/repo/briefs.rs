//! The briefs on disk.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use walkdir::{DirEntry, WalkDir};

use super::{Repo, files};
use crate::model::brief::{self, ARCHIVE, BUILD, Brief, BriefPath, GRILLS, Marker, Status};
use crate::model::manifest::Project;
use crate::model::problem::{Code, Next, Problem};

const MAX_MARKER_BYTES: u64 = 4096;
/// Never searched: it is large, and its `build/` folders are not the user's.
const DEPENDENCIES: &str = "node_modules";

impl Repo {
    /// The brief and the marker beside it, or `None` if there is no such file.
    pub fn brief(&self, path: &BriefPath) -> Result<Option<Brief>, Problem> {
        let brief = self.brief_alone(path)?;
        Ok(brief.map(|brief| brief.beside(self.marker(path))))
    }

    pub fn brief_alone(&self, path: &BriefPath) -> Result<Option<Brief>, Problem> {
        let read = |limit| files::read(&self.root.join(path.as_path()), path.as_str(), limit);
        let parse = |text| Brief::parse(path.clone(), text);
        match read(brief::MAX_BYTES) {
            Err(problem) if problem.code == Code::FileTooLarge => {
                let brief = read(brief::MAX_APPROVED_BYTES).ok().flatten().map(parse);
                brief.filter(|brief| brief.is(&Status::Approved)).map(Some).ok_or(problem)
            }
            text => Ok(text?.map(parse)),
        }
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

    /// Every brief's path, including those in the manifest's projects if it can be read.
    pub fn all_brief_paths(&self) -> Vec<BriefPath> {
        self.brief_paths(&self.manifest().map(|manifest| manifest.projects).unwrap_or_default())
    }

    /// Every Markdown file in an agreed location, in order. Links and hidden files are passed over.
    pub fn brief_paths(&self, projects: &[Project]) -> Vec<BriefPath> {
        let builds = self.project_folders(projects).map(|folder| (folder.join(BUILD), usize::MAX));
        let folders = builds
            .chain([(self.root.join(GRILLS), 1)])
            .filter(|(folder, _)| folder.canonicalize_utf8().is_ok_and(|real| real == *folder));
        let entries = folders.flat_map(|(folder, depth)| {
            WalkDir::new(folder).min_depth(1).max_depth(depth).into_iter().filter_entry(|entry| {
                !entry.file_name().as_encoded_bytes().starts_with(b".")
                    && !is_named(entry, &[ARCHIVE, "readme.md", DEPENDENCIES])
            })
        });
        let files =
            entries.flatten().filter(|entry| !entry.file_type().is_dir() && !entry.file_type().is_symlink());
        let paths = files.filter_map(|entry| BriefPath::new(self.relative(&entry)?));
        let briefs: BTreeSet<_> = paths.filter(|path| path.is_markdown() && !path.is_archived()).collect();
        briefs.into_iter().collect()
    }

    /// Follows no link: under `**`, two that lead upwards would make the search endless.
    fn project_folders(&self, projects: &[Project]) -> impl Iterator<Item = Utf8PathBuf> {
        let is_promising = move |entry: &DirEntry| {
            entry.file_type().is_dir()
                && (entry.depth() == 0 || !is_named(entry, &[".git", DEPENDENCIES]))
                && self
                    .relative(entry)
                    .is_some_and(|folder| projects.iter().any(|it| it.may_be_within(folder)))
        };
        WalkDir::new(&self.root).into_iter().filter_entry(is_promising).flatten().filter_map(|entry| {
            let folder = self.relative(&entry)?;
            projects.iter().any(|project| project.matches(folder)).then(|| self.root.join(folder))
        })
    }

    pub(super) fn relative<'a>(&self, entry: &'a DirEntry) -> Option<&'a str> {
        entry.path().strip_prefix(&self.root).ok()?.to_str()
    }
}

fn is_named(entry: &DirEntry, names: &[&str]) -> bool {
    names.iter().any(|name| entry.file_name().eq_ignore_ascii_case(name))
}
