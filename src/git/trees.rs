//! Making trees and commits, with no folder and no branch.

use super::changes::Entry;
use super::commit::Commit;
use super::{Error, Git};

/// A fixed author gives the same object each time, and needs no git identity.
const NOBODY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "nobody"),
    ("GIT_AUTHOR_EMAIL", "nobody"),
    ("GIT_COMMITTER_NAME", "nobody"),
    ("GIT_COMMITTER_EMAIL", "nobody"),
];

fn dated(date: &str) -> [(&str, &str); 2] {
    [("GIT_AUTHOR_DATE", date), ("GIT_COMMITTER_DATE", date)]
}

impl Git<'_> {
    pub fn tree(self, commit: &Commit) -> Result<String, Error> {
        self.remembered().run(&["rev-parse", &format!("{commit}^{{tree}}")])
    }

    /// A commit that is only there to be merged, compared or tested. No ref ever holds it.
    pub fn scratch_commit(self, tree: &str, parents: &[&Commit]) -> Result<Commit, Error> {
        let env = [&NOBODY[..], &dated("@0 +0000")].concat();
        self.remembered().with_env(&env).commit_tree(tree, parents, "scratch\n", false)
    }

    /// The files and the date of `work`, on `parents`. The same arguments give the same commit, in every clone.
    pub fn anonymous_commit(
        self,
        work: &Commit,
        parents: &[&Commit],
        message: &str,
    ) -> Result<Commit, Error> {
        let (tree, date) = (self.tree(work)?, self.latest_date(work, &[])?);
        self.with_env(&[&NOBODY[..], &dated(&date)].concat()).commit_tree(&tree, parents, message, false)
    }

    /// The user's commit. It has the latest date of `parents` and `work`, so that every clone makes the same.
    pub fn user_commit(
        self,
        tree: &str,
        parents: &[&Commit],
        work: &Commit,
        message: &str,
        may_sign: bool,
    ) -> Result<Commit, Error> {
        let date = self.latest_date(work, parents)?;
        let signs =
            may_sign && self.ask(&["config", "--type=bool", "commit.gpgSign"])?.as_deref() == Some("true");
        self.with_env(&dated(&date)).commit_tree(tree, parents, message, signs)
    }

    fn latest_date(self, commit: &Commit, others: &[&Commit]) -> Result<String, Error> {
        let mut latest = vec!["rev-list", "--no-walk", "--no-commit-header", "--format=%cI", commit.as_str()];
        latest.extend(others.iter().map(|other| other.as_str()));
        Ok(self.remembered().run(&latest)?.lines().next().unwrap_or_default().to_owned())
    }

    /// The user's name and address, as a sign-off has them.
    pub fn identity(self) -> Result<String, Error> {
        let with_date = self.run(&["var", "GIT_COMMITTER_IDENT"])?;
        Ok(with_date.split_inclusive('>').next().unwrap_or_default().to_owned())
    }

    /// Stores `text` as it is, and returns the blob's id.
    pub fn store(self, text: &str) -> Result<String, Error> {
        self.with_input(text).run(&["hash-object", "-w", "--stdin"])
    }

    pub fn blob(self, id: &str) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.bytes(&["cat-file", "blob", id])?).into_owned())
    }

    /// In bytes. A commit of another repository has none.
    pub fn sizes<'e>(self, entries: impl Iterator<Item = &'e Entry>) -> Result<Vec<u64>, Error> {
        let ids: String = entries.map(|entry| format!("{}\n", entry.id)).collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let sizes = self.with_input(&ids).run(&["cat-file", "--batch-check=%(objectsize)"])?;
        Ok(sizes.lines().map(|size| size.parse().unwrap_or(0)).collect())
    }

    pub fn files(self, commit: &Commit) -> Result<Vec<(String, Entry)>, Error> {
        let listed = self.run(&["ls-tree", "-r", "-z", "--full-tree", commit.as_str()])?;
        let file = |line: &str| {
            let (fields, path) = line.split_once('\t')?;
            let [mode, _, id] = fields.split(' ').collect::<Vec<_>>()[..] else { return None };
            Some((path.to_owned(), Entry { mode: mode.to_owned(), id: id.to_owned() }))
        };
        Ok(listed.split_terminator('\0').filter_map(file).collect())
    }

    /// `tree` with each of `files` put in, or taken out if it has no entry.
    pub fn with_files(self, tree: &str, files: &[(&str, Option<Entry>)]) -> Result<String, Error> {
        if files.is_empty() {
            return Ok(tree.to_owned());
        }
        let folder = tempfile::tempdir().map_err(|error| Error(format!("cannot make an index: {error}")))?;
        let index = folder.path().join("index").to_string_lossy().into_owned();
        let env = [("GIT_INDEX_FILE", index.as_str())];
        let git = self.with_env(&env).with_config(&[
            "core.hooksPath=/dev/null",
            "core.splitIndex=false",
            "core.fsmonitor=false",
        ]);
        let line = |(path, entry): &(&str, Option<Entry>)| match entry {
            Some(Entry { mode, id }) => format!("{mode} {id}\t{path}\0"),
            None => format!("0 {}\t{path}\0", "0".repeat(tree.len())),
        };
        let entries: String = files.iter().map(line).collect();
        git.run(&["read-tree", tree])?;
        git.with_input(&entries).run(&["update-index", "-z", "--index-info"])?;
        git.run(&["write-tree"])
    }

    fn commit_tree(
        self,
        tree: &str,
        parents: &[&Commit],
        message: &str,
        signs: bool,
    ) -> Result<Commit, Error> {
        let mut args = vec!["commit-tree", if signs { "--gpg-sign" } else { "--no-gpg-sign" }, tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        self.with_input(message).run(&args)?.parse().map_err(|error| super::failure(&args, error))
    }
}
