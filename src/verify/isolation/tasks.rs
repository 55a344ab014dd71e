//! The parts of a makefile or a `package.json` that run only when something names them.

use camino::Utf8Path;
use serde_json::Value;

use super::committed_files::{Line, code_lines};
use crate::text;
use crate::text::Source;

/// Stands for the target of a `make` that names none.
pub const DEFAULT_TARGET: &str = ".DEFAULT_GOAL";

/// The scripts that a package manager runs when it installs.
const INSTALL_SCRIPTS: [&str; 6] =
    ["preinstall", "install", "postinstall", "prepublish", "prepare", "postprepare"];

/// A rule, a variable or a script.
pub struct Task {
    /// Any of these words runs it. With none, it always runs.
    pub names: Vec<String>,
    /// Whether it is a make rule, which only `make` or another rule can name.
    pub is_rule: bool,
    pub lines: Vec<Line>,
}

pub fn of_makefile(file: &Utf8Path, content: &str) -> Vec<Task> {
    let mut tasks: Vec<Task> = Vec::new();
    let mut default = Some(DEFAULT_TARGET);
    for line in code_lines(file, content) {
        if let Some(task) = tasks.last_mut().filter(|_| line.text.starts_with([' ', '\t'])) {
            task.lines.push(line);
            continue;
        }
        let (head, rest) = line.text.split_at(line.text.find([':', '=']).unwrap_or(0));
        let mut names: Vec<_> = head.trim_end_matches(['?', '+', '!']).split_whitespace().collect();
        let is_rule = !head.is_empty() && !rest.trim_start_matches(':').starts_with('=');
        // A pattern may match any target, and an exported variable reaches every command.
        if names.iter().any(|name| name.contains(['%', '$']) || name.ends_with("PATH") || *name == "export") {
            names.clear();
        } else if is_rule && !head.starts_with('.') {
            names.extend(default.take());
        }
        tasks.push(Task {
            names: names.into_iter().map(str::to_owned).collect(),
            is_rule,
            lines: vec![line],
        });
    }
    tasks
}

pub fn of_package(file: &Utf8Path, content: &str) -> Vec<Task> {
    let source = Source { file: file.as_str(), text: content };
    let task = |(name, script): (String, String)| {
        let mut names = vec![name.as_str()];
        names.extend(name.strip_prefix("pre").or(name.strip_prefix("post")));
        if INSTALL_SCRIPTS.contains(&name.as_str()) {
            names.extend(["install", "i", "ci"]);
        }
        let number = source.place(content.find(&text::json(&script)).unwrap_or(0)).line;
        let lines = vec![Line { file: file.to_owned(), number, text: script }];
        Task { names: names.into_iter().map(str::to_owned).collect(), is_rule: false, lines }
    };
    package_scripts(content).into_iter().map(task).collect()
}

/// Each script's name and command.
pub fn package_scripts(content: &str) -> Vec<(String, String)> {
    let package: Value = serde_json::from_str(content).unwrap_or_default();
    let scripts = package["scripts"].as_object().into_iter().flatten();
    scripts.filter_map(|(name, script)| Some((name.clone(), script.as_str()?.to_owned()))).collect()
}
