//! Programs that can start ours with a terminal or without an agent's variables, so that an agent would pass
//! for a person. The guard cannot follow them, so it searches their arguments and input.

use super::Call;
use crate::guard::content::Content;
use crate::guard::options::is_listed;
use crate::guard::rules::{is_marker, mentions};
use crate::model::problem::{PROGRAM, Problem};

const TERMINALS: &str = "script expect socat tmux screen zellij dtach abduco ssh xterm osascript systemd-run";
const INTERPRETERS: &str = "python node bun deno ruby perl php";
/// The interpreters' libraries for making a terminal.
const TERMINAL_LIBRARIES: &str = "pty PTY Pty pexpect node-pty openpty";

pub fn check(call: &Call<'_>) -> Result<(), Problem> {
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
        && (always_disguises || mentions::words(&text).flat_map(|it| it.split('.')).any(disguises))
    {
        return mentions::check_commands(&text, call.host.grammar);
    }
    Ok(())
}
