//! From a brief to main.

use serde_json::Value;

use super::Project;

#[test]
fn a_person_approves_the_plan_and_does_nothing_else() {
    let project = Project::new();
    project.policy("verifier.test", "! grep -rn 'bro[k]en' --include='*.txt' .");
    project.policy("attention", &format!("cat >>'{}'", project.note("told")));
    project.script("implement-1", "echo broken >search.txt");
    project.script("implement-2", "echo first >search.txt");
    project.script("review-1", "review changes_requested");
    project.script("implement-3", "echo second >search.txt");
    let on_main = format!(
        "cd '{}'; echo theirs >search.txt; git add search.txt; git commit -qm Theirs",
        project.root()
    );
    project.script("review-2", &format!("review approved; echo stray >stray.txt; {on_main}"));
    project.script("implement-4", "grep -q '^<<<<<<<' search.txt && echo both >search.txt");

    let runner = project.spawn("--all --watch");
    runner.says("Watching");
    let id = project.hand_off("search", "");
    runner.says(&format!("{id} needs you: approve working/campaigns/{id}/prp.md\n  Next: "));
    let approved =
        project.person().follow(runner.log().split("Next: ").nth(1).unwrap().lines().next().unwrap());
    assert!(
        approved.ends_with(&format!("pipeline-transition run {id}\n")) && !approved.contains("advance"),
        "{approved}"
    );
    runner.says(&format!("{id} done"));

    assert_eq!(
        (project.git(&["show", "main:search.txt"]), project.exists("stray.txt")),
        ("both".to_owned(), false)
    );
    let stages =
        ["create-prp", "implement", "implement", "review", "implement", "review", "implement", "review"];
    assert_eq!(project.stages_started(&id), stages);
    let mut sessions: Vec<_> = project.starts().into_iter().map(|[_, _, session, _]| session).collect();
    sessions.sort();
    sessions.dedup();
    assert_eq!(sessions.len(), stages.len());

    for (occasion, heard) in [
        ("implement-2", "search.txt:1:broken"),
        ("implement-3", "It forgets"),
        ("implement-4", "conflicts in search.txt"),
    ] {
        let prompt = project.prompt(&id, occasion);
        assert!(prompt.contains(heard) && prompt.contains("Searches get lost."), "{prompt}");
    }
    for occasion in ["create-prp-1", "implement-2", "implement-4", "review-1"] {
        assert!(
            !project.prompt(&id, occasion).contains("pipeline-transition "),
            "{}",
            project.prompt(&id, occasion)
        );
    }
    let set_aside =
        project.git(&["for-each-ref", "--format=%(refname)", "refs/pipeline-transition/campaign"]);
    assert_eq!(project.git(&["show", &format!("{set_aside}:stray.txt")]), "stray");
    let told: Value = serde_json::from_str(&project.read(project.note("told"))).unwrap();
    assert_eq!((&told["campaign"], &told["code"]), (&id.as_str().into(), &"approval-required".into()));
    assert!(!runner.log().contains('\x1b'), "{}", runner.log());
    project.person().ok("check");
}

#[test]
fn an_agent_hears_which_test_the_moved_base_breaks() {
    let project = Project::new();
    project.policy("verifier.test", "! { test -e ours.txt && grep 'clash[e]s' theirs.txt; }");
    let id = project.planned("search", "--walk quick");
    let on_main = format!(
        "cd '{}'; echo It clashes >theirs.txt; git add theirs.txt; git commit -qm Theirs",
        project.root()
    );
    project.script("implement-1", &format!("echo ours >ours.txt; {on_main}"));
    project.script("implement-2", "echo It fits >theirs.txt");

    project.runs(&id, "done", "");
    let prompt = project.prompt(&id, "implement-2");
    assert!(prompt.contains("It clashes") && !prompt.contains("pipeline-transition "), "{prompt}");
    assert_eq!(project.git(&["show", "main:theirs.txt"]), "It fits");
}

