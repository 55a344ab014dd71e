//! `setup`: what a repository lacks. `--check` reports the very steps that `setup` would take.

use camino::{Utf8Path, Utf8PathBuf};

use super::plan::{Plan, Step};
use crate::harness::{DISABLE_HOOKS, Harness, HarnessHook, Settings, Skill};
use crate::model::brief::GRILLS;
use crate::model::digest::Digest;
use crate::model::manifest::{self, Manifest};
use crate::model::policy::{Policy, Tool};
use crate::model::problem::{Code, Diagnostics, Next, PROGRAM, Problem, Who};
use crate::model::request::{Request, Setup, Verifier};
use crate::text::yaml;

pub struct Facts<'a> {
    pub manifest_file: Result<Found, Problem>,
    pub manifest: Result<Manifest, Vec<Problem>>,
    /// For a new manifest to list.
    pub projects: Vec<String>,
    /// Whether the folder is there.
    pub grills: Result<bool, Problem>,
    pub has_lock: bool,
    pub skills: Vec<(Skill, Result<Found, Problem>)>,
    /// In the order of [`Harness::settings`].
    pub settings: Vec<(Harness, Vec<Result<Found, Problem>>)>,
    pub is_on_path: bool,
    /// Why `bd` did not answer, if it did not.
    pub tracker: Option<Problem>,
    pub verifiers: &'a [Verifier],
    /// `--agent`, which a fix repeats.
    pub agents: &'a [String],
    pub policy: &'a Policy,
}

pub struct Found {
    pub path: Utf8PathBuf,
    pub text: Option<String>,
}

pub fn plan(facts: Facts<'_>) -> Result<Plan, Diagnostics> {
    let Survey { gaps, faults, mut diagnostics, .. } = Survey::of(facts);
    diagnostics.warn(faults);
    let steps = gaps.into_iter().map(|(_, step)| step).collect();
    Ok(Plan { steps, warnings: diagnostics.into_warnings()?, ..Plan::default() })
}

/// The warnings, if nothing is wrong.
pub fn check(facts: Facts<'_>) -> Result<Vec<Problem>, Diagnostics> {
    let Survey { gaps, faults, mut diagnostics, .. } = Survey::of(facts);
    diagnostics.refuse(gaps.into_iter().map(|(problem, _)| problem).chain(faults));
    diagnostics.into_warnings()
}

struct Survey {
    /// What is lacking, and the step that supplies it.
    gaps: Vec<(Problem, Step)>,
    /// What is wrong but does not stop `setup`, which cannot mend it.
    faults: Vec<Problem>,
    diagnostics: Diagnostics,
    /// The command that closes the gaps.
    setup: Setup,
}

impl Survey {
    fn of(facts: Facts<'_>) -> Self {
        let setup = Setup { agents: facts.agents.to_vec(), ..Setup::default() };
        let mut survey =
            Self { gaps: Vec::new(), faults: Vec::new(), diagnostics: Diagnostics::default(), setup };

        if let Some(Found { path, text: None }) = survey.diagnostics.check(facts.manifest_file) {
            survey.write(Code::ManifestMissing, "is missing", path, new_manifest(&facts.projects));
        }
        if survey.diagnostics.check(facts.grills) == Some(false) {
            // Git keeps no empty folder.
            let step = Step::Install(Utf8Path::new(GRILLS).join(".gitkeep"), String::new());
            survey.gap(Code::SetupMissing, format!("{GRILLS}/ is missing"), step);
        }
        if !facts.has_lock {
            let message =
                "the lock file is missing, and an agent's sandbox may not let it make one".to_owned();
            survey.gap(Code::SetupMissing, message, Step::MakeLock);
        }
        for (skill, found) in facts.skills {
            if let Some(found) = survey.diagnostics.check(found) {
                survey.skill(skill, found);
            }
        }
        for (harness, files) in facts.settings {
            survey.settings(harness, files);
        }
        survey.verifiers(facts.verifiers, facts.policy);

        match facts.manifest {
            Ok(manifest) => {
                let is_given = |tool, name: &str| {
                    tool == Tool::Verifier && facts.verifiers.iter().any(|it| it.name == name)
                };
                let needed = manifest.full.tools().into_iter().filter(|(tool, name)| !is_given(*tool, name));
                survey.diagnostics.warn(facts.policy.gaps(needed));
                survey.faults.extend(manifest.unfit_for_entry.filter(|it| it.code != Code::ManifestMissing));
            }
            Err(problems) => survey.faults.extend(problems),
        }
        survey.faults.extend((!facts.is_on_path).then(not_on_path).into_iter().chain(facts.tracker));
        survey
    }

