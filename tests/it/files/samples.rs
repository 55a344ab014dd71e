//! One file of each kind that the tables hold, through the binary.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{clean, edited, with_line};
use crate::scenario::{App, BRIEF, MANIFEST};

#[test]
fn a_brief_from_windows_enters_with_every_other_byte_kept() {
    let app = App::new();
    let path = "apps/web/build/保存 (v2), a=b.md";
    let text = "\u{feff}\r\n---\r\nFeature: \"保存: v2\"\r\ndate: 2 Jan 2027\r\nStatus: 'Draft' # draft\r\nsource: x\r\n---\r\n\
                # 1. **Why** 🎯\r\nA draft.\r\n\r\n---\r\n# 2. what:\r\nNone";
    app.write(path, text);
    app.write(
        MANIFEST,
        "\u{feff}entry_stage: create-prp\r\nbrief:\r\n  blocks: [Why, What]\r\n  projects: [apps\\*]",
    );
    fs::set_permissions(app.root().join(path), Permissions::from_mode(0o640)).unwrap();

    let typed = r"--brief '.\web\build\保存 (v2), a=b.md'";
    let handoff = format!("handoff --decision continue {typed} --parent {} --create", app.epic);
    let id = app.producer().within("apps").ok(&handoff).text("campaign");
    assert_eq!(app.consumer().ok(&format!("init --campaign {id}"))["brief"], path);

    let approved = edited(text, "Draft", "approved");
    assert_eq!(app.read(path), approved);
    assert_eq!(app.root().join(path).metadata().unwrap().permissions().mode() & 0o777, 0o640);
    let entry_context = format!("entry-context --campaign {id} {typed}");
    let entry = app.consumer().within("apps").ok(&entry_context);
    assert_eq!(entry["content"], approved);
    assert_eq!(entry["blocks"], json!({"Why": "A draft.\r\n\r\n---", "What": "None"}));

    // What a checkout on another system does to it.
    app.write(path, approved.replace(['\r', '\u{feff}'], ""));
    app.consumer().within("apps").ok(&entry_context);
}

#[test]
fn lint_passes_once_its_corrected_lines_are_applied() {
    let app = App::without_tracker();
    let brief = edited(&with_line(&clean(), 2, "feature: Auth: v2"), "## Scope", "**Scope**");
    for (file, text, codes) in [
        (MANIFEST, "entry-stage: create-prp\n".to_owned(), &["manifest-invalid"][..]),
        (
            BRIEF,
            with_line(&brief, 3, "date: 01/02/2027"),
            &["frontmatter-invalid", "field-invalid", "block-missing"],
        ),
    ] {
        app.write(file, text);
        for problem in app.person().refused("lint", codes).list("problems") {
            assert_eq!(problem["file"], file);
            let line = problem["line"].as_u64().unwrap().try_into().unwrap();
            app.write(file, with_line(&app.read(file), line, problem["corrected"].as_str().unwrap()));
        }
        app.person().ok("lint");
    }
}

#[test]
fn another_encoding_is_refused_with_its_cause() {
    let utf16 = |text: String, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    for file in [BRIEF, MANIFEST] {
        let app = App::without_tracker();
        let text = app.read(file);
        for (bytes, cause, line) in [
            (utf16(format!("\u{feff}{text}"), u16::to_le_bytes), "UTF-16", 1),
            (utf16(format!("\u{feff}{text}"), u16::to_be_bytes), "UTF-16", 1),
            (utf16(text.clone(), u16::to_le_bytes), "UTF-16", 1),
            ([text.as_bytes(), b"# caf\xe9"].concat(), "another encoding", text.lines().count() + 1),
        ] {
            app.write(file, bytes);
            let reply = app.person().refused("lint", &["file-encoding"]);
            assert_eq!(reply.says("file-encoding", cause).problem("file-encoding")["line"], line);
        }
    }
}

#[test]
fn a_path_that_is_unsafe_ambiguous_or_elsewhere_moves_no_file() {
    let app = App::new();
    for path in
        ["../outside/a.md", "lib/working/grills/search.md", "lib/build/a.md", "working/grills/archive/a.md"]
    {
        app.write(path, clean());
    }
    for (typed, code) in [
        ("../../outside/a.md", "path-unsafe"),
        (BRIEF, "brief-ambiguous"),
        ("build/a.md", "brief-location"),
        ("working/grills/archive/a.md", "brief-location"),
    ] {
        app.producer().within("lib").refused(&format!("handoff --decision abandon --brief {typed}"), &[code]);
    }
}
