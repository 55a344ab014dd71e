//! `status ID` as text: what a person reads before deciding, with the decision last.

use anstyle::Style;

use super::{decisions, joined, starts_a_session, steps, wording};
use crate::board::overview::{Attempted, Diffstat, Summarized, Verified, Work};
use crate::board::report::{Board, Row};
use crate::git::{ChangedFile, Commit};
use crate::model::campaign::Concern;
use crate::model::problem::{Problem, Who};
use crate::model::request::{Approve, Log, Message, Reject, Request};
use crate::rules::assessment::{Decision, Phase};
use crate::rules::concerns::Concerns;
use crate::stages;
use crate::stages::report::Remark;
use crate::stages::rules::feedback::Kind;
use crate::text::columns::{Column, Fit, Layout};
use crate::text::shell::CommandLine;
use crate::text::terminal::{CAUTION, FAINT, STRONG};
use crate::text::time::age;
use crate::text::{counted, one_line, shorten, some_of};
use crate::workspace::{AttemptAccount, Page};

const INDENT: &str = "  ";
const MAX_LISTED: usize = 10;
/// The transcript and `--json` have more.
const MAX_ACCOUNT_BYTES: usize = 500;
const FAILURE_TAIL_LINES: usize = 5;

pub fn render(page: Page<'_>, board: &Board, row: &Row) -> String {
    let overview = row.overview.as_deref();
    let mut parts = vec![heading(page, row)];
    if let Some(overview) = overview {
        parts.extend(overview.documents.iter().map(|it| document(page, it)));
        parts.extend(overview.work.diffstat.as_ref().map(|it| diffstat(page, it)));
        parts.push(landed(page, &overview.work));
        parts.extend(overview.verified.as_ref().map(|it| verified(page, it)));
        parts.extend(overview.review.as_ref().map(|it| stages::text::review(page, it)));
        parts.push(concerns(page, &overview.concerns));
        parts.push(feedback(page, row, &overview.feedback));
        parts.push(attempts(page, row, &overview.attempts));
    }
    let mut ending = ending(page, board, row);
    if let Some(id) = &row.campaign
        && overview.is_some_and(|it| !it.documents.is_empty() || it.work.diffstat.is_some())
    {
        ending += &offer(page, "To read it all", Request::Show(id.clone()));
    }
    parts.push(ending);
    joined(parts)
}

fn offer(page: Page<'_>, label: &str, request: Request) -> String {
    page.labelled_at(label, &request.by(Who::Person), INDENT)
}

pub fn ending(page: Page<'_>, board: &Board, row: &Row) -> String {
    row.decision.as_ref().map(|it| decision(page, row, it)).unwrap_or_default() + &to_do(page, board, row)
}

pub fn heading(page: Page<'_>, row: &Row) -> String {
    let stage = row.stage.as_deref().unwrap_or_default();
    let state = match row.state {
        Phase::Damaged => "Needs a repair".to_owned(),
        Phase::Running if row.is_being_run => format!("Being run at {stage}"),
        Phase::Running => format!("At {stage}"),
        Phase::Paused => format!("Paused at {stage}"),
        Phase::Waiting => "Not started".to_owned(),
        Phase::Parked => "Parked".to_owned(),
        Phase::Draft => "A draft with no campaign".to_owned(),
        Phase::Unmerged => "Done, and not merged".to_owned(),
        Phase::Done => "Done".to_owned(),
        Phase::Withdrawn => "Cancelled".to_owned(),
    };
    let is_done = matches!(row.state, Phase::Done | Phase::Unmerged);
    let facts = [
        Some(state),
        row.tasks.map(|tasks| format!("{} of {} done", tasks.done, counted(tasks.total, "task"))),
        row.last_event.as_ref().map(|it| {
            let event = if is_done { "finished" } else { wording::event(&it.event) };
            format!("{event} {} ago", age(&it.time))
        }),
    ];
    let brief = row.campaign.as_ref().and(row.brief.as_ref()).map(|brief| format!("Brief: {brief}"));
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    format!("{}\n", page.terminal.paint(STRONG, &format!("{}  {}", row.name(), row.title)))
        + &page.paragraphs(&facts, INDENT)
        + &page.paragraphs(&brief.unwrap_or_default(), INDENT)
}

fn document(page: Page<'_>, document: &Summarized) -> String {
    let mut text = page.section(document.title(), &page.path(&document.path));
    text += &page.prose_excerpt(document.summary.as_deref().unwrap_or_default(), INDENT);
    if let Some(assumptions) = &document.assumptions {
        text += &page.paragraphs("It assumes:", INDENT);
        text += &page.prose_excerpt(assumptions, "    ");
    }
    if let Some(changes) = &document.changes {
        let edits = changes.diff.lines().skip(2).filter(|line| line.starts_with(['+', '-']));
        text += &page.terminal.line(&[(CAUTION, &format!("{INDENT}{}", changes.title()))]);
        text += &page.excerpt(&edits.collect::<Vec<_>>().join("\n"), "    ");
    }
    text
}

