//! The verifier, `prepare`, the base, and git's version.

use serde_json::json;

use crate::scenario::App;

fn policy(app: &App, name: &str) -> String {
    app.sh(&format!("git config pipeline-transition.{name} || echo unset"))
}

#[test]
fn only_a_person_registers_a_verifier() {
    let app = App::new();
    app.git(&["config", "--unset", "pipeline-transition.verifier.test"]);
    assert_eq!(app.session("agent").ok("setup").codes_in("warnings"), ["verifier-unregistered"]);

    let line = "setup --verifier test=old --verifier 'test=-x A=\"b c\"'";
    app.session("agent").refused(line, &["person-required"]);
    let check = app.session("agent").refused(&format!("{line} --check"), &["verifier-unregistered"]);
    app.person().follow(check.fix("verifier-unregistered"));
    assert_eq!(app.git(&["config", "pipeline-transition.verifier.test"]), "-x A=\"b c\"");
    assert_eq!(app.person().already_done(line)["warnings"], json!([]));
    app.person().inert("setup --verifier Test", 2, &["usage"]);
}

#[test]
fn accepting_tries_and_registers_the_proposal_and_an_inbox() {
    let app = App::new();
    app.git(&["config", "--unset", "pipeline-transition.verifier.test"]);
    app.person().refused("setup --accept", &["verifier-unregistered"]);
    app.sh("printf 'test:\\n\\tfalse\\n' >Makefile; git add Makefile; git commit -qm Tests");
    app.session("agent").refused("setup --accept", &["person-required"]);
    let refusal = app.person().refused("setup --accept", &["evidence-failed"]);
    assert!(refusal.fix("evidence-failed").contains("--verifier 'test=make test'"), "{refusal}");
    assert_eq!([policy(&app, "verifier.test"), policy(&app, "epic")], ["unset", "unset"]);

    app.sh("printf 'test:\\n\\ttrue\\n' >Makefile; git commit -qam Fix");
    app.shim_bd(r#""$BD" "$@" && [ "$1" != create ]"#);
    assert_eq!(app.person().run("setup --accept").exit, 4, "bd's reply is lost");
    app.unshim_bd();
    app.person().ok("setup --accept");
    assert_eq!(app.bd(&["list", "--json"]).matches("Inbox").count(), 1);
    let inbox = policy(&app, "epic");
    assert_eq!(
        (policy(&app, "verifier.test"), app.show(&inbox)["title"].clone()),
        ("make test".into(), json!("Inbox"))
    );
    app.person().already_done("setup --accept");
    assert_eq!(app.person().ok("new Fix").text("parent"), inbox);

    // As in a second clone.
    app.git(&["config", "--unset", "pipeline-transition.epic"]);
    app.person().ok("setup --accept");
    assert_eq!(policy(&app, "epic"), inbox);
}

#[test]
fn a_runner_that_would_collect_the_worktrees_gets_the_line_that_stops_it() {
    let app = App::new();
    app.policy("prepare", "true");
    app.write("package.json", r#"{"scripts": {"test": "vitest run"}, "devDependencies": {"vitest": "3"}}"#);
    let reply = app.person().ok("setup");
    app.write("vitest.config.ts", reply.says("setup-missing", "vitest").fix("setup-missing"));
    assert_eq!(app.person().ok("setup")["warnings"], json!([]));
}

#[test]
fn the_commands_that_would_work_are_proposed_and_not_registered() {
    let app = App::new();
    app.git(&["config", "--unset", "pipeline-transition.verifier.test"]);
    app.write("package.json", r#"{"scripts": {"test": "node test.js"}}"#);
    app.write("package-lock.json", "{}");
    let proposed = |code: &str| {
        let reply = app.person().ok("setup");
        assert_eq!(reply.codes_in("warnings"), [code]);
        reply["warnings"][0]["fix"].as_str().unwrap().to_owned()
    };
    let fix = proposed("verifier-unregistered");
    assert_eq!([policy(&app, "verifier.test"), policy(&app, "prepare")], ["unset", "unset"]);
    assert_eq!(
        app.person().refused("setup --try", &["verifier-unregistered"]).fix("verifier-unregistered"),
        fix
    );
    app.session("agent").refused("setup --prepare 'npm ci'", &["person-required"]);
    app.person().follow(&fix);
    assert_eq!(policy(&app, "verifier.test"), "npm run test");
    let prepare = policy(&app, "prepare");
    assert!(prepare.starts_with("npm install"), "{prepare}");

    app.git(&["config", "--unset", "pipeline-transition.prepare"]);
    app.person().follow(&proposed("prepare-unregistered"));
    assert_eq!(app.person().already_done(&format!("setup --prepare '{prepare}'"))["warnings"], json!([]));
    app.person().inert("setup --prepare ' '", 2, &["usage"]);
}

#[test]
fn a_trial_runs_on_a_clean_checkout_of_the_base_and_registers_only_what_passes() {
    let app = App::new();
    app.sh("echo deps >.gitignore; touch committed; git add .gitignore committed; git commit -qm Ignore");
    app.sh("touch deps; git switch -qc side; git rm -q committed; git commit -qm Break");
    let line = "setup --try --verifier 'test=test -f committed && test -f deps'";
    app.person().refused(line, &["evidence-failed"]);
    app.git(&["config", "pipeline-transition.base", "main"]);
    app.person().refused(line, &["evidence-failed"]);
    app.person().refused(&format!("{line} --prepare false"), &["prepare-failed"]);
    assert_eq!([policy(&app, "verifier.test"), policy(&app, "prepare")], ["true", "unset"]);

    let said = app.person().follow(&format!("pipeline-transition {line} --prepare 'touch deps'"));
    assert!(said.contains("Passed on a clean checkout of main: prepare, verifier test."), "{said}");
    app.session("agent").already_done("setup --try");
}

#[test]
fn the_base_is_registered_once_and_said() {
    let app = App::without_tracker();
    let registered = || {
        app.sh("git config --unset pipeline-transition.base || true");
        let said = app.person().follow("pipeline-transition setup");
        (
            policy(&app, "base"),
            said.split("Campaigns will start from ")
                .nth(1)
                .map(|it| it.split(';').next().unwrap().to_owned()),
        )
    };
    app.sh("git commit -q --allow-empty -m More; git switch -q --detach");
    assert_eq!(registered(), ("unset".into(), None));
    app.sh("git switch -qc side");
    assert_eq!(registered(), ("side".into(), Some("side, the branch that is checked out".into())));

    app.sh("git remote add origin .; git fetch -q; git remote set-head origin main");
    app.person().already_done("setup");
    assert_eq!(registered(), ("main".into(), Some("main, the default branch of origin".into())));
}

#[test]
fn an_old_git_fails_the_check() {
    let app = App::new();
    let git = app.sh("command -v git");
    let script =
        format!(r#"case " $* " in *" version "*) echo git version 2.35.1 ;; *) exec {git} "$@" ;; esac"#);
    app.scratch.shim("git", &script).unwrap();
    assert_eq!(app.person().ok("setup").codes_in("warnings"), ["git-too-old"]);
    app.person().refused("setup --check", &["git-too-old"]).says("git-too-old", "found 2.35.1");
}
