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

const FILES: [(&str, &str); 4] = [
    (".gitignore", ".venv\n*.egg-info\n__pycache__\n"),
    ("pyproject.toml", PYPROJECT),
    ("src/app/__init__.py", "FOUR = 4"),
    ("tests/test_app.py", "import app\n\ndef test_four():\n    assert app.FOUR == 4\n"),
];

const CHANGE: Change<'_> = Change {
    file: "src/app/__init__.py",
    broken: "FOUR = 2 +",
    complaint: "SyntaxError",
    good: "FOUR = 2 + 2",
};

const INSTALLED: &str = ".venv/lib/*/site-packages/pytest/__init__.py";

/// Serves real wheels, from an index that the user's settings name.
fn serve_wheels(project: &Project) {
    for wheel in xtask::wheels().unwrap().read_dir_utf8().unwrap().flatten() {
        let (file, name) =
            (wheel.file_name(), wheel.file_name().split('-').next().unwrap().replace('_', "-"));
        project
            .registry
            .serve(&format!("/{name}/"), format!("<!DOCTYPE html><a href=\"/{file}\">{file}</a>"));
        project.registry.serve(&format!("/{file}"), std::fs::read(wheel.path()).unwrap());
    }
    let url = &project.registry.url;
    let pip =
        format!("[global]\nindex-url = {url}\ntrusted-host = 127.0.0.1\ndisable-pip-version-check = true");
    project.configure(".config/pip/pip.conf", &pip);
    project.configure(".config/uv/uv.toml", &format!("index = [{{ url = '{url}', default = true }}]"));
}

#[test]
fn a_uv_project_goes_from_brief_to_main() {
    let mut project = Project::new(&FILES);
    serve_wheels(&project);
    project.put_on_path(&xtask::tool("uv").unwrap());
    project.install("uv add --dev pytest");
    project.register_proposal();
    project.refuses_and_then_ships(&project.start(), &CHANGE, INSTALLED);
}

#[test]
fn a_python_src_layout_goes_from_brief_to_main() {
    let mut project = Project::new(&FILES);
    serve_wheels(&project);
    let (inside, outside) = (project.app.root().join(".venv"), project.app.scratch.outside().join("venv"));
    let path = project.app.sh("echo $PATH");
    project.variables = vec![("VIRTUAL_ENV", inside.to_string()), ("PATH", format!("{inside}/bin:{path}"))];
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
        refusal.codes()[0].to_owned()
    };
    // Each of these would import the user's own code.
    for (verifier, active) in [
        ("python3 tests/test_app.py".to_owned(), inside.as_str()),
        (format!("{inside}/bin/pytest"), ""),
        ("pytest".to_owned(), outside.as_str()),
        (format!(". {outside}/bin/activate && pytest"), ""),
    ] {
        assert_eq!(refusal(&verifier, active), "evidence-failed");
    }

    project.register_proposal();
    project.refuses_and_then_ships(&campaign, &CHANGE, INSTALLED);
    let imported = project.session("user").follow("python -c 'import app; print(app.__file__)'");
    assert_eq!(imported.trim(), project.app.root().join("src/app/__init__.py"));
}

#[test]
fn tests_that_import_an_installed_copy_are_a_concern() {
    let project = Project::new(&FILES);
    let python = project.app.scratch.outside().join("python");
    project.install(&format!(
        "python3 -m venv --without-pip {python}; cp -R src/app {python}/lib/*/site-packages"
    ));
    let campaign = project.start();
    for (variables, code, expected) in
        [("", "FOUR = 5", &["tests-cannot-fail"][..]), ("PYTHONPATH=../src", CHANGE.good, &[])]
    {
        let verifier =
            format!("cd tests; {variables} {python}/bin/python -c 'import test_app; test_app.test_four()'");
        project.app.policy("verifier.test", &verifier);
        project.commit(&campaign, CHANGE.file, code);
        project.session("builder").ok(&campaign.advance("implement"));
        let status = project.person().ok(&campaign.line("status"));
        assert_eq!(
            Vec::from_iter(status.list("concerns").iter().map(|it| it["kind"].as_str().unwrap())),
            expected
        );
        project.person().ok(&campaign.line("reject -m Again"));
    }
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
    serve_wheels(&project);
    project.variables.push(("PIP_FIND_LINKS", wheels.to_string()));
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
