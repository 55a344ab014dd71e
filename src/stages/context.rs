//! `context`: all that a session needs to do the present stage, with no transcript. It writes nothing.

use camino::Utf8PathBuf;

use super::prompts;
use super::report::{Advanced, Assignment, Document, Predecessor, Remark, Review};
use super::rules::feedback;
use crate::git::Commit;
use crate::harness;
use crate::model::brief::{Brief, Status};
use crate::model::campaign::{Campaign, Event, Finding, Record, Ruling, Text, Verdict, verdict};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::policy::Policy;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{Advance, Deliver, Request};
use crate::model::session::{Caller, SessionId};
use crate::model::walk::Gate;
use crate::model::{brief, policy};
use crate::rules::assessment::{Assessment, NextMove, assess_by_gates};
use crate::rules::facts::{Artifact, CampaignFacts};
use crate::rules::position::Position;
use crate::rules::{campaigns, gates, moves, preconditions};
use crate::sys::files;
use crate::text::BOM;
use crate::workspace::{Observed, Outcome, Repo, Report, WorkingFile, Workspace, branch, observe};

const NEEDS_ATTENTION: &str = "Needs attention";

pub fn run(
    workspace: &Workspace,
    caller: &Caller,
    id: &BeadId,
    session_flag: Option<&str>,
) -> Outcome<Option<Assignment>> {
    let Observed { facts, policy, .. } = workspace.observe(id)?;
    let session = match session_flag {
        Some(_) => caller.session(session_flag).map(Some),
        None => Ok(caller.session(None).ok()),
    };
    let mut report = describe(workspace, policy, &facts, session, session_flag)?;
    if !facts.campaign.bead.is_closed() && !workspace.catch_up(&facts.campaign, false)?.is_empty() {
        let message = format!("this checkout lacks files or work of {id}, or has earlier versions of them");
        report.warnings.push(Problem::new(Code::CheckoutLags, message, moves::restore(id)));
    }
    Ok(report)
}

/// For `advance --context`. The move has been made, so whatever goes wrong here is only a warning.
pub fn after_a_move(
    workspace: &Workspace,
    campaign: Campaign,
    session_flag: Option<&str>,
    mut moved: Report<Advanced>,
) -> Report<Advanced> {
    let observed = workspace.observe_campaign(campaign).map_err(Diagnostics::from);
    match observed.and_then(|it| describe(workspace, it.policy, &it.facts, Ok(None), session_flag)) {
        Ok(mut report) => {
            report.warnings.splice(..0, moved.warnings);
            let report = Report { changed: moved.changed, summary: moved.summary, ..report };
            report.map(|assignment| assignment.map_or(moved.details, |it| Advanced::Assigned(Box::new(it))))
        }
        Err(refusal) => {
            moved.warnings.extend(refusal.problems);
            moved
        }
    }
}

pub fn describe(
    workspace: &Workspace,
    policy: &Policy,
    facts: &CampaignFacts,
    session: Result<Option<SessionId>, Problem>,
    session_flag: Option<&str>,
) -> Outcome<Option<Assignment>> {
    let mut diagnostics = Diagnostics::default();
    let session = diagnostics.check(session).flatten();
    diagnostics.add_problems(campaigns::check_not_paused(&facts.campaign));
    let report = Report::on(&facts.campaign);
    let Some(position) = preconditions::require_entered(facts, &mut diagnostics) else {
        return Err(diagnostics);
    };
    if facts.campaign.is_done() {
        let (summary, warnings) = (format!("Campaign {} is done.", facts.id()), diagnostics.into_warnings()?);
        return Ok(Report { summary, next: Some(moves::log(facts.id())), warnings, ..report }.with(None));
    }

    diagnostics.add_problems(session.and_then(|session| position.check_session(&session)));
    // A changed brief lapses approvals. Do not refuse then, since `context` shows what changed.
    if !gates::has_lapsed_approval(&position) {
        diagnostics.add_problems(gates::earlier_approvals(facts, &position));
    }
    let assignment = assignment(workspace, policy, facts, &position, &mut diagnostics);
    let (mut assignment, warnings) = diagnostics.conclude(assignment)?;
    let Assessment { blockers, next, .. } = assess_by_gates(facts, policy);
    if next == NextMove::Advance {
        assignment.closing.insert_str(0, prompts::ONLY_THE_MOVE_IS_LEFT);
    }
    // `deliver` has no `--session-id`, so a caller that passed one must leave by `advance`.
    let way_out = if next == NextMove::Deliver && session_flag.is_none() {
        Request::Deliver(Deliver { finish: true, ..Deliver::new(facts.id()) })
    } else {
        Request::Advance(Advance {
            verdict: position.stage.has(&Gate::Verdict).then(|| assignment.verdict_file.clone()),
            session: session_flag.map(str::to_owned),
            ..position.advance()
        })
    };
    Ok(Report { blockers: Some(blockers), next: Some(way_out.by(Who::Agent)), warnings, ..report }
        .with(Some(assignment)))
}

