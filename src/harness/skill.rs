//! The skills that are built into the binary, and telling our copies from edited ones and others'.

use std::borrow::Cow;

use camino::{Utf8Path, Utf8PathBuf};

use super::Harness;
use crate::PROGRAM;
use crate::model::digest::Digest;

pub const SKILLS: [Skill; 3] = [Skill::GRILL_ME, Skill::CREATE_PRP, Skill::RESUME_CAMPAIGN];

/// Starts an installed copy's last line, which ends with the digest of all above it.
const FOOTER: &str = "\n<!-- `pipeline-transition setup` updates this file until you edit it. ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Skill {
    pub name: &'static str,
    pub text: &'static str,
}

/// Where a skill's file comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// As some release of `setup` wrote it, line ends aside.
    Installed,
    Edited,
    /// It never mentions this program, so it hands nothing off.
    Foreign,
}

impl Origin {
    pub fn of(copy: &str) -> Self {
        let copy = copy.replace("\r\n", "\n");
        match copy.rsplit_once(FOOTER) {
            Some((text, _)) if with_footer(text).trim_end() == copy.trim_end() => Self::Installed,
            _ if copy.contains(PROGRAM) => Self::Edited,
            _ => Self::Foreign,
        }
    }
}

impl Skill {
    pub const GRILL_ME: Self =
        Self { name: "grill-me", text: include_str!("../../skills/grill-me/SKILL.md") };
    pub const CREATE_PRP: Self =
        Self { name: "create-prp", text: include_str!("../../skills/create-prp/SKILL.md") };
    pub const RESUME_CAMPAIGN: Self =
        Self { name: "resume-campaign", text: include_str!("../../skills/resume-campaign/SKILL.md") };

    /// The skill's other name, for a project in which another skill has its usual one.
    pub fn alias(self) -> String {
        format!("pipeline-{}", self.name)
    }

    /// The name that starts this skill. `aliased` lists the skills that are installed under their alias.
    pub fn usable_name(self, aliased: &[Self]) -> Cow<'static, str> {
        if aliased.contains(&self) { self.alias().into() } else { self.name.into() }
    }

    /// The file to install under `name`. It refers to the `aliased` skills by their aliases.
    pub fn installed_text(self, name: &str, aliased: &[Self]) -> String {
        let named = self.text.replacen(&format!("name: {}", self.name), &format!("name: {name}"), 1);
        with_footer(&aliased.iter().fold(named, |text, other| {
            // A stage has the same name, so only a name before the word "skill" changes.
            [" skill", "\nskill"].iter().fold(text, |text, word| {
                text.replace(&format!("`{}`{word}", other.name), &format!("`{}`{word}", other.alias()))
            })
        }))
    }
}

impl Harness {
    /// The project's file for the skill `name`.
    pub fn skill_file(self, name: &str) -> Utf8PathBuf {
        Utf8Path::new(self.skills_folder).join(name).join("SKILL.md")
    }
}

fn with_footer(text: &str) -> String {
    format!("{text}{FOOTER}{} -->\n", Digest::of(text))
}
