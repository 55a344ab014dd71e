//! The prompts that are built in. A prompt is text for a model, and is never run.

use camino::Utf8PathBuf;

/// Where a repository keeps its own prompt for `stage`.
pub fn path(stage: &str) -> Utf8PathBuf {
    format!("manifests/prompts/{stage}.md").into()
}

pub fn shipped(stage: &str) -> &'static str {
    match stage {
        "create-prp" => include_str!("../../../manifests/prompts/create-prp.md"),
        "research" => include_str!("../../../manifests/prompts/research.md"),
        "implement" => include_str!("../../../manifests/prompts/implement.md"),
        "review" => include_str!("../../../manifests/prompts/review.md"),
        "deliver" => include_str!("../../../manifests/prompts/deliver.md"),
        _ => include_str!("../../../manifests/prompts/any-stage.md"),
    }
}
