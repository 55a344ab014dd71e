//! The commands that a `fix` or a `next` names.

use std::fmt::Display;

use crate::model::campaign::{BeadId, Campaign};
use crate::model::manifest::ENTRY_STAGE;
use crate::model::problem::{CommandLine, Next, Who};

/// One of our commands, on one campaign.
pub fn on(subcommand: &str, id: &BeadId) -> CommandLine {
    CommandLine::ours(subcommand).flag("campaign", id)
}

pub fn init(id: &BeadId) -> Next {
    on("init", id).by(Who::FreshSession)
}

pub fn entry_context(id: &BeadId, brief: impl Display) -> Next {
    on("entry-context", id).flag("brief", brief).by(Who::Agent)
}

pub fn discover(brief: impl Display) -> Next {
    CommandLine::ours("discover").flag("brief", brief).by(Who::Agent)
}

pub fn lint(brief: impl Display) -> Next {
    CommandLine::ours("lint").arg(brief).by(Who::Agent)
}

pub fn status() -> Next {
    CommandLine::ours("status").by(Who::Agent)
}

pub fn handoff(decision: impl Display, brief: impl Display, parent: &BeadId, id: &BeadId) -> CommandLine {
    CommandLine::ours("handoff")
        .flag("decision", decision)
        .flag("brief", brief)
        .flag("parent", parent)
        .flag("campaign", id)
}

/// Continuing is the user's decision, and makes the session that runs it the producer.
pub fn resume(campaign: &Campaign, session_flag: Option<&str>) -> Next {
    let (id, brief) = (campaign.id(), campaign.pointer().unwrap_or("PATH".into()));
    match campaign.bead.parent_id().filter(|_| campaign.pointer().is_some()) {
        Some(parent) => {
            handoff("continue", brief, parent, id).flag_if("session-id", session_flag).by(Who::Person)
        }
        None => {
            let command = on("handoff --decision continue", id).flag("brief", brief);
            Next::advice(format!("Have the user choose the parent epic, then run: {command} --parent EPIC"))
                .by(Who::Person)
        }
    }
}

pub fn reparent(id: &BeadId) -> Next {
    Next::advice(format!(
        "Have the user choose an open epic, then run: {} --parent EPIC",
        on("repair reparent", id)
    ))
    .by(Who::Person)
}

pub fn relink(id: &BeadId, brief: impl Display) -> Next {
    on("repair relink", id).flag("brief", brief).by(Who::Agent)
}

pub fn redraft(brief: impl Display) -> Next {
    CommandLine::ours("repair redraft").flag("brief", brief).by(Who::Agent)
}

pub fn withdraw(campaign: &Campaign, reason: &str) -> Next {
    let who = if campaign.is_initialized() { Who::Person } else { Who::Agent };
    on("repair withdraw", campaign.id()).flag("reason", reason).by(who)
}

pub fn reapprove(id: &BeadId, reason: &str) -> Next {
    on("repair reapprove", id).flag("reason", reason).by(Who::Person)
}

pub fn resync(id: &BeadId) -> Next {
    on("repair resync", id).flag("reason", "the state disagreed with the audit trail").by(Who::Person)
}

/// Where a sound campaign goes from here.
pub fn onward(campaign: &Campaign) -> Next {
    let id = campaign.id();
    match campaign.pointer() {
        _ if campaign.is_withdrawn() || campaign.is_done() => on("log", id).by(Who::Agent),
        Some(brief) if campaign.is_at(ENTRY_STAGE) => entry_context(id, brief),
        _ if campaign.is_initialized() => on("context", id).by(Who::Agent),
        Some(_) if !campaign.is_parked() && campaign.producer().is_some() => init(id),
        _ => resume(campaign, None),
    }
}
