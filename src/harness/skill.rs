//! The skills that are built into the binary, and telling an old copy from an edited one.

use camino::Utf8PathBuf;

use super::Harness;
use crate::model::digest::Digest;

pub const SKILLS: [Skill; 3] = [
    Skill { name: "grill-me", text: include_str!("../../skills/grill-me/SKILL.md") },
    Skill { name: "create-prp", text: include_str!("../../skills/create-prp/SKILL.md") },
    Skill { name: "resume-campaign", text: include_str!("../../skills/resume-campaign/SKILL.md") },
];

const SEAL: &str = "\n<!-- `pipeline-transition setup` updates this file until you edit it. ";

#[derive(Clone, Copy, Debug)]
pub struct Skill {
    pub name: &'static str,
    pub text: &'static str,
}

impl Skill {
    pub fn path(self, harness: Harness) -> Utf8PathBuf {
        harness.skills().join(self.name).join("SKILL.md")
    }

    /// The text as it is installed.
    pub fn sealed(self) -> String {
        seal(self.text)
    }

    /// Whether `copy` is as some release of `setup` wrote it, line ends aside.
    pub fn is_unedited(copy: &str) -> bool {
        let copy = copy.replace("\r\n", "\n");
        copy.rsplit_once(SEAL).is_some_and(|(text, _)| seal(text).trim_end() == copy.trim_end())
    }
}

fn seal(text: &str) -> String {
    format!("{text}{SEAL}{} -->\n", Digest::of(text))
}
