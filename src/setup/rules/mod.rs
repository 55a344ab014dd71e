//! `setup`: what a repository lacks. One survey gives both the plan and what `--check` reports.

pub mod hooks;
pub mod policy;
pub mod skills;

use camino::{Utf8Path, Utf8PathBuf};

use crate::PROGRAM;
use crate::harness::{Harness, Skill, instructions};
use crate::model::manifest;
use crate::model::manifest::Manifest;
use crate::model::policy::Policy;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{Request, Setup};
use crate::rules::plan::{Plan, Step};
use crate::text::yaml;
use crate::verify::ProjectCommands;

pub fn plan(facts: &Facts<'_>) -> Result<Plan, Diagnostics> {
    let Survey { steps, faults, mut diagnostics, .. } = survey(facts);
    diagnostics.add_warnings(faults);
    Ok(Plan { steps, warnings: diagnostics.into_warnings()?, ..Plan::default() })
}

/// All the warnings, if nothing is wrong.
pub fn check(facts: &Facts<'_>, warnings: Vec<Problem>) -> Result<Vec<Problem>, Diagnostics> {
    let Survey { gaps, faults, mut diagnostics, .. } = survey(facts);
    diagnostics.add_problems(gaps.into_iter().chain(faults));
    diagnostics.add_warnings(warnings);
    diagnostics.into_warnings()
}

fn survey(facts: &Facts<'_>) -> Survey {
    let mut survey = Survey::new(facts.request);
    require(&mut survey, &facts.manifest_file, Code::ManifestMissing, new_manifest(&facts.projects));
    if let Some(placeholder) = &facts.grills_placeholder {
        require(&mut survey, placeholder, Code::SetupMissing, String::new());
    }
    if !facts.has_lock {
        let message = "the lock file is missing, and an agent's sandbox may not let it make one";
        survey.gap(Problem::new(Code::SetupMissing, message, survey.rerun()), Step::MakeLock);
    }
    skills::survey(&mut survey, facts);
    for harness in &facts.harnesses {
        hooks::survey(&mut survey, harness);
    }
    add_instructions(&mut survey, &facts.instructions);
    policy::survey(&mut survey, facts);

    match &facts.manifest {
        Ok(manifest) => survey.faults.extend(manifest.wrong_entry_stage()),
        Err(problems) => survey.faults.extend_from_slice(problems),
    }
    if !facts.is_on_path {
        survey.fault(not_on_path());
    }
    survey.faults.extend_from_slice(&facts.program_faults);
    survey
}

/// For a file that nothing works without, and that is kept as it is if it exists.
fn require(survey: &mut Survey, target: &Target, code: Code, text: String) {
    match (&target.outward_link, &target.text) {
        (Some(link), _) => survey.refuse(links_out(link)),
        (None, Err(problem)) => survey.refuse(problem.clone()),
        (None, Ok(None)) => survey.install(target, code, "is missing", text),
        (None, Ok(Some(_))) => {}
    }
}

fn add_instructions(survey: &mut Survey, target: &Target) {
    match survey.text(target).map(|text| instructions::with_section(&text.unwrap_or_default())) {
        Ok(Some(text)) => {
            survey.install(target, Code::SetupMissing, "does not tell agents never to push a campaign", text);
        }
        Ok(None) => {}
        Err(problem) => survey.fault(problem),
    }
}

fn new_manifest(projects: &[String]) -> String {
    let listed: Vec<String> = projects.iter().map(|project| yaml::quoted(project)).collect();
    manifest::DEFAULT.replacen("projects: []", &format!("projects: [{}]", listed.join(", ")), 1)
}

fn not_on_path() -> Problem {
    let fix = Next::advice(format!(
        "Add the folder that holds {PROGRAM} to PATH; `cargo install` uses ~/.cargo/bin"
    ));
    let message = format!("the hooks and skills call {PROGRAM} by name, but it is not on PATH");
    Problem::new(Code::ProgramMissing, message, fix.by(Who::Person))
}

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
}

pub struct SkillFacts {
    pub skill: Skill,
    pub file: Target,
    /// The skill's file under its alias.
    pub alias_file: Target,
    /// Others' skills and commands with the same name, apart from `file`.
    pub rivals: Vec<Utf8PathBuf>,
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

#[derive(Default)]
pub struct Survey {
    /// What `steps` would fix.
    pub gaps: Vec<Problem>,
    pub steps: Vec<Step>,
    /// What `setup` cannot fix. These fail `--check`, and are only warnings otherwise.
    pub faults: Vec<Problem>,
    /// Its problems stop `setup` before it writes anything.
    pub diagnostics: Diagnostics,
    /// The real path of each file to write, and its index in `steps`.
    written: Vec<(Utf8PathBuf, usize)>,
    /// The `setup` request that fixes the gaps.
    pub setup: Setup,
}

impl Survey {
    pub fn new(request: &Setup) -> Self {
        let setup = Setup { agents: request.agents.clone(), alias: request.alias, ..Setup::default() };
        Self { setup, ..Self::default() }
    }

    /// What `target` will hold after the steps so far, which may write it under another name.
    pub fn text(&self, target: &Target) -> Result<Option<String>, Problem> {
        match self.step_for(target).and_then(|index| self.steps.get(index)) {
            Some(Step::Install(_, text)) => Ok(Some(text.clone())),
            _ => target.text.clone(),
        }
    }

    /// Plans to put `text` in `target`. `state` follows its path in the message, as in "is missing".
    pub fn install(&mut self, target: &Target, code: Code, state: &str, text: String) {
        if let Some(link) = &target.outward_link {
            return self.fault(links_out(link));
        }
        let step = Step::Install(target.path.clone(), text);
        match self.step_for(target) {
            Some(index) => self.steps[index] = step,
            None => {
                self.written.push((target.real.clone(), self.steps.len()));
                self.steps.push(step);
            }
        }
        self.gaps.push(Problem::new(code, format!("{} {state}", target.path), self.rerun()));
    }

    pub fn gap(&mut self, problem: Problem, step: Step) {
        self.gaps.push(problem);
        self.steps.push(step);
    }

    /// Several files can have one cause, which is reported once.
    pub fn fault(&mut self, problem: Problem) {
        if !self.faults.contains(&problem) {
            self.faults.push(problem);
        }
    }

    pub fn refuse(&mut self, problem: Problem) {
        if !self.diagnostics.problems.contains(&problem) {
            self.diagnostics.add_problems([problem]);
        }
    }

    pub fn rerun(&self) -> Next {
        Request::Setup(self.setup.clone()).by(Who::Agent)
    }

    fn step_for(&self, target: &Target) -> Option<usize> {
        self.written.iter().find(|(real, _)| *real == target.real).map(|(_, index)| *index)
    }
}

pub fn links_out(link: &Utf8Path) -> Problem {
    let message =
        format!("{link} is a link that leads out of the repository, so `setup` writes nothing there");
    let fix = format!("Replace {link} with a copy of what it leads to, then run `setup` again");
    Problem::new(Code::PathUnsafe, message, Next::advice(fix).by(Who::Person))
}
