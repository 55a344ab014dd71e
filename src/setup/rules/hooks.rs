//! Installing the hooks, and the reasons why a harness may still not run them.

use camino::Utf8Path;

use super::{HarnessFacts, Survey, Target};
use crate::harness::{DISABLE_HOOKS, HarnessHook, Settings};
use crate::model::problem::{Code, Next, Problem, Who};

pub fn survey(survey: &mut Survey, facts: &HarnessFacts) {
    if let Err(problem) = install(survey, facts) {
        survey.refuse(problem);
    }
    for target in &facts.other_settings {
        if let Err(problem) = read(survey, target) {
            survey.fault(problem);
        }
    }
}

fn install(survey: &mut Survey, facts: &HarnessFacts) -> Result<(), Problem> {
    let settings = read(survey, &facts.settings)?;
    let lacking = HarnessHook::ALL.into_iter().filter_map(|hook| {
        let missed = settings.missed_by(hook, facts.harness);
        (!missed.is_empty()).then(|| format!("`{}` for {}", hook.command(), missed.join(", ")))
    });
    let lacking: Vec<String> = lacking.collect();
    if !lacking.is_empty() {
        let state = format!("does not run {}", lacking.join(", nor "));
        survey.install(&facts.settings, Code::SetupMissing, &state, settings.with_hooks(facts.harness)?);
    }
    Ok(())
}

/// Also notes a file that turns the hooks off.
fn read(survey: &mut Survey, target: &Target) -> Result<Settings, Problem> {
    let settings = Settings::parse(target.path.as_str(), &survey.text(target)?.unwrap_or_default())?;
    if settings.disables_hooks() {
        survey.fault(disabled(Code::HooksDisabled, &target.path));
    }
    Ok(settings)
}

pub fn disabled(code: Code, path: &Utf8Path) -> Problem {
    let fix = Next::advice(format!("Remove {DISABLE_HOOKS} from {path}")).by(Who::Person);
    Problem::new(code, format!("{path} sets {DISABLE_HOOKS}, so no hook runs"), fix)
}
