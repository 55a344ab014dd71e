//! `repair restore`: bring back, from our copies, the accepted files that are gone, and a missing
//! worktree from its branch. It overwrites nothing.

use camino::Utf8PathBuf;

use crate::model::brief::{Brief, BriefPath, Status};
use crate::model::campaign::Campaign;
use crate::model::digest::Digest;
use crate::model::problem::{Code, Diagnostics, Next, Problem};
use crate::rules::audit;
use crate::rules::facts::Artifact;
use crate::rules::plan::{Plan, Step};
use crate::rules::position::Position;
use crate::workspace::{Workspace, observe, worktree};

pub fn plan(workspace: &Workspace, campaign: &Campaign) -> Result<Plan, Diagnostics> {
    let repo = &workspace.repo;
    let mut diagnostics = audit::check_entered(campaign);
    let walk = diagnostics.check(workspace.walk(campaign));
    let (walk, warnings) = diagnostics.conclude(walk)?;
    let mut plan = Plan::on(campaign, warnings);

    // Each copy counts only if it still has its digest.
    let mut restore = |path: Utf8PathBuf, digest: &Digest, verify: &dyn Fn(String) -> Option<String>| {
        if repo.root.join(&path).symlink_metadata().is_err() {
            match repo.documents().read(digest).and_then(verify) {
                Some(text) => plan.steps.push(Step::Install(path, text)),
                None => plan.warnings.push(no_copy(&path)),
            }
        }
    };

    let approved = campaign.trail.last().and_then(|last| last.digests.brief.as_ref());
    if let Some((path, digest)) = repo.target_of(campaign).zip(approved) {
        restore(path.as_path().to_owned(), digest, &|text| as_approved(&path, text, digest));
    }
    let position = Position::of(campaign, &walk)?.or_else(|| Position::at_the_end(campaign, &walk));
    for (path, digest) in position.iter().flat_map(observe::accepted_artifacts) {
        restore(path, digest, &|text| (Artifact::digest_of(&text) == *digest).then_some(text));
    }
    for (visit, _, digest) in campaign.trail.verdicts() {
        restore(campaign.id().kept_verdict(visit), digest, &|text| {
            (Digest::of(&text) == *digest).then_some(text)
        });
    }
    let id = campaign.id();
    if !campaign.is_done()
        && !campaign.is_withdrawn()
        && campaign.trail.base().is_some()
        && worktree::usable(repo, campaign, &repo.worktree(id).state()) == Ok(None)
        && let Some(tip) = repo.git().branch_tip(&id.branch())?
    {
        plan.steps.push(Step::RebuildWorktree(id.clone(), tip));
    }
    Ok(plan)
}

/// The digest does not cover the status.
fn as_approved(path: &BriefPath, text: String, digest: &Digest) -> Option<String> {
    let brief = Brief::parse(path.clone(), text);
    (brief.digest() == digest).then(|| brief.text_with(&Status::Approved))
}

fn no_copy(path: &Utf8PathBuf) -> Problem {
    let fix = Next::advice(format!("Copy {path} from the clone where it was accepted"));
    Problem::new(Code::CheckSkipped, format!("{path} is gone, and this clone has no copy of it"), fix)
}
