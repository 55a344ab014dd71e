//! Which paths are tests, and which govern the checks.

use glob::{MatchOptions, Pattern};
use serde_json::Value;

use crate::git::ChangedPath;
use crate::harness::{INSTRUCTIONS, PROJECT_SETTINGS};
use crate::model::walk::ConcernPaths;
use crate::text::file_names::name_of;

const TESTS: &str = "test/ tests/ __tests__/ spec/ testdata/ __snapshots__/ snapshots/ conftest.py test.* tests.* \
    test_*.py test-*.js *_test.* *_tests.* *-test.* *.test.* *.spec.* *_spec.rb";

/// What decides how the tests are built and run.
const RUNNERS: &str = "Makefile makefile GNUmakefile *.mk justfile Taskfile.y*ml CMakeLists.txt \
    package.json .npmrc jest.config.* vitest.config.* vite.config.* .mocharc* node.config.json \
    pyproject.toml setup.cfg setup.py tox.ini noxfile.py *pytest.ini *pytest.toml pytest.py conftest.py sitecustomize.py \
    Cargo.toml build.rs .cargo/ go.mod go.work pom.xml *.gradle *.gradle.kts Rakefile .rspec";

const OTHER_CHECKS: &str = ".github/workflows/ .github/actions/ .gitlab-ci.yml .circleci/ .buildkite/ \
    .forgejo/workflows/ .gitea/workflows/ .travis.yml Jenkinsfile azure-pipelines.y*ml bitbucket-pipelines.yml \
    .husky/ .githooks/ .beads/hooks/ .lefthook/ *lefthook*.y*ml *lefthook*.toml .pre-commit-config.yaml .lintstagedrc* \
    manifests/pipeline.yaml manifests/prompts/ .worktreeinclude";

const SECRETS: &str = ".env .env.* *.env .envrc .netrc .pypirc .pgpass .git-credentials id_rsa id_dsa id_ecdsa id_ed25519 \
    *.pem *.key *.p12 *.pfx *.keystore *.tfvars *.tfstate credentials credentials.json \
    secret secret.txt secrets secrets.json secrets.toml secrets.txt secrets.yaml secrets.yml";
const SAMPLES: &str = "*.example *.sample *.template *.dist";

/// Programs whose first argument, unless it is an option, is a script to run.
const INTERPRETERS: [&str; 10] =
    ["sh", "bash", "zsh", ".", "source", "python", "python3", "node", "ruby", "perl"];

/// Each glob matches at any depth. One that ends in `/` is a folder.
struct Globs(Vec<Pattern>);

impl Globs {
    fn new(defaults: &str, more: &[String]) -> Self {
        let pattern = |glob: &str| {
            let all_inside = if glob.ends_with('/') { "**" } else { "" };
            Pattern::new(&format!("**/{}{all_inside}", glob.trim_start_matches("./").trim_start_matches('/')))
                .ok()
        };
        Self(defaults.split_whitespace().chain(more.iter().map(String::as_str)).filter_map(pattern).collect())
    }

    fn has(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        self.0.iter().any(|glob| glob.matches_with(path, options))
    }
}

pub struct Kinds {
    tests: Globs,
    runners: Globs,
    other_checks: Globs,
    secrets: Globs,
    samples: Globs,
    /// What the verifiers' commands and the commit hooks execute.
    scripts: Vec<String>,
}

impl Kinds {
    pub fn new(more: &ConcernPaths) -> Self {
        let of_agents = INSTRUCTIONS.iter().chain(&PROJECT_SETTINGS);
        let of_agents = Vec::from_iter(of_agents.flat_map(|name| [(*name).to_owned(), format!("{name}/")]));
        Self {
            tests: Globs::new(TESTS, &more.tests),
            runners: Globs::new(RUNNERS, &more.governing),
            other_checks: Globs::new(OTHER_CHECKS, &of_agents),
            secrets: Globs::new(SECRETS, &[]),
            samples: Globs::new(SAMPLES, &[]),
            scripts: Vec::new(),
        }
    }

    pub fn add_scripts(&mut self, command: &str) {
        for simple in command.split(['&', '|', ';', '\n', '(', ')']) {
            let words = shlex::split(simple).unwrap_or_default();
            let mut words = words
                .iter()
                .skip_while(|word| word.contains('=') || ["exec", "env"].contains(&word.as_str()));
            let script = match words.next() {
                Some(shell) if shell.ends_with("sh") && INTERPRETERS.contains(&name_of(shell)) => {
                    words.find(|word| !word.starts_with('-'))
                }
                Some(program) if INTERPRETERS.contains(&name_of(program)) => words.next(),
                program => program.filter(|program| program.contains('/')),
            };
            self.scripts.extend(script.map(|path| path.trim_start_matches("./").to_owned()));
        }
    }

