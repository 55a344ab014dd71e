//! `setup`.

mod hooks;
mod policy;
mod skills;

use pipeline_transition::model::manifest;
use serde_json::json;

use crate::scenario::{App, MANIFEST, draft};

const SKILL: &str = ".claude/skills/grill-me/SKILL.md";

#[test]
fn one_run_is_all_that_a_repository_needs() {
    let app = App::new();
    app.sh("rm -r manifests working");
    let missing =
        app.person().refused("setup --check", &[&["manifest-missing"][..], &["setup-missing"; 11]].concat());
    assert_eq!(app.person().inert("setup --dry-run", 0, &[]).list("steps").len(), 13);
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
        hooks::hooks(&app, ".codex/hooks.json"),
        json!({"SessionStart": group("startup|clear", "session-start"), "PreToolUse": group("Bash|apply_patch", "guard")})
    );

    app.sh("git add -A; git commit -qm 'Set up'");
    assert_eq!(app.person().inert("setup --check", 0, &[])["warnings"], json!([]));
    app.person().already_done("setup");
}

#[test]
fn setup_is_the_fix_when_init_finds_no_manifest() {
    let app = App::new();
    app.sh("rm -r manifests");
    let init = format!("init --campaign {}", app.continued());
    app.consumer().follow(app.consumer().refused(&init, &["manifest-missing"]).fix("manifest-missing"));
    // The hooks did not see that session begin.
    app.consumer().refused(&init, &["session-not-fresh"]);
    app.person().ok(&format!("{init} --session-id next"));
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
fn a_key_that_run_would_refuse_is_a_warning() {
    let app = App::new();
    app.policy("max-attempt", "2");
    let reply = app.person().ok("setup");
    assert_eq!(reply["warnings"][0]["code"], "policy-invalid");
    assert!(reply["warnings"][0]["message"].as_str().unwrap().ends_with("the nearest is max-attempts"));
}

#[test]
fn only_the_chosen_agent_is_set_up() {
    let app = App::without_tracker();
    let reply = app.person().run("setup --check --agent codex");
    app.person().follow(reply.fix("setup-missing"));
    assert!(app.exists(".codex/hooks.json") && app.exists(".agents/skills") && !app.exists(".claude"));
}

#[test]
fn check_reports_what_setup_cannot_fix() {
    let app = App::without_tracker();
    app.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    app.write(MANIFEST, "entry_stage: create-prp\ncolour: blue\n");
    app.sh(&format!("rm '{}/pipeline-transition'", app.scratch.bin()));

    let faults = ["hooks-disabled", "manifest-invalid", "program-missing", "bd-missing"];
    assert_eq!(app.person().ok("setup").codes_in("warnings"), faults);
    app.person().inert("setup --check", 3, &faults);
}

#[test]
fn a_run_that_stops_half_way_is_finished_by_the_next() {
    let app = App::without_tracker();
    // Where the new file is written before it is renamed.
    app.sh("mkdir -p .codex/.hooks.json.tmp");
    assert_eq!(app.person().run("setup").codes(), ["interrupted", "io"]);
    app.sh("rmdir .codex/.hooks.json.tmp");
    assert_eq!(app.person().ok("setup --dry-run")["steps"][0], "write .codex/hooks.json");
    app.person().ok("setup");
    app.person().already_done("setup");
}

#[test]
fn agents_md_gains_one_section_and_keeps_the_rest() {
    let app = App::without_tracker();
    for (theirs, joint) in [("", ""), ("# Rules\n\nPush.\n", "\n"), ("\u{feff}# Rules\r\nPush.", "\r\n\r\n")]
    {
        app.write("AGENTS.md", theirs);
        app.person().ok("setup");
        let text = app.read("AGENTS.md");
        assert!(text.starts_with(&format!("{theirs}{joint}<!-- pipeline-transition")), "{text:?}");
        assert_eq!(text.matches('\r').count(), if theirs.contains('\r') { text.lines().count() } else { 0 });
        app.edit("AGENTS.md", "Never push", "Do not push");
        app.person().already_done("setup");
    }
    app.write("AGENTS.md", "Push.\n");
    app.person()
        .inert("setup --check", 3, &["setup-missing", "bd-missing"])
        .says("setup-missing", "AGENTS.md");

    app.sh("mv AGENTS.md CLAUDE.md; ln -s CLAUDE.md AGENTS.md");
    app.person().ok("setup");
    assert!(app.read("CLAUDE.md").contains("Never push") && app.root().join("AGENTS.md").is_symlink());
}

#[test]
fn a_file_in_place_of_a_folder_is_named_before_anything_is_written() {
    let app = App::without_tracker();
    for file in [".claude/skills", ".agents/skills/grill-me", ".codex"] {
        app.write(file, "../elsewhere");
        let reply = app.person().refused("setup", &["file-not-regular"]);
        assert_eq!(reply.problem("file-not-regular")["file"], file);
        app.sh(&format!("rm {file}"));
    }
}

#[test]
fn a_link_out_of_the_repository_is_not_written_through_and_the_rest_is_installed() {
    for link in [".claude/skills", ".codex", "AGENTS.md"] {
        let app = App::without_tracker();
        let elsewhere = app.scratch.outside().join("elsewhere");
        app.sh(&format!("mkdir .claude; ln -s '{elsewhere}' {link}"));
        let reply = app.person().ok("setup");
        assert_eq!(reply.codes_in("warnings"), ["path-unsafe", "bd-missing"]);
        assert!(reply["warnings"][0]["message"].as_str().unwrap().starts_with(&format!("{link} is a link")));
        assert!(app.exists(".claude/settings.json") && app.exists(".agents/skills") && !elsewhere.exists());
        app.person().inert("setup --check", 3, &["path-unsafe", "bd-missing"]);
    }
}
