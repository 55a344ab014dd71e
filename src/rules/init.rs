//! `init`: a fresh session approves the brief and starts the pipeline at `create-prp`.

use super::briefs::{self, Pointee};
use super::plan::{Plan, Step};
use super::{audit, campaigns, moves};
use crate::brief::{Brief, Status};
use crate::campaign::{Campaign, Operation, Record, Stamp, keys};
use crate::manifest::{Manifest, Walk};
use crate::policy::Policy;
use crate::problem::{Code, Findings, Problem};
use crate::session::SessionId;

pub struct Facts<'a> {
    pub session: Result<SessionId, Problem>,
    /// `--session-id`, which a fix repeats.
    pub session_flag: Option<&'a str>,
    pub manifest: Result<Manifest, Vec<Problem>>,
    pub campaign: &'a Campaign,
    pub pointee: &'a Pointee,
    pub policy: &'a Policy,
    pub stamp: Stamp,
}

pub fn plan(facts: Facts<'_>) -> Result<Plan, Findings> {
    let Facts { campaign, session_flag, .. } = facts;
    let mut findings = Findings::default();
    let session = findings.check(facts.session);
    findings.refuse(session.and_then(|session| check_fresh(campaign, &session)));
    findings.refuse(campaigns::check_live(campaign).filter(|_| campaign.pointer().is_some()));
    let brief = findings.check(briefs::pointed_at(campaign, facts.pointee));
    if campaign.is_initialized() {
        return repeat(campaign, brief, &facts.stamp, findings);
    }

    if campaign.pointer().is_some() {
        findings.refuse(campaigns::check_producer(campaign, session_flag));
        findings.refuse(campaigns::check_not_parked(campaign, session_flag));
        findings.refuse(campaigns::check_governed(campaign));
        findings.refuse(campaigns::check_childless(campaign));
    }
    let manifest = findings.check(facts.manifest);
    if let Some(brief) = brief {
        findings.absorb(check_awaiting_approval(campaign, brief, manifest.as_ref()));
        if let Some(manifest) = &manifest {
            findings.refuse(briefs::check_blocks(brief, &manifest.full.blocks));
        }
    }
    let walk = manifest.and_then(|manifest| {
        findings.refuse(manifest.unfit_for_entry.clone());
        findings.check(manifest.walk(campaign.get(keys::WALK).as_deref()))
    });
    findings.warn(walk.iter().flat_map(|walk| facts.policy.gaps(walk.tools())));

    let ((brief, walk), warnings) = findings.conclude(brief.zip(walk))?;
    Ok(enter(Plan::on(campaign, warnings), campaign, brief, &walk, &facts.stamp))
}

/// The brief of a campaign before `init`. Only the marker excuses one that is already approved.
pub fn check_awaiting_approval(campaign: &Campaign, brief: &Brief, manifest: Option<&Manifest>) -> Findings {
    let mut findings = briefs::check_feature(campaign, brief);
    findings.refuse(manifest.and_then(|manifest| briefs::check_location(&brief.path, manifest)));
    findings.refuse(brief.flaws.iter().cloned());
    if !(brief.is(&Status::Approved) && brief.is_marked_for(campaign.id())) {
        findings.refuse(briefs::check_draft(brief, None));
    }
    findings
}

fn check_fresh(campaign: &Campaign, session: &SessionId) -> Option<Problem> {
    campaign.was_produced_by(session).then(|| {
        let message = format!(
            "expected a fresh session, but {session} handed {} off and has seen the interview; stop here",
            campaign.id()
        );
        Problem::new(Code::SameSession, message, moves::init(campaign.id()))
    })
}

/// The approval, the stage and the audit record are one write, so none exists without the others.
fn enter(plan: Plan, campaign: &Campaign, brief: &Brief, walk: &Walk, stamp: &Stamp) -> Plan {
    let mut record = Record { brief: brief.path.to_string(), ..campaign.record(Operation::Init, stamp) };
    record.digests.brief = Some(brief.digest().clone());

    plan.mark(brief, campaign.id())
        .set_status(brief, Status::Approved)
        .update(campaign.append_pinning(record, walk), Step::ReadBead)
        .read_brief(brief, &Status::Approved)
        .then(Step::Unmark(brief.path.clone()))
}

/// The record is there. Its own session may ask again, and any consumer may finish what was interrupted.
fn repeat(
    campaign: &Campaign,
    brief: Option<&Brief>,
    stamp: &Stamp,
    mut findings: Findings,
) -> Result<Plan, Findings> {
    let is_marked = brief.is_some_and(|brief| brief.is_marked_for(campaign.id()));
    let may_repeat = campaign
        .trail
        .last_of(Operation::Init)
        .is_some_and(|record| is_marked || record.session == stamp.session);
    if may_repeat && audit::disagreements(campaign).is_empty() {
        findings.absorb(brief.map(|brief| briefs::check_digest(campaign, brief)).unwrap_or_default());
    } else {
        findings.refuse(campaigns::check_uninitialized(campaign));
    }

    let (brief, warnings) = findings.conclude(brief)?;
    let mut plan = Plan::on(campaign, warnings).set_status(brief, Status::Approved);
    if !plan.steps.is_empty() {
        plan = plan.read_brief(brief, &Status::Approved);
    }
    Ok(plan.unmark(brief))
}
