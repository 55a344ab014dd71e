//! The second tour: one campaign through every gate of the default manifest.

use anyhow::Result;

use super::Actor::{Agent, Person};
use super::{BRIEF_PATH, Tour};

const FOLDER: &str = "working/campaigns/app-7.1";
const WORKTREE: &str = ".worktrees/app-7.1";

const PLAN: &str = "\
## Summary
Let each person save a query under a name, and look it up again.

## Changes
Add `searches.sh`, with `save` and `query`.

## Validation
`sh test.sh`

## Tasks
- [ ] Save a search and look it up
- [ ] Refuse a 51st
";

const TEST: &str = r#". ./searches.sh
store=$(mktemp)
save urgent 'priority:high is:open'
found=$(query urgent)
[ "$found" = 'priority:high is:open' ] || { echo "FAIL: the query came back as '$found'"; exit 1; }
"#;

const SAVE: &str = r#"save() { echo "$1 $2" >>"$store"; }"#;
const SAVE_UP_TO_50: &str = r#"save() { [ "$(wc -l <"$store")" -lt 50 ] && echo "$1 $2" >>"$store"; }"#;
const QUERY_FIRST_WORD: &str = r#"query() { grep "^$1 " "$store" | cut -d' ' -f2; }"#;
const QUERY: &str = r#"query() { grep "^$1 " "$store" | cut -d' ' -f2-; }"#;

const CHANGES_REQUESTED: &str = r#"{"visit": 4, "verdict": "changes_requested", "findings": [
  {"severity": "high", "claim": "The limit of 50 is not enforced", "evidence": "save never counts", "reproduced": false}]}
"#;
const APPROVED: &str = r#"{"visit": 6, "verdict": "approved", "findings": []}"#;

pub fn show() -> Result<()> {
    let mut tour = Tour::start("From a brief to done")?;
    plan(&mut tour)?;
    implement(&mut tour)?;
    review(&mut tour)?;
    deliver(&mut tour)
}

fn plan(tour: &mut Tour) -> Result<()> {
    tour.scene(
        Person,
        "Commands and permissions live in git config, where a repository's files cannot set them.",
    )
    .runs("git config pipeline-transition.verifier.test 'sh test.sh'")?
    .runs("git config pipeline-transition.delivery local")?;
    tour.scene(Agent("interviewer"), "An interview ends, and its brief becomes a campaign.").runs(
        &format!(
            "pipeline-transition handoff --decision continue --brief {BRIEF_PATH} --parent app-7 --create"
        ),
    )?;
    tour.scene(
        Agent("planner"),
        "A fresh session starts the pipeline and writes the plan. It cannot move on by itself.",
    )
    .runs("pipeline-transition init --campaign app-7.1")?
    .writes(&format!("{FOLDER}/prp.md"), PLAN)?
    .is_refused(&advance("create-prp"))?;
    tour.scene(Person, "A person reads the plan and approves it.")
        .runs("pipeline-transition approve --campaign app-7.1 --stage create-prp")?;
    tour.scene(Agent("planner"), "Now the gate opens, and the campaign gets a branch and a worktree.")
        .runs(&advance("create-prp"))?;
    Ok(())
}

fn implement(tour: &mut Tour) -> Result<()> {
    tour.scene(
        Agent("builder"),
        "The next session writes the code. Its word is not taken: the verifier runs, and fails.",
    )
    .writes(&format!("{WORKTREE}/test.sh"), TEST)?
    .commits([SAVE, QUERY_FIRST_WORD], "Add saved searches")?
    .is_refused(&advance("implement"))?;
    tour.scene(
        Agent("builder"),
        "With the bug fixed, the verifier passes, and the record names the commit that it saw.",
    )
    .commits([SAVE, QUERY], "Keep the whole query")?
    .runs(&advance("implement"))?;
    Ok(())
}

fn review(tour: &mut Tour) -> Result<()> {
    tour.scene(
        Agent("reviewer"),
        "A reviewer finds a decision of the brief that the code ignores, and sends the work back.",
    )
    .judges("The limit of 50 is missing.", CHANGES_REQUESTED)?;
    tour.scene(
        Agent("fixer"),
        "A new session needs no transcript: `context` has the brief, the plan and the findings.",
    )
    .runs("pipeline-transition context --campaign app-7.1")?;
    tour.scene(Agent("fixer"), "It makes the change, and the verifier runs again.")
        .commits([SAVE_UP_TO_50, QUERY], "Refuse a 51st search")?
        .runs(&advance("implement"))?;
    tour.scene(Agent("reviewer"), "This time the verdict is `approved`.").judges("None.", APPROVED)?;
    Ok(())
}

fn deliver(tour: &mut Tour) -> Result<()> {
    tour.scene(Agent("reviewer"), "What was tested and reviewed is delivered, here by fast-forwarding main.")
        .runs("pipeline-transition deliver --campaign app-7.1")?
        .runs(&advance("deliver"))?;
    tour.scene(Person, "The code is on main, and every move is in the audit trail.")
        .runs("git log --oneline --max-count=3 main")?
        .runs("pipeline-transition log --campaign app-7.1")?;
    Ok(())
}

fn advance(from: &str) -> String {
    format!("pipeline-transition advance --campaign app-7.1 --from {from}")
}

impl Tour {
    fn commits(&self, [save, query]: [&str; 2], message: &str) -> Result<&Self> {
        self.writes(&format!("{WORKTREE}/searches.sh"), &format!("{save}\n{query}\n"))?
            .runs(&format!("git -C {WORKTREE} add . && git -C {WORKTREE} commit -qm '{message}'"))
    }

    fn judges(&self, needs_attention: &str, verdict: &str) -> Result<&Self> {
        let review = format!(
            "## What changed\nSearches can be saved and looked up.\n\n\
             ## Assumptions\nA name is one word.\n\n\
             ## Needs attention\n{needs_attention}\n"
        );
        self.writes(&format!("{FOLDER}/review.md"), &review)?
            .writes(&format!("{FOLDER}/verdict.json"), verdict)?
            .runs(&format!("{} --verdict {FOLDER}/verdict.json", advance("review")))
    }
}
