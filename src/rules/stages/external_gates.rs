//! The slow gates: what a verifier's or a hook's run means. Anything but a clear pass is a refusal.

use serde::Deserialize;

use crate::model::policy::Tool;
use crate::model::problem::{Code, Diagnostics, Next, Problem};
use crate::text::{object, one_line, shorten};

/// A run that has ended, one way or another.
pub struct Run<'a> {
    pub tool: Tool,
    pub name: &'a str,
    /// How it went wrong, if it did not exit 0 in time.
    pub failure: Option<String>,
    pub stdout: String,
    /// The end of what it logged.
    pub log: String,
}

#[derive(Deserialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
enum Answer {
    Pass,
    Advise { reason: String },
    Block { reason: String, fix: String },
}

impl Run<'_> {
    pub fn as_gate(&self) -> Diagnostics {
        if let Some(problem) = self.failed() {
            return problem.into();
        } else if self.tool == Tool::Verifier {
            return Diagnostics::default();
        }
        let said = |text: &str| shorten(&one_line(text), 2000);
        match object(&self.stdout) {
            Ok(Answer::Pass) => Diagnostics::default(),
            Ok(Answer::Advise { reason }) => {
                let advice = Problem::new(
                    Code::HookAdvice,
                    format!("the hook `{}` advises: {}", self.name, said(&reason)),
                    Next::advice("Weigh it; it does not block the move"),
                );
                Diagnostics::warning(advice)
            }
            Ok(Answer::Block { reason, fix }) => {
                let fix = Some(said(&fix))
                    .filter(|fix| !fix.is_empty())
                    .unwrap_or_else(|| "Deal with that, then run the same command again".to_owned());
                Problem::new(
                    Code::HookBlocked,
                    format!("the hook `{}` blocks the move: {}", self.name, said(&reason)),
                    Next::advice(fix),
                )
                .into()
            }
            Err(error) => self
                .problem(&format!(
                    "printed `{}`, which is no verdict ({error})",
                    shorten(&said(&self.stdout), 200)
                ))
                .into(),
        }
    }

    pub fn failed(&self) -> Option<Problem> {
        self.failure.as_deref().map(|failure| self.problem(failure))
    }

    fn problem(&self, failure: &str) -> Problem {
        let (code, fix) = match self.tool {
            Tool::Verifier => {
                (Code::EvidenceFailed, "Make it pass, commit, and run the same command again".to_owned())
            }
            Tool::Hook => (
                Code::HookFailed,
                format!(
                    "Have the user mend the hook; `git config {}` shows its command",
                    self.tool.key(self.name)
                ),
            ),
        };
        let log =
            if self.log.is_empty() { String::new() } else { format!("; its output ended:\n{}", self.log) };
        Problem::new(code, format!("the {} `{}` {failure}{log}", self.tool, self.name), Next::advice(fix))
    }
}
