//! `deliver`: take the campaign's branch where policy says.

use super::workspace::stamp;
use super::{Details, Outcome, Report, Workspace, observe};
use crate::io::repo::Repo;
use crate::model::campaign::{BeadId, Proposal};
use crate::model::checkout::Ancestry;
use crate::model::policy::{self, Mode};
use crate::model::problem::{Problem, Who};
use crate::rules::moves;
use crate::rules::stages::advance::rebuild;
use crate::rules::stages::code;
use crate::rules::stages::deliver::{self, CheckedDelivery, Destination, Order};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The campaign to deliver
    #[arg(long, value_name = "ID")]
    campaign: BeadId,
    /// The request's title [default: the last one given, or the feature]
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    title: Option<String>,
    /// The request's summary [default: the last one given, or one line]
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    summary: Option<String>,
    /// Let the code leave this machine. Person-only
    #[arg(long)]
    allow_publish: bool,
}

pub fn run(workspace: &Workspace, args: &Args) -> Outcome {
    let mut writer = workspace.writer()?;
    let (facts, _, policy) = workspace.observe(&args.campaign)?;
    let order = Order {
        root: &workspace.repo.root,
        base: observe::base_branch(&workspace.repo, &facts.campaign, policy),
        title: args.title.as_deref(),
        summary: args.summary.as_deref(),
        allow_publish: args.allow_publish,
        caller: &workspace.caller,
    };
    let mut shipment = deliver::check(&order, &facts, policy)?;

    let destination = look(&workspace.repo, &mut shipment)?;
    let mut plan = shipment.plan(destination)?;
    plan.steps.splice(..0, rebuild(&facts));
    let opened = writer.apply(plan)?.request;
    shipment.delivery.url = opened.or(shipment.delivery.url);
    let applied = writer.apply(shipment.record(&stamp(workspace.caller.session(None).ok(), policy)))?;

    let CheckedDelivery { position, delivery, .. } = &shipment;
    let merge = shipment.merge_command().map(|command| command.to_string());
    Ok(Report {
        summary: summary(&shipment, merge.as_deref()),
        next: Some(match delivery.pending {
            true => moves::on("deliver", position.id()).arg("--allow-publish").by(Who::Person),
            false => position.advance().by(Who::Agent),
        }),
        details: Some(Details::Delivered {
            delivery: delivery.state(),
            mode: delivery.mode,
            branch: position.id().branch(),
            commit: shipment.code.commit.clone(),
            url: delivery.url.clone(),
            merge,
        }),
        ..applied.report
    })
}

/// Looks at each place that the commit is to reach. Without a grant, nothing off this machine.
fn look(repo: &Repo, shipment: &mut CheckedDelivery<'_>) -> Result<Destination, Problem> {
    let (git, commit, remote) = (repo.git(), &shipment.code.commit, shipment.remote);
    let acts = !shipment.delivery.pending;
    let mut destination = Destination::default();
    // What is recorded as published may be asked about again with no grant.
    if acts && shipment.is_recorded && shipment.delivery.mode.publishes() {
        return Ok(destination);
    }
    if shipment.delivery.mode.merges() {
        let gone = || code::base_is_unknown(&format!("{} no longer exists", shipment.base));
        destination.base =
            Some(git.ancestry(Some(&git.branch_tip(shipment.base)?.ok_or_else(gone)?), commit)?);
        if destination.base == Some(Ancestry::Diverged) {
            destination.base_changes = git.changed_on(shipment.base, commit)?;
        } else if acts && destination.base == Some(Ancestry::Behind) {
            destination.in_the_way = repo.in_the_way(shipment.base, commit)?;
        }
    }
    let Some(branch) = shipment.pushed_branch().filter(|_| acts) else { return Ok(destination) };
    git.remote_url(remote)?
        .ok_or_else(|| policy::invalid("remote", "one of this repository's remotes", remote))?;
    destination.remote = Some(git.remote_ancestry(remote, &branch, commit)?);

    if let Some((forge, request)) = shipment.delivery.mode.forge().zip(shipment.delivery.request.clone()) {
        let proposal = Proposal {
            forge,
            remote: remote.to_owned(),
            branch,
            base: shipment.base.to_owned(),
            commit: commit.clone(),
            request,
            draft: shipment.draft,
        };
        shipment.delivery.url = repo.find_request(&proposal)?;
        destination.proposal = shipment.delivery.url.is_none().then_some(proposal);
    }
    Ok(destination)
}

fn summary(shipment: &CheckedDelivery<'_>, merge: Option<&str>) -> String {
    let CheckedDelivery { base, remote, delivery, .. } = shipment;
    let branch = shipment.position.id().branch();
    match delivery.mode {
        mode if delivery.pending => format!(
            "Delivery is pending: `{mode}` publishes, which only a person may allow. No branch was changed."
        ),
        Mode::None => format!("The work is on {branch}. To merge it: {}", merge.unwrap_or_default()),
        Mode::Local => format!("{base} has the work of {branch}."),
        Mode::Push => format!("{base} has the work of {branch}, here and on {remote}."),
        Mode::Branch => format!("{branch} is on {remote}."),
        Mode::GithubPr | Mode::GitlabMr => format!(
            "{branch} is on {remote}, with a request: {}",
            delivery.url.as_deref().unwrap_or("(no address was printed)")
        ),
    }
}
