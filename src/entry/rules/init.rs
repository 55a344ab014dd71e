//! `init`: a fresh session approves the brief and starts the pipeline at `create-prp`.

use camino::{Utf8Path, Utf8PathBuf};

use super::new;
use crate::model::brief::{Brief, Status};
use crate::model::campaign::{Campaign, Event, Record, Stamp, keys};
use crate::model::manifest;
use crate::model::manifest::Manifest;
use crate::model::policy::Policy;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::session::SessionId;
use crate::model::walk::{Gate, Stage, Walk};
use crate::rules::facts::Artifact;
use crate::rules::linked_brief::LinkedBrief;
use crate::rules::plan::{Plan, Step};
use crate::rules::{audit, briefs, campaigns, moves};

pub struct Facts<'a> {
    pub session: Result<SessionId, Problem>,
    /// `--session-id`, which a fix repeats.
    pub session_flag: Option<&'a str>,
    /// Why the session cannot be shown to have begun with an empty context.
    pub not_fresh: Option<Problem>,
    pub root: &'a Utf8Path,
    pub manifest: Result<Manifest, Vec<Problem>>,
    /// Whether a person has vouched for a walk: the caller is a person, or the walk is committed.
    pub is_vouched_for: &'a dyn Fn(&Walk) -> bool,
    pub campaign: &'a Campaign,
    pub linked_brief: &'a LinkedBrief,
    /// Reads a stage's artifact.
    pub artifact: &'a dyn Fn(&Stage) -> Option<Artifact>,
    pub policy: &'a Policy,
    pub stamp: Stamp,
}

pub fn plan(facts: Facts<'_>) -> Result<Plan, Diagnostics> {
    let Facts { campaign, session_flag, .. } = facts;
    let mut diagnostics = Diagnostics::default();
    let session = diagnostics.check(facts.session);
    diagnostics.add_problems(session.and_then(|session| check_fresh(campaign, &session)).or(facts.not_fresh));
    if campaign.pointer().is_some() {
        diagnostics.add_problems(campaigns::check_live(campaign));
    }
    let brief = diagnostics.check(facts.linked_brief.require(campaign));
    if campaign.is_initialized() {
        return repeat(campaign, brief, &facts.stamp, diagnostics);
    }

    if campaign.pointer().is_some() {
        diagnostics.add_problems(campaigns::check_producer(campaign, session_flag));
        diagnostics.add_problems(campaigns::check_not_parked(campaign, session_flag));
        diagnostics.add_problems(campaigns::check_governed(campaign));
        diagnostics.add_problems(campaigns::check_childless(campaign));
    }
    let advice = "If it has been edited elsewhere since, bring that file here and have the user run `repair reapprove`";
    diagnostics.add_warnings(facts.linked_brief.taken_from_the_ref(campaign, Next::advice(advice)));
    let manifest = diagnostics.check(facts.manifest);
    if let Some(brief) = brief {
        diagnostics.absorb(briefs::check_awaiting_approval(campaign, brief));
        if let Some(manifest) = &manifest {
            diagnostics.add_problems(briefs::check_location(&brief.path, manifest));
            diagnostics.add_problems(briefs::check_blocks(brief, &manifest.full.blocks));
        }
    }
    let walk = manifest.and_then(|manifest| {
        diagnostics.add_problems(manifest.unfit_for_entry.clone());
        diagnostics.check(manifest.walk(campaign.get(keys::WALK).as_deref()))
    });
    if walk.as_ref().is_some_and(|walk| !walk.is_built_in() && !(facts.is_vouched_for)(walk)) {
        diagnostics.add_problems([manifest_is_uncommitted(facts.root)]);
    }
    diagnostics.add_warnings(walk.iter().flat_map(|walk| facts.policy.gaps(walk.commands())));

    let ((brief, walk), warnings) = diagnostics.conclude(brief.zip(walk))?;
    let waived = waived_plan(campaign, brief, &walk, facts.artifact);
    Ok(enter(Plan::on(campaign, warnings), campaign, brief, &walk, waived, &facts.stamp))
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

/// Anyone can edit the manifest, so an agent could choose its own gates.
fn manifest_is_uncommitted(root: &Utf8Path) -> Problem {
    let path = manifest::PATH;
    let commit = moves::git_in(root).args(["commit", "-m", "Set the stages", "--", path]);
    let fix = moves::git_in(root).args(["add", path]).then(&commit);
    let message =
        format!("the stages in {path} are not committed; a person must read them, and commit the file");
    Problem::new(Code::ManifestUncommitted, message, fix.by(Who::Person))
}

/// A person's words, as the entry stage's artifact.
struct WaivedPlan<'a> {
    stage: &'a Stage,
    path: Utf8PathBuf,
    text: String,
}

