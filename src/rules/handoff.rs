//! `handoff --decision park|continue`: leave exactly one campaign for the brief, and stop.

use super::plan::{Plan, Step};
use super::{briefs, campaigns, moves};
use crate::model::brief::Brief;
use crate::model::campaign::{Bead, BeadId, BeadStatus, Campaign, Change, Metadata, NewCampaign, keys};
use crate::model::manifest::Manifest;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::session::SessionId;
use crate::text::{json, one_line, shorten};

const MAX_TITLE_BYTES: usize = 500;

/// The two decisions that keep a brief.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Keep {
    Park,
    Continue,
}

impl Keep {
    pub fn status(self) -> BeadStatus {
        match self {
            Self::Park => BeadStatus::Deferred,
            Self::Continue => BeadStatus::Open,
        }
    }
}

/// What the user decided.
pub struct Request<'a> {
    pub keep: Keep,
    pub parent: &'a BeadId,
    /// The bead to reuse, or `None` for a new one.
    pub campaign: Option<&'a BeadId>,
    pub title: Option<&'a str>,
    pub purpose: Option<&'a str>,
    pub walk: Option<&'a str>,
    /// `--session-id`, which a fix repeats.
    pub session_flag: Option<&'a str>,
}

pub struct Facts {
    pub session: Result<SessionId, Problem>,
    pub manifest: Result<Manifest, Vec<Problem>>,
    pub brief: Result<Brief, Problem>,
    pub beads: Result<Beads, Problem>,
}

pub struct Beads {
    /// Those that point at the brief.
    pub linked: Vec<Campaign>,
    /// The parent, and the bead to reuse.
    pub shown: Vec<Bead>,
}

impl Request<'_> {
    /// The bead that an interrupted `--create` of this very request left behind.
    pub fn own_attempt<'a>(
        &self,
        session: Option<&SessionId>,
        linked: &'a [Campaign],
    ) -> Option<&'a Campaign> {
        let ([campaign], None) = (linked, self.campaign) else { return None };
        let same_producer = campaign.producer().is_none_or(|producer| session == Some(&producer));
        let same_parent = campaign.bead.parent_id().is_none_or(|parent| parent == self.parent);
        (same_producer && same_parent && !campaign.bead.is_closed() && !campaign.is_initialized())
            .then_some(campaign)
    }

    /// This request again, but for an existing campaign and the parent that it has.
    fn aimed_at(&self, campaign: &Campaign, brief: &Brief) -> Next {
        let parent = campaign.bead.parent_id().unwrap_or(self.parent);
        let command = moves::handoff(self.keep, &brief.path, parent, campaign.id());
        command.flag_if("walk", self.walk).flag_if("session-id", self.session_flag).by(Who::Agent)
    }
}

pub fn plan(request: &Request<'_>, facts: Facts) -> Result<Plan, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    let session = diagnostics.check(facts.session);
    let manifest = diagnostics.check(facts.manifest);
    let brief = diagnostics.check(facts.brief);
    let beads = diagnostics.check(facts.beads);

    if let Some(brief) = &brief {
        diagnostics.refuse(brief.flaws.iter().cloned());
        let owner = beads.iter().flat_map(|beads| &beads.linked).find(|campaign| campaign.is_initialized());
        diagnostics.refuse(briefs::check_draft(brief, owner));
    }
    if let Some((brief, manifest)) = brief.as_ref().zip(manifest.as_ref()) {
        diagnostics.refuse(briefs::check_location(&brief.path, manifest));
        diagnostics.absorb(briefs::check_blocks_for_handoff(brief, manifest));
        diagnostics.check(manifest.walk(request.walk));
        diagnostics.warn(manifest.unfit_for_entry.clone());
    }
    let reused = beads
        .and_then(|beads| check_beads(request, session.as_ref(), brief.as_ref(), &beads, &mut diagnostics));

    let ((session, brief), warnings) = diagnostics.conclude(session.zip(brief))?;
    let plan = match reused {
        Some(campaign) => reuse(request, &session, &brief, &campaign),
        None => create(request, &session, &brief),
    };
    Ok(Plan { warnings, ..plan }.unmark(&brief))
}

/// Checks the user's two judgments, and returns the bead to reuse, if there is one.
fn check_beads(
    request: &Request<'_>,
    session: Option<&SessionId>,
    brief: Option<&Brief>,
    beads: &Beads,
    diagnostics: &mut Diagnostics,
) -> Option<Campaign> {
    let target = request.campaign.or_else(|| request.own_attempt(session, &beads.linked).map(Campaign::id));
    let choose = brief.map_or_else(moves::status, |brief| moves::discover(&brief.path));
    match campaigns::find(request.parent, &beads.shown) {
        Ok(parent) => {
            diagnostics.refuse(campaigns::check_parent(&parent, target == Some(parent.id()), &choose))
        }
        Err(absent) if absent.code == Code::BeadNotFound => diagnostics.refuse([absent.fixed_by(choose)]),
        Err(inexact) => diagnostics.refuse([inexact]),
    }

    match (beads.linked.as_slice(), brief) {
        ([other], Some(brief)) if Some(other.id()) != target => {
            diagnostics.refuse([campaigns::already_linked(other, way_past(request, other, brief))])
        }
        (linked, _) => diagnostics.refuse(campaigns::check_linked_once(linked)),
    }

    let campaign = diagnostics.check(campaigns::find(target?, &beads.shown))?;
    diagnostics.refuse(campaigns::check_uninitialized(&campaign));
    if !campaign.is_initialized() {
        diagnostics.refuse(campaigns::check_live(&campaign));
        diagnostics.refuse(campaigns::check_childless(&campaign));
    }
    diagnostics.refuse(check_pointer(&campaign, brief?));
    diagnostics.refuse(check_present_parent(request, &campaign, brief?));
    diagnostics.warn(ignored_flags(request));
    Some(campaign)
}