    fn skill(&mut self, skill: Skill, Found { path, text }: Found) {
        let current = skill.sealed();
        match text {
            None => self.write(Code::SetupMissing, "is missing", path, current),
            Some(text) if Digest::of(text.trim_end()) == Digest::of(current.trim_end()) => {}
            Some(text) if Skill::is_unedited(&text) => {
                self.write(Code::SetupOutdated, "is from another release", path, current)
            }
            Some(_) => {
                let fix = Next::advice(format!("To have ours instead, delete {path}"))
                    .then(Request::Setup(self.setup.clone()));
                let message = format!("{path} is not as `setup` wrote it, so it is left alone");
                self.diagnostics.warn([Problem::new(Code::SkillEdited, message, fix.by(Who::Person))]);
            }
        }
    }

    fn settings(&mut self, harness: Harness, files: Vec<Result<Found, Problem>>) {
        for (index, found) in files.into_iter().enumerate() {
            let parsed = found.and_then(|Found { path, text }| {
                Ok((Settings::parse(path.as_str(), &text.unwrap_or_default())?, path))
            });
            match parsed {
                Ok((settings, path)) => {
                    self.faults.extend(settings.disables_hooks().then(|| hooks_disabled(&path)));
                    if index == 0 {
                        self.hooks(harness, &settings, path);
                    }
                }
                Err(problem) if index == 0 => self.diagnostics.refuse([problem]),
                Err(problem) => self.faults.push(problem),
            }
        }
    }

    fn hooks(&mut self, harness: Harness, settings: &Settings, path: Utf8PathBuf) {
        let lacking = HarnessHook::ALL.into_iter().filter_map(|hook| {
            let missed = settings.missed_by(hook, harness);
            (!missed.is_empty()).then(|| format!("`{}` for {}", hook.command(), missed.join(", ")))
        });
        let lacking: Vec<String> = lacking.collect();
        if !lacking.is_empty()
            && let Some(text) = self.diagnostics.check(settings.with_hooks(harness))
        {
            self.write(Code::SetupMissing, &format!("does not run {}", lacking.join(", nor ")), path, text);
        }
    }

    fn verifiers(&mut self, verifiers: &[Verifier], policy: &Policy) {
        for (index, Verifier { name, command }) in verifiers.iter().enumerate() {
            let is_overridden = verifiers[index + 1..].iter().any(|later| later.name == *name);
            if !is_overridden && policy.command(Tool::Verifier, name).ok() != Some(command) {
                let fix =
                    Request::Setup(Setup { verifiers: vec![verifiers[index].clone()], ..self.setup.clone() })
                        .by(Who::Person);
                let message = format!("the verifier `{name}` is not registered as `{command}`");
                let step = Step::Register { key: Tool::Verifier.key(name), command: command.clone() };
                self.gaps.push((Problem::new(Code::VerifierUnregistered, message, fix), step));
            }
        }
    }

    fn write(&mut self, code: Code, fault: &str, path: Utf8PathBuf, text: String) {
        self.gap(code, format!("{path} {fault}"), Step::Install(path, text));
    }

    fn gap(&mut self, code: Code, message: String, step: Step) {
        self.gaps
            .push((Problem::new(code, message, Request::Setup(self.setup.clone()).by(Who::Agent)), step));
    }
}

fn new_manifest(projects: &[String]) -> String {
    let listed: Vec<String> = projects.iter().map(|project| yaml::quoted(project)).collect();
    manifest::DEFAULT.replacen("projects: []", &format!("projects: [{}]", listed.join(", ")), 1)
}

fn hooks_disabled(path: &Utf8Path) -> Problem {
    let fix = Next::advice(format!("Remove {DISABLE_HOOKS} from {path}")).by(Who::Person);
    Problem::new(Code::HooksDisabled, format!("{path} sets {DISABLE_HOOKS}, so no hook runs"), fix)
}

fn not_on_path() -> Problem {
    let fix = Next::advice(format!(
        "Add the folder that holds {PROGRAM} to PATH; `cargo install` uses ~/.cargo/bin"
    ));
    let message = format!("the hooks and skills call {PROGRAM} by name, but it is not on PATH");
    Problem::new(Code::ProgramMissing, message, fix.by(Who::Person))
}
