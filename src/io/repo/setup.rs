//! Looking at the files and branches that `setup` cares about.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Repo, files, real};
use crate::harness::{Harness, SKILLS, Skill};
use crate::model::brief;
use crate::model::problem::{Code, Next, Place, Problem};
use crate::rules::setup::{DefaultBase, Target};

impl Repo {
    /// `path` is from the root. It is read even if it links out, since a harness would read it too.
    pub fn setup_target(&self, path: impl Into<Utf8PathBuf>) -> Target {
        let path = path.into();
        let real = real(&self.root.join(&path));
        let leading_out = path.ancestors().take_while(|part| self.confine(part).is_err());
        let outward_link = leading_out.last().map(Utf8Path::to_owned);
        let is_in_the_way =
            |folder: &&Utf8Path| self.root.join(folder).metadata().is_ok_and(|it| !it.is_dir());
        let text = match path.ancestors().skip(1).find(is_in_the_way) {
            Some(file) => Err(not_a_folder(file)),
            None => files::read(&real, path.as_str(), brief::MAX_BYTES),
        };
        Target { path, real, outward_link, text }
    }

    /// The skills that are installed under their alias, for any harness.
    pub fn aliased_skills(&self) -> Vec<Skill> {
        let has = |name: &str| Harness::ALL.iter().any(|it| self.root.join(it.skill_file(name)).is_file());
        SKILLS.into_iter().filter(|skill| has(&skill.alias())).collect()
    }

    /// The remote's default branch if there is a local one of that name, or else the checked-out branch.
    pub fn default_base(&self, remote: &str) -> Result<Option<DefaultBase>, Problem> {
        let git = self.git();
        let branch_at = |name: &str, prefix: &str| {
            // Git also fails on an invalid remote name. `deliver` reports that.
            let target = git.ask(&["symbolic-ref", "--quiet", name]).ok()??;
            target.strip_prefix(prefix).map(str::to_owned)
        };
        let tracking = format!("refs/remotes/{remote}/");
        if let Some(branch) = branch_at(&format!("{tracking}HEAD"), &tracking)
            && git.branch_tip(&branch)?.is_some()
        {
            return Ok(Some(DefaultBase { branch, remote: Some(remote.to_owned()) }));
        }
        // A branch with no commit yet is often renamed before its first.
        match branch_at("HEAD", "refs/heads/") {
            Some(branch) if !branch.starts_with("campaign/") && git.branch_tip(&branch)?.is_some() => {
                Ok(Some(DefaultBase { branch, remote: None }))
            }
            _ => Ok(None),
        }
    }
}

fn not_a_folder(path: &Utf8Path) -> Problem {
    // Git checks a link out as a text file where `core.symlinks` is off.
    let fix = format!("Move {path} out of the way, or make it a link again if it holds a folder's path");
    Problem::new(
        Code::FileNotRegular,
        format!("expected a folder at {path}, found a file"),
        Next::advice(fix),
    )
    .at(Place::start_of(path))
}
