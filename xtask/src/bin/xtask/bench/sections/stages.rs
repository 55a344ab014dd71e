//! The walk from entry to `done`, the repairs, and `setup`.

use std::time::Duration;

use anyhow::{Context, Result};
use xtask::Run;

use crate::bench::Bench;
use crate::bench::steps::{self, APPROVE, Chore, Step, WALK};
use crate::bench::subject::Subject;
use crate::bench::table::{self, milliseconds, thousands};
use crate::bench::trace::Helper;
use crate::bench::words::Words;
use crate::project::{MANIFEST, MANIFEST_PATH, Project};

const TARGETS: &str = "\"Worktree\" is the bare `git worktree add` or `remove` within the run, and is not in \"Own\".\n\
                       Targets: own cost under 25 ms; at most 2 calls for `context`, and 3 for `advance`, or 4 \
                       with a verifier.";
const MAX_OWN: Duration = Duration::from_millis(25);

const LONG_TRAIL: usize = 200;

/// Each comes after the damage that it repairs. `setup` is one too.
const REPAIRS: &[Step] = &[
    Step::new("repair reparent", "repair reparent --campaign {campaign} --parent app-other"),
    Step::new("repair reopen", "repair reopen --campaign {campaign}")
        .after(|it| it.sh("bd update {campaign} --status closed")),
    Step::new("repair resync", "repair resync --campaign {campaign} --reason forged")
        .after(|it| it.sh("bd update {campaign} --set-metadata pipeline.stage=review")),
    Step::new("repair repin", "repair repin --campaign {campaign}").after(change_manifest),
    Step::new("repair reapprove", "repair reapprove --campaign {campaign} --reason edited")
        .after(|it| it.edit("{brief}", |text| text + "\nOne more question.\n")),
    Step::new("repair relink", "repair relink --campaign {campaign} --brief working/grills/{name}-moved.md")
        .after(|it| it.sh("mv {brief} working/grills/{name}-moved.md")),
    Step::new("repair withdraw", "repair withdraw --campaign {campaign} --reason dropped"),
    Step::new("repair redraft", "repair redraft --brief {brief}")
        .after(|it| it.write("{brief}", &it.brief.text("approved"))),
    Step::new("setup", "setup").after(|it| it.sh("rm -rf .agents .claude .codex")),
    Step::new("setup --check", "setup --check"),
];

pub fn run(bench: &Bench) -> Result<()> {
    let project = bench.project()?;
    walk(&project, "a small repository", steps::enter, bench.rounds(3))?;
    walk(
        &project,
        &format!("a campaign with {LONG_TRAIL} audit records"),
        enter_with_long_trail,
        bench.rounds(2),
    )?;

    let (large, files) = (bench.project()?, bench.size(10_000));
    add_code(&large, files)?;
    walk(&large, &format!("a repository of {} files", thousands(files)), steps::enter, bench.rounds(3))?;

    project.sh("bd create --id app-other --type epic 'Another epic'")?;
    let rounds = bench.rounds(2);
    let timings = steps::measure(&project, steps::enter, REPAIRS, rounds)?;
    let rows = REPAIRS.iter().zip(&timings).map(|(step, timings)| step.row(timings));
    table::print(&format!("Repairs and setup (rounds: {rounds})"), "These have no targets.", rows);
    Ok(())
}

fn walk(project: &Project, input: &str, prepare: Chore, rounds: usize) -> Result<()> {
    let timings = steps::measure(project, prepare, WALK, rounds)?;
    let rows = WALK.iter().zip(&timings).map(|(step, timings)| {
        let worktree = timings.median(|trace| trace.time_in(Helper::Worktree));
        step.row(timings)
            .cell("Worktree", if worktree.is_zero() { String::new() } else { milliseconds(worktree) })
            .target("time", timings.own() < MAX_OWN)
    });
    table::print(&format!("Stages, {input} (rounds: {rounds})"), TARGETS, rows);
    Ok(())
}

/// As if a person had approved draft after draft of the plan.
fn enter_with_long_trail(subject: &Subject<'_>) -> Result<()> {
    steps::enter(subject)?;
    steps::take(&[APPROVE.after(write_early_plan)], subject)?;
    let shown = subject.ask("bd show --json {campaign}")?;
    let approval =
        shown[0]["metadata"]["pipeline.audit.0002"].as_str().context("no approval was recorded")?;
    let copies =
        (3..=LONG_TRAIL).map(|number| format!("--set-metadata=pipeline.audit.{number:04}={approval}"));
    subject.project.command("bd").args(["update", &subject.fill("{campaign}")]).args(copies).run().map(drop)
}

fn write_early_plan(subject: &Subject<'_>) -> Result<()> {
    steps::write_plan(subject)?;
    subject.edit("{folder}/prp.md", |plan| plan + "To be continued.\n")
}

fn change_manifest(subject: &Subject<'_>) -> Result<()> {
    subject.write(
        MANIFEST_PATH,
        &MANIFEST.replace("max_rounds: 3", &format!("max_rounds: {}", 4 + subject.number)),
    )
}

fn add_code(project: &Project, files: usize) -> Result<()> {
    let mut words = Words::new(files);
    for number in 0..files {
        project.write(&format!("src/part-{}/file-{number}.txt", number / 25), &words.phrase(200))?;
    }
    project.commit("Add the code")?;
    // As in a checkout that has settled: git reads in full any file that is as new as the index.
    project.sh("sleep 1; git update-index --really-refresh; git repack -adq").map(drop)
}