fn assignment(
    workspace: &Workspace,
    policy: &Policy,
    facts: &CampaignFacts,
    position: &Position<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Assignment> {
    let (repo, stage, is_review) = (&workspace.repo, position.stage, position.stage.has(&Gate::Verdict));
    let brief = facts.linked_brief.found()?;
    let earlier = facts.artifacts.iter().filter(|artifact| artifact.stage != stage.name);
    let (documents, request_file) =
        (repo.documents(position.campaign), repo.root.join(position.id().request_file()));
    diagnostics.add_problems(feedback::check_readable(position, |text| documents.resolve(text)));
    let (findings, findings_file) =
        last_round(repo, position).map_err(|lost| diagnostics.add_warnings([lost])).unwrap_or_default();
    let present_base = present_base(repo, policy, facts);
    let last_verdict = position.trail().verdicts().find(|(_, it, _)| it.from.as_ref() == Some(&stage.name));
    let change = present_base.as_ref().zip(facts.readable_branch()).filter(|_| is_review);
    let changed = change.and_then(|(base, branch)| repo.git().changed(base, &branch.commit).ok());

    Some(Assignment {
        last_reviewed: last_verdict.and_then(|(_, record, _)| record.event.commit().cloned()),
        edited_instructions: changed
            .into_iter()
            .flatten()
            .map(|it| it.path)
            .filter(|it| harness::is_instructions(it))
            .collect(),
        has_change: facts.readable_branch().map(|branch| &branch.commit) != present_base.as_ref(),
        present_base,
        tests: policy.verifiers(position.walk).into_iter().map(str::to_owned).collect(),
        reply_file: repo.root.join(position.id().reply_file()),
        reply: facts.reply().map(str::to_owned),
        is_review,
        after: if is_review {
            Vec::new()
        } else {
            diagnostics.check(predecessors(workspace, &facts.campaign))?
        },
        visit: position.visit(),
        reason: position.why_back(),
        workdir: position.workdir(&repo.root),
        base: position.base().cloned(),
        merge: facts.readable_branch().and_then(|branch| branch.required_merge.clone()),
        artifact: facts.artifact(&stage.name).map(|artifact| artifact.path.clone()),
        verdict_file: gates::verdict_file(facts),
        question_file: repo.root.join(position.id().question_file()),
        sections: stage.sections(),
        gates: stage.gates.iter().map(Gate::to_string).collect(),
        findings,
        findings_file,
        concerns: facts.concerns().all().cloned().collect(),
        feedback: remarks(repo, position, diagnostics),
        prompt: diagnostics.check(prompt(repo, policy, &stage.name))?.trim_start_matches(BOM).to_owned(),
        closing: prompts::closing_by_hand(stage, position.visit(), &request_file),
        request_file,
        brief_file: repo.root.join(brief.path.as_path()),
        content: brief.text.to_string(),
        brief_changes: brief_changes(repo, position, brief),
        artifacts: earlier.filter_map(document).collect(),
    })
}

/// The commit of the base that the branch last took in.
pub fn present_base(repo: &Repo, policy: &Policy, facts: &CampaignFacts) -> Option<Commit> {
    branch::fork(repo, policy, &facts.campaign, &facts.readable_branch()?.commit).ok()?
}

fn predecessors(workspace: &Workspace, campaign: &Campaign) -> Result<Vec<Predecessor>, Problem> {
    let (repo, ids) = (&workspace.repo, Vec::from_iter(campaign.bead.blockers.iter().map(|it| &it.id)));
    let beads = if ids.is_empty() { Vec::new() } else { workspace.show(&ids)? };
    let describe = |earlier: Campaign| {
        let (linked, kept) =
            (workspace.linked_brief(&earlier), || repo.documents(&earlier).brief(&repo.target_of(&earlier)?));
        let brief = linked.found().cloned().or_else(kept).map(|brief| Document {
            stage: "brief".to_owned(),
            path: repo.root.join(brief.path.as_path()),
            content: brief.text.to_string(),
        })?;
        let walk = workspace.walk(&earlier).ok();
        let plan = walk.and_then(|walk| observe::artifact(repo, &earlier, walk.stages.first()?));
        let verdict = earlier.trail.verdicts().next();
        let kept = verdict.and_then(|(visit, _, digest)| kept_findings(repo, &earlier, visit, digest));
        Some(Predecessor {
            campaign: earlier.id().clone(),
            documents: [Some(brief), plan.as_ref().and_then(document)].into_iter().flatten().collect(),
            commit: earlier.trail.last_delivery().map(|last| last.commit.clone()),
            findings: kept.map(|(findings, _)| findings).unwrap_or_default(),
        })
    };
    Ok(beads.into_iter().map(Campaign::from).filter(|it| !it.is_withdrawn()).filter_map(describe).collect())
}

fn document(it: &Artifact) -> Option<Document> {
    Some(Document { stage: it.stage.clone(), path: it.path.clone(), content: it.content()?.to_owned() })
}

/// Policy's prompt wins, then the repository's, then the one that is built in.
fn prompt(repo: &Repo, policy: &Policy, stage: &str) -> Result<String, Problem> {
    let Some(written) = policy.prompt(stage) else {
        let own = repo.read(&prompts::path(stage), brief::MAX_BYTES)?;
        return Ok(own.unwrap_or_else(|| prompts::shipped(stage).to_owned()));
    };
    let in_home = written.strip_prefix("~/").and_then(|rest| Some(files::path_in("HOME")?.join(rest)));
    let text = files::read(&in_home.unwrap_or_else(|| repo.root.join(written)), written, brief::MAX_BYTES)?;
    text.ok_or_else(|| policy::invalid(&format!("prompt.{stage}"), "the path of a file", written))
}

pub fn remarks(repo: &Repo, position: &Position<'_>, diagnostics: &mut Diagnostics) -> Vec<Remark> {
    let documents = repo.documents(position.campaign);
    let remark = |(kind, text, record): (_, &Text, &Record)| {
        let resolved = documents.resolve(text);
        let kept = if let Text::Kept { digest } = text { documents.in_git(digest) } else { None };
        if let Text::Kept { .. } = resolved {
            let message = "a long text of the feedback is not in this clone";
            let fix = Next::advice("Run this in the clone where it was given, or ask the user for it");
            diagnostics.add_warnings([Problem::new(Code::CheckSkipped, message, fix)]);
        }
        Remark {
            kind,
            text: resolved.as_str().to_owned(),
            actor: record.actor.clone(),
            time: record.time.clone(),
            place: kept.map(|(object, _)| format!("the output of `git show {object}`")),
        }
    };
    feedback::open(position).into_iter().map(remark).collect()
}

/// A unified diff from the brief that was approved before this one.
fn brief_changes(repo: &Repo, position: &Position<'_>, brief: &Brief) -> Option<String> {
    let before =
        Brief::parse(brief.path.clone(), repo.documents(position.campaign).read(position.replaced_brief()?)?)
            .text_with(&Status::Approved);
    let diff = similar::TextDiff::configure()
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(&before, &*brief.text);
    Some(diff.unified_diff().to_string())
}

fn last_round(repo: &Repo, position: &Position<'_>) -> Result<(Vec<Finding>, Option<Utf8PathBuf>), Problem> {
    let Some((visit, _, digest)) = position.last_round() else {
        return Ok(Default::default());
    };
    let kept = position.id().kept_verdict(visit);
    kept_findings(repo, position.campaign, visit, digest).ok_or_else(|| {
        let message = format!("the last round's findings are left out: {kept} is gone or has been edited");
        let fix = Next::advice(format!(
            "Copy {kept} from the clone where the review was, or ask the user what it found"
        ));
        Problem::new(Code::CheckSkipped, message, fix)
    })
}

/// The findings of a kept verdict, and its path if the file there still has the recorded digest.
pub fn kept_findings(
    repo: &Repo,
    campaign: &Campaign,
    visit: usize,
    digest: &Digest,
) -> Option<(Vec<Finding>, Option<Utf8PathBuf>)> {
    let path = repo.root.join(campaign.id().kept_verdict(visit));
    let file = files::read(&path, path.as_str(), 8 * verdict::MAX_BYTES)
        .unwrap_or_default()
        .filter(|text| Digest::of(text) == *digest);
    let path = file.is_some().then_some(path);
    let text = file.or_else(|| repo.documents(campaign).read_exactly(digest))?;
    Some((Verdict::parse(&text).ok()?.findings, path))
}

/// The findings of a request for changes that `advance` has not taken, as when no round is left, and the record
/// that began that review.
pub fn unrecorded_verdict<'a>(repo: &Repo, position: &Position<'a>) -> Option<(Vec<Finding>, &'a Record)> {
    let text = repo.documents(position.campaign).present(&WorkingFile::answer(position.id().verdict_file()));
    let verdict = Verdict::parse(&text.ok()??).ok()?;
    let is_review =
        |it: &Record| position.walk.stages.iter().any(|at| at.name == it.to && at.has(&Gate::Verdict));
    let (visit, began) = position.trail().entrances().find(|(_, record)| is_review(record))?;
    let is_recorded = position.trail().verdicts().any(|(judged, ..)| judged == *visit);
    (verdict.visit == *visit && verdict.verdict == Ruling::ChangesRequested && !is_recorded)
        .then_some((verdict.findings, began))
}

