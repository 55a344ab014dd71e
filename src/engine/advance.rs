//! `advance`: ask to leave a stage. The gates decide whether, and where to.

use camino::Utf8PathBuf;

use super::executor::{self, Writer};
use super::observe::{self, Found};
use super::workspace::stamp;
use super::{Details, Outcome, Report, Workspace, external_gates};
use crate::io::repo::files;
use crate::model::campaign::{BeadId, Campaign, Evidence, verdict};
use crate::model::policy::Policy;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::rules::moves;
use crate::rules::plan::Plan;
use crate::rules::stages::advance::{self, Move, Request};
use crate::rules::stages::{CampaignFacts, Position};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The campaign to move
    #[arg(long, value_name = "ID")]
    campaign: BeadId,
    /// The stage that you expect it to leave
    #[arg(long, value_name = "STAGE", alias = "stage")]
    from: String,
    /// This session's id [default: the harness's]
    #[arg(long, value_name = "S")]
    session_id: Option<String>,
    /// The reviewer's verdict, as JSON
    #[arg(long, value_name = "FILE", conflicts_with = "rework")]
    verdict: Option<Utf8PathBuf>,
    /// Go back to have changed code tested again. Uses up no round
    #[arg(long)]
    rework: bool,
}

pub fn run(workspace: &Workspace, args: &Args) -> Outcome {
    let request = Request {
        from: &args.from,
        session: workspace.caller.session(args.session_id.as_deref()),
        verdict: args.verdict.as_ref().map(|file| read_verdict(workspace, file)),
        retest: args.rework,
        root: &workspace.repo.root,
    };
    let mut first = LockedAdvance::take(workspace, args, &request)
        .map_err(|unread| Diagnostics::beside(&request.session, unread))?;
    if advance::is_repeat(&request, &first.facts.campaign) {
        return first.repeat();
    }
    let chosen = advance::decide(&request, &first.facts, first.policy)?;
    if !chosen.has_slow_gates() {
        return first.make(Vec::new(), Vec::new());
    }
    let rebuild = advance::rebuild(&first.facts);
    if workspace.dry_run && rebuild.is_some() {
        return first.make(Vec::new(), vec![advance::gates_were_skipped()]);
    }

    // A long test suite must block no one, so the lock is let go, and everything is read again.
    first.writer.apply(Plan { steps: rebuild.iter().cloned().collect(), ..Plan::default() })?;
    drop(first.writer);
    let session = request.session.as_ref().ok();
    let commit = first.facts.snapshot().map(|code| &code.commit);
    external_gates::run_gates(
        &workspace.repo,
        first.policy,
        &chosen.position,
        commit,
        chosen.target(),
        session,
    )
    .and_then(|(evidence, advice)| {
        LockedAdvance::take(workspace, args, &request)?.resume(&first.facts, evidence, advice)
    })
    .map_err(|diagnostics| rebuild.iter().fold(diagnostics, executor::after))
}

/// One spell under the lock.
struct LockedAdvance<'a> {
    workspace: &'a Workspace,
    request: &'a Request<'a>,
    writer: Writer<'a>,
    facts: CampaignFacts,
    worktree: Found,
    policy: &'a Policy,
}

impl<'a> LockedAdvance<'a> {
    fn take(workspace: &'a Workspace, args: &Args, request: &'a Request<'a>) -> Result<Self, Problem> {
        let writer = workspace.writer()?;
        let (facts, worktree, policy) = workspace.observe(&args.campaign)?;
        Ok(Self { workspace, request, writer, facts, worktree, policy })
    }

    /// The slow gates have passed what they saw in `gated`.
    fn resume(mut self, gated: &CampaignFacts, evidence: Vec<Evidence>, advice: Vec<Problem>) -> Outcome {
        if advance::is_repeat(self.request, &self.facts.campaign) {
            return self.repeat();
        }
        if self.facts.campaign.is_at(self.request.from) {
            advance::check_undisturbed(gated, &self.facts).map_or(Ok(()), Err)?;
        }
        // What the verifier left lying around is not part of the commit that it passed.
        if let Some(Ok(code)) = &mut self.facts.code {
            code.untracked.clear();
        }
        self.make(evidence, advice)
    }

