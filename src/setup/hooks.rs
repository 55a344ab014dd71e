//! Installing the hooks, and the reasons why a harness may still not run them.

use camino::Utf8Path;

use super::survey::Survey;
use super::{personal_folder, text_of};
use crate::harness::{DISABLE_HOOKS, Harness, HarnessHook, Settings};
use crate::model::problem::{Code, Next, Problem, Who};
use crate::sys::files::real;
use crate::workspace::Repo;

pub fn survey(survey: &mut Survey<'_>) {
    for harness in survey.harnesses() {
        if let Err(problem) = install(survey, harness) {
            survey.refuse(problem);
        }
        // The project's other files can turn hooks off too.
        for path in harness.settings().skip(1) {
            if let Err(problem) = read(survey, &path) {
                survey.fault(problem);
            }
        }
    }
}

fn install(survey: &mut Survey<'_>, harness: Harness) -> Result<(), Problem> {
    let path = harness.hooks_file();
    let settings = read(survey, &path)?;
    let lacking = HarnessHook::ALL.into_iter().filter_map(|hook| {
        let missed = settings.missed_by(hook, harness);
        (!missed.is_empty()).then(|| format!("`{}` for {}", hook.command(), missed.join(", ")))
    });
    let lacking: Vec<String> = lacking.collect();
    if !lacking.is_empty() {
        let state = format!("does not run {}", lacking.join(", nor "));
        survey.install(&path, Code::SetupMissing, &state, settings.with_hooks(harness)?);
    }
    Ok(())
}

/// Also notes a file that turns the hooks off.
fn read(survey: &mut Survey<'_>, path: &Utf8Path) -> Result<Settings, Problem> {
    let settings = Settings::parse(path.as_str(), &survey.planned_text(path)?.unwrap_or_default())?;
    if settings.disables_hooks() {
        survey.fault(disabled(Code::HooksDisabled, path));
    }
    Ok(settings)
}

/// Why the installed hooks may not run. Only warnings, since each depends on how and where a session is started.
pub fn may_be_off(survey: &Survey<'_>, harness: Harness) -> Vec<Problem> {
    let (repo, base, title, file) = (survey.repo, survey.base_branch(), harness.title, harness.hooks_file());
    let has_hooks = |text: &str| Settings::parse("", text).is_ok_and(|it| it.has_hooks(harness));
    if !matches!(survey.read(&file), Ok(Some(text)) if has_hooks(&text)) {
        return Vec::new();
    }
    let mut warnings = Vec::new();
    let mut warn = |message: String, fix: String| {
        warnings.push(Problem::new(Code::HooksMayBeOff, message, Next::advice(fix).by(Who::Person)));
    };

    if survey.outward_link(&file).is_none() && !committed(repo, &file, base).is_some_and(|it| has_hooks(&it))
    {
        warn(
            format!(
                "the hooks in {file} are not committed on {base}, so {title} runs none in a new worktree"
            ),
            format!("Commit the files that `setup` wrote, on {base}"),
        );
    }
    if !harness.loads_hooks_in_subfolders && !repo.cwd.join(&file).exists() {
        warn(
            format!("{title} runs no hook if it is started in this folder, which has no {file}"),
            format!("Start {title} in {}", repo.root),
        );
    }
    let personal = |name: &str| Some(personal_folder(harness)?.join(name));
    if let Some(activation) = harness.activation
        && which::which(harness.name).is_ok()
        && let record = personal(activation.record).and_then(|path| text_of(&path))
        && !(activation.is_done)(&record.unwrap_or_default(), &repo.root.join(&file))
    {
        warn(
            format!("{title} runs the hooks only once you trust them, and has no record that you do"),
            format!("In {title}, trust this folder, {}", activation.steps),
        );
    }
    if let Some(path) = file.file_name().and_then(personal)
        && text_of(&path).is_some_and(|text| Settings::parse("", &text).is_ok_and(|it| it.disables_hooks()))
    {
        warnings.push(disabled(Code::HooksMayBeOff, &path));
    }
    warnings
}

fn committed(repo: &Repo, path: &Utf8Path, branch: &str) -> Option<String> {
    let (tip, path) = (repo.git().commit(branch).ok()??, real(&repo.root.join(path)));
    let bytes = repo.git().file(&tip, path.strip_prefix(&repo.root).ok()?.as_str()).ok()?;
    String::from_utf8(bytes).ok()
}

fn disabled(code: Code, path: &Utf8Path) -> Problem {
    let fix = Next::advice(format!("Remove {DISABLE_HOOKS} from {path}")).by(Who::Person);
    Problem::new(code, format!("{path} sets {DISABLE_HOOKS}, so no hook runs"), fix)
}
