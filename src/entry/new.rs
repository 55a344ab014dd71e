//! `new`: a person's words become a brief, which is handed off by the rules of `handoff`.

use super::report::HandedOff;
use super::rules::handoff::Choices;
use super::rules::new::Idea;
use super::{handoff, message};
use crate::model::brief::{Brief, Status};
use crate::model::campaign::Campaign;
use crate::model::id::BeadId;
use crate::model::policy::SECTION;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{Handoff, HandoffDecision, New, Request, Setup};
use crate::rules::moves;
use crate::rules::plan::Step;
use crate::workspace::{Outcome, Report, Workspace, merged};

pub fn run(workspace: &Workspace, request: &New) -> Outcome<HandedOff> {
    // Stdin may be slow, so it is read before the lock is taken.
    let typed = request.from.is_none().then(|| read_words(workspace, request)).transpose()?;
    let writer = workspace.writer()?;
    let named = request.from.as_ref().map(|id| workspace.campaign(id)).transpose()?;
    let bead = named.as_ref().map(|it| &it.bead);
    let idea = match bead {
        Some(bead) => Idea::of_bead(bead),
        None => Idea::typed(&typed.unwrap_or_default()),
    };
    let parent = match request.parent.as_ref().or(bead.and_then(|bead| bead.parent_id())) {
        Some(parent) => parent.clone(),
        None => default_parent(workspace)?,
    };

    let place = match named.filter(|it| it.pointer().is_some() && !it.was_produced_by(&idea.producer())) {
        Some(campaign) => Place::UnderWay(Box::new(campaign)),
        None => find_place(workspace, &idea)?,
    };
    let (brief, is_saved) = match place {
        Place::Draft { brief, is_saved } => (brief, is_saved),
        Place::UnderWay(campaign) => {
            let summary = format!("Campaign {} already has these words.", campaign.id());
            let next = Some(moves::status_of(campaign.id()).by(Who::Person));
            let report = Report { changed: Some(false), summary, next, ..Report::on(&campaign) };
            let parent = campaign.bead.parent_id().cloned().unwrap_or(parent);
            let (decision, status) = (HandoffDecision::Continue.to_string(), campaign.bead.status);
            return Ok(report.with(HandedOff::Linked { decision, parent, status, is_by_a_person: true }));
        }
    };
    let handoff = Handoff {
        campaign: request.from.clone(),
        walk: request.walk.clone(),
        after: request.after.clone(),
        ..Handoff::new(HandoffDecision::Continue, &brief.path)
    };
    let choices = Choices { request: &handoff, parent: &parent, waives_plan: !request.plan };
    let (producer, path) = (idea.producer(), brief.path.clone());
    let beads = handoff::read_beads(workspace, &choices, Some(&producer), Some(&path));
    let save = Step::Save(path.as_path().to_owned(), brief.text.to_string());
    let mut plan =
        handoff::plan(workspace, &choices, Ok(producer), Ok(*brief), beads).map_err(for_a_person)?;
    if !is_saved {
        plan.steps.insert(0, save);
        plan.rollback.push(Step::Discard(path.as_path().to_owned()));
    }
    handoff::apply(writer, plan, &choices, Some(path), true)
}

fn read_words(workspace: &Workspace, request: &New) -> Result<String, Problem> {
    message::read(workspace, &request.message()).map_err(|problem| match problem.code {
        Code::TextInvalid | Code::FileTooLarge => problem.fixed_by(Next::advice(
            "Say what you want done, in quotes or with -F FILE. Point at a file for anything longer",
        )),
        _ => problem,
    })
}

fn default_parent(workspace: &Workspace) -> Result<BeadId, Problem> {
    workspace.policy()?.get("epic", "the id of an epic", |id| id.parse().ok())?.ok_or_else(|| {
        let message =
            format!("expected a parent epic, but there is no --parent, and {SECTION}.epic is not set");
        let fix = Request::Setup(Setup { accept: true, ..Setup::default() });
        Problem::new(Code::ParentMissing, message, fix.by(Who::Person))
    })
}

enum Place {
    Draft { brief: Box<Brief>, is_saved: bool },
    UnderWay(Box<Campaign>),
}

/// The same words lead to the same file and campaign, so a retry makes no second one. Once that work is
/// over, they lead to the next name.
fn find_place(workspace: &Workspace, idea: &Idea) -> Result<Place, Diagnostics> {
    let (repo, blocks) = (&workspace.repo, workspace.repo.manifest()?.full.blocks);
    let (today, mut copy) = (jiff::ZonedDateTime::now().date(), 0);
    loop {
        copy += 1;
        let brief = idea.brief(copy, &blocks, today)?;
        repo.confine(brief.path.as_path())?;
        let (saved, linked) = (repo.briefs().read(&brief.path)?, workspace.linked(&brief.path)?);
        // A retry may come on another day, so the date does not count.
        let is_untouched = saved.as_ref().is_none_or(|saved| {
            saved.is(&Status::Draft) && (saved.feature(), saved.body()) == (brief.feature(), brief.body())
        });
        let (is_unlinked, policy) = (linked.is_empty(), workspace.policy()?);
        let is_over = |it: &Campaign| it.bead.is_closed() && merged::unmerged(repo, policy, it).is_none();
        let own = linked.into_iter().find(|it| it.was_produced_by(&idea.producer()) && !is_over(it));
        // What the person did not write here cannot stand for a plan.
        let is_usable = is_untouched && (is_unlinked || own.is_some());
        if let Some(own) = own
            && (own.is_initialized() || !is_untouched && own.producer().is_some())
        {
            return Ok(Place::UnderWay(Box::new(own)));
        }
        if is_usable {
            return Ok(Place::Draft { is_saved: saved.is_some(), brief: Box::new(saved.unwrap_or(brief)) });
        }
    }
}

/// Some of `handoff`'s fixes name the brief, which a refusal has not written.
fn for_a_person(mut refusal: Diagnostics) -> Diagnostics {
    for problem in &mut refusal.problems {
        if let Some(Request::Discover { .. } | Request::Handoff(_)) = problem.fix.request() {
            let fix =
                format!("Name the right epic with --parent EPIC, or with: git config {SECTION}.epic EPIC");
            problem.fix = Next::advice(fix).by(Who::Person);
        }
    }
    refusal
}
