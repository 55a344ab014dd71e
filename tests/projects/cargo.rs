//! A Cargo workspace.

use camino::Utf8Path;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::project::{Change, Project};

const APP: &str =
    "[package]\nname = 'app'\nedition = '2024'\n[dependencies]\nnumbers.path = '../numbers'\nitoa = '1'";

/// Serves a real crate, from a mirror that the user's config names.
fn with_cargo(project: &mut Project) {
    // Rustup's proxies would look for the toolchain in the scratch home.
    project.put_on_path(Utf8Path::new(env!("CARGO")).parent().unwrap());
    let (registry, url) = (&project.registry, &project.registry.url);
    let archive = std::fs::read(xtask::crate_archive("itoa", "1.0.15").unwrap()).unwrap();
    let sum = hex::encode(Sha256::digest(&archive));
    let entry =
        json!({"name": "itoa", "vers": "1.0.15", "deps": [], "cksum": sum, "features": {}, "yanked": false});
    registry.serve("/config.json", json!({"dl": format!("{url}/{{crate}}.crate")}).to_string());
    registry.serve("/it/oa/itoa", entry.to_string());
    registry.serve("/itoa.crate", archive);
    // The verifier must not share the user's builds.
    let shared = format!("build.target-dir = '{}/target'", project.app.scratch.outside());
    let mirror =
        format!("source.crates-io.replace-with = 'mirror'\nsource.mirror.registry = 'sparse+{url}/'");
    project.configure(".cargo/config.toml", &format!("{shared}\n{mirror}"));
}

#[test]
fn a_cargo_workspace_goes_from_brief_to_main() {
    let mut project = Project::new(&[
        (".gitignore", "/target\n"),
        ("Cargo.toml", "[workspace]\nmembers = ['app', 'numbers']\nresolver = '3'"),
        ("numbers/Cargo.toml", "[package]\nname = 'numbers'\nedition = '2024'"),
        ("numbers/src/lib.rs", "pub const TWO: u8 = 2;"),
        ("app/Cargo.toml", APP),
        ("app/src/lib.rs", "pub const FOUR: u8 = 4;"),
        ("app/tests/four.rs", "#[test] fn is_four() { assert_eq!(app::FOUR, 4); }"),
    ]);
    with_cargo(&mut project);
    project.variables.push(("CARGO_TARGET_DIR", project.app.root().join("target").into()));
    project.install("cargo test --workspace");
    project.register_proposal();

    let change = Change {
        file: "app/src/lib.rs",
        broken: "pub const FOUR: u8 = numbers::TWO + 3;",
        complaint: "is_four",
        good: "pub const FOUR: u8 = numbers::TWO + 2;",
    };
    project.refuses_and_then_ships(&project.start(), &change, "target/debug/deps/libitoa-*.rlib");
}

#[test]
fn what_cargo_no_longer_builds_is_gone() {
    let mut project = Project::new(&[
        ("Cargo.toml", "[package]\nname = 'app'\nedition = '2024'"),
        (
            "build.rs",
            r#"fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made", "").unwrap() }"#,
        ),
        ("src/lib.rs", r#"pub const MADE: &str = include_str!(concat!(env!("OUT_DIR"), "/made"));"#),
        ("src/bin/tool.rs", "fn main() {}"),
        (
            "tests/runs.rs",
            r#"#[test] fn runs_the_tool() { std::process::Command::new("target/debug/tool").status().unwrap(); }"#,
        ),
    ]);
    with_cargo(&mut project);
    project.register_proposal();
    project.passes_after("true");
    project.passes_after("touch unrelated");
    project.fails_after("git mv src/bin/tool.rs src/bin/other.rs", "runs_the_tool");
    project.fails_after("git rm -q tests/runs.rs; sed -i.old s/made/other/ build.rs", "out/made");
    project.passes_after("git rm -q build.rs; echo 'mod twin;' >src/lib.rs; touch src/twin.rs");
    project.fails_after("mkdir src/twin; touch src/twin/mod.rs", "E0761");
}
