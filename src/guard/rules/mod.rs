//! What the guard denies, and what it says to do instead. These are pure.

pub mod beads;
pub mod files;
pub mod mentions;
pub mod shipping;

use std::collections::BTreeSet;

use super::UNKNOWN;
use crate::harness::agent_markers;
use crate::model::campaign::{Campaign, keys};
use crate::model::policy::SECTION;
use crate::model::problem::{Code, CommandLine, Next, PROGRAM, Problem, Who};
use crate::model::request::Access;
use crate::model::session::{ASK_THE_USER, SessionId};
use crate::model::walk::Walk;
use crate::rules::moves;
use crate::text::shorten;

pub const SESSION_FLAG: &str = "--session-id";

pub fn reserved_key(key: &str) -> Problem {
    let writers = if keys::is_pipeline(key) { "`init` and `advance`" } else { "`handoff`" };
    let message = format!(
        "only {PROGRAM} writes {}, through {writers}; `status` gives each campaign's next command",
        shown(key)
    );
    Problem::new(Code::KeyReserved, message, moves::status())
}

pub fn person_only(line: CommandLine) -> Problem {
    let message = format!("this command is for a person; {ASK_THE_USER}");
    Problem::new(Code::PersonRequired, message, line.by(Who::Person))
}

pub fn is_policy(key: &str) -> bool {
    key.split('.').next().is_some_and(|section| section.eq_ignore_ascii_case(SECTION))
}

pub fn policy(line: CommandLine) -> Problem {
    let message =
        format!("{SECTION}.* in git config is the user's policy; ask them to run this in their own terminal");
    Problem::new(Code::PolicyGuarded, message, line.by(Who::Person))
}

pub fn is_marker(variable: &str) -> bool {
    agent_markers().any(|marker| marker == variable)
}

/// `changed` are the variables that the script set or unset for our command `line`.
pub fn check_variables(
    changed: &BTreeSet<String>,
    access: Access,
    line: &CommandLine,
) -> Result<(), Problem> {
    let (name, code, why) = match (changed.iter().find(|name| is_marker(name)), changed.first()) {
        (Some(marker), _) => (marker, Code::SessionForged, "says who is calling"),
        (None, Some(name)) if access != Access::Read => {
            (name, Code::PolicyGuarded, "could change the policy, or what a verifier finds")
        }
        (None, _) => return Ok(()),
    };
    let message = format!("{} {why}, so run {PROGRAM} by itself, with no variable set or unset", shown(name));
    Err(Problem::new(code, message, line.clone().by(Who::Agent)))
}

pub fn check_session_id(given: &str, real: &SessionId, line: &CommandLine) -> Result<(), Problem> {
    if SessionId::stored(given).as_ref() == Some(real) {
        return Ok(());
    }
    let message = format!("expected {SESSION_FLAG} to be this session's, {real}, found `{}`", shown(given));
    Err(Problem::new(Code::SessionForged, message, line.clone().arg(SESSION_FLAG).arg(real).by(Who::Agent)))
}

pub fn forged_start() -> Problem {
    let fix = Next::advice("Ask the user to run /clear or to start a new session, and carry on there");
    Problem::new(
        Code::SessionForged,
        "only the harness may say that a session has started",
        fix.by(Who::Person),
    )
}

/// An unknown `from` is taken for the present stage, since `advance` would refuse any other.
pub fn leaves_a_fresh_stage(campaign: &Campaign, walk: &Walk, from: &str) -> bool {
    let position = walk.position(from).or_else(|| walk.position(&campaign.stage()?));
    position.is_some_and(|position| walk.stages[position].fresh_session)
}

/// `line` needs a session that began with an empty context.
pub fn not_fresh(line: &CommandLine, is_subagent: bool) -> Problem {
    let found = if is_subagent {
        "this is a subagent, which may know all that its parent does"
    } else {
        "this one is a fork, or began before the hooks were installed"
    };
    let message = format!(
        "expected a session that began with an empty context, but {found}; stop, and ask the user for /clear or a new session"
    );
    Problem::new(Code::SessionNotFresh, message, line.clone().by(Who::FreshSession))
}

/// For a call that could not be followed, and that mentions `what`.
pub fn unclear(what: &str) -> Problem {
    let fix = Next::advice(format!(
        "Split it into short, plain commands with their values written out; `{PROGRAM} status` gives each campaign's next one"
    ));
    let message = format!("the guard cannot tell what this call would do, and it mentions {}", shown(what));
    Problem::new(Code::CallUnclear, message, fix)
}

/// For a call that may change a campaign, when the tracker or git cannot say.
pub fn unchecked(cause: &str) -> Problem {
    let message = format!("the guard cannot check whether this call would change a campaign: {cause}");
    let fix = Next::advice("Get `bd list` to work, or ask the user to, then run the same command again");
    Problem::new(Code::CallUnclear, message, fix)
}

fn shown(text: &str) -> String {
    shorten(text, 100).replace(UNKNOWN, "…")
}
