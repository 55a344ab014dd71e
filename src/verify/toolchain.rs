//! The commands that we would propose for a project.

use serde::Serialize;
use serde_json::Value;

use crate::model::campaign::WORKTREES;
use crate::text;
use crate::workspace::Repo;

/// Enough for a large lock file.
const MAX_PROJECT_FILE_BYTES: u64 = 16 << 20;

/// The verifier and `prepare` that would work, if the project is of a kind that we know.
pub fn propose(repo: &Repo) -> Option<ProjectCommands> {
    let read = |path: &str| repo.read(path.into(), MAX_PROJECT_FILE_BYTES).ok().flatten().unwrap_or_default();
    let among = |kinds: &[&str]| {
        let listed = repo.git().run(&[&["ls-files", "-z", "--exclude-standard"], kinds].concat()).ok()?;
        commands_for(&ProjectFiles { paths: listed.split_terminator('\0').collect(), read: &read })
    };
    // A clean checkout has only tracked files, so look at untracked ones only if those suggest nothing.
    among(&["--cached"]).or_else(|| among(&["--cached", "--others"]))
}

/// What projects call their extra, group or requirements file for tests.
const TEST_NAMES: [&str; 4] = ["test", "tests", "testing", "dev"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ProjectCommands {
    pub verifier: String,
    pub prepare: Option<String>,
    /// A test runner that would collect the campaigns' tests too, and the setting that stops it.
    pub stray_runner: Option<(&'static str, &'static str)>,
}

/// Unlike `npm ci` this keeps what is installed, and like it, it writes no lock file.
const NPM_INSTALL: &str = "npm install --no-save --no-audit --no-fund";
const NPM_IN_EACH: &str = "npm run --workspaces --if-present";
const VENV_PYTHON: &str = ".venv/bin/python";
const VENV_PIP: &str = ".venv/bin/python -m pip";

/// The command that installs a project's packages, and the one that runs a script in each member of a
/// workspace that has it.
fn node_manager(files: &ProjectFiles<'_>) -> (&'static str, &'static str) {
    if files.has("pnpm-lock.yaml") {
        ("pnpm install --frozen-lockfile", "pnpm run --recursive")
    } else if files.has("pnpm-workspace.yaml") {
        ("pnpm install --no-lockfile", "pnpm run --recursive")
    } else if files.has("package-lock.json") {
        (NPM_INSTALL, NPM_IN_EACH)
    } else if files.has("bun.lock") || files.has("bun.lockb") {
        ("bun install --frozen-lockfile", "bun run --filter '*'")
    } else if files.text("yarn.lock").contains("__metadata:") {
        ("yarn install --immutable", "yarn workspaces foreach --all run")
    } else if files.has("yarn.lock") {
        // Yarn 1 cannot skip a member that lacks the script.
        ("yarn install --frozen-lockfile", NPM_IN_EACH)
    } else {
        (NPM_INSTALL, NPM_IN_EACH)
    }
}

/// A tool that installs Python packages from a lock file.
struct PythonManager {
    lock: &'static str,
    install: &'static str,
    extra_flag: &'static str,
    group_flag: &'static str,
    python: &'static str,
    pip: &'static str,
}

const UV: PythonManager = PythonManager {
    lock: "uv.lock",
    install: "uv sync --locked --all-packages",
    extra_flag: "--extra",
    group_flag: "--group",
    python: "uv run --no-sync python",
    pip: "uv pip",
};

const POETRY: PythonManager = PythonManager {
    lock: "poetry.lock",
    // An environment in the project is one that its agent finds too.
    install: "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction",
    extra_flag: "--extras",
    group_flag: "--with",
    python: VENV_PYTHON,
    pip: VENV_PIP,
};

/// The runners that look for tests in hidden folders.
const STRAY_RUNNERS: [(&str, &str); 2] = [
    ("vitest", "test: { exclude: ['**/node_modules/**', '.worktrees/**'] }"),
    ("jest", "modulePathIgnorePatterns: ['<rootDir>/.worktrees/']"),
];

/// Paths are relative to the root.
pub struct ProjectFiles<'a> {
    pub paths: Vec<&'a str>,
    /// Gives nothing for a file that cannot be read.
    pub read: &'a dyn Fn(&str) -> String,
}

