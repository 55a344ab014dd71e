//! Collects what a repository lacks, and the steps that would supply it.

use camino::{Utf8Path, Utf8PathBuf};

use super::Target;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{Request, Setup};
use crate::rules::plan::Step;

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
        Self {
            gaps: Vec::new(),
            steps: Vec::new(),
            faults: Vec::new(),
            diagnostics: Diagnostics::default(),
            written: Vec::new(),
            setup: Setup { agents: request.agents.clone(), alias: request.alias, ..Setup::default() },
        }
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
