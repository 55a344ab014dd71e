//! What `setup` reads before it decides anything.

use camino::Utf8PathBuf;

use crate::harness::{Harness, Skill};
use crate::model::manifest::Manifest;
use crate::model::policy::Policy;
use crate::model::problem::Problem;
use crate::model::request::Setup;
use crate::rules::toolchain::ProjectCommands;

pub struct Facts<'a> {
    pub request: &'a Setup,
    pub policy: &'a Policy,
    pub manifest_file: Target,
    pub manifest: Result<Manifest, Vec<Problem>>,
    /// The projects that hold briefs, for a new manifest to list.
    pub projects: Vec<String>,
    /// The file that would keep the folder for briefs in git. `None` if that folder exists.
    pub grills_placeholder: Option<Target>,
    pub instructions: Target,
    pub has_lock: bool,
    pub harnesses: Vec<HarnessFacts>,
    /// The skills that are already installed under their alias.
    pub aliased: Vec<Skill>,
    /// The base to register, if policy has none.
    pub base: Option<DefaultBase>,
    /// The commands that would test the project, going by its files.
    pub proposal: Option<ProjectCommands>,
    pub is_on_path: bool,
    /// Why `bd` or git cannot be used.
    pub program_faults: Vec<Problem>,
}

impl Facts<'_> {
    /// The branch that campaigns will start from.
    pub fn base_branch(&self) -> Option<&str> {
        self.policy.base().or(self.base.as_ref().map(|base| base.branch.as_str()))
    }
}

pub struct HarnessFacts {
    pub harness: Harness,
    pub skills: Vec<SkillFacts>,
    /// The file that our hooks go in.
    pub settings: Target,
    /// The project's other files that can turn hooks off.
    pub other_settings: Vec<Target>,
    pub activation: Activation,
}

pub struct SkillFacts {
    pub skill: Skill,
    pub file: Target,
    /// The skill's file under its alias.
    pub alias_file: Target,
    /// Others' skills and commands with the same name, apart from `file`.
    pub rivals: Vec<Utf8PathBuf>,
}

/// Reasons, outside the settings file, why a harness may not run the hooks in it.
#[derive(Default)]
pub struct Activation {
    /// A branch that new worktrees start from, and whose settings lack the hooks.
    pub uncommitted_on: Option<String>,
    /// The root, if we were started in a folder from which the harness would load no hooks.
    pub root_elsewhere: Option<Utf8PathBuf>,
    pub awaits_approval: bool,
    /// The user's own settings file, if that turns every hook off.
    pub disabled_in: Option<Utf8PathBuf>,
}

pub struct DefaultBase {
    pub branch: String,
    /// The remote whose default branch it is. `None` if it is only the branch that is checked out.
    pub remote: Option<String>,
}

/// A file that `setup` may write.
pub struct Target {
    /// Relative to the root, as the harness looks for it.
    pub path: Utf8PathBuf,
    /// With symbolic links resolved. Two targets can be one file.
    pub real: Utf8PathBuf,
    /// A link on its path that leads out of the repository, where `setup` never writes.
    pub outward_link: Option<Utf8PathBuf>,
    /// `None` if there is no such file.
    pub text: Result<Option<String>, Problem>,
}
