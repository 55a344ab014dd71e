//! `reject --edit`: what `show` shows, quoted in git's editor. The lines typed between become the feedback.

use std::fs;
use std::time::Duration;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

use super::show;
use super::show::Part;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{Message, Reject};
use crate::stages::people;
use crate::stages::report::Decided;
use crate::sys::files;
use crate::sys::process::Program;
use crate::text::terminal::escape_controls;
use crate::text::{BOM, json, shorten};
use crate::workspace::{Outcome, Workspace};

const INSTRUCTIONS: [&str; 2] = [
    "Type each note on new lines, under the line that it is about, or at the top.",
    "Then save and quit. With no note, nothing is rejected.",
];
const MAX_QUOTE_BYTES: usize = 200;

#[derive(PartialEq, Serialize, Deserialize)]
struct Quote {
    line: String,
    /// What a note under this line begins with.
    reference: String,
}

/// The two files stay until a rejection is recorded, so that no refusal or crash loses a note.
pub fn reject(workspace: &Workspace, request: &Reject) -> Outcome<Decided> {
    let saying = |text: &str| Reject { message: Message::of(text), edit: false, ..request.clone() };
    // Nobody should type notes that are sure to be refused.
    let checked = people::reject(&Workspace { dry_run: true, ..workspace.clone() }, &saying("Notes"))?;
    if workspace.dry_run {
        return Ok(checked);
    }
    let quotes = quote(&show::run(workspace, &request.campaign)?.details.parts);
    let folder = workspace.repo.campaign_state(&request.campaign);
    let (draft, quoted) = (folder.join("REJECT_EDITMSG"), folder.join("quoted.json"));
    let read = |path: &Utf8Path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    let write = |path: &Utf8Path, text: &str| {
        files::replace(path, text).map_err(|error| Problem::io("write", path, &error))
    };

    let earlier: Vec<Quote> = serde_json::from_str(&read(&quoted)).unwrap_or_default();
    if earlier != quotes || !draft.exists() {
        let lines: String = quotes.iter().map(|it| format!("{}\n", it.line)).collect();
        write(&draft, &format!("{}\n{lines}", feedback(&earlier, &read(&draft))))?;
        write(&quoted, &json(&quotes))?;
    }
    let rejected = edit(workspace, &draft).map_err(Diagnostics::from).and_then(|()| {
        let text = feedback(&quotes, &read(&draft));
        if text.is_empty() {
            let fix = Next::advice("Type a note on a line of its own").then_repeat().by(Who::Person);
            return Err(
                Problem::new(Code::TextInvalid, "there is no note, so nothing is rejected", fix).into()
            );
        }
        people::reject(&workspace.reloaded(), &saying(&text))
    });
    if rejected.is_ok() || feedback(&quotes, &read(&draft)).is_empty() {
        files::unlink(&draft).and_then(|()| files::unlink(&quoted)).ok();
        return rejected;
    }
    rejected.map_err(|mut refusal| {
        for problem in refusal.problems.iter_mut().take(1) {
            problem.message += &format!("\nYour notes are kept in {draft}, and --edit opens them again");
        }
        refusal
    })
}

fn edit(workspace: &Workspace, file: &Utf8Path) -> Result<(), Problem> {
    let failed = |cause: String| {
        let fix =
            Next::advice("Try again, or give -m TEXT. `git config core.editor COMMAND` names the editor");
        Problem::new(Code::TextInvalid, format!("{cause}, so nothing is rejected"), fix.by(Who::Person))
    };
    let repo = &workspace.repo;
    let editor =
        repo.git().run(&["var", "GIT_EDITOR"]).map_err(|_| failed("git has no editor".to_owned()))?;
    let shell = Program::new("sh", editor.clone(), &repo.root, Duration::MAX);
    match shell.args(["-c", &format!("{editor} \"$@\""), &editor, file.as_str()]).on_our_terminal().status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(failed(format!("`{editor}` failed ({status})"))),
        Err(error) => Err(Problem::io("start", editor, &error)),
    }
}

fn quote(parts: &[Part]) -> Vec<Quote> {
    let quoted = |text: &str| format!("> {}", escape_controls(text, "\t")).trim_end().to_owned();
    let general = |text: &str| Quote { line: quoted(text), reference: String::new() };
    let mut quotes = Vec::from(INSTRUCTIONS.map(general));
    for part in parts {
        quotes.extend(["", &format!("=== {} ===", part.title)].map(general));
        let mut reference = String::new();
        for line in part.lines() {
            // A note under a blank line is about the text above that.
            if !line.text.trim().is_empty() {
                let place = line.place.map(|place| format!("{place}\n")).unwrap_or_default();
                reference = format!("{place}{}\n", shorten(&quoted(line.text), MAX_QUOTE_BYTES));
            }
            quotes.push(Quote { line: quoted(line.text), reference: reference.clone() });
        }
    }
    quotes
}

/// Whatever `edited` adds to `quotes`, even within a quoted line. Lines that it has deleted do not matter.
fn feedback(quotes: &[Quote], edited: &str) -> String {
    let old: Vec<&str> = quotes.iter().map(|it| it.line.as_str()).collect();
    let new: Vec<&str> = edited.trim_start_matches(BOM).lines().map(str::trim_end).collect();
    let mut notes = Vec::new();
    for change in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, replaced, typed) = change.as_tag_tuple();
        let note = new.get(typed).unwrap_or_default().join("\n");
        if tag != DiffTag::Equal && note.contains(|c: char| !c.is_whitespace() && c != '>') {
            // After a deletion, the line above is the one before what was deleted.
            let above = if note.starts_with('>') && tag == DiffTag::Replace {
                Some(replaced.start)
            } else {
                replaced.start.checked_sub(1)
            };
            let reference = above.and_then(|index| quotes.get(index)).map_or("", |it| &it.reference);
            notes.push(format!("{reference}{}", note.trim_matches('\n')));
        }
    }
    notes.join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::board::show::Form;

    #[test]
    fn what_is_typed_is_a_note_on_the_line_above() {
        let (form, text) = (Form::File { path: "a.md".into() }, "one\nsame\nsame\n\nlast\n".into());
        let quotes = quote(&[Part { title: "Plan".into(), form, text }]);
        let draft: String = quotes.iter().map(|it| format!("{}\n", it.line)).collect();
        for (old, new, expected) in [
            ("", "", ""),
            ("", "In general.\n\n", "In general."),
            ("> one\n", "> one\nNo.\n\n  Never.\n", "a.md:1\n> one\nNo.\n\n  Never."),
            ("> same\n> same\n", "> same\nA\n> same\nB\n", "a.md:2\n> same\nA\n\na.md:3\n> same\nB"),
            ("> last\n", "Gap\n> last\n", "a.md:3\n> same\nGap"),
            ("> last\n", "> last\n> The editor quoted this", "a.md:5\n> last\n> The editor quoted this"),
            ("> one\n", "> one, or two?\n", "a.md:1\n> one\n> one, or two?"),
            ("> same\n> same\n>\n> last\n", "Cut.\n", "a.md:1\n> one\nCut."),
            ("> same\n> same\n", "\n", ""),
            (&draft, "", ""),
        ] {
            let edited = draft.replacen(old, new, 1);
            assert_eq!(feedback(&quotes, &edited), expected, "{new:?}");
            assert_eq!(
                feedback(&quotes, &format!("{BOM}{}", edited.replace('\n', " \r\n"))),
                expected,
                "{new:?}"
            );
        }
    }
}
