//! `handoff --decision park|continue`: leave exactly one campaign for the brief, and stop.

use crate::model::brief::Brief;
use crate::model::campaign::{Bead, BeadStatus, Campaign, Change, EPIC, Metadata, NewCampaign, keys};
use crate::model::id::BeadId;
use crate::model::manifest::Manifest;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{Handoff, HandoffDecision, Repair, Request};
use crate::model::session::SessionId;
use crate::rules::plan::{Plan, Step};
use crate::rules::{briefs, campaigns, moves};
use crate::text::{json, one_line, shorten};

const MAX_TITLE_BYTES: usize = 500;

/// A request to park or to continue, with all that the user must decide.
pub struct Choices<'a> {
    pub request: &'a Handoff,
    pub parent: &'a BeadId,
    /// Whether a person has let this very brief stand for the plan. Any later handoff ends that.
    pub waives_plan: bool,
}

pub struct Facts {
    pub session: Result<SessionId, Problem>,
    pub manifest: Result<Manifest, Vec<Problem>>,
    pub brief: Result<Brief, Problem>,
    pub beads: Result<Beads, Problem>,
    /// The sessions that saw the interview, from a withdrawn campaign of this brief.
    pub earlier_producers: Vec<SessionId>,
    /// The git user. `None` if git's settings cannot be read, which is no reason to lose an interview.
    pub owner: Option<String>,
    /// Whether the ref of the brief's campaign has this very draft.
    pub is_kept: bool,
}

pub struct Beads {
    /// The campaigns that point at the brief.
    pub linked: Vec<Campaign>,
    /// The parent, the bead to reuse, and those that it depends on.
    pub shown: Vec<Bead>,
}

impl Choices<'_> {
    pub fn parks(&self) -> bool {
        self.request.decision == HandoffDecision::Park
    }

    pub fn status(&self) -> BeadStatus {
        if self.parks() { BeadStatus::Deferred } else { BeadStatus::Open }
    }

    /// The bead that an interrupted `--create` of this very request left behind.
    pub fn interrupted_create<'a>(
        &self,
        session: Option<&SessionId>,
        linked: &'a [Campaign],
    ) -> Option<&'a Campaign> {
        let ([campaign], None) = (linked, &self.request.campaign) else { return None };
        let same_producer = campaign.producer().is_none_or(|producer| session == Some(&producer));
        let same_parent = campaign.bead.parent_id().is_none_or(|parent| parent == self.parent);
        (same_producer && same_parent && !campaign.bead.is_closed() && !campaign.is_initialized())
            .then_some(campaign)
    }

    /// The same request, aimed at an existing campaign and its parent.
    fn retargeted(&self, campaign: &Campaign, brief: &Brief) -> Next {
        let parent = campaign.bead.parent_id().unwrap_or(self.parent);
        let (parent, campaign) = (Some(parent.clone()), Some(campaign.id().clone()));
        let request = Handoff {
            brief: brief.path.to_string(),
            parent,
            campaign,
            create: false,
            title: None,
            purpose: None,
            ..self.request.clone()
        };
        Request::Handoff(request).by(Who::Agent)
    }
}

pub fn plan(choices: &Choices<'_>, facts: Facts) -> Result<Plan, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    let session = diagnostics.check(facts.session);
    let manifest = diagnostics.check(facts.manifest);
    let brief = diagnostics.check(facts.brief);
    let beads = diagnostics.check(facts.beads);

    if let Some(brief) = &brief {
        diagnostics.add_problems(brief.flaws.iter().cloned());
        let owner = beads.iter().flat_map(|beads| &beads.linked).find(|campaign| campaign.is_initialized());
        diagnostics.add_problems(briefs::check_draft(brief, owner));
    }
    if let Some((brief, manifest)) = brief.as_ref().zip(manifest.as_ref()) {
        diagnostics.add_problems(briefs::check_location(&brief.path, manifest));
        diagnostics.absorb(briefs::check_blocks_for_handoff(brief, manifest));
        diagnostics.check(manifest.walk(choices.request.walk.as_deref()));
        diagnostics.add_warnings(manifest.unfit_for_entry.clone());
    }
    let reused = beads
        .and_then(|beads| check_beads(choices, session.as_ref(), brief.as_ref(), &beads, &mut diagnostics));

    let ((session, brief), warnings) = diagnostics.conclude(session.zip(brief))?;
    let link = link(choices, &brief, facts.owner);
    let mut plan = match reused {
        Some(campaign) => reuse(choices, &session, &brief, link, &campaign, facts.earlier_producers),
        None => create(choices, &session, &brief, link, facts.earlier_producers),
    };
    // A ref is named after its bead, so a new bead comes first.
    if !facts.is_kept {
        let draft = Step::KeepCopy(brief.digest().clone(), brief.text.clone());
        plan.steps.insert(usize::from(plan.bead.is_none()), draft);
    }
    Ok(Plan { warnings, ..plan }.unmark(&brief))
}