/// What to do about another campaign that already has the brief.
fn way_past(request: &Request<'_>, other: &Campaign, brief: &Brief) -> Next {
    if !briefs::may_belong_to(other, brief) {
        briefs::other_feature(other, brief)
    } else if other.bead.is_closed() {
        moves::withdraw(other, "release the brief")
    } else if other.is_initialized() {
        moves::onward(other)
    } else {
        request.aimed_at(other, brief)
    }
}

/// A reused bead has this pointer or none.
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

/// A reused bead has this parent or none.
fn check_present_parent(request: &Request<'_>, campaign: &Campaign, brief: &Brief) -> Option<Problem> {
    let (id, wanted) = (campaign.id(), request.parent);
    let Some(parent) = &campaign.bead.parent else { return campaigns::check_no_other_edge(campaign, wanted) };
    let fix = match campaign.pointer() {
        _ if parent.id == *wanted => return None,
        Some(_) => moves::on("repair reparent", id).flag("parent", wanted).by(Who::Person),
        None if parent.closed => choose_another_bead(),
        None => request.aimed_at(campaign, brief),
    };
    let message = format!("expected {id} to be under {wanted} or no parent, but it is under {}", parent.id);
    Some(Problem::new(Code::ParentMismatch, message, fix))
}

fn choose_another_bead() -> Next {
    Next::advice("Have the user choose another bead, or --create").by(Who::Person)
}

fn ignored_flags(request: &Request<'_>) -> Option<Problem> {
    let id = request.campaign.filter(|_| request.title.is_some() || request.purpose.is_some())?;
    let message = format!("--title and --purpose are for a new campaign, so {id} keeps its own");
    let fix = format!("To change them, use `bd update {id} --title TITLE --description TEXT`");
    Some(Problem::new(Code::FlagIgnored, message, Next::advice(fix)))
}

fn create(request: &Request<'_>, session: &SessionId, brief: &Brief) -> Plan {
    let feature = brief.feature().unwrap_or_default();
    let title = request.title.map(one_line).filter(|title| !title.is_empty());
    // To `bd`, a lone `-` means "read stdin".
    let purpose = request.purpose.filter(|purpose| !matches!(purpose.trim(), "" | "-"));
    // `bd` cannot create a deferred bead. So park makes an open one with no producer, which `init`
    // refuses, and notes this session as a past one in case another has to finish the handoff.
    let keys = match request.keep {
        Keep::Continue => link(request, brief).set(keys::PRODUCER, session),
        Keep::Park => link(request, brief).set(keys::PAST_PRODUCERS, json(&[session])),
    };
    let mut metadata = Metadata::default();
    metadata.apply(&keys);

    let mut plan = Plan::default().then(Step::Create(NewCampaign {
        title: shorten(title.as_deref().unwrap_or(feature), MAX_TITLE_BYTES),
        description: purpose
            .map_or_else(|| format!("Campaign for {}.", shorten(feature, MAX_TITLE_BYTES)), str::to_owned),
        parent: request.parent.clone(),
        metadata,
    }));
    if request.keep == Keep::Park {
        let parked = Change::default()
            .status(BeadStatus::Deferred)
            .set(keys::PRODUCER, session)
            .set(keys::PAST_PRODUCERS, "[]");
        plan = plan.then(Step::Update(parked));
    }
    plan.then(Step::ReadLinks(brief.path.clone()))
}

fn reuse(request: &Request<'_>, session: &SessionId, brief: &Brief, campaign: &Campaign) -> Plan {
    let mut change = link(request, brief).status(request.keep.status()).parent(request.parent);
    if campaign.producer().as_ref() != Some(session) {
        let mut past = campaign.producers();
        let is_recorded = !past.is_empty() || campaign.get(keys::PAST_PRODUCERS).is_some();
        past.retain(|producer| producer != session);
        change =
            change.set(keys::PRODUCER, session).put(keys::PAST_PRODUCERS, is_recorded.then(|| json(&past)));
    }
    Plan::on(campaign, Vec::new()).update(change, Step::ReadLinks(brief.path.clone()))
}

fn link(request: &Request<'_>, brief: &Brief) -> Change {
    Change::default()
        .set(keys::POINTER, &brief.path)
        .set_if(keys::FEATURE, brief.feature())
        .set_if(keys::WALK, request.walk)
}
