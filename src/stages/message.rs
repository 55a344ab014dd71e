//! Reading the words that come with a command: `-m`, `-F` and `--from-request`.

use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::{Message, Reject};
use crate::sys::files;
use crate::text::BOM;
use crate::workspace::{Workspace, forge};

const MAX_TEXT_BYTES: u64 = 64 * 1024;

/// The `-m` paragraphs and then the `-F` file, joined and trimmed.
pub fn read(workspace: &Workspace, message: &Message) -> Result<String, Problem> {
    let invalid = |found: String| {
        let fix = "Run the same command with -m TEXT, or with -F FILE. Point at a file for anything longer";
        Problem::new(
            Code::TextInvalid,
            format!("expected a text of 1 to {MAX_TEXT_BYTES} bytes, found {found}"),
            Next::advice(fix),
        )
    };
    let mut paragraphs = message.paragraphs.clone();
    if let Some(file) = &message.file {
        let text = files::read_as_typed(&workspace.repo.cwd.join(file), file.as_str(), MAX_TEXT_BYTES)?;
        paragraphs.push(text.ok_or_else(|| invalid(format!("no file {file}")))?);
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
        text if text.len() as u64 > MAX_TEXT_BYTES => Err(invalid(text.len().to_string())),
        text => Ok(text.to_owned()),
    }
}

/// The person's own words, if any, then the request's comments and failing checks. Takes no lock.
pub fn request_feedback(workspace: &Workspace, request: &Reject) -> Result<String, Problem> {
    let own = request.message.is_given().then(|| read(workspace, &request.message)).transpose()?;
    let (campaign, policy) = workspace.with_policy(|| workspace.campaign(&request.campaign))?;
    let missing = |found: String| {
        let fix =
            Next::advice("Run the same command with -m TEXT in place of --from-request").by(Who::Person);
        Problem::new(Code::FeedbackMissing, format!("expected feedback on a request, but {found}"), fix)
    };
    let delivery = campaign.trail.last_delivery().map(|last| last.delivery);
    let (forge, url) = delivery
        .and_then(|it| it.mode.forge().zip(it.url.as_deref()))
        .ok_or_else(|| missing(format!("{} has opened none", campaign.id())))?;
    let feedback = forge::request_feedback(&workspace.repo, forge, policy.remote(), url)?;
    if feedback.trim().is_empty() {
        return Err(missing(format!("{url} has no unresolved comment and no failing check")));
    }
    Ok(own.into_iter().chain([feedback]).collect::<Vec<_>>().join("\n\n"))
}
