//! Agents that `run` starts through policy's `command.NAME`.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};

use super::DUMMY_KEY;
use crate::Scratch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OtherAgent {
    Gemini,
    Copilot,
    Opencode,
}

impl OtherAgent {
    /// The name of its program.
    pub fn program(self) -> &'static str {
        match self {
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::Opencode => "opencode",
        }
    }

    /// The release that the rig installs.
    pub fn version(self) -> &'static str {
        match self {
            Self::Gemini => "0.72.0",
            Self::Copilot => "1.0.102",
            Self::Opencode => "1.19.5",
        }
    }

    /// Stands for signing in and choosing a model, and grants no permission. Copilot CLI and
    /// opencode are told to speak Anthropic's API.
    pub(super) fn configure(self, scratch: &Scratch, url: &str) -> Result<Vec<(&'static str, String)>> {
        let save = |folder: &str, file: &str, settings: Value| {
            let folder = scratch.home().join(folder);
            fs::create_dir_all(&folder)?;
            fs::write(folder.join(file), settings.to_string())
        };
        let variables = match self {
            Self::Gemini => {
                let settings = json!({
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "model": {"name": "gemini-2.5-pro"},
                    "privacy": {"usageStatisticsEnabled": false},
                    "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
                });
                save(".gemini", "settings.json", settings)?;
                vec![("GOOGLE_GEMINI_BASE_URL", url), ("GEMINI_API_KEY", DUMMY_KEY)]
            }
            Self::Copilot => vec![
                ("COPILOT_OFFLINE", "true"),
                ("COPILOT_AUTO_UPDATE", "false"),
                ("COPILOT_PROVIDER_TYPE", "anthropic"),
                ("COPILOT_PROVIDER_BASE_URL", url),
                ("COPILOT_PROVIDER_API_KEY", DUMMY_KEY),
                ("COPILOT_MODEL", "claude-sonnet-4.5"),
            ],
            Self::Opencode => {
                let options = json!({"baseURL": format!("{url}/v1"), "apiKey": DUMMY_KEY});
                let settings = json!({
                    "provider": {"anthropic": {"options": options, "models": {"scripted": {}, "chosen": {}}}},
                    "model": "anthropic/scripted",
                    "autoupdate": false,
                });
                save(".config/opencode", "opencode.json", settings)?;
                vec![("OPENCODE_DISABLE_MODELS_FETCH", "true"), ("OPENCODE_DISABLE_LSP_DOWNLOAD", "true")]
            }
        };
        Ok(variables.into_iter().map(|(name, value)| (name, value.to_owned())).collect())
    }
}
