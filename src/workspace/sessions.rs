//! Who is calling: whether it is a person, and whether its session began empty or saw an interview.

use std::time::{Duration, SystemTime};
use std::{fs, io};

use camino::Utf8PathBuf;

use super::Workspace;
use super::repo::Repo;
use crate::harness::{Harness, HarnessHook, Settings};
use crate::model::brief;
use crate::model::digest::Digest;
use crate::model::problem::{Action, Code, Next, Problem, Who};
use crate::model::session::{Caller, SessionId};
use crate::sys::files;
use crate::text::json;

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// What this clone has noted about sessions.
#[derive(Clone, Copy)]
pub struct Sessions<'a> {
    pub(super) repo: &'a Repo,
}

impl Sessions<'_> {
    pub fn began_empty(&self, session: &SessionId) -> bool {
        self.note_on(session).is_file()
    }

    fn time_of_empty_start(&self, session: &SessionId) -> Option<SystemTime> {
        self.note_on(session).metadata().ok()?.modified().ok()
    }

    /// Also drops the old notes. A file for each session needs no lock.
    pub fn note_empty_start(&self, session: &SessionId) -> Result<(), Problem> {
        let note = self.note_on(session);
        let folder = files::folder_of(&note);
        for other in fs::read_dir(folder).into_iter().flatten().flatten() {
            let written = other.metadata().and_then(|it| it.modified());
            if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
                fs::remove_file(other.path()).ok();
            }
        }
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&note, ""))
            .map_err(|error| Problem::io("write", &note, &error))
    }

    /// Named by a digest, since an id may hold anything.
    fn note_on(&self, session: &SessionId) -> Utf8PathBuf {
        let digest = Digest::of(&session.to_string().to_lowercase());
        self.repo.state_folder().join("sessions").join(digest.file_name())
    }

    /// The sessions that were noted under any of `names`.
    pub fn noted_producers<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<SessionId> {
        let read = |name| files::read_note::<Vec<SessionId>>(&self.producers_note(name));
        let mut sessions = Vec::new();
        for session in names.into_iter().filter_map(read).flatten() {
            if !sessions.contains(&session) {
                sessions.push(session);
            }
        }
        sessions
    }

    pub fn note_producers(&self, name: &str, sessions: &[SessionId]) -> io::Result<()> {
        files::replace(&self.producers_note(name), &json(&sessions))
    }

    fn producers_note(&self, name: &str) -> Utf8PathBuf {
        self.repo.state_folder().join("producers").join(Digest::of(name).file_name())
    }
}

impl Workspace {
    pub fn require_person(&self, caller: &Caller, what: &str) -> Result<(), Problem> {
        caller.require_person(what, || self.policy()?.scripted_person())
    }

    pub fn is_person(&self, caller: &Caller) -> bool {
        self.require_person(caller, "").is_ok()
    }

    /// The caller's session. If nested harnesses give two ids, the fix names the one that began last.
    pub fn session(&self, caller: &Caller, flag: Option<&str>) -> Result<SessionId, Problem> {
        caller.session(flag).map_err(|problem| {
            let ids = caller.harness_sessions.iter().filter_map(|(_, id)| SessionId::stored(id));
            let noted =
                ids.filter_map(|id| Some((self.repo.sessions().time_of_empty_start(&id)?, id.to_string())));
            match noted.max().filter(|_| flag.is_none()) {
                Some((_, id)) => {
                    problem.fixed_by(Next { action: Action::RepeatAsSession(id), who: Who::Agent })
                }
                None => problem,
            }
        })
    }

    /// Refuses a session that our installed hook did not see start: it is a fork, or hooks are off.
    pub fn check_began_empty(&self, caller: &Caller, session: &SessionId) -> Option<Problem> {
        if caller.started_session.is_some() || self.repo.sessions().began_empty(session) {
            return None;
        }
        let is_calling = |harness: &Harness| {
            caller.harness_sessions.iter().any(|(variable, _)| *variable == harness.session_variable)
        };
        let harness =
            Harness::ALL.into_iter().filter(is_calling).find(|it| has_our_hooks(&self.repo, *it))?;
        let untrusted =
            harness.activation.map(|it| format!(", or until you {}", it.steps)).unwrap_or_default();
        let message = format!(
            "expected a session that began with an empty context, but no hook saw {session} begin. It is a fork, \
             or {}'s hooks are off: they are when it starts in a subfolder, or in a worktree that lacks {}/{untrusted}",
            harness.title, harness.settings_folder,
        );
        Some(Problem::new(Code::SessionNotFresh, message, Next::REPEAT.by(Who::FreshSession)))
    }
}

/// A worktree lacks the settings if they were never committed, so the main checkout's count too.
fn has_our_hooks(repo: &Repo, harness: Harness) -> bool {
    let checkouts = std::iter::once(repo.root.as_path()).chain(repo.main_checkout());
    checkouts.flat_map(|checkout| harness.settings().map(move |file| checkout.join(file))).any(|path| {
        let text = files::read(&path, path.as_str(), brief::MAX_BYTES).ok().flatten();
        let settings = text.and_then(|text| Settings::parse(path.as_str(), &text).ok());
        settings.is_some_and(|settings| settings.missed_by(HarnessHook::SessionStart, harness).is_empty())
    })
}
