//! Stages and gates, as the manifest writes them and as `init` stores them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::policy::Tool;

/// What a campaign is held to, whatever becomes of the manifest. This is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Walk {
    pub blocks: Vec<String>,
    pub stages: Vec<Stage>,
    #[serde(default)]
    pub delivery: RequestLimits,
}

impl Walk {
    pub fn position(&self, stage: &str) -> Option<usize> {
        self.stages.iter().position(|it| it.name == stage)
    }

    /// Whether the work at `position` happens in the campaign's worktree.
    pub fn has_worktree_at(&self, position: usize) -> bool {
        self.stages.iter().take(position + 1).any(|stage| stage.worktree)
    }

    /// Every verifier and hook that the walk names, once each.
    pub fn tools(&self) -> Vec<(Tool, &str)> {
        let notified =
            self.stages.iter().flat_map(|stage| &stage.after).map(|name| (Tool::Hook, name.as_str()));
        let mut tools: Vec<_> = self.stages.iter().flat_map(Stage::slow_gates).chain(notified).collect();
        tools.sort_unstable();
        tools.dedup();
        tools
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    /// Lower-case letters, digits and hyphens, starting with a letter.
    pub name: String,
    /// The file that the stage writes, in `working/campaigns/<campaign id>/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub artifact: Option<String>,
    /// Refuse the session that moved the campaign here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fresh_session: bool,
    /// From here on, work in the campaign's own branch and worktree.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub worktree: bool,
    /// What must hold to leave the stage.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<Gate>,
    /// Where a verdict of `changes_requested` sends the work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rework: Option<Rework>,
    /// Hooks to notify once a campaign has entered the stage.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
}

impl Stage {
    pub fn has(&self, gate: &Gate) -> bool {
        self.gates.contains(gate)
    }

    pub fn has_evidence(&self) -> bool {
        self.slow_gates().any(|(tool, _)| tool == Tool::Verifier)
    }

    /// The gates that run a command.
    pub fn slow_gates(&self) -> impl Iterator<Item = (Tool, &str)> {
        self.gates.iter().filter_map(|gate| match gate {
            Gate::Evidence(name) => Some((Tool::Verifier, name.as_str())),
            Gate::Hook(name) => Some((Tool::Hook, name.as_str())),
            _ => None,
        })
    }

    /// The sections that the artifact must have.
    pub fn sections(&self) -> Vec<String> {
        let lists = self
            .gates
            .iter()
            .filter_map(|gate| if let Gate::Sections(names) = gate { Some(names) } else { None });
        lists.flatten().cloned().collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Gate {
    /// The artifact has each of these sections, and none is empty.
    Sections(Vec<String>),
    /// A person approved the artifact as it now stands.
    Approval,
    /// The campaign has no open child bead.
    ChildrenClosed,
    /// All code is committed, and the verifier of this name exits 0.
    #[strum(to_string = "evidence: {0}")]
    Evidence(String),
    /// The hook of this name passes the move.
    #[strum(to_string = "hook: {0}")]
    Hook(String),
    /// A reviewer's verdict says `approved`.
    Verdict,
    /// `deliver` has finished for the present commit.
    Delivered,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rework {
    /// An earlier stage.
    pub to: String,
    /// How often work may be sent back before a person must allow it.
    pub max_rounds: usize,
}

/// Limits on a pull or merge request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RequestLimits {
    /// A regular expression that the title must match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title_pattern: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary_max_chars: Option<usize>,
}
