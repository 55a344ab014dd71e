//! Reading one harness's files: the project's, and the user's own where they affect ours.

use camino::{Utf8Path, Utf8PathBuf};

use crate::harness::{Harness, Origin, SKILLS, Settings};
use crate::io::repo::{Repo, files};
use crate::model::brief;
use crate::rules::setup::{Activation, HarnessFacts, SkillFacts, Target};
use crate::text::setting::{Setting, unquoted};

/// Reads all but [`activation`], which only `--check` needs. `None` if the harness has no settings file.
pub fn read(repo: &Repo, harness: Harness) -> Option<HarnessFacts> {
    let foreign = foreign_skills(repo, harness);
    let skills = SKILLS.map(|skill| SkillFacts {
        skill,
        file: repo.setup_target(harness.skill_file(skill.name)),
        alias_file: repo.setup_target(harness.skill_file(&skill.alias())),
        rivals: foreign.iter().filter(|(name, _)| name == skill.name).map(|(_, path)| path.clone()).collect(),
    });
    let mut settings = harness.settings().map(|path| repo.setup_target(path));
    Some(HarnessFacts {
        harness,
        skills: skills.into(),
        settings: settings.next()?,
        other_settings: settings.collect(),
        activation: Activation::default(),
    })
}

/// Why the installed hooks may not run. `base` is the branch that worktrees start from.
pub fn activation(repo: &Repo, facts: &HarnessFacts, base: &str) -> Activation {
    let HarnessFacts { harness, settings, .. } = facts;
    let has_hooks = |text: &str| Settings::parse("", text).is_ok_and(|it| it.has_hooks(*harness));
    if !matches!(&settings.text, Ok(Some(text)) if has_hooks(text)) {
        return Activation::default();
    }
    let read_personal = |name: &str| text_of(&personal_folder(*harness)?.join(name));
    let disables = |name: &&&str| {
        read_personal(name).is_some_and(|text| Settings::parse("", &text).is_ok_and(|it| it.disables_hooks()))
    };
    let is_loaded_here = harness.loads_hooks_in_subfolders() || repo.cwd.join(&settings.path).exists();
    let is_committed =
        settings.outward_link.is_some() || committed(repo, settings, base).is_some_and(|it| has_hooks(&it));
    Activation {
        uncommitted_on: (!is_committed).then(|| base.to_owned()),
        root_elsewhere: (!is_loaded_here).then(|| repo.root.clone()),
        awaits_approval: which::which(harness.name()).is_ok()
            && !harness.has_approved_hooks(&repo.root.join(&settings.path), &read_personal),
        disabled_in: harness
            .settings_files()
            .first()
            .filter(disables)
            .and_then(|name| Some(personal_folder(*harness)?.join(name))),
    }
}

fn committed(repo: &Repo, target: &Target, branch: &str) -> Option<String> {
    let tip = repo.git().commit(branch).ok()??;
    let bytes = repo.git().file(&tip, target.real.strip_prefix(&repo.root).ok()?.as_str()).ok()?;
    String::from_utf8(bytes).ok()
}

/// The names and files of the skills and commands that `harness` finds, and that are not ours.
fn foreign_skills(repo: &Repo, harness: Harness) -> Vec<(String, Utf8PathBuf)> {
    let settings_folders = [Some(repo.root.join(harness.settings_folder())), personal_folder(harness)];
    let folders = [Some(repo.root.clone()), home()].into_iter().flatten().map(|it| it.join(harness.skills()));
    let folders = folders
        .chain(settings_folders.iter().flatten().flat_map(|it| [it.join("skills"), it.join("commands")]));
    let mut entries: Vec<Utf8PathBuf> = folders
        .flat_map(|folder| folder.read_dir_utf8())
        .flatten()
        .flatten()
        .map(|it| it.into_path())
        .collect();
    entries.sort();
    entries.dedup();

    let mut found = Vec::new();
    for entry in entries {
        let (name, file) = match entry.extension() {
            Some("md") => (entry.file_stem(), entry.clone()),
            _ => (entry.file_name(), entry.join("SKILL.md")),
        };
        if let Some(text) = text_of(&file).filter(|text| Origin::of(text) == Origin::Foreign) {
            let shown = file.strip_prefix(&repo.root).unwrap_or(&file);
            found.extend(
                name.into_iter().chain(declared_name(&text)).map(|name| (name.to_owned(), shown.to_owned())),
            );
        }
    }
    found
}

/// The `name` in a skill's frontmatter, which need not be that of its folder.
fn declared_name(skill: &str) -> Option<&str> {
    let mut fields = skill.lines().skip(1).take_while(|line| line.trim_end() != "---").map(Setting::of);
    fields.find(|field| field.key == Some("name")).map(|field| unquoted(field.value))
}

fn personal_folder(harness: Harness) -> Option<Utf8PathBuf> {
    let moved = std::env::var(harness.home_variable()).ok().filter(|folder| !folder.is_empty());
    moved.map(Utf8PathBuf::from).or_else(|| Some(home()?.join(harness.settings_folder())))
}

fn home() -> Option<Utf8PathBuf> {
    std::env::home_dir()?.try_into().ok()
}

/// An unreadable file counts as absent. The harness reports it.
fn text_of(path: &Utf8Path) -> Option<String> {
    files::read(path, path.as_str(), brief::MAX_BYTES).ok().flatten()
}
