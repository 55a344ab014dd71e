//! The manifest as it is written, with each part's position.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

use crate::model::walk::{Gate, RequestLimits, Rework, Role, Stage};

/// The stages that campaigns walk, and the briefs that they start from.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "pipeline-transition manifest")]
pub struct ManifestFile {
    /// The stage at which `init` puts a campaign: `create-prp`.
    #[schemars(with = "String")]
    pub entry_stage: Spanned<String>,
    pub brief: Option<BriefSettings>,
    /// In order. Without it, the default stages and their walks.
    #[schemars(with = "Option<Vec<StageSettings>>")]
    pub stages: Option<Spanned<Vec<Spanned<StageSettings>>>>,
    /// Other walks by name, for `handoff --walk`.
    #[schemars(with = "Option<BTreeMap<String, Vec<String>>>")]
    pub walks: Option<BTreeMap<String, Names>>,
    #[schemars(with = "Option<RequestLimits>")]
    pub delivery: Option<Spanned<RequestLimits>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BriefSettings {
    /// The headings that every brief must fill.
    #[schemars(with = "Option<Vec<String>>")]
    pub blocks: Option<Names>,
    /// The folders, or globs, whose `build/` may hold briefs. `.` is the root.
    #[schemars(with = "Option<Vec<String>>")]
    pub projects: Option<Vec<Spanned<String>>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Stage")]
pub struct StageSettings {
    /// Lower-case letters, digits and hyphens, starting with a letter.
    pub name: String,
    /// The file that the stage writes, in `working/campaigns/<campaign id>/`.
    pub artifact: Option<String>,
    /// Refuse the sessions that worked on the stage before.
    #[serde(default)]
    pub fresh_session: bool,
    /// From here on, work in the campaign's own branch and worktree.
    #[serde(default)]
    pub worktree: bool,
    /// What must hold to leave the stage.
    #[serde(default)]
    pub gates: Vec<Gate>,
    /// Where a verdict of `changes_requested` sends the work.
    pub rework: Option<Rework>,
    /// Hooks to notify once a campaign has entered the stage.
    #[serde(default)]
    pub after: Vec<String>,
    /// Leave the stage out of every walk that does not name it.
    #[serde(default)]
    pub optional: bool,
    /// The kind of work. Without it, the gates decide.
    pub role: Option<Role>,
}

impl StageSettings {
    pub fn stored(&self) -> Stage {
        let Self { name, artifact, fresh_session, worktree, gates, rework, after, role, optional: _ } =
            self.clone();
        Stage { name, artifact, fresh_session, worktree, gates, rework, after, role }
    }
}

pub type Names = Spanned<Vec<Spanned<String>>>;
