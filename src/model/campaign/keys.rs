//! The metadata keys that only this program may write. `docs/formats.md` says what they hold.

pub const POINTER: &str = "grill_brief";
pub const PRODUCER: &str = "grill.session_id";
pub const PAST_PRODUCERS: &str = "grill.past_sessions";
pub const OWNER: &str = "grill.owner";
pub const FEATURE: &str = "grill.feature";
pub const WALK: &str = "grill.walk";
pub const DIFFICULTY: &str = "grill.difficulty";
pub const PLAN_WAIVED: &str = "grill.plan_waived";
pub const WITHDRAWN_BRIEF: &str = "grill.withdrawn_brief";
pub const WITHDRAWAL: &str = "grill.withdrawal";

pub const DRAFT_DIGEST: &str = "grill.draft_digest";
pub const REVISION: &str = "grill.revision";
pub const STATUS: &str = "grill.status";
pub const STAGE: &str = "pipeline.stage";
pub const ENTRY_ARTIFACT: &str = "pipeline.entry_artifact";
pub const BRIEF_DIGEST: &str = "pipeline.brief_digest";
pub const SNAPSHOT: &str = "pipeline.snapshot";
pub const AUDIT_PREFIX: &str = "pipeline.audit.";

/// Only the shell script wrote this.
pub const SCRIPTS_APPROVAL: &str = "pipeline.brief_status";

pub fn audit(number: usize) -> String {
    format!("{AUDIT_PREFIX}{number:04}")
}

pub fn is_pipeline(key: &str) -> bool {
    key.starts_with("pipeline.")
}

pub fn is_reserved(key: &str) -> bool {
    key == POINTER || key.starts_with("grill.") || is_pipeline(key)
}
