//! Installing the skills, and noticing when another skill has the name of one.

use camino::Utf8PathBuf;

use super::{Facts, SkillFacts, Survey, Target};
use crate::harness::{Origin, SKILLS, Skill};
use crate::model::digest::Digest;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::{Request, Setup};

/// The skills that will be installed under their alias after this run.
pub fn aliased(facts: &Facts<'_>) -> Vec<Skill> {
    let is_taken = |skill: &Skill| all(facts).any(|it| it.skill == *skill && it.taken_by().is_some());
    SKILLS
        .into_iter()
        .filter(|it| facts.aliased.contains(it) || facts.request.alias && is_taken(it))
        .collect()
}

pub fn survey(survey: &mut Survey, facts: &Facts<'_>) {
    let aliased = aliased(facts);
    for found in all(facts) {
        let skill = found.skill;
        if !found.is_foreign() {
            install(survey, &found.file, skill.installed_text(skill.name, &aliased));
        }
        if aliased.contains(&skill) {
            install(survey, &found.alias_file, skill.installed_text(&skill.alias(), &aliased));
        } else if let Some(rival) = found.taken_by() {
            let message = format!(
                "{rival} also has the name `{}`, and if it runs in place of ours, it hands nothing off; \
                 ours can be installed as `{}`",
                skill.name,
                skill.alias()
            );
            let fix = Request::Setup(Setup { alias: true, ..survey.setup.clone() }).by(Who::Agent);
            survey.fault(Problem::new(Code::SkillNameTaken, message, fix));
        }
    }
}

fn all<'a>(facts: &'a Facts<'_>) -> impl Iterator<Item = &'a SkillFacts> {
    facts.harnesses.iter().flat_map(|harness| &harness.skills)
}

impl SkillFacts {
    fn is_foreign(&self) -> bool {
        matches!(&self.file.text, Ok(Some(text)) if Origin::of(text) == Origin::Foreign)
    }

    fn taken_by(&self) -> Option<&Utf8PathBuf> {
        if self.is_foreign() { Some(&self.file.path) } else { self.rivals.first() }
    }
}

fn install(survey: &mut Survey, target: &Target, current: String) {
    match survey.text(target) {
        Err(problem) => survey.refuse(problem),
        Ok(None) => survey.install(target, Code::SetupMissing, "is missing", current),
        Ok(Some(text)) if Digest::of(text.trim_end()) == Digest::of(current.trim_end()) => {}
        Ok(Some(text)) if Origin::of(&text) == Origin::Installed => {
            survey.install(target, Code::SetupOutdated, "is out of date", current);
        }
        Ok(Some(_)) => {
            let message = format!("{} is not as `setup` wrote it, so it is left alone", target.path);
            let fix = Next::advice(format!("To have ours instead, delete {}", target.path))
                .then(Request::Setup(survey.setup.clone()));
            survey.diagnostics.add_warnings([Problem::new(Code::SkillEdited, message, fix.by(Who::Person))]);
        }
    }
}
