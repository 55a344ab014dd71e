//! The entry point for hooks. The guard runs before every tool call, so clap runs only for one that calls us.

use std::io::{IsTerminal, Read};

use super::{Answer, Invocation};
use crate::guard;
use crate::harness::HarnessHook;
use crate::model::problem::{Code, Exit, Next, Problem};

/// The status that a harness takes for a denial.
const DENIED: Exit = Exit::Usage;

impl Invocation {
    /// `None` unless a harness is calling a hook.
    pub(super) fn answer_hook(&self) -> Option<Answer> {
        let [_, group, name] = self.args.as_slice() else { return None };
        if group != "hook" || std::io::stdin().is_terminal() {
            return None;
        }
        let hook = name.to_str()?.parse().ok()?;
        // The guard survives a panic in a parser, whose message would only confuse the agent.
        std::panic::set_hook(Box::new(|_| {}));

        let (mut stdin, mut bytes) = (std::io::stdin().lock(), Vec::new());
        stdin.by_ref().take(guard::MAX_PAYLOAD_BYTES).read_to_end(&mut bytes).ok();
        let json = String::from_utf8_lossy(&bytes);
        let (result, exit) = match hook {
            HarnessHook::SessionStart => (guard::session_start(&json), Exit::Unavailable),
            HarnessHook::Guard => (guard::judge(&json), DENIED),
        };
        let (exit, stderr) = match result {
            Ok(()) => (Exit::Done, String::new()),
            Err(problem) => (exit, self.output().refusal(problem).stderr),
        };
        Some(Answer { exit, stdout: String::new(), stderr })
    }
}

/// For a hook that was typed at a terminal, or given options.
pub fn misuse(hook: HarnessHook) -> Problem {
    let fix = Next::advice(format!("To try it, run: {} < payload.json", hook.command()));
    Problem::new(Code::Usage, "a hook takes no options, and reads the harness's JSON on stdin", fix)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::CommandFactory;

    use super::*;
    use crate::PROGRAM;
    use crate::grammar::{Cli, Command};
    use crate::model::request::{Access, Request};

    fn is_restricted(words: &[String]) -> bool {
        match Cli::of_words(words).map(|cli| cli.command) {
            Ok(Command::Request(request)) => {
                !matches!(request.access(), Access::Read | Access::Write)
                    || matches!(*request, Request::Init { .. } | Request::Advance(_))
            }
            other => matches!(other, Ok(Command::Hook(HarnessHook::SessionStart))),
        }
    }

    /// Tries each command's first example, alone and with each flag.
    fn restricted_words(command: &clap::Command, names: &[String]) -> Vec<String> {
        if command.has_subcommands() {
            let below = |it: &clap::Command| restricted_words(it, &[names, &[it.get_name().into()]].concat());
            return command.get_subcommands().flat_map(below).collect();
        }
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let example =
            help.lines().find_map(|line| line.trim().strip_prefix(PROGRAM)?.split(['|', '<']).next());
        let example = example.and_then(shlex::split).unwrap_or_else(|| names.to_vec());
        assert!(Cli::of_words(&example).is_ok(), "{example:?}");
        if is_restricted(&example) {
            return vec![command.get_name().into()];
        }
        let with = |word: String| is_restricted(&[example.as_slice(), &[word]].concat());
        let flags = command.get_arguments().filter_map(|arg| Some(format!("--{}", arg.get_long()?)));
        flags.filter(|flag| with(flag.clone()) || with(format!("{flag}=a=b"))).collect()
    }

    #[test]
    fn the_guard_lists_every_restricted_command_and_flag() {
        let mut top = Cli::command().disable_help_subcommand(true);
        top.build();
        let listed: BTreeSet<String> = guard::RESTRICTED.split_whitespace().map(String::from).collect();
        assert_eq!(BTreeSet::from_iter(restricted_words(&top, &[])), listed);
    }
}
