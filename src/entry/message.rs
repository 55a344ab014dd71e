//! Reading the words that come with a command: from its arguments, a file or stdin.

use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::Message;
use crate::sys::files;
use crate::text::BOM;
use crate::workspace::Workspace;

pub const MAX_BYTES: u64 = 64 * 1024;

/// The `-m` paragraphs and then the `-F` file, joined and trimmed.
pub fn read(workspace: &Workspace, message: &Message) -> Result<String, Problem> {
    let invalid = |found: String| {
        let fix = "Run the same command with -m TEXT, or with -F FILE. Point at a file for anything longer";
        Problem::new(
            Code::TextInvalid,
            format!("expected a text of 1 to {MAX_BYTES} bytes, found {found}"),
            Next::advice(fix),
        )
    };
    let mut paragraphs = message.paragraphs.clone();
    match &message.file {
        Some(file) if file == "-" => paragraphs.push(files::read_stdin(MAX_BYTES)?),
        Some(file) => {
            let text = files::read_as_typed(&workspace.repo.cwd.join(file), file.as_str(), MAX_BYTES)?;
            paragraphs.push(text.ok_or_else(|| invalid(format!("no file {file}")))?);
        }
        None => {}
    }
    let text = paragraphs.join("\n\n");
    match text.trim_start_matches(BOM).trim_end().trim_start_matches(['\n', '\r']) {
        "" => {
            let fix = Next::advice("Run the same command with -m 'Your words', or with -F FILE");
            Err(Problem::new(Code::TextInvalid, "expected a message, but there is none", fix))
        }
        word @ (Message::ANSWER | Message::REASON) => {
            let fix = Next::advice(format!("Run the same command with your own words in place of {word}"));
            Err(Problem::new(Code::TextInvalid, format!("{word} is only a placeholder"), fix.by(Who::Person)))
        }
        text if text.len() as u64 > MAX_BYTES => Err(invalid(text.len().to_string())),
        text => Ok(text.to_owned()),
    }
}
