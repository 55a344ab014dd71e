//! Claude Code.

use super::Profile;

pub struct Claude;

impl Profile for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn session_variable(&self) -> &'static str {
        "CLAUDE_CODE_SESSION_ID"
    }

    fn settings_folder(&self) -> &'static str {
        ".claude"
    }

    fn settings_files(&self) -> &'static [&'static str] {
        &["settings.json", "settings.local.json"]
    }

    fn skills_folder(&self) -> &'static str {
        ".claude/skills"
    }

    fn typed_skill(&self, skill: &str) -> String {
        format!("/{skill}")
    }

    fn activation(&self) -> Option<&'static str> {
        None
    }

    fn guarded_tools(&self) -> &'static [&'static str] {
        &["Bash", "PowerShell", "Monitor", "Write", "Edit", "MultiEdit"]
    }
}
