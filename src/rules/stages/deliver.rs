//! `deliver`: move the tested commit as far as policy says, and publish only with a person's grant.

use camino::{Utf8Path, Utf8PathBuf};

use super::code::{self, Snapshot};
use super::{CampaignFacts, Position, gates, request};
use crate::model::campaign::{Delivery, Operation, Proposal, Record, Stamp};
use crate::model::checkout::Ancestry;
use crate::model::manifest::Gate;
use crate::model::policy::{Mode, Policy, SECTION};
use crate::model::problem::{Code, CommandLine, Diagnostics, Next, Problem, Who};
use crate::model::session::Caller;
use crate::rules::plan::{Plan, Step};
use crate::text::some_of;

pub struct Order<'a> {
    pub root: &'a Utf8Path,
    pub base: Option<&'a str>,
    pub title: Option<&'a str>,
    pub summary: Option<&'a str>,
    pub allow_publish: bool,
    pub caller: &'a Caller,
}

/// A delivery of code that is fit to ship. Where it may go is still to be looked at.
pub struct CheckedDelivery<'a> {
    pub position: Position<'a>,
    pub code: &'a Snapshot,
    pub root: &'a Utf8Path,
    pub base: &'a str,
    pub remote: &'a str,
    pub draft: bool,
    pub delivery: Delivery,
    /// The trail already has this delivery.
    pub is_recorded: bool,
    pub warnings: Vec<Problem>,
}

/// What was found where the commit is going. Each part is absent if the mode has no such step.
#[derive(Default)]
pub struct Destination {
    pub base: Option<Ancestry>,
    /// What the base has changed since the branch left it, if it has diverged.
    pub base_changes: Vec<String>,
    /// The checkout of the base, and the user's changes there that would be overwritten.
    pub in_the_way: Option<(Utf8PathBuf, Vec<String>)>,
    pub remote: Option<Ancestry>,
    /// A request that is still to be opened.
    pub proposal: Option<Proposal>,
}

pub fn check<'a>(
    order: &Order<'a>,
    facts: &'a CampaignFacts,
    policy: &'a Policy,
) -> Result<CheckedDelivery<'a>, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    if order.allow_publish {
        diagnostics.check(order.caller.require_person("--allow-publish"));
    }
    let (mode, draft) = (diagnostics.check(policy.mode()), diagnostics.check(policy.draft()));
    let shipment = facts.check_unfinished(&mut diagnostics).and_then(|(_, position)| {
        diagnostics.check(check_stage(&position))?;
        diagnostics.refuse(gates::earlier_approvals(facts, &position));
        let code = diagnostics.check(facts.code.as_ref()?.as_ref().map_err(Clone::clone))?;
        let stale = code::check_vouched_for(&position, code, position.attestations());
        diagnostics
            .refuse(stale.or_else(|| code::check_committed(code, &code.edited.iter().collect::<Vec<_>>())));
        let base = diagnostics
            .check(order.base.ok_or_else(|| code::base_is_unknown("the audit trail no longer names one")))?;

        let mode = mode?;
        let request = mode.forge().map(|_| request::words(position.campaign, order.title, order.summary));
        diagnostics
            .refuse(request.iter().flat_map(|words| request::within_limits(words, &position.walk.delivery)));
        let wanted = Delivery { mode, pending: mode.publishes() && !order.allow_publish, request, url: None };
        let recorded = position
            .delivery_of(&code.commit)
            .filter(|last| last.mode == mode && !last.pending || **last == wanted);
        let delivery = recorded.cloned().unwrap_or(wanted);
        let shipment = CheckedDelivery {
            position,
            code,
            root: order.root,
            base,
            remote: policy.remote(),
            draft: draft?,
            delivery,
            is_recorded: recorded.is_some(),
            warnings: Vec::new(),
        };
        diagnostics.refuse(
            shipment
                .pushed_branch()
                .filter(|branch| policy.protects(branch))
                .map(|branch| protected(&branch)),
        );
        Some(shipment)
    });
    diagnostics.conclude(shipment).map(|(shipment, warnings)| CheckedDelivery { warnings, ..shipment })
}

