//! What a repository lacks. One survey gives both the plan and what `--check` reports.

use camino::Utf8Path;

use super::policy::DefaultBase;
use super::{hooks, manifest, policy, skills};
use crate::PROGRAM;
use crate::harness::{Harness, instructions};
use crate::model::brief::{BriefPath, GRILLS, MAX_BYTES};
use crate::model::policy::Policy;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{Request, Setup};
use crate::rules::plan::{Plan, Step};
use crate::sys::files;
use crate::sys::process::alongside;
use crate::text::Place;
use crate::workspace::{Repo, Workspace};

/// Its paths are from the root, as a harness looks for them.
pub struct Survey<'a> {
    pub repo: &'a Repo,
    pub request: &'a Setup,
    pub policy: &'a Policy,
    /// The base to register, if policy has none.
    pub base: Option<DefaultBase>,
    pub steps: Vec<Step>,
    /// What `steps` would fix.
    gaps: Vec<Problem>,
    /// What `setup` cannot fix. These fail `--check`, and are only warnings otherwise.
    faults: Vec<Problem>,
    /// Its problems stop `setup` before it writes anything.
    diagnostics: Diagnostics,
}

impl<'a> Survey<'a> {
    pub fn of(workspace: &'a Workspace, request: &'a Setup, has_lock: bool) -> Result<Self, Problem> {
        let (tracker_fault, survey) =
            alongside(|| tracker_fault(workspace), || Self::of_repository(workspace, request, has_lock));
        let mut survey = survey?;
        survey.faults.extend(tracker_fault);
        Ok(survey)
    }

    fn of_repository(workspace: &'a Workspace, request: &'a Setup, has_lock: bool) -> Result<Self, Problem> {
        let repo = &workspace.repo;
        let old_git = policy::check_git_version(&repo.git().run(&["version"])?);
        // A very old git cannot even list the policy.
        let policy = workspace.policy().map_err(|failure| old_git.clone().unwrap_or(failure))?;
        let mut survey = Self {
            repo,
            request,
            policy,
            base: if policy.base().is_none() { policy::default_base(repo, policy.remote())? } else { None },
            steps: Vec::new(),
            gaps: Vec::new(),
            faults: Vec::new(),
            diagnostics: Diagnostics::default(),
        };

        survey.require(crate::model::manifest::PATH.into(), Code::ManifestMissing, || manifest::new(repo));
        let placeholder = Utf8Path::new(GRILLS).join(".gitkeep");
        if survey.outward_link(&placeholder).is_some() || !repo.root.join(GRILLS).is_dir() {
            survey.require(&placeholder, Code::SetupMissing, String::new);
        }
        if !has_lock {
            let message = "the lock file is missing, and an agent's sandbox may not let it make one";
            survey.gap(Problem::new(Code::SetupMissing, message, survey.rerun()), Step::MakeLock);
        }
        skills::survey(&mut survey);
        hooks::survey(&mut survey);
        survey.add_instructions();
        policy::survey(&mut survey);

        match repo.manifest() {
            Ok(manifest) => survey.faults.extend(manifest.wrong_entry_stage()),
            Err(problems) => survey.faults.extend(problems),
        }
        if which::which(PROGRAM).is_err() {
            survey.fault(not_on_path());
        }
        survey.faults.extend(old_git);
        Ok(survey)
    }

    pub fn plan(&self) -> Result<Plan, Diagnostics> {
        let mut diagnostics = self.diagnostics.clone();
        diagnostics.add_warnings(self.faults.clone());
        Ok(Plan { steps: self.steps.clone(), warnings: diagnostics.into_warnings()?, ..Plan::default() })
    }

    /// All the warnings, if nothing is wrong.
    pub fn check(mut self) -> Result<Vec<Problem>, Diagnostics> {
        for harness in self.harnesses() {
            self.warn(hooks::may_be_off(&self, harness));
        }
        self.diagnostics.add_problems(self.gaps.into_iter().chain(self.faults));
        self.diagnostics.into_warnings()
    }

    /// The harnesses to set up.
    pub fn harnesses(&self) -> Vec<Harness> {
        let named = &self.request.agents;
        let is_wanted = |it: &Harness| named.is_empty() || named.iter().any(|name| name.0 == it.name);
        Harness::ALL.into_iter().filter(is_wanted).collect()
    }

    /// The branch that campaigns will start from.
    pub fn base_branch(&self) -> &str {
        self.policy.base().or(self.base.as_ref().map(|base| base.branch.as_str())).unwrap_or("HEAD")
    }

