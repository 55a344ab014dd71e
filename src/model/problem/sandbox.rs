//! Failures that an agent's sandbox causes, and that no retry cures.

use super::{Next, Problem, Who};

/// The errors for a socket or a write that a sandbox forbids. A file's mode gives "permission denied".
const SYMPTOMS: [&str; 2] = ["operation not permitted", "read-only file system"];

const FIX: &str = "If this is Codex's sandbox, which keeps bd from its socket and makes .git read-only, \
    start Codex in the repository's root with \
    `-c sandbox_workspace_write.network_access=true --add-dir \"$PWD/.git\"`. \
    If it is Claude Code's, add `pipeline-transition *` to `sandbox.excludedCommands` in its settings. \
    Otherwise check the permissions and mounts there. Then run the same command again";

impl Problem {
    /// Replaces the fix if the message has a sandbox's symptoms. Only a person may loosen a sandbox.
    #[must_use]
    pub fn blaming_any_sandbox(self) -> Self {
        let message = self.message.to_lowercase();
        if SYMPTOMS.iter().any(|symptom| message.contains(symptom)) {
            self.fixed_by(Next::advice(FIX).by(Who::Person))
        } else {
            self
        }
    }
}
