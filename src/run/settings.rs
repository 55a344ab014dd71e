//! Keeps what one attempt wrote from becoming the settings or the instructions of the next.
//!
//! While an agent works, the worktree has the base's version of each such file, and the branch's lies beside
//! it. That holds for every vendor, and leaves the project's own settings in force.

use std::collections::BTreeSet;
use std::{fs, io, mem};

use camino::Utf8Path;

use super::driver::Driver;
use crate::git::{Commit, Git};
use crate::harness::{INSTRUCTIONS, PROJECT_SETTINGS};
use crate::model::problem::Problem;
use crate::sys::files::{self, real};
use crate::text::file_names::name_of;
use crate::text::{json, some_of};
use crate::workspace::plain_git;

/// Ends the name of the branch's version. An empty one stands for a file that the branch has removed.
const SUFFIX: &str = ".on-branch";
/// In the run's folder: the paths that are swapped, so that a restart can put them back.
const LIST: &str = "swapped.json";

/// Puts the version of `base` in place of each that differs, and for a review of the instructions too.
/// Returns what the agent must know of that.
pub fn swap(driver: &Driver<'_>, base: &Commit, is_review: bool) -> Result<Option<String>, Problem> {
    restore(driver)?;
    let repo = &driver.workspace.repo;
    let Some(git_folder) = repo.worktree(driver.id).git_folder() else { return Ok(None) };
    let worktree = repo.root.join(driver.id.worktree());
    let git = plain_git::at(&worktree).with_git_folder(&git_folder);

    let instructions = if is_review { &INSTRUCTIONS[..] } else { &[] };
    let nested = Vec::from_iter(instructions.iter().map(|name| format!(":(glob)**/{name}")));
    let imported = if is_review { imported(git, base, &worktree, &nested)? } else { BTreeSet::new() };
    let imported = Vec::from_iter(imported.iter().map(|path| format!(":(literal){path}")));
    let mut at_root = [&PROJECT_SETTINGS[..], instructions].concat();
    at_root.extend(imported.iter().map(String::as_str));
    let anywhere = Vec::from_iter(at_root.iter().copied().chain(nested.iter().map(String::as_str)));
    let changed = git.run(
        &[&["diff", "--name-status", "--no-renames", "-z", base.as_str(), "--"], &anywhere[..]].concat(),
    )?;
    let fields = Vec::from_iter(changed.split_terminator('\0'));
    let changed = fields.chunks_exact(2);
    // An ignored file that is the user's own was included for a reason.
    let is_the_agents = |path: &&str| {
        let content = |folder: &Utf8Path| {
            Some(folder.join(path)).filter(|it| it.is_file()).and_then(|it| fs::read(it).ok())
        };
        worktree.join(path).is_symlink()
            || content(&worktree).is_some_and(|it| !it.is_empty() && Some(it) != content(&repo.root))
    };
    let untracked = git.run(&[&["ls-files", "--others", "-z", "--"], &at_root[..]].concat())?;
    let untracked = untracked.split_terminator('\0').filter(is_the_agents);
    let paths: BTreeSet<&str> = changed.clone().map(|it| it[1]).chain(untracked).collect();
    if paths.is_empty() {
        return Ok(None);
    }

    driver.folder.write(LIST, &json(&paths))?;
    for path in paths.iter().map(|path| worktree.join(path)).filter(|path| is_inside(&worktree, path)) {
        let aside = format!("{path}{SUFFIX}");
        let moved = match fs::rename(&path, &aside) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                files::replace_unsynced(aside.as_str().into(), "", None)
            }
            moved => moved,
        };
        moved.map_err(|error| Problem::io("move", &path, &error))?;
    }
    let in_base = Vec::from_iter(changed.filter(|it| it[0] != "A").map(|it| it[1]));
    if !in_base.is_empty() {
        git.run(
            &[
                &["--literal-pathspecs", "restore", "--source", base.as_str(), "--worktree", "--"],
                &in_base[..],
            ]
            .concat(),
        )?;
    }
    let edits = if is_review {
        ""
    } else {
        " It is put back afterwards: edit it to change the file, or delete it to keep the base's."
    };
    Ok(Some(format!(
        "For now, these are as in the base: {}. The branch's version of each has `{SUFFIX}` after its name.{edits}",
        some_of(&paths)
    )))
}

/// The Markdown files that the base's instructions lead to, directly or not. Any other file, such as
/// `package.json`, stays the branch's, since the reviewer's tests may need it.
fn imported(
    git: Git<'_>,
    base: &Commit,
    worktree: &Utf8Path,
    instructions: &[String],
) -> Result<BTreeSet<String>, Problem> {
    let (root, with_base) = (real(worktree), format!("--with-tree={base}"));
    let mut list = vec!["ls-files", "-z", &with_base, "--"];
    list.extend(instructions.iter().map(String::as_str));
    let (mut unread, mut found) = (git.list(&list)?, BTreeSet::new());
    while !unread.is_empty() {
        let objects = Vec::from_iter(unread.iter().map(|path| format!("{base}:{path}")));
        for (file, text) in mem::take(&mut unread).iter().zip(git.texts(&objects)?) {
            for name in imports(&text.unwrap_or_default()) {
                let target = files::folder_of(&root.join(file)).join(name);
                let target = real(files::folder_of(&target)).join(name_of(name));
                if let Ok(path) = target.strip_prefix(&root)
                    && found.insert(path.to_string())
                {
                    unread.push(path.to_string());
                }
            }
        }
    }
    Ok(found)
}

/// The Markdown files that `text` names as `@PATH`. Git's text of a link is its target, which counts too.
fn imports(text: &str) -> impl Iterator<Item = &str> {
    let named = text.split_whitespace().filter_map(|word| Some(word.split_once('@')?.1));
    let linked = Some(text).filter(|text| !text.contains(char::is_whitespace));
    named.chain(linked).filter_map(|name| name.get(..name.rfind(".md")? + ".md".len()))
}

/// Puts the branch's versions back, apart from those that the agent has deleted.
pub fn restore(driver: &Driver<'_>) -> Result<(), Problem> {
    let Some(list) = driver.folder.read(LIST) else { return Ok(()) };
    let worktree = driver.workspace.repo.root.join(driver.id.worktree());
    let paths: Vec<String> = serde_json::from_str(&list).unwrap_or_default();
    for path in paths.iter().rev().map(|path| worktree.join(path)).filter(|path| is_inside(&worktree, path)) {
        let aside = format!("{path}{SUFFIX}");
        let Ok(found) = fs::symlink_metadata(&aside) else { continue };
        let put_back = || if found.len() == 0 { fs::remove_file(&aside) } else { fs::rename(&aside, &path) };
        files::remove_all(&path)
            .and_then(|()| put_back())
            .map_err(|error| Problem::io("restore", &path, &error))?;
    }
    driver.folder.remove(LIST);
    Ok(())
}

/// An agent may have made a folder on the way a link to the user's own files.
fn is_inside(worktree: &Utf8Path, path: &Utf8Path) -> bool {
    real(files::folder_of(path)).starts_with(real(worktree))
}
