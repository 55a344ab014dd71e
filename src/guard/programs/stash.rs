//! All worktrees share one stash, so an agent's `git stash pop` can take the user's work.

use camino::Utf8Path;

use super::Call;
use crate::guard::content;
use crate::guard::options::Options;
use crate::io::repo::layout::git_folder;
use crate::io::repo::real;
use crate::model::campaign::WORKTREES;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem};

pub fn run(call: &Call<'_>, args: &[String]) -> Result<(), Problem> {
    let options = Options::read(args, "m message");
    let (newer, count) = match options.operands.as_slice() {
        _ if options.has("h help") => return Ok(()),
        ["clear"] => (0, usize::MAX),
        // An earlier `git stash` in the same call saves nothing if the worktree is clean.
        ["pop" | "apply" | "drop"] | ["branch", _] => (0, 1),
        ["pop" | "apply" | "drop", entry] | ["branch", _, entry] => {
            let number = entry.trim_start_matches("stash@{").trim_end_matches('}').parse();
            number.map_or((0, usize::MAX), |number| (number, 1))
        }
        _ => return Ok(()),
    };
    let Some((id, log)) = stash_log(&call.folder) else { return Ok(()) };
    let own = format!("n {}: ", id.branch());
    if log.lines().rev().skip(newer).take(count).all(|entry| entry.contains(&own)) {
        return Ok(());
    }
    let message =
        "this could take work that was stashed in another checkout, since all of them share one stash";
    Err(Problem::new(Code::StashGuarded, message, Next::advice("Set your work aside with a commit instead")))
}

/// If `folder` is in a campaign's worktree. Each entry has "On BRANCH: " or "WIP on BRANCH: ".
fn stash_log(folder: &Utf8Path) -> Option<(BeadId, String)> {
    let folder = real(folder);
    let top = folder.ancestors().find(|top| top.parent().is_some_and(|it| it.ends_with(WORKTREES)))?;
    let (id, git): (BeadId, _) = (top.file_name()?.parse().ok()?, git_folder(top)?);
    if !content::read(&git.join("HEAD"))?.trim_end().ends_with(&id.branch()) {
        return None;
    }
    Some((id, content::read(&git.join("../../logs/refs/stash"))?))
}
