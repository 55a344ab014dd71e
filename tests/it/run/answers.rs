//! `run` takes what a model plainly means.

use pipeline_transition::workspace::{Repo, RunFolder};

use super::Project;

const THREE_TASKS: &str =
    "## Summary\nS.\n## Changes\nC.\n## Validation\nV.\n## Tasks\n- [ ] One\n- [ ] Two\n### [ ] Three\n";

/// Ticks the first open box, and notes it.
const TICK: &str = r#"awk '!done && sub(/\[ \]/, "[x]") { done = 1; $0 = $0 " (done)" } 1' "$folder/prp.md" >"$folder/new"; mv "$folder/new" "$folder/prp.md""#;

fn with_three_tasks(project: &Project, flags: &str) -> String {
    let id = project.planned("search", flags);
    project.write(project.campaign(&id).artifact("prp.md"), THREE_TASKS);
    project.person().ok(&format!("approve {id}"));
    id
}

#[test]
fn a_sloppy_rejection_reaches_the_implementer_and_an_unreadable_one_the_next_reviewer() {
    let project = Project::new();
    let id = project.planned("search", "");
    let sloppy = r#"Here it is:
```json
{"Verdict": "Changes Requested", "summary": "No", "findings": [{"severity": "HIGH", "file": "a.rs", "line": 3, "claim": "It leaks", "evidence": "Run it"},],}
```"#;
    project.script(
        "review-1",
        &format!("review approved; cat >\"$folder/verdict.json\" <<'END'\n{sloppy}\nEND"),
    );
    project.script("review-2", r#"review approved; echo 'Rejected: it still leaks' >"$folder/verdict.json""#);
    project.script("review-3", "true");
    project.script(
        "review-4",
        r#"review approved; sed -i.old 's/## Needs attention/## What needs attention/' "$folder/review.md""#,
    );

    project.runs(&id, "done", "");
    assert_eq!(
        project.stages_started(&id),
        ["implement", "review", "implement", "review", "review", "review"]
    );
    assert!(project.prompt(&id, "implement-2").contains("[high] a.rs:3: It leaks"));
    for occasion in ["review-3", "review-4"] {
        assert!(project.prompt(&id, occasion).contains("Rejected: it still leaks"), "{occasion}");
    }
}

#[test]
fn a_disputed_finding_goes_to_the_reviewer_and_a_second_stand_off_to_the_person() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.script("implement-1", "build");
    project.script("implement", r#"echo "It remembers, see test $n" >"$folder/reply.md""#);
    project.script("review", "review changes_requested");

    project.runs(&id, "needs-person", "question-open");
    assert_eq!(project.stages_started(&id), ["implement", "review", "implement", "review", "implement"]);
    assert!(project.prompt(&id, "review-2").contains("It remembers, see test 2"));
    assert!(!project.prompt(&id, "implement-3").contains("It remembers"));
    assert!(project.person().ok(&format!("status {id}")).to_string().contains("It remembers, see test 3"));

    project.person().ok(&format!("answer {id} -m 'The implementer is right.'"));
    project.script("review", "review approved");
    project.runs(&id, "done", "");
    assert!(project.prompt(&id, "review-3").contains("The implementer is right."));
    assert_eq!(project.git(&["show", &format!("main:{id}.txt")]), "work 1");
}

#[test]
fn a_half_ticked_plan_goes_on_at_no_cost_in_attempts_and_its_notes_need_no_approval() {
    let project = Project::new();
    let id = with_three_tasks(&project, "");
    project.imitate_claude();
    project.policy("max-attempts", "1");
    project.script("implement", &format!("build; {TICK}"));

    project.runs(&id, "done", "");
    assert_eq!(project.stages_started(&id), ["implement", "implement", "implement", "review"]);
    assert!(project.prompt(&id, "implement-3").contains("only 2 of the 3 tasks"));
    assert!(!project.read(project.note("arguments")).contains("--resume"));
}

#[test]
fn a_command_that_does_one_task_and_fails_lands_nothing() {
    for first in [TICK, "true"] {
        let project = Project::new();
        let id = with_three_tasks(&project, "--walk quick");
        project.policy("max-attempts", "1");
        project.script("implement-1", &format!("build; {first}; echo 'Out of tokens'; exit 1"));
        project.script("implement", "build; echo 'Out of tokens'; exit 1");
        project
            .runs(&id, "stopped", "attempts-exhausted")
            .says("attempts-exhausted", "failed: Out of tokens");
        assert!(!project.exists(format!("{id}.txt")));
    }
}

#[test]
fn a_question_in_the_workdir_is_one_and_none_is_not() {
    let project = Project::new();
    let id = project.planned("search", "--walk quick");
    project.script("implement-1", "build; echo 'How many?' >question.md");
    project.script("implement-2", r"build; printf '# Questions\n\nNone.\n' >question.md");
    project.runs(&id, "needs-person", "question-open");
    project.person().ok(&format!("answer {id} -m Twenty"));
    project.runs(&id, "done", "");
    assert!(project.prompt(&id, "implement-2").contains("How many?") && !project.exists("question.md"));
}

#[test]
fn an_answer_at_the_workdirs_root_is_taken_and_never_lands() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.script(
        "implement-1",
        "build; echo 'Keep them all' >request.md; echo Data | tee reply.md >verdict.json",
    );
    project.script("review", r#"review changes_requested; mv "$folder/review.md" ."#);
    project.script("implement-2", "rm reply.md verdict.json; echo Template >request.md");
    project.script("implement-3", "echo 'It remembers.' >reply.md");
    project.script("review-3", r#"review approved; mv "$folder/review.md" "$folder/verdict.json" ."#);

    project.runs(&id, "done", "");
    assert_eq!(project.starts().len(), 6);
    assert!(project.prompt(&id, "review-3").contains("It remembers."));
    let landed = project.git(&["show", "--format=%s", "--name-only", "main"]);
    assert_eq!(landed, format!("Keep them all\n\n{id}.txt\nrequest.md"));
}

#[test]
fn closing_words_and_the_reason_for_a_failure_are_kept() {
    let project = Project::new();
    let id = project.planned("search", "--walk quick");
    project.script("implement-1", "seq 100; echo 'It was done already.'");
    project.runs(&id, "done", "");

    let first = project.records(&id).iter().position(|record| record["operation"] == "attempt").unwrap() + 1;
    let repo = Repo::discover(project.root()).unwrap();
    let account = RunFolder::of(&repo, &id.parse().unwrap()).account(first);
    assert_eq!(account.closing_words, "99\n100\nIt was done already.");
    assert!(account.failure.contains("the code is the same as the base"), "{account:?}");
}

#[test]
fn status_shows_what_the_planner_assumed() {
    let project = Project::new();
    let id = project.hand_off("search", "");
    project.script("create-prp", r#"plan; printf '## Assumptions\nTwenty are enough.\n' >>"$folder/prp.md""#);
    project.runs(&id, "needs-person", "approval-required");
    let status = project.person().output(&format!("status {id}"));
    assert!(
        String::from_utf8_lossy(&status.stdout).contains("It assumes:\n    Twenty are enough."),
        "{status:?}"
    );
}
