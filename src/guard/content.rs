//! What a file or a pipe would hold, computed on demand.

use std::io::Read;
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};

use super::UNKNOWN;
use crate::io::repo::files;

pub const MAX_BYTES: usize = 16 << 20;

#[derive(Clone, Default)]
pub enum Content {
    #[default]
    Empty,
    Text(Rc<str>),
    /// The file's content before the call.
    File(Utf8PathBuf),
    Joined(Rc<[Content]>),
    Edited(Rc<Content>, Rc<dyn Fn(String) -> Option<String>>),
}

impl Content {
    pub fn text(text: impl Into<Rc<str>>) -> Self {
        Self::Text(text.into())
    }

    /// The output of a program that we cannot follow. Its words are kept as hints for the rules.
    pub fn unknown(hints: &[String]) -> Self {
        Self::text(format!("{UNKNOWN}{}", hints.join(" ")))
    }

    pub fn joined(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::Joined(parts.into_iter().collect())
    }

    /// `edit` gives `None` where it cannot tell.
    pub fn edited(self, edit: impl Fn(String) -> Option<String> + 'static) -> Self {
        Self::Edited(Rc::new(self), Rc::new(edit))
    }

    /// The text, with [`UNKNOWN`] for each part that is only known at run time.
    pub fn resolve(&self) -> String {
        let known = match self {
            Self::Empty => Some(String::new()),
            Self::Text(text) => Some(text.to_string()),
            Self::File(path) => read(path),
            Self::Joined(parts) => parts.iter().try_fold(String::new(), |mut text, part| {
                text += &part.resolve();
                (text.len() <= MAX_BYTES).then_some(text)
            }),
            Self::Edited(content, edit) => edit(content.resolve()),
        };
        known.unwrap_or_else(|| UNKNOWN.into())
    }

    /// The text up to and including its first [`UNKNOWN`], without the hints that follow.
    pub fn known_start(&self) -> String {
        let mut text = self.resolve();
        text.truncate(text.find(UNKNOWN).map_or(text.len(), |at| at + UNKNOWN.len_utf8()));
        text
    }
}

/// The start of a regular file, with plain line ends.
pub fn read(path: &Utf8Path) -> Option<String> {
    let (file, _) = files::open(path, path.as_str()).ok()??;
    let mut bytes = Vec::new();
    file.take(MAX_BYTES as u64).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).replace("\r\n", "\n"))
}