/// `None` unless the brief is still as `new` wrote it. A plan that someone has put there is never replaced.
fn waived_plan<'a>(
    campaign: &Campaign,
    brief: &Brief,
    walk: &'a Walk,
    artifact: &dyn Fn(&Stage) -> Option<Artifact>,
) -> Option<WaivedPlan<'a>> {
    campaign.get(keys::PLAN_WAIVED).filter(|waived| *waived == brief.digest().to_string())?;
    let stage = walk.stages.first()?;
    let (path, text) = (campaign.id().folder().join(stage.artifact.as_ref()?), new::plan(brief, walk, stage));
    let found = artifact(stage)?.text.ok()?;
    found.is_none_or(|found| found == text).then_some(WaivedPlan { stage, path, text })
}

/// The approval, the stage and the audit record are one write, so none exists without the others.
fn enter(
    plan: Plan,
    campaign: &Campaign,
    brief: &Brief,
    walk: &Walk,
    waived: Option<WaivedPlan<'_>>,
    stamp: &Stamp,
) -> Plan {
    let mut record = Record { brief: brief.path.to_string(), ..campaign.record(Event::Init {}, stamp) };
    record.digests.brief = Some(brief.digest().clone());
    let mut change = campaign.append_pinning(record, walk);
    let mut plan = plan.mark(brief, campaign.id()).set_status(brief, Status::Approved).keep_brief(brief);

    if let Some(WaivedPlan { stage, path, text }) = waived {
        let digest = Artifact::digest_of(&text);
        plan.rollback.insert(0, Step::Discard(path.clone()));
        plan = plan.keep(&digest, &text).then(Step::Save(path, text));
        if stage.has(&Gate::Approval) {
            let mut bead = campaign.bead.clone();
            bead.apply(&change);
            let (entered, event) = (Campaign::from(bead), Event::Approve { stage: stage.name.clone() });
            let mut approval = Record { session: None, ..entered.record(event, stamp) };
            approval.digests.artifact = Some(digest);
            change.metadata.extend(entered.append(&approval).metadata);
        }
    }
    plan.update(change).read_brief(brief).then(Step::Unmark(brief.path.clone()))
}

/// Repeats a recorded `init`. Its own session may retry, and any fresh one may finish an interrupted run.
fn repeat(
    campaign: &Campaign,
    brief: Option<&Brief>,
    stamp: &Stamp,
    mut diagnostics: Diagnostics,
) -> Result<Plan, Diagnostics> {
    let is_marked = brief.is_some_and(|brief| brief.is_marked_for(campaign.id()));
    let may_repeat = campaign.trail.init().is_some_and(|record| is_marked || record.session == stamp.session);
    if may_repeat && audit::disagreements(campaign).is_empty() {
        diagnostics.absorb(brief.map(|brief| briefs::check_digest(campaign, brief)).unwrap_or_default());
    } else {
        diagnostics.add_problems(campaigns::check_uninitialized(campaign));
    }

    let (brief, warnings) = diagnostics.conclude(brief)?;
    let mut plan = Plan::on(campaign, warnings).set_status(brief, Status::Approved);
    if !plan.steps.is_empty() {
        plan = plan.read_brief(brief);
    }
    Ok(plan.unmark(brief))
}
