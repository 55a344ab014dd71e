//! The manifest as it is written, with each part's position.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::stage::{RequestLimits, Stage};

/// The stages that campaigns walk, and the briefs that they start from.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "pipeline-transition manifest")]
pub struct ManifestFile {
    /// The stage at which `init` puts a campaign: `create-prp`.
    #[schemars(with = "String")]
    pub entry_stage: Spanned<String>,
    pub brief: Option<BriefSettings>,
    /// In order. Without it, the default stages.
    #[schemars(with = "Option<Vec<Stage>>")]
    pub stages: Option<Spanned<Vec<Spanned<Stage>>>>,
    /// Shorter walks by name, for `handoff --walk`.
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

pub type Names = Spanned<Vec<Spanned<String>>>;
