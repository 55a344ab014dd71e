//! `repair`: fix a damaged campaign. Like every write, it takes the lock and can be repeated.

pub mod check;
mod restore;
pub mod rules;

use self::rules::Repairer;
use crate::model::campaign::{Campaign, Delivery, keys};
use crate::model::id::BeadId;
use crate::model::problem::{Diagnostics, Problem};
use crate::model::request::{Message, Reasoned, Repair};
use crate::model::session::Caller;
use crate::rules::plan::{Plan, Step};
use crate::rules::{briefs, moves};
use crate::workspace::{Applied, Outcome, Report, Workspace, deciding, merged, stamp};
use crate::{entry, verify};

pub fn run(workspace: &Workspace, caller: &Caller, repair: &Repair) -> Outcome {
    let id = repair.campaign();
    deciding(|| {
        let mut writer = workspace.campaign_writer(id)?;
        let (plan, outcome) = plan(workspace, caller, repair)?;
        let is_rebuilt = plan.steps.iter().any(|step| matches!(step, Step::RebuildWorktree(..)));
        let Applied { campaign, mut report, .. } = writer.apply(plan)?;
        drop(writer);
        if is_rebuilt && !workspace.dry_run {
            report.warnings.extend(verify::prepare_worktree(&workspace.repo, workspace.policy()?, id));
        }
        let withdrawn = campaign.as_ref().and_then(|it| it.get(keys::WITHDRAWN_BRIEF)).map(String::from);
        let linked = campaign.as_ref().filter(|it| it.pointer().is_some());
        Ok(Report {
            brief: report.brief.or(withdrawn),
            summary: format!("Campaign {id} {outcome}."),
            next: Some(linked.map_or_else(moves::status, moves::onward)),
            ..report
        })
    })
}

/// `cancel` is a withdrawal, with the person's words as its reason.
pub fn cancel(workspace: &Workspace, caller: &Caller, id: &BeadId, message: &Message) -> Outcome {
    run(workspace, caller, &Repair::Withdraw(Reasoned::new(id, &entry::message::read(workspace, message)?)))
}

pub fn check_request(workspace: &Workspace, caller: &Caller, repair: &Repair) -> Result<(), Diagnostics> {
    plan(workspace, caller, repair).map(drop)
}

/// The plan, and the words that follow the campaign's id once it is applied.
fn plan(workspace: &Workspace, caller: &Caller, repair: &Repair) -> Result<(Plan, String), Diagnostics> {
    let (campaign, policy) = workspace.with_policy(|| workspace.campaign(repair.campaign()))?;
    let (repo, campaign) = (&workspace.repo, &campaign);
    let repairer = Repairer {
        campaign,
        require_person: &|what| workspace.require_person(caller, what),
        stamp: stamp(caller.session(None).ok(), policy),
    };
    let linked_brief = || workspace.linked_brief(campaign);
    Ok(match repair {
        Repair::Withdraw(Reasoned { reason, .. }) => (
            repairer.withdraw(&linked_brief(), &rivals(workspace, campaign)?, reason)?,
            format!(
                "is cancelled, and its brief is free for a new campaign{}{}",
                what_is_left(workspace, campaign)?,
                what_is_published(campaign)
            ),
        ),
        Repair::Relink { brief, .. } => {
            let brief = workspace.brief(&repo.resolve(brief)?)?;
            let old_marker = repo.target_of(campaign).filter(|old| repo.briefs().marker(old).is_some());
            let linked = workspace.linked(&brief.path)?;
            let plan = repairer.relink(&linked_brief(), &brief, &repo.manifest()?, &linked, old_marker)?;
            (plan, format!("points at {}", brief.path))
        }
        Repair::Reparent { parent: id, .. } => {
            let parent = workspace.campaign(id);
            let is_descendant =
                parent.as_ref().map_or(Ok(false), |parent| is_under(workspace, parent, campaign))?;
            (repairer.reparent(parent, is_descendant)?, format!("is under {id}"))
        }
        Repair::Reopen(_) => (repairer.reopen()?, "is open".to_owned()),
        Repair::Restore(_) => {
            (restore::plan(workspace, campaign)?, "has all that could be brought back".to_owned())
        }
        Repair::Reapprove(Reasoned { reason, .. }) => (
            repairer.reapprove(&linked_brief(), workspace.walk(campaign), reason)?,
            "has its brief approved as it stands".to_owned(),
        ),
        Repair::Resync(Reasoned { reason, .. }) => (
            repairer.resync(&linked_brief(), &rivals(workspace, campaign)?, reason)?,
            "agrees with its audit trail".to_owned(),
        ),
        Repair::Repin { walk, .. } => (
            repairer.repin(repo.manifest(), walk.as_deref())?,
            "follows the manifest as it stands".to_owned(),
        ),
    })
}

