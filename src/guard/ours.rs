//! A call to this program: whether an agent may make it, and under which session.

use std::collections::BTreeSet;

use super::call::{Call, line};
use super::lookup::Facts;
use super::{UNKNOWN, protected, shown};
use crate::PROGRAM;
use crate::grammar::{Cli, Command};
use crate::harness::{HarnessHook, agent_markers};
use crate::model::campaign::Campaign;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::{Access, Advance, Handoff, Repair, RepairCommand, Request};
use crate::model::session::{ASK_THE_USER, SessionId};
use crate::text::shell::CommandLine;

pub const SESSION_FLAG: &str = "--session-id";
/// Takes the place of a value that is only known at run time. It parses as an id.
const PLACEHOLDER: &str = "UNKNOWN";

pub fn check(call: &mut Call<'_>) -> Result<(), Problem> {
    let words = Vec::from_iter(call.args.iter().map(|arg| arg.replace(UNKNOWN, PLACEHOLDER)));
    let Cli { command, options } = match Cli::of_words(&words) {
        Ok(cli) => cli,
        Err(error) => {
            // A usage error, unlike a call for help, may be due to the placeholder.
            call.reading.is_unclear |=
                error.use_stderr() && call.args.iter().any(|arg| arg.contains(UNKNOWN));
            return Ok(());
        }
    };
    // No wildcard here: a new kind of command must say who may run it.
    let request = match command {
        Command::Request(request) if !options.dry_run => request,
        Command::Hook(HarnessHook::SessionStart) => return Err(forged_start()),
        Command::Request(_) | Command::Hook(HarnessHook::Guard) | Command::Reference(_) => return Ok(()),
    };
    let (access, line) = (request.access(), without_session(call.args));
    match access {
        Access::Person(_) => return Err(person_only(line)),
        Access::Policy(_) => return Err(protected::policy(line)),
        Access::Read | Access::Write | Access::PersonAfterInit => {}
    }
    check_variables(call.changed_variables, access, &line)?;
    if let (Some(given), Some(real)) = (given_session(&request), call.reading.payload.session())
        && SessionId::stored(given).as_ref() != Some(&real)
    {
        let message =
            format!("expected {SESSION_FLAG} to be this session's, {real}, found `{}`", shown(given));
        return Err(Problem::new(
            Code::SessionForged,
            message,
            line.arg(SESSION_FLAG).arg(real).by(Who::Agent),
        ));
    }

    call.folder.extend(options.folder());
    let known = |id: BeadId| (!id.as_str().contains(PLACEHOLDER)).then_some(id);
    match *request {
        Request::Init { .. } => require_fresh(call, None, &line),
        Request::Advance(Advance { campaign, from, .. }) => {
            require_fresh(call, known(campaign).zip(Some(from)), &line)
        }
        Request::Repair(RepairCommand::Campaign(Repair::Withdraw(it))) => {
            let id = known(it.campaign);
            call.look_up(id.clone(), move |facts| match id {
                Some(id) if !facts.bead(&id)?.is_some_and(Campaign::is_initialized) => Ok(()),
                _ => Err(person_only(line)),
            });
        }
        _ => {}
    }
    Ok(())
}

fn given_session(request: &Request) -> Option<&str> {
    match request {
        Request::Handoff(Handoff { session, .. })
        | Request::Init { session, .. }
        | Request::Context { session, .. }
        | Request::Advance(Advance { session, .. }) => session.as_deref(),
        _ => None,
    }
}

/// The same command, for whichever session runs it.
fn without_session(args: &[&str]) -> CommandLine {
    let is_session =
        |previous, arg: &str| previous == SESSION_FLAG || arg.split('=').next() == Some(SESSION_FLAG);
    let kept = [""].iter().chain(args).zip(args).filter(|(previous, arg)| !is_session(**previous, arg));
    line(PROGRAM, &Vec::from_iter(kept.map(|(_, arg)| *arg)))
}

fn person_only(line: CommandLine) -> Problem {
    let message = format!("this command is for a person; {ASK_THE_USER}");
    Problem::new(Code::PersonRequired, message, line.by(Who::Person))
}

pub fn is_marker(variable: &str) -> bool {
    agent_markers().any(|marker| marker == variable)
}

/// `changed` are the variables that the script set or unset for our command `line`.
fn check_variables(changed: &BTreeSet<String>, access: Access, line: &CommandLine) -> Result<(), Problem> {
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

fn forged_start() -> Problem {
    let message = "only the harness may say that a session has started";
    let fix = Next::advice("Ask the user to run /clear or to start a new session, and carry on there");
    Problem::new(Code::SessionForged, message, fix.by(Who::Person))
}

/// Denies `line` to a session that is not fresh, unless it is `leaving` a campaign's stage that needs none.
fn require_fresh(call: &mut Call<'_>, leaving: Option<(BeadId, String)>, line: &CommandLine) {
    let denial = not_fresh(line, call.reading.payload.is_subagent());
    call.look_up(leaving.clone().map(|(id, _)| id), move |facts| match leaving {
        _ if facts.is_fresh => Ok(()),
        Some((id, from)) if !facts.bead(&id)?.is_some_and(|it| is_fresh_stage(facts, it, &from)) => Ok(()),
        _ => Err(denial),
    });
}

/// An unknown `from` is taken for the present stage, since `advance` would refuse any other.
fn is_fresh_stage(facts: &Facts, campaign: &Campaign, from: &str) -> bool {
    let Ok(walk) = facts.workspace.walk(campaign) else { return false };
    let position = walk.position(from).or_else(|| walk.position(&campaign.stage()?));
    position.is_some_and(|position| walk.stages[position].fresh_session)
}

fn not_fresh(line: &CommandLine, is_subagent: bool) -> Problem {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_marker_may_change_and_no_variable_for_a_command_that_writes() {
        let code = |name: &str, access| {
            let result = check_variables(&[name.to_owned()].into(), access, &CommandLine::new(PROGRAM));
            result.err().map(|denial| denial.code)
        };
        assert_eq!(code("MAKEFLAGS", Access::Read), None);
        assert_eq!(code("MAKEFLAGS", Access::Write), Some(Code::PolicyGuarded));
        for marker in agent_markers() {
            assert_eq!(code(marker, Access::Read), Some(Code::SessionForged), "{marker}");
        }
    }
}