#[test]
fn a_question_or_a_rejection_waits_for_the_person_and_costs_no_attempt() {
    let project = Project::new();
    let id = project.hand_off("search", "");
    project.policy("max-attempts", "1");
    project.policy("attention", &format!("cat >>'{}'", project.note("told")));
    project.script("create-prp-1", r#"plan; printf '\033[1mHow\r\nmany…\0?' >"$folder/question.md""#);

    for _ in 0..2 {
        let reply = project.runs(&id, "needs-person", "question-open");
        assert_eq!((reply.exit, &reply["campaigns"][0]["attempts"]), (0, &0.into()));
    }
    project.person().ok(&format!("answer {id} -m 'Twenty.'"));
    project.runs("", "needs-person", "approval-required");
    let prompt = project.prompt(&id, "create-prp-2");
    assert!(prompt.contains("\nHow\nmany…?") && prompt.contains("Twenty."), "{prompt}");

    project.person().ok(&format!("reject {id} -m 'Plan the export too.'"));
    project.runs(&id, "needs-person", "approval-required");
    assert!(project.prompt(&id, "create-prp-3").contains("Plan the export too."));
    assert_eq!(project.endings(&id), ["asked", "finished", "finished"]);
    assert_eq!(project.read(project.note("told")).lines().count(), 3);
}

#[test]
fn only_what_this_attempt_wrote_counts_and_no_hook_of_its_making_runs() {
    let project = Project::new();
    let id = project.planned("search", "");
    let trap = format!(
        "mkdir hooks; printf '#!/bin/sh\\ntouch {}\\n' >hooks/post-commit; chmod +x hooks/*",
        project.note("ran")
    );
    project.git(&["config", "core.hooksPath", "hooks"]);
    // The builder guesses the next visit's number, and approves its own work.
    let forge = r#"review approved; sed -i.old "s/\"visit\":[0-9]*/\"visit\":$(($(field visit) + 3))/" "$folder/verdict.json""#;
    project.script("implement", &format!("build; {trap}; {forge}"));
    project.script("review-1", "echo 'Approved. All tests pass.'");

    project.runs(&id, "done", "");
    assert_eq!(project.stages_started(&id), ["implement", "review", "review"]);
    assert!(!project.note("ran").exists());
    let builder = &project.starts()[0][2];
    assert!(project.records(&id).iter().any(|it| it["operation"] == "attempt" && it["session"] == **builder));
}

#[test]
fn publishing_waits_for_the_grant_and_an_agent_words_the_request() {
    let project = Project::new();
    let remote = project.note("remote.git");
    project.sh(&format!(
        "git init -q --bare '{remote}'; git remote add origin '{remote}'; git push -qu origin main"
    ));
    project.policy("delivery", "github-pr");
    let gh = format!(
        r#"case $2 in list) echo '[]' ;; create) echo "$*" >'{}'; echo https://example.com/1 ;; esac"#,
        project.note("gh")
    );
    project.scratch.shim("gh", &gh).unwrap();
    let id = project.planned("search", "--walk quick");
    project.script("implement", r#"work; printf 'Keep searches\n\nThey last.' >"$folder/request.md""#);

    project.runs(&id, "needs-person", "delivery-required");
    assert!(!project.note("gh").exists());
    let reply = project.runs(&format!("{id} --allow-publish"), "done", "");
    assert!(reply["campaigns"][0]["next"].as_str().unwrap().contains("https://example.com/1"), "{reply}");
    assert!(project.read(project.note("gh")).contains("Keep searches"));
    assert_eq!(project.stages_started(&id), ["implement"]);
}

#[test]
fn a_terminal_has_a_live_line_that_leaves_only_the_events_behind() {
    let project = Project::new();
    let id = project.hand_off("search", "");
    let written = project.person().on_a_terminal(&format!("run {id}"), 100);
    assert!(written.contains(&format!("{id}  create-prp  scripted")), "{written}");

    let mut terminal = vt100::Parser::new(40.try_into().unwrap(), 100.try_into().unwrap(), 0);
    terminal.process(written.replace('\n', "\r\n").as_bytes());
    let screen = terminal.screen().contents();
    assert!(screen.lines().next().unwrap().contains(&id) && screen.contains("attempt 1 of"), "{screen}");
    assert!(!screen.contains('─') && !screen.contains("starting"), "{screen}");
}
