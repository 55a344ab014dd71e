//! No cache in the clean checkout outlives what it was made from. `tests/projects` has the real tools.

use pipeline_transition::verify::try_on;

use super::open;
use crate::scenario::App;

/// Commits what `change` does, and says whether `verifier` passes on that.
fn passes(app: &App, change: &str, verifier: &str) -> bool {
    app.sh(&format!("{change}\ngit add --all; git commit --allow-empty -qm Change"));
    app.policy("verifier.test", verifier);
    let repo = open(app);
    let head = repo.git().commit("HEAD").unwrap().unwrap();
    try_on(&repo, &repo.policy().unwrap(), &head).is_ok()
}

#[test]
fn packages_stay_only_while_prepare_would_install_the_same() {
    let app = App::without_tracker();
    let (installs, is_down) = (app.scratch.outside().join("installs"), app.scratch.outside().join("down"));
    let install = format!(
        r#"test -d node_modules && exit
        echo >>{installs}; mkdir -p node_modules/a .venv/lib/python3/site-packages/copy.dist-info
        touch node_modules/a/index.js .venv/pyvenv.cfg; test -e {is_down} && exit 1
        printf '{{"url": "file://%s/copied", "dir_info": {{}}}}' "$PWD" >.venv/lib/python3/site-packages/copy.dist-info/direct_url.json
        cat lists/first.txt"#
    );
    app.write("install.sh", install);
    app.write("lists/first.txt", "-r second.txt");
    app.write("member/package.json", r#"{"dependencies": {"b": "file:../packed"}}"#);
    app.write(".gitignore", ".npmrc");
    app.write(".worktreeinclude", ".npmrc");
    app.sh("mkdir copied packed; touch .npmrc code.py lists/second.txt copied/code.py packed/code.js");
    app.policy("prepare", "sh install.sh");
    assert!(passes(&app, "", "true"));
    let reinstalls = |change: &str, verifier: &str| {
        app.write(&installs, "");
        assert!(passes(&app, change, verifier), "{change}");
        !app.read(&installs).is_empty()
    };

    let fills_tool_caches = "mkdir -p node_modules/.cache member/node_modules/.vite .venv/lib/__pycache__";
    assert!(!reinstalls("echo 1 >code.py", fills_tool_caches));
    assert!(!reinstalls("touch new.js; echo more >>README.md", "true"));
    for change in [
        "echo >>install.sh",
        "echo six >lists/second.txt",
        "echo >>member/package.json",
        "touch package-lock.json",
        "git rm -q package-lock.json",
        "echo >.npmrc",
        "echo 1 >copied/code.py",
        "echo 1 >packed/code.js",
        "git rm -qr member",
        "git config pipeline-transition.prepare 'sh ./install.sh'",
    ] {
        assert!(reinstalls(change, "true"), "{change}");
    }
    for test in ["mkdir node_modules/b", "echo 1 >node_modules/a/index.js", "touch .venv/lib/extra.py"] {
        assert!(!reinstalls("", test), "{test}");
        assert!(reinstalls("", "true"), "{test}");
    }

    app.write(&is_down, "");
    assert!(!passes(&app, "touch uv.lock", "true"));
    assert!(reinstalls(&format!("rm {is_down}"), "true"));
    app.policy("prepare", "");
    assert!(passes(&app, "", "mkdir node_modules .venv"));
    assert!(passes(&app, "", "mkdir node_modules"));
}

#[test]
fn nothing_that_python_or_pytest_could_take_for_current_stays() {
    let app = App::without_tracker();
    let compile = "mkdir __pycache__ .pytest_cache; touch __pycache__/same.cpython-311.pyc
        echo 'Signature: 8a477f597d28d172789f06886806bc55' >.pytest_cache/CACHEDIR.TAG; sleep 0.05";
    assert!(passes(&app, "touch same.py pyproject.toml", compile));
    assert!(passes(&app, "", "test ! -e __pycache__ -a ! -e .pytest_cache -a pyproject.toml -nt same.py"));
}
