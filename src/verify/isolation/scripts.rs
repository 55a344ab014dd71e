//! What a command runs of the commit: the files, make rules and npm scripts that it names, and so on from those.

use std::collections::{BTreeSet, HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};

use super::committed_files::{CommittedFiles, Line, code_lines, is_aside};
use super::tasks;
use super::tasks::{DEFAULT_TARGET, Task};
use crate::text::file_names::name_of;

const MAKEFILES: [&str; 5] = ["GNUmakefile", "makefile", "Makefile", "justfile", "Justfile"];
const MAKES: [&str; 4] = ["make", "gmake", "MAKE", "just"];
const PACKAGE_MANAGERS: [&str; 7] = ["npm", "pnpm", "yarn", "bun", "turbo", "lerna", "nx"];
/// Their arguments are paths in a container or on another machine.
const RUN_ELSEWHERE: [&str; 7] = ["docker", "docker-compose", "podman", "kubectl", "ssh", "scp", "rsync"];
/// Shell scripts, and pip's lists of requirements, which name further files as a command does.
const SCRIPT_EXTENSIONS: [&str; 8] = ["sh", "bash", "zsh", "bats", "env", "txt", "in", "pip"];

/// This goes by words alone, so it errs towards too much.
#[derive(Default)]
pub struct Reached {
    /// The lines of shell scripts, make rules and npm scripts.
    pub lines: Vec<Line>,
    pub files: BTreeSet<Utf8PathBuf>,
}

impl Reached {
    pub fn by(commands: &[&str], files: &CommittedFiles) -> Self {
        let mut search = Search::new(files);
        for command in commands {
            search.follow("".into(), command);
        }
        let mut followed = 0;
        loop {
            search.start_named_tasks();
            let Some(line) = search.reached.lines.get(followed).cloned() else { return search.reached };
            search.follow(&line.file, &line.text);
            followed += 1;
        }
    }
}

/// The simple commands of a line of shell.
pub fn commands(line: &str) -> impl Iterator<Item = &str> {
    line.split([';', '&', '|'])
}

/// The part of a line before any command that runs in a container or on another machine, and the rest.
pub fn split_at_remote(line: &str) -> (&str, &str) {
    let is_remote = |command: &&str| words(command).any(|word| RUN_ELSEWHERE.contains(&word));
    let Some(remote) = commands(line).find(is_remote) else { return (line, "") };
    line.split_at(line.find(remote).unwrap_or(0))
}

fn words(command: &str) -> impl Iterator<Item = &str> {
    let words = command.split(|c: char| c.is_whitespace() || "'\"`<>(){}=,$@".contains(c));
    words.map(|word| word.trim_start_matches("npm:").trim_end_matches(':')).filter(|word| !word.is_empty())
}

struct Search<'a> {
    files: &'a CommittedFiles,
    by_name: HashMap<&'a str, Vec<&'a Utf8Path>>,
    words: HashSet<String>,
    /// Those of `words` that may be targets of `make`.
    targets: HashSet<String>,
    /// Such as the `test:*` of npm-run-all.
    patterns: Vec<glob::Pattern>,
    /// Tasks that no word has named yet.
    waiting: Vec<Task>,
    reached: Reached,
}

