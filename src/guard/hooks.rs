//! `hook session-start` and `hook guard`. A harness takes a crash or a hang for consent, so the
//! guard works on threads that it can give up on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;

use crate::engine::Workspace;
use crate::guard::rules::{self, Touch};
use crate::guard::{self, About, OpenQuestions, Payload, Question};
use crate::harness::EMPTY_STARTS;
use crate::io::repo::Repo;
use crate::model::campaign::{Bead, BeadId, Campaign};
use crate::model::problem::Problem;

/// What lies beyond this is not read, which leaves a payload that does not parse.
pub const MAX_PAYLOAD_BYTES: u64 = 32 << 20;

const READING_TIME: Duration = Duration::from_secs(3);
/// An embedded tracker can take seconds to answer.
const ASKING_TIME: Duration = Duration::from_secs(20);

pub fn session_start(json: &str) -> Result<(), Problem> {
    let payload = Payload::parse(json).unwrap_or_default();
    let began_empty = EMPTY_STARTS.contains(&payload.source()) && !payload.is_subagent();
    match payload.session().filter(|_| began_empty).zip(Repo::discover(&payload.folder()).ok()) {
        Some((session, repo)) => repo.note_empty_start(&session),
        None => Ok(()),
    }
}

/// The error is the denial.
pub fn guard(json: &str, home: Option<Utf8PathBuf>) -> Result<(), Problem> {
    let by_mention = |text| rules::unclear(text).map_or(Ok(()), Err);
    let Some(payload) = Payload::parse(json).map(Arc::new) else { return by_mention(json) };

    let call = Arc::clone(&payload);
    let reading = within(READING_TIME, move || guard::read(&call, home.as_deref()));
    let OpenQuestions { questions, mut is_unclear } =
        reading.unwrap_or_else(|| Ok(OpenQuestions::unclear()))?;
    if !questions.is_empty() {
        let call = Arc::clone(&payload);
        // The last second is for stopping a `bd` that has not answered.
        let deadline = Instant::now() + ASKING_TIME - Duration::from_secs(1);
        let answer = within(ASKING_TIME, move || settle(&call, questions, deadline));
        is_unclear |= answer.transpose()?.is_none();
    }
    if is_unclear { by_mention(payload.input()) } else { Ok(()) }
}

/// `None` if `work` panics, or is still running after `limit`.
fn within<T: Send + 'static>(limit: Duration, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new()
        .stack_size(guard::STACK_BYTES)
        .spawn(move || sender.send(work()).ok())
        .ok()?;
    receiver.recv_timeout(limit).ok()
}

fn settle(payload: &Payload, questions: Vec<Question>, deadline: Instant) -> Result<(), Problem> {
    let own = Repo::discover(&payload.folder()).ok();
    let mut by_root: BTreeMap<Utf8PathBuf, (Repo, Vec<Question>)> = BTreeMap::new();
    for question in questions {
        let Some(repo) = Repo::discover(&question.folder).ok().or_else(|| own.clone()) else { continue };
        let is_noted = |session| own.iter().chain([&repo]).any(|repo| repo.began_empty(&session));
        let is_fresh = !payload.is_subagent() && payload.session().is_some_and(is_noted);
        match &question.about {
            About::Init(_) | About::Advance { .. } if is_fresh => {}
            About::Init(line) => return Err(rules::not_fresh(line, payload.is_subagent())),
            _ => by_root.entry(repo.root.clone()).or_insert((repo, Vec::new())).1.push(question),
        }
    }
    by_root.into_values().try_for_each(|(repo, questions)| {
        let timeout = deadline.saturating_duration_since(Instant::now());
        ask_tracker(&Workspace::new(repo, timeout), payload, &questions)
    })
}

/// One look-up serves every question. A tracker that fails it would fail the call too.
fn ask_tracker(workspace: &Workspace, payload: &Payload, questions: &[Question]) -> Result<(), Problem> {
    let ids: BTreeSet<&BeadId> = questions.iter().flat_map(|question| &question.bead).collect();
    if ids.is_empty() {
        return Ok(());
    }
    let shown = workspace.tracker.show(&Vec::from_iter(ids)).unwrap_or_default();
    let denial = questions.iter().find_map(|Question { bead, about, .. }| {
        let campaign = Campaign::from(resolved(bead.as_ref()?, &shown)?.clone());
        match about {
            About::Touch(how @ Touch::DeleteTree) => how.denial(&campaign).or_else(|| {
                let children = workspace.tracker.linked_campaigns().ok()?.into_iter();
                children
                    .filter(|child| child.parent_id() == Some(campaign.id()))
                    .find_map(|child| how.denial(&child.into()))
            }),
            About::Touch(how) => how.denial(&campaign),
            About::Withdraw(line) => campaign.is_initialized().then(|| rules::person_only(line.clone())),
            About::Advance { line, from } => {
                let needs_fresh =
                    rules::leaves_a_fresh_stage(&campaign, &workspace.walk(&campaign).ok()?, from);
                needs_fresh.then(|| rules::not_fresh(line, payload.is_subagent()))
            }
            About::Init(_) => None,
        }
    });
    denial.map_or(Ok(()), Err)
}

/// The bead that `bd` takes `id` for, which may be only a fragment.
fn resolved<'a>(id: &BeadId, shown: &'a [Bead]) -> Option<&'a Bead> {
    let similar = shown.iter().filter(|bead| bead.id.answers_to(id));
    similar.min_by_key(|bead| (bead.id != *id, bead.id.as_str().len()))
}
