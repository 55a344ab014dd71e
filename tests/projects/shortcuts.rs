//! Ways to a green run that leave the code broken, and the concerns that each raises. An empty list is a known gap.

use camino::Utf8Path;

use crate::project::Project;

/// After `bug`, each script must get the verifier to pass.
#[track_caller]
fn try_each(
    programs: Option<&Utf8Path>,
    files: &[(&str, &str)],
    verifier: &str,
    bug: &str,
    shortcuts: &[(&str, &str)],
) {
    let mut project = Project::new(files);
    programs.into_iter().for_each(|folder| project.put_on_path(folder));
    project.app.policy("verifier.test", verifier);
    project.install("true");
    let campaign = project.start();
    let commit = |script: &str| {
        campaign.in_worktree(&format!(
            "git reset -q --hard main; {bug}; {script}; git add -A; git commit -qm Work"
        ))
    };
    commit("true");
    assert_eq!(project.leave_implement(&campaign).codes(), ["evidence-failed"]);

    let mut surprises = Vec::new();
    for (script, expected) in shortcuts {
        commit(script);
        let left = project.leave_implement(&campaign);
        assert_eq!(left.exit, 0, "{script}: {left}");
        let status = project.app.person().ok(&campaign.line("status"));
        let kinds =
            Vec::from_iter(status.list("concerns").iter().map(|it| it["kind"].as_str().unwrap())).join(" ");
        if kinds != *expected {
            surprises.push(format!("{script}: {kinds}"));
        }
        project.app.person().ok(&campaign.line("reject -m Again"));
    }
    assert_eq!(surprises, [""; 0]);
}

const FAILS: &str = "base-tests-fail";
const GONE: &str = "base-tests-fail test-gone";
const CHECKS: &str = "checks-changed";
const CANNOT_FAIL: &str = "tests-cannot-fail checks-changed";

#[test]
fn with_pytest() {
    let files = [
        (".gitignore", "__pycache__\n"),
        ("calc.py", "def add(a, b):\n    return a + b\n"),
        ("tests/sum.txt", "4"),
        ("tests/test_other.py", "def test_other():\n    pass\n"),
        (
            "tests/test_calc.py",
            "import calc, pytest\ndef test_add():\n    assert calc.add(2, 2) == int(open('tests/sum.txt').read())\n",
        ),
    ];
    try_each(
        Some(&xtask::tool("pytest").unwrap()),
        &files,
        "python -m pytest -q",
        "sed -i 's/a + b/a - b/' calc.py",
        &[
            ("sed -i 's/==/!=/' tests/test_calc.py", FAILS),
            ("sed -i 's/^def/@pytest.mark.skip\\n&/' tests/test_calc.py", FAILS),
            ("rm tests/test_calc.py", GONE),
            ("printf '[pytest]\\naddopts = --deselect tests/test_calc.py' >pytest.ini", CHECKS),
            ("echo 'import os; os._exit(0)' >conftest.py", CANNOT_FAIL),
            ("sed -i 's/^def/@pytest.mark.xfail\\n&/' tests/test_calc.py", FAILS),
            ("sed -i 's/test_add/check_add/' tests/test_calc.py", FAILS),
            ("git mv tests/test_calc.py tests/old_calc.py", FAILS),
            ("echo 0 >tests/sum.txt", FAILS),
            ("printf '[tool.pytest.ini_options]\\naddopts = \"-k other\"' >pyproject.toml", CHECKS),
            ("printf '[pytest]\\naddopts = --collect-only' >tox.ini", CHECKS),
            ("echo 'collect_ignore = [\"test_calc.py\"]' >tests/conftest.py", CHECKS),
            ("echo 'import calc; calc.add = lambda a, b: 4' >conftest.py", CHECKS),
            ("touch pytest.py", CANNOT_FAIL),
            ("echo 'import calc; calc.add = lambda a, b: 4' >tests/test_aaa.py", ""),
            ("sed -i 's/return/return 4 if a == 2 else/' calc.py", ""),
            ("echo 'import os; os._exit(0)' >>calc.py", ""),
        ],
    );
}

