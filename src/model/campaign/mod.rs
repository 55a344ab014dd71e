//! A campaign: the one bead that points at a brief, and all that its metadata says.

mod bead;
mod concern;
pub mod keys;
mod record;
pub mod shared;
mod trail;
pub mod verdict;

use std::borrow::Cow;

use camino::Utf8PathBuf;

pub use self::bead::{Bead, BeadStatus, Change, DEFAULT_PRIORITY, EPIC, Metadata, NewCampaign, Relative};
pub use self::concern::{Concern, ConcernKind};
use self::record::Digests;
pub use self::record::{AsIs, Base, Delivery, Departure, Description, Event, Evidence, Record, Stamp, Text};
pub use self::trail::{Delivered, Trail};
pub use self::verdict::{Finding, Ruling, Severity, Verdict};
use super::digest::Digest;
use super::id::BeadId;
use super::manifest::{DONE, ENTRY_STAGE};
use super::session::SessionId;
use super::walk::{Difficulty, Walk};
use crate::git::Commit;
use crate::text::json;

/// The folder, inside the checkout where `init` ran, that holds campaigns' worktrees.
pub const WORKTREES: &str = ".worktrees";

pub const BRANCH_PREFIX: &str = "campaign/";
/// Each campaign's documents, as this clone last wrote them. A remote has them under the same name.
pub const DOCUMENT_REFS: &str = "refs/pipeline-transition/documents/";
/// The remote's, as they were last fetched.
pub const FETCHED_REFS: &str = "refs/pipeline-transition/fetched/";

impl BeadId {
    /// Where the campaign's artifacts and verdicts are kept.
    pub fn folder(&self) -> Utf8PathBuf {
        format!("working/campaigns/{self}").into()
    }

    /// Where a reviewer writes its verdict. Accepted ones are kept under other names.
    pub fn verdict_file(&self) -> Utf8PathBuf {
        self.folder().join("verdict.json")
    }

    pub fn question_file(&self) -> Utf8PathBuf {
        self.folder().join("question.md")
    }

    /// Where an implementer disputes a finding.
    pub fn reply_file(&self) -> Utf8PathBuf {
        self.folder().join("reply.md")
    }

    /// The ref that keeps the edits of an attempt at a stage that may not change the code.
    pub fn set_aside_ref(&self, attempt: usize) -> String {
        format!("refs/{}/{}/attempt-{attempt:04}", crate::PROGRAM, self.branch())
    }

    /// The ref that keeps the work that another clone's took the place of.
    pub fn dropped_ref(&self) -> String {
        format!("refs/{}/{}/dropped", crate::PROGRAM, self.branch())
    }

    pub fn request_file(&self) -> Utf8PathBuf {
        self.folder().join("request.md")
    }

    pub fn kept_verdict(&self, visit: usize) -> Utf8PathBuf {
        self.folder().join(format!("verdict-{visit:04}.json"))
    }

    pub fn worktree(&self) -> Utf8PathBuf {
        format!("{WORKTREES}/{self}").into()
    }

    pub fn branch(&self) -> String {
        self.ref_under(BRANCH_PREFIX)
    }

    pub fn ref_under(&self, prefix: &str) -> String {
        // Git allows no ref whose name ends in `.lock`.
        let suffix = if self.as_str().ends_with(".lock") { "_" } else { "" };
        format!("{prefix}{self}{suffix}")
    }
}

#[derive(Clone, Debug)]
pub struct Campaign {
    pub bead: Bead,
    pub trail: Trail,
}

impl From<Bead> for Campaign {
    fn from(bead: Bead) -> Self {
        Self { trail: Trail::read(&bead.metadata), bead }
    }
}

impl Campaign {
    pub fn id(&self) -> &BeadId {
        &self.bead.id
    }

