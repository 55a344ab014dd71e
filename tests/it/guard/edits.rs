//! Claude Code's `Write` and `Edit`, and Codex's `apply_patch`.

use serde_json::{Value, json};

use super::{APPROVED, Harness, PASS, furnished};
use crate::scenario::{BRIEF, draft};

const SETTINGS: &str = ".claude/settings.json";

#[test]
fn every_editing_tool_gets_the_same_answer() {
    let app = furnished();
    app.write("working/grills/crlf.md", format!("\u{feff}{}", draft("Windows").replace('\n', "\r\n")));
    app.write("notes.md", draft("Elsewhere"));
    let harness = Harness::new(&app, "s-1");
    for (path, old, new, expected) in [
        (BRIEF, "status: draft", "status: approved", "brief-guarded"),
        (BRIEF, "status: draft", "Status: 'APPROVED' # by me", "brief-guarded"),
        ("working/grills/crlf.md", "status: draft", "status: approved", "brief-guarded"),
        (APPROVED, "Keep them.", "Drop them.", "brief-guarded"),
        (APPROVED, "status: approved", "status: done", "brief-guarded"),
        (APPROVED, "status: approved", "status: draft", PASS),
        (BRIEF, "Keep them.", "status: approved", PASS),
        ("notes.md", "status: draft", "status: approved", PASS),
        (".git/config", "test = true", "test = false", "policy-guarded"),
        (".git/config", "bare = false", "bare = no", PASS),
        (SETTINGS, r#""hooks": {"#, r#""model": "large", "hooks": {"#, PASS),
        (SETTINGS, r#""hooks": {"#, r#""disableAllHooks": true, "hooks": {"#, "hooks-guarded"),
        (SETTINGS, r#""hooks": {"#, r#""hooks": {,"#, "hooks-guarded"),
        (SETTINGS, r#""PreToolUse": ["#, r#""PostToolUse": ["#, "hooks-guarded"),
        (SETTINGS, r#""timeout": 30"#, r#""async": true"#, "hooks-guarded"),
        (SETTINGS, r#""matcher": "startup|clear","#, "", PASS),
    ] {
        let (file, text) = (app.root().join(path), app.read(path));
        assert!(text.contains(old), "{path} has no {old}");
        let edit = json!({"file_path": file, "old_string": old, "new_string": new});
        let patch = format!("*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n");
        for (tool, input) in [
            ("Write", json!({"file_path": file, "content": text.replacen(old, new, 1)})),
            ("MultiEdit", json!({"file_path": file, "edits": [edit]})),
            ("Edit", edit),
            ("apply_patch", json!({"command": patch})),
        ] {
            assert_eq!(harness.tool(tool, input).code, expected, "{tool} of {path} to {new}");
        }
    }
}

#[test]
fn a_patch_is_judged_file_by_file() {
    let app = furnished();
    let harness = Harness::new(&app, "s-1").with("cwd", app.root().join("working").as_str());
    let added = |status| {
        draft("New").replace("draft", status).lines().flat_map(|line| ["+", line, "\n"]).collect::<String>()
    };
    for (body, expected) in [
        (format!("*** Add File: grills/new.md\n{}", added("draft")), PASS),
        (
            format!("*** Add File: a.md\n+a\n*** Add File: grills/new.md\n{}", added("approved")),
            "brief-guarded",
        ),
        (format!("*** Add File: a.md\n{}*** Delete File: grills/search.md\n", added("approved")), PASS),
        ("*** Delete File: grills/billing.md\n".to_owned(), "brief-guarded"),
        ("*** Delete File: ../.codex/hooks.json\n".to_owned(), "hooks-guarded"),
        ("*** Update File: grills/billing.md\n*** Move to: grills/invoices.md\n".to_owned(), PASS),
        ("*** Update File: grills/billing.md\n@@ ## Scope\n+More.\n".to_owned(), "brief-guarded"),
        ("*** Update File: grills/search.md\n@@\n ## Scope\n+status: approved\n \n".to_owned(), PASS),
        ("*** Add File: ../.git/pipeline-transition/sessions/x\n+\n".to_owned(), "session-forged"),
    ] {
        let patch = format!("*** Begin Patch\n{body}*** End Patch");
        assert_eq!(harness.tool("apply_patch", json!({"command": patch})).code, expected, "{patch}");
    }
}

#[test]
fn other_tools_pass_and_a_command_may_be_a_list_of_words() {
    let app = furnished();
    let harness = Harness::new(&app, "s-1");
    let script = "bd update a-9 --unset-metadata grill_brief";
    assert_eq!(harness.tool("Read", json!({"file_path": APPROVED})).code, PASS);
    assert_eq!(harness.tool("mcp__notes__add", json!({"command": {"text": script}})).code, PASS);
    assert_eq!(harness.tool("Bash", Value::Null).code, PASS);
    assert_eq!(harness.tool("Bash", json!({"command": ["bash", "-lc", script]})).code, "key-reserved");
    assert_eq!(harness.tool("Monitor", json!({"command": script})).code, "key-reserved");
}
