//! What a manifest must say to make sense, beyond being well-formed.

use std::collections::HashSet;

use serde_saphyr::Spanned;

use super::project::Project;
use super::{DONE, ENTRY_STAGE, FULL_WALK, Manifest, ManifestFile, Names, StageSettings};
use crate::model::problem::{Code, Next, Problem};
use crate::model::walk::{Gate, Stage, Walk, is_file_name, is_name};
use crate::text;
use crate::text::setting::Setting;
use crate::text::{Source, heading, setting, yaml};

/// Keeps a stored walk well within what one `bd` argument can carry.
const MAX_WALK_BYTES: usize = 32 * 1024;
const MAX_STAGES: usize = 100;
/// Any more are reported once these are fixed.
const MAX_PROBLEMS: usize = 100;

/// Keys that other tools' pipeline files have, and that here are policy.
const POLICY_KEYS: [&str; 13] = [
    "cmd", "command", "env", "exec", "model", "publish", "remote", "run", "script", "shell", "token", "url",
    "verifier",
];

pub fn read(source: Source<'_>) -> Result<ManifestFile, Vec<Problem>> {
    let mut validator = Validator { source, problems: Vec::new() };
    match yaml::parse(source.text) {
        Ok(Some(file)) => return Ok(file),
        Ok(None) => validator.report(0, &format!("expected at least `entry_stage: {ENTRY_STAGE}`")),
        Err(error) => validator.parse_error(&error),
    }
    Err(validator.problems)
}

/// `manifest` is `file` with the defaults filled in.
pub fn problems(source: Source<'_>, file: &ManifestFile, manifest: &Manifest) -> Vec<Problem> {
    let mut validator = Validator { source, problems: Vec::new() };
    validator.manifest(file, &manifest.every_stage(), &manifest.full);
    validator.problems
}

fn start<T>(value: &Spanned<T>) -> usize {
    yaml::span(&value.referenced).start
}

struct Validator<'a> {
    source: Source<'a>,
    problems: Vec<Problem>,
}

