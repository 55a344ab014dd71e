//! Codex.

use super::Profile;

pub struct Codex;

impl Profile for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn session_variable(&self) -> &'static str {
        "CODEX_SESSION_ID"
    }

    fn settings_folder(&self) -> &'static str {
        ".codex"
    }

    fn settings_files(&self) -> &'static [&'static str] {
        &["hooks.json"]
    }

    fn skills_folder(&self) -> &'static str {
        ".agents/skills"
    }

    fn typed_skill(&self, skill: &str) -> String {
        format!("${skill}")
    }

    fn activation(&self) -> Option<&'static str> {
        Some("approve the hooks under /hooks, restart")
    }

    fn guarded_tools(&self) -> &'static [&'static str] {
        &["Bash", "apply_patch"]
    }
}
