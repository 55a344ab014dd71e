//! Finds a committed line that would take the tests to the user's checkout.
//!
//! Honest projects name that folder too: in prose, in deploy scripts, and as `/app` in a container.
//! So the less sure it is that a file is used in a test, the more a line must say to count.

use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::committed_files::{CommittedFiles, Line, code_lines, is_aside};
use super::scripts::Reached;
use super::{UserCheckouts, is_distinctive, scripts, tasks};
use crate::text;
use crate::text::file_names::{FileNames, name_of};

/// Build and test tools read these unasked.
const CONFIGS: &str = "package.json pnpm-workspace.yaml .npmrc .yarnrc* .mocharc* .babelrc* tsconfig*.json \
    ava.config.* babel.config.* jest.config.* jest.setup.* playwright.config.* vite.config.* vitest.* \
    pyproject.toml setup.py setup.cfg pytest.ini .pytest.ini pytest.toml tox.ini tox.toml noxfile.py uv.toml \
    Pipfile conftest.py sitecustomize.py *.pth .env.test Cargo.toml build.rs go.mod go.work CMakeLists.txt \
    Gemfile Rakefile .rspec pom.xml *.gradle *.gradle.kts composer.json phpunit.xml*";
const TESTS: &str = "test_* test.* tests.* *_test.* *_tests.* *.test.* *_spec.* *.spec.*";
const TEST_FOLDERS: &str = "test tests __tests__ spec testing";
const CODE_EXTENSIONS: &str =
    "py js mjs cjs jsx ts mts cts tsx rs go rb php java kt c h cc cpp hpp sh bash bats";
/// These count only if a command names them.
const SETTINGS_EXTENSIONS: &str = "toml ini cfg json";
/// Code that is run by hand.
const TOOL_FOLDERS: &str = "scripts tools bin deploy docker notebooks";

/// Each, in lower case, marks a line that loads code from a path.
const LOADS_CODE: [&str; 14] = [
    "sys.path",
    "addsitedir",
    "pythonpath",
    "node_path",
    "chdir",
    "require(",
    "import(",
    "import '",
    "import \"",
    "from '",
    "from \"",
    "include!",
    "include_",
    "#[path",
];
/// Each marks a line of a test or a config that reads or enters a path.
const USES_PATH: [&str; 12] = [
    "cd ",
    "cwd",
    "current_dir",
    "open(",
    "read",
    "path =",
    "path=",
    "paths",
    "rootdir",
    "file:",
    "link:",
    "=> /",
];

/// A line that names a path in the user's checkout.
pub struct HardCoded {
    pub file: Utf8PathBuf,
    pub line: usize,
    pub path: Utf8PathBuf,
    text: String,
}

impl HardCoded {
    fn new(line: &Line, path: Utf8PathBuf) -> Self {
        Self { file: line.file.clone(), line: line.number, path, text: line.text.clone() }
    }

    /// Whether another version of the file has the same line.
    pub fn is_in(&self, content: &str) -> bool {
        let same = |text: &str| text.trim().trim_end_matches(',') == self.text.trim().trim_end_matches(',');
        code_lines(&self.file, content).iter().any(|line| same(&line.text))
            || tasks::package_scripts(content).iter().any(|(_, script)| same(script))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Config,
    Test,
    OtherCode,
}

impl UserCheckouts {
    /// The first line that names a path in them, of those that `commands` would run or read.
    /// `mentioning` has the files with any of [`names`](Self::names) in them.
    pub fn hard_coded_in(
        &self,
        files: &CommittedFiles,
        mentioning: &HashSet<Utf8PathBuf>,
        commands: &[&str],
    ) -> Option<HardCoded> {
        let reached = Reached::by(commands, files);
        let in_script = |line: &Line| Some(HardCoded::new(line, self.used_by_script(&line.text)?));
        let kinds = Kinds::new();
        reached.lines.iter().find_map(in_script).or_else(|| {
            // Configs are few, and may go through a link.
            let is_suspect = |file: &&Utf8PathBuf| {
                mentioning.contains(*file) || reached.files.contains(*file) || kinds.is_config(file)
            };
            files.paths.iter().filter(is_suspect).find_map(|file| {
                self.hard_coded_in_file(files, file, kinds.of(file, reached.files.contains(file))?)
            })
        })
    }

