//! `repair`: the ways out, under the same lock and promise as every other write.

use super::executor::Writer;
use super::workspace::stamp;
use super::{Outcome, Report, Workspace};
use crate::model::campaign::{BeadId, Campaign, keys};
use crate::model::problem::{Diagnostics, Problem};
use crate::rules::plan::Plan;
use crate::rules::repair::{self, Repair};
use crate::rules::{briefs, moves};

const MAX_REASON_BYTES: usize = 2000;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Drop a campaign, or release a closed one's brief. Person-only once initialized
    #[command(
        after_help = "Example:\n  pipeline-transition repair withdraw --campaign app-7.1 --reason 'no longer needed'"
    )]
    Withdraw(Reasoned),
    /// Point a campaign at its brief's new path
    #[command(
        after_help = "Example:\n  pipeline-transition repair relink --campaign app-7.1 --brief working/grills/saved-search.md"
    )]
    Relink {
        #[command(flatten)]
        target: Target,
        /// Where the brief is now
        #[arg(long, value_name = "PATH")]
        brief: String,
    },
    /// Move a campaign under another epic
    #[command(
        after_help = "Example:\n  pipeline-transition repair reparent --campaign app-7.1 --parent app-9"
    )]
    Reparent {
        #[command(flatten)]
        target: Target,
        /// The new parent, as the user confirmed it
        #[arg(long, value_name = "EPIC")]
        parent: BeadId,
    },
    /// Open a campaign that bd itself claimed or closed
    #[command(after_help = "Example:\n  pipeline-transition repair reopen --campaign app-7.1")]
    Reopen(Target),
    /// Set a brief back to draft that no finished `init` approved
    #[command(after_help = "Example:\n  pipeline-transition repair redraft --brief working/grills/search.md")]
    Redraft {
        /// The brief
        #[arg(long, value_name = "PATH")]
        brief: String,
    },
    /// Approve a brief as it now stands. Person-only
    #[command(
        after_help = "Example:\n  pipeline-transition repair reapprove --campaign app-7.1 --reason 'narrowed the scope'"
    )]
    Reapprove(Reasoned),
    /// Put a campaign's state back to what its audit trail says. Person-only
    #[command(
        after_help = "Example:\n  pipeline-transition repair resync --campaign app-7.1 --reason 'stage was set by hand'"
    )]
    Resync(Reasoned),
    /// Hold a running campaign to the manifest as it now stands. Person-only
    #[command(after_help = "Example:\n  pipeline-transition repair repin --campaign app-7.1")]
    Repin {
        #[command(flatten)]
        target: Target,
        /// Another of the manifest's walks, or `full`
        #[arg(long, value_name = "NAME")]
        walk: Option<String>,
    },
}

#[derive(Debug, clap::Args)]
pub struct Target {
    /// The campaign to repair
    #[arg(long, value_name = "ID")]
    campaign: BeadId,
}

#[derive(Debug, clap::Args)]
pub struct Reasoned {
    #[command(flatten)]
    target: Target,
    /// Why, for the record
    #[arg(long, value_name = "R", allow_hyphen_values = true, value_parser = reason)]
    reason: String,
}

fn reason(text: &str) -> Result<String, String> {
    let reason = Some(text.trim()).filter(|reason| (1..=MAX_REASON_BYTES).contains(&reason.len()));
    reason.map(str::to_owned).ok_or_else(|| format!("expected a reason of 1 to {MAX_REASON_BYTES} bytes"))
}

