//! Each command's own cost: all of its time but `bd`'s and git's checkouts. `run` and the guard have their own sections.

use Step::{Product, Shell, Timed};
use anyhow::Result;

use super::inputs::{CONTINUE, Campaign, ENTRY_CONTEXT, INIT, SMALL_BRIEF};
use super::measure::{Trace, is_bd, is_checkout, median};
use super::run::install_agent;
use super::{Bench, Goal};
use crate::project::Project;

const MAX_OWN_MS: f64 = 100.0;

const FORMATS: [&str; 2] = ["", " --json"];

/// Each is a template for [`Campaign::fill`].
enum Step {
    /// The name of a row, and the product's arguments.
    Timed(&'static str, &'static str),
    /// Arguments for a run that is not timed.
    Product(&'static str),
    Shell(&'static str),
}

const APPROVE: &str = "approve {campaign} --stage create-prp";
const LEAVE_PLAN: &str = "advance {campaign} --from create-prp --session-id planner";
const VERIFY: &str = "advance {campaign} --from implement --session-id builder";
const JUDGE: &str = "advance {campaign} --from review --verdict {folder}/verdict.json --session-id reviewer";

const WRITE_PLAN: Step = Shell(
    r"mkdir -p {folder}; printf '## %s\n\nDone.\n\n' Summary Changes Validation Tasks >{folder}/prp.md",
);
/// No agent commits within a second of the checkout. Git would then go on reading every file in full.
const COMMIT_CODE: Step =
    Shell("sleep 1; cd {worktree}; echo more >>{name}.txt; git add {name}.txt; git commit -m More");
const WRITE_REVIEW: Step = Shell(
    r###"visit=$(pipeline-transition context {campaign} --json | jq .visit)
       printf "## %s\n\nVisit $visit.\n\n" 'What changed' Assumptions 'Needs attention' >{folder}/review.md
       jq -n "{visit: $visit, verdict: \"approved\", findings: []}" >{folder}/verdict.json"###,
);
const MOVE_BASE: Step = Shell("echo {name} >>base.txt; git add base.txt; git commit -m 'Move the base'");

/// Each starts from a new draft.
const STORIES: &[&[Step]] = &[TO_DONE, MERGED_BY_HAND, FROM_WORDS, TAKEN_AS_IS, CANCELLED, REPAIRED];

const TO_DONE: &[Step] = &[
    Timed("`discover`", "discover --brief {brief}"),
    Timed("`handoff`, continue", CONTINUE),
    Timed("`init`", INIT),
    Timed("`entry-context`", ENTRY_CONTEXT),
    WRITE_PLAN,
    Timed("`show`, a plan", "show {campaign}"),
    Timed("`approve`", APPROVE),
    Timed("`advance`, adding the worktree", LEAVE_PLAN),
    Timed("`context`", "context {campaign}"),
    Timed("`ask`", "ask {campaign} -m Which?"),
    Timed("`answer`", "answer {campaign} -m Both."),
    Timed("`pause`", "pause {campaign}"),
    Timed("`resume`", "resume {campaign}"),
    Timed("`status`", "status"),
    Timed("`status --mine`", "status --mine"),
    Timed("`status ID`", "status {campaign}"),
    Timed("`log ID`", "log {campaign}"),
    Timed("`graph`", "graph --campaign {campaign}"),
    Timed("`lint`", "lint"),
    Timed("`check`", "check"),
    COMMIT_CODE,
    Timed("`advance`, with a verifier", VERIFY),
    WRITE_REVIEW,
    Timed("`advance`, with a verdict", JUDGE),
    Timed("`deliver`", "deliver {campaign}"),
    Timed("`reject`", "reject {campaign} -m Again."),
    COMMIT_CODE,
    Product(VERIFY),
    WRITE_REVIEW,
    Product(JUDGE),
    MOVE_BASE,
    Timed("`deliver`, with a moved base", "deliver {campaign}"),
    Timed("`advance`, removing the worktree", "advance {campaign} --from deliver --session-id reviewer"),
];

const MERGED_BY_HAND: &[Step] = &[
    Shell("git config pipeline-transition.delivery none"),
    Product(CONTINUE),
    Product(INIT),
    WRITE_PLAN,
    Product(APPROVE),
    Product(LEAVE_PLAN),
    COMMIT_CODE,
    Product(VERIFY),
    WRITE_REVIEW,
    Product(JUDGE),
    Product("deliver {campaign} --finish"),
    Shell("git config pipeline-transition.delivery local"),
    MOVE_BASE,
    Timed("`merge`, with a moved base", "merge {campaign}"),
];

const FROM_WORDS: &[Step] = &[
    Shell("rm {brief}; git config pipeline-transition.delivery none"),
    Timed("`new`", "new 'Fix {name}' --parent {parent}"),
    Timed("`run --dry-run`", "run {campaign} --dry-run"),
    Product("run {campaign}"),
    Timed("`show`, code", "show {campaign}"),
    Timed("`log --transcript`", "log {campaign} --transcript"),
    Timed("`merge`", "merge {campaign}"),
    Timed("`show`, landed code", "show {campaign}"),
    Timed("`log --since`", "log --since yesterday"),
    Timed("`log`", "log"),
    Shell("git config pipeline-transition.delivery local"),
];

const TAKEN_AS_IS: &[Step] = &[
    Shell("rm {brief}; bd create --parent {parent} 'Fix {name}'; git config core.editor 'echo Again. >>'"),
    Timed("`new --from`", "new --from {campaign}"),
    Product(INIT),
    Product(LEAVE_PLAN),
    COMMIT_CODE,
    Product(VERIFY),
    Timed("`reject --edit`", "reject {campaign} --edit"),
    Shell("cd {worktree}; echo all: >Makefile; git add Makefile; git commit -m More"),
    Product(VERIFY),
    Timed("`approve`, concerns", "approve {campaign}"),
    Timed("`approve --as-is`", "approve {campaign} --as-is"),
    Shell("rm -r {folder}"),
    Timed("`repair restore`", "repair restore --campaign {campaign}"),
    Product("cancel {campaign} -m Unwanted."),
];

const CANCELLED: &[Step] = &[
    Timed(
        "`handoff`, park",
        "handoff --decision park --brief {brief} --parent {parent} --create --session-id one",
    ),
    Timed(
        "`handoff`, resume",
        "handoff --decision continue --brief {brief} --parent {parent} --campaign {campaign} --session-id two",
    ),
    Product(INIT),
    Timed("`cancel`", "cancel {campaign} -m Unwanted."),
];

const REPAIRED: &[Step] = &[
    Product(CONTINUE),
    Product(INIT),
    Shell("bd create --id app-other-{name} --type epic Other"),
    Timed("`repair reparent`", "repair reparent --campaign {campaign} --parent app-other-{name}"),
    Shell("bd update {campaign} --status closed"),
    Timed("`repair reopen`", "repair reopen --campaign {campaign}"),
    Shell("bd update {campaign} --set-metadata pipeline.stage=review"),
    Timed("`repair resync`", "repair resync --campaign {campaign} --reason forged"),
    Shell("sed -i 's/max_rounds: 3/max_rounds: 4/' manifests/pipeline.yaml"),
    Timed("`repair repin`", "repair repin --campaign {campaign}"),
    Shell("echo 'One more question.' >>{brief}"),
    Timed("`repair reapprove`", "repair reapprove --campaign {campaign} --reason edited"),
    Shell("mv {brief} working/grills/{name}-moved.md"),
    Timed("`repair relink`", "repair relink --campaign {campaign} --brief working/grills/{name}-moved.md"),
    Timed("`repair withdraw`", "repair withdraw --campaign {campaign} --reason dropped"),
    Shell("sed 's/^status: draft/status: approved/' working/grills/{name}-moved.md >{brief}"),
    Timed("`repair redraft`", "repair redraft --brief {brief}"),
    Shell("sed 's/^status: draft/status: approved/' {brief} >working/grills/{name}-old.md"),
    Timed("`repair archive`", "repair archive --brief working/grills/{name}-old.md"),
    Timed("`handoff`, abandon", "handoff --decision abandon --brief {brief}"),
    Timed("`setup`", "setup"),
    Timed("`setup --check`", "setup --check"),
    Shell("git config --unset pipeline-transition.epic || true"),
    Timed("`setup --accept`", "setup --accept"),
    Timed("`schema`", "schema manifest"),
    Timed("`completions`", "completions bash"),
    Timed("`man`", "man"),
    Shell("git checkout -- .; git clean -fdq -- . ':!working' ':!.beads' ':!.worktrees'"),
];

/// One run of a timed step.
struct Sample {
    name: &'static str,
    trace: Trace,
}

struct Cost {
    name: &'static str,
    bd_calls: usize,
    /// A sample from each round, for each of [`FORMATS`].
    own: [Vec<f64>; 2],
    /// What git's checkouts add to that.
    checkouts: Vec<f64>,
}

pub fn section(bench: &Bench) -> Result<Vec<Goal>> {
    let (large, description) = bench.large_project()?;
    let (small, large) = (measure(bench, &bench.project()?)?, measure(bench, large)?);

    println!("\n## Own cost of each command, in ms\n");
    println!("| Command | `bd` calls | Text | JSON | Text, {description} | JSON, the same | Its checkouts |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for (small, large) in small.iter().zip(&large) {
        print!("| {} | {} |", small.name, small.bd_calls);
        for own in small.own.iter().chain(&large.own).map(|samples| median(samples)) {
            if own <= MAX_OWN_MS { print!(" {own:.0} |") } else { print!(" **{own:.0}** |") }
        }
        println!(" {:.0} |", median(&large.checkouts));
    }
    Ok(vec![slowest("a small project", &small), slowest(&description, &large)])
}

fn measure(bench: &Bench, project: &Project) -> Result<Vec<Cost>> {
    install_agent(project, 0)?;
    let mut costs = Vec::new();
    for _ in 0..bench.full_or_quick(3, 1) {
        for (format, flag) in FORMATS.into_iter().enumerate() {
            for (row, Sample { name, trace }) in tell_stories(project, flag)?.into_iter().enumerate() {
                if row == costs.len() {
                    let bd_calls = trace.bd_calls();
                    costs.push(Cost { name, bd_calls, own: Default::default(), checkouts: Vec::new() });
                }
                let own = trace.time_outside(|call| is_bd(call) || is_checkout(call));
                costs[row].own[format].push(own);
                costs[row].checkouts.push(trace.time_outside(is_bd) - own);
            }
        }
    }
    Ok(costs)
}

fn tell_stories(project: &Project, flag: &str) -> Result<Vec<Sample>> {
    let mut samples = Vec::new();
    for story in STORIES {
        let campaign = Campaign::draft(project, SMALL_BRIEF)?;
        for step in *story {
            match *step {
                Shell(script) => campaign.sh(script)?,
                Product(args) => campaign.take(&[args])?,
                Timed(name, args) => {
                    samples.push(Sample { name, trace: Trace::of(project, &(campaign.fill(args) + flag))? });
                }
            }
        }
    }
    Ok(samples)
}

fn slowest(input: &str, costs: &[Cost]) -> Goal {
    let (mut slowest, mut most, mut misses) = ("", 0.0, 0);
    for cost in costs {
        let own = median(&cost.own[0]).max(median(&cost.own[1]));
        misses += usize::from(own > MAX_OWN_MS);
        if own > most {
            (slowest, most) = (cost.name, own);
        }
    }
    Goal {
        work: format!("The slowest command's own cost: {input}"),
        measured: format!("{most:.0} ms for {slowest}; {misses} of {} are over the goal", costs.len()),
        target: Some((format!("{MAX_OWN_MS} ms"), misses == 0)),
    }
}
