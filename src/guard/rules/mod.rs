//! What the guard denies, and what it says to do instead. These are pure.

mod beads;
pub(super) mod files;

pub use beads::Touch;

use super::HOLE;
use super::options::lists;
use crate::harness::{DISABLE_HOOKS, session_variables};
use crate::model::campaign::{Campaign, keys};
use crate::model::manifest::Walk;
use crate::model::policy::SECTION;
use crate::model::problem::{Code, CommandLine, Next, PROGRAM, Problem, Who, is_our_name};
use crate::model::session::{ASK_THE_USER, SessionId};
use crate::rules::moves;
use crate::text::shorten;

/// Each of these makes git read other config files, and so gives us another policy.
const CONFIG_VARIABLES: [&str; 6] = [
    "GIT_CONFIG",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "HOME",
    "XDG_CONFIG_HOME",
];

/// The words that make a mention of this program matter.
const GUARDED_COMMANDS: &str =
    "init advance approve repair session-start --session-id --allow-publish --verifier";

pub(super) fn reserved_key(key: &str) -> Problem {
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

pub(super) fn is_policy(key: &str) -> bool {
    key.split('.').next().is_some_and(|section| section.eq_ignore_ascii_case(SECTION))
}

pub(super) fn policy(line: CommandLine) -> Problem {
    let message =
        format!("{SECTION}.* in git config is the user's policy; ask them to run this in their own terminal");
    Problem::new(Code::PolicyGuarded, message, line.by(Who::Person))
}

/// A variable that the script set or unset before our command `line`.
pub(super) fn variable(name: &str, value: &str, line: &CommandLine) -> Option<Problem> {
    let (code, why) = if session_variables().contains(&name) {
        (Code::SessionForged, "says which session is calling")
    } else if CONFIG_VARIABLES.contains(&name)
        || name.starts_with("GIT_CONFIG_") && value.to_lowercase().contains(SECTION)
    {
        (Code::PolicyGuarded, "decides which policy applies")
    } else {
        return None;
    };
    let message = format!("{name} {why}, so run {PROGRAM} without setting or unsetting it");
    Some(Problem::new(code, message, line.clone().by(Who::Agent)))
}

pub(super) fn session_id(given: &str, real: &SessionId, line: &CommandLine) -> Option<Problem> {
    (SessionId::stored(given).as_ref() != Some(real)).then(|| {
        let message = format!("expected --session-id to be this session's, {real}, found `{}`", shown(given));
        Problem::new(Code::SessionForged, message, line.clone().flag("session-id", real).by(Who::Agent))
    })
}

pub(super) fn forged_start() -> Problem {
    Problem::new(Code::SessionForged, "only the harness may say that a session has started", start_afresh())
}

/// A stage that only running the call would name must be the present one, or `advance` refuses.
pub fn leaves_a_fresh_stage(campaign: &Campaign, walk: &Walk, from: &str) -> bool {
    let position = walk.position(from).or_else(|| walk.position(&campaign.stage()?));
    position.is_some_and(|position| walk.stages[position].fresh_session)
}

/// `line` needs a session that began with an empty context.
pub fn not_fresh(line: &CommandLine, is_subagent: bool) -> Problem {
    let found = match is_subagent {
        true => "this is a subagent, which may know all that its parent does",
        false => "this one is a fork, or began before the hooks were installed",
    };
    let message = format!(
        "expected a session that began with an empty context, but {found}; stop, and ask the user for /clear or a new session"
    );
    Problem::new(Code::SessionNotFresh, message, line.clone().by(Who::FreshSession))
}

/// The last resort, for a call that could not be followed.
pub fn unclear(text: &str) -> Option<Problem> {
    let has_guarded_command = names(text).any(|name| lists(GUARDED_COMMANDS, name));
    let is_reserved = |name: &&str| match *name {
        name if is_our_name(name) => has_guarded_command,
        name => {
            is_key(name) || is_policy(name) || session_variables().contains(&name) || name == DISABLE_HOOKS
        }
    };
    let name = names(text).find(is_reserved)?;
    let fix = Next::advice(format!(
        "Split it into short, plain commands with their values written out; `{PROGRAM} status` gives each campaign's next one"
    ));
    let message = format!("the guard cannot tell what this call would do, and it mentions {}", shown(name));
    Some(Problem::new(Code::CallUnclear, message, fix))
}

pub(super) fn mentioned_key(text: &str) -> Option<&str> {
    names(text).find(|name| is_key(name))
}

/// The words of a text or of its JSON spelling. A path is one word, so `manifests/pipeline.yaml` is no key.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.split("\\n").flat_map(|line| line.split("\\t"));
    let words =
        lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c) && c != HOLE));
    words.map(|word| word.trim_matches('.'))
}

fn is_key(name: &str) -> bool {
    keys::is_reserved(name) && !name.ends_with(".yaml")
}

fn start_afresh() -> Next {
    Next::advice("Ask the user to run /clear or to start a new session, and carry on there").by(Who::Person)
}

fn shown(text: &str) -> String {
    shorten(text, 100).replace(HOLE, "…")
}
