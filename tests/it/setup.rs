//! `setup`.

use pipeline_transition::harness::Skill;
use pipeline_transition::model::manifest;
use serde_json::{Value, json};

use crate::scenario::{App, MANIFEST, draft};

const SETTINGS: &str = ".claude/settings.json";
const SKILL: &str = ".claude/skills/grill-me/SKILL.md";

fn hooks(app: &App, path: &str) -> Value {
    serde_json::from_str::<Value>(app.read(path).trim_start_matches('\u{feff}')).unwrap()["hooks"].take()
}

#[test]
fn one_run_is_all_that_a_repository_needs() {
    let app = App::new();
    app.sh("rm -r manifests working");
    let missing =
        app.person().refused("setup --check", &[&["manifest-missing"][..], &["setup-missing"; 10]].concat());
    assert_eq!(app.person().inert("setup --dry-run", 0, &[]).list("steps").len(), 11);
    assert!(!app.exists(".git/pipeline-transition"));

    app.session("agent").follow(missing.fix("manifest-missing"));
    assert_eq!(app.read(MANIFEST), manifest::DEFAULT);
    assert!(app.exists("working/grills") && app.exists(".git/pipeline-transition/lock"));
    assert_eq!(app.read(SKILL), app.read(".agents/skills/grill-me/SKILL.md"));
    let group = |matcher, hook| {
        let command = format!("pipeline-transition hook {hook}");
        json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command, "timeout": 30}]}])
    };
    assert_eq!(
        hooks(&app, ".codex/hooks.json"),
        json!({"SessionStart": group("startup|clear", "session-start"), "PreToolUse": group("Bash|apply_patch", "guard")})
    );

    assert_eq!(app.person().inert("setup --check", 0, &[])["warnings"], json!([]));
    app.person().already_done("setup");
}

#[test]
fn setup_is_the_fix_when_init_finds_no_manifest() {
    let app = App::new();
    app.sh("rm -r manifests");
    let init = format!("init --campaign {}", app.continued());
    app.consumer().follow(app.consumer().refused(&init, &["manifest-missing"]).fix("manifest-missing"));
    app.consumer().ok(&init);
}

#[test]
fn a_new_manifest_lists_the_projects_that_hold_briefs() {
    let app = App::without_tracker();
    app.sh("rm -r manifests");
    for path in
        ["build/a.md", "apps/[web]/build/specs/b.md", "node_modules/x/build/c.md", "old/build/archive/d.md"]
    {
        app.write(path, draft(path));
    }
    app.write("docs/build/index.md", "# Not a brief\n");
    app.person().ok("setup");
    assert!(app.read(MANIFEST).contains(r#"projects: [".", "apps/[[]web[]]"] #"#), "{}", app.read(MANIFEST));
    app.person().ok("lint build/a.md apps/[web]/build/specs/b.md");
}

#[test]
fn only_the_chosen_agent_is_set_up() {
    let app = App::without_tracker();
    let reply = app.person().run("setup --check --agent codex");
    app.person().follow(reply.fix("setup-missing"));
    assert!(app.exists(".codex/hooks.json") && app.exists(".agents/skills") && !app.exists(".claude"));
}

#[test]
fn settings_keep_every_byte_that_was_there() {
    let theirs = "{\n\t\"z\": 1.50,\n\t\"hooks\": {\n\t\t\"PreToolUse\": [\n\t\t\t{\"matcher\": \"Bash\", \"hooks\": []}\n\t\t]\n\t},\n\t\"a\": [\"caf\\u00e9\", 12345678901234567890123]\n}";
    for text in [theirs.to_owned(), format!("\u{feff}{}\r\n", theirs.replace('\n', "\r\n")), String::new()] {
        let app = App::without_tracker();
        app.write(SETTINGS, &text);
        app.person().ok("setup --agent claude");

        let merged = app.read(SETTINGS);
        let mut kept = merged.bytes();
        assert!(text.bytes().all(|byte| kept.any(|it| it == byte)), "{merged}");
        assert_eq!(
            merged.matches("\r\n").count(),
            if text.contains('\r') { merged.lines().count() } else { 0 }
        );
        let ours = hooks(&app, SETTINGS)["PreToolUse"].as_array().unwrap().last().unwrap().clone();
        assert_eq!(ours["hooks"][0]["command"], "pipeline-transition hook guard");
        app.person().already_done("setup --agent claude");
    }
}

#[test]
fn a_hook_that_the_user_adapted_is_kept_and_only_its_gaps_are_filled() {
    let app = App::without_tracker();
    let handler = json!({"type": "command", "command": "\"$HOME/my tools/pipeline-transition\" hook guard"});
    let theirs = json!({"matcher": "Bash|.*Edit|Write", "hooks": [handler]});
    app.write(SETTINGS, json!({"hooks": {"PreToolUse": [theirs]}}).to_string());
    app.person().ok("setup");
    let groups = &hooks(&app, SETTINGS)["PreToolUse"];
    assert_eq!([&groups[0], &groups[1]["matcher"]], [&theirs, &json!("PowerShell|Monitor")]);
}

#[test]
fn settings_that_cannot_be_merged_are_refused_and_nothing_is_written() {
    let app = App::without_tracker();
    let deep = "[".repeat(100_000);
    for text in [
        "{\n  \"a\": 1,\n}",
        "// mine\n{}",
        "[]",
        r#"{"hooks": []}"#,
        r#"{"hooks": {"PreToolUse": {}}}"#,
        r#"{"hooks": {}, "hooks": {}}"#,
        &deep,
    ] {
        app.write(SETTINGS, text);
        assert_eq!(
            app.person().refused("setup", &["settings-invalid"]).problem("settings-invalid")["file"],
            SETTINGS
        );
    }
    app.sh(&format!("rm -r .claude; ln -s '{}' .codex", app.scratch.outside()));
    app.person().refused("setup", &["path-unsafe"]);
}

#[test]
fn an_old_skill_is_updated_and_an_edited_one_is_kept() {
    let app = App::new();
    app.person().ok("setup");
    let current = app.read(SKILL);

    app.write(
        SKILL,
        Skill { name: "grill-me", text: "An earlier release.\n" }.sealed().replace('\n', "\r\n"),
    );
    app.person().follow(app.person().refused("setup --check", &["setup-outdated"]).fix("setup-outdated"));
    assert_eq!(app.read(SKILL), current);

    for edited in
        [current.replace("one question", "two questions"), current.clone() + "More.\n", "Mine.".to_owned()]
    {
        app.write(SKILL, edited);
        assert_eq!(app.person().already_done("setup").codes_in("warnings"), ["skill-edited"]);
    }
}

#[test]
fn check_reports_what_setup_cannot_mend() {
    let app = App::without_tracker();
    app.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    app.write(MANIFEST, "entry_stage: create-prp\ncolour: blue\n");
    app.sh(&format!("rm '{}/pipeline-transition'", app.scratch.bin()));

    let faults = ["hooks-disabled", "manifest-invalid", "program-missing", "bd-missing"];
    assert_eq!(app.person().ok("setup").codes_in("warnings"), faults);
    app.person().inert("setup --check", 3, &faults);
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
fn a_run_that_stops_half_way_is_finished_by_the_next() {
    let app = App::without_tracker();
    app.write(".codex", "in the way");
    assert_eq!(app.person().run("setup").codes(), ["interrupted", "io"]);
    app.sh("rm .codex");
    assert_eq!(app.person().ok("setup --dry-run")["steps"], json!(["write .codex/hooks.json"]));
}
