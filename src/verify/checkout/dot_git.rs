//! The clean checkout's own `.git`, for builds that run `git describe`, `git ls-files` or `git remote`.
//!
//! It borrows the user's objects and copies their refs, so nothing done in it changes their repository.

use std::{fs, io};

use camino::Utf8Path;

use crate::git::Commit;
use crate::model::problem::Problem;
use crate::text::{one_line, redact_urls};
use crate::workspace::plain_git;
use crate::workspace::submodules::origin_of;

/// `folder` must have no `.git` yet.
pub fn write(source: &Utf8Path, commit: &Commit, index: &Utf8Path, folder: &Utf8Path) -> Result<(), Problem> {
    let list =
        ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"];
    let refs = plain_git::on(source).bytes(&list)?;
    let format = if commit.as_str().len() == 40 { "sha1" } else { "sha256" };
    let config = format!(
        "[core]\nrepositoryFormatVersion = 1\nhooksPath = /dev/null\n\
         [extensions]\nobjectFormat = {format}\n[maintenance]\nauto = false\n{}",
        origin_section(&origin_of(source)?)
    );

    let own = folder.join(".git");
    let write = || -> io::Result<()> {
        fs::create_dir_all(own.join("objects/info"))?;
        fs::create_dir(own.join("refs"))?;
        fs::write(own.join("objects/info/alternates"), format!("{source}/objects\n"))?;
        fs::write(own.join("config"), config)?;
        fs::write(own.join("packed-refs"), refs)?;
        fs::copy(index, own.join("index"))?;
        if source.join("shallow").exists() {
            fs::copy(source.join("shallow"), own.join("shallow"))?;
        }
        fs::write(own.join("HEAD"), format!("{}\n", commit.as_str()))
    };
    write().map_err(|error| Problem::io("write", &own, &error))
}

/// Tools ask where the project is hosted. They get no token, and cannot push.
fn origin_section(url: &str) -> String {
    if url.is_empty() {
        return String::new();
    }
    let url = one_line(&redact_urls(url)).replace('\\', r"\\").replace('"', r#"\""#);
    format!("[remote \"origin\"]\nurl = \"{url}\"\npushurl = /dev/null\n")
}
