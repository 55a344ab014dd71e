//! `setup --accept`: all that `new` needs, with no choice left to make.

use crate::model::campaign::{Bead, EPIC, Metadata, NewCampaign};
use crate::model::policy::SECTION;
use crate::model::problem::{Action, Diagnostics, Next, Then, Who};
use crate::model::request::{New, Request, Setup};
use crate::rules::plan::{Plan, Step};
use crate::text::some_of;
use crate::workspace::Writer;

const INBOX: &str = "Inbox";

/// The step that sets policy's `epic`, if it has none. It first makes that epic, unless an interrupted
/// run or another clone has.
pub fn register_inbox(writer: &mut Writer<'_>) -> Result<Option<Step>, Diagnostics> {
    let workspace = writer.workspace;
    if workspace.policy()?.setting("epic").is_some() {
        return Ok(None);
    }
    let is_inbox =
        |it: &Bead| it.title == INBOX && it.kind == EPIC && it.parent.is_none() && !it.is_campaign();
    let mut id = workspace.tracker.unclosed()?.into_iter().filter(is_inbox).map(|it| it.id).min();
    if id.is_none() {
        let create = Step::Create(NewCampaign {
            title: INBOX.to_owned(),
            description: "Campaigns that were started with no other parent.".to_owned(),
            parent: None,
            metadata: Metadata::default(),
        });
        id = writer.apply(Plan::default().then(create).then(Step::ReadBead))?.report.campaign;
    }
    // A dry run has no id yet.
    let command = id.map_or_else(|| "ITS ID".to_owned(), |id| id.to_string());
    Ok(Some(Step::Register { key: format!("{SECTION}.epic"), command }))
}

/// The person has not typed these, so they must see them.
pub fn registered(steps: &[Step]) -> Option<String> {
    let setting = |step: &Step| match step {
        Step::Register { key, command } => Some(format!("{} to `{command}`", key.split_once('.')?.1)),
        _ => None,
    };
    let settings = some_of(steps.iter().filter_map(setting));
    (!settings.is_empty()).then(|| format!("Set {settings}."))
}

/// The fault may lie in a command that was proposed, which the person has not seen.
pub fn offer_commands(mut refusal: Diagnostics, tried: &Setup) -> Diagnostics {
    for problem in refusal.problems.iter_mut().filter(|_| tried.accept) {
        if let Action::Advice(advice, Then::CommitAndRepeat | Then::Repeat) = &problem.fix.action {
            let fix = Next::advice(format!("{advice} and commit, or change the commands that were tried"));
            problem.fix = fix.then(Request::Setup(Setup { trial: false, ..tried.clone() })).by(Who::Person);
        }
    }
    refusal
}

pub fn first_campaign() -> Next {
    let new = New { text: Some("What you want done".to_owned()), run: true, ..New::default() };
    Next::advice("Commit any new files").then(Request::New(new)).by(Who::Person)
}
