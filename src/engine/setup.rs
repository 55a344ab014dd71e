//! `setup`: make a repository ready for the pipeline and for coding agents.

use camino::Utf8PathBuf;

use super::{Outcome, Report, Workspace};
use crate::harness::{Harness, SKILLS};
use crate::io::lock::Lock;
use crate::model::brief::{self, BriefPath, GRILLS};
use crate::model::manifest;
use crate::model::problem::{Next, PROGRAM, Problem, Who};
use crate::model::request::Setup;
use crate::rules::plan::Step;
use crate::rules::setup::{self, Facts, Found};
use crate::text::counted;

pub fn run(workspace: &Workspace, args: &Setup) -> Outcome {
    let repo = &workspace.repo;
    let is_wanted =
        |harness: &Harness| args.agents.is_empty() || args.agents.iter().any(|name| name == harness.name());
    let harnesses: Vec<Harness> = Harness::ALL.into_iter().filter(is_wanted).collect();
    // Taking the lock makes its file.
    let has_lock = Lock::path(&repo.state_folder()).exists();
    let writer = (!args.check).then(|| workspace.writer()).transpose()?;

    let (tracker, policy) = workspace.with_policy(|| Ok(tracker_fault(workspace)))?;
    let find = |path: Utf8PathBuf| repo.read(&path, brief::MAX_BYTES).map(|text| Found { path, text });
    let manifest_file = find(manifest::PATH.into());
    let is_new = manifest_file.as_ref().is_ok_and(|found| found.text.is_none());
    let facts = Facts {
        projects: if is_new { repo.projects_with_briefs() } else { Vec::new() },
        manifest_file,
        manifest: repo.manifest(),
        grills: repo.confine(GRILLS.into()).map(|folder| folder.is_dir()),
        has_lock,
        skills: harnesses
            .iter()
            .flat_map(|harness| SKILLS.map(|skill| (skill, find(skill.path(*harness)))))
            .collect(),
        settings: harnesses
            .iter()
            .map(|harness| (*harness, harness.settings().map(find).collect()))
            .collect(),
        is_on_path: is_on_path(),
        tracker,
        verifiers: &args.verifiers,
        agents: &args.agents,
        policy,
    };

    let Some(mut writer) = writer else {
        let warnings = setup::check(facts)?;
        return Ok(Report {
            summary: "The repository is set up, and bd answers.".to_owned(),
            warnings,
            ..Report::default()
        });
    };
    let plan = setup::plan(facts)?;
    let done = counted(plan.steps.len(), "change");
    let has_files = plan.steps.iter().any(|step| matches!(step, Step::Install(..)));
    let report = writer.apply(plan)?.report;
    let is_changed = report.changed == Some(true);
    Ok(Report {
        summary: if is_changed {
            format!("Made {done}{}.", if has_files { "; `git status` shows the files to commit" } else { "" })
        } else {
            "The repository is set up.".to_owned()
        },
        next: Some(first_interview(&harnesses)),
        ..report
    })
}

/// Asks the question that `handoff` asks first.
fn tracker_fault(workspace: &Workspace) -> Option<Problem> {
    workspace.tracker.linked(&BriefPath::new(GRILLS)?).err()
}

fn is_on_path() -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(PROGRAM).is_file())
}

fn first_interview(harnesses: &[Harness]) -> Next {
    let how = harnesses.iter().map(|harness| harness.first_use("grill-me"));
    Next::advice(format!("Start a new session. To begin a feature {}", how.collect::<Vec<_>>().join("; ")))
        .by(Who::Person)
}
