//! The repairs: one way out of every state that a refusal can name.

use crate::model::brief::{Brief, BriefPath, Status};
use crate::model::campaign::{BeadStatus, Campaign, Change, Event, Record, Stamp, Text, keys};
use crate::model::manifest;
use crate::model::manifest::Manifest;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::walk::Walk;
use crate::rules::linked_brief::LinkedBrief;
use crate::rules::plan::{Plan, Step};
use crate::rules::{audit, briefs, campaigns, moves};
use crate::text::{json, shorten};

/// What `grill.withdrawal` keeps of a reason. The audit record has all of it.
const MAX_REASON_BYTES: usize = 2000;
/// What a `lost` record keeps of the damaged one that it replaces.
const MAX_REMAINS_BYTES: usize = 2000;

/// What every repair of a campaign starts from.
pub struct Repairer<'a> {
    pub campaign: &'a Campaign,
    /// Refuses the named repair unless the caller is a person.
    pub require_person: &'a dyn Fn(&str) -> Result<(), Problem>,
    pub stamp: Stamp,
}

impl Repairer<'_> {
    /// `linked` is every bead that points where the campaign does.
    pub fn withdraw(
        &self,
        linked_brief: &LinkedBrief,
        linked: &[Campaign],
        reason: &str,
    ) -> Result<Plan, Diagnostics> {
        let campaign = self.campaign;
        let mut diagnostics = Diagnostics::from(audit::check_writable(campaign));
        if campaign.is_initialized() {
            diagnostics.check((self.require_person)("withdrawing an initialized campaign"));
        }
        diagnostics.add_problems(
            (campaign.pointer().is_none() && !campaign.is_withdrawn()).then(|| campaigns::unlinked(campaign)),
        );
        let plan = Plan::on(campaign, diagnostics.into_warnings()?);
        let Some(pointer) = campaign.pointer() else { return Ok(plan) };

        let Stamp { actor, time, .. } = &self.stamp;
        let withdrawal =
            serde_json::json!({ "reason": shorten(reason, MAX_REASON_BYTES), "actor": actor, "time": time });
        let change = self
            .audited(self.record(Event::Withdraw { reason: Text::new(reason) }))
            .status(BeadStatus::Closed)
            .unset(keys::POINTER)
            .set(keys::WITHDRAWN_BRIEF, &pointer)
            .set(keys::WITHDRAWAL, withdrawal);

        let names = std::iter::once(pointer).chain(campaign.get(keys::FEATURE)).map(String::from).collect();
        let plan = plan.then(Step::NoteProducers(names, campaign.producers())).keep_text(Some(reason));
        let plan = self.release(plan, linked_brief, linked);
        let children: Vec<_> = campaign.open_children().cloned().collect();
        let closing = (!children.is_empty()).then_some(Step::CloseChildren(children));
        Ok(plan.confirmed(closing).update(change))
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
        let mut diagnostics = audit::check_sound(campaign);
        diagnostics.add_problems(briefs::check_location(&brief.path, manifest));
        diagnostics.add_problems(brief.flaws.iter().cloned());
        diagnostics.absorb(briefs::check_feature(campaign, brief));
        let is_a_copy = linked_brief.found().is_some_and(|old| old.path != brief.path);
        if campaign.is_initialized() {
            let restore = Next::advice(
                "Undo the edit and relink, or move the brief back and have the user run `repair reapprove` first",
            );
            let Diagnostics { problems, warnings } = briefs::check_digest(campaign, brief);
            diagnostics.add_problems(problems.into_iter().map(|problem| problem.fixed_by(restore.clone())));
            // With no digest to compare, this counts as a move only if the old file is gone.
            if !warnings.is_empty() && is_a_copy {
                diagnostics.check((self.require_person)("replacing a brief that has no recorded digest"));
            }
            diagnostics.add_warnings(warnings);
        } else if is_a_copy {
            // Only a brief that has moved can have been approved by this campaign's interrupted `init`.
            diagnostics.add_problems(briefs::check_draft(brief, None));
        }
        let others = linked.iter().filter(|other| other.id() != campaign.id());
        diagnostics.add_problems(others.map(|other| {
            campaigns::already_linked(other, moves::withdraw(other, "release the brief").by(Who::Person))
        }));

        let mut plan = Plan::on(campaign, diagnostics.into_warnings()?);
        if campaign.pointer().as_deref() == Some(brief.path.as_str()) {
            return Ok(plan);
        }
        // If the new brief is a copy, the old one would be left approved for no campaign.
        if campaign.is_initialized() {
            plan = back_to_draft(plan, linked_brief);
        }
        plan.steps.extend(old_marker.map(Step::Unmark));
        let change = self.audited(Record { brief: brief.path.to_string(), ..self.record(Event::Relink {}) });
        let update = Step::Update(change.set(keys::POINTER, &brief.path));
        Ok(plan.then(update).then(Step::ReadLinks(brief.path.clone())))
    }

    /// `is_descendant` is whether the new parent is the campaign, or is somewhere under it.
    pub fn reparent(
        &self,
        parent: Result<Campaign, Problem>,
        is_descendant: bool,
    ) -> Result<Plan, Diagnostics> {
        let campaign = self.campaign;
        let mut diagnostics = audit::check_sound(campaign);
        let parent = diagnostics.check(parent);
        if let Some(parent) = &parent {
            diagnostics.add_problems(campaigns::check_parent(
                parent,
                is_descendant,
                &moves::reparent(campaign.id()),
            ));
            diagnostics.add_problems(campaigns::check_no_other_edge(campaign, parent.id()));
        }
        let (parent, warnings) = diagnostics.conclude(parent)?;

        let record = self.record(Event::Reparent { parent: parent.id().to_string() });
        // An older `bd` writes the metadata first, and may then fail to change the parent.
        let is_recorded = campaign.bead.parent_id() == Some(parent.id())
            || campaign.trail.last().is_some_and(|last| last.event == record.event);
        let change = if is_recorded { Change::default() } else { self.audited(record) };
        Ok(Plan::on(campaign, warnings).update(change.parent(parent.id())))
    }

    pub fn reopen(&self) -> Result<Plan, Diagnostics> {
        let campaign = self.campaign;
        let mut diagnostics = audit::check_sound(campaign);
        diagnostics.add_problems(campaigns::check_not_parked(campaign, None));
        diagnostics.add_problems(campaigns::check_not_paused(campaign));
        diagnostics.add_problems(campaigns::check_unfinished(campaign));
        // `bd` may have closed the epic along with it.
        diagnostics.add_warnings(campaigns::check_governed(campaign));
        let plan = Plan::on(campaign, diagnostics.into_warnings()?);
        if campaigns::check_live(campaign).is_none() {
            return Ok(plan);
        }
        let change = self.audited(self.record(Event::Reopen {})).status(BeadStatus::Open);
        Ok(plan.update(change))
    }

    pub fn reapprove(
        &self,
        linked_brief: &LinkedBrief,
        walk: Result<Walk, Diagnostics>,
        reason: &str,
    ) -> Result<Plan, Diagnostics> {
        let campaign = self.campaign;
        let mut diagnostics = audit::check_entered(campaign);
        let brief = if campaign.pointer().is_some() {
            diagnostics.check(linked_brief.require(campaign))
        } else {
            None
        };
        if let Some((brief, walk)) = brief.zip(diagnostics.check(walk)) {
            diagnostics.add_problems(brief.flaws.iter().cloned());
            diagnostics.add_problems(briefs::check_blocks(brief, &walk.blocks));
        }
        let (brief, warnings) = diagnostics.conclude(brief)?;

        let mut plan = Plan::on(campaign, warnings);
        let mut record = self.record(Event::Reapprove { reason: reason.to_owned() });
        let is_unchanged = record.digests.brief.as_ref() == Some(brief.digest());
        record.digests.brief = Some(brief.digest().clone());
        if is_unchanged && brief.is(&Status::Approved) {
            return Ok(plan);
        }
        // The record goes first: once the brief is approved, a retry would see nothing left to record.
        let is_recorded = campaign.trail.last().is_some_and(|last| last.event == record.event);
        if !(is_unchanged && is_recorded) {
            let feature = campaign.get(keys::FEATURE).and(brief.feature());
            plan = plan
                .keep(brief.digest(), &brief.text_with(&Status::Approved))
                .update(self.audited(record).set_if(keys::FEATURE, feature));
        }
        Ok(plan.set_status(brief, Status::Approved).read_brief(brief))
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
        diagnostics.add_problems(audit::check_format(campaign));
        diagnostics.add_problems((!campaign.bead.is_campaign()).then(|| campaigns::unlinked(campaign)));
        let plan = Plan::on(campaign, diagnostics.into_warnings()?);

        let drift = audit::drift(campaign);
        if campaign.trail.last().is_none() && !campaign.is_from_the_script() {
            // Nothing says that `init` ever ran, so the campaign goes back to awaiting it.
            let Some(drift) = drift else { return Ok(plan) };
            return Ok(self.release(plan, linked_brief, linked).update(drift));
        }
        let record = self.record(Event::Resync { reason: reason.to_owned() });
        let is_over = record.to == manifest::DONE || campaign.trail.has_withdrawal();
        let must_reopen =
            !is_over && !campaign.bead.status.is_active() && campaign.bead.status != BeadStatus::Deferred;
        if drift.is_none() && campaign.trail.damaged.is_empty() && !must_reopen {
            return Ok(plan);
        }

        let mut change = drift.unwrap_or_default();
        change.status = change.status.or(must_reopen.then_some(BeadStatus::Open));
        change.metadata.extend(campaign.append(&record).metadata);
        for key in campaign.trail.damaged.iter().map(|number| keys::audit(*number)) {
            let remains = campaign.get(&key).map(|text| shorten(&text, MAX_REMAINS_BYTES));
            change = change
                .set(&key, json(&Record { from: None, ..self.record(Event::Lost { reason: remains }) }));
        }
        Ok(plan.update(change))
    }

    /// `name` chooses another walk than the one that the handoff chose.
    pub fn repin(
        &self,
        manifest: Result<Manifest, Vec<Problem>>,
        name: Option<&str>,
    ) -> Result<Plan, Diagnostics> {
        let campaign = self.campaign;
        let mut diagnostics = audit::check_entered(campaign);
        let walk = diagnostics.check(manifest).and_then(|manifest| {
            diagnostics.add_problems(manifest.unfit_for_entry.clone());
            let choose = Next::advice("Run the same command with --walk and one of those").by(Who::Person);
            diagnostics.check(
                manifest
                    .walk(name.or(campaign.get(keys::WALK).as_deref()))
                    .map_err(|problem| problem.fixed_by(choose)),
            )
        });
        let pinned = match audit::pinned_walk(campaign) {
            Err(newer) if newer.code == Code::AuditNewer => return Err(newer.into()),
            pinned => pinned.ok().flatten(),
        };
        diagnostics.add_problems(walk.as_ref().and_then(|walk| check_fit(campaign, pinned.as_ref(), walk)));
        let (walk, warnings) = diagnostics.conclude(walk)?;

        let plan = Plan::on(campaign, warnings);
        if pinned.as_ref() == Some(&walk) {
            return Ok(plan);
        }
        let change = campaign.append_pinning(self.record(Event::Repin {}), &walk);
        Ok(plan.update(change.set_if(keys::WALK, name)))
    }

    fn record(&self, event: Event) -> Record {
        self.campaign.record(event, &self.stamp)
    }

    fn audited(&self, record: Record) -> Change {
        self.campaign.append_once_initialized(&record)
    }

    /// Puts the brief back to draft, unless it is another campaign's.
    fn release(&self, plan: Plan, linked_brief: &LinkedBrief, linked: &[Campaign]) -> Plan {
        let campaign = self.campaign;
        let is_claimed = linked.iter().any(|other| other.id() != campaign.id() && other.is_initialized());
        match linked_brief.found() {
            Some(brief)
                if !is_claimed && (campaign.is_initialized() || briefs::may_belong_to(campaign, brief)) =>
            {
                back_to_draft(plan, linked_brief).unmark(brief)
            }
            _ => plan,
        }
    }
}

