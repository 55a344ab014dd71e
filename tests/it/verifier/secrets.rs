//! No known secret leaves us.

use crate::run::Project;
use crate::scenario::App;

const IN_VARIABLE: &str = "made-up-token-0123456789";
const IN_FILE: &str = "made-up-password-0123456789";
const IN_BASE: &str = "sample-key-0123456789";

fn with_secrets(app: &App) {
    app.write(".env", format!("DB_URL=postgres://me:{IN_FILE}@db/app\nSAMPLE_KEY={IN_BASE}\n"));
    app.write("sample.txt", IN_BASE);
    app.sh("echo .env | tee -a .gitignore >.worktreeinclude; git add .gitignore sample.txt; git commit -qm Sample");
}

#[track_caller]
fn assert_masked(text: &str) {
    assert!(text.contains("***") && !text.contains("made-up"), "{text}");
}

#[test]
fn what_a_test_prints_or_an_agent_quotes_is_masked_in_prompts_output_and_the_bead() {
    let project = Project::new();
    with_secrets(&project);
    project.policy("sandbox.env", "GH_TOKEN");
    project.policy("verifier.test", "echo token $GH_TOKEN; cat .env; ! ls app-*.txt");
    project.script("implement-1", "build");
    project.script("implement-2", r#"echo "$GH_TOKEN"; ask "Is $GH_TOKEN right for $(head -n 1 .env)?""#);
    let id = project.planned("search", "--walk quick");
    let person = project.person().env("GH_TOKEN", IN_VARIABLE);

    let output = person.output(&format!("run {id}"));
    assert_masked(&String::from_utf8([output.stdout, output.stderr].concat()).unwrap());
    let prompt = project.prompt(&id, "implement-2");
    assert_masked(&prompt);
    assert!(prompt.contains(IN_BASE), "{prompt}");
    person.ok(&format!("answer {id} -m {IN_VARIABLE}"));
    assert_masked(&project.show(&id).to_string());
    person.ok(&format!("context {id}"));
}

#[test]
fn a_secret_in_a_long_question_is_masked_when_it_is_shown() {
    let project = Project::new();
    with_secrets(&project);
    let id = project.planned("search", "--walk quick");
    project.script("implement-1", r#"ask "$(head -n 1 .env) $(seq 300)""#);
    project.person().run(&format!("run {id}"));
    for line in [format!("log {id}"), format!("status {id} --json")] {
        assert_masked(&String::from_utf8(project.person().output(&line).stdout).unwrap());
    }
}

#[test]
fn a_transcript_a_pager_and_a_trace_have_no_secret_or_part_of_one() {
    let project = Project::new();
    with_secrets(&project);
    project.policy("delivery", "none");
    project.policy("verifier.test", &format!(": {} {IN_VARIABLE} {IN_FILE}", "x".repeat(450)));
    // The first is written in two parts, and the others where a line is cut, or with no end.
    let prints = r#"printf made-up-token; sleep 0.2; echo -0123456789; cat sample.txt; echo
        for width in $(seq 150 10 310); do printf "%0${width}d%s\n" 0 $GH_TOKEN; done
        head -n 1 .env | tee -a "$folder/review.md" >&2; printf '%020000d%s' 0 $GH_TOKEN"#;
    project.script("review", &format!("review approved; {prints}"));
    let id = project.planned("search", "");
    let person = project.person().env("GH_TOKEN", IN_VARIABLE);

    let traced = String::from_utf8(person.output(&format!("run {id} -v")).stderr).unwrap();
    assert!(traced.contains("x *** ***"), "{traced}");
    assert_masked(&traced);
    let stored = project.sh(&format!("cat .git/pipeline-transition/runs/{id}/attempt-*"));
    assert_masked(&stored);
    assert!(stored.contains(IN_BASE) && stored.contains(&format!("{}***", "0".repeat(8000))), "{stored}");
    let paged = person.env("GIT_PAGER", "sed s/^/paged/").on_a_terminal(&format!("show {id}"), 100);
    assert!(paged.starts_with("paged"), "{paged}");
    assert_masked(&paged);
}