impl<'a> Search<'a> {
    fn new(files: &'a CommittedFiles) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for path in &files.paths {
            by_name.entry(name_of(path)).or_default().push(path.as_path());
        }
        let (words, targets, patterns, waiting, reached) = Default::default();
        Self { files, by_name, words, targets, patterns, waiting, reached }
    }

    fn follow(&mut self, from: &Utf8Path, line: &str) {
        // A rule's first line or a variable may list targets, and a loop may pass them on.
        let lists_targets =
            is_makefile(from) && !line.starts_with([' ', '\t']) || commands(line).any(is_loop);
        for command in commands(split_at_remote(line).0).filter(|command| !only_prints(command)) {
            if makes_default_target(command) {
                self.targets.insert(DEFAULT_TARGET.to_owned());
            }
            let targets = words(command).skip_while(|word| !lists_targets && !MAKES.contains(word));
            self.targets.extend(targets.map(str::to_owned));
            for word in words(command) {
                let is_glob = is_loop(command) && word.contains('*');
                let named = if is_glob { self.files_matching(word) } else { self.files_named_by(word, from) };
                named.into_iter().for_each(|file| self.open(file));
                if self.words.insert(word.to_owned()) && word.contains(":*") {
                    self.patterns.extend(glob::Pattern::new(&word.replace("**", "*")));
                }
            }
        }
    }

    /// Goes by the end of the path, as below. If that starts with a variable, its first part is no folder.
    fn files_matching(&self, glob: &str) -> Vec<&'a Utf8Path> {
        let matching = |glob: &str| {
            let pattern = glob::Pattern::new(&format!("**/{}", glob.trim_start_matches(['.', '/']))).ok()?;
            let files = self.files.paths.iter().map(Utf8PathBuf::as_path);
            let found: Vec<_> = files.filter(|file| pattern.matches(file.as_str())).collect();
            (!found.is_empty()).then_some(found)
        };
        matching(glob).or_else(|| matching(glob.split_once('/')?.1)).unwrap_or_default()
    }

    fn files_named_by(&self, word: &str, from: &Utf8Path) -> Vec<&'a Utf8Path> {
        let named = |name: &str| self.by_name.get(name).into_iter().flatten().copied();
        if MAKES.contains(&word) {
            return MAKEFILES.into_iter().flat_map(named).filter(|file| !is_aside(file)).collect();
        } else if PACKAGE_MANAGERS.contains(&word) {
            return named("package.json").filter(|file| !is_aside(file)).collect();
        }
        // The start of a path may be a variable, and a script may have changed folder. So go by its end.
        let parts = word.split('/').filter(|part| !part.is_empty());
        let parts: Vec<_> = parts.skip_while(|part| [".", ".."].contains(part)).collect();
        let Some(name) = parts.last() else { return Vec::new() };
        let path = Utf8PathBuf::from_iter(&parts);
        let is_exact = |file: &&Utf8Path| *file == path || *file == from.with_file_name(&path);
        let exact: Vec<_> = named(name).filter(is_exact).collect();
        if !exact.is_empty() || !word.contains(['/', '.']) {
            return exact;
        }
        named(name).filter(|file| file.ends_with(&path) || path.ends_with(file)).collect()
    }

    fn open(&mut self, file: &Utf8Path) {
        if !self.reached.files.insert(file.to_owned()) {
            return;
        }
        let (name, content) = (file.file_name().unwrap_or_default(), self.files.text(file));
        if name == "package.json" {
            self.waiting.extend(tasks::of_package(file, &content));
        } else if is_makefile(file) {
            self.waiting.extend(tasks::of_makefile(file, &content));
        } else if is_script(file, &content) {
            self.reached.lines.extend(code_lines(file, &content));
        }
    }

    fn start_named_tasks(&mut self) {
        let is_started = |task: &mut Task| {
            let words = if task.is_rule { &self.targets } else { &self.words };
            let is_named =
                |name: &String| words.contains(name) || self.patterns.iter().any(|it| it.matches(name));
            task.names.is_empty() || task.names.iter().any(is_named)
        };
        let started = self.waiting.extract_if(.., is_started);
        self.reached.lines.extend(started.flat_map(|task| task.lines));
    }
}

/// Whether a line of shell does nothing but print.
pub fn only_prints(line: &str) -> bool {
    let command = line.trim_start_matches([' ', '\t', '@']);
    let does_more = command.contains([';', '&', '|', '>', '`']) || command.contains("$(");
    (command.starts_with("echo ") || command.starts_with("printf ")) && !does_more
}

fn is_loop(command: &str) -> bool {
    words(command).next() == Some("for")
}

fn is_makefile(file: &Utf8Path) -> bool {
    MAKEFILES.contains(&name_of(file)) || file.extension() == Some("mk")
}

fn makes_default_target(command: &str) -> bool {
    let mut words = words(command).skip_while(|word| !MAKES.contains(word));
    if words.next().is_none() {
        return false;
    }
    while let Some(word) = words.next() {
        match word {
            "-C" | "-f" => drop(words.next()),
            _ if word.starts_with('-') => {}
            _ => return false,
        }
    }
    true
}

fn is_script(file: &Utf8Path, content: &str) -> bool {
    let first = content.lines().next().unwrap_or_default();
    first.starts_with("#!") && first.split_whitespace().any(|word| word.ends_with("sh"))
        || file.as_str().rsplit_once('.').is_some_and(|(_, extension)| SCRIPT_EXTENSIONS.contains(&extension))
}
