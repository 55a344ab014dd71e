//! Whether the work of a finished campaign has reached its base.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::sync::{Arc, Mutex};

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

use super::clones::other_clone;
use super::observe::base_branch;
use super::repo::Repo;
use super::worktree;
use crate::git::Commit;
use crate::model::campaign::shared::LandingNote;
use crate::model::campaign::{Bead, Campaign};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::policy::Policy;
use crate::model::problem::Problem;
use crate::rules::facts::Unmerged;
use crate::sys::{files, locked};

/// The work of a campaign that is done, unless the base holds it.
pub fn unmerged(repo: &Repo, policy: &Policy, campaign: &Campaign) -> Option<Unmerged> {
    let (commit, base) = (finished_work(campaign)?, base_branch(repo, campaign, policy)?);
    let is_merged = is_merged(repo, campaign, commit, base, policy.remote()).unwrap_or(false);
    (!is_merged).then(|| Unmerged { base: base.to_owned(), commit: commit.clone() })
}

/// The finished campaigns whose commit the base holds, or that this clone lacks. It takes a few git
/// calls for each base, and leaves only a squash or a rebase for [`unmerged`] to look for.
pub fn plainly_merged(repo: &Repo, policy: &Policy, beads: &[Bead]) -> HashSet<BeadId> {
    let finished = beads.par_iter().filter(|bead| bead.is_closed()).filter_map(|bead| {
        let campaign = Campaign::from(bead.clone());
        let shipped = shipped(&campaign, finished_work(&campaign)?).clone();
        Some((campaign.trail.base()?.branch.clone(), (bead, shipped)))
    });
    let mut by_base = BTreeMap::<String, Vec<(&Bead, Commit)>>::new();
    for (base, work) in finished.collect::<Vec<_>>() {
        by_base.entry(base).or_default().push(work);
    }
    let merged = |works: &Vec<(&Bead, Commit)>| {
        let (git, any) = (repo.git(), Campaign::from(works.first()?.0.clone()));
        let tips = git.base_tips(base_branch(repo, &any, policy)?, policy.remote()).ok()?;
        let outside = git.only_in(works.iter().map(|(_, commit)| commit), tips.all()).ok()?;
        let inside = works.iter().filter(|(_, commit)| !outside.contains(commit));
        Some(inside.map(|(bead, _)| bead.id.clone()).collect::<Vec<_>>())
    };
    by_base.values().filter_map(merged).flatten().collect()
}

/// The commit of a campaign that was done elsewhere and not delivered, if this clone lacks it.
pub fn absent_work<'a>(repo: &Repo, campaign: &'a Campaign) -> Result<Option<&'a Commit>, Problem> {
    let is_undelivered =
        |tip: &&Commit| shipped(campaign, tip) == *tip && other_clone(repo, campaign).is_some();
    let Some(tip) = finished_work(campaign).filter(is_undelivered) else { return Ok(None) };
    Ok((!repo.git().has_commit(tip)?).then_some(tip))
}

fn finished_work(campaign: &Campaign) -> Option<&Commit> {
    let has_work = campaign.is_done() && !campaign.is_withdrawn() && campaign.trail.base().is_some();
    if has_work { campaign.trail.last_commit() } else { None }
}

/// What the last delivery of `tip` shipped, or else `tip`.
fn shipped<'a>(campaign: &'a Campaign, tip: &'a Commit) -> &'a Commit {
    campaign.trail.deliveries().find(|it| it.tip == tip).map_or(tip, |it| it.commit)
}

pub fn landing_note_file(repo: &Repo, id: &BeadId) -> Utf8PathBuf {
    repo.campaign_state(id).join("landing.json")
}

/// The note of the commit that any clone has pushed for this work, or else the last that this one made.
pub fn landing_note(repo: &Repo, campaign: &Campaign) -> Option<LandingNote> {
    let own: Option<LandingNote> = files::read_note(&landing_note_file(repo, campaign.id()));
    let pushed = campaign.shared().and_then(|state| state.landing.clone());
    pushed
        .filter(|it| {
            own.as_ref().is_none_or(|own| own.tip == it.tip) || campaign.shared_work() == Some(&it.tip)
        })
        .or(own)
}

