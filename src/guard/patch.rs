//! Codex's `apply_patch`.

use camino::Utf8Path;

use super::call::Content;
use super::{UNKNOWN, files};
use crate::model::problem::Problem;

const FILE_HEADERS: [&str; 3] = ["*** Add File:", "*** Update File:", "*** Delete File:"];

pub fn check(patch: &str, folder: &Utf8Path) -> Result<(), Problem> {
    let lines: Vec<&str> = patch.lines().collect();
    let starts_file = |line: &str| FILE_HEADERS.iter().any(|header| line.trim_start().starts_with(header));
    for section in lines.chunk_by(|_, line| !starts_file(line)) {
        let [header, body @ ..] = section else { continue };
        let path_in = |line: &str, label| Some(folder.join(line.trim().strip_prefix(label)?.trim()));
        let changes: Vec<&str> = body.iter().filter(|line| !line.starts_with("***")).copied().collect();

        match FILE_HEADERS.map(|label| path_in(header, label)) {
            [Some(added), ..] => {
                files::check_write(&added, &Content::text(side(&changes, '-').join("\n") + "\n"))?
            }
            [_, Some(path), _] => {
                files::check_edit(&path, |text| updated(&text, &changes))?;
                if let Some(to) = body.first().and_then(|line| path_in(line, "*** Move to:")) {
                    let text = updated(&Content::File(path.clone()).read(), &changes);
                    files::check_move(&path, &to, &Content::text(text))?;
                }
            }
            [.., Some(deleted)] => files::check_removal(&deleted)?,
            _ => {}
        }
    }
    Ok(())
}

fn updated(text: &str, changes: &[&str]) -> String {
    let mut lines: Vec<&str> = text.lines().collect();
    let mut cursor = 0;
    for hunk in changes.chunk_by(|_, line| !line.starts_with("@@")) {
        let anchor = hunk.first().and_then(|line| line.strip_prefix("@@")).map(str::trim);
        let hunk = &hunk[usize::from(anchor.is_some())..];
        if let Some(anchor) = anchor.filter(|anchor| !anchor.is_empty()) {
            cursor = find(&lines, &[anchor], cursor).unwrap_or(cursor);
        }
        let (old, new) = (side(hunk, '+'), side(hunk, '-'));
        if old.is_empty() {
            lines.extend(new);
        } else if let Some(at) = find(&lines, &old, cursor) {
            cursor = at + new.len();
            lines.splice(at..at + old.len(), new);
        } else {
            // Codex matches more loosely than we do, so the patch may still apply.
            return format!("{UNKNOWN}{}", side(changes, '-').join("\n"));
        }
    }
    lines.join("\n") + if text.ends_with('\n') { "\n" } else { "" }
}

/// The lines of a hunk without their marks, leaving out those marked `other`.
fn side<'a>(hunk: &[&'a str], other: char) -> Vec<&'a str> {
    let kept = hunk.iter().filter(|line| !line.starts_with(other));
    kept.map(|line| line.strip_prefix(['+', '-', ' ']).unwrap_or(line)).collect()
}

/// `wanted` is not empty.
fn find(lines: &[&str], wanted: &[&str], from: usize) -> Option<usize> {
    let is_it =
        |found: &[&str]| found.iter().zip(wanted).all(|(found, wanted)| found.trim() == wanted.trim());
    Some(from + lines.get(from..)?.windows(wanted.len()).position(is_it)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_are_applied_where_codex_would_apply_them() {
        for (changes, expected) in [
            ("@@\n-a\n+x", "x\nb\na\n"),
            ("@@ b\n-a\n+x", "a\nb\nx\n"),
            ("@@\n b\n+x", "a\nb\nx\na\n"),
            ("@@\n+x", "a\nb\na\nx\n"),
            ("@@\n-missing\n+x", "\u{ffff}@@\nx"),
        ] {
            assert_eq!(updated("a\nb\na\n", &Vec::from_iter(changes.lines())), expected, "{changes}");
        }
    }
}
