//! One command of a script, and which of our readers takes it.

use std::collections::BTreeSet;
use std::io::Read;
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};

use super::lookup::{Facts, Lookup};
use super::{Reading, UNKNOWN, bd, files, git, mentions, ours, patch};
use crate::model::id::BeadId;
use crate::model::problem::{Problem, is_our_name};
use crate::sys::files::open;
use crate::text::shell::CommandLine;

pub const MAX_BYTES: usize = 16 << 20;

/// One program, about to start.
pub struct Call<'a> {
    /// Without its folder.
    pub name: &'a str,
    pub args: &'a [&'a str],
    pub input: &'a Content,
    pub folder: Utf8PathBuf,
    /// The variables of its environment that the script has set or unset.
    pub changed_variables: &'a BTreeSet<String>,
    pub reading: &'a mut Reading,
}

impl Call<'_> {
    pub fn check(&mut self) -> Result<(), Problem> {
        match self.name {
            "bd" | "beads" => bd::check(self)?,
            "git" => git::check(self)?,
            "gh" | "glab" => git::forge(self),
            "apply_patch" | "applypatch" => {
                let patch = self.args.first().map_or_else(|| self.input.read(), ToString::to_string);
                patch::check(&patch, &self.folder)?;
            }
            name if is_our_name(name) => ours::check(self)?,
            name if name.starts_with(UNKNOWN) => self.reading.is_unclear = true,
            _ => {
                mentions::check_launcher(self)?;
                files::check(self)?;
            }
        }
        Ok(())
    }

    /// What it prints, if that is written out in the command or in a file. Otherwise its words are the hints.
    pub fn output(&self) -> Content {
        let unescaped = |text: &str| text.replace("\\n", "\n").replace("\\t", "\t");
        let args: Vec<&str> = self.args.iter().copied().filter(|arg| *arg != "--").collect();
        match (self.name, args.as_slice()) {
            ("cat", []) | ("tee", _) => self.input.clone(),
            ("cat", files) => Content::Joined(files.iter().map(|file| self.content(file)).collect()),
            ("echo", ["-e", words @ ..]) => Content::text(unescaped(&words.join(" ")) + "\n"),
            ("echo", ["-n", words @ ..]) => Content::text(words.join(" ")),
            ("echo", words) => Content::text(words.join(" ") + "\n"),
            ("printf", ["%s", words @ ..]) => Content::text(words.concat()),
            ("printf", ["%s\\n", lines @ ..]) => Content::text(lines.join("\n") + "\n"),
            ("printf", [text]) => Content::text(unescaped(text)),
            (":" | "true", _) => Content::text(""),
            ("pwd", _) => Content::text(self.folder.as_str()),
            ("git", ["rev-parse", "--show-toplevel"]) => Content::text(git::checkout(&self.folder)),
            ("git", ["rev-parse", "--git-dir" | "--git-common-dir" | "--absolute-git-dir"]) => {
                Content::text(git::checkout(&self.folder) + "/.git")
            }
            _ => Content::hinted(&format!("{} {}", self.name, args.join(" "))),
        }
    }

    /// What a file argument holds.
    pub fn content(&self, path: &str) -> Content {
        match path {
            "-" | "/dev/stdin" => self.input.clone(),
            "/dev/null" => Content::text(""),
            path => self.reading.content(&self.folder.join(path)),
        }
    }

    pub fn look_up(
        &mut self,
        bead: Option<BeadId>,
        check: impl FnOnce(&Facts) -> Result<(), Problem> + Send + 'static,
    ) {
        self.reading.lookups.push(Lookup { folder: self.folder.clone(), bead, check: Box::new(check) });
    }
}

/// The command, for someone else to run.
pub fn line(program: &str, args: &[&str]) -> CommandLine {
    CommandLine::new(program).args(args.iter().map(|arg| arg.replace(UNKNOWN, "…")))
}

/// What a pipe or a file holds.
#[derive(Clone, Default)]
pub enum Content {
    #[default]
    Unknown,
    Text(Rc<str>),
    /// Read only if a rule needs it.
    File(Utf8PathBuf),
    Joined(Rc<[Content]>),
}

impl Content {
    pub fn text(text: impl Into<Rc<str>>) -> Self {
        Self::Text(text.into())
    }

    /// Unknown text, for which the rules go by `hints`: the words of whatever would make it.
    pub fn hinted(hints: &str) -> Self {
        Self::text(format!("{UNKNOWN}{hints}"))
    }

    pub fn read(&self) -> String {
        match self {
            Self::Unknown => UNKNOWN.into(),
            Self::Text(text) => text.to_string(),
            Self::File(path) => read_file(path).unwrap_or(UNKNOWN.into()),
            Self::Joined(parts) => {
                let mut text = String::new();
                for part in parts.iter() {
                    text += &part.read();
                    if text.len() > MAX_BYTES {
                        return UNKNOWN.into();
                    }
                }
                text
            }
        }
    }

    /// The text up to and including its first [`UNKNOWN`], without the hints that follow.
    pub fn known_start(&self) -> String {
        let mut text = self.read();
        text.truncate(text.find(UNKNOWN).map_or(text.len(), |at| at + UNKNOWN.len_utf8()));
        text
    }
}

/// The start of a regular file, with plain line ends.
pub fn read_file(path: &Utf8Path) -> Option<String> {
    let (file, _) = open(path, path.as_str()).ok()??;
    let mut bytes = Vec::new();
    file.take(MAX_BYTES as u64).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).replace("\r\n", "\n"))
}