pub fn redraft(workspace: &Workspace, brief: &str) -> Outcome {
    let mut writer = workspace.writer()?;
    let brief = workspace.brief(&workspace.repo.resolve(brief)?)?;
    briefs::check_location(&brief.path, &workspace.repo.manifest()?).map_or(Ok(()), Err)?;
    let linked = workspace.linked(&brief.path)?;
    Ok(Report {
        campaign: linked.first().map(|campaign| campaign.id().clone()),
        brief: Some(brief.path.to_string()),
        summary: format!("{} is a draft.", brief.path),
        next: Some(linked.first().map_or_else(|| moves::discover(&brief.path), moves::onward)),
        ..writer.apply(rules::redraft(&brief, &linked)?)?.report
    })
}

/// A withdrawal removes no work, so the person is told where that is.
fn what_is_left(workspace: &Workspace, campaign: &Campaign) -> Result<String, Problem> {
    let (branch, worktree) = (campaign.id().branch(), campaign.id().worktree());
    let is_merged =
        campaign.is_done() && merged::unmerged(&workspace.repo, workspace.policy()?, campaign).is_none();
    if let Some(base) = campaign.trail.base()
        && is_merged
        && !campaign.is_withdrawn()
    {
        return Ok(format!(". Its work is merged already, and stays in {}", base.branch));
    }
    if campaign.trail.base().is_none() || workspace.repo.git().branch_tip(&branch)?.is_none() {
        return Ok(String::new());
    }
    Ok(if workspace.repo.root.join(&worktree).exists() {
        format!(". The branch {branch} and the worktree {worktree} stay until you remove them")
    } else {
        format!(". The branch {branch} stays until you delete it")
    })
}

fn what_is_published(campaign: &Campaign) -> String {
    let mut deliveries = campaign.trail.deliveries().map(|it| it.delivery);
    match deliveries.find(|it| it.mode.publishes() && !it.pending) {
        Some(Delivery { url: Some(url), .. }) => format!(". Its request is left as it is: {url}"),
        Some(_) => ". What was pushed stays on the remote".to_owned(),
        None => String::new(),
    }
}

/// Every bead that points where `campaign` does.
fn rivals(workspace: &Workspace, campaign: &Campaign) -> Result<Vec<Campaign>, Problem> {
    workspace.repo.target_of(campaign).map_or(Ok(Vec::new()), |brief| workspace.linked(&brief))
}

/// Whether `bead` is `ancestor`, or is somewhere under it.
fn is_under(workspace: &Workspace, bead: &Campaign, ancestor: &Campaign) -> Result<bool, Problem> {
    let mut line = vec![bead.id().clone()];
    let mut above = if ancestor.bead.children.is_empty() { None } else { bead.bead.parent_id().cloned() };
    while let Some(id) = above.filter(|id| !line.contains(id)) {
        above = workspace.campaign(&id)?.bead.parent_id().cloned();
        line.push(id);
    }
    Ok(line.contains(ancestor.id()))
}
