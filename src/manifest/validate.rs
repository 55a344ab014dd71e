//! What a manifest must say to make sense, beyond being well-formed.

use std::collections::HashSet;

use serde_saphyr::Spanned;

use super::file::{ManifestFile, Names};
use super::{DONE, FULL_WALK, Gate, Manifest, Project, Stage};
use crate::problem::{Code, Next, Problem};
use crate::text::{self, Source, markdown, yaml};

/// Keeps a stored walk well within what one `bd` argument can carry.
const MAX_WALK_BYTES: usize = 32 * 1024;

/// Names become git config keys and metadata values, and `bd` would turn the last three into literals.
pub fn is_name(name: &str) -> bool {
    let plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    plain
        && name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && !matches!(name, "true" | "false" | "null")
}

pub fn is_file_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && !name.contains(|c: char| c == '/' || c == '\\' || c.is_control())
}

/// `manifest` is `file` with the defaults filled in.
pub fn problems(source: Source<'_>, file: &ManifestFile, manifest: &Manifest) -> Vec<Problem> {
    let mut validator = Validator { source, stages: &manifest.full.stages, problems: Vec::new() };
    if let Some(brief) = &file.brief {
        brief
            .blocks
            .iter()
            .for_each(|blocks| validator.headings(start(blocks), &manifest.full.blocks, "blocks"));
        for project in
            brief.projects.iter().flatten().filter(|project| Project::new(&project.value).is_none())
        {
            validator.report(
                start(project),
                format!("expected a folder or a glob inside the repository, found `{}`", project.value),
            );
        }
    }
    if let Some(stages) = &file.stages {
        if text::json(&manifest.full).len() > MAX_WALK_BYTES {
            validator.report(
                start(stages),
                format!("the stages take more than {MAX_WALK_BYTES} bytes, too many to store in a bead"),
            );
            return validator.problems;
        }
        if stages.value.first().is_none_or(|first| first.value.name != file.entry_stage.value) {
            validator.report(
                start(stages),
                format!("the first stage must be the entry stage, `{}`", file.entry_stage.value),
            );
        }
        stages.value.iter().enumerate().for_each(|(position, stage)| validator.stage(position, stage));
    }
    file.walks.iter().flatten().for_each(|(name, stages)| validator.walk(name, stages));
    if let Some(delivery) = &file.delivery
        && let Some(Err(error)) = delivery.value.title_pattern.as_deref().map(regex_lite::Regex::new)
    {
        validator.report(
            validator.find(start(delivery), "title_pattern"),
            format!("title_pattern is not a regular expression: {error}"),
        );
    }
    validator.problems
}

fn start<T>(value: &Spanned<T>) -> usize {
    yaml::span(&value.referenced).start
}

struct Validator<'a> {
    source: Source<'a>,
    stages: &'a [Stage],
    problems: Vec<Problem>,
}

impl Validator<'_> {
    fn stage(&mut self, position: usize, written: &Spanned<Stage>) {
        let (stage, from) = (&written.value, start(written));
        let earlier = &self.stages[..position];

        let names = stage.slow_gates().map(|(_, name)| name).chain(stage.after.iter().map(String::as_str));
        for name in std::iter::once(stage.name.as_str()).chain(names) {
            self.name(self.find(from, name), name);
        }
        let mut require = |holds: bool, word: &str, complaint: &str| {
            if !holds {
                self.report(self.find(from, word), format!("stage `{}` {complaint}", stage.name));
            }
        };
        require(stage.name != DONE, DONE, "has the name that is kept for the end of every walk");
        require(earlier.iter().all(|other| other.name != stage.name), "name", "appears twice");
        require(
            position > 0 || !stage.worktree,
            "worktree",
            "is the entry stage, and `init` makes no worktree",
        );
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
        let has_branch = stage.worktree || earlier.iter().any(|other| other.worktree);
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
            let complaint = format!("sends work back to `{}`, which is not an earlier stage", rework.to);
            require(earlier.iter().any(|other| other.name == rework.to), "rework", &complaint);
        }
        if stage.gates.iter().any(|gate| matches!(gate, Gate::Sections(_))) {
            self.headings(self.find(from, "sections"), &stage.sections(), "sections");
        }
    }

    fn walk(&mut self, name: &str, listed: &Names) {
        let at = start(listed);
        self.name(at, name);
        let (mut positions, stages) = (Vec::new(), self.stages);
        for stage in &listed.value {
            let names = stages.iter().map(|stage| stage.name.as_str());
            match names.clone().position(|name| name == stage.value) {
                Some(position) => positions.push(position),
                None => {
                    let hint =
                        text::closest(&stage.value, names).map(|meant| format!("; did you mean `{meant}`?"));
                    self.report(
                        start(stage),
                        format!(
                            "walk `{name}` lists `{}`, which is not a stage{}",
                            stage.value,
                            hint.unwrap_or_default()
                        ),
                    );
                }
            }
        }

        let mut require = |holds: bool, complaint: &str| {
            if !holds {
                self.report(at, format!("walk `{name}` {complaint}"));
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
            names.iter().map(|name| markdown::key(name)).filter(|key| !key.is_empty()).collect();
        if !(1..=100).contains(&names.len()) || keys.len() < names.len() {
            self.report(at, format!("`{what}` must list from 1 to 100 different headings"));
        }
    }

    fn name(&mut self, at: usize, name: &str) {
        if !is_name(name) {
            let name = text::shorten(name, 100);
            self.report(at, format!("`{name}` is not a name: expected lower-case letters, digits and hyphens (commands belong in git config)"));
        }
    }

    /// Where `word` next appears, or else `from`.
    fn find(&self, from: usize, word: &str) -> usize {
        from + self.source.text.get(from..).and_then(|rest| rest.find(word)).unwrap_or(0)
    }

    fn report(&mut self, at: usize, message: String) {
        // A manifest with more faults than this is mended in several rounds.
        if self.problems.len() < 100 {
            let place = self.source.place(at);
            let fix = Next::advice(format!("Correct line {} of {}", place.line, place.file));
            self.problems.push(Problem::new(Code::ManifestInvalid, message, fix).at(place));
        }
    }
}
