//! The commands that are proposed for each kind of project. `tests/projects` runs them.

use pipeline_transition::verify::ProjectFiles;
use pipeline_transition::verify::toolchain::commands_for;

/// "PREPARE ; VERIFIER", or nothing.
fn proposed(files: &[(&str, &str)]) -> String {
    let read = |path: &str| files.iter().find(|(name, _)| *name == path).unwrap().1.to_owned();
    let proposal =
        commands_for(&ProjectFiles { paths: files.iter().map(|(path, _)| *path).collect(), read: &read });
    proposal.map(|it| format!("{} ; {}", it.prepare.unwrap_or_default(), it.verifier)).unwrap_or_default()
}

#[test]
fn each_kind_of_project_gets_its_own_commands() {
    const TESTED: &str = r#"{"scripts": {"test": "x"}}"#;
    const NPM: &str = "npm install --no-save --no-audit --no-fund";
    const POETRY: &str = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction";
    const PIP: &str =
        "python3 -m venv .venv && echo '*' >.venv/.gitignore && .venv/bin/python -m pip install --quiet";
    let test = ("tests/test_a.py", "");
    let cases: [(&[(&str, &str)], &str); 23] = [
        (
            &[("package.json", TESTED), ("yarn.lock", "# v1")],
            "yarn install --frozen-lockfile ; yarn run test",
        ),
        (
            &[("package.json", TESTED), ("yarn.lock", "__metadata:")],
            "yarn install --immutable ; yarn run test",
        ),
        (
            &[
                ("package.json", r#"{"workspaces": ["*"]}"#),
                ("a/package.json", TESTED),
                ("yarn.lock", "__metadata:"),
            ],
            "yarn install --immutable ; yarn workspaces foreach --all run test",
        ),
        (
            &[("package.json", TESTED), ("yarn.lock", ""), ("package-lock.json", "")],
            &format!("{NPM} ; npm run test"),
        ),
        (
            &[("package.json", TESTED), ("bun.lockb", ""), ("yarn.lock", "")],
            "bun install --frozen-lockfile ; bun run test",
        ),
        (&[("package.json", "{}"), ("bun.lock", "")], "bun install --frozen-lockfile ; bun test"),
        (
            &[("pyproject.toml", "[tool.poetry.group.test]"), ("poetry.lock", "\nname = \"pytest\""), test],
            &format!("{POETRY} --with test ; .venv/bin/python -m pytest"),
        ),
        (
            &[("pyproject.toml", "[tool.poetry.extras]\ndev = []"), ("poetry.lock", ""), test],
            &format!(
                "{POETRY} --extras dev && .venv/bin/python -m pip install --quiet pytest ; .venv/bin/python -m pytest"
            ),
        ),
        (&[("README.md", "")], ""),
        (&[("Cargo.toml", ""), ("Makefile", "test:")], " ; cargo test --workspace"),
        (&[("go.mod", ""), ("package.json", TESTED)], &format!("{NPM} ; go test ./... && npm run test")),
        (&[("Makefile", "test := 1\n\t test: x\nall check: a\n")], " ; make check"),
        (&[("Makefile", "all:\n# test: none\n")], ""),
        (&[("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#)], ""),
        (&[("package.json", "[{")], ""),
        (
            &[("package.json", r#"{"scripts": {"build": "x", "test": "npm run build && y"}}"#)],
            &format!("{NPM} ; npm run test"),
        ),
        (
            &[
                ("package.json", r#"{"workspaces": ["*"], "scripts": {"build": "x"}}"#),
                ("a/package.json", TESTED),
            ],
            &format!("{NPM} ; npm run build && npm run --workspaces --if-present test"),
        ),
        (
            &[("package.json", TESTED), ("pnpm-lock.yaml", "")],
            "pnpm install --frozen-lockfile ; pnpm run test",
        ),
        (
            &[("pyproject.toml", "[dependency-groups]\ntest = []"), ("uv.lock", "\nname = \"pytest\""), test],
            "uv sync --locked --all-packages --group test ; uv run --no-sync python -m pytest",
        ),
        (
            &[("pyproject.toml", "[project.optional-dependencies]\ndev = []\ntests = []"), test],
            &format!("{PIP} -e '.[tests]' pytest ; .venv/bin/python -m pytest"),
        ),
        (
            &[
                ("pyproject.toml", "[tool.ruff]"),
                ("requirements.txt", ""),
                ("requirements-dev.txt", ""),
                test,
            ],
            &format!("{PIP} -r requirements.txt -r requirements-dev.txt pytest ; .venv/bin/python -m pytest"),
        ),
        (&[("pyproject.toml", "[[[")], ""),
        (&[("pyproject.toml", "[[["), test], ""),
    ];
    for (files, expected) in cases {
        assert_eq!(proposed(files), expected, "{files:?}");
    }
}
