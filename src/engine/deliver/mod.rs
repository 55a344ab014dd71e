//! `deliver`: take the campaign's branch where policy says.

mod destination;
mod foreign;
pub mod merge;
mod queue;

use super::executor::Writer;
use super::observe::{self, Observed};
use super::overview::Review;
use super::workspace::stamp;
use super::{Details, Outcome, Report, Workspace, advance, external_gates};
use crate::model::campaign::{Campaign, Delivered, Event, Evidence};
use crate::model::checkout::Ancestry;
use crate::model::policy::Mode;
use crate::model::problem::{Diagnostics, Who};
use crate::model::request::{Advance, Deliver, Request};
use crate::model::session::Caller;
use crate::rules::plan::Plan;
use crate::rules::stages::advance::rebuild;
use crate::rules::stages::deliver::{self, CheckedDelivery, Destination};
use queue::{Cleared, Queue};

pub fn run(workspace: &Workspace, caller: &Caller, request: &Deliver) -> Outcome {
    let mut queue = Queue::new(workspace);
    loop {
        let writer = workspace.campaign_writer(&request.campaign)?;
        let observed = workspace.observe(&request.campaign)?;
        let Observed { facts, policy, .. } = &observed;
        if request.finish
            && let Some(from) = finished_stage(&facts.campaign)
        {
            drop((writer, queue));
            return advance::run(workspace, caller, &Advance::new(&request.campaign, from));
        }
        let base = observe::base_branch(&workspace.repo, &facts.campaign, policy);
        let mut checked = deliver::check(request, facts, policy, base)?;
        if let Some(Cleared { writer, destination, plan, evidence }) =
            queue.clear(writer, policy, &mut checked)?
        {
            let delivery = Shipping { workspace, caller, request, observed: &observed, checked, destination };
            return delivery.ship(queue, writer, plan, evidence);
        }
    }
}

pub fn check(workspace: &Workspace, request: &Deliver) -> Result<(), Diagnostics> {
    let Observed { facts, policy, .. } = workspace.observe(&request.campaign)?;
    deliver::check(request, &facts, policy, observe::base_branch(&workspace.repo, &facts.campaign, policy))
        .map(drop)
}

/// The stage that delivered, if the campaign has just left it.
fn finished_stage(campaign: &Campaign) -> Option<&str> {
    let mut records = campaign.trail.latest_first();
    let (left, delivered) = (records.next()?, records.next()?);
    (Delivered::of(delivered).is_some() && matches!(left.event, Event::Advance(_))).then_some(&delivered.to)
}

/// A delivery with nothing left to check.
struct Shipping<'a> {
    workspace: &'a Workspace,
    caller: &'a Caller,
    request: &'a Deliver,
    observed: &'a Observed<'a>,
    checked: CheckedDelivery<'a>,
    destination: Destination,
}

impl Shipping<'_> {
    fn ship(
        mut self,
        queue: Queue<'_>,
        mut writer: Writer<'_>,
        plan: Plan,
        evidence: Vec<Evidence>,
    ) -> Outcome {
        let Observed { facts, policy, .. } = self.observed;
        writer.apply(Plan { steps: Vec::from_iter(rebuild(facts)), ..Plan::default() })?;
        // The `pre-push` hook needs what `prepare` installs, and git checks only checked-out submodules.
        if self.destination.remote == Some(Ancestry::Behind) && !self.workspace.dry_run {
            let unprepared = external_gates::prepare_worktree(&self.workspace.repo, policy, facts.id());
            self.checked.warnings.extend(unprepared);
        }
        let opened = writer.apply(plan)?.request_url;
        self.checked.delivery.url = opened.or(self.checked.delivery.url.take());

        writer.lock_repository()?;
        let stamp = stamp(self.caller.session(None).ok(), policy);
        let mut plan = self.checked.record(&self.destination.commit, evidence, &stamp);
        let mut is_finished = false;
        if self.request.finish && !self.checked.delivery.pending {
            match self.leave_the_stage(&plan) {
                Ok(Some(leaving)) => (plan, is_finished) = (plan.followed_by(leaving), true),
                Ok(None) => {}
                Err(refusal) => plan.warnings.extend(refusal.problems),
            }
        }
        let applied = writer.apply(plan)?;
        drop((writer, queue));

        let report = self.report(applied.report);
        let (Some(campaign), true) = (&applied.campaign, is_finished) else { return Ok(report) };
        let Report { summary, details, .. } = report;
        let from = &self.checked.position.stage.name;
        let left = Report { summary: String::new(), details: None, ..report };
        let mut left = advance::arrived(self.workspace, policy, from, campaign, left, true);
        if !campaign.is_done() {
            left.summary =
                format!("Campaign {} is at {}.", campaign.id(), campaign.stage().unwrap_or_default());
        }
        let delivered = if self.checked.delivery.mode == Mode::None { String::new() } else { summary + " " };
        Ok(Report { summary: delivered + &left.summary, details, ..left })
    }

    /// The plan that leaves the stage once `recording` is applied. `None` if a slow gate must run first.
    fn leave_the_stage(&self, recording: &Plan) -> Result<Option<Plan>, Diagnostics> {
        let Some(bead) = recording.expected_bead() else { return Ok(None) };
        let request = self.checked.position.advance();
        let observed =
            self.workspace.observe_around(bead.into(), self.workspace.repo.worktree(&request.campaign))?;
        let input = advance::input(self.workspace, self.caller, &request);
        let chosen = advance::decide(self.workspace, &request, &input, &observed)?;
        if chosen.has_slow_gates() {
            return Ok(None);
        }
        Ok(Some(advance::plan(self.workspace, &input, &observed, chosen, Vec::new())?))
    }

    fn report(&self, written: Report) -> Report {
        let CheckedDelivery { position, delivery, base, remote, .. } = &self.checked;
        let (id, commit, grant) = (position.id(), &self.destination.commit, self.checked.grant());
        let branch = id.branch();
        let merge =
            (delivery.mode == Mode::None).then(|| deliver::merge::command(&self.workspace.repo.root, id));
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
        let details = Details::Delivered {
            delivery: delivery.state(),
            mode: delivery.mode,
            branch,
            commit: commit.clone(),
            url: delivery.url.clone(),
            merge,
            review: Review::last(&self.workspace.repo, position).map(Box::new),
            target: grant.target,
            title: grant.description.map(|words| words.title.clone()),
            summary: grant.description.map(|words| {
                destination::summary(&self.workspace.repo, &self.checked, words).as_str().to_owned()
            }),
        };
        Report { summary, next: Some(next), details: Some(details), ..written }
    }
}
