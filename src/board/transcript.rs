//! `log --transcript`: what an agent said and ran in one attempt.

use std::io::{Read, Write};
use std::time::Duration;

use anstyle::Style;
use serde::Serialize;
use serde_json::Value;

use super::text::wording;
use crate::harness::{Harness, Passage};
use crate::model::campaign::Campaign;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem};
use crate::rules::{campaigns, moves};
use crate::sys::files;
use crate::text::terminal::{BAD, COMMAND, FAINT, STRONG, escape_controls};
use crate::text::{counted, shorten};
use crate::workspace::{Details, Outcome, Page, Report, RunFolder, Workspace, secrets};

const POLL: Duration = Duration::from_millis(200);
/// While the agent is silent, the tracker is asked whether it has ended once in this many polls.
const POLLS_PER_READ: usize = 10;
/// How much of a tool's output is shown. A failure is usually at its end.
const OUTPUT_LINES: usize = 8;
const MAX_OUTPUT_LINE_BYTES: usize = 300;

#[derive(Debug, Serialize)]
pub struct Transcribed {
    pub attempt: usize,
    /// All that the agent printed.
    pub file: String,
    pub passages: Vec<Passage>,
    #[serde(skip)]
    heading: String,
}

impl Details for Transcribed {
    fn stdout(report: &Report<Self>, page: Page<'_>) -> String {
        let Self { heading, passages, .. } = &report.details;
        render(page, heading, passages) + &page.paragraphs(&report.summary, "")
    }
}

/// `ordinal` counts from one, and `None` is the last attempt.
/// With `live`, each passage is printed as it comes, and is left out of the report.
pub fn run(
    workspace: &Workspace,
    id: &BeadId,
    ordinal: Option<usize>,
    follow: bool,
    live: Option<Page<'_>>,
) -> Outcome<Transcribed> {
    let mut campaign = workspace.campaign(id)?;
    if !campaign.bead.is_campaign() {
        return Err(campaigns::unlinked(&campaign).into());
    }
    let attempts = campaign.trail.attempts();
    let ordinal = ordinal.unwrap_or(attempts.len());
    let attempt = ordinal.checked_sub(1).and_then(|index| attempts.get(index)).ok_or_else(|| {
        let message = format!("{id} has had {}", counted(attempts.len(), "attempt"));
        Problem::new(Code::Usage, message + ", so there is no such transcript", moves::status_of(id))
    })?;
    let folder = RunFolder::of(&workspace.repo, id);
    let (path, harness) = (folder.transcript(attempt.number), attempt.start.agent.parse::<Harness>().ok());
    let (mut file, _) = files::open(&path, path.as_str()).map_err(Problem::from)?.ok_or_else(|| {
        let message = format!("this clone has no transcript of attempt {ordinal} of {id}");
        let host = attempt.start.place.as_ref().map(|it| format!(", on {}", it.host)).unwrap_or_default();
        Problem::new(
            Code::ArtifactMissing,
            message,
            Next::advice(format!("Run this in the clone where it ran{host}")),
        )
    })?;
    let mut heading = format!("Attempt {ordinal} of {id}: {}, by {}", attempt.stage, attempt.start.label());
    let ending = |campaign: &Campaign| campaign.trail.attempts().get(ordinal - 1)?.end.map(wording::ending);

    let (mut unread, mut passages, mut silent_polls) = (Vec::new(), Vec::new(), 0);
    loop {
        let is_last_read = !follow || ending(&campaign).is_some() || !folder.is_in_use();
        let length = file.read_to_end(&mut unread).map_err(|error| Problem::io("read", &path, &error))?;
        let whole =
            if is_last_read { unread.len() } else { memchr::memrchr(b'\n', &unread).map_or(0, |at| at + 1) };
        passages
            .extend(String::from_utf8_lossy(&unread[..whole]).lines().flat_map(|line| read(harness, line)));
        unread.drain(..whole);
        if let Some(page) = live {
            let text = render(page, &std::mem::take(&mut heading), &std::mem::take(&mut passages));
            if std::io::stdout().write_all(secrets::mask(&workspace.repo, &text).as_bytes()).is_err() {
                break;
            }
        }
        if is_last_read {
            break;
        }
        std::thread::sleep(POLL);
        silent_polls = if length == 0 { silent_polls + 1 } else { 0 };
        if silent_polls % POLLS_PER_READ == 1 || !folder.is_in_use() {
            campaign = workspace.campaign(id)?;
        }
    }
    let unended = if folder.is_in_use() { "is still at work" } else { "was interrupted" };
    let summary = format!("\nThe agent {}.", ending(&campaign).as_deref().unwrap_or(unended));
    let details = Transcribed { attempt: ordinal, file: path.into_string(), passages, heading };
    Ok(Report { summary, ..Report::on(&campaign) }.with(details))
}

/// A command's output, and a harness's stderr, are passed on as they are.
fn read(harness: Option<Harness>, line: &str) -> Vec<Passage> {
    match (harness, serde_json::from_str::<Value>(line)) {
        (Some(harness), Ok(event)) if event.is_object() => harness.cli.passages(&event),
        _ => vec![Passage::Printed(line.to_owned())],
    }
}

/// Every line of the agent's is indented, so that none can pass for one of ours.
fn render(page: Page<'_>, heading: &str, passages: &[Passage]) -> String {
    let lines = |style: Style, first: &str, others: &str, text: &str| -> String {
        let text = anstream::adapter::strip_str(text).to_string().replace('\t', "    ");
        let marks = std::iter::once(first).chain(std::iter::repeat(others));
        let line = |(mark, line)| {
            page.terminal.paint(style, format!("{mark}{}", escape_controls(line, "")).trim_end()) + "\n"
        };
        marks.zip(text.lines()).map(line).collect()
    };
    let mut text = lines(STRONG, "", "", heading);
    for passage in passages {
        text += &match passage {
            Passage::Said(words) => format!("\n{}", page.prose(words.trim(), "  ")),
            Passage::Ran(call) => format!("\n{}", lines(COMMAND, "$ ", "  ", call)),
            Passage::Output(output) => {
                let all: Vec<&str> = output.trim_end().lines().collect();
                let (earlier, last) = all.split_at(all.len().saturating_sub(OUTPUT_LINES));
                let note =
                    (!earlier.is_empty()).then(|| format!("({})", counted(earlier.len(), "earlier line")));
                let shown =
                    note.into_iter().chain(last.iter().map(|line| shorten(line, MAX_OUTPUT_LINE_BYTES)));
                lines(FAINT, "  | ", "  | ", &shown.collect::<Vec<_>>().join("\n"))
            }
            Passage::Failed(error) => lines(BAD, "! ", "  ", error),
            Passage::Printed(line) => lines(Style::new(), "  ", "  ", &format!("{line}\n")),
        };
    }
    text
}
