//! `handoff`: the interview is over, and the user has chosen to abandon, park or continue.

use super::executor::Applied;
use super::{Details, Outcome, Report, Workspace};
use crate::model::brief::BriefPath;
use crate::model::campaign::{BeadId, Campaign};
use crate::model::problem::{Code, CommandLine, Diagnostics, Problem, Who};
use crate::model::session::SessionId;
use crate::rules::handoff::{Beads, Facts, Keep, Request};
use crate::rules::{abandon, handoff, moves};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Decision {
    /// Archive the brief, and touch no bead
    Abandon,
    /// Keep it for later, as a deferred campaign
    Park,
    /// Make it an open campaign, for a fresh session to start
    Continue,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What the user decided
    #[arg(long, ignore_case = true)]
    decision: Decision,
    /// The draft brief
    #[arg(long, value_name = "PATH")]
    brief: String,
    /// The epic that governs the campaign, as the user confirmed it
    #[arg(long, value_name = "EPIC")]
    parent: Option<BeadId>,
    /// The user found no duplicate: make a new campaign
    #[arg(long, conflicts_with = "campaign")]
    create: bool,
    /// Reuse this bead, or resume this parked campaign
    #[arg(long, value_name = "ID")]
    campaign: Option<BeadId>,
    /// This session's id [default: the harness's]
    #[arg(long, value_name = "S")]
    session_id: Option<String>,
    /// A new campaign's title [default: the brief's feature]
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    title: Option<String>,
    /// A new campaign's description: its purpose, never the design
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    purpose: Option<String>,
    /// One of the manifest's shorter walks, or `full`
    #[arg(long, value_name = "NAME")]
    walk: Option<String>,
}

pub fn run(workspace: &Workspace, args: &Args) -> Outcome {
    match args.decision {
        Decision::Abandon => archive(workspace, args),
        Decision::Park => link(workspace, &args.brief, &args.request(Keep::Park)?),
        Decision::Continue => link(workspace, &args.brief, &args.request(Keep::Continue)?),
    }
}

fn link(workspace: &Workspace, brief: &str, request: &Request<'_>) -> Outcome {
    let session = workspace.caller.session(request.session_flag);
    let path = workspace.repo.resolve(brief);
    let mut writer = workspace.writer()?;
    let (brief, beads) = workspace
        .with_brief(&path, || read_beads(workspace, request, session.as_ref().ok(), path.as_ref().ok()));
    let plan = handoff::plan(request, Facts { session, manifest: workspace.repo.manifest(), brief, beads })?;
    let Applied { campaign, report, .. } = writer.apply(plan)?;

    let Request { keep, parent, .. } = *request;
    let outcome = match keep {
        Keep::Park => "is parked. Resume it when the user says so",
        Keep::Continue => "is open. This session stops here",
    };
    let details =
        Details::HandedOff { decision: keep.to_string(), parent: parent.clone(), status: keep.status() };
    // A dry run of `--create` has no campaign yet.
    let (summary, next) =
        campaign.map(|it| (format!("Campaign {} {outcome}.", it.id()), moves::onward(&it))).unzip();
    let brief = path.ok().map(|path| path.to_string());
    Ok(Report { brief, details: Some(details), summary: summary.unwrap_or_default(), next, ..report })
}

fn read_beads(
    workspace: &Workspace,
    request: &Request<'_>,
    session: Option<&SessionId>,
    brief: Option<&BriefPath>,
) -> Result<Beads, Problem> {
    let ids: Vec<&BeadId> =
        request.campaign.filter(|id| *id != request.parent).into_iter().chain([request.parent]).collect();
    let (linked, mut shown) = match brief {
        Some(brief) => workspace.tracker.linked_and_shown(brief, &ids)?,
        None => (Vec::new(), workspace.tracker.show(&ids)?),
    };
    let linked: Vec<Campaign> = linked.into_iter().map(Campaign::from).collect();
    // A listing does not say whether a bead has children.
    if let Some(attempt) = request.own_attempt(session, &linked) {
        shown.extend(workspace.tracker.show(&[attempt.id()])?);
    }
    Ok(Beads { linked, shown })
}

fn archive(workspace: &Workspace, args: &Args) -> Outcome {
    args.refuse_bead_flags()?;
    let path = &workspace.repo.resolve(&args.brief)?;
    let mut writer = workspace.writer()?;
    let (plan, archived) = abandon::plan(abandon::Facts {
        linked: workspace.linked(path),
        manifest: workspace.repo.manifest(),
        brief: workspace.brief(path),
        archive: workspace.repo.archive_of(path),
    })?;
    Ok(Report {
        brief: Some(path.to_string()),
        summary: format!("The brief is archived at {archived}. No bead was changed."),
        details: Some(Details::Abandoned { decision: Decision::Abandon.to_string(), archived }),
        ..writer.apply(plan)?.report
    })
}

impl Args {
    fn has_duplicate_call(&self) -> bool {
        self.create || self.campaign.is_some()
    }

    /// Keeping a brief takes the user's two judgments.
    fn request(&self, keep: Keep) -> Result<Request<'_>, Diagnostics> {
        let lacks = |what| {
            let message = format!("{keep} needs the user to confirm {what}");
            Problem::new(Code::Usage, message, moves::discover(&self.brief))
        };
        let mut diagnostics = Diagnostics::default();
        let parent =
            diagnostics.check(self.parent.as_ref().ok_or_else(|| lacks("the parent: --parent EPIC")));
        if !self.has_duplicate_call() {
            diagnostics.refuse([lacks("the duplicate call: --create or --campaign ID")]);
        }
        let (parent, _) = diagnostics.conclude(parent)?;
        Ok(Request {
            keep,
            parent,
            campaign: self.campaign.as_ref(),
            title: self.title.as_deref(),
            purpose: self.purpose.as_deref(),
            walk: self.walk.as_deref(),
            session_flag: self.session_id.as_deref(),
        })
    }

    fn refuse_bead_flags(&self) -> Result<(), Problem> {
        let describes = [&self.title, &self.purpose, &self.walk].iter().any(|flag| flag.is_some());
        if self.parent.is_none() && !self.has_duplicate_call() && !describes {
            return Ok(());
        }
        let message = "abandon touches no bead, so it takes only --brief";
        let fix = CommandLine::ours("handoff --decision abandon").flag("brief", &self.brief);
        Err(Problem::new(Code::Usage, message, fix.by(Who::Agent)))
    }
}