impl CheckedDelivery<'_> {
    pub fn pushed_branch(&self) -> Option<String> {
        let mode = self.delivery.mode;
        mode.publishes()
            .then(|| if mode.merges() { self.base.to_owned() } else { self.position.id().branch() })
    }

    /// The steps that move the commit. Each is left out if it has been taken.
    pub fn plan(&self, destination: Destination) -> Result<Plan, Diagnostics> {
        let (commit, pushed) = (&self.code.commit, self.pushed_branch().unwrap_or_default());
        let mut diagnostics = Diagnostics::default();
        if destination.base == Some(Ancestry::Diverged) {
            // Committing the brief or an artifact moves the base too, and calls for no new test.
            let has_code =
                destination.base_changes.iter().any(|path| code::is_code(self.position.campaign, path));
            let catch_up = code::merge(&self.code.workdir, &format!("refs/heads/{}", self.base));
            diagnostics.refuse([self.has_moved(Code::BaseMoved, self.base, catch_up, has_code)]);
        }
        if destination.remote == Some(Ancestry::Diverged) {
            let code = if self.delivery.mode.merges() { Code::BaseMoved } else { Code::BranchDiverged };
            // From the root, because a remote's address may be relative to it.
            let tracking = format!("refs/remotes/{}/{pushed}", self.remote);
            let fetch = code::git_in(self.root)
                .arg("fetch")
                .arg(self.remote)
                .arg(format!("+refs/heads/{pushed}:{tracking}"));
            let catch_up = fetch.then(&code::merge(&self.code.workdir, &tracking));
            diagnostics.refuse([self.has_moved(
                code,
                &format!("{pushed} on {}", self.remote),
                catch_up,
                true,
            )]);
        }
        diagnostics.refuse(destination.in_the_way.map(|(folder, paths)| {
            let fix =
                Next::advice(format!("Stash or move them in {folder}, then run the same command again"))
                    .by(Who::Person);
            Problem::new(
                Code::LocalChanges,
                format!("fast-forwarding {} would overwrite local changes to {}", self.base, some_of(paths)),
                fix,
            )
        }));
        let mut plan = Plan { warnings: diagnostics.into_warnings()?, ..Plan::default() };

        if !self.delivery.pending {
            let is_behind = |standing| standing == Some(Ancestry::Behind);
            plan.steps.extend(
                is_behind(destination.base)
                    .then(|| Step::FastForward { branch: self.base.to_owned(), commit: commit.clone() }),
            );
            plan.steps.extend(is_behind(destination.remote).then(|| Step::Push {
                remote: self.remote.to_owned(),
                branch: pushed,
                commit: commit.clone(),
            }));
            plan.steps.extend(destination.proposal.map(Step::OpenRequest));
        }
        Ok(plan)
    }

    /// The record goes last, so the `delivered` gate opens only for a delivery that is whole.
    pub fn record(&self, stamp: &Stamp) -> Plan {
        let campaign = self.position.campaign;
        let record = Record {
            commit: Some(self.code.commit.clone()),
            delivery: Some(self.delivery.clone()),
            ..campaign.record(Operation::Deliver, stamp)
        };
        let plan = Plan::on(campaign, self.warnings.clone());
        if self.is_recorded { plan } else { plan.update(self.position.append(record), Step::ReadBead) }
    }

    /// For a user who merges by hand.
    pub fn merge_command(&self) -> Option<CommandLine> {
        (self.delivery.mode == Mode::None)
            .then(|| code::merge_by_hand(self.root, self.base, self.position.id()))
    }

    fn has_moved(&self, code: Code, what: &str, mut fix: CommandLine, has_code: bool) -> Problem {
        if has_code && self.position.retest_stage().is_some() {
            fix = fix.then(&code::retest(&self.position));
        }
        let why = if has_code {
            "a merge would ship code that nobody tested"
        } else {
            "they change no code, so merge them and deliver again"
        };
        let message = format!("{what} has commits that {} lacks; {why}", self.position.id().branch());
        Problem::new(code, message, fix.by(Who::Agent))
    }
}

fn check_stage(position: &Position<'_>) -> Result<(), Problem> {
    let message = format!(
        "expected {} to be at a stage that delivers, but it is at {}",
        position.id(),
        position.stage.name
    );
    position
        .stage
        .has(&Gate::Delivered)
        .then_some(())
        .ok_or_else(|| Problem::new(Code::StageMismatch, message, position.context(Who::Agent)))
}

fn protected(branch: &str) -> Problem {
    let fix = Next::advice(format!(
        "Choose a mode that leaves it alone, such as: git config {SECTION}.delivery github-pr"
    ))
    .by(Who::Person);
    Problem::new(
        Code::BranchProtected,
        format!("this delivery would push {branch}, which {SECTION}.protected forbids"),
        fix,
    )
}
