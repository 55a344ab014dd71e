//! What the harnesses do to our commands: sandboxes, cut output and inherited variables.

use xtask::harnesses::Harness;

use crate::freshness::init;
use crate::project::{CODEX_SANDBOX, CODEX_TRUST, History, Project, in_each_harness};
use crate::scenario::PRP;
use crate::session::Session;

in_each_harness!(a_long_plan_reaches_the_model_by_its_path, one_started_from_the_other_gets_a_fix_that_works);

fn a_long_plan_reaches_the_model_by_its_path(project: &Project) {
    let campaign = project.at("create-prp");
    let tasks: String =
        (0..1000).map(|number| format!("- [ ] Carry out step {number:04} of this long plan\n")).collect();
    let plan = campaign.artifact("prp.md");
    project.write(&plan, format!("{PRP}{tasks}"));
    project.person().ok(&campaign.line("approve --stage create-prp"));
    project.consumer().ok(&campaign.advance("create-prp"));
    let context = format!("pipeline-transition {}", campaign.line("context"));

    let shown = project.open("Go on").ok(&format!("{context} | tee printed"));

    assert!(shown.contains(project.read("printed").trim()), "the harness cut it:\n{shown}");
    assert!(shown.contains("Carry out the plan") && shown.contains(&plan), "{shown}");
}

fn one_started_from_the_other_gets_a_fix_that_works(project: &Project) {
    let id = project.continued();
    let outer =
        if project.harness == Harness::Claude { "CODEX_SESSION_ID" } else { "CLAUDE_CODE_SESSION_ID" };
    let mut command = project.command(History::Empty);
    // The hooks saw the outer session begin too.
    command.env(outer, "consumer");
    let mut session = Session::start(project, command, "Go on");

    let refusal = session.refused(&init(&id), "session-missing");
    let (_, fix) = refusal.lines().find_map(|line| line.split_once("fix: ")).expect(&refusal);
    session.ok(fix);

    assert_eq!(project.record(&id, 1)["session"], session.id());
}

#[test]
fn an_error_in_codexs_sandbox_gives_the_flags_that_work() {
    let project = Project::new(Harness::Codex);
    let campaign = project.at("create-prp");
    project.write(campaign.artifact("prp.md"), PRP);
    project.person().ok(&campaign.line("approve --stage create-prp"));
    let advance = format!("pipeline-transition {}", campaign.advance("create-prp"));
    let run_with = |flags: &[&str]| {
        let command = project.command_with(History::Empty, &[flags, &CODEX_TRUST].concat());
        Session::start(&project, command, "Go on").shell(&advance)
    };

    let (default, with_network) = (&CODEX_SANDBOX[..2], &CODEX_SANDBOX[..4]);
    for error in [run_with(default), run_with(with_network)] {
        for expected in ["error[", "Codex's sandbox", "network_access=true", "--add-dir"] {
            assert!(error.contains(expected), "no {expected} in {error}");
        }
    }
    let moved = run_with(&CODEX_SANDBOX);
    assert_eq!(project.stage(&campaign.id).unwrap(), "implement", "{moved}");
}

/// `!` in a prompt runs a command with the session's variables and without the guard.
#[test]
fn approving_in_codexs_own_shell_says_that_it_will_not_do() {
    let project = Project::new(Harness::Codex);
    let campaign = project.at("create-prp");
    project.write(campaign.artifact("prp.md"), PRP);
    let mut session = Session::start(&project, project.command_with(History::Empty, &CODEX_SANDBOX), "Go on");

    let approve = format!("pipeline-transition {}", campaign.line("approve --stage create-prp"));
    let refusal = session.refused(&approve, "person-required");

    assert!(refusal.contains("`!`"), "{refusal}");
}

#[test]
fn claude_codes_sandbox_works_with_the_settings_that_the_docs_give() {
    let project = Project::new(Harness::Claude);
    let campaign = project.at("implement");
    let docs = include_str!("../../docs/agents.md");
    let settings = docs.lines().find(|line| line.starts_with(r#"{"sandbox":"#)).unwrap();
    let mut command = project.command(History::Empty);
    command.args(["--settings", settings]);
    let mut session = Session::start(&project, command, "Go on");

    session.shell("touch ../outside/escaped");
    assert!(!project.exists("../outside/escaped"), "the sandbox is off");
    session.ok(&format!("cd {}", campaign.workdir()));
    for command in ["echo saved >code", "git add --all", "git commit -m Work"] {
        session.ok(command);
    }
    session.ok(&format!("cd {}", project.root()));
    session.ok(&format!("pipeline-transition {}", campaign.advance("implement")));

    assert_eq!(project.stage(&campaign.id).unwrap(), "review");
    let committed = project.git(&["-C", campaign.workdir().as_str(), "show", "--format=", "--name-only"]);
    assert_eq!(committed, "code");
}