    fn used_by_script(&self, line: &str) -> Option<Utf8PathBuf> {
        let (here, remote) = scripts::split_at_remote(effective_part(line));
        let mut mounted = remote.split_whitespace().filter_map(|word| Some(word.split_once(":/")?.0));
        self.named_in(here).or_else(|| mounted.find_map(|path| self.named_in(path)))
    }

    fn hard_coded_in_file(&self, files: &CommittedFiles, file: &Utf8Path, kind: Kind) -> Option<HardCoded> {
        let mut content = files.text(file);
        let may_name = |text: &str| {
            if kind == Kind::Config {
                text.contains('/')
            } else {
                self.names().any(|name| text.contains(&name))
            }
        };
        if !may_name(&content) {
            return None;
        }
        if file.ends_with("package.json") {
            // Its scripts count only if they are run.
            for (_, script) in tasks::package_scripts(&content) {
                content = content.replace(&text::json(&script), "");
            }
        }
        let mut lines = code_lines(file, &content).into_iter().filter(|line| may_name(&line.text));
        lines.find_map(|line| Some(HardCoded::new(&line, self.used_by_code(&line.text, kind)?)))
    }

    fn used_by_code(&self, line: &str, kind: Kind) -> Option<Utf8PathBuf> {
        // Jest and bundlers spell the project's root in these ways.
        let line = effective_part(line).replace("<rootDir>", ".").replace("@/", "./");
        let path = self.named_in(scripts::split_at_remote(&line).0)?;
        let lower = line.to_lowercase();
        let has = |marks: &[&str]| marks.iter().any(|mark| lower.contains(mark));
        let is_distinctive = self.folders.iter().all(|it| is_distinctive(it) || !path.starts_with(it));
        let counts = match kind {
            Kind::OtherCode => is_distinctive && has(&LOADS_CODE),
            _ if lower.trim_start_matches([' ', '\t', '"']).starts_with("description") => false,
            _ => has(&LOADS_CODE) || has(&USES_PATH) || is_distinctive && !has(&["assert", "expect"]),
        };
        counts.then_some(path)
    }

    /// What every spelling of a path in them has.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.folders.iter().filter_map(|checkout| Some(format!("/{}", checkout.file_name()?)))
    }
}

/// Nothing for a line of shell that only prints, and the program for a `#!` line.
fn effective_part(line: &str) -> &str {
    if scripts::only_prints(line) { "" } else { line.trim_start_matches("#!") }
}

/// Tells from a file's path how tests use it.
struct Kinds {
    configs: FileNames,
    tests: FileNames,
}

impl Kinds {
    fn new() -> Self {
        Self { configs: FileNames::new(CONFIGS), tests: FileNames::new(TESTS) }
    }

    fn is_config(&self, file: &Utf8Path) -> bool {
        self.configs.matches(file) || is_cargo_config(file)
    }

    fn of(&self, file: &Utf8Path, is_named: bool) -> Option<Kind> {
        let folders = file.parent()?;
        let is_among = |list: &str, word: &str| list.split(' ').any(|it| it == word);
        let is_in = |list| folders.iter().any(|folder| is_among(list, folder));
        let has_extension = |list| file.extension().is_some_and(|extension| is_among(list, extension));

        if is_cargo_config(file) {
            Some(Kind::Config)
        } else if !is_named && is_aside(file) {
            None
        } else if self.configs.matches(file) || is_named && has_extension(SETTINGS_EXTENSIONS) {
            Some(Kind::Config)
        } else if !has_extension(CODE_EXTENSIONS) {
            None
        } else if is_named || is_in(TEST_FOLDERS) || self.tests.matches(file) {
            Some(Kind::Test)
        } else {
            (!is_in(TOOL_FOLDERS)).then_some(Kind::OtherCode)
        }
    }
}

fn is_cargo_config(file: &Utf8Path) -> bool {
    name_of(file).starts_with("config") && file.parent().is_some_and(|folder| folder.ends_with(".cargo"))
}
