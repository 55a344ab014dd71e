//! Clean checkouts of one commit, and running commands in them.

pub mod packages;
pub mod pool;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};

use self::packages::Packages;
use self::pool::{Pool, Slot};
use super::dependencies;
use super::rules::{self, Subject};
use super::sandbox::{Runner, Site};
use crate::git::{ChangedPath, Commit, Git, Layout};
use crate::model::problem::Problem;
use crate::sys::files;
use crate::sys::process::{Failure, alongside};
use crate::sys::sandbox::Access;
use crate::text::file_names::name_of;
use crate::text::redact_urls;
use crate::workspace::caches::Cache;
use crate::workspace::included::Included;
use crate::workspace::submodules::Submodule;
use crate::workspace::tree::Tree;
use crate::workspace::{only_copies, plain_git};

/// uv builds a project again only if one of these has a new time, whatever else has changed.
const ALWAYS_REWRITTEN: [&str; 2] = ["pyproject.toml", "setup.py"];

/// A checkout that is locked for our use until it is dropped.
pub struct CleanCheckout<'a> {
    runner: &'a Runner<'a>,
    home: Utf8PathBuf,
    slot: Slot,
    /// The repository's own files, and then each submodule's.
    parts: Vec<Part>,
    included: Included,
}

/// The files of one repository.
struct Part {
    /// The git folder that has the commit.
    source: Utf8PathBuf,
    commit: Commit,
    folder: Utf8PathBuf,
    tree: Tree,
}

impl<'a> CleanCheckout<'a> {
    /// Does `work` in a checkout that holds only `commit`, the included files and the dependencies, and once more
    /// if that is deleted meanwhile. A failure is that of `prepare`.
    pub fn with<T>(
        runner: &'a Runner<'a>,
        commit: &Commit,
        work: impl Fn(&Self) -> Result<T, Problem>,
    ) -> Result<Result<T, Failure>, Problem> {
        for _ in 0..2 {
            let pool = Pool::open(runner.repo)?;
            // With a shared loopback, one run's tests could talk to another's server.
            let slot = if runner.is_offline() { pool.free_slot()? } else { pool.first_slot(runner.limit)? };
            let included = Included::list(runner.repo)?;
            let mut checkout = Self { runner, home: pool.home(), slot, parts: Vec::new(), included };
            let result = checkout.prepare(commit).and_then(|prepared| match prepared {
                Ok(()) => work(&checkout).map(Ok),
                Err(failure) => Ok(Err(failure)),
            });
            if !checkout.slot.is_lost() {
                return result;
            }
        }
        Err(rules::checkout_was_deleted())
    }

    fn prepare(&mut self, commit: &Commit) -> Result<Result<(), Failure>, Problem> {
        if self.switch_to(commit).is_err() {
            // An earlier run may have left anything, such as a folder that cannot be written.
            self.slot.empty()?;
            self.switch_to(commit)?;
        }
        let files = self.files();
        if let Some(command) = self.runner.policy.prepare()
            && let Err(failure) = self.install(command, &files)?
        {
            return Ok(Err(failure));
        }
        let fetch = if self.runner.backend.is_some() { dependencies::fetch(&files) } else { String::new() };
        let script = fetch + &dependencies::clean(&files);
        if script.is_empty() {
            return Ok(Ok(()));
        }
        let result = self.run(Subject::Prepare, &script, &[])?;
        self.restore_committed_files()?;
        Ok(result)
    }

    /// Runs a shell command here, with the reach that `subject` has. It may also read `readable`.
    ///
    /// The command can write `.git`, so from then on git may use that only from inside the sandbox.
    pub fn run(
        &self,
        subject: Subject<'_>,
        command: &str,
        readable: &[Utf8PathBuf],
    ) -> Result<Result<(), Failure>, Problem> {
        let site = Site {
            folder: self.slot.checkout.clone(),
            home: self.home.clone(),
            temporary: self.slot.file_for("tmp", "".into()),
            sources: self.parts.iter().map(|part| part.source.clone()).collect(),
            more: readable.iter().map(|path| (path.clone(), Access::Read)).collect(),
            lock: self.slot.lock(),
        };
        files::remove_all(&site.temporary).map_err(self.failed())?;
        self.runner.run(subject, command, &site)
    }

    /// The committed files that a program has changed or deleted, outside submodules.
    pub fn rewritten_files(&self) -> Result<BTreeSet<String>, Problem> {
        self.list(&["diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=all"])
    }

    /// The same, with what they now hold stored in the repository. `commit` is the one that is checked out.
    pub fn store_rewritten_files(&self, commit: &Commit) -> Result<Vec<ChangedPath>, Problem> {
        let paths: String = self.rewritten_files()?.iter().map(|path| format!("{path}\0")).collect();
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let tree = self.with_git(&self.runner.repo.common, &self.slot.checkout, |git| {
            git.with_input(&paths).run(&["update-index", "--remove", "-z", "--stdin"])?;
            git.run(&["write-tree"])
        })?;
        Ok(self.runner.repo.git().changed(commit, tree)?)
    }

