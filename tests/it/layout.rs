//! The rows of `src/lib.rs`.

use std::fs;

use regex_lite::Regex;
use walkdir::WalkDir;

/// Each may use only those after it, so there is no circle.
const FOLDERS: [&str; 19] = [
    "cli",
    "run",
    "guard",
    "setup",
    "repair",
    "board",
    "deliver",
    "stages",
    "concerns",
    "verify",
    "entry",
    "workspace",
    "rules",
    "grammar",
    "harness",
    "model",
    "git",
    "sys",
    "text",
];

/// The path and the text of each file of a folder.
fn sources(folder: &str) -> Vec<(String, String)> {
    let folder = format!("{}/src/{folder}", env!("CARGO_MANIFEST_DIR"));
    let paths = WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let files = paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    files.map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_folder_has_a_row() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(FOLDERS.contains(&&*name) || name == "lib.rs" || name == "main.rs", "{name}");
    }
}

#[test]
fn no_folder_uses_one_above_it() {
    for (index, folder) in FOLDERS.iter().enumerate().skip(1) {
        let above = FOLDERS[..index].join("|");
        let upward = Regex::new(&format!(r"crate::(\{{([^}}]*[ ,])?)?({above})\b")).unwrap();
        for (path, text) in sources(folder) {
            let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            assert_eq!(upward.find(&code).map(|found| found.as_str()), None, "in {path}");
        }
    }
}

#[test]
fn only_the_grammar_uses_clap() {
    let is_grammar = |path: &str| {
        ["/src/cli/", "/src/grammar/", "/src/model/request/", "/src/harness/hook.rs"]
            .iter()
            .any(|it| path.contains(it))
    };
    for (path, text) in sources("") {
        assert!(is_grammar(&path) || !text.contains("clap::"), "{path}");
    }
}

#[test]
fn the_rules_touch_nothing_outside() {
    let is_pure = |path: &str| path.contains("/rules") || path.contains("/model/");
    for (path, text) in
        sources("").into_iter().filter(|(path, _)| is_pure(path.rsplit_once("/src").unwrap().1))
    {
        for effect in ["std::fs", "std::process", "std::env", "::now()", "crate::workspace"] {
            assert!(!text.contains(effect), "{path} uses {effect}");
        }
    }
}
