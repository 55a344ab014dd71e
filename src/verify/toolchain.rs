//! The commands that we would propose for a project.

use serde::Serialize;
use serde_json::Value;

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
}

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
    });
    joined.or_else(|| make(files))
}

fn unprepared(verifier: impl Into<String>) -> ProjectCommands {
    ProjectCommands { verifier: verifier.into(), prepare: None }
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
    let (manager, prepare, in_each) = if files.has("pnpm-lock.yaml") || files.has("pnpm-workspace.yaml") {
        let lock = if files.has("pnpm-lock.yaml") { "--frozen-lockfile" } else { "--no-lockfile" };
        ("pnpm", format!("pnpm install {lock}"), "--recursive")
    } else {
        // Unlike `npm ci` this keeps what is installed, and like it, it writes no lock file.
        ("npm", "npm install --no-save --no-audit --no-fund".to_owned(), "--workspaces --if-present")
    };
    let is_workspace = root.get("workspaces").is_some() || files.has("pnpm-workspace.yaml");
    let nested = files.paths.iter().filter(|path| path.ends_with("/package.json"));
    let members: Vec<Value> =
        if is_workspace { nested.filter_map(|path| package(path)).collect() } else { Vec::new() };
    let run = |script: &str| {
        if has_script(&root, script) {
            Some(format!("{manager} run {script}"))
        } else {
            let is_in_a_member = members.iter().any(|member| has_script(member, script));
            is_in_a_member.then(|| format!("{manager} run {in_each} {script}"))
        }
    };
    // A clean checkout has no build output, which the tests may import.
    let test = run("test")?;
    let test_scripts = ["pretest", "test"].map(|name| root["scripts"][name].as_str().unwrap_or_default());
    let builds_itself =
        test_scripts.iter().any(|script| script.split("&&").any(|it| it.trim().ends_with(" run build")));
    let verifier = match run("build") {
        Some(build) if !builds_itself => format!("{build} && {test}"),
        _ => test,
    };
    Some(ProjectCommands { verifier, prepare: Some(prepare) })
}

fn python(files: &ProjectFiles<'_>) -> Option<ProjectCommands> {
    let is_test =
        |name: &str| name.starts_with("test") && name.ends_with(".py") || name.ends_with("_test.py");
    if !files.paths.iter().filter_map(|path| path.rsplit('/').next()).any(is_test) {
        return None;
    }
    let project: Value = toml::from_str(&files.text("pyproject.toml")).unwrap_or_default();
    let for_tests = |table: &Value| TEST_NAMES.into_iter().find(|name| table.get(name).is_some());
    let extra = for_tests(&project["project"]["optional-dependencies"]);
    let group = for_tests(&project["dependency-groups"]);

    if files.has("uv.lock") {
        let options = [("--extra", extra), ("--group", group)];
        let options: String =
            options.iter().filter_map(|(flag, name)| Some(format!(" {flag} {}", (*name)?))).collect();
        let with = if files.text("uv.lock").contains("\nname = \"pytest\"") {
            ""
        } else {
            " && uv pip install --quiet pytest"
        };
        return Some(ProjectCommands {
            verifier: "uv run --no-sync python -m pytest".to_owned(),
            prepare: Some(format!("uv sync --locked --all-packages{options}{with}")),
        });
    }

    let mut wanted = Vec::new();
    if project.get("project").or(project.get("build-system")).is_some() || files.has("setup.py") {
        wanted.push(extra.map_or("-e .".to_owned(), |extra| format!("-e '.[{extra}]'")));
    }
    let lists = TEST_NAMES.iter().flat_map(|name| {
        [
            format!("requirements-{name}.txt"),
            format!("{name}-requirements.txt"),
            format!("requirements/{name}.txt"),
        ]
    });
    let test_list = lists.into_iter().find(|list| files.has(list));
    let lists =
        files.has("requirements.txt").then(|| "requirements.txt".to_owned()).into_iter().chain(test_list);
    wanted
        .extend(lists.map(|list| format!("-r {list}")).chain(group.map(|group| format!("--group {group}"))));
    if wanted.is_empty() {
        return None;
    }
    // Before Python 3.13, git would show the new environment as files to commit.
    let is_ignored = files.text(".gitignore").contains(".venv");
    let hide = if is_ignored { "" } else { "echo '*' >.venv/.gitignore && " };
    let install = ".venv/bin/python -m pip install --quiet";
    let newer_pip = if group.is_some() { format!("{install} 'pip>=25.1' && ") } else { String::new() };
    Some(ProjectCommands {
        verifier: ".venv/bin/python -m pytest".to_owned(),
        prepare: Some(format!(
            "python3 -m venv .venv && {hide}{newer_pip}{install} {} pytest",
            wanted.join(" ")
        )),
    })
}
