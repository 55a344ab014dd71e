//! The files of a commit, as a clean checkout has them.

use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};

use crate::sys::files;
use crate::text;
use crate::text::file_names::name_of;

/// No script or config comes near this.
const MAX_BYTES: u64 = 4 << 20;

const ASIDE: [&str; 9] =
    ["working", "doc", "docs", "examples", "fixtures", "__fixtures__", "testdata", "node_modules", "vendor"];

#[derive(Default)]
pub struct CommittedFiles {
    pub folder: Utf8PathBuf,
    /// Relative to `folder`, and sorted. Those of submodules are among them.
    pub paths: Vec<Utf8PathBuf>,
}

/// A line of a script, together with those that continue it.
#[derive(Clone, Debug)]
pub struct Line {
    pub file: Utf8PathBuf,
    pub number: usize,
    pub text: String,
}

impl CommittedFiles {
    pub fn new(folder: Utf8PathBuf, mut paths: Vec<Utf8PathBuf>) -> Self {
        paths.sort_unstable_by(|a, b| a.as_str().cmp(b.as_str()));
        Self { folder, paths }
    }

    pub fn named<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a Utf8Path> {
        let paths = self.paths.iter().map(Utf8PathBuf::as_path);
        paths.filter(|path| names.contains(&name_of(path)))
    }

    /// The start of a file. It is empty for one that cannot be read.
    pub fn text(&self, path: &Utf8Path) -> String {
        let Ok(Some((file, size))) = files::open(&self.folder.join(path), path.as_str()) else {
            return String::new();
        };
        let mut bytes = Vec::with_capacity(size.min(MAX_BYTES) as usize);
        file.take(MAX_BYTES).read_to_end(&mut bytes).ok();
        String::from_utf8_lossy(&bytes).trim_start_matches(text::BOM).to_owned()
    }
}

/// Whether a file is in a folder whose scripts and configs are not the project's own, or are not for tests.
pub fn is_aside(file: &Utf8Path) -> bool {
    file.iter().rev().skip(1).any(|folder| folder.starts_with('.') || ASIDE.contains(&folder))
}

/// The lines of `content` that are not blank, without their comments.
pub fn code_lines(file: &Utf8Path, content: &str) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let mut is_in_docstring = false;
    for (index, (_, line)) in text::lines(content).enumerate() {
        let is_docstring = is_in_docstring || starts_docstring(&lines, line);
        is_in_docstring = is_docstring && is_in_docstring == line.matches(r#"""""#).count().is_multiple_of(2);
        let code = if is_docstring { "" } else { without_comment(line) };
        match lines.last_mut() {
            Some(last) if last.text.ends_with('\\') => {
                last.text.pop();
                last.text.extend([" ", code]);
            }
            _ if code.trim().is_empty() => {}
            _ => lines.push(Line { file: file.to_owned(), number: index + 1, text: code.to_owned() }),
        }
    }
    lines
}

/// In Python, a string that opens a module, a class or a function is its documentation.
fn starts_docstring(before: &[Line], line: &str) -> bool {
    line.trim_start().starts_with(r#"""""#)
        && before.last().is_none_or(|last| last.text.trim_end().ends_with(':') || last.text.starts_with("#!"))
}

fn without_comment(line: &str) -> &str {
    if ["* ", "/*", "; "].iter().any(|mark| line.trim_start().starts_with(mark)) {
        return "";
    }
    let is_comment = |at: &usize| {
        let (before, rest) = line.split_at(*at);
        (before.is_empty() || before.ends_with(char::is_whitespace))
            && (rest.starts_with('#') || rest.starts_with("//"))
            && !["#!", "#[", "#include"].iter().any(|code| rest.starts_with(code))
    };
    line.match_indices(['#', '/']).map(|(at, _)| at).find(is_comment).map_or(line, |at| &line[..at])
}