pub fn run(workspace: &Workspace, command: &Command) -> Outcome {
    let mut writer = workspace.writer()?;
    let mut on = |target: &Target, outcome: &str, plan: &dyn Fn(&Repair<'_>) -> Result<Plan, Diagnostics>| {
        mend(workspace, &mut writer, &target.campaign, outcome, plan)
    };
    match command {
        Command::Withdraw(Reasoned { target, reason }) => {
            on(target, "is withdrawn, and its brief is free", &|repair| {
                repair.withdraw(
                    &workspace.linked_brief(repair.campaign),
                    &rivals(workspace, repair.campaign)?,
                    reason,
                )
            })
        }
        Command::Relink { target, brief } => {
            let brief = workspace.brief(&workspace.repo.resolve(brief)?)?;
            on(target, &format!("points at {}", brief.path), &|repair| {
                let old_marker = workspace
                    .repo
                    .target_of(repair.campaign)
                    .filter(|old| workspace.repo.marker(old).is_some());
                repair.relink(
                    &workspace.linked_brief(repair.campaign),
                    &brief,
                    &workspace.repo.manifest()?,
                    &workspace.linked(&brief.path)?,
                    old_marker,
                )
            })
        }
        Command::Reparent { target, parent } => on(target, &format!("is under {parent}"), &|repair| {
            let parent = workspace.campaign(parent);
            let is_descendant =
                parent.as_ref().map_or(Ok(false), |parent| is_under(workspace, parent, repair.campaign))?;
            repair.reparent(parent, is_descendant)
        }),
        Command::Reopen(target) => on(target, "is open", &|repair| repair.reopen()),
        Command::Reapprove(Reasoned { target, reason }) => {
            on(target, "has its brief approved as it stands", &|repair| {
                repair.reapprove(
                    &workspace.linked_brief(repair.campaign),
                    workspace.walk(repair.campaign),
                    reason,
                )
            })
        }
        Command::Resync(Reasoned { target, reason }) => {
            on(target, "agrees with its audit trail", &|repair| {
                repair.resync(
                    &workspace.linked_brief(repair.campaign),
                    &rivals(workspace, repair.campaign)?,
                    reason,
                )
            })
        }
        Command::Repin { target, walk } => on(target, "follows the manifest as it stands", &|repair| {
            repair.repin(workspace.repo.manifest(), walk.as_deref())
        }),
        Command::Redraft { brief } => redraft(workspace, &mut writer, brief),
    }
}

fn mend(
    workspace: &Workspace,
    writer: &mut Writer<'_>,
    id: &BeadId,
    outcome: &str,
    plan: &dyn Fn(&Repair<'_>) -> Result<Plan, Diagnostics>,
) -> Outcome {
    let (campaign, policy) = workspace.with_policy(|| workspace.campaign(id))?;
    let repair = Repair {
        campaign: &campaign,
        caller: &workspace.caller,
        stamp: stamp(workspace.caller.session(None).ok(), policy),
    };
    let applied = writer.apply(plan(&repair)?)?;

    let campaign = applied.campaign.unwrap_or(campaign);
    Ok(Report {
        brief: applied.report.brief.clone().or_else(|| campaign.get(keys::WITHDRAWN_BRIEF).map(String::from)),
        summary: format!("Campaign {id} {outcome}."),
        next: Some(if campaign.pointer().is_some() { moves::onward(&campaign) } else { moves::status() }),
        ..applied.report
    })
}

fn redraft(workspace: &Workspace, writer: &mut Writer<'_>, brief: &str) -> Outcome {
    let brief = workspace.brief(&workspace.repo.resolve(brief)?)?;
    briefs::check_location(&brief.path, &workspace.repo.manifest()?).map_or(Ok(()), Err)?;
    let linked = workspace.linked(&brief.path)?;
    Ok(Report {
        campaign: linked.first().map(|campaign| campaign.id().clone()),
        brief: Some(brief.path.to_string()),
        summary: format!("{} is a draft.", brief.path),
        next: Some(linked.first().map_or_else(|| moves::discover(&brief.path), moves::onward)),
        ..writer.apply(repair::redraft(&brief, &linked)?)?.report
    })
}

/// Every bead that points where `campaign` does.
fn rivals(workspace: &Workspace, campaign: &Campaign) -> Result<Vec<Campaign>, Problem> {
    workspace.repo.target_of(campaign).map_or(Ok(Vec::new()), |brief| workspace.linked(&brief))
}

/// Whether `bead` is `ancestor`, or is somewhere under it.
fn is_under(workspace: &Workspace, bead: &Campaign, ancestor: &Campaign) -> Result<bool, Problem> {
    let mut line = vec![bead.id().clone()];
    let mut above = bead.bead.parent_id().filter(|_| !ancestor.bead.children.is_empty()).cloned();
    while let Some(id) = above.filter(|id| !line.contains(id)) {
        above = workspace.campaign(&id)?.bead.parent_id().cloned();
        line.push(id);
    }
    Ok(line.contains(ancestor.id()))
}
