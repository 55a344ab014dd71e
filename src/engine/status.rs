//! `status`: every brief and campaign, where it stands, and its next command.

use std::collections::HashMap;

use rayon::prelude::*;

use super::brief_index::{BriefIndex, by_pointer};
use super::{Details, Outcome, Report, Workspace, observe};
use crate::io::process::alongside;
use crate::model::brief::{Brief, BriefPath};
use crate::model::campaign::{Bead, BeadId, Campaign};
use crate::model::checkout::Worktree;
use crate::model::problem::Problem;
use crate::rules::board::Row;
use crate::rules::briefs::{self, LinkedBrief};
use crate::rules::{audit, campaigns, check};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this campaign, in full
    #[arg(long, value_name = "ID", conflicts_with = "brief")]
    campaign: Option<BeadId>,
    /// Only this brief, in full
    #[arg(long, value_name = "PATH")]
    brief: Option<String>,
}

pub fn run(workspace: &Workspace, args: &Args) -> Outcome {
    let repo = &workspace.repo;
    let (branches, read) =
        alongside(|| repo.git().campaign_branches(), || workspace.with_policy(|| read(workspace, args)));
    let (((beads, named), policy), branches) = (read?, branches?);
    let manifest = repo.manifest();
    let is_whole_board = args.campaign.is_none() && args.brief.is_none();
    let index = BriefIndex::new(repo, &beads);
    // A lost brief is looked for among the unlinked ones, and only the whole board knows which those are.
    let index = if is_whole_board { index } else { index.with_moves(moves(workspace, &beads)) };

    let rows = |group: Vec<Bead>| {
        let group: Vec<Campaign> = group.into_iter().map(Campaign::from).collect();
        let rivals = campaigns::check_linked_once(&group);
        let row = |campaign: Campaign| {
            let (linked_brief, mut checked) = index.examine(&campaign, manifest.as_ref().ok());
            checked.refuse(rivals.iter().cloned());
            let has_branch = branches.contains(campaign.id());
            let worktree = if has_branch { repo.worktree(campaign.id()) } else { Ok(Worktree::Branchless) };
            let merge =
                has_branch.then(|| observe::merge_left_to_the_user(repo, &campaign, policy)).flatten();
            let walk = audit::walk(&campaign, || manifest.clone());
            let facts = observe::facts(repo, campaign, linked_brief, walk, &worktree);
            Row::campaign(&facts, checked, merge, policy, &repo.root)
        };
        group.into_iter().map(row).collect::<Vec<_>>()
    };
    let mut board: Vec<Row> = by_pointer(beads).into_par_iter().flat_map_iter(rows).collect();

    let draft = |brief: Brief| Row::unlinked(&brief, check::unlinked(&brief, false));
    board.extend(named.map(draft));
    if is_whole_board {
        board.par_extend(index.unclaimed().map(draft));
    }
    board.sort_by_key(|row| row.state);

    let only = board.first().filter(|_| !is_whole_board);
    Ok(Report {
        campaign: only.and_then(|row| row.campaign.clone()),
        brief: only.and_then(|row| row.brief.clone()),
        stage: only.and_then(|row| row.stage.clone()),
        next: only.and_then(|row| row.next.clone()),
        blockers: only.map(|row| row.blockers.clone()),
        details: only.map(|row| Details::Ancestry { state: row.state, delivery: row.delivery }),
        warnings: manifest.err().unwrap_or_default(),
        board: Some(board),
        ..Report::default()
    })
}

/// The campaigns to show, and the named brief if it has none.
fn read(workspace: &Workspace, args: &Args) -> Result<(Vec<Bead>, Option<Brief>), Problem> {
    match (&args.campaign, &args.brief) {
        (Some(id), _) => match workspace.campaign(id)? {
            campaign if campaign.bead.is_campaign() => Ok((vec![campaign.bead], None)),
            other => Err(campaigns::unlinked(&other)),
        },
        (None, Some(typed)) => {
            let path = workspace.repo.resolve(typed)?;
            let linked = workspace.tracker.linked(&path)?;
            match linked.iter().map(|bead| &bead.id).collect::<Vec<_>>().as_slice() {
                [] => Ok((Vec::new(), Some(workspace.brief(&path)?))),
                ids => Ok((workspace.tracker.show(ids)?, None)),
            }
        }
        (None, None) => Ok((workspace.tracker.linked_campaigns()?, None)),
    }
}

/// Where the lost briefs of `beads` are now. The tracker is asked whether each is another campaign's.
fn moves(workspace: &Workspace, beads: &[Bead]) -> HashMap<String, BriefPath> {
    let repo = &workspace.repo;
    let is_lost = |campaign: &Campaign| {
        repo.target_of(campaign).is_some_and(|path| !repo.root.join(path.as_path()).exists())
    };
    let found = |campaign: Campaign| match workspace.linked_brief(&campaign) {
        LinkedBrief::Missing { moved_to } => briefs::identity(&campaign).zip(moved_to),
        _ => None,
    };
    beads.iter().cloned().map(Campaign::from).filter(is_lost).filter_map(found).collect()
}
