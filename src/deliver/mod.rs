//! `deliver`: take the campaign's branch where policy says.

mod destination;
mod landing;
pub mod merge;
mod queue;
mod report;
pub mod rules;
mod text;

use self::queue::{Admitted, Queue};
pub use self::report::DeliverReport;
use self::report::Shipped;
use self::rules::CheckedDelivery;
use crate::git::{Ancestry, Commit};
use crate::model::campaign::{Campaign, Delivered, Event};
use crate::model::policy::Mode;
use crate::model::problem::{Diagnostics, Exit, Who};
use crate::model::request::{Advance, Deliver, Request};
use crate::model::session::Caller;
use crate::rules::moves;
use crate::rules::plan::Plan;
use crate::rules::position::Position;
use crate::stages::advance;
use crate::stages::description::Words;
use crate::stages::report::Review;
use crate::stages::rules::advance::rebuild;
use crate::workspace::{Observed, Outcome, Repo, Report, Workspace, Writer, observe, stamp};
use crate::{verify, workspace};

pub fn run(workspace: &Workspace, caller: &Caller, request: &Deliver) -> Outcome<DeliverReport> {
    workspace::deciding(|| {
        let (writer, observed) = workspace.lock_and_observe(&request.campaign)?;
        run_locked(writer, &observed, caller, request)
    })
}

/// For a campaign that was read under `writer`'s lock.
pub fn run_locked(
    writer: Writer<'_>,
    observed: &Observed<'_>,
    caller: &Caller,
    request: &Deliver,
) -> Outcome<DeliverReport> {
    deliver(Queue::new(writer.workspace), writer, observed, caller, request)
}

fn deliver(
    mut queue: Queue<'_>,
    writer: Writer<'_>,
    observed: &Observed<'_>,
    caller: &Caller,
    request: &Deliver,
) -> Outcome<DeliverReport> {
    let (workspace, Observed { facts, policy, .. }) = (writer.workspace, observed);
    if request.finish
        && let Some(from) = finished_stage(&facts.campaign)
    {
        let repeated = advance::run_locked(writer, observed, caller, &Advance::new(facts.id(), from), None);
        return Ok(repeated?.map(DeliverReport::Repeated));
    }
    let base = observe::base_branch(&workspace.repo, &facts.campaign, policy);
    let mut checked = rules::check(request, facts, policy, base, words(&workspace.repo, request))?;
    let Some(Admitted { mut writer, destination, plan, evidence }) =
        queue.admit(writer, policy, &mut checked)?
    else {
        let (writer, observed) = workspace.lock_and_observe(facts.id())?;
        return deliver(queue, writer, &observed, caller, request);
    };

    writer.apply(Plan { steps: Vec::from_iter(rebuild(facts)), ..Plan::on(&facts.campaign, Vec::new()) })?;
    writer.release_repository();
    // The `pre-push` hook needs what `prepare` installs, and git checks only checked-out submodules.
    if destination.remote == Some(Ancestry::Behind) && !workspace.dry_run {
        checked.warnings.extend(verify::prepare_worktree(&workspace.repo, policy, facts.id()));
    }
    // A new request's address has to be known before the record is made.
    let steps = if destination.pull_request.is_some() {
        checked.delivery.url = writer.apply(plan)?.pull_request_url;
        Vec::new()
    } else {
        plan.steps
    };
    let record = checked.record(&destination.commit, evidence, &stamp(caller.session(None).ok(), policy));
    let applied = writer.apply(Plan { steps: [steps, record.steps].concat(), ..record })?;
    drop(queue);

    let mut report = report(&workspace.repo, &checked, &destination.commit, applied.report);
    let leaves = request.finish && !checked.delivery.pending;
    report
        .steps
        .iter_mut()
        .for_each(|steps| steps.extend(leaves.then(|| format!("leave {}", checked.position.stage.name))));
    match applied.campaign {
        Some(campaign) if leaves && !workspace.dry_run => {
            leave_the_stage(writer, campaign, caller, &checked.position.advance(), report)
        }
        _ => Ok(report),
    }
    .map(|report| report.map(|shipped| DeliverReport::Shipped(Box::new(shipped))))
}