/// Checks the chosen parent, dependencies and bead. Returns the bead to reuse, if any.
fn check_beads(
    choices: &Choices<'_>,
    session: Option<&SessionId>,
    brief: Option<&Brief>,
    beads: &Beads,
    diagnostics: &mut Diagnostics,
) -> Option<Campaign> {
    let target = choices
        .request
        .campaign
        .as_ref()
        .or_else(|| choices.interrupted_create(session, &beads.linked).map(Campaign::id));
    let choose = brief.map_or_else(moves::status, |brief| moves::discover(&brief.path));
    match campaigns::find(choices.parent, &beads.shown) {
        Ok(parent) => {
            diagnostics.add_problems(campaigns::check_parent(&parent, target == Some(parent.id()), &choose))
        }
        Err(absent) if absent.code == Code::BeadNotFound => {
            diagnostics.add_problems([absent.fixed_by(choose)])
        }
        Err(inexact) => diagnostics.add_problems([inexact]),
    }

    let above = lineage(choices.parent, &beads.shown);
    for id in &choices.request.after {
        let blocker = diagnostics.check(campaigns::find(id, &beads.shown));
        diagnostics.add_problems(blocker.and_then(|blocker| check_blocker(&blocker, &above, target)));
    }

    match (beads.linked.as_slice(), brief) {
        ([other], Some(brief)) if Some(other.id()) != target => {
            diagnostics.add_problems([campaigns::already_linked(other, fix_for_taken(choices, other, brief))])
        }
        (linked, _) => diagnostics.add_problems(campaigns::check_linked_once(linked)),
    }

    let campaign = diagnostics.check(campaigns::find(target?, &beads.shown))?;
    diagnostics.add_problems(campaigns::check_uninitialized(&campaign));
    if !campaign.is_initialized() {
        diagnostics.add_problems(campaigns::check_live(&campaign));
        diagnostics.add_problems(campaigns::check_childless(&campaign));
    }
    diagnostics.add_problems(check_pointer(&campaign, brief?));
    diagnostics.add_problems(check_present_parent(choices, &campaign, brief?));
    diagnostics.add_warnings(ignored_flags(choices));
    Some(campaign)
}

/// `id` and the beads above it, as far as `shown` tells.
pub fn lineage<'a>(id: &'a BeadId, shown: &'a [Bead]) -> Vec<&'a BeadId> {
    let parent_of = |id: &&BeadId| shown.iter().find(|bead| bead.id == **id)?.parent_id();
    // The limit stops the loop if the parents form a cycle.
    std::iter::successors(Some(id), parent_of).take(shown.len() + 1).collect()
}

/// `bd` would refuse these edges, but only once the campaign had been made.
fn check_blocker(blocker: &Campaign, above: &[&BeadId], campaign: Option<&BeadId>) -> Option<Problem> {
    let id = blocker.id();
    let found = if above.contains(&id) || Some(id) == campaign {
        "the campaign itself, or an epic above it".to_owned()
    } else if campaign.is_some_and(|campaign| blocker.bead.depends_on.contains(campaign)) {
        "one that depends on this campaign".to_owned()
    } else if blocker.bead.kind != EPIC {
        format!("a {}", blocker.bead.kind)
    } else {
        return None;
    };
    let message = format!("expected --after to name another campaign or epic, but {id} is {found}");
    Some(Problem::new(Code::DependencyInvalid, message, moves::status()))
}

/// What to do about another campaign that already has the brief.
fn fix_for_taken(choices: &Choices<'_>, other: &Campaign, brief: &Brief) -> Next {
    if !briefs::may_belong_to(other, brief) {
        briefs::other_feature(other, brief)
    } else if other.bead.is_closed() {
        moves::withdraw(other, "release the brief")
    } else if other.is_initialized() {
        moves::onward(other)
    } else {
        choices.retargeted(other, brief)
    }
}

/// A reused bead must point at this brief or at none.
fn check_pointer(campaign: &Campaign, brief: &Brief) -> Vec<Problem> {
    let id = campaign.id();
    match campaign.pointer() {
        Some(pointer) if pointer == brief.path.as_str() => briefs::check_feature(campaign, brief).problems,
        Some(pointer) => {
            let message =
                format!("expected {id} to point at {} or nowhere, but it points at {pointer}", brief.path);
            let is_moved = briefs::is_the_same(campaign, brief);
            let fix = if is_moved { moves::relink(id, &brief.path) } else { choose_another_bead() };
            vec![Problem::new(Code::CampaignTaken, message, fix)]
        }
        None if campaign.bead.metadata == Metadata::Foreign => {
            let message = format!("the metadata of {id} is not a JSON object, so linking would destroy it");
            vec![Problem::new(Code::MetadataInvalid, message, choose_another_bead())]
        }
        None => Vec::new(),
    }
}

