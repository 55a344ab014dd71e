//! Checks a call to this program: whether an agent may make it, and under which session.

use super::{Call, line};
use crate::guard::lookup::Action;
use crate::guard::rules::{self, SESSION_FLAG};
use crate::guard::{OurCommand, Parsed, Sample, UNKNOWN};
use crate::model::id::BeadId;
use crate::model::problem::{CommandLine, PROGRAM, Problem};
use crate::model::request::{Access, Advance, Handoff, Request};

/// Takes the place of an option's value that is only known at run time. It parses as an id.
const PLACEHOLDER: &str = "UNKNOWN";

pub fn run(call: &mut Call<'_>) -> Result<(), Problem> {
    let words = with_placeholders(call.args);
    let line = without_session(call.args);
    match (call.host.grammar.parse)(&words) {
        Parsed::Command(command) => check(call, command, line),
        Parsed::SessionStart => Err(rules::forged_start()),
        Parsed::Invalid if call.args.iter().any(|arg| arg.contains(UNKNOWN)) => check_unparsed(call, line),
        Parsed::Invalid | Parsed::Harmless => Ok(()),
    }
}

fn check(call: &mut Call<'_>, command: OurCommand, line: CommandLine) -> Result<(), Problem> {
    let OurCommand { access, request, folder } = command;
    match access {
        Access::Person(_) => return Err(rules::person_only(line)),
        Access::Policy(_) => return Err(rules::policy(line)),
        Access::Read | Access::Write | Access::PersonAfterInit => {}
    }
    rules::check_variables(call.changed_variables, access, &line)?;
    let Some(request) = request else { return Ok(()) };
    if let (Some(given), Some(real)) = (given_session(&request), call.payload.session()) {
        rules::check_session_id(given, &real, &line)?;
    }

    call.folder.extend(folder);
    let known = |id: BeadId| (!id.as_str().contains(PLACEHOLDER)).then_some(id);
    match *request {
        Request::Init { .. } => call.look_up(Action::Init(line)),
        Request::Advance(Advance { campaign, from, .. }) => {
            call.look_up(Action::Advance { campaign: known(campaign), from, line });
        }
        Request::Repair(campaign, _) if access == Access::PersonAfterInit => {
            call.look_up(Action::Withdraw { campaign: known(campaign), line });
        }
        _ => {}
    }
    Ok(())
}

/// The unknown part could be any option, so allow the call only if it names a read-only command.
fn check_unparsed(call: &Call<'_>, line: CommandLine) -> Result<(), Problem> {
    let known: Vec<&String> = call.args.iter().take_while(|word| !word.contains(UNKNOWN)).collect();
    let mut samples = (call.host.grammar.samples)();
    samples.retain(|sample| sample.command.iter().all(|name| known.contains(&name)));

    let is_for_a_person =
        |it: &Sample| it.flag.is_none() && matches!(it.parsed.access(), Some(Access::Person(_)));
    let writes = |it: &Sample| it.parsed.access().is_some_and(|access| access != Access::Read);
    if samples.iter().any(is_for_a_person) {
        Err(rules::person_only(line))
    } else if samples.is_empty() || samples.iter().any(writes) {
        Err(rules::unclear(&format!("{PROGRAM} with an argument that is only known at run time")))
    } else {
        rules::check_variables(call.changed_variables, Access::Read, &line)
    }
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

/// Joins each unknown word to the option before it, so that it parses only as that option's value.
/// Any other unknown word could be an option itself, and is left as it is.
fn with_placeholders(args: &[String]) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for arg in args {
        let filled = arg.replace(UNKNOWN, PLACEHOLDER);
        match words.last_mut().filter(|last| last.starts_with('-') && !last.contains('=')) {
            _ if arg.starts_with("--") => words.push(filled),
            Some(option) if arg.contains(UNKNOWN) => *option += &format!("={filled}"),
            _ => words.push(arg.clone()),
        }
    }
    words
}

/// The same command, for whichever session runs it.
fn without_session(args: &[String]) -> CommandLine {
    let kept = std::iter::once("")
        .chain(args.iter().map(String::as_str))
        .zip(args)
        .filter(|(previous, arg)| *previous != SESSION_FLAG && arg.split('=').next() != Some(SESSION_FLAG));
    line(PROGRAM, kept.map(|(_, arg)| arg))
}
