//! The repairs: one way out of every state that a refusal can name.

use super::briefs::{self, LinkedBrief};
use super::plan::{Plan, Step};
use super::{audit, campaigns, moves};
use crate::model::brief::{Brief, BriefPath, Status};
use crate::model::campaign::{BeadStatus, Campaign, Change, Operation, Record, Stamp, keys};
use crate::model::manifest::{self, Manifest, Walk};
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::session::Caller;
use crate::text::{json, shorten};

/// What every repair of a campaign starts from.
pub struct Repair<'a> {
    pub campaign: &'a Campaign,
    pub caller: &'a Caller,
    pub stamp: Stamp,
}

impl Repair<'_> {
    /// `linked` is every bead that points where the campaign does.
    pub fn withdraw(
        &self,
        linked_brief: &LinkedBrief,
        linked: &[Campaign],
        reason: &str,
    ) -> Result<Plan, Diagnostics> {
        let campaign = self.campaign;
        let mut diagnostics = Diagnostics::from(audit::disagreements(campaign));
        if campaign.is_initialized() {
            diagnostics.check(self.caller.require_person("withdrawing an initialized campaign"));
        }
        diagnostics.refuse(
            (campaign.pointer().is_none() && !campaign.is_withdrawn()).then(|| campaigns::unlinked(campaign)),
        );
        let plan = Plan::on(campaign, diagnostics.into_warnings()?);
        let Some(pointer) = campaign.pointer() else { return Ok(plan) };

        let change =
            self.audited(Record { reason: Some(reason.to_owned()), ..self.record(Operation::Withdraw) });
        let change =
            change.status(BeadStatus::Closed).unset(keys::POINTER).set(keys::WITHDRAWN_BRIEF, pointer);
        let Stamp { actor, time, .. } = &self.stamp;
        let change = change
            .set(keys::WITHDRAWAL, serde_json::json!({ "reason": reason, "actor": actor, "time": time }));
        Ok(self.release(plan, linked_brief, linked).update(change, Step::ReadBead))
    }

    /// `linked` is every bead that points at `brief`; `old_marker` is the old path, if a marker lies there.
    pub fn relink(
        &self,
        linked_brief: &LinkedBrief,
        brief: &Brief,
        manifest: &Manifest,
        linked: &[Campaign],
        old_marker: Option<BriefPath>,
    ) -> Result<Plan, Diagnostics> {
        let campaign = self.campaign;
        let mut diagnostics = self.check_sound();
        diagnostics.refuse(briefs::check_location(&brief.path, manifest));
        diagnostics.refuse(brief.flaws.iter().cloned());
        diagnostics.absorb(briefs::check_feature(campaign, brief));
        if campaign.is_initialized() {
            let restore = Next::advice(
                "Undo the edit and relink, or move the brief back and have the user run `repair reapprove` first",
            );
            let Diagnostics { problems, warnings } = briefs::check_digest(campaign, brief);
            diagnostics.refuse(problems.into_iter().map(|problem| problem.fixed_by(restore.clone())));
            // With no digest to compare, all that makes this a move is that the old file is gone.
            if !warnings.is_empty()
                && matches!(linked_brief, LinkedBrief::Found(old) if old.path != brief.path)
            {
                diagnostics
                    .check(self.caller.require_person("replacing a brief that has no recorded digest"));
            }
            diagnostics.warn(warnings);
        }
        let others = linked.iter().filter(|other| other.id() != campaign.id());
        diagnostics.refuse(others.map(|other| {
            campaigns::already_linked(other, moves::withdraw(other, "release the brief").by(Who::Person))
        }));

        let mut plan = Plan::on(campaign, diagnostics.into_warnings()?);
        if campaign.pointer().as_deref() == Some(brief.path.as_str()) {
            return Ok(plan);
        }
        plan.steps.extend(old_marker.map(Step::Unmark));
        let change = self.audited(Record { brief: brief.path.to_string(), ..self.record(Operation::Relink) });
        Ok(plan.update(change.set(keys::POINTER, &brief.path), Step::ReadLinks(brief.path.clone())))
    }

    /// `is_descendant` is whether the new parent is the campaign, or is somewhere under it.
    pub fn reparent(
        &self,
        parent: Result<Campaign, Problem>,
        is_descendant: bool,
    ) -> Result<Plan, Diagnostics> {
        let campaign = self.campaign;
        let mut diagnostics = self.check_sound();
        let parent = diagnostics.check(parent);
        if let Some(parent) = &parent {
            diagnostics.refuse(campaigns::check_parent(
                parent,
                is_descendant,
                &moves::reparent(campaign.id()),
            ));
            diagnostics.refuse(campaigns::check_no_other_edge(campaign, parent.id()));
        }
        let (parent, warnings) = diagnostics.conclude(parent)?;

        let record = Record { parent: Some(parent.id().to_string()), ..self.record(Operation::Reparent) };
        // An older `bd` writes the metadata first, and may then fail to change the parent.
        let is_recorded = campaign.bead.parent_id() == Some(parent.id())
            || campaign.trail.last().is_some_and(|last| last.parent == record.parent);
        let change = if is_recorded { Change::default() } else { self.audited(record) };
        Ok(Plan::on(campaign, warnings).update(change.parent(parent.id()), Step::ReadBead))
    }

    pub fn reopen(&self) -> Result<Plan, Diagnostics> {
        let campaign = self.campaign;
        let mut diagnostics = self.check_sound();
        diagnostics.refuse(campaigns::check_not_parked(campaign, None));
        diagnostics.refuse(self.check_unfinished());
        let plan = Plan::on(campaign, diagnostics.into_warnings()?);
        if campaigns::check_live(campaign).is_none() {
            return Ok(plan);
        }
        let change = self.audited(self.record(Operation::Reopen)).status(BeadStatus::Open);
        Ok(plan.update(change, Step::ReadBead))
    }

    pub fn reapprove(
        &self,
        linked_brief: &LinkedBrief,
        walk: Result<Walk, Diagnostics>,
        reason: &str,
    ) -> Result<Plan, Diagnostics> {
        let campaign = self.campaign;
        let mut diagnostics = self.check_running_and_person("`repair reapprove`");
        let brief =
            campaign.pointer().and_then(|_| diagnostics.check(briefs::pointed_at(campaign, linked_brief)));
        if let Some((brief, walk)) = brief.zip(diagnostics.check(walk)) {
            diagnostics.refuse(brief.flaws.iter().cloned());
            diagnostics.refuse(briefs::check_blocks(brief, &walk.blocks));
        }
        let (brief, warnings) = diagnostics.conclude(brief)?;

        let mut plan = Plan::on(campaign, warnings);
        let mut record = Record { reason: Some(reason.to_owned()), ..self.record(Operation::Reapprove) };
        let is_unchanged = record.digests.brief.as_ref() == Some(brief.digest());
        record.digests.brief = Some(brief.digest().clone());
        if is_unchanged && brief.is(&Status::Approved) {
            return Ok(plan);
        }
        // The record goes first: once the brief is approved, a retry would see nothing left to record.
        let is_recorded = campaign
            .trail
            .last()
            .is_some_and(|last| last.operation == record.operation && last.reason == record.reason);
        if !(is_unchanged && is_recorded) {
            let feature = brief.feature().filter(|_| campaign.get(keys::FEATURE).is_some());
            plan = plan.update(self.audited(record).set_if(keys::FEATURE, feature), Step::ReadBead);
        }
        Ok(plan.set_status(brief, Status::Approved).read_brief(brief, &Status::Approved))
    }

    /// `linked` is every bead that points where the campaign does.
    pub fn resync(
        &self,
        linked_brief: &LinkedBrief,
        linked: &[Campaign],
        reason: &str,
    ) -> Result<Plan, Diagnostics> {
        let campaign = self.campaign;
        let mut diagnostics = Diagnostics::default();
        diagnostics.check(self.caller.require_person("`repair resync`"));
        diagnostics.refuse(audit::check_format(campaign));
        diagnostics.refuse((!campaign.bead.is_campaign()).then(|| campaigns::unlinked(campaign)));
        let plan = Plan::on(campaign, diagnostics.into_warnings()?);

        let drift = audit::drift(campaign);
        if campaign.trail.last().is_none() && !campaign.is_from_the_script() {
            // Nothing says that `init` ever ran, so the campaign goes back to awaiting it.
            let Some(drift) = drift else { return Ok(plan) };
            return Ok(self.release(plan, linked_brief, linked).update(drift, Step::ReadBead));
        }
        let record = Record { reason: Some(reason.to_owned()), ..self.record(Operation::Resync) };
        let is_over = record.to == manifest::DONE || campaign.trail.last_of(Operation::Withdraw).is_some();
        let must_reopen = !is_over && !campaign.bead.status.is_active();
        if drift.is_none() && campaign.trail.damaged.is_empty() && !must_reopen {
            return Ok(plan);
        }

        let mut change = drift.unwrap_or_default();
        change.status = change.status.or(must_reopen.then_some(BeadStatus::Open));
        change.metadata.extend(campaign.append(&record).metadata);
        for key in campaign.trail.damaged.iter().map(|number| keys::audit(*number)) {
            let remains = campaign.get(&key).map(|text| shorten(&text, 2000));
            change = change
                .set(&key, json(&Record { reason: remains, from: None, ..self.record(Operation::Lost) }));
        }
        Ok(plan.update(change, Step::ReadBead))
    }

    /// `name` chooses another walk than the one that the handoff chose.
    pub fn repin(
        &self,
        manifest: Result<Manifest, Vec<Problem>>,
        name: Option<&str>,
    ) -> Result<Plan, Diagnostics> {
        let campaign = self.campaign;
        let mut diagnostics = self.check_running_and_person("`repair repin`");
        let walk = diagnostics.check(manifest).and_then(|manifest| {
            diagnostics.refuse(manifest.unfit_for_entry.clone());
            let choose = Next::advice("Run the same command with --walk and one of those").by(Who::Person);
            diagnostics.check(
                manifest
                    .walk(name.or(campaign.get(keys::WALK).as_deref()))
                    .map_err(|problem| problem.fixed_by(choose)),
            )
        });
        let pinned = audit::pinned_walk(campaign).ok().flatten();
        diagnostics.refuse(walk.as_ref().and_then(|walk| check_fit(campaign, pinned.as_ref(), walk)));
        let (walk, warnings) = diagnostics.conclude(walk)?;

        let plan = Plan::on(campaign, warnings);
        if pinned.as_ref() == Some(&walk) {
            return Ok(plan);
        }
        let change = campaign.append_pinning(self.record(Operation::Repin), &walk);
        Ok(plan.update(change.set_if(keys::WALK, name), Step::ReadBead))
    }

    fn record(&self, operation: Operation) -> Record {
        self.campaign.record(operation, &self.stamp)
    }

    /// Before `init` there is no trail, since no `pipeline.*` key may exist.
    fn audited(&self, record: Record) -> Change {
        if self.campaign.is_initialized() { self.campaign.append(&record) } else { Change::default() }
    }

    /// Puts the brief back to draft, unless it is another campaign's.
    fn release(&self, plan: Plan, linked_brief: &LinkedBrief, linked: &[Campaign]) -> Plan {
        let is_claimed =
            linked.iter().any(|other| other.id() != self.campaign.id() && other.is_initialized());
        match linked_brief {
            LinkedBrief::Found(brief)
                if !is_claimed
                    && (self.campaign.is_initialized() || briefs::may_belong_to(self.campaign, brief)) =>
            {
                plan.set_status(brief, Status::Draft).unmark(brief)
            }
            _ => plan,
        }
    }

    /// A repair's record would otherwise vouch for state that was forged.
    fn check_sound(&self) -> Diagnostics {
        let damage = audit::disagreements(self.campaign);
        let unlinked = (damage.is_empty() && self.campaign.pointer().is_none())
            .then(|| campaigns::unlinked(self.campaign));
        damage.into_iter().chain(unlinked).collect::<Vec<_>>().into()
    }

    fn check_running_and_person(&self, what: &str) -> Diagnostics {
        let mut diagnostics = Diagnostics::from(audit::disagreements(self.campaign));
        diagnostics.check(self.caller.require_person(what));
        diagnostics.refuse(campaigns::check_initialized(self.campaign));
        diagnostics
    }

    fn check_unfinished(&self) -> Option<Problem> {
        let message =
            format!("{} is done, and stays closed; further work is a new campaign", self.campaign.id());
        self.campaign
            .is_done()
            .then(|| Problem::new(Code::CampaignClosed, message, moves::onward(self.campaign)))
    }
}