pub fn landed(page: Page<'_>, Work { landed, .. }: &Work) -> String {
    if landed.is_empty() {
        return String::new();
    }
    let revert = CommandLine::new("git revert").args(landed.iter().map(Commit::short)).by(Who::Person);
    page.section("Landed", &format!("as {}", some_of(landed.iter().map(Commit::short))))
        + &page.labelled_at("To undo it", &revert, INDENT)
}

fn diffstat(page: Page<'_>, diffstat: &Diffstat) -> String {
    let files = &diffstat.files;
    let mut largest: Vec<&ChangedFile> = files.iter().collect();
    largest.sort_by_key(|file| std::cmp::Reverse(file.added.unwrap_or(0) + file.removed.unwrap_or(0)));

    let mut text = page.section("Changes", &diffstat.size());
    for ChangedFile { path, added, removed } in largest.into_iter().take(MAX_LISTED) {
        let lines = added
            .zip(*removed)
            .map_or("binary".to_owned(), |(added, removed)| format!("+{added} -{removed}"));
        text += &page.terminal.line(&[(FAINT, &format!("{INDENT}{lines:<11} ")), (Style::new(), path)]);
    }
    if files.len() > MAX_LISTED {
        text += &page.terminal.line(&[(FAINT, &format!("{INDENT}and {} more", files.len() - MAX_LISTED))]);
    }
    text
}

fn verified(page: Page<'_>, verified: &Verified) -> String {
    let Verified { verifiers, duration_ms, commit, time, is_outdated, was_retried } = verified;
    let (names, seconds) = (verifiers.join(", "), *duration_ms as f64 / 1000.0);
    let result = format!("{names} passed on {} in {seconds:.1}s, {} ago", commit.short(), age(time));
    let caveat = if *is_outdated { "The code has changed since." } else { "" };
    let flake = if *was_retried { "It passed only the second time, so it may be flaky." } else { "" };
    page.section("Verifier", &result) + &page.paragraphs(flake, INDENT) + &page.paragraphs(caveat, INDENT)
}

/// Leaves out the open questions, which the decision shows.
fn feedback(page: Page<'_>, row: &Row, remarks: &[Remark]) -> String {
    let open = if let Some(Decision::Answer { questions }) = &row.decision { &questions[..] } else { &[] };
    let is_open =
        |remark: &Remark| remark.kind == Kind::Question && open.iter().any(|it| it.as_str() == remark.text);
    let entry = |Remark { kind, text, actor, time, .. }: &Remark| {
        let by = if *kind == Kind::Question { String::new() } else { format!(" by {actor}") };
        page.terminal.line(&[(FAINT, &format!("  {kind}{by}, {} ago", age(time)))])
            + &page.excerpt(text, "    ")
    };
    let entries: String = remarks.iter().filter(|remark| !is_open(remark)).map(entry).collect();
    if entries.is_empty() { entries } else { page.terminal.line(&[(STRONG, "Feedback")]) + &entries }
}

fn attempts(page: Page<'_>, row: &Row, attempts: &[Attempted]) -> String {
    let Some(spent) = row.spent else { return String::new() };
    let cells = |(Attempted { stage, time, start, end, .. }, ordinal): (&Attempted, usize)| {
        let unended = if row.is_being_run { "at work" } else { "was interrupted" };
        let ending = end.as_ref().map_or(unended.to_owned(), wording::ending);
        [ordinal.to_string(), format!("{:>3} ago", age(time)), stage.clone(), start.label(), ending]
    };
    let earlier = attempts.len().saturating_sub(MAX_LISTED);
    let lines: Vec<_> = attempts.iter().zip(1..).skip(earlier).map(cells).collect();
    let columns = [STRONG, FAINT, Style::new(), Style::new(), Style::new()].map(|style| Column {
        heading: "",
        style,
        fit: Fit::Whole,
    });
    let layout = Layout::new(page.terminal, columns, &lines);

    let mut text =
        page.section("Attempts", &format!("{}, {}", attempts.len(), wording::time_and_cost(spent.usage)));
    if earlier > 0 {
        text += &page.terminal.line(&[(FAINT, &format!("{INDENT}{earlier} earlier, which `log` has"))]);
    }
    for (line, attempt) in lines.iter().zip(&attempts[earlier..]) {
        let AttemptAccount { failure, closing_words } = &attempt.account;
        text += &layout.line(line);
        // A failure's first line says what failed, and its last ones usually say why.
        let mut failure: Vec<String> = failure.lines().map(|line| shorten(line, MAX_ACCOUNT_BYTES)).collect();
        if failure.len() > 1 + FAILURE_TAIL_LINES {
            failure.drain(1..failure.len() - FAILURE_TAIL_LINES);
        }
        let said = shorten(&one_line(closing_words), MAX_ACCOUNT_BYTES);
        for (label, words) in [("Failed", failure.join("\n  ")), ("It said", said)] {
            if !words.is_empty() {
                text += &page.paragraphs(&format!("{label}: {words}"), "     ");
            }
        }
    }
    if let Some(id) = &row.campaign {
        let log =
            Log { campaign: Some(id.clone()), since: None, transcript: Some(None), follow: row.is_being_run };
        text += &offer(page, "To read the last one", Request::Log(log));
    }
    // Two agents must not share a session or a worktree.
    if page.is_person
        && !row.is_being_run
        && let Some(resume) = attempts.last().and_then(|last| last.resume.as_ref())
    {
        text += &page.labelled_command("To resume the last one by hand", resume, INDENT);
    }
    text
}

