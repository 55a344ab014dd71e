//! A Python `src/` layout, which the user has installed, editable, in an active virtual environment.

use crate::project::{Change, Project};

const PYPROJECT: &str = "\
[build-system]
requires = ['setuptools']
build-backend = 'setuptools.build_meta'

[project]
name = 'app'
version = '1'
";

#[test]
fn a_python_src_layout_goes_from_brief_to_main() {
    let mut project = Project::new(&[
        (".gitignore", ".venv\n*.egg-info\n__pycache__\n"),
        ("pyproject.toml", PYPROJECT),
        ("src/app/__init__.py", "FOUR = 4"),
        ("tests/test_app.py", "import app\n\ndef test_four():\n    assert app.FOUR == 4\n"),
    ]);
    let (inside, outside) = (project.app.root().join(".venv"), project.app.scratch.outside().join("venv"));
    let path = project.app.sh("echo $PATH");
    project.variables = vec![
        ("PIP_NO_INDEX", "true".to_owned()),
        ("PIP_FIND_LINKS", xtask::wheels().unwrap().into()),
        ("VIRTUAL_ENV", inside.to_string()),
        ("PATH", format!("{inside}/bin:{path}")),
    ];
    project.install(&format!(
        "for venv in {outside} {inside}; do python3 -m venv $venv; $venv/bin/pip install -e . pytest; done"
    ));
    let campaign = project.start();

    project.commit(&campaign, "src/app/__init__.py", "def (");
    let refusal = |verifier: &str, active: &str| {
        project.app.policy("verifier.test", verifier);
        let caller = project
            .session("builder")
            .env("VIRTUAL_ENV", active)
            .env("PATH", &format!("{active}/bin:{path}"));
        let refusal = caller.run(&campaign.advance("implement"));
        assert!(refusal.fix(refusal.codes()[0]).contains("--prepare 'python3 -m venv"), "{refusal}");
        refusal.codes().concat()
    };
    assert_eq!(refusal("python3 tests/test_app.py", inside.as_str()), "evidence-failed");
    // A copy of the user's code that is not editable is no better.
    project.session("user").follow(&format!("{outside}/bin/pip install --force-reinstall . && rm -r build"));

    project.register_proposal();
    let change = Change {
        file: "src/app/__init__.py",
        broken: "FOUR = 2 +",
        complaint: "SyntaxError",
        good: "FOUR = 2 + 2",
    };
    project.refuses_and_then_ships(&campaign, &change, ".venv/lib/*/site-packages/pytest/__init__.py");
    let imported = project.session("user").follow("python -c 'import app; print(app.__file__)'");
    assert_eq!(imported.trim(), project.app.root().join("src/app/__init__.py"));
}

#[test]
fn a_dependency_that_the_commit_drops_is_gone() {
    let mut project = Project::new(&[
        (".gitignore", ".venv\n*.egg-info\n__pycache__\n"),
        (
            "setup.py",
            "import setuptools\nexec(open('needs.py').read())\nsetuptools.setup(name='app', py_modules=[], install_requires=NEEDS)",
        ),
        ("pyproject.toml", PYPROJECT.split_once("[project]").unwrap().0),
        ("needs.py", "NEEDS = ['computed']"),
        ("requirements.txt", "-r base.txt"),
        ("base.txt", "listed"),
        ("test_app.py", "def test_imports():\n    import listed, computed\n"),
    ]);
    let wheels = project.app.scratch.outside().to_owned();
    project.variables = vec![
        ("PIP_NO_INDEX", "true".to_owned()),
        ("PIP_FIND_LINKS", format!("{} {wheels}", xtask::wheels().unwrap())),
    ];
    project.install(&format!(
        r"(cd {wheels}; for name in listed computed; do
            info=$name-1.dist-info; mkdir $info; touch $name.py $info/RECORD
            printf 'Metadata-Version: 2.1\nName: %s\nVersion: 1\n' $name >$info/METADATA
            printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >$info/WHEEL
            python3 -m zipfile -c $name-1-py3-none-any.whl $name.py $info
        done)"
    ));
    project.register_proposal();
    project.passes_after("touch unrelated");
    project.fails_after("echo 'NEEDS = []' >needs.py", "No module named 'computed'");
    project.fails_after("echo >base.txt", "No module named 'listed'");
}