impl ProjectFiles<'_> {
    fn has(&self, path: &str) -> bool {
        self.paths.contains(&path)
    }

    fn text(&self, path: &str) -> String {
        if self.has(path) { (self.read)(path) } else { String::new() }
    }
}

/// A project in several languages gets the tests of each.
pub fn commands_for(files: &ProjectFiles<'_>) -> Option<ProjectCommands> {
    let found = [cargo(files), go(files), node(files), python(files)].into_iter().flatten();
    let joined = found.reduce(|first, second| ProjectCommands {
        verifier: format!("{} && {}", first.verifier, second.verifier),
        prepare: first.prepare.into_iter().chain(second.prepare).reduce(|a, b| format!("{a} && {b}")),
        stray_runner: first.stray_runner.or(second.stray_runner),
    });
    joined.or_else(|| make(files))
}

fn unprepared(verifier: impl Into<String>) -> ProjectCommands {
    ProjectCommands { verifier: verifier.into(), prepare: None, stray_runner: None }
}

fn cargo(files: &ProjectFiles<'_>) -> Option<ProjectCommands> {
    let locked = if files.has("Cargo.lock") { " --locked" } else { "" };
    files.has("Cargo.toml").then(|| unprepared(format!("cargo test --workspace{locked}")))
}

fn go(files: &ProjectFiles<'_>) -> Option<ProjectCommands> {
    files.has("go.mod").then(|| unprepared("go test ./..."))
}