fn back_to_draft(plan: Plan, linked_brief: &LinkedBrief) -> Plan {
    match linked_brief {
        LinkedBrief::Kept(it) => {
            plan.then(Step::Install(it.path.as_path().to_owned(), it.text_with(&Status::Draft)))
        }
        _ => linked_brief.found().into_iter().fold(plan, |plan, it| plan.set_status(it, Status::Draft)),
    }
}

/// Sets a brief back to draft after a hand edit or an unfinished `init` approved it.
pub fn redraft(brief: &Brief, linked: &[Campaign]) -> Result<Plan, Diagnostics> {
    let owners =
        linked.iter().filter(|campaign| campaign.is_initialized() && briefs::may_belong_to(campaign, brief));
    let mut diagnostics = Diagnostics::from(campaigns::check_linked_once(linked));
    diagnostics.add_problems(owners.map(|owner| {
        campaigns::already_linked(owner, moves::withdraw(owner, "the brief goes back to draft"))
    }));
    if brief.status().is_none() {
        diagnostics.add_problems(brief.flaws.iter().cloned());
    }
    let warnings = diagnostics.into_warnings()?;
    Ok(Plan { warnings, ..Plan::default() }.set_status(brief, Status::Draft).unmark(brief))
}

/// A running campaign can adopt only a walk on which it keeps its stage and its place of work.
fn check_fit(campaign: &Campaign, old: Option<&Walk>, new: &Walk) -> Option<Problem> {
    let stage = campaign.stage().filter(|stage| stage != manifest::DONE)?;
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
