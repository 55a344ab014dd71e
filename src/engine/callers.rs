//! What the repository can tell of a caller: whether it is a person, and whether its session is fresh.

use super::Workspace;
use crate::harness::{Harness, HarnessHook, Settings};
use crate::io::repo::{Repo, files};
use crate::model::brief;
use crate::model::problem::{Action, Code, Next, Problem, Who};
use crate::model::session::{Caller, SessionId};

impl Workspace {
    pub fn require_person(&self, caller: &Caller, what: &str) -> Result<(), Problem> {
        caller.require_person(what, || self.policy()?.scripted_person())
    }

    pub(super) fn is_person(&self, caller: &Caller) -> bool {
        self.require_person(caller, "").is_ok()
    }

    /// The caller's session. If nested harnesses give two ids, the fix names the one that began last.
    pub(super) fn session(&self, caller: &Caller, flag: Option<&str>) -> Result<SessionId, Problem> {
        caller.session(flag).map_err(|problem| {
            let ids = caller.harness_sessions.iter().filter_map(|(_, id)| SessionId::stored(id));
            let noted = ids.filter_map(|id| Some((self.repo.time_of_empty_start(&id)?, id.to_string())));
            match noted.max().filter(|_| flag.is_none()) {
                Some((_, id)) => {
                    problem.fixed_by(Next { action: Action::RepeatAsSession(id), who: Who::Agent })
                }
                None => problem,
            }
        })
    }

    /// Refuses a session that our installed hook did not see start: it is a fork, or hooks are off.
    pub(super) fn check_began_empty(&self, caller: &Caller, session: &SessionId) -> Option<Problem> {
        if caller.started_session.is_some() || self.repo.began_empty(session) {
            return None;
        }
        let is_calling = |harness: &Harness| {
            caller.harness_sessions.iter().any(|(variable, _)| *variable == harness.session_variable())
        };
        let harness =
            Harness::ALL.into_iter().filter(is_calling).find(|it| has_our_hooks(&self.repo, *it))?;
        let untrusted =
            harness.activation().map(|steps| format!(", or until you {steps}")).unwrap_or_default();
        let message = format!(
            "expected a session that began with an empty context, but no hook saw {session} begin. It is a fork, \
             or {}'s hooks are off: they are when it starts in a subfolder, or in a worktree that lacks {}/{untrusted}",
            harness.title(),
            harness.settings_folder(),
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
