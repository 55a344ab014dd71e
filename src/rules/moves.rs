//! The requests that a `fix` or a `next` names.

use std::fmt::Display;

use camino::Utf8Path;

use super::assessment::NextMove;
use crate::PROGRAM;
use crate::model::campaign::{Campaign, Delivery};
use crate::model::id::BeadId;
use crate::model::policy::SECTION;
use crate::model::problem::{Next, Who};
use crate::model::request::{
    Format, Handoff, HandoffDecision, Log, Message, Reasoned, Repair, RepairCommand, Request, Said, Status,
};
use crate::text::shell::CommandLine;
use crate::text::some_of;

pub fn init(id: &BeadId) -> Next {
    Request::Init { campaign: id.clone(), session: None }.by(Who::FreshSession)
}

pub fn entry_context(id: &BeadId, brief: impl Display) -> Next {
    Request::EntryContext { campaign: id.clone(), brief: brief.to_string() }.by(Who::Agent)
}

pub fn context(id: &BeadId) -> Next {
    Request::Context { campaign: id.clone(), session: None }.by(Who::Agent)
}

pub fn discover(brief: impl Display) -> Next {
    Request::Discover { brief: brief.to_string() }.by(Who::Agent)
}

pub fn lint(brief: impl Display) -> Next {
    Request::Lint { paths: vec![brief.to_string()], format: Format::Text }.by(Who::Agent)
}

pub fn status() -> Next {
    Request::Status(Status::default()).by(Who::Agent)
}

pub fn status_of(id: &BeadId) -> Next {
    Request::Status(Status { campaign: Some(id.clone()), ..Status::default() }).by(Who::Agent)
}

pub fn log(id: &BeadId) -> Next {
    Request::Log(Log { campaign: Some(id.clone()), ..Log::default() }).by(Who::Agent)
}

pub fn handoff(decision: HandoffDecision, brief: impl Display, parent: &BeadId, id: &BeadId) -> Handoff {
    Handoff { parent: Some(parent.clone()), campaign: Some(id.clone()), ..Handoff::new(decision, brief) }
}

/// Continuing is the user's decision, and makes the session that runs it the producer.
pub fn continue_parked(campaign: &Campaign, session_flag: Option<&str>) -> Next {
    let (id, brief) = (campaign.id(), campaign.pointer().unwrap_or("PATH".into()));
    let request = |parent: &BeadId| {
        let session = session_flag.map(str::to_owned);
        Request::Handoff(Handoff { session, ..handoff(HandoffDecision::Continue, &brief, parent, id) })
    };
    match campaign.bead.parent_id() {
        Some(parent) if campaign.pointer().is_some() => request(parent).by(Who::Person),
        _ => Next::advice("Have the user choose the parent epic")
            .then(request(&BeadId::any_epic()))
            .by(Who::Person),
    }
}

pub fn resume(id: &BeadId) -> Next {
    Request::Resume(Said { campaign: id.clone(), message: Message::default() }).by(Who::Person)
}

/// The one command that cannot run as printed, since only the person knows the words.
pub fn answer(id: &BeadId) -> Next {
    let answer = Request::Answer(Said { campaign: id.clone(), message: Message::of(Message::ANSWER) });
    Next::advice("Put your answer in place of ANSWER").then(answer).by(Who::Person)
}

pub fn restore(id: &BeadId) -> Next {
    Repair::Restore(id.clone()).by(Who::Agent)
}

/// The way to the files of a campaign that is shared, if this clone does not share.
pub fn share_too(campaign: &Campaign) -> Option<Next> {
    (campaign.bead.revision().is_some() && campaign.shared().is_none()).then(start_sharing)
}

pub fn start_sharing() -> Next {
    let advice =
        format!("To let this clone fetch and push shared documents: git config {SECTION}.share true");
    Next::advice(advice).by(Who::Person)
}

pub fn reparent(id: &BeadId) -> Next {
    let request = Repair::Reparent { campaign: id.clone(), parent: BeadId::any_epic() }.into();
    Next::advice("Have the user choose an open epic").then(request).by(Who::Person)
}

pub fn relink(id: &BeadId, brief: impl Display) -> Next {
    Repair::Relink { campaign: id.clone(), brief: brief.to_string() }.by(Who::Agent)
}

pub fn reopen(id: &BeadId) -> Next {
    Repair::Reopen(id.clone()).by(Who::Agent)
}

pub fn repin(id: &BeadId) -> Next {
    Repair::Repin { campaign: id.clone(), walk: None }.by(Who::Person)
}

pub fn redraft(brief: impl Display) -> Next {
    Request::Repair(RepairCommand::Redraft { brief: brief.to_string() }).by(Who::Agent)
}

pub fn withdraw(campaign: &Campaign, reason: &str) -> Next {
    let who = if campaign.is_initialized() { Who::Person } else { Who::Agent };
    Repair::Withdraw(Reasoned::new(campaign.id(), reason)).by(who)
}

pub fn reapprove(id: &BeadId, reason: &str) -> Next {
    Repair::Reapprove(Reasoned::new(id, reason)).by(Who::Person)
}

pub fn resync(id: &BeadId) -> Next {
    Repair::Resync(Reasoned::new(id, "the state disagreed with the audit trail")).by(Who::Person)
}

/// The next move of an undamaged campaign, judged from its bead alone.
pub fn onward(campaign: &Campaign) -> Next {
    NextMove::by_bead(campaign).next(campaign).unwrap_or_else(|| log(campaign.id()))
}

pub fn git_in(folder: &Utf8Path) -> CommandLine {
    CommandLine::new("git -C").arg(folder)
}

pub fn wait_for(holding: &[BeadId]) -> Next {
    Next::advice(format!(
        "Wait until the base holds the work of {}, and pull it if it was merged elsewhere. \
         If that will never be, the user can end the wait with `bd dep remove`",
        some_of(holding)
    ))
}

/// `merge`, for a script to run in any folder.
pub fn merge_command(root: &Utf8Path, id: &BeadId) -> String {
    CommandLine::new(PROGRAM).arg("-C").arg(root).arg("merge").arg(id).to_string()
}

/// What is left for a person to do with a campaign that is done, and whose work `base` lacks.
pub fn merge_finished(campaign: &Campaign, base: &str) -> Next {
    let delivery = campaign.trail.last_delivery().map(|last| last.delivery);
    let next = match delivery.filter(|it| it.mode.publishes() && !it.mode.merges()) {
        Some(Delivery { url: Some(url), .. }) => Next::advice(format!("Merge {url}, then fetch")),
        Some(_) => {
            Next::advice(format!("Merge {} into {base} on the remote, then fetch", campaign.id().branch()))
        }
        None => merge(campaign.id()),
    };
    next.by(Who::Person)
}

pub fn merge(id: &BeadId) -> Next {
    Request::Merge(id.clone()).by(Who::Person)
}