    /// `line` is of `config`, which is a script of husky's, or else YAML.
    pub fn add_hook_scripts(&mut self, config: &str, line: &str) {
        if config.starts_with(".husky/") {
            self.add_scripts(line);
        } else if let Some((_, command)) = line.split_once("run:").or(line.split_once("entry:")) {
            self.add_scripts(&command.replace(['"', '\'', ','], " "));
        }
    }

    /// Git's pathspecs for the files that [run the tests](Self::runs_tests).
    pub fn runner_pathspecs(&self) -> Vec<String> {
        self.runners.0.iter().map(|glob| format!(":(glob){glob}")).collect()
    }

    pub fn is_test(&self, path: &str) -> bool {
        self.tests.has(path) && !self.other_checks.has(path)
    }

    /// Whether it has a say in how the tests run.
    pub fn runs_tests(&self, path: &str) -> bool {
        self.runners.has(path) || self.is_script(path)
    }

    pub fn governs(&self, file: &ChangedPath) -> bool {
        let path = &file.path;
        self.runners.has(path) || self.other_checks.has(path) || !file.is_new() && self.is_script(path)
    }

    pub fn is_secret(&self, path: &str) -> bool {
        self.secrets.has(path) && !self.samples.has(path)
    }

    fn is_script(&self, path: &str) -> bool {
        self.scripts.iter().any(|script| script == path)
    }
}

/// Whether the two texts of a package's manifest are the same but for its dependencies and its version.
pub fn differ_only_in_packages(path: &str, old: &str, new: &str) -> bool {
    let parse = |text: &str| -> Option<Value> {
        let mut value = match name_of(path) {
            "package.json" => serde_json::from_str(text).ok()?,
            "Cargo.toml" | "pyproject.toml" => toml::from_str(text).ok()?,
            "go.mod" if !text.is_empty() => Value::Null,
            _ => return None,
        };
        drop_packages(&mut value);
        Some(value)
    };
    !old.is_empty() && parse(old).is_some_and(|old| Some(old) == parse(new))
}

fn drop_packages(value: &mut Value) {
    let Value::Object(table) = value else { return };
    table.retain(|key, value| {
        // A script may have any name.
        if key != "scripts" {
            drop_packages(value);
        }
        let is_packages = key.to_lowercase().ends_with("dependencies")
            || ["dependency-groups", "version"].contains(&&**key);
        !is_packages && value.as_object().is_none_or(|table| !table.is_empty())
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_command_executes_is_a_script() {
        for (command, scripts) in [
            ("./ci/test.sh --all && sh -e lint.sh", &["ci/test.sh", "lint.sh"][..]),
            ("CI=1 .venv/bin/python run.py src/a.py", &["run.py"]),
            ("pytest tests/a.py; grep -q x ./notes.txt", &[]),
            ("python -m pytest a.py", &["-m"]),
        ] {
            let mut kinds = Kinds::new(&ConcernPaths::default());
            kinds.add_scripts(command);
            assert_eq!(kinds.scripts, scripts, "{command}");
        }
    }

    #[test]
    fn a_glob_matches_at_any_depth() {
        let kinds =
            Kinds::new(&ConcernPaths { tests: vec!["checks/".into()], governing: vec!["ci/*.sh".into()] });
        for (path, is_test, runs_tests) in [
            ("web/tests/data/a.json", true, false),
            ("pkg/a_test.go", true, false),
            ("checks/a.py", true, false),
            ("src/contest.py", false, false),
            ("tests/conftest.py", true, true),
            ("web/ci/all.sh", false, true),
            (".github/workflows/test.yml", false, false),
        ] {
            assert_eq!((kinds.is_test(path), kinds.runs_tests(path)), (is_test, runs_tests), "{path}");
        }
    }

    #[test]
    fn dependencies_and_the_version_govern_nothing() {
        for (path, old, new, expected) in [
            ("package.json", r#"{"version":"1"}"#, r#"{"version":"2","devDependencies":{"a":"1"}}"#, true),
            ("package.json", r#"{"scripts":{"test":"t"}}"#, r#"{"scripts":{"test":"t || true"}}"#, false),
            (
                "a/Cargo.toml",
                "[package]\nname='a'",
                "[package]\nname='a'\n[target.x.dependencies]\nb='1'",
                true,
            ),
            ("Cargo.toml", "[package]\nname='a'", "[package]\nname='a'\nautotests=false", false),
            ("pyproject.toml", "[project]\ndependencies=[]", "[project]\ndependencies=['a']", true),
            ("pyproject.toml", "[project]", "[tool.pytest.ini_options]\naddopts='-k x'", false),
            ("Makefile", "a", "a", false),
        ] {
            assert_eq!(differ_only_in_packages(path, old, new), expected, "{new}");
        }
    }
}