/// A reused bead must have the chosen parent or none.
fn check_present_parent(choices: &Choices<'_>, campaign: &Campaign, brief: &Brief) -> Option<Problem> {
    let (id, wanted) = (campaign.id(), choices.parent);
    let Some(parent) = &campaign.bead.parent else { return campaigns::check_no_other_edge(campaign, wanted) };
    let fix = match campaign.pointer() {
        _ if parent.id == *wanted => return None,
        Some(_) => Repair::Reparent { campaign: id.clone(), parent: wanted.clone() }.by(Who::Person),
        None if parent.closed => choose_another_bead(),
        None => choices.retargeted(campaign, brief),
    };
    let message = format!("expected {id} to be under {wanted} or no parent, but it is under {}", parent.id);
    Some(Problem::new(Code::ParentMismatch, message, fix))
}

fn choose_another_bead() -> Next {
    Next::advice("Have the user choose another bead, or --create").by(Who::Person)
}

fn ignored_flags(choices: &Choices<'_>) -> Option<Problem> {
    if choices.request.title.is_none() && choices.request.purpose.is_none() {
        return None;
    }
    let id = choices.request.campaign.as_ref()?;
    let message = format!("--title and --purpose are for a new campaign, so {id} keeps its own");
    let fix = format!("To change them, use `bd update {id} --title TITLE --description TEXT`");
    Some(Problem::new(Code::FlagIgnored, message, Next::advice(fix)))
}

fn create(
    choices: &Choices<'_>,
    session: &SessionId,
    brief: &Brief,
    link: Change,
    mut past: Vec<SessionId>,
) -> Plan {
    let feature = brief.feature().unwrap_or_default();
    let title = choices.request.title.as_deref().map(one_line).filter(|title| !title.is_empty());
    // To `bd`, a lone `-` means "read stdin".
    let purpose = choices.request.purpose.as_deref().filter(|purpose| !matches!(purpose.trim(), "" | "-"));
    past.retain(|producer| producer != session);

    // Parking or adding dependencies takes more than one write. Until the last one the bead has no producer,
    // so `init` refuses it. This session is stored as a past producer meanwhile, in case another session
    // finishes the handoff.
    let is_one_write = !choices.parks() && choices.request.after.is_empty();
    let first_write = if is_one_write {
        let past = (!past.is_empty()).then(|| json(&past));
        link.set(keys::PRODUCER, session).set_if(keys::PAST_PRODUCERS, past)
    } else {
        link.set(keys::PAST_PRODUCERS, json(&Vec::from_iter(past.iter().chain([session]))))
    };
    let mut metadata = Metadata::default();
    metadata.apply(&first_write);

    let mut plan = Plan::default().then(Step::Create(NewCampaign {
        title: shorten(title.as_deref().unwrap_or(feature), MAX_TITLE_BYTES),
        description: purpose
            .map_or_else(|| format!("Campaign for {}.", shorten(feature, MAX_TITLE_BYTES)), str::to_owned),
        parent: Some(choices.parent.clone()),
        metadata,
    }));
    if !is_one_write {
        plan = plan.confirmed(choices.request.after.iter().cloned().map(Step::AddBlocker));
        let mut last = Change::default().set(keys::PRODUCER, session).set(keys::PAST_PRODUCERS, json(&past));
        if choices.parks() {
            last = last.status(BeadStatus::Deferred);
        }
        plan = plan.then(Step::Update(last));
    }
    plan.then(Step::ReadLinks(brief.path.clone()))
}

fn reuse(
    choices: &Choices<'_>,
    session: &SessionId,
    brief: &Brief,
    link: Change,
    campaign: &Campaign,
    mut past: Vec<SessionId>,
) -> Plan {
    let mut change = link.status(choices.status()).parent(choices.parent);
    if campaign.producer().as_ref() != Some(session) {
        let own = campaign.producers();
        past.retain(|producer| !own.contains(producer));
        past.extend(own);
        let is_recorded = !past.is_empty() || campaign.get(keys::PAST_PRODUCERS).is_some();
        past.retain(|producer| producer != session);
        change =
            change.set(keys::PRODUCER, session).put(keys::PAST_PRODUCERS, is_recorded.then(|| json(&past)));
    }
    let missing = choices
        .request
        .after
        .iter()
        .filter(|id| !campaign.bead.blockers.iter().any(|blocker| blocker.id == **id));
    let mut plan = Plan::on(campaign, Vec::new()).confirmed(missing.cloned().map(Step::AddBlocker));
    plan.steps.extend(change.missing_from(&campaign.bead).map(Step::Update));
    if plan.steps.is_empty() { plan } else { plan.then(Step::ReadLinks(brief.path.clone())) }
}

fn link(choices: &Choices<'_>, brief: &Brief, owner: Option<String>) -> Change {
    Change::default()
        .set(keys::POINTER, &brief.path)
        .set_if(keys::FEATURE, brief.feature())
        .set(keys::DRAFT_DIGEST, brief.digest())
        .set_if(keys::OWNER, owner)
        .set_if(keys::WALK, choices.request.walk.as_deref())
        .set_if(keys::DIFFICULTY, choices.request.difficulty)
        .put(keys::PLAN_WAIVED, choices.waives_plan.then(|| brief.digest().to_string()))
}