fn concerns(page: Page<'_>, concerns: &Concerns) -> String {
    if concerns.is_empty() {
        return String::new();
    }
    let state = if concerns.open().is_empty() { "  approved" } else { "" };
    page.terminal.line(&[(CAUTION, "Concerns"), (Style::new(), state)])
        + &page.paragraphs(&Concern::list(concerns.all()), INDENT)
}

/// All that the decision is about, uncut.
fn decision(page: Page<'_>, row: &Row, decision: &Decision) -> String {
    let waited = row.since.as_deref().map(|since| format!(", waiting {}", age(since)));
    let mut text = page.terminal.line(&[
        (CAUTION, "Decision"),
        (Style::new(), &format!("  {}{}", decisions::name(row, decision), waited.unwrap_or_default())),
    ]);
    match decision {
        Decision::Publish { commit, target, title, summary, .. } => {
            text += &page.paragraphs(&format!("Commit: {commit}\nTarget: {target}"), INDENT);
            text.extend(title.iter().map(|title| page.paragraphs(&format!("Title: {title}"), INDENT)));
            text.extend(
                summary.iter().map(|it| "  Summary:\n".to_owned() + &page.paragraphs(it.as_str(), "    ")),
            );
        }
        // Each has a section of its own.
        Decision::Concerns { .. } | Decision::Fix { .. } => {}
        _ => text += &page.paragraphs(&decisions::details(decision).join("\n"), INDENT),
    }
    text
}

fn to_do(page: Page<'_>, board: &Board, row: &Row) -> String {
    if !page.is_person {
        let next = row.next.as_ref().map(|next| page.whose_move(next)).unwrap_or_default();
        return page.problems("blocker", CAUTION, &row.blockers) + &next;
    }
    let (mut text, label) = match &row.decision {
        Some(Decision::Approve { .. }) => (String::new(), "To approve it"),
        Some(Decision::Concerns { .. }) => (String::new(), "To let it land"),
        Some(Decision::Publish { .. }) => (String::new(), "To allow it"),
        Some(Decision::Merge { .. }) => (String::new(), "To merge it"),
        Some(Decision::Answer { .. }) => (String::new(), "To answer"),
        Some(Decision::Resume { .. }) => (String::new(), "To let `run` try again"),
        Some(Decision::Fix { .. }) => (blockers(page, row), "To fix it"),
        // What an agent at work has still to do is no news.
        None if row.is_being_run => return String::new(),
        None if row.blockers.is_empty() => (String::new(), "To go on"),
        None => (page.terminal.line(&[(STRONG, "Still to do")]) + &blockers(page, row), "To go on"),
    };
    text.extend(row.persons_next().map(|next| board.for_a_person(page, label, row, &next, INDENT)));
    let (Some(id), Some(decision)) = (&row.campaign, &row.decision) else { return text };
    if row.can_be_taken_as_is {
        text += &offer(page, "To take the work as it is", Request::Approve(Approve::as_is(id)));
    }
    if !matches!(decision, Decision::Answer { .. } | Decision::Resume { .. } | Decision::Fix { .. })
        || row.can_be_taken_as_is && matches!(decision, Decision::Fix { .. })
    {
        let reject = Reject::new(id, Message::REASON);
        let annotate = Reject { message: Message::default(), edit: true, ..reject.clone() };
        text += &offer(page, "To send it back", Request::Reject(reject));
        text += &offer(page, "  or with notes on its lines", Request::Reject(annotate));
    }
    text
}

/// Lists the blockers. A fix is shown only if a person can make it and it is not the next move.
fn blockers(page: Page<'_>, row: &Row) -> String {
    let entry = |Problem { code, message, fix, place }: &Problem| {
        let place = place.as_ref().map(|it| format!("{}:{}: ", it.file, it.line)).unwrap_or_default();
        let is_theirs = fix.who == Who::Person || matches!(row.state, Phase::Damaged | Phase::Draft);
        let is_shown = is_theirs && !starts_a_session(fix) && row.next.as_ref() != Some(fix);
        let steps = if is_shown { steps(page, fix, "    ") } else { String::new() };
        page.paragraphs(&format!("{code}: {place}{message}"), INDENT) + &steps
    };
    // Until a person has made their move, what an agent has still to do is no cause of the wait.
    let is_persons = |it: &Problem| it.fix.who == Who::Person;
    let waits = row.state == Phase::Running && row.blockers.iter().any(is_persons);
    row.blockers.iter().filter(|it| !waits || is_persons(it)).map(entry).collect()
}
