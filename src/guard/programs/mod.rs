//! What each program that matters would do with its arguments.

mod bd;
mod files;
mod git;
mod ours;
mod sed;

use std::collections::BTreeMap;
use std::rc::Rc;

use camino::Utf8PathBuf;

use super::content::Content;
use super::disk::Disk;
use super::{About, HOLE, OpenQuestions, Payload, Question, patch};
use crate::model::problem::{CommandLine, Problem, is_our_name};

/// One program, about to start.
pub struct Call<'a> {
    /// Without its folder.
    pub name: &'a str,
    pub args: &'a [String],
    pub input: &'a Content,
    pub folder: Utf8PathBuf,
    /// The variables that the script has set or unset.
    pub variables: &'a BTreeMap<String, Rc<[String]>>,
    pub payload: &'a Payload,
    pub disk: &'a mut Disk,
    pub open_questions: &'a mut OpenQuestions,
}

/// What the program would print, or why it may not run.
pub fn run(call: &mut Call<'_>) -> Result<Content, Problem> {
    match call.name {
        "bd" | "beads" => bd::run(call)?,
        "git" => git::run(call)?,
        "apply_patch" | "applypatch" => {
            let patch = call.args.first().cloned().unwrap_or_else(|| call.input.resolve());
            patch::apply(&patch, &call.folder, call.disk)?;
        }
        name if is_our_name(name) => ours::run(call)?,
        // A variable from an earlier call may hold us or `bd`. The arguments tell which.
        name if name.starts_with(HOLE) && call.args.iter().any(|arg| arg.starts_with("--campaign")) => {
            ours::run(call)?
        }
        name if name.starts_with(HOLE) => bd::run(call)?,
        _ => return files::run(call),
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

    /// An id that only running the call would reveal is taken for an ordinary bead's.
    fn ask(&mut self, bead: &str, about: About) {
        self.open_questions.questions.push(Question {
            folder: self.folder.clone(),
            bead: bead.parse().ok(),
            about,
        });
    }
}

fn line<'a>(program: &str, args: impl IntoIterator<Item = &'a String>) -> CommandLine {
    args.into_iter().fold(CommandLine::new(program), |line, arg| line.arg(arg.replace(HOLE, "…")))
}