fn make(files: &ProjectFiles<'_>) -> Option<ProjectCommands> {
    let makefile =
        files.text(["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| files.has(name))?);
    let rules = makefile
        .lines()
        .filter(|line| !line.starts_with(['\t', '#']))
        .filter_map(|line| line.split_once(':'));
    let rules = rules
        .filter(|(targets, rest)| !targets.contains('=') && !rest.trim_start_matches(':').starts_with('='));
    let targets: Vec<_> = rules.flat_map(|(targets, _)| targets.split_whitespace()).collect();
    ["test", "check"]
        .into_iter()
        .find(|target| targets.contains(target))
        .map(|target| unprepared(format!("make {target}")))
}

fn node(files: &ProjectFiles<'_>) -> Option<ProjectCommands> {
    let package =
        |path: &str| serde_json::from_str::<Value>(files.text(path).trim_start_matches(text::BOM)).ok();
    // `npm init` writes a test script that only fails.
    let has_script = |package: &Value, name: &str| {
        package["scripts"][name].as_str().is_some_and(|script| !script.contains("no test specified"))
    };
    let root = package("package.json")?;
    let (install, in_each) = node_manager(files);
    let (manager, _) = install.split_once(' ')?;
    let is_workspace = root.get("workspaces").is_some() || files.has("pnpm-workspace.yaml");
    let nested = files.paths.iter().filter(|path| path.ends_with("/package.json"));
    let members: Vec<Value> =
        if is_workspace { nested.filter_map(|path| package(path)).collect() } else { Vec::new() };
    let run = |script: &str| {
        if has_script(&root, script) {
            Some(format!("{manager} run {script}"))
        } else {
            let is_in_a_member = members.iter().any(|member| has_script(member, script));
            is_in_a_member.then(|| format!("{in_each} {script}"))
        }
    };
    // A clean checkout has no build output, which the tests may import.
    let test = run("test").or_else(|| (manager == "bun").then(|| "bun test".to_owned()))?;
    let test_scripts = ["pretest", "test"].map(|name| root["scripts"][name].as_str().unwrap_or_default());
    let builds_itself =
        test_scripts.iter().any(|script| script.split("&&").any(|it| it.trim().ends_with(" run build")));
    let verifier = match run("build") {
        Some(build) if !builds_itself => format!("{build} && {test}"),
        _ => test,
    };
    Some(ProjectCommands {
        verifier,
        prepare: Some(install.to_owned()),
        stray_runner: stray_runner(files, &root),
    })
}

/// `package` is the root's `package.json`.
fn stray_runner(files: &ProjectFiles<'_>, package: &Value) -> Option<(&'static str, &'static str)> {
    let is_used = |(name, _): &(&str, &str)| {
        ["devDependencies", "dependencies"].iter().any(|it| package[it].get(name).is_some())
    };
    let is_config =
        |path: &&&str| !path.contains('/') && (path.contains(".config.") || **path == "package.json");
    let runner = STRAY_RUNNERS.into_iter().find(is_used)?;
    (!files.paths.iter().filter(is_config).any(|path| files.text(path).contains(WORKTREES))).then_some(runner)
}

fn python(files: &ProjectFiles<'_>) -> Option<ProjectCommands> {
    let is_test =
        |name: &str| name.starts_with("test") && name.ends_with(".py") || name.ends_with("_test.py");
    if !files.paths.iter().filter_map(|path| path.rsplit('/').next()).any(is_test) {
        return None;
    }
    let project: Value = toml::from_str(&files.text("pyproject.toml")).unwrap_or_default();
    let for_tests = |table: &Value| TEST_NAMES.into_iter().find(|name| table.get(name).is_some());
    let poetry = &project["tool"]["poetry"];
    let extra = for_tests(&project["project"]["optional-dependencies"]).or(for_tests(&poetry["extras"]));
    let group = for_tests(&project["dependency-groups"]);

    if let Some(manager) = [UV, POETRY].into_iter().find(|manager| files.has(manager.lock)) {
        let PythonManager { lock, install, extra_flag, group_flag, python, pip } = manager;
        let mut prepare = install.to_owned();
        for (flag, name) in [(extra_flag, extra), (group_flag, group.or(for_tests(&poetry["group"])))] {
            prepare.extend(name.map(|name| format!(" {flag} {name}")));
        }
        if !files.text(lock).contains("\nname = \"pytest\"") {
            prepare += &format!(" && {pip} install --quiet pytest");
        }
        return Some(ProjectCommands { prepare: Some(prepare), ..unprepared(format!("{python} -m pytest")) });
    }

    let mut wanted = Vec::new();
    if project.get("project").or(project.get("build-system")).is_some() || files.has("setup.py") {
        wanted.push(extra.map_or("-e .".to_owned(), |extra| format!("-e '.[{extra}]'")));
    }
    let mut lists = TEST_NAMES.iter().flat_map(|name| {
        [
            format!("requirements-{name}.txt"),
            format!("{name}-requirements.txt"),
            format!("requirements/{name}.txt"),
        ]
    });
    if files.has("requirements.txt") {
        wanted.push("-r requirements.txt".to_owned());
    }
    wanted.extend(lists.find(|list| files.has(list)).map(|list| format!("-r {list}")));
    wanted.extend(group.map(|group| format!("--group {group}")));
    if wanted.is_empty() {
        return None;
    }
    // Before Python 3.13, git would show the new environment as files to commit.
    let is_ignored = files.text(".gitignore").contains(".venv");
    let hide = if is_ignored { "" } else { "echo '*' >.venv/.gitignore && " };
    let install = format!("{VENV_PIP} install --quiet");
    let newer_pip = if group.is_some() { format!("{install} 'pip>=25.1' && ") } else { String::new() };
    Some(ProjectCommands {
        verifier: format!("{VENV_PYTHON} -m pytest"),
        stray_runner: None,
        prepare: Some(format!(
            "python3 -m venv .venv && {hide}{newer_pip}{install} {} pytest",
            wanted.join(" ")
        )),
    })
}
