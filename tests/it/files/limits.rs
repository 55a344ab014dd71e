//! Files that are too large, too deep or no files at all are refused, in 256 MiB of address space.

use std::fs::{self, File};
use std::os::unix::net::UnixListener;

use super::{clean, edited};
use crate::scenario::{App, BRIEF, MANIFEST, Reply};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

fn lint_capped(app: &App) -> Reply {
    // macOS has no such limit to set, and there the refusal alone is checked.
    let cap = if cfg!(target_os = "linux") { "ulimit -v 262144" } else { ":" };
    // As on a machine with many cores.
    let line = format!("{cap} && RAYON_NUM_THREADS=128 exec pipeline-transition lint {BRIEF} --json");
    Reply::new(&line, &app.scratch.command("sh").args(["-c", &line]).output().unwrap())
}

fn with_field(value: &str) -> String {
    edited(&clean(), "status:", &format!("more: {value}\nstatus:"))
}

fn padded(text: &str, size: usize) -> String {
    format!("{text}#{}", "x".repeat(size - text.len() - 1))
}

#[test]
fn what_is_too_large_or_too_deep_is_refused() {
    let manifest = "entry_stage: create-prp\n";
    let laughs: String =
        (1..10).map(|n| format!("\n  a{n}: &a{n} [{}]", format!("*a{},", n - 1).repeat(9))).collect();
    let stairs: String = (0..300).map(|depth| format!("\n {}a:", " ".repeat(depth))).collect();
    for (file, text, code, cause) in [
        (BRIEF, padded(&clean(), 4 * MIB + 1), "file-too-large", "the limit is 4194304"),
        (BRIEF, with_field(&"x".repeat(64 * KIB)), "file-too-large", "the limit is 65536"),
        (BRIEF, with_field(&format!("\n  {}", "[".repeat(60_000))), "frontmatter-invalid", "deeply nested"),
        (BRIEF, with_field(&stairs), "frontmatter-invalid", "deeply nested"),
        (BRIEF, with_field(&format!("\n  a0: &a0 x{laughs}")), "frontmatter-invalid", "aliases"),
        (BRIEF, clean() + &">".repeat(100_000), "file-too-large", "nested"),
        (BRIEF, clean() + &"- ".repeat(100_000) + "x" + &"\n".repeat(100_000), "file-too-large", "nested"),
        (BRIEF, clean() + &"1. ".repeat(100_000), "file-too-large", "nested"),
        (BRIEF, clean() + &"[".repeat(3 * MIB), "file-too-large", "markup characters"),
        (BRIEF, clean() + &"#\n".repeat(MIB), "file-too-large", "markup characters"),
        (BRIEF, clean() + &"1. 1. 1. a\n".repeat(300_000), "file-too-large", "markup characters"),
        (BRIEF, clean() + &"a\n".repeat(MIB), "file-too-large", "lines"),
        (MANIFEST, padded(manifest, 256 * KIB + 1), "file-too-large", "the limit is 262144"),
        (MANIFEST, format!("{manifest}walks: {}", "{a: ".repeat(60_000)), "manifest-invalid", "expected"),
    ] {
        let app = App::without_tracker();
        app.write(file, text);
        let reply = lint_capped(&app);
        assert_eq!((reply.exit, reply.codes()), (1, vec![code]), "{reply}");
        assert_eq!(reply.says(code, cause).problem(code)["file"], file);
    }
}

#[test]
fn files_of_exactly_the_limit_are_read() {
    let app = App::without_tracker();
    app.write(BRIEF, padded(&with_field(&"x".repeat(63 * KIB)), 4 * MIB));
    app.write(MANIFEST, padded("entry_stage: create-prp\n", 256 * KIB));
    let reply = lint_capped(&app);
    assert_eq!(reply.exit, 0, "{reply}");
}

#[test]
fn a_huge_file_is_refused_unread() {
    let app = App::without_tracker();
    File::create(app.root().join(BRIEF)).unwrap().set_len(1 << 32).unwrap();
    assert_eq!(lint_capped(&app).codes(), ["file-too-large"]);
}

#[test]
fn a_pipe_a_socket_or_a_folder_is_refused_without_waiting() {
    let pipe: fn(&App, &str) = |app, file| drop(app.run("mkfifo", &[file]));
    let socket = |app: &App, file: &str| drop(UnixListener::bind(app.root().join(file)).unwrap());
    let folder = |app: &App, file: &str| fs::create_dir(app.root().join(file)).unwrap();
    for (file, make) in [(BRIEF, pipe), (BRIEF, socket), (MANIFEST, pipe), (MANIFEST, folder)] {
        let app = App::without_tracker();
        fs::remove_file(app.root().join(file)).unwrap();
        make(&app, file);
        assert_eq!(lint_capped(&app).codes(), ["file-not-regular"], "{file}");
    }
}