impl Validator<'_> {
    /// `longest` has the optional stages too.
    fn manifest(&mut self, file: &ManifestFile, longest: &Walk, full: &Walk) {
        if let Some(brief) = &file.brief {
            if let Some(blocks) = &brief.blocks {
                self.headings(start(blocks), &full.blocks, "blocks");
            }
            for project in brief.projects.iter().flatten().filter(|it| Project::new(&it.value).is_none()) {
                let expected = "a folder or a glob inside the repository";
                self.report(start(project), &format!("expected {expected}, found `{}`", project.value));
            }
        }
        if longest.stages.len() > MAX_STAGES || text::json(longest).len() > MAX_WALK_BYTES {
            let message = format!(
                "too much to store in a bead: the limit is {MAX_STAGES} stages and {MAX_WALK_BYTES} bytes"
            );
            return self.report(file.stages.as_ref().map_or(0, start), &message);
        }
        if let Some(stages) = &file.stages {
            let entry = &file.entry_stage.value;
            if stages.value.first().is_none_or(|first| first.value.name != *entry) {
                self.report(start(stages), &format!("the first stage must be the entry stage, `{entry}`"));
            }
            for (position, written) in stages.value.iter().enumerate() {
                self.stage(written, &longest.stages[..position], full);
            }
        }
        file.walks.iter().flatten().for_each(|(name, listed)| self.walk(name, listed, &longest.stages));
        if let Some(delivery) = &file.delivery
            && let Some(pattern) = &delivery.value.title_pattern
        {
            self.title_pattern(self.find(start(delivery), "title_pattern"), pattern);
        }
    }

    fn stage(&mut self, written: &Spanned<StageSettings>, earlier: &[Stage], full: &Walk) {
        let (stage, from, is_optional) = (written.value.stored(), start(written), written.value.optional);
        let is_entry = earlier.is_empty();
        // The walks that name an optional stage are checked one by one.
        let can_rely_on = |other: &Stage| is_optional || full.position(&other.name).is_some();

        let names = stage.slow_gates().map(|(_, name)| name).chain(stage.after.iter().map(String::as_str));
        for name in std::iter::once(stage.name.as_str()).chain(names) {
            if !is_name(name) {
                self.not_a_name(self.find(from, name), name);
            }
        }
        let mut require = |holds: bool, word: &str, cause: &str| {
            if !holds {
                self.report(self.find(from, word), &format!("stage `{}` {cause}", stage.name));
            }
        };
        require(stage.name != DONE, DONE, "has the name that is kept for the end of every walk");
        require(earlier.iter().all(|other| other.name != stage.name), "name", "appears twice");
        require(!is_entry || !is_optional, "optional", "is the entry stage, so it cannot be optional");
        require(!is_entry || !stage.worktree, "worktree", "is the entry stage, and `init` makes no worktree");
        require(
            stage.artifact.as_deref().is_none_or(is_file_name),
            "artifact",
            "needs a plain file name as its artifact, such as plan.md",
        );
        let shares_artifact = stage.artifact.is_some()
            && earlier.iter().any(|other| other.artifact == stage.artifact && other.has(&Gate::Approval));
        require(!shares_artifact, "artifact", "would overwrite an artifact that was approved earlier");
        let distinct: HashSet<String> = stage.gates.iter().map(Gate::to_string).collect();
        require(distinct.len() == stage.gates.len(), "gates", "has the same gate twice");
        for gate in stage.gates.iter().filter(|gate| matches!(gate, Gate::Sections(_) | Gate::Approval)) {
            require(
                stage.artifact.is_some(),
                &gate.to_string(),
                &format!("has the gate `{gate}` but no artifact for it to look at"),
            );
        }
        let has_branch = stage.worktree || earlier.iter().any(|other| other.worktree && can_rely_on(other));
        require(
            has_branch || !stage.has(&Gate::Delivered),
            "delivered",
            "delivers a branch, but no stage up to it has `worktree: true`",
        );
        if let Some(rework) = &stage.rework {
            require(
                stage.has(&Gate::Verdict),
                "rework",
                "has `rework` but no `verdict` gate to send work back",
            );
            let target = earlier.iter().find(|other| other.name == rework.to);
            require(
                target.is_none_or(can_rely_on),
                "rework",
                &format!("sends work back to `{}`, which is optional and so not in the full walk", rework.to),
            );
            if target.is_none() {
                let message = format!(
                    "stage `{}` sends work back to `{}`, which is not an earlier stage",
                    stage.name, rework.to
                );
                self.no_such_stage(self.find(from, "rework"), &rework.to, earlier, &message);
            }
        }
        if stage.gates.iter().any(|gate| matches!(gate, Gate::Sections(_))) {
            self.headings(self.find(from, "sections"), &stage.sections(), "sections");
        }
    }

    fn walk(&mut self, name: &str, listed: &Names, stages: &[Stage]) {
        if self.is_full() {
            return;
        }
        // A list that is written one item to a line starts below its name.
        let above = self.source.text.get(..start(listed)).unwrap_or_default();
        let at = above.rfind(name).unwrap_or(start(listed));
        if !is_name(name) {
            self.not_a_name(at, name);
        }
        let mut positions = Vec::new();
        for stage in &listed.value {
            match stages.iter().position(|known| known.name == stage.value) {
                Some(position) => positions.push(position),
                None => {
                    let message = format!("walk `{name}` lists `{}`, which is not a stage", stage.value);
                    self.no_such_stage(start(stage), &stage.value, stages, &message);
                }
            }
        }
        if positions.len() < listed.value.len() {
            return;
        }

        let mut require = |holds: bool, cause: &str| {
            if !holds {
                self.report(at, &format!("walk `{name}` {cause}"));
            }
        };
        require(name != FULL_WALK, "has the name that is kept for the walk through every stage");
        require(positions.first() == Some(&0), "must start at the entry stage");
        require(
            positions.is_sorted_by(|a, b| a < b),
            "must list its stages once each, in the order of `stages`",
        );
        positions.sort_unstable();
        positions.dedup();
        let walked: Vec<&Stage> = positions.into_iter().map(|position| &stages[position]).collect();
        for (index, stage) in walked.iter().enumerate() {
            let target = stage.rework.as_ref().map_or(&stage.name, |rework| &rework.to);
            require(
                walked.iter().any(|other| other.name == *target),
                &format!("leaves out `{target}`, to which `{}` sends work back", stage.name),
            );
            let has_branch = walked[..=index].iter().any(|other| other.worktree);
            require(
                has_branch || !stage.has(&Gate::Delivered),
                &format!("reaches `{}` with no worktree, so there is no branch to deliver", stage.name),
            );
        }
    }

    fn headings(&mut self, at: usize, names: &[String], what: &str) {
        let keys: HashSet<String> =
            names.iter().map(|name| heading::key(name)).filter(|key| !key.is_empty()).collect();
        if !(1..=100).contains(&names.len()) || keys.len() < names.len() {
            self.report(at, &format!("`{what}` must list from 1 to 100 different headings"));
        }
    }

    fn title_pattern(&mut self, at: usize, pattern: &str) {
        let line = self.source.line_with(at..at, "");
        let written = Setting::of(&line);
        if written.key == Some("title_pattern") && setting::loses_text(written.value) {
            let message = format!("YAML reads this pattern as `{pattern}` and drops the rest");
            self.correct(at, message, written.quoted());
        } else if let Err(error) = regex_lite::Regex::new(pattern) {
            self.report(at, &format!("title_pattern is not a regular expression: {error}"));
        }
    }

    fn not_a_name(&mut self, at: usize, name: &str) {
        let expected = "lower-case letters, digits and hyphens (commands belong in git config)";
        let message = format!("`{}` is not a name: expected {expected}", text::shorten(name, 100));
        let meant = name.to_lowercase().replace('_', "-");
        self.misspelled(at, name, is_name(&meant).then_some(meant.as_str()), &message);
    }

    fn no_such_stage(&mut self, at: usize, written: &str, known: &[Stage], message: &str) {
        if !self.is_full() {
            let meant = text::closest(written, known.iter().map(|stage| stage.name.as_str()));
            self.misspelled(self.find(at, written), written, meant, message);
        }
    }

    /// Callers check this before slow work whose result would be dropped.
    fn is_full(&self) -> bool {
        self.problems.len() >= MAX_PROBLEMS
    }

    fn report(&mut self, at: usize, message: &str) {
        if !self.is_full() {
            let place = self.source.place(at);
            let fix = Next::advice(format!("Correct line {} of {}", place.line, place.file));
            self.problems
                .push(Problem::new(Code::ManifestInvalid, text::shorten(message, 300), fix).at(place));
        }
    }

    /// Reports a problem that `line` would fix, in place of the one at `at`.
    fn correct(&mut self, at: usize, message: String, line: String) {
        self.problems.push(Problem::on_line(Code::ManifestInvalid, message, self.source.place(at), line));
    }

    /// Reports the word `written`, with "did you mean" if there is a guess and the word is at `at`.
    fn misspelled(&mut self, at: usize, written: &str, meant: Option<&str>, message: &str) {
        match meant {
            Some(meant) if !self.is_full() && self.source.rest_of_line(at).starts_with(written) => {
                let corrected = self.source.line_with(at..at + written.len(), meant);
                self.correct(at, format!("{message}; did you mean `{meant}`?"), corrected);
            }
            _ => self.report(at, message),
        }
    }

    fn parse_error(&mut self, error: &yaml::Error) {
        let Some((word, known)) = &error.unknown else { return self.report(error.offset, &error.message) };
        if word.contains([':', '=']) {
            let message = format!("expected a colon and a space after the key, found `{word}`");
            self.report(error.offset, &message);
        } else if POLICY_KEYS.contains(&word.strip_suffix('s').unwrap_or(word)) {
            let hint = "commands, models and targets belong in git config";
            self.report(error.offset, &format!("{} ({hint})", error.message));
        } else if let Some(meant) = text::closest(word, known.iter().copied()) {
            let message = format!("unknown key `{}`", text::shorten(word, 100));
            self.misspelled(self.find(error.offset, word), word, Some(meant), &message);
        } else {
            self.report(error.offset, &error.message);
        }
    }

    /// Where `word` next stands alone and outside a comment, or else `from`.
    fn find(&self, from: usize, word: &str) -> usize {
        if self.is_full() || word.is_empty() {
            return from;
        }
        let is_joined = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        let found =
            text::lines(self.source.text.get(from..).unwrap_or_default()).find_map(|(start, line)| {
                let content = line.split(" #").next().filter(|content| !content.starts_with('#'))?;
                let stands_alone = |at: &usize| {
                    !content[..*at].ends_with(is_joined) && !content[at + word.len()..].starts_with(is_joined)
                };
                content.match_indices(word).map(|(at, _)| at).find(stands_alone).map(|at| start + at)
            });
        from + found.unwrap_or(0)
    }
}
