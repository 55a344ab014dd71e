//! The walk from entry to `done` with the person's commands, the repairs, and `setup`.

use std::time::Duration;

use anyhow::{Context, Result};
use xtask::Run;

use crate::bench::Bench;
use crate::bench::steps::{self, APPROVE, Chore, JUDGE, LEAVE_PLANNING, Step, VERIFY};
use crate::bench::subject::Subject;
use crate::bench::table::{self, Row, milliseconds};
use crate::bench::trace::Helper;
use crate::project::{MANIFEST, MANIFEST_PATH, Project};

const TARGETS: &str = "\
\"Checkout\" is git writing or removing the files of a worktree or the clean checkout, and is not in \"Own\".
Targets: own cost under 25 ms; at most 2 calls for `context`, and 3 for `advance`, or 4 with a verifier.";
const MAX_OWN: Duration = Duration::from_millis(25);

const LONG_TRAIL: usize = 200;

/// From a campaign that has just been initialized to `done`, with every command that a person has.
const WALK: &[Step] = &[
    Step::new("context, at entry", "context {campaign}").within(2),
    APPROVE,
    LEAVE_PLANNING,
    Step::new("context, in a worktree", "context {campaign}").within(2),
    Step::new("ask", "ask {campaign} -m Which?"),
    Step::new("answer", "answer {campaign} -m Both."),
    Step::new("pause", "pause {campaign}"),
    Step::new("resume", "resume {campaign}"),
    Step::new("status, of one", "status {campaign}"),
    Step::new("log", "log {campaign}"),
    VERIFY.named("advance, first verifier run").after(commit_code_and_empty_cache),
    JUDGE,
    Step::new("deliver", "deliver {campaign}"),
    Step::new("reject", "reject {campaign} -m Again."),
    VERIFY.named("advance, later verifier run"),
    JUDGE.named("advance, with a second verdict"),
    Step::new("deliver, with a moved base", "deliver {campaign}").after(move_base),
    Step::new("advance, removing the worktree", "advance {campaign} --from deliver --session-id reviewer")
        .within(3),
];

const CANCEL: Step = Step::new("cancel", "cancel {campaign} -m Unwanted.")
    .after(|it| steps::take(&[APPROVE, LEAVE_PLANNING], it));

const MERGE: Step = Step::new("merge, with a moved base", "merge {campaign}").after(|it| {
    it.sh("git config pipeline-transition.delivery none")?;
    steps::take(steps::SHORTEST_WALK, it)?;
    it.sh("git config pipeline-transition.delivery local")?;
    move_base(it)
});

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

pub fn run(bench: &Bench) -> Result<Vec<Row>> {
    let project = bench.project()?;
    walk(&project, "a small repository", steps::enter, bench.rounds(2))?;
    walk(&project, &format!("a campaign with {LONG_TRAIL} audit records"), enter_with_long_trail, 1)?;
    let (large, description) = bench.large_project()?;
    walk(large, &description, steps::enter, bench.rounds(2))?;

    project.sh("bd create --id app-other --type epic 'Another epic'")?;
    let timings = steps::measure(&project, steps::enter, REPAIRS, 1)?;
    let rows = REPAIRS.iter().zip(&timings).map(|(step, timings)| step.row(timings));
    table::print("Repairs and setup (rounds: 1)", "These have no targets.", rows);
    Ok(Vec::new())
}

fn walk(project: &Project, input: &str, prepare: Chore, rounds: usize) -> Result<()> {
    let mut timings = steps::measure(project, prepare, WALK, rounds)?;
    for step in [MERGE, CANCEL] {
        timings.extend(steps::measure(project, prepare, &[step], 1)?);
    }
    let rows = WALK.iter().chain([&MERGE, &CANCEL]).zip(&timings).map(|(step, timings)| {
        let checkout = timings.median(|trace| trace.time_in(Helper::Checkout));
        step.row(timings)
            .cell("Checkout", if checkout.is_zero() { String::new() } else { milliseconds(checkout) })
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

fn commit_code_and_empty_cache(subject: &Subject<'_>) -> Result<()> {
    steps::commit_code(subject)?;
    subject.sh("rm -rf ~/.cache/pipeline-transition")
}

fn move_base(subject: &Subject<'_>) -> Result<()> {
    subject.sh("echo {name} >base-{name}.txt; git add base-{name}.txt; git commit --message 'Move the base'")
}

fn change_manifest(subject: &Subject<'_>) -> Result<()> {
    subject.write(
        MANIFEST_PATH,
        &MANIFEST.replace("max_rounds: 3", &format!("max_rounds: {}", 4 + subject.number)),
    )
}