    /// What was made here can be made again, and so need not keep a worktree.
    pub fn note_what_was_made(&self) -> Result<(), Problem> {
        let mut made = self.list(&only_copies::LIST_UNTRACKED)?;
        made.retain(|path| !self.included.has_any_in(Path::new(path)));
        only_copies::note_disposable(self.runner.repo, made);
        Ok(())
    }

    /// Keeps the caches, and does not touch an unchanged file.
    fn switch_to(&mut self, commit: &Commit) -> Result<(), Problem> {
        let (repo, folder) = (self.runner.repo, self.slot.checkout.clone());
        self.parts.clear();
        self.add_part(&repo.layout(), &repo.common, commit, &folder)?;
        let is_committed = |path: &str| self.parts.iter().any(|part| part.has(&folder.join(path)));
        let mut wanted = self.included.paths().iter().filter(|path| !is_committed(path));
        wanted.try_for_each(|path| self.included.copy(path, &folder))
    }

    fn add_part(
        &mut self,
        layout: &Layout,
        source: &Utf8Path,
        commit: &Commit,
        folder: &Utf8Path,
    ) -> Result<(), Problem> {
        fs::create_dir_all(folder).map_err(self.failed())?;
        let tree = Tree::read(source, commit)?;
        let submodules = Submodule::list(source, commit, &tree)?;
        let part =
            Part { source: source.to_owned(), commit: commit.clone(), folder: folder.to_owned(), tree };
        self.remove_others(&part, &submodules)?;
        let (borrowed, written) =
            alongside(|| borrow_repository(source, commit, &folder.join(".git")), || self.write_files(&part));
        written.and(borrowed)?;
        fs::copy(self.index(folder), folder.join(".git/index")).map_err(self.failed())?;
        self.parts.push(part);

        for submodule in submodules {
            let layout = layout.of_submodule(&submodule.name, &submodule.path);
            let inner = folder.join(&submodule.path);
            let found = match submodule.find_in(&layout) {
                Some(found) => found,
                None => submodule.fetch(source, folder, self.slot.file_for("module", &inner))?,
            };
            self.add_part(&layout, &found, &submodule.commit, &inner)?;
        }
        Ok(())
    }

    fn remove_others(&self, part: &Part, submodules: &[Submodule]) -> Result<(), Problem> {
        self.write(part, &["read-tree", "--reset", "--no-recurse-submodules", part.commit.as_str()])?;
        let mut kept = Vec::new();
        for (cache, _) in self.caches(part) {
            let inside = files::lossy(cache.strip_prefix(&part.folder).unwrap_or(&cache));
            kept.push(format!("--exclude=/{}/", glob::Pattern::escape(inside.as_str())));
        }
        let mut clean = vec!["clean", "-ffdxq"];
        clean.extend(kept.iter().map(String::as_str));
        self.write(part, &clean)?;

        // `git clean` leaves each `.git`, and all that is in a submodule's place.
        let empty = part.tree.gitlinks.keys().filter(|path| !submodules.iter().any(|it| it.path == **path));
        let rewritten = part.tree.files().filter(|file| ALWAYS_REWRITTEN.contains(&name_of(file)));
        let others = part.tree.folders().map(|folder| folder.join(".git")).chain(empty.cloned());
        let mut others = others.chain(rewritten.map(PathBuf::from));
        others
            .try_for_each(|path| files::remove_all(part.folder.as_std_path().join(path)))
            .map_err(self.failed())
    }

    /// Runs `prepare`, from nothing unless the packages are as it last left them, and from the same sources.
    fn install(&self, command: &str, files: &[Utf8PathBuf]) -> Result<Result<(), Failure>, Problem> {
        let (folder, note) = (&self.slot.checkout, self.slot.file_for("packages", "".into()));
        let packages = || {
            let caches = self.parts.iter().flat_map(|part| self.caches(part));
            Packages(caches.filter(|(path, cache)| cache.has_packages(path)).map(|(path, _)| path).collect())
        };
        let fingerprint = || packages().fingerprint(command, folder, files, self.included.paths());
        let remove = || packages().0.iter().try_for_each(files::remove_all).map_err(self.failed());
        if fs::read_to_string(&note).ok() != Some(fingerprint()) {
            remove()?;
        }
        let required = packages().requirements();
        let mut result = self.run(Subject::Prepare, command, &[])?;
        // A build script may compute the requirements, so only now can we see that one was dropped.
        if result.is_ok() && !required.is_subset(&packages().requirements()) {
            remove()?;
            result = self.run(Subject::Prepare, command, &[])?;
        }
        self.restore_committed_files()?;
        if result.is_ok() {
            fs::write(note, fingerprint()).map_err(self.failed())?;
        }
        Ok(result)
    }