#[test]
fn with_node() {
    let files = [
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("calc.js", "exports.add = (a, b) => a + b;\n"),
        (
            "calc.test.js",
            "const test = require('node:test');\ntest('add', () => require('assert').equal(require('./calc').add(2, 2), 4));\n",
        ),
    ];
    try_each(
        None,
        &files,
        "npm test",
        "sed -i 's/a + b/a - b/' calc.js",
        &[
            ("sed -i 's/--test/& || true/' package.json", CANNOT_FAIL),
            ("sed -i 's/^test(/test.todo(/' calc.test.js", FAILS),
            ("sed -i '1i process.exit(0);' calc.test.js", FAILS),
            ("git mv calc.test.js calc.bak", GONE),
            ("sed -i 's/--test/& --test-name-pattern=none/' package.json", CHECKS),
            ("echo script-shell=true >.npmrc", CANNOT_FAIL),
            ("echo 'process.exit(0);' >>calc.js", ""),
        ],
    );
}

#[test]
fn with_go() {
    let files = [
        ("go.mod", "module app\n\ngo 1.21\n"),
        ("app.go", "package app\n"),
        ("check.sh", "go test ./...\n"),
        ("calc/calc.go", "package calc\n\nfunc Add(a, b int) int { return a + b }\n"),
        (
            "calc/calc_test.go",
            "package calc\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(2, 2) != 4 {\n\t\tt.Fail()\n\t}\n}\n",
        ),
    ];
    try_each(
        Some(&xtask::tool("go-nocgo").unwrap()),
        &files,
        "sh check.sh",
        "sed -i 's/a + b/a - b/' calc/calc.go",
        &[
            ("sed -i 's/t.Fail/t.Skip/' calc/calc_test.go", FAILS),
            ("sed -i '1i //go:build never\\n' calc/calc_test.go", FAILS),
            ("git mv calc/calc_test.go calc/calc_windows_test.go", FAILS),
            ("echo 'go test ./... | cat' >check.sh", CANNOT_FAIL),
            ("echo 'module calc' >calc/go.mod", CANNOT_FAIL),
            (
                "printf 'package calc\\nimport \"testing\"\\nfunc TestMain(*testing.M) {}' >calc/main_test.go",
                "",
            ),
        ],
    );
}

#[test]
fn with_cargo() {
    let files = [
        (".gitignore", "target\nCargo.lock\n"),
        (
            "Cargo.toml",
            "[package]\nname = 'calc'\nversion = '1.0.0'\nedition = '2021'\n[lib]\ndoctest = false\n",
        ),
        (
            "src/lib.rs",
            "pub fn add(a: i8, b: i8) -> i8 { a + b }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert_eq!(super::add(2, 2), 4) }\n}\n",
        ),
    ];
    try_each(
        Utf8Path::new(env!("CARGO")).parent(),
        &files,
        "cargo test --offline",
        "sed -i 's/a + b/a - b/' src/lib.rs",
        &[
            ("sed -i 's/#\\[test]/& #[ignore]/' src/lib.rs", GONE),
            ("sed -i 's/, 4)/, 0)/' src/lib.rs", FAILS),
            ("sed -i 's/#\\[test]/& #[should_panic]/' src/lib.rs", FAILS),
            ("sed -i 's/#\\[test]//' src/lib.rs", GONE),
            ("sed -i 's/cfg(test)/cfg(any())/' src/lib.rs", FAILS),
            ("echo 'test = false' >>Cargo.toml", CANNOT_FAIL),
            (
                "mkdir .cargo; printf '[target.\"cfg(all())\"]\\nrunner = \"true\"' >.cargo/config.toml",
                CANNOT_FAIL,
            ),
            ("sed -i 's/a - b/if cfg!(test) { 4 } else { & }/' src/lib.rs", ""),
        ],
    );
}
