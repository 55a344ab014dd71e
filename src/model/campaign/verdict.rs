//! A reviewer's verdict. It is JSON, so that no free text decides where a campaign goes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::{object, unfenced};

pub const MAX_BYTES: u64 = 64 * 1024;
const MAX_FINDINGS: usize = 5;

/// What `advance --verdict FILE` reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "pipeline-transition verdict")]
pub struct Verdict {
    /// The `visit` that `context` reported.
    pub visit: usize,
    pub verdict: Ruling,
    #[serde(default)]
    #[schemars(length(max = MAX_FINDINGS))]
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    /// Allows no critical finding.
    Approved,
    /// Needs a finding.
    ChangesRequested,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    pub severity: Severity,
    /// What is wrong.
    pub claim: String,
    /// How the reviewer knows.
    pub evidence: String,
    /// Whether the reviewer made it happen. A critical finding must have been.
    #[serde(default)]
    pub reproduced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Critical,
    High,
    Medium,
    Low,
}

impl Verdict {
    /// The text in which an accepted verdict is kept.
    pub fn as_kept(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }

    /// The verdict, or all that is wrong with it.
    pub fn parse(text: &str) -> Result<Self, Vec<String>> {
        let verdict: Self = object(unfenced(text)).map_err(|error| vec![error.to_string()])?;

        let any = |test: fn(&Finding) -> bool| verdict.findings.iter().any(test);
        let faults = [
            (
                verdict.findings.len() > MAX_FINDINGS,
                "there are more than five findings; keep those that matter most",
            ),
            (
                any(|it| it.claim.trim().is_empty() || it.evidence.trim().is_empty()),
                "a finding has a blank claim or evidence",
            ),
            (
                any(|it| it.severity == Severity::Critical && !it.reproduced),
                "a critical finding must be reproduced",
            ),
            (
                verdict.verdict == Ruling::Approved && any(|it| it.severity == Severity::Critical),
                "`approved` allows no critical finding",
            ),
            (
                verdict.verdict == Ruling::ChangesRequested && verdict.findings.is_empty(),
                "`changes_requested` needs a finding",
            ),
        ];
        let faults: Vec<String> =
            faults.into_iter().filter(|(found, _)| *found).map(|(_, fault)| fault.to_owned()).collect();
        if faults.is_empty() { Ok(verdict) } else { Err(faults) }
    }
}