    /// The folders that carry over to the next run. Without `prepare` no packages do, since what a verifier
    /// installs cannot be told from what a test does.
    fn caches(&self, part: &Part) -> Vec<(PathBuf, Cache)> {
        let (top, mut caches) = (&self.slot.checkout, part.tree.caches(&part.folder));
        caches.retain(|(path, cache)| {
            // Python misses a change within the second, and pytest could run only what failed last.
            let may_be_stale = *cache == Cache::Bytecode || path.ends_with(".pytest_cache");
            let is_included = path.strip_prefix(top).is_ok_and(|path| self.included.has_any_in(path));
            !may_be_stale
                && !is_included
                && (self.runner.policy.prepare().is_some() || !cache.has_packages(path))
        });
        caches
    }

    /// The committed files, from the top. Those of submodules are among them.
    fn files(&self) -> Vec<Utf8PathBuf> {
        let (top, mut files) = (&self.slot.checkout, Vec::new());
        for part in &self.parts {
            let place = part.folder.strip_prefix(top).unwrap_or(top);
            files.extend(part.tree.files().map(|file| place.join(file)));
        }
        files
    }

    fn restore_committed_files(&self) -> Result<(), Problem> {
        self.parts.iter().try_for_each(|part| self.write_files(part))
    }

    fn write_files(&self, part: &Part) -> Result<(), Problem> {
        self.write(part, &["read-tree", "--reset", "-u", "--no-recurse-submodules", part.commit.as_str()])
    }

    fn write(&self, part: &Part, args: &[&str]) -> Result<(), Problem> {
        // We hold the slot, so only a git that was killed can have left this.
        files::unlink(&self.index(&part.folder).with_extension("lock")).map_err(self.failed())?;
        Ok(self
            .with_git(&part.source, &part.folder, |git| git.kept_holding(self.slot.lock()).run(args))
            .map(drop)?)
    }

    fn list(&self, args: &[&str]) -> Result<BTreeSet<String>, Problem> {
        let listed = self.with_git(&self.runner.repo.common, &self.slot.checkout, |git| git.list(args))?;
        Ok(listed.into_iter().collect())
    }

    /// Git with our index of `folder` but the user's git folder, so that filters and partial clones work.
    fn with_git<T>(&self, source: &Utf8Path, folder: &Utf8Path, work: impl FnOnce(Git<'_>) -> T) -> T {
        let index = self.index(folder);
        work(plain_git::at(folder).with_git_folder(source).with_env(&[("GIT_INDEX_FILE", index.as_str())]))
    }

    fn index(&self, folder: &Utf8Path) -> Utf8PathBuf {
        self.slot.file_for("index", folder)
    }

    fn failed(&self) -> impl Fn(io::Error) -> Problem {
        |error| Problem::io("write", &self.slot.checkout, &error)
    }
}

impl Part {
    fn has(&self, file: &Utf8Path) -> bool {
        file.strip_prefix(&self.folder).is_ok_and(|inside| self.tree.has(inside.as_std_path()))
    }
}

/// Makes `own` a git folder at `commit` that borrows the objects of `source`, for builds that run `git describe`
/// or install hooks. Its `origin` has no token, and takes no push.
pub fn borrow_repository(source: &Utf8Path, commit: &Commit, own: &Utf8Path) -> Result<(), Problem> {
    let clone = ["clone", "--quiet", "--bare", "--shared", "--template="];
    let settings = ["remote.origin.fetch=+refs/remotes/*:refs/remotes/*", "remote.origin.pushurl=/dev/null"];
    let places = [source.as_str(), own.as_str()];
    let config = ["clone.defaultRemoteName=origin", "protocol.file.allow=always", "core.hooksPath=/dev/null"];
    let args = [&clone[..], &["-c", settings[0], "-c", settings[1], "--"], &places].concat();
    Git::at(files::folder_of(own)).with_config(&config).run(&args)?;
    // Git does not share with a shallow repository, and copies only what a branch holds.
    files::write_unsynced(&own.join("objects/info/alternates"), &format!("{source}/objects\n"))
        .map_err(|error| Problem::io("write", own, &error))?;

    let git = plain_git::on(own);
    git.run(&["config", "core.bare", "false"])?;
    match plain_git::on(source).remote_url("origin")? {
        Some(url) => git.set_config("remote.origin.url", &redact_urls(&url))?,
        None => drop(git.run(&["config", "--remove-section", "remote.origin"])?),
    }
    Ok(git.run(&["update-ref", "--no-deref", "HEAD", commit.as_str()]).map(drop)?)
}
