//! `setup`: what a repository lacks. One survey gives both the plan and what `--check` reports.

mod facts;
mod hooks;
mod policy;
mod skills;
mod survey;

pub use facts::{Activation, DefaultBase, Facts, HarnessFacts, SkillFacts, Target};
pub use policy::{check_git_version, policy_after};
pub use skills::aliased;

use super::plan::{Plan, Step};
use crate::harness::instructions;
use crate::model::manifest;
use crate::model::problem::{Code, Diagnostics, Next, PROGRAM, Problem, Who};
use crate::text::yaml;
use survey::Survey;

pub fn plan(facts: &Facts<'_>) -> Result<Plan, Diagnostics> {
    let Survey { steps, faults, mut diagnostics, .. } = survey(facts);
    diagnostics.add_warnings(faults);
    Ok(Plan { steps, warnings: diagnostics.into_warnings()?, ..Plan::default() })
}

/// The warnings, if nothing is wrong.
pub fn check(facts: &Facts<'_>) -> Result<Vec<Problem>, Diagnostics> {
    let Survey { gaps, faults, mut diagnostics, .. } = survey(facts);
    diagnostics.add_problems(gaps.into_iter().chain(faults));
    diagnostics.add_warnings(facts.harnesses.iter().flat_map(hooks::may_be_off));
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
        (Some(link), _) => survey.refuse(survey::links_out(link)),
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
