//! `handoff`: the interview is over, and the user has chosen to abandon, park or continue.

use super::{Details, Outcome, Report, World};
use crate::brief::BriefPath;
use crate::campaign::{BeadId, BeadStatus, Campaign};
use crate::problem::{Code, CommandLine, Next, Problem, Who};
use crate::rules::handoff::{Beads, Facts, Request};
use crate::rules::{abandon, handoff, moves};
use crate::session::SessionId;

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

pub fn run(world: &World, args: &Args) -> Outcome {
    match args.request()? {
        Some(request) => link(world, args, &request),
        None => archive(world, &world.repo.resolve(&args.brief)?),
    }
}

fn link(world: &World, args: &Args, request: &Request<'_>) -> Outcome {
    let session = world.caller.session(request.session_flag);
    let path = world.repo.resolve(&args.brief);
    let mut writer = world.writer()?;
    let (brief, beads) =
        world.with_brief(&path, || read_beads(world, request, session.as_ref().ok(), path.as_ref().ok()));
    let facts = Facts { session, manifest: world.repo.manifest(), brief, beads };
    let applied = writer.apply(handoff::plan(request, facts)?)?;

    let (status, summary) = match request.park {
        true => (BeadStatus::Deferred, "is parked. Resume it when the user says so"),
        false => (BeadStatus::Open, "is open. This session stops here"),
    };
    Ok(Report {
        brief: Some(path?.to_string()),
        details: Some(Details::HandedOff {
            decision: args.decision.to_string(),
            parent: request.parent.clone(),
            status,
        }),
        summary: applied
            .campaign
            .as_ref()
            .map(|campaign| format!("Campaign {} {summary}.", campaign.id()))
            .unwrap_or_default(),
        next: applied.campaign.as_ref().map(moves::onward),
        ..applied.report
    })
}

fn read_beads(
    world: &World,
    request: &Request<'_>,
    session: Option<&SessionId>,
    brief: Option<&BriefPath>,
) -> Result<Beads, Problem> {
    let ids: Vec<&BeadId> =
        request.campaign.filter(|id| *id != request.parent).into_iter().chain([request.parent]).collect();
    let (linked, mut shown) = match brief {
        Some(brief) => world.tracker.linked_and_shown(brief, &ids)?,
        None => (Vec::new(), world.tracker.show(&ids)?),
    };
    let linked: Vec<Campaign> = linked.into_iter().map(Campaign::from).collect();
    // A listing does not say whether a bead has children.
    if let Some(attempt) = request.own_attempt(session, &linked) {
        shown.extend(world.tracker.show(&[attempt.id()])?);
    }
    Ok(Beads { linked, shown })
}

fn archive(world: &World, path: &BriefPath) -> Outcome {
    let mut writer = world.writer()?;
    let (plan, archived) = abandon::plan(abandon::Facts {
        linked: world.linked(path),
        manifest: world.repo.manifest(),
        brief: world.brief(path),
        archive: world.repo.archive_of(path),
    })?;
    Ok(Report {
        brief: Some(path.to_string()),
        summary: format!("The brief is archived at {archived}. No bead was changed."),
        details: Some(Details::Abandoned { decision: Decision::Abandon.to_string(), archived }),
        ..writer.apply(plan)?.report
    })
}

impl Args {
    /// `None` to abandon.
    fn request(&self) -> Result<Option<Request<'_>>, Vec<Problem>> {
        let usage = |message: &str, fix: Next| Problem::new(Code::Usage, message, fix);
        let is_judged = self.create || self.campaign.is_some();
        match (self.decision, &self.parent) {
            (Decision::Abandon, None)
                if !is_judged
                    && [&self.title, &self.purpose, &self.walk].iter().all(|flag| flag.is_none()) =>
            {
                Ok(None)
            }
            (Decision::Abandon, _) => {
                let fix =
                    CommandLine::ours("handoff --decision abandon").flag("brief", &self.brief).by(Who::Agent);
                Err(vec![usage(
                    "abandon touches no bead, so it takes no --parent, --create, --campaign, --title, --purpose or --walk",
                    fix,
                )])
            }
            (decision, Some(parent)) if is_judged => Ok(Some(Request {
                park: decision == Decision::Park,
                parent,
                campaign: self.campaign.as_ref(),
                title: self.title.as_deref(),
                purpose: self.purpose.as_deref(),
                walk: self.walk.as_deref(),
                session_flag: self.session_id.as_deref(),
            })),
            (decision, parent) => {
                let lacking = [
                    (parent.is_none(), "the parent: --parent EPIC"),
                    (!is_judged, "the duplicate call: --create or --campaign ID"),
                ];
                let lacking = lacking.into_iter().filter(|(lacks, _)| *lacks);
                Err(lacking
                    .map(|(_, what)| {
                        usage(
                            &format!("{decision} needs the user to confirm {what}"),
                            moves::discover(&self.brief),
                        )
                    })
                    .collect())
            }
        }
    }
}