impl Review {
    pub fn last(repo: &Repo, position: &Position<'_>) -> Option<Self> {
        let (findings, record, reviewer, is_approved) = match unrecorded_verdict(repo, position) {
            Some((findings, began)) => (Some(findings), began, Some(&began.to), false),
            None => {
                let (visit, record, digest) = position.trail().verdicts().next()?;
                let findings =
                    kept_findings(repo, position.campaign, visit, digest).map(|(findings, _)| findings);
                (findings, record, record.from.as_ref(), matches!(record.event, Event::Advance(_)))
            }
        };
        let stage = position.walk.stages.iter().find(|stage| reviewer == Some(&stage.name));
        let artifact = stage.and_then(|stage| observe::artifact(repo, position.campaign, stage));
        let mut since = position.trail().latest_first().take_while(|it| !std::ptr::eq(*it, record));
        let overruling =
            since.find(|it| matches!(&it.event, Event::AsIs(as_is) if as_is.overruled.is_some()));
        Some(Self {
            verdict: if is_approved { Ruling::Approved } else { Ruling::ChangesRequested },
            overruled_by: overruling.filter(|_| !is_approved).map(|it| it.actor.clone()),
            time: record.time.clone(),
            needs_attention: artifact.as_ref().and_then(|it| it.first_section(&[NEEDS_ATTENTION])),
            text: artifact.as_ref().and_then(Artifact::content).map(str::to_owned),
            path: artifact.filter(|it| it.digest.is_some()).map(|it| it.path),
            findings,
        })
    }
}
