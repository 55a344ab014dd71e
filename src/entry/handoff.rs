//! `handoff`: the interview is over, and the user has chosen to abandon, park or continue.

use super::archive;
use super::report::HandedOff;
use super::rules::handoff as rules;
use super::rules::handoff::{Beads, Choices, Facts};
use crate::model::brief::{Brief, BriefPath};
use crate::model::campaign::Campaign;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Diagnostics, Problem, Who};
use crate::model::request::{Handoff, HandoffDecision, Request};
use crate::model::session::{Caller, SessionId};
use crate::rules::moves;
use crate::rules::plan::Plan;
use crate::sys::process::alongside;
use crate::workspace::{Applied, Outcome, Report, Workspace, Writer, deciding};

pub fn run(workspace: &Workspace, caller: &Caller, request: &Handoff) -> Outcome<HandedOff> {
    if request.decision == HandoffDecision::Abandon {
        refuse_bead_flags(request)?;
        return archive::run(workspace, &request.brief, Some(request.decision));
    }
    let choices = choices(request)?;
    deciding(|| link(workspace, caller, request, &choices))
}

fn link(
    workspace: &Workspace,
    caller: &Caller,
    request: &Handoff,
    choices: &Choices<'_>,
) -> Outcome<HandedOff> {
    let session = workspace.session(caller, request.session.as_deref());
    let is_by_a_person = session.is_err() && request.session.is_none() && workspace.is_person(caller);
    let session = if is_by_a_person { Ok(SessionId::generated("person")) } else { session };
    let path = workspace.repo.resolve(&request.brief);
    let writer = workspace.writer()?;
    let read = || read_beads(workspace, choices, session.as_ref().ok(), path.as_ref().ok());
    let (_, (brief, beads)) = alongside(|| workspace.policy(), || workspace.with_brief(&path, read));
    apply(writer, plan(workspace, choices, session, brief, beads)?, choices, path.ok(), is_by_a_person)
}

pub(super) fn plan(
    workspace: &Workspace,
    choices: &Choices<'_>,
    session: Result<SessionId, Problem>,
    brief: Result<Brief, Problem>,
    beads: Result<Beads, Problem>,
) -> Result<Plan, Diagnostics> {
    let repo = &workspace.repo;
    let owner = workspace.policy().ok().map(|policy| policy.identity().to_owned());
    let names = brief.iter().flat_map(|brief| [Some(brief.path.as_str()), brief.feature()]).flatten();
    let earlier_producers = repo.sessions().noted_producers(names);
    let is_kept = brief.as_ref().ok().zip(beads.as_ref().ok()).is_some_and(|(brief, beads)| {
        beads.linked.iter().any(|campaign| repo.documents(campaign).in_git(brief.digest()).is_some())
    });
    rules::plan(
        choices,
        Facts { session, manifest: repo.manifest(), brief, beads, earlier_producers, owner, is_kept },
    )
}

pub(super) fn apply(
    mut writer: Writer<'_>,
    plan: Plan,
    choices: &Choices<'_>,
    brief: Option<BriefPath>,
    is_by_a_person: bool,
) -> Outcome<HandedOff> {
    let Applied { campaign, report, .. } = writer.apply(plan)?;
    let outcome = match (choices.parks(), is_by_a_person) {
        (true, true) => "is parked",
        (true, false) => "is parked. Resume it when the user says so",
        (false, true) => "is open",
        (false, false) => "is open. This session stops here",
    };
    let details = HandedOff::Linked {
        decision: choices.request.decision.to_string(),
        parent: choices.parent.clone(),
        status: choices.status(),
        is_by_a_person,
    };
    // A dry run of `--create` has no campaign yet.
    let (summary, next) =
        campaign.map(|it| (format!("Campaign {} {outcome}.", it.id()), moves::onward(&it))).unzip();
    let brief = brief.map(|path| path.to_string());
    Ok(Report { brief, summary: summary.unwrap_or_default(), next, ..report }.with(details))
}

pub(super) fn read_beads(
    workspace: &Workspace,
    choices: &Choices<'_>,
    session: Option<&SessionId>,
    brief: Option<&BriefPath>,
) -> Result<Beads, Problem> {
    let Handoff { campaign, after, .. } = choices.request;
    let mut ids: Vec<&BeadId> = campaign.iter().chain([choices.parent]).chain(after).collect();
    ids.sort();
    ids.dedup();
    let (linked, mut shown) = match brief {
        Some(brief) => workspace.tracker.linked_and_shown(brief, &ids)?,
        None => (Vec::new(), workspace.tracker.show(&ids)?),
    };
    let linked: Vec<Campaign> = linked.into_iter().map(Campaign::from).collect();
    // A listing does not say whether a bead has children.
    if let Some(unfinished) = choices.interrupted_create(session, &linked) {
        shown.extend(workspace.tracker.show(&[unfinished.id()])?);
    }
    // Only `--after` needs the epics above the parent.
    while !after.is_empty()
        && let Some(id) = rules::lineage(choices.parent, &shown).pop().cloned()
        && shown.iter().all(|bead| bead.id != id)
        && let Some(ancestor) = workspace.tracker.show(&[&id])?.into_iter().find(|bead| bead.id == id)
    {
        shown.push(ancestor);
    }
    workspace.follow(&mut shown)?;
    Ok(Beads { linked, shown })
}

/// Parking or continuing needs two choices from the user: the parent, and which bead to use.
fn choices(request: &Handoff) -> Result<Choices<'_>, Diagnostics> {
    let lacks = |what| {
        let message = format!("{} needs the user to confirm {what}", request.decision);
        Problem::new(Code::Usage, message, moves::discover(&request.brief))
    };
    let mut diagnostics = Diagnostics::default();
    let parent = diagnostics.check(request.parent.as_ref().ok_or_else(|| lacks("the parent: --parent EPIC")));
    if !request.create && request.campaign.is_none() {
        diagnostics.add_problems([lacks("the duplicate call: --create or --campaign ID")]);
    }
    let (parent, _) = diagnostics.conclude(parent)?;
    Ok(Choices { request, parent, waives_plan: false })
}

fn refuse_bead_flags(request: &Handoff) -> Result<(), Problem> {
    let bare = Handoff::new(HandoffDecision::Abandon, &request.brief);
    if *request == (Handoff { session: request.session.clone(), ..bare.clone() }) {
        return Ok(());
    }
    let message = "abandon touches no bead, so it takes only --brief";
    Err(Problem::new(Code::Usage, message, Request::Handoff(bare).by(Who::Agent)))
}
