//! The last resort, for text that cannot be read: deny it if it mentions something guarded.

use super::call::{Call, Content};
use super::options::is_listed;
use super::ours::{SESSION_FLAG, is_marker};
use super::protected::is_policy;
use super::{UNKNOWN, shown};
use crate::PROGRAM;
use crate::harness::DISABLE_HOOKS;
use crate::model::campaign::keys;
use crate::model::problem::{Code, Next, Problem, is_our_name};
use crate::text::file_names::name_of;

/// Our commands and flags that the guard may deny because of who is calling.
pub const RESTRICTED: &str = "new init advance approve reject merge answer pause resume cancel run \
    withdraw reapprove resync repin session-start --allow-publish --verifier --prepare --accept";

const TERMINALS: &str = "script expect socat tmux screen zellij dtach abduco ssh xterm osascript systemd-run";
const INTERPRETERS: &str = "python node bun deno ruby perl php";
/// The interpreters' libraries for making a terminal.
const TERMINAL_LIBRARIES: &str = "pty PTY Pty pexpect node-pty openpty";

pub fn check(text: &str) -> Result<(), Problem> {
    check_commands(text)?;
    // A word such as `pipeline.py` counts as a key only if the text could write metadata.
    let has = |word| words(text).any(|found| name_of(found) == word);
    let can_write_keys = text.contains("metadata") || has("bd") && (has("import") || has("sql"));
    let is_guarded = |word: &&str| {
        can_write_keys && is_key(word)
            || is_policy(word) && !is_our_name(word)
            || *word == DISABLE_HOOKS
            || is_marker(word)
    };
    words(text).find(is_guarded).map_or(Ok(()), |word| Err(unclear(word)))
}

/// Some programs can start ours with a terminal or without an agent's variables, so that an agent would pass
/// for a person. The guard cannot follow them, so it searches their arguments and input.
pub fn check_launcher(call: &Call<'_>) -> Result<(), Problem> {
    let name = call.name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let always_disguises =
        is_listed(TERMINALS, name) || call.changed_variables.iter().any(|it| is_marker(it));
    if !always_disguises && !is_listed(INTERPRETERS, name) {
        return Ok(());
    }
    let input = if let Content::Text(text) = call.input { text } else { "" };
    let text = format!("{} {input}", call.args.join(" "));
    let disguises = |word: &str| is_marker(word) || is_listed(TERMINAL_LIBRARIES, word);
    if text.contains(PROGRAM)
        && (always_disguises || words(&text).flat_map(|it| it.split('.')).any(disguises))
    {
        return check_commands(&text);
    }
    Ok(())
}

/// Denies text that names both this program and one of its restricted commands or flags.
fn check_commands(text: &str) -> Result<(), Problem> {
    let Some(start) = words(text).map(name_of).position(is_our_name) else { return Ok(()) };
    // Other programs have a `new` too, as in `tmux new`, so that word counts only after our name.
    let mut counted =
        words(text).enumerate().filter(|(at, word)| *word != "new" || *at > start).map(|(_, word)| word);
    let found = counted.find(|word| *word == SESSION_FLAG || is_listed(RESTRICTED, word));
    found.map_or(Ok(()), |word| Err(unclear(&format!("{PROGRAM} and `{word}`"))))
}

pub fn key_in(text: &str) -> Option<&str> {
    words(text).find(|word| is_key(word))
}

/// The words of a text, or of its JSON form. A path is one word, so `manifests/pipeline.yaml` is no key.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| !c.is_alphanumeric() && !"_-./".contains(c) && c != UNKNOWN;
    let lines = text.split("\\n").flat_map(|line| line.split("\\t")).flat_map(|line| line.split(":-"));
    lines.flat_map(move |line| line.split(is_separator)).map(|word| word.trim_matches('.'))
}

fn is_key(word: &str) -> bool {
    keys::is_reserved(word) && !word.ends_with(".yaml")
}

fn unclear(what: &str) -> Problem {
    let fix = Next::advice(format!(
        "Split it into short, plain commands with their values written out; `{PROGRAM} status` gives each campaign's next one"
    ));
    let message = format!("the guard cannot tell what this call would do, and it mentions {}", shown(what));
    Problem::new(Code::CallUnclear, message, fix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mention_of_something_guarded_is_denied() {
        for (text, is_denied) in [
            ("bin/pipeline-transition approve a-9", true),
            ("pipeline-transition deliver --allow-publish", true),
            ("pipeline-transition deliver a-9", false),
            ("cargo run; git merge main", false),
            ("--set-metadata pipeline.stage=done", true),
            ("bd import\\ngrill_brief", true),
            ("python pipeline.py", false),
            ("metadata in manifests/pipeline.yaml", false),
            ("git config pipeline-transition.base", true),
            ("disableAllHooks", true),
            ("unset CODEX_SESSION_ID", true),
        ] {
            assert_eq!(check(text).is_err(), is_denied, "{text}");
        }
    }
}
