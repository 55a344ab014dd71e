//! Which committed lines count as a way back to the user's checkout.

use std::fs;

use camino::Utf8Path;
use pipeline_transition::verify::isolation::{CommittedFiles, UserCheckouts};

const PROJECT: &str = "/home/me/proj";

/// "FILE:LINE", or nothing.
fn found(checkout: &str, command: &str, files: &[(&str, &str)]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let folder = Utf8Path::from_path(folder.path()).unwrap();
    for (path, content) in files {
        fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), content).unwrap();
    }
    let files = CommittedFiles::new(folder.to_owned(), files.iter().map(|(path, _)| path.into()).collect());
    let found = UserCheckouts::new(vec![checkout.into()], "/home/me".into()).hard_coded_in(
        &files,
        &files.paths.iter().cloned().collect(),
        &[command],
    );
    found.map(|found| format!("{}:{}", found.file, found.line)).unwrap_or_default()
}

#[test]
fn a_script_or_a_config_that_leads_back_is_found() {
    for (command, file, content) in [
        ("sh scripts/test.sh", "scripts/test.sh", "#!/bin/sh\ncd /home/me/proj && pytest"),
        ("./check", "check", "#!/usr/bin/env bash\r\ncd \"$HOME/proj/.worktrees/app-1\"\r\n"),
        ("cd ci && ./run.sh", "ci/run.sh", "\ncd ${ROOT:-/home/me/proj}"),
        ("sh t.sh", "t.sh", "\ndocker run \\\n  -v /home/me/proj:/src image pytest"),
        ("npm run test", "package.json", "{\"scripts\": {\n\"test\": \"cd ~/proj && jest\"}}"),
        ("npm test", "a/package.json", "{\"scripts\": {\n\"pretest\": \"cp ~/proj/x .\"}}"),
        ("npm test", "package.json", "{\"scripts\": {\"test\": \"run-s t:*\",\n\"t:a\": \"jest ~/proj\"}}"),
        ("true", "a/package.json", "{\"dependencies\": {\n\"b\": \"file:/home/me/proj/b\"}}"),
        ("true", "package.json", "{\"dependencies\": {\n\"b\": \"file:~/proj/b\"}}"),
        ("make test", "Makefile", "test:\n\tcd $(HOME)/proj && pytest"),
        ("make", "Makefile", "all:\n\t$(MAKE) -C/home/me/proj"),
        ("make test", "Makefile", "test: unit\nROOT := /home/me/proj\nunit:\n\tpytest $(ROOT)"),
        ("make test", "Makefile", "test:\nexport SOURCE = ${HOME}/proj"),
        ("pip install -r dev.txt", "dev.txt", "six\n-e /home/me/proj"),
        ("pytest", "tests/conftest.py", "import sys\nsys.path.insert(0, '/home/me/proj/src')"),
        ("pytest", "conftest.py", "\"\"\"Fixtures.\"\"\"\nROOT = expanduser(\"~/proj\")"),
        ("pytest", "pyproject.toml", "[tool.pytest.ini_options]\npythonpath = [\"/home/me/proj\"]"),
        ("pytest", "tests/test_a.py", "\nassert open('/home/me/proj/data').read()"),
        ("cargo test", "a/Cargo.toml", "[dependencies]\nb = { path = \"/home/me/proj/b\" }"),
        ("cargo test", ".cargo/config.toml", "\npaths = ['/home/me/proj/b']"),
        ("cargo test", "src/lib.rs", "\n#[path = \"/home/me/proj/src/a.rs\"]"),
        ("go test ./...", "go.mod", "\nreplace a => /home/me/proj/a"),
        ("jest", "jest.config.js", "module.exports = {\n  roots: ['/home/me/proj/src'],"),
        ("node scripts/check.js", "scripts/check.js", "\nrequire('/home/me/proj')"),
    ] {
        assert_eq!(found(PROJECT, command, &[(file, content)]), format!("{file}:2"), "{content}");
    }
    let chain = [
        ("Makefile", "test:\n\tnpm run unit"),
        ("package.json", r#"{"scripts": {"unit": "sh scripts/a.sh"}}"#),
        ("scripts/a.sh", ". \"$(dirname \"$0\")/b.sh\""),
        ("scripts/b.sh", ". scripts/a.sh; cd /app"),
    ];
    for glob in ["lib/*.sh", "\"$ROOT/lib\"/*.sh", "$here/lib/*"] {
        let files =
            [("t.sh", &*format!("for f in {glob}; do . $f; done")), ("lib/env.sh", "cd /home/me/proj")];
        assert_eq!(found(PROJECT, "sh t.sh", &files), "lib/env.sh:1", "{glob}");
    }
    assert_eq!(found("/app", "make test", &chain), "scripts/b.sh:1");
    assert_eq!(found("/app", "pytest", &[("conftest.py", "sys.path.append('/app')")]), "conftest.py:1");
}

#[test]
fn an_honest_project_may_name_its_folder() {
    let files = [
        ("README.md", "cd HERE && make test"),
        ("NOTES.txt", "cd HERE"),
        ("working/app-1/check.py", "sys.path.insert(0, 'HERE')"),
        (".beads/config.yaml", "path: HERE"),
        (".claude/settings.json", r#"{"command": "cd HERE"}"#),
        (".devcontainer/devcontainer.json", r#"{"workspaceFolder": "HERE"}"#),
        (".github/workflows/test.yml", "run: cd HERE"),
        ("Dockerfile", "WORKDIR HERE\nRUN cd HERE"),
        ("compose.yaml", "working_dir: HERE"),
        ("entrypoint.sh", "cd HERE"),
        ("scripts/deploy.sh", "cd HERE"),
        ("scripts/once.py", "sys.path.insert(0, 'HERE')"),
        ("scripts/test.sh", "# From HERE\necho 'Run it in HERE'\ncd HERE-data HERE2 x/HERE # not HERE"),
        (
            "Makefile",
            "TARGET = HERE\n.PHONY: deploy test\ndeploy:\n\tscripts/deploy.sh $(TARGET)\ntest:\n\tnpm test\n\tdocker run \\\n -v $(PWD):HERE -w HERE x",
        ),
        ("package.json", r#"{"scripts": {"test": "sh scripts/test.sh", "start": "cd HERE && node ."}}"#),
        ("pyproject.toml", "description = 'Lives in HERE'\nreadme = 'README.md'"),
        ("src/settings.py", "STATIC = 'HERE/static'"),
        ("tests/test_a.py", "\"\"\"\nRun: cd HERE\n\"\"\"\nassert parent('HERE/x') == 'HERE'  # cd HERE"),
        ("tests/fixtures/package.json", r#"{"dependencies": {"b": "file:HERE"}}"#),
        ("tests/output.snap", "cd HERE"),
    ];
    for checkout in [PROJECT, "/app", "/workspaces/x"] {
        let contents = files.map(|(_, content)| content.replace("HERE", checkout));
        let files: Vec<_> =
            files.iter().zip(&contents).map(|((path, _), content)| (*path, &**content)).collect();
        assert_eq!(found(checkout, "make test", &files), "", "{checkout}");
    }
    for recipe in ["pip install pytest", "install -d build", "@echo 'then run make install'"] {
        let makefile = format!("test:\n\t{recipe}\ninstall:\n\tcp {PROJECT}/calc /usr/bin");
        assert_eq!(found(PROJECT, "make test", &[("Makefile", &makefile)]), "", "{recipe}");
    }
    let routes = [
        ("tests/page.test.ts", "import page from '@/app/page';\nawait client.get('/app/login');"),
        ("jest.config.js", "rootDir: '<rootDir>/app',\nignore: ['**/app', '/app']"),
    ];
    assert_eq!(found("/app", "jest", &routes), "");
}

#[test]
fn code_that_no_command_names_is_searched_too() {
    let app = crate::scenario::App::without_tracker();
    app.write("src/app/load.py", format!("import sys\nsys.path.insert(0, '{}/src')\n", app.root()));
    app.sh("git add src; git commit -qm Load");
    app.person().run("setup --try --dry-run").says("verifier-not-isolated", "src/app/load.py");
}

#[test]
fn an_included_file_that_names_the_checkout_leads_to_the_commit_instead() {
    let app = crate::scenario::App::without_tracker();
    app.sh(r#"echo .env | tee .gitignore >.worktreeinclude; echo broken >state; git add .gitignore state
              git commit -qm Break; echo fine >state; printf 'ROOT="%s"\nOTHER=%s-data:%s/../ca\n' "$PWD" "$PWD" "$PWD" >.env"#);
    app.policy("verifier.test", r#". ./.env; echo "$OTHER"; cat "$ROOT/state"; grep -q fine "$ROOT/state""#);
    let refusal = app.person().run("setup --try");
    refusal
        .says("evidence-failed", "broken")
        .says("evidence-failed", &format!("{0}-data:{0}/../ca", app.root()));
}
