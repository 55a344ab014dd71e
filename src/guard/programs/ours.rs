//! This program: who runs it, and as whom.

use super::{Call, line};
use crate::guard::options::Options;
use crate::guard::{About, rules};
use crate::model::problem::{CommandLine, PROGRAM, Problem};

const VALUED: &str = "C lock-timeout bd-timeout session-id campaign brief parent decision title purpose walk \
    reason from verdict stage digest summary agent verifier export format";
const SESSION_FLAG: &str = "--session-id";

pub fn run(call: &mut Call<'_>) -> Result<(), Problem> {
    let options = Options::read(call.args, VALUED);
    if options.has("h help V version dry-run check") {
        return Ok(());
    }
    call.folder.extend(options.values("C"));
    let line = without_session(call.args);
    let question = match options.operands.as_slice() {
        [] | ["help", ..] => return Ok(()),
        ["approve", ..] | ["repair", "reapprove" | "resync" | "repin", ..] => {
            return Err(rules::person_only(line));
        }
        ["deliver", ..] if options.has("allow-publish") => return Err(rules::person_only(line)),
        ["setup", ..] if options.has("verifier") => return Err(rules::policy(line)),
        ["hook", "session-start", ..] => return Err(rules::forged_start()),
        ["repair", "withdraw", ..] => Some(About::Withdraw(line.clone())),
        ["init", ..] => Some(About::Init(line.clone())),
        ["advance", ..] => options
            .value("from stage")
            .map(|from| About::Advance { line: line.clone(), from: from.to_owned() }),
        _ => None,
    };

    let session = call.payload.session();
    let mut variables = call.variables.iter();
    let denial =
        variables.find_map(|(name, value)| rules::variable(name, &value.concat(), &line)).or_else(|| {
            options.values("session-id").find_map(|given| rules::session_id(given, session.as_ref()?, &line))
        });
    if let Some(about) = question {
        call.ask(options.value("campaign").unwrap_or_default(), about);
    }
    denial.map_or(Ok(()), Err)
}

/// The same command, for whichever session runs it.
fn without_session(args: &[String]) -> CommandLine {
    let previous = std::iter::once("").chain(args.iter().map(String::as_str));
    let kept = args
        .iter()
        .zip(previous)
        .filter(|(arg, previous)| *previous != SESSION_FLAG && arg.split('=').next() != Some(SESSION_FLAG));
    line(PROGRAM, kept.map(|(arg, _)| arg))
}