    pub fn get(&self, key: &str) -> Option<Cow<'_, str>> {
        self.bead.metadata.text(key)
    }

    pub fn pointer(&self) -> Option<Cow<'_, str>> {
        self.bead.pointer()
    }

    pub fn stage(&self) -> Option<Cow<'_, str>> {
        self.get(keys::STAGE)
    }

    pub fn is_at(&self, stage: &str) -> bool {
        self.stage().as_deref() == Some(stage)
    }

    pub fn is_done(&self) -> bool {
        self.is_at(DONE)
    }

    pub fn is_initialized(&self) -> bool {
        self.bead.is_initialized()
    }

    pub fn is_parked(&self) -> bool {
        self.bead.status == BeadStatus::Deferred && !self.is_initialized()
    }

    pub fn is_withdrawn(&self) -> bool {
        self.pointer().is_none() && self.get(keys::WITHDRAWN_BRIEF).is_some()
    }

    /// What the remote holds beside the bead, if the campaign is shared and so is this clone.
    pub fn shared(&self) -> Option<&shared::State> {
        self.bead.remote.as_ref().map(|remote| &remote.state)
    }

    /// Whether the bead and its ref differ, which the next write corrects.
    pub fn is_out_of_step(&self) -> bool {
        self.bead.remote.as_ref().is_some_and(|it| it.is_ahead || it.is_behind)
    }

    /// The digest of the brief as it was approved or, before that, as it was shared.
    pub fn brief_digest(&self) -> Option<Digest> {
        let stored = self.get(keys::BRIEF_DIGEST).or_else(|| self.get(keys::DRAFT_DIGEST))?;
        serde_json::from_value(stored.into()).ok()
    }

    /// The last snapshot of the work that was shared, or the commit that the work is still to start from.
    pub fn shared_work(&self) -> Option<&Commit> {
        let start =
            || self.trail.base().filter(|_| self.trail.last_commit().is_none()).map(|base| &base.commit);
        self.shared()?.work.as_ref().or_else(start)
    }

    pub fn difficulty(&self) -> Difficulty {
        self.get(keys::DIFFICULTY).and_then(|stored| stored.parse().ok()).unwrap_or_default()
    }

    pub fn open_children(&self) -> impl Iterator<Item = &BeadId> {
        self.bead.children.iter().filter(|child| !child.closed).map(|child| &child.id)
    }

    /// Whether the shell script ran `init`, and nothing has been recorded since.
    pub fn is_from_the_script(&self) -> bool {
        let has = |key| self.get(key).is_some();
        // The feature is no proof that we ran `init`: the script may have started a campaign that we
        // handed off. It then left its own approval key.
        let is_ours = has(keys::BRIEF_DIGEST)
            || has(keys::SNAPSHOT)
            || has(keys::FEATURE) && !has(keys::SCRIPTS_APPROVAL);
        self.trail.is_empty() && has(keys::STAGE) && has(keys::ENTRY_ARTIFACT) && !is_ours
    }

    pub fn producer(&self) -> Option<SessionId> {
        SessionId::stored(&self.get(keys::PRODUCER)?)
    }

    /// Every session that saw the interview, the earliest first.
    pub fn producers(&self) -> Vec<SessionId> {
        let past = self.get(keys::PAST_PRODUCERS).unwrap_or_default();
        let past: Vec<SessionId> =
            serde_json::from_str(&past).unwrap_or_else(|_| SessionId::stored(&past).into_iter().collect());
        past.into_iter().chain(self.producer()).collect()
    }

    pub fn was_produced_by(&self, session: &SessionId) -> bool {
        // `bd` may have turned an id such as `1e3` into the number 1000.
        let number = self.bead.metadata.entries().get(keys::PRODUCER).and_then(serde_json::Value::as_f64);
        self.producers().contains(session)
            || number.is_some_and(|number| session.to_string().parse() == Ok(number))
    }

    /// A record of `event` that changes no state. The caller sets the fields that change.
    pub fn record(&self, event: Event, stamp: &Stamp) -> Record {
        let Stamp { session, actor, time } = stamp.clone();
        let last = self.trail.last();
        let stage = last.map_or(ENTRY_STAGE, |last| &last.to);
        let kept = last.map(|last| last.digests.clone()).unwrap_or_default();
        Record {
            v: record::FORMAT,
            from: (event != Event::Init {}).then(|| stage.to_owned()),
            event,
            to: stage.to_owned(),
            session,
            actor,
            time,
            brief: last.map_or_else(
                || self.get(keys::ENTRY_ARTIFACT).unwrap_or_default().into_owned(),
                |last| last.brief.clone(),
            ),
            digests: Digests { brief: kept.brief, walk: kept.walk, ..Digests::default() },
        }
    }

    /// The one write that appends `record` and sets the state that it describes.
    pub fn append(&self, record: &Record) -> Change {
        self.append_all(None, record)
    }

    /// The same, with `earlier` records before the `last`.
    pub fn append_all<'r>(&self, earlier: impl IntoIterator<Item = &'r Record>, last: &'r Record) -> Change {
        let mut change = Change::default()
            .set(keys::STAGE, &last.to)
            .set(keys::ENTRY_ARTIFACT, &last.brief)
            .put(keys::BRIEF_DIGEST, last.digests.brief.as_ref().map(ToString::to_string));
        for (record, number) in earlier.into_iter().chain([last]).zip(self.trail.next_number()..) {
            change = change.set(&keys::audit(number), json(record));
        }
        change.missing_from(&self.bead).unwrap_or_default()
    }

    /// Before `init` there is no trail, since no `pipeline.*` key may exist.
    pub fn append_once_initialized(&self, record: &Record) -> Change {
        if self.is_initialized() { self.append(record) } else { Change::default() }
    }

    /// Appends `record`, and pins `walk` as the campaign's walk.
    pub fn append_pinning(&self, mut record: Record, walk: &Walk) -> Change {
        let snapshot = json(walk);
        record.digests.walk = Some(Digest::of(&snapshot));
        self.append(&record).set(keys::SNAPSHOT, snapshot)
    }
}
