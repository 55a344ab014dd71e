//! Adding the hooks to settings, and noticing when they may be off.

use serde_json::{Value, json};

use crate::scenario::{App, Caller};

const SETTINGS: &str = ".claude/settings.json";

pub fn hooks(app: &App, path: &str) -> Value {
    serde_json::from_str::<Value>(app.read(path).trim_start_matches('\u{feff}')).unwrap()["hooks"].take()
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
}

#[test]
fn a_key_of_the_wrong_shape_is_named_at_its_line() {
    let app = App::without_tracker();
    for (text, line, cause) in [
        (r#"{"hooks":{"SessionStart":null}}"#, 1, "expected `SessionStart` to be a list, found null"),
        ("\u{feff}{\n\"a\": 1,\n\"hooks\": [\n]\n}", 3, "expected `hooks` to be an object, found [ ]"),
        ("{\"hooks\": {\n\"PreToolUse\": [],\n\"PreToolUse\": []}}", 3, "`PreToolUse` appears twice"),
    ] {
        app.write(SETTINGS, text);
        let reply = app.person().refused("setup", &["settings-invalid"]);
        assert_eq!(reply.says("settings-invalid", cause).problem("settings-invalid")["line"], line);
    }
}

#[test]
fn files_that_both_harnesses_share_take_one_run() {
    let app = App::without_tracker();
    app.sh("mkdir .claude .codex; ln -s ../.claude/settings.json .codex/hooks.json");
    app.sh("ln -s ../.agents/skills .claude/skills");
    app.person().ok("setup");
    app.person().already_done("setup");
    let guarded = hooks(&app, SETTINGS)["PreToolUse"].to_string();
    assert!(guarded.contains("Write") && guarded.contains("apply_patch"), "{guarded}");
    assert!(app.root().join(".codex/hooks.json").is_symlink());
}

#[test]
fn check_says_when_the_hooks_may_be_off() {
    #[track_caller]
    fn assert_warns(caller: &Caller<'_>, causes: &[&str]) {
        let reply = caller.ok("setup --check");
        assert_eq!(reply.codes_in("warnings"), vec!["hooks-may-be-off"; causes.len()], "{reply}");
        for (warning, cause) in reply.list("warnings").iter().zip(causes) {
            assert!(warning["message"].as_str().unwrap().contains(cause), "{cause} in {reply}");
        }
    }
    let app = App::new();
    app.person().ok("setup");
    assert_warns(&app.person(), &["settings.json are not committed", "hooks.json are not committed"]);
    app.sh("git switch -qc side; git add -A; git commit -qm 'Set up'");
    assert_warns(&app.person(), &["not committed on main"; 2]);
    app.sh("git switch -q main; git merge -q side");
    assert_warns(&app.person(), &[]);

    assert_warns(
        &app.person().within("working"),
        &["Claude Code runs no hook if it is started in this folder"],
    );

    app.scratch.shim("codex", "exit 1").unwrap();
    assert_warns(&app.person(), &["Codex runs the hooks only once you trust them"]);
    let approval = |event| {
        format!(
            "[hooks.state.\"{}/.codex/hooks.json:{event}:0:0\"]\ntrusted_hash = \"sha256:0\"\n",
            app.root()
        )
    };
    app.write(
        app.scratch.home().join(".codex/config.toml"),
        approval("session_start") + &approval("pre_tool_use"),
    );
    assert_warns(&app.person(), &[]);
    assert_warns(&app.person().env("CODEX_HOME", app.scratch.outside().as_str()), &["trust"]);

    app.write(app.scratch.home().join(SETTINGS), r#"{"disableAllHooks": true}"#);
    assert_warns(&app.person(), &["sets disableAllHooks"]);
}
