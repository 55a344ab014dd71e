//! The entry point for hooks. The guard runs before every tool call, so this skips clap.

use std::io::{IsTerminal, Read};

use super::guard_grammar::GRAMMAR;
use super::{Answer, Invocation, Renderer};
use crate::guard::Host;
use crate::guard::hooks::{self, MAX_PAYLOAD_BYTES};
use crate::harness::HarnessHook;
use crate::model::problem::{Code, Exit, Next, Problem};

/// The status that a harness takes for a denial.
const DENIED: Exit = Exit::Usage;

pub const GUARD_HOST: Host = Host { grammar: GRAMMAR, variable: |name| std::env::var(name).ok() };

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
        stdin.by_ref().take(MAX_PAYLOAD_BYTES).read_to_end(&mut bytes).ok();
        let json = String::from_utf8_lossy(&bytes);
        let (result, exit) = match hook {
            HarnessHook::SessionStart => (hooks::session_start(&json), Exit::Unavailable),
            HarnessHook::Guard => (hooks::guard(&json, GUARD_HOST), DENIED),
        };
        let (exit, stderr) = match result {
            Ok(()) => (Exit::Done, String::new()),
            Err(problem) => (exit, Renderer::plain(self).answer(Err(problem.into())).stderr),
        };
        Some(Answer { exit, stdout: String::new(), stderr })
    }
}

/// For a hook that was typed at a terminal, or given options.
pub fn misuse(hook: HarnessHook) -> Problem {
    let fix = Next::advice(format!("To try it, run: {} < payload.json", hook.command()));
    Problem::new(Code::Usage, "a hook takes no options, and reads the harness's JSON on stdin", fix)
}
