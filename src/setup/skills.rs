//! Installing the skills, and noticing when another skill has the name of one.

use camino::{Utf8Path, Utf8PathBuf};

use super::survey::Survey;
use super::{personal_folder, text_of};
use crate::harness::{Harness, Origin, SKILLS, Skill};
use crate::model::digest::Digest;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::{Request, Setup};
use crate::sys::files;
use crate::text::setting::{Setting, unquoted};
use crate::workspace::Repo;

/// The skills that will be installed under their alias after this run.
pub fn aliased(survey: &Survey<'_>) -> Vec<Skill> {
    let already = survey.repo.aliased_skills();
    let is_taken = |skill| survey.harnesses().into_iter().any(|it| rival(survey, it, skill).is_some());
    SKILLS
        .into_iter()
        .filter(|skill| already.contains(skill) || survey.request.alias && is_taken(*skill))
        .collect()
}

pub fn survey(survey: &mut Survey<'_>) {
    let aliased = aliased(survey);
    for harness in survey.harnesses() {
        for skill in SKILLS {
            let (file, alias) = (harness.skill_file(skill.name), skill.alias());
            if !is_foreign(survey, &file) {
                install(survey, &file, skill.installed_text(skill.name, &aliased));
            }
            if aliased.contains(&skill) {
                install(survey, &harness.skill_file(&alias), skill.installed_text(&alias, &aliased));
            } else if let Some(rival) = rival(survey, harness, skill) {
                let message = format!(
                    "{rival} also has the name `{}`, and if it runs in place of ours, it hands nothing off; \
                     ours can be installed as `{alias}`",
                    skill.name
                );
                let fix = Request::Setup(Setup { alias: true, ..survey.plain_request() }).by(Who::Agent);
                survey.fault(Problem::new(Code::SkillNameTaken, message, fix));
            }
        }
    }
}

fn install(survey: &mut Survey<'_>, path: &Utf8Path, current: String) {
    match survey.planned_text(path) {
        Err(problem) => survey.refuse(problem),
        Ok(None) => survey.install(path, Code::SetupMissing, "is missing", current),
        Ok(Some(text)) if Digest::of(text.trim_end()) == Digest::of(current.trim_end()) => {}
        Ok(Some(text)) if Origin::of(&text) == Origin::Installed => {
            survey.install(path, Code::SetupOutdated, "is out of date", current);
        }
        Ok(Some(_)) => {
            let message = format!("{path} is not as `setup` wrote it, so it is left alone");
            let fix = Next::advice(format!("To have ours instead, delete {path}"))
                .then(Request::Setup(survey.plain_request()));
            survey.warn([Problem::new(Code::SkillEdited, message, fix.by(Who::Person))]);
        }
    }
}

fn is_foreign(survey: &Survey<'_>, path: &Utf8Path) -> bool {
    matches!(survey.read(path), Ok(Some(text)) if Origin::of(&text) == Origin::Foreign)
}

/// The file of someone else's skill or command that `harness` finds under the name of `skill`.
fn rival(survey: &Survey<'_>, harness: Harness, skill: Skill) -> Option<Utf8PathBuf> {
    let ours = harness.skill_file(skill.name);
    if is_foreign(survey, &ours) {
        return Some(ours);
    }
    skills_and_commands(survey.repo, harness).into_iter().find_map(|entry| {
        let (name, file) = match entry.extension() {
            Some("md") => (entry.file_stem(), entry.clone()),
            _ => (entry.file_name(), entry.join("SKILL.md")),
        };
        let text = text_of(&file).filter(|text| Origin::of(text) == Origin::Foreign)?;
        let has_the_name = [name, declared_name(&text)].contains(&Some(skill.name));
        has_the_name.then(|| file.strip_prefix(&survey.repo.root).unwrap_or(&file).to_owned())
    })
}

/// The project's and the user's. Each is a folder or a Markdown file.
fn skills_and_commands(repo: &Repo, harness: Harness) -> Vec<Utf8PathBuf> {
    let mut folders = vec![repo.root.join(harness.skills_folder)];
    folders.extend(files::path_in("HOME").map(|home| home.join(harness.skills_folder)));
    for settings in personal_folder(harness).into_iter().chain([repo.root.join(harness.settings_folder)]) {
        folders.extend([settings.join("skills"), settings.join("commands")]);
    }
    let entries = folders.iter().flat_map(|folder| folder.read_dir_utf8()).flatten().flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.into_path()));
    paths.sort();
    paths
}

/// The `name` in a skill's frontmatter, which need not be that of its folder.
fn declared_name(skill: &str) -> Option<&str> {
    let mut fields = skill.lines().skip(1).take_while(|line| line.trim_end() != "---").map(Setting::of);
    fields.find(|field| field.key == Some("name")).map(|field| unquoted(field.value))
}
