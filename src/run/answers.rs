//! The files through which an agent answers: a verdict, a question, a reply and the words of a request.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::campaign::Verdict;
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::model::walk::Gate;
use crate::rules::facts::CampaignFacts;
use crate::rules::position::Position;
use crate::sys::files;
use crate::text::{BOM, heading, lines};
use crate::workspace::{Repo, RunFolder, secrets};

/// As for `ask -F`.
const MAX_BYTES: u64 = 64 * 1024;

/// A file in the campaign's folder as plain text with plain line ends, unless it is blank.
pub fn read(repo: &Repo, path: &Utf8Path) -> Result<Option<String>, Problem> {
    let text = files::read_as_typed(&repo.confine(path)?, path.as_str(), MAX_BYTES)?;
    let text = anstream::adapter::strip_str(&text.unwrap_or_default()).to_string();
    let lines: Vec<&str> = lines(text.trim_start_matches(BOM).trim()).map(|(_, line)| line).collect();
    Ok((!lines.is_empty()).then(|| lines.join("\n")))
}

/// What the agent asks the person. A finding that it disputes for the second time is theirs to settle.
pub fn question(repo: &Repo, facts: &CampaignFacts) -> Result<Option<String>, Problem> {
    let asked = read(repo, &facts.id().question_file())?.filter(|text| !heading::says_none(text));
    let stand_off = facts.stand_off().map(|reply| {
        format!(
            "The reviewer has twice asked for changes that the implementer disputes. Who is right?\n\n{reply}"
        )
    });
    Ok(asked.or(stand_off).map(|question| secrets::mask(repo, &question)))
}

/// Moves to the campaign's folder what the agent wrote in the worktree by a relative path.
pub fn collect(repo: &Repo, position: &Position<'_>) -> Result<(), Problem> {
    let (id, Some(base)) = (position.id(), position.base()) else { return Ok(()) };
    let mut files = vec![id.question_file()];
    if position.may_write_code() {
        files.push(id.request_file());
        files.extend(position.last_round().map(|_| id.reply_file()));
    } else {
        files.push(id.verdict_file());
        files.extend(position.stage.artifact.iter().map(|name| id.folder().join(name)));
    }
    // If the answer is where it belongs, a file of the same name at the root is part of the work.
    let may_be_bare = |file: &&Utf8PathBuf| !position.may_write_code() || !repo.root.join(file).exists();
    let bare =
        files.iter().filter(may_be_bare).filter_map(|file| Some((Utf8Path::new(file.file_name()?), file)));
    let commits = [Some(&base.commit), position.trail().last_commit()];
    for (written, meant) in bare.chain(files.iter().map(|file| (file.as_path(), file))) {
        let Ok(from) = repo.confine(&id.worktree().join(written)) else { continue };
        let is_the_projects =
            || commits.iter().flatten().any(|it| repo.git().file(it, written.as_str()).is_ok());
        if from.symlink_metadata().is_ok_and(|it| it.is_file()) && !is_the_projects() {
            fs::rename(&from, repo.confine(meant)?).map_err(|error| Problem::io("move", &from, &error))?;
        }
    }
    Ok(())
}

/// A verdict, a question or a request counts only if the coming attempt writes it.
pub fn clear(repo: &Repo, run_folder: &RunFolder, position: &Position<'_>) -> Result<(), Problem> {
    let id = position.id();
    if position.stage.has(&Gate::Verdict)
        && position.last_attempt_of_visit().is_some()
        && let Ok(Some(verdict)) = read(repo, &id.verdict_file())
    {
        let earlier = unaccepted_verdicts(run_folder, position).unwrap_or_default();
        if !earlier.contains(&verdict) {
            run_folder.write(&unaccepted_name(position), &format!("{earlier}{verdict}\n\n"))?;
        }
    }
    remove(repo, id)
}

/// The verdicts of this visit's earlier attempts, as they were written.
pub fn unaccepted_verdicts(run_folder: &RunFolder, position: &Position<'_>) -> Option<String> {
    run_folder.read(&unaccepted_name(position))
}

fn unaccepted_name(position: &Position<'_>) -> String {
    format!("verdicts-{:04}.txt", position.visit())
}

fn remove(repo: &Repo, id: &BeadId) -> Result<(), Problem> {
    let folder = repo.confine(&id.folder())?;
    fs::create_dir_all(&folder).map_err(|error| Problem::io("create", &folder, &error))?;
    for file in [id.verdict_file(), id.question_file()] {
        let path = repo.root.join(file);
        let removed = files::unlink(&path).or_else(|_| fs::remove_dir_all(&path));
        removed.map_err(|error| Problem::io("remove", &path, &error))?;
    }
    Ok(())
}

/// Gives the verdict its visit, which is known because the file was cleared. The gates refuse an unreadable one.
pub fn date_verdict(repo: &Repo, position: &Position<'_>) -> Result<(), Problem> {
    let file = position.id().verdict_file();
    let Ok(Some(text)) = read(repo, &file) else { return Ok(()) };
    let Some(verdict) = Verdict::dated(&text, position.visit()) else { return Ok(()) };
    let path = repo.confine(&file)?;
    files::replace_unsynced(&path, &verdict, None).map_err(|error| Problem::io("write", &path, &error))
}
