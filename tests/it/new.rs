//! `new`: a campaign from a person's own words.

use crate::run::Project;
use crate::scenario::{App, PRP};

const NEW: &str = "new 'repr of a job: with no #unit crashes'";

fn with_an_epic(app: App) -> App {
    app.policy("epic", &app.epic);
    app
}

/// What the campaign waits for, once `init` has run.
fn blockers_after_init(app: &App, id: &str) -> Vec<String> {
    app.consumer().ok(&format!("init {id}"));
    app.person().ok(&format!("status {id}")).codes_in("blockers").into_iter().map(String::from).collect()
}

#[test]
fn the_words_are_built_and_reviewed_with_no_planner() {
    let project = Project::of(with_an_epic(App::new()));
    project.git(&["config", "--unset", "pipeline-transition.delivery"]);
    let id = project.person().ok(&format!("{NEW} --run"))["campaigns"][0]["campaign"].clone();
    let id = id.as_str().unwrap();
    assert_eq!(project.stages_started(id), ["implement", "review"]);
    assert!(project.prompt(id, "implement-1").contains("repr of a job: with no #unit crashes"));
    assert_eq!(project.person().already_done(NEW)["campaign"], id);

    project.person().ok(&format!("merge {id}"));
    assert_eq!(project.read(format!("{id}.txt")), "work 1\n");
    let message = project.git(&["log", "-1", "--format=%B", "main"]);
    assert_eq!(message, format!("repr of a job: with no #unit crashes\n\nCampaign: {id}"));
    assert_ne!(project.person().ok(NEW)["campaign"], id, "finished work may be asked for again");
    project.person().ok("check");
}

#[test]
fn a_planner_runs_unless_a_persons_own_words_stand() {
    let app = with_an_epic(App::new());
    let unplanned = ["artifact-missing", "approval-required"];
    let asked = app.person().ok("new One --plan");
    assert_eq!(blockers_after_init(&app, &asked.text("campaign")), unplanned);

    let edited = app.person().ok("new Two");
    app.edit(&edited.text("brief"), "Not stated.", "Drop the tests.");
    assert_eq!(app.person().already_done("new Two")["campaign"], edited["campaign"]);
    assert_eq!(blockers_after_init(&app, &edited.text("campaign")), unplanned);

    let taken = app.person().ok("new Three");
    let (id, brief) = (taken.text("campaign"), taken.text("brief"));
    let handoff =
        format!("handoff {id} --decision continue --brief {brief} --parent {} --walk quick", app.epic);
    app.producer().ok(&handoff);
    assert_eq!(blockers_after_init(&app, &id), unplanned);

    let id = app.person().ok("new Four").text("campaign");
    app.write(app.campaign(&id).artifact("prp.md"), PRP);
    assert_eq!(blockers_after_init(&app, &id), ["approval-required"]);
    assert_eq!(app.read(app.campaign(&id).artifact("prp.md")), PRP);
}

#[test]
fn a_rejection_to_the_entry_stage_calls_in_the_planner() {
    let project = Project::of(with_an_epic(App::new()));
    let id = project.person().ok(NEW).text("campaign");
    assert_eq!(blockers_after_init(&project, &id), [""; 0]);
    project.person().ok(&format!("reject {id} --to create-prp -m 'Plan it first.'"));
    project.person().ok(&format!("run {id}"));
    assert_eq!(project.stages_started(&id), ["create-prp"]);
}

#[test]
fn a_bead_becomes_the_campaign_under_its_own_parent() {
    let app = with_an_epic(App::new());
    let parent = app.bead("Jobs", &["--type=epic"]);
    let id =
        app.bead("It crashes", &["--type=bug", "--parent", &parent, "--description=## Scope\n\n- [ ] a"]);
    let reply = app.person().ok(&format!("new --from {id}"));
    assert_eq!((reply.text("campaign"), reply.text("parent")), (id.clone(), parent));
    assert!(app.read(reply.text("brief")).contains("It crashes\n\n## Scope\n\n- [ ] a"));
    app.person().already_done(&format!("new --from {id}"));
    assert_eq!(blockers_after_init(&app, &id), [""; 0]);

    let other = app.initialized();
    assert_eq!(app.person().already_done(&format!("new --from {other}")).text("campaign"), other);
}

#[test]
fn a_text_is_the_same_from_stdin_and_with_any_line_ends() {
    let app = with_an_epic(App::new());
    app.person().follow(r"printf '\357\273\277# Crash\r\n\r\nOn start.\r\n' | pipeline-transition new -F -");
    let reply = app.person().already_done("new '# Crash\n\nOn start.'");
    assert_eq!(app.show(&reply.text("campaign"))["title"], "Crash");
}

#[test]
fn a_refusal_writes_nothing() {
    let app = App::new();
    let person = app.person();
    assert_eq!(
        person.refused(NEW, &["parent-missing"]).fix("parent-missing"),
        "pipeline-transition setup --accept"
    );
    let task = app.bead("A task", &[]);
    let refusal = person.refused(&format!("{NEW} --parent {task}"), &["parent-invalid"]);
    assert!(refusal.fix("parent-invalid").contains("--parent EPIC"), "{refusal}");

    app.policy("epic", &app.epic);
    app.session("agent").refused(NEW, &["person-required"]);
    app.write("long.md", "a".repeat(65 << 10));
    for (flags, code) in [
        ("' \n'", "text-invalid"),
        ("-F -", "text-invalid"),
        ("-F long.md", "file-too-large"),
        ("--from app-zzzzzz", "bead-not-found"),
        ("Fix --walk brisk", "walk-unknown"),
        (&format!("Fix --after {task}"), "dependency-invalid"),
    ] {
        person.refused(&format!("new {flags}"), &[code]);
    }
    person.inert("new", 2, &["usage"]);
    assert_eq!(person.inert(&format!("{NEW} --run --dry-run"), 0, &[])["changed"], false);
}

#[test]
fn a_person_hands_off_with_no_session_and_is_pointed_to_run() {
    let app = App::new();
    let handoff = format!("pipeline-transition {}", app.handoff("continue", "--create"));
    let printed = app.person().follow(&handoff);
    let id = app.person().already_done(&app.handoff("continue", "--create")).text("campaign");
    assert!(printed.ends_with(&format!("pipeline-transition run {id}\n")), "{printed}");
    app.person().env("GEMINI_CLI", "1").refused(&app.handoff("park", &id), &["session-missing"]);
}
