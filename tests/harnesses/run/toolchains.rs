//! In each harness's sandbox, the agent can run the tests that `setup` proposes.

use std::os::unix::fs::symlink;

use camino::{Utf8Path, Utf8PathBuf};
use pipeline_transition::workspace::Repo;
use xtask::harnesses::{Harness, Harnesses};

use super::Project;
use crate::scenario::App;

/// `make` turns the repository into a project whose tests print `passed`. `tools` are folders of programs.
fn runs_the_tests(tools: &[Utf8PathBuf], make: &str, passed: &str) {
    for harness in Harness::ALL {
        let app = App::new();
        for tool in tools {
            link_programs(tool, &app);
        }
        app.sh(&format!("set -e; {make}\ngit add -A ':!working'; git commit -qm Project"));
        let proposal =
            pipeline_transition::verify::toolchain::propose(&Repo::discover(app.root()).unwrap()).unwrap();
        app.policy("verifier.test", &proposal.verifier);
        proposal.prepare.iter().for_each(|prepare| app.policy("prepare", prepare));

        let harnesses = Harnesses::start(&app.scratch).unwrap();
        let project = Project::new(app, harnesses, harness.program(), "quick").planned();
        let mut run = project.start(project.command("--all --json"));
        let mut turn = run.turn("implement");
        turn.is_told(&format!("\n    {}\n", proposal.verifier));
        let result = turn.ok(&format!("touch ./*.* && git status --short && {}", proposal.verifier));
        assert!(result.contains(passed), "{harness:?}: {result}");
    }
}

fn link_programs(folder: &Utf8Path, app: &App) {
    for entry in folder.read_dir_utf8().unwrap().flatten() {
        symlink(entry.path(), app.scratch.bin().join(entry.file_name())).ok();
    }
}

#[test]
fn cargo() {
    let archive = xtask::crate_archive("itoa", "1.0.15").unwrap();
    let make = format!(
        r#"mkdir -p .cargo src crates/index/it/oa; cp {archive} crates; echo /target >>.gitignore
        sum=$(sha256sum {archive} | cut -d' ' -f1)
        echo '{{"name":"itoa","vers":"1.0.15","deps":[],"features":{{}},"cksum":"'$sum'"}}' >crates/index/it/oa/itoa
        printf '%s\n' 'source.crates-io.replace-with = "here"' 'source.here.local-registry = "crates"' >.cargo/config.toml
        printf '%s\n' '[package]' 'name = "app"' 'edition = "2024"' '[dependencies]' 'itoa = "1"' >Cargo.toml
        echo '#[test] fn four() {{ assert_eq!(itoa::Buffer::new().format(4), "4"); }}' >src/lib.rs; cargo generate-lockfile"#
    );
    // Rustup's proxies would look for the toolchain in the scratch home.
    runs_the_tests(&[Utf8Path::new(env!("CARGO")).parent().unwrap().to_owned()], &make, "1 passed");
}

#[test]
fn npm() {
    let make = r#"mkdir two; echo node_modules >>.gitignore; echo 'module.exports = 2' >two/index.js
        echo '{"name": "two", "version": "1.0.0"}' >two/package.json; npm pack --silent ./two; rm -r two
        echo '{"scripts": {"test": "node test.js"}, "dependencies": {"two": "file:two-1.0.0.tgz"}}' >package.json
        echo 'console.log(require("two") + " passed")' >test.js"#;
    runs_the_tests(&[], make, "2 passed");
}

#[test]
fn uv_with_lfs() {
    let make = format!(
        r#"mkdir wheels; cp {}/*.whl wheels; printf '%s\n' .venv __pycache__ >>.gitignore
        git lfs install --local --skip-repo; git lfs track '*.bin'; echo Large >large.bin
        printf '%s\n' '[project]' 'name = "app"' 'version = "1"' '[tool.uv]' 'no-index = true' 'find-links = ["wheels"]' >pyproject.toml
        echo 'def test_four(): assert 2 + 2 == 4' >test_app.py; uv add --quiet --dev pytest"#,
        xtask::wheels().unwrap()
    );
    runs_the_tests(&["uv", "git-lfs"].map(|tool| xtask::tool(tool).unwrap()), &make, "1 passed");
}

#[test]
fn go() {
    let make = r#"printf '%s\n' 'module example.com/app' 'go 1.21' >go.mod
        printf '%s\n' 'package app' 'import "testing"' 'func TestNothing(t *testing.T) {}' >app_test.go"#;
    runs_the_tests(&[xtask::tool("go-nocgo").unwrap()], make, "ok  \texample.com/app");
}