    /// For a file that nothing works without, and that is kept as it is if it exists.
    fn require(&mut self, path: &Utf8Path, code: Code, text: impl FnOnce() -> String) {
        match (self.outward_link(path), self.read(path)) {
            (Some(link), _) => self.refuse(links_out(link)),
            (None, Err(problem)) => self.refuse(problem),
            (None, Ok(None)) => self.install(path, code, "is missing", text()),
            (None, Ok(Some(_))) => {}
        }
    }

    fn add_instructions(&mut self) {
        let path = Utf8Path::new(instructions::PATH);
        match self.planned_text(path).map(|text| instructions::with_section(&text.unwrap_or_default())) {
            Ok(Some(text)) => {
                self.install(path, Code::SetupMissing, "does not tell agents never to push a campaign", text);
            }
            Ok(None) => {}
            Err(problem) => self.fault(problem),
        }
    }

    /// `None` if there is no such file. It is read even if it links out, since a harness would read it too.
    pub fn read(&self, path: &Utf8Path) -> Result<Option<String>, Problem> {
        let root = &self.repo.root;
        let is_in_the_way = |folder: &&Utf8Path| root.join(folder).metadata().is_ok_and(|it| !it.is_dir());
        if let Some(file) = path.ancestors().skip(1).find(is_in_the_way) {
            return Err(not_a_folder(file));
        }
        Ok(files::read(&files::real(&root.join(path)), path.as_str(), MAX_BYTES)?)
    }

    /// What `path` will hold after the steps so far.
    pub fn planned_text(&self, path: &Utf8Path) -> Result<Option<String>, Problem> {
        match self.steps.iter().find(|step| writes(self.repo, step, path)) {
            Some(Step::Install(_, text)) => Ok(Some(text.clone())),
            _ => self.read(path),
        }
    }

    /// A link on the way to `path` that leads out of the repository, where `setup` never writes.
    pub fn outward_link<'p>(&self, path: &'p Utf8Path) -> Option<&'p Utf8Path> {
        path.ancestors().take_while(|part| self.repo.confine(part).is_err()).last()
    }

    /// Plans to put `text` in `path`. `state` follows the path in the message, as in "is missing".
    pub fn install(&mut self, path: &Utf8Path, code: Code, state: &str, text: String) {
        if let Some(link) = self.outward_link(path) {
            return self.fault(links_out(link));
        }
        self.steps.retain(|step| !writes(self.repo, step, path));
        self.gap(
            Problem::new(code, format!("{path} {state}"), self.rerun()),
            Step::Install(path.into(), text),
        );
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

    pub fn warn(&mut self, warnings: impl IntoIterator<Item = Problem>) {
        self.diagnostics.add_warnings(warnings);
    }

    /// The request without its commands and its mode, for a fix to add to.
    pub fn plain_request(&self) -> Setup {
        Setup { agents: self.request.agents.clone(), alias: self.request.alias, ..Setup::default() }
    }

    fn rerun(&self) -> Next {
        Request::Setup(self.plain_request()).by(Who::Agent)
    }
}

/// Links can give one file several names.
fn writes(repo: &Repo, step: &Step, path: &Utf8Path) -> bool {
    let real = |path: &Utf8Path| files::real(&repo.root.join(path));
    matches!(step, Step::Install(written, _) if real(written) == real(path))
}

/// Asks `bd` the question that `handoff` asks first.
fn tracker_fault(workspace: &Workspace) -> Option<Problem> {
    workspace.tracker.linked(&BriefPath::new(GRILLS)?).err()
}

fn not_on_path() -> Problem {
    let fix = Next::advice(format!(
        "Add the folder that holds {PROGRAM} to PATH; `cargo install` uses ~/.cargo/bin"
    ));
    let message = format!("the hooks and skills call {PROGRAM} by name, but it is not on PATH");
    Problem::new(Code::ProgramMissing, message, fix.by(Who::Person))
}

fn not_a_folder(path: &Utf8Path) -> Problem {
    // Git checks a link out as a text file where `core.symlinks` is off.
    let fix = format!("Move {path} out of the way, or make it a link again if it holds a folder's path");
    Problem::new(
        Code::FileNotRegular,
        format!("expected a folder at {path}, found a file"),
        Next::advice(fix),
    )
    .at(Place::start_of(path))
}

fn links_out(link: &Utf8Path) -> Problem {
    let message =
        format!("{link} is a link that leads out of the repository, so `setup` writes nothing there");
    let fix = format!("Replace {link} with a copy of what it leads to, then run `setup` again");
    Problem::new(Code::PathUnsafe, message, Next::advice(fix).by(Who::Person))
}
