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
