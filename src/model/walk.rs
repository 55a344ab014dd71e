//! The stages and gates that one campaign is held to, as `pipeline.snapshot` stores them.
//!
//! This is a stored format, and the audit trail records its digest. A new field must be left out
//! of the JSON while it has its default value, so that earlier walks keep their bytes.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::policy::CommandKind;
use crate::text;
use crate::text::has_unknown_name;

/// Why a stored walk cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoredWalkError {
    /// It has a field, gate or role that this release does not know.
    Newer,
    Damaged,
}

/// `init` copies this from the manifest, so later edits of that do not affect the campaign.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Walk {
    pub blocks: Vec<String>,
    pub stages: Vec<Stage>,
    #[serde(default)]
    pub delivery: DescriptionLimits,
    #[serde(default, skip_serializing_if = "ConcernPaths::is_empty")]
    pub concerns: ConcernPaths,
}

impl Walk {
    pub fn from_stored(text: &str) -> Result<Self, StoredWalkError> {
        let walk: Self = text::object(text).map_err(|_| {
            if has_unknown_name::<Self>(text) { StoredWalkError::Newer } else { StoredWalkError::Damaged }
        })?;
        // Stage and artifact names become parts of paths.
        let is_safe =
            |stage: &Stage| is_name(&stage.name) && stage.artifact.as_deref().is_none_or(is_file_name);
        if walk.stages.iter().all(is_safe) { Ok(walk) } else { Err(StoredWalkError::Damaged) }
    }

    pub fn position(&self, stage: &str) -> Option<usize> {
        self.stages.iter().position(|it| it.name == stage)
    }

    /// Whether the work at `position` happens in the campaign's worktree.
    pub fn has_worktree_at(&self, position: usize) -> bool {
        self.stages.iter().take(position + 1).any(|stage| stage.worktree)
    }

    /// The role that the manifest gave `stage`, or else the one that its gates and place suggest.
    pub fn role_of(&self, stage: &Stage) -> Role {
        let position = self.position(&stage.name).unwrap_or_default();
        let is_delivered = self.stages.iter().take(position + 1).any(|stage| stage.has(&Gate::Delivered));
        if let Some(role) = stage.role {
            role
        } else if stage.has(&Gate::Verdict) {
            Role::Planning
        } else if is_delivered && !stage.worktree {
            Role::Delivery
        } else if stage.has(&Gate::ChildrenClosed) || stage.has_evidence() {
            Role::Implementation
        } else if stage.has(&Gate::Approval) || !self.has_worktree_at(position) {
            Role::Planning
        } else {
            Role::Implementation
        }
    }

    /// Every verifier that the walk names, once each.
    pub fn verifiers(&self) -> BTreeSet<&str> {
        self.stages.iter().flat_map(Stage::verifiers).collect()
    }

    /// Every verifier and hook that the walk names, once each.
    pub fn commands(&self) -> Vec<(CommandKind, &str)> {
        let notified =
            self.stages.iter().flat_map(|stage| &stage.after).map(|name| (CommandKind::Hook, name.as_str()));
        let mut commands: Vec<_> = self.stages.iter().flat_map(Stage::slow_gates).chain(notified).collect();
        commands.sort_unstable();
        commands.dedup();
        commands
    }
}

/// The manifest's schema describes each field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub artifact: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fresh_session: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub worktree: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<Gate>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rework: Option<Rework>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    /// Only if the manifest names one. Use [`Walk::role_of`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
}

impl Stage {
    pub fn has(&self, gate: &Gate) -> bool {
        self.gates.contains(gate)
    }

    pub fn has_evidence(&self) -> bool {
        self.verifiers().next().is_some()
    }

    pub fn verifiers(&self) -> impl Iterator<Item = &str> {
        self.slow_gates().filter(|(kind, _)| *kind == CommandKind::Verifier).map(|(_, name)| name)
    }