    fn make(mut self, evidence: Vec<Evidence>, advice: Vec<Problem>) -> Outcome {
        let chosen = advance::decide(self.request, &self.facts, self.policy)?;
        let plan = self.plan(chosen, evidence)?;
        let applied = self.writer.apply(plan)?;
        drop(self.writer);

        let campaign = applied.campaign.unwrap_or(self.facts.campaign);
        let mut report = report(self.workspace, self.policy, self.request, &campaign, applied.report);
        report.warnings.extend(advice);
        if !self.workspace.dry_run {
            report.warnings.extend(external_gates::prepare_worktree(
                &self.workspace.repo,
                self.policy,
                campaign.id(),
            ));
            report.warnings.extend(external_gates::notify(self.workspace, self.policy, &campaign));
        }
        Ok(report)
    }

    fn plan(&self, chosen: Move<'_>, evidence: Vec<Evidence>) -> Result<Plan, Diagnostics> {
        let (repo, campaign) = (&self.workspace.repo, &self.facts.campaign);
        let opening = chosen
            .needs_branch()
            .then(|| observe::branch_setup(repo, campaign.id(), &self.worktree, self.policy))
            .transpose()?;
        let leftovers = chosen
            .to
            .is_none()
            .then(|| observe::leftovers(repo, campaign, &self.worktree, self.policy))
            .transpose()?;
        let plan = chosen.plan(
            &self.facts,
            &stamp(self.request.session.clone().ok(), self.policy),
            evidence,
            opening,
        );
        Ok(leftovers.unwrap_or_default().clear(campaign.id(), plan))
    }

    /// The move is made. All that an interrupted run can have left undone is the clearing up.
    fn repeat(mut self) -> Outcome {
        let campaign = &self.facts.campaign;
        let leftovers = campaign
            .is_done()
            .then(|| observe::leftovers(&self.workspace.repo, campaign, &self.worktree, self.policy))
            .transpose()?;
        let applied = self
            .writer
            .apply(leftovers.unwrap_or_default().clear(campaign.id(), Plan::on(campaign, Vec::new())))?;
        Ok(report(self.workspace, self.policy, self.request, campaign, applied.report))
    }
}

fn report(
    workspace: &Workspace,
    policy: &Policy,
    request: &Request<'_>,
    campaign: &Campaign,
    written: Report,
) -> Report {
    let (repo, id) = (&workspace.repo, campaign.id());
    let walk = workspace.walk(campaign).ok();
    let position = walk.as_ref().and_then(|walk| Position::of(campaign, walk).ok().flatten());
    let merge = observe::merge_left_to_the_user(repo, campaign, policy).map(|command| command.to_string());

    let mut summary = position.map_or_else(
        || format!("Campaign {id} is done, and its bead is closed."),
        |position| arrival(&position),
    );
    summary.extend(merge.iter().map(|merge| format!(" Its branch is not merged. To merge it: {merge}")));
    let mut next = position.map_or_else(|| moves::onward(campaign), |position| position.start());
    if !repo.cwd.exists() {
        summary += &format!(" Your folder was in its worktree, which is removed: go to {}.", repo.root);
        next = moves::on("log", id).inside(repo.root.as_str()).by(Who::Agent);
    }
    let (visit, workdir) = position.map(|position| (position.visit(), position.workdir(&repo.root))).unzip();
    Report {
        summary,
        details: Some(Details::Moved { from: request.from.to_owned(), visit, workdir, merge }),
        next: Some(next),
        ..written
    }
}

fn arrival(position: &Position<'_>) -> String {
    let how = if position.why_back().is_some() { "is back at" } else { "is at" };
    let stop =
        if position.stage.fresh_session { ", which needs a fresh session. This one stops here" } else { "" };
    format!("Campaign {} {how} {}{stop}.", position.id(), position.stage.name)
}

fn read_verdict(workspace: &Workspace, file: &Utf8PathBuf) -> Result<String, Problem> {
    let places = [&workspace.repo.cwd, &workspace.repo.root].map(|folder| folder.join(file));
    let text =
        places.iter().find_map(|path| files::read(path, file.as_str(), verdict::MAX_BYTES).transpose());
    text.unwrap_or_else(|| {
        Err(Problem::new(
            Code::VerdictInvalid,
            format!("expected a verdict at {file}, found no such file"),
            Next::advice("Write the verdict there, then run the same command again"),
        ))
    })
}