/// The last commit that a delivery, or a `merge` in this clone, has made of the branch's `tip`.
pub fn commit_made_of(repo: &Repo, campaign: &Campaign, tip: &Commit) -> Option<Commit> {
    let noted = landing_note(repo, campaign).filter(|note| note.tip == *tip).map(|note| note.commit);
    noted.or_else(|| Some(shipped(campaign, tip)).filter(|commit| *commit != tip).cloned())
}

/// Whether `base` has the work of the branch's `tip`: landed by us, merged, rebased or squashed.
pub fn holds(repo: &Repo, campaign: &Campaign, base: &Commit, tip: &Commit) -> Result<bool, Problem> {
    let git = repo.git();
    let mut forms = Vec::from_iter(commit_made_of(repo, campaign, tip));
    forms.extend([shipped(campaign, tip), tip].map(Commit::clone));
    forms.dedup();
    for commit in &forms {
        if git.has_commit(commit)? && git.holds_work(base, commit)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The finished dependencies whose work is not in the commit that the branch would start from.
pub fn unmerged_dependencies(repo: &Repo, policy: &Policy, finished: &[Campaign]) -> Vec<BeadId> {
    if finished.is_empty() {
        return Vec::new();
    }
    // `advance` reports a missing base.
    let Ok((start, _)) = worktree::starting_point(repo, policy) else { return Vec::new() };
    let is_unmerged = |campaign: &&Campaign| {
        finished_work(campaign)
            .is_some_and(|work| !holds(repo, campaign, &start.commit, work).unwrap_or(false))
    };
    finished.iter().filter(is_unmerged).map(|campaign| campaign.id().clone()).collect()
}

/// The bases whose notes this process has checked.
pub type CheckedBases = Arc<Mutex<HashSet<String>>>;

/// Whether the base or its upstream has the work. True too if this clone lacks what was shipped of `commit`.
fn is_merged(
    repo: &Repo,
    campaign: &Campaign,
    commit: &Commit,
    base: &str,
    remote: &str,
) -> Result<bool, Problem> {
    let (git, notes) = (repo.git(), repo.state_folder().join("merged").join(Digest::of(base).file_name()));
    let note = notes.join(commit.as_str());
    forget_undone_merges(repo, &notes, base, remote)?;
    if note.exists() || !git.has_commit(shipped(campaign, commit))? {
        return Ok(true);
    }
    for tip in git.base_tips(base, remote)?.all() {
        if holds(repo, campaign, tip, commit)? {
            files::write_unsynced(&note, tip.as_str()).ok();
            return Ok(true);
        }
    }
    Ok(false)
}

/// Deletes each note whose commit, in which the work was found, is no longer in the base.
fn forget_undone_merges(repo: &Repo, notes: &Utf8Path, base: &str, remote: &str) -> Result<(), Problem> {
    let mut checked = locked(&repo.checked_bases);
    if !checked.insert(base.to_owned()) || !notes.exists() {
        return Ok(());
    }
    let paths = notes.read_dir_utf8().into_iter().flatten().flatten().map(|entry| entry.into_path());
    let found_in: Vec<(Commit, _)> =
        paths.filter_map(|path| Some((fs::read_to_string(&path).ok()?.parse().ok()?, path))).collect();
    let tips = repo.git().base_tips(base, remote)?;
    // With no such branch, as after a rename, nothing says that a merge was undone.
    if tips.all().next().is_none() {
        return Ok(());
    }
    let dropped = repo.git().only_in(found_in.iter().map(|(commit, _)| commit), tips.all())?;
    for (_, path) in found_in.iter().filter(|(commit, _)| dropped.contains(commit)) {
        files::unlink(path).ok();
    }
    Ok(())
}