    /// The gates that run a command.
    pub fn slow_gates(&self) -> impl Iterator<Item = (CommandKind, &str)> {
        self.gates.iter().filter_map(|gate| match gate {
            Gate::Evidence(name) => Some((CommandKind::Verifier, name.as_str())),
            Gate::Hook(name) => Some((CommandKind::Hook, name.as_str())),
            Gate::Sections(_) | Gate::Approval | Gate::ChildrenClosed | Gate::Verdict | Gate::Delivered => {
                None
            }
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

/// The kind of work that a stage is. It helps to choose a model.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// A plan, research or a review.
    Planning,
    /// Writing the code.
    Implementation,
    /// Handing finished work over.
    Delivery,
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
#[schemars(rename = "RequestLimits")]
pub struct DescriptionLimits {
    /// A regular expression that the title must match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title_pattern: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary_max_chars: Option<usize>,
}

/// Globs that add to the built-in lists. Each matches at any depth, and one that ends in `/` is a folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConcernPaths {
    /// More files that are tests.
    #[serde(default, deserialize_with = "globs")]
    pub tests: Vec<String>,
    /// More files that govern the checks.
    #[serde(default, deserialize_with = "globs")]
    pub governing: Vec<String>,
}

impl ConcernPaths {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

fn globs<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let globs = Vec::<String>::deserialize(deserializer)?;
    for glob in &globs {
        glob::Pattern::new(glob)
            .map_err(|error| serde::de::Error::custom(format!("`{glob}` is no glob: {}", error.msg)))?;
    }
    Ok(globs)
}

/// Names become git config keys and metadata values. `bd` would store `true`, `false` and `null` as JSON.
pub fn is_name(name: &str) -> bool {
    let plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    plain
        && name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && !matches!(name, "true" | "false" | "null")
}

pub fn is_file_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && !name.contains(|c: char| c == '/' || c == '\\' || c.is_control())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Difficulty {
    Easy,
    #[default]
    Normal,
    Hard,
    Vhard,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text;

    /// The default walk, as release 0.1.0 stored it.
    const FORMAT_1: &str = r#"{"blocks":["Problem","Decisions","Scope","Open Questions"],"stages":[{"name":"create-prp","artifact":"prp.md","gates":[{"sections":["Summary","Changes","Validation","Tasks"]},"approval"]},{"name":"implement","fresh_session":true,"worktree":true,"gates":["children_closed",{"evidence":"test"}]},{"name":"review","artifact":"review.md","fresh_session":true,"gates":[{"sections":["What changed","Assumptions","Needs attention"]},"verdict"],"rework":{"to":"implement","max_rounds":3}},{"name":"deliver","gates":["delivered"]}],"delivery":{}}"#;

    #[test]
    fn a_format_1_walk_keeps_its_bytes() {
        let walk = Walk::from_stored(FORMAT_1).unwrap();
        assert_eq!(text::json(&walk), FORMAT_1);
        assert!(walk.is_built_in());
    }

    #[test]
    fn a_later_release_is_told_from_damage() {
        use StoredWalkError::{Damaged, Newer};
        for (old, new, expected) in [
            (r#""delivery":{}"#, r#""delivery":{},"budget":3"#, Newer),
            (r#""delivery":{}"#, r#""delivery":{"draft":true}"#, Newer),
            (r#""worktree":true"#, r#""worktree":true,"parallel":2"#, Newer),
            (r#""worktree":true"#, r#""worktree":true,"role":"testing""#, Newer),
            (r#""max_rounds":3"#, r#""max_rounds":3,"then":"stop""#, Newer),
            (r#""verdict""#, r#""two_verdicts""#, Newer),
            (r#"{"evidence":"test"}"#, r#"{"coverage":80}"#, Newer),
            (r#""delivery":{}}"#, r#""budget":3"#, Damaged),
            (r#""worktree":true"#, r#""worktree":"unknown field""#, Damaged),
            (r#""name":"deliver","#, "", Damaged),
            (r#""name":"deliver""#, r#""name":"../deliver""#, Damaged),
            ("prp.md", "../prp.md", Damaged),
            (FORMAT_1, "[[],[]]", Damaged),
        ] {
            assert_eq!(Walk::from_stored(&FORMAT_1.replace(old, new)), Err(expected), "{new}");
        }
    }

    #[test]
    fn a_role_is_named_or_follows_from_the_gates() {
        use Role::{Delivery, Implementation, Planning};
        let roles = |stages: &str| {
            let walk = Walk::from_stored(&format!(r#"{{"blocks":[],"stages":[{stages}]}}"#)).unwrap();
            walk.stages.iter().map(|stage| walk.role_of(stage)).collect::<Vec<_>>()
        };
        let long = r#"{"name":"inbox"}, {"name":"design","worktree":true,"gates":["approval"]},
            {"name":"build"}, {"name":"review","gates":[{"evidence":"test"},"verdict"]},
            {"name":"ship","gates":["delivered"]}, {"name":"watch","gates":[{"evidence":"smoke"}]},
            {"name":"retro","role":"planning"}"#;
        assert_eq!(roles(long), [Planning, Planning, Implementation, Planning, Delivery, Delivery, Planning]);
        let short = r#"{"name":"fix","gates":[{"evidence":"test"}]},
            {"name":"all","worktree":true,"gates":["delivered"]}"#;
        assert_eq!(roles(short), [Implementation, Implementation]);
    }
}