/// Sets a brief back to draft that was approved by hand, or by an `init` that never finished.
pub fn redraft(brief: &Brief, linked: &[Campaign]) -> Result<Plan, Diagnostics> {
    let owners =
        linked.iter().filter(|campaign| campaign.is_initialized() && briefs::may_belong_to(campaign, brief));
    let mut diagnostics = Diagnostics::from(campaigns::check_linked_once(linked));
    diagnostics.refuse(owners.map(|owner| {
        campaigns::already_linked(owner, moves::withdraw(owner, "the brief goes back to draft"))
    }));
    diagnostics.refuse(brief.flaws.iter().filter(|_| brief.status().is_none()).cloned());
    let warnings = diagnostics.into_warnings()?;
    Ok(Plan { warnings, ..Plan::default() }.set_status(brief, Status::Draft).unmark(brief))
}

/// A running campaign can adopt only a walk on which it keeps its stage and its place of work.
fn check_fit(campaign: &Campaign, old: Option<&Walk>, new: &Walk) -> Option<Problem> {
    let stage = campaign.stage().filter(|_| !campaign.is_done())?;
    let in_worktree = |walk: &Walk| walk.position(&stage).map(|position| walk.has_worktree_at(position));
    let found = match (in_worktree(new), old.and_then(in_worktree)) {
        (None, _) => "has no such stage",
        (Some(new), Some(old)) if new != old => "would move its work into or out of a worktree",
        _ => return None,
    };
    let message = format!("{} is at {stage}, and the manifest's walk {found}", campaign.id());
    let fix = Next::advice(format!(
        "Change {} so that {stage} stays as it is, or leave the campaign on its present walk",
        manifest::PATH
    ));
    Some(Problem::new(Code::WalkIncompatible, message, fix.by(Who::Person)))
}