/// For `--finish`. The delivery stands, so a gate that refuses is only a warning.
fn leave_the_stage(
    writer: Writer<'_>,
    campaign: Campaign,
    caller: &Caller,
    request: &Advance,
    mut delivered: Report<Shipped>,
) -> Outcome<Shipped> {
    let observed = writer.workspace.observe_campaign(campaign).map_err(Diagnostics::from);
    match observed.and_then(|observed| advance::run_locked(writer, &observed, caller, request, None)) {
        Ok(mut left) => {
            if delivered.details.mode != Mode::None {
                left.summary = format!("{} {}", delivered.summary, left.summary);
            }
            delivered.warnings.retain(|warning| !left.warnings.contains(warning));
            left.warnings.splice(..0, delivered.warnings);
            Ok(left.with(delivered.details))
        }
        Err(refusal) if refusal.exit() == Exit::Refused => {
            delivered.warnings.extend(refusal.problems);
            Ok(delivered)
        }
        Err(failure) => Err(workspace::after(failure, &"record the delivery")),
    }
}

pub fn check(workspace: &Workspace, request: &Deliver) -> Result<(), Diagnostics> {
    let Observed { facts, policy, .. } = workspace.observe(&request.campaign)?;
    let base = observe::base_branch(&workspace.repo, &facts.campaign, policy);
    rules::check(request, &facts, policy, base, words(&workspace.repo, request)).map(drop)
}

fn words<'a>(repo: &'a Repo, request: &'a Deliver) -> impl Fn(&Position<'_>) -> Words {
    |position| Words::of(repo, position, request.title.as_deref(), request.summary.as_deref())
}

/// The stage that delivered, if the campaign has just left it.
fn finished_stage(campaign: &Campaign) -> Option<&str> {
    let mut records = campaign.trail.latest_first();
    let (left, delivered) = (records.next()?, records.next()?);
    (Delivered::of(delivered).is_some() && matches!(left.event, Event::Advance(_))).then_some(&delivered.to)
}

fn report(repo: &Repo, checked: &CheckedDelivery<'_>, commit: &Commit, written: Report) -> Report<Shipped> {
    let CheckedDelivery { position, delivery, base, remote, .. } = checked;
    let (id, grant) = (position.id(), checked.grant());
    let branch = id.branch();
    let merge = (delivery.mode == Mode::None).then(|| moves::merge_command(&repo.root, id));
    let summary = match delivery.mode {
        _ if delivery.pending => "Delivery is pending, since only a person may publish.".to_owned(),
        Mode::None => {
            format!(
                "The work is on {branch}. For the user to merge it: {}",
                merge.as_deref().unwrap_or_default()
            )
        }
        Mode::Local => format!("{base} has the work of {branch}."),
        Mode::Push => format!("{base} has the work of {branch}, here and on {remote}."),
        Mode::Branch => format!("{branch} is on {remote}."),
        Mode::GithubPr | Mode::GitlabMr => {
            let url = delivery.url.as_deref().unwrap_or("(no address was printed)");
            format!("{branch} is on {remote}, with a request: {url}")
        }
    };
    let next = if delivery.pending {
        Request::Deliver(Deliver::granted(id, &grant.digest())).by(Who::Person)
    } else {
        Request::Advance(position.advance()).by(Who::Agent)
    };
    let details = Shipped {
        delivery: delivery.state(),
        mode: delivery.mode,
        branch,
        commit: commit.clone(),
        url: delivery.url.clone(),
        merge,
        review: Review::last(repo, position).map(Box::new),
        target: grant.target,
        title: grant.description.map(|words| words.title.clone()),
        summary: grant.description.map(|it| checked.summary_of(it).unwrap_or(it.summary.as_str()).to_owned()),
    };
    Report { summary, next: Some(next), ..written }.with(details)
}
