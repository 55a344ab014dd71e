//! The manifest: which blocks a brief needs, where briefs live, and the stages after entry.
//!
//! Anyone can edit it, so it holds names and never commands. Those are [`crate::model::policy`].

mod file;
pub mod mermaid;
mod project;
pub mod prompts;
mod recovery;
mod stage;
mod validate;

pub use file::ManifestFile;
pub use project::Project;
pub use stage::{Gate, RequestLimits, Rework, Stage, Walk};
pub use validate::{is_file_name, is_name};

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_saphyr::Spanned;

use crate::model::problem::{Code, CommandLine, Next, Problem, Who};
use crate::text::{BOM, Source, some_of, yaml};
use recovery::Recovered;

pub const PATH: &str = "manifests/pipeline.yaml";
pub const MAX_BYTES: u64 = 256 * 1024;
pub const DEFAULT: &str = include_str!("../../../manifests/pipeline.yaml");

pub const ENTRY_STAGE: &str = "create-prp";
/// What `pipeline.stage` holds after the last stage.
pub const DONE: &str = "done";
/// The name of the walk through every stage.
pub const FULL_WALK: &str = "full";

static DEFAULT_WALK: LazyLock<Walk> = LazyLock::new(|| {
    let file = yaml::parse::<ManifestFile>(DEFAULT).ok();
    let (brief, stages) = file.map(|file| (file.brief, file.stages)).unwrap_or_default();
    Walk {
        blocks: brief.and_then(|brief| brief.blocks).as_ref().map(values).unwrap_or_default(),
        stages: stages.as_ref().map(values).unwrap_or_default(),
        delivery: RequestLimits::default(),
    }
});

#[derive(Clone, Debug)]
pub struct Manifest {
    pub projects: Vec<Project>,
    pub full: Walk,
    pub walks: BTreeMap<String, Vec<String>>,
    /// Why `init` cannot start a campaign from this manifest, which is otherwise usable.
    pub unfit_for_entry: Option<Problem>,
}

impl Manifest {
    /// What a repository with no manifest gets.
    pub fn absent() -> Self {
        let fix = CommandLine::ours("setup").by(Who::Agent);
        let problem =
            Problem::new(Code::ManifestMissing, format!("expected a manifest at {PATH}, found none"), fix);
        Self {
            projects: Vec::new(),
            full: DEFAULT_WALK.clone(),
            walks: BTreeMap::new(),
            unfit_for_entry: Some(problem),
        }
    }

    pub fn parse(file: &str, text: &str) -> Result<Self, Vec<Problem>> {
        let Recovered { text, file: read, mut problems } =
            recovery::read(Source { file, text: text.trim_start_matches(BOM) });
        let source = Source { file, text: &text };
        let Some(file) = read else { return Err(problems) };
        let brief = file.brief.as_ref();
        let projects = brief.iter().flat_map(|brief| brief.projects.iter().flatten());
        let manifest = Self {
            projects: projects.filter_map(|project| Project::new(&project.value)).collect(),
            full: Walk {
                blocks: brief
                    .and_then(|brief| brief.blocks.as_ref())
                    .map_or_else(|| DEFAULT_WALK.blocks.clone(), values),
                stages: file.stages.as_ref().map_or_else(|| DEFAULT_WALK.stages.clone(), values),
                delivery: file.delivery.as_ref().map(|limits| limits.value.clone()).unwrap_or_default(),
            },
            walks: file.walks.iter().flatten().map(|(name, stages)| (name.clone(), values(stages))).collect(),
            unfit_for_entry: wrong_entry_stage(source, &file.entry_stage),
        };
        problems.extend(validate::problems(source, &file, &manifest));
        if problems.is_empty() {
            Ok(manifest)
        } else {
            Err(manifest.unfit_for_entry.into_iter().chain(problems).collect())
        }
    }

    /// Having no manifest is no fault until `init`.
    pub fn wrong_entry_stage(&self) -> Option<Problem> {
        self.unfit_for_entry.clone().filter(|problem| problem.code == Code::EntryStage)
    }

    /// The walk of that name, or the full one.
    pub fn walk(&self, name: Option<&str>) -> Result<Walk, Problem> {
        let mut walk = self.full.clone();
        let Some(name) = name.filter(|name| *name != FULL_WALK) else { return Ok(walk) };
        let Some(listed) = self.walks.get(name) else {
            let known = some_of(self.walks.keys().map(String::as_str).chain([FULL_WALK]));
            let fix = Next::advice(format!(
                "Hand off with --walk and one of those, or add `{name}` under `walks` in {PATH}"
            ));
            return Err(Problem::new(
                Code::WalkUnknown,
                format!("the manifest has no walk `{name}`; it has {known}"),
                fix,
            ));
        };
        walk.stages.retain(|stage| listed.contains(&stage.name));
        Ok(walk)
    }
}

fn wrong_entry_stage(source: Source<'_>, written: &Spanned<String>) -> Option<Problem> {
    (written.value != ENTRY_STAGE).then(|| {
        let span = yaml::span(&written.referenced);
        let message = format!("expected the entry stage {ENTRY_STAGE}, found {}", written.value);
        Problem::on_line(
            Code::EntryStage,
            message,
            source.place(span.start),
            source.line_with(span, ENTRY_STAGE),
        )
    })
}

fn values<T: Clone>(list: &Spanned<Vec<Spanned<T>>>) -> Vec<T> {
    list.value.iter().map(|item| item.value.clone()).collect()
}
