//! What each program that matters would do with its arguments.

mod bd;
mod files;
mod git;
mod launchers;
mod ours;
mod shipping;
mod stash;

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use super::content::Content;
use super::disk::Disk;
use super::lookup::{Action, Lookup};
use super::{Host, Payload, Reading, UNKNOWN, patch};
use crate::model::problem::{CommandLine, Problem, is_our_name};

/// One program, about to start.
pub struct Call<'a> {
    /// Without its folder.
    pub name: &'a str,
    pub args: &'a [String],
    pub input: &'a Content,
    pub folder: Utf8PathBuf,
    /// The variables of its environment that the script has set or unset.
    pub changed_variables: &'a BTreeSet<String>,
    pub host: Host,
    pub payload: &'a Payload,
    pub disk: &'a mut Disk,
    pub reading: &'a mut Reading,
}

/// What the program would print, or why it may not run.
pub fn run(call: &mut Call<'_>) -> Result<Content, Problem> {
    match call.name {
        "bd" | "beads" => bd::run(call)?,
        "git" => git::run(call)?,
        "gh" | "glab" => shipping::forge(call),
        "apply_patch" | "applypatch" => {
            let patch = call.args.first().cloned().unwrap_or_else(|| call.input.resolve());
            patch::apply(&patch, &call.folder, call.disk)?;
        }
        name if is_our_name(name) => ours::run(call)?,
        // A variable that we cannot read may name this program or `bd`. The arguments tell which.
        name if name.starts_with(UNKNOWN) && call.args.iter().any(|arg| arg.starts_with("--campaign")) => {
            ours::run(call)?
        }
        name if name.starts_with(UNKNOWN) => bd::run(call)?,
        _ => return launchers::check(call).and_then(|()| files::run(call)),
    }
    Ok(Content::unknown(&[]))
}

impl Call<'_> {
    /// The command, for someone else to run.
    fn line(&self) -> CommandLine {
        line(self.name, self.args)
    }

    /// What a file argument holds.
    fn content(&self, path: &str) -> Content {
        match path {
            "-" | "/dev/stdin" => self.input.clone(),
            "/dev/null" => Content::Empty,
            path => self.disk.content(&self.folder.join(path)),
        }
    }

    fn look_up(&mut self, action: Action) {
        self.reading.lookups.push(Lookup { folder: self.folder.clone(), action });
    }
}

fn line<'a>(program: &str, args: impl IntoIterator<Item = &'a String>) -> CommandLine {
    args.into_iter().fold(CommandLine::new(program), |line, arg| line.arg(arg.replace(UNKNOWN, "…")))
}
