//! Which files commits have changed.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Git;
use crate::io::repo::files::folder_of;
use crate::model::brief::BriefPath;
use crate::model::checkout::{ChangedFile, ChangedPath};
use crate::model::id::Commit;
use crate::model::problem::Problem;

/// `git log`, for the names of files and nothing that the user's settings add.
const FILE_LOG: [&str; 5] = ["log", "-z", "--name-only", "--no-renames", "--no-show-signature"];

impl Git<'_> {
    pub fn changed(self, old: &Commit, new: &Commit) -> Result<Vec<ChangedPath>, Problem> {
        if old == new {
            return Ok(Vec::new());
        }
        let diff = ["diff-tree", "-r", "-z", "--name-status", "--no-renames", "--ignore-submodules=none"];
        let listed = self.remembered().run(&[&diff[..], &[old.as_str(), new.as_str()]].concat())?;
        let fields: Vec<&str> = listed.split_terminator('\0').collect();
        let changed =
            |[status, path]: &[&str; 2]| ChangedPath { path: (*path).to_owned(), is_new: *status == "A" };
        Ok(fields.as_chunks().0.iter().map(changed).collect())
    }

    pub fn diffstat(self, old: &Commit, new: &Commit) -> Result<Vec<ChangedFile>, Problem> {
        let listed =
            self.run(&["diff-tree", "-r", "-z", "--numstat", "--no-renames", old.as_str(), new.as_str()])?;
        let file = |entry: &str| {
            let (added, rest) = entry.split_once('\t')?;
            let (removed, path) = rest.split_once('\t')?;
            Some(ChangedFile {
                path: path.to_owned(),
                added: added.parse().ok(),
                removed: removed.parse().ok(),
            })
        };
        Ok(listed.split_terminator('\0').filter_map(file).collect())
    }

    /// The paths that commits on `branch` have written since `time`, leaving out those that `other` has.
    pub fn written_since(self, branch: &str, other: &Commit, time: &str) -> Result<Vec<String>, Problem> {
        let (since, branch) = (format!("--since={time}"), format!("refs/heads/{branch}"));
        let listed = self
            .run(&[&FILE_LOG[..], &["--format=", &since, &branch, "--not", other.as_str(), "--"]].concat())?;
        let paths: BTreeSet<&str> = listed.split('\0').filter(|path| !path.is_empty()).collect();
        Ok(paths.into_iter().map(str::to_owned).collect())
    }

    /// For each of `briefs` that `revisions` ever held, the latest commit that wrote it.
    pub fn last_written(
        self,
        revisions: &[&str],
        briefs: &HashSet<BriefPath>,
    ) -> Result<HashMap<BriefPath, Commit>, Problem> {
        let mut found = HashMap::new();
        if briefs.is_empty() || self.commit("HEAD")?.is_none() {
            return Ok(found);
        }
        // Git compares each path with each pattern, so ask about the few folders.
        let folders: BTreeSet<String> =
            briefs.iter().map(|it| format!(":(literal){}", folder_of(it.as_path()))).collect();
        let folders: Vec<&str> = folders.iter().map(String::as_str).collect();
        let options = ["--format=%H", "--full-history", "--root", "--diff-filter=AM"];
        let listed = self.run(&[&FILE_LOG[..], &options, revisions, &["--"], &folders].concat())?;

        let mut commit = None;
        for field in listed.split('\0').map(|field| field.trim_start_matches('\n')) {
            if let Ok(next) = field.parse::<Commit>() {
                commit = Some(next);
            } else if let Some((path, commit)) =
                BriefPath::new(field).filter(|it| briefs.contains(it)).zip(commit.clone())
            {
                found.entry(path).or_insert(commit);
            }
        }
        Ok(found)
    }

    /// Whether a commit on this branch has added or removed the line that approves `brief`.
    pub fn was_ever_approved(self, brief: &BriefPath) -> Result<bool, Problem> {
        let line = r#"-G^["']?status["']? *: *["']?approved"#;
        let args = [
            "--literal-pathspecs",
            "log",
            "-1",
            "--format=%H",
            "--no-show-signature",
            "-i",
            line,
            "HEAD",
            "--",
        ];
        Ok(!self.run(&[&args[..], &[brief.as_str()]].concat())?.is_empty())
    }
}
