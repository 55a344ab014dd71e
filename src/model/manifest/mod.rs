//! The manifest: which blocks a brief needs, where briefs live, and the stages after entry.
//!
//! Anyone can edit it, so it holds names and never commands. Those are [`crate::model::policy`].

mod project;
mod validate;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

pub use self::project::Project;
use super::problem::{Code, Next, Problem, Who};
use super::request::{Request, Setup};
use super::walk::{ConcernPaths, DescriptionLimits, Gate, Rework, Role, Stage, Walk};
use crate::text::{BOM, Source, some_of, yaml};

pub const PATH: &str = "manifests/pipeline.yaml";
pub const MAX_BYTES: u64 = 256 * 1024;
pub const DEFAULT: &str = include_str!("../../../manifests/pipeline.yaml");

pub const ENTRY_STAGE: &str = "create-prp";
/// What `pipeline.stage` holds after the last stage.
pub const DONE: &str = "done";
/// The name of the walk through every stage that is not optional.
pub const FULL_WALK: &str = "full";

/// [`DEFAULT`], parsed. It supplies whatever a repository's manifest leaves out.
static BUILT_IN: LazyLock<Manifest> = LazyLock::new(|| {
    yaml::parse(DEFAULT).map(|file| Manifest::default().overridden_by(&file)).unwrap_or_default()
});

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub projects: Vec<Project>,
    pub full: Walk,
    /// Every stage, including the optional ones.
    stages: Vec<StageSettings>,
    pub walks: BTreeMap<String, Vec<String>>,
    /// Why `init` cannot start a campaign from this manifest, which is otherwise usable.
    pub unfit_for_entry: Option<Problem>,
}

impl Walk {
    /// Whether its stages are those of `full`, `quick` or `research` in the default manifest.
    pub fn is_built_in(&self) -> bool {
        let names = BUILT_IN.walks.keys().map(String::as_str).chain([FULL_WALK]);
        names.flat_map(|name| BUILT_IN.walk(Some(name))).any(|walk| walk.stages == self.stages)
    }
}

impl Manifest {
    /// What a repository with no manifest gets.
    pub fn absent() -> Self {
        let fix = Request::Setup(Setup::default()).by(Who::Agent);
        let problem =
            Problem::new(Code::ManifestMissing, format!("expected a manifest at {PATH}, found none"), fix);
        Self { unfit_for_entry: Some(problem), ..BUILT_IN.clone() }
    }

    pub fn parse(file: &str, text: &str) -> Result<Self, Vec<Problem>> {
        let text = text.trim_start_matches(BOM);
        // Models often end a manifest with `---`, which YAML reads as the start of a second document.
        let unclosed = text.trim_end().strip_suffix("---").filter(|rest| rest.ends_with(['\n', '\r']));
        let source = Source { file, text: unclosed.unwrap_or(text) };
        let file = validate::read(source)?;
        let manifest = Self {
            unfit_for_entry: wrong_entry_stage(source, &file.entry_stage),
            ..BUILT_IN.clone().overridden_by(&file)
        };
        let problems = validate::problems(source, &file, &manifest);
        if problems.is_empty() {
            Ok(manifest)
        } else {
            Err(manifest.unfit_for_entry.into_iter().chain(problems).collect())
        }
    }

    fn overridden_by(mut self, file: &ManifestFile) -> Self {
        if let Some(brief) = &file.brief {
            let projects = brief.projects.iter().flatten();
            self.projects = projects.filter_map(|project| Project::new(&project.value)).collect();
            if let Some(blocks) = &brief.blocks {
                self.full.blocks = values(blocks);
            }
        }
        if let Some(stages) = &file.stages {
            self.stages = values(stages);
            self.full = self.walk_through(|stage| !stage.optional);
            // The default walks list the default stages, which are now replaced.
            self.walks.clear();
        }
        self.walks.extend(file.walks.iter().flatten().map(|(name, stages)| (name.clone(), values(stages))));
        if let Some(paths) = &file.concerns {
            self.full.concerns = paths.clone();
        }
        if let Some(limits) = &file.delivery {
            self.full.delivery = limits.value.clone();
        }
        self
    }

    /// The problem with `entry_stage`, if any. A missing manifest is not one: only `init` needs the file.
    pub fn wrong_entry_stage(&self) -> Option<Problem> {
        self.unfit_for_entry.clone().filter(|problem| problem.code == Code::EntryStage)
    }

    /// The walk of that name, or the full one.
    pub fn walk(&self, name: Option<&str>) -> Result<Walk, Problem> {
        let Some(name) = name.filter(|name| *name != FULL_WALK) else { return Ok(self.full.clone()) };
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
        Ok(self.walk_through(|stage| listed.contains(&stage.name)))
    }

    /// One walk through all the stages, the optional ones too. No campaign takes it.
    pub fn every_stage(&self) -> Walk {
        self.walk_through(|_| true)
    }

    fn walk_through(&self, is_wanted: impl Fn(&StageSettings) -> bool) -> Walk {
        let stages = self.stages.iter().filter(|stage| is_wanted(stage));
        Walk { stages: stages.map(StageSettings::stored).collect(), ..self.full.clone() }
    }
}

fn wrong_entry_stage(source: Source<'_>, written: &Spanned<String>) -> Option<Problem> {
    (written.value != ENTRY_STAGE).then(|| {
        let message = format!("expected the entry stage {ENTRY_STAGE}, found {}", written.value);
        Problem::in_line(Code::EntryStage, message, source, yaml::span(&written.referenced), ENTRY_STAGE)
    })
}

fn values<T: Clone>(list: &Spanned<Vec<Spanned<T>>>) -> Vec<T> {
    list.value.iter().map(|item| item.value.clone()).collect()
}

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
    #[schemars(with = "Option<DescriptionLimits>")]
    pub delivery: Option<Spanned<DescriptionLimits>>,
    pub concerns: Option<ConcernPaths>,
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
