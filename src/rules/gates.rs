//! The quick gates: all that can be known about a move without running anything.

use camino::Utf8PathBuf;

use super::branch::Merges;
use super::concerns::Concerns;
use super::facts::{Artifact, Branch, CampaignFacts};
use super::grant::Grant;
use super::position::{Approval, Position};
use super::sections::SECTIONS;
use super::{branch, campaigns, dependencies, worktree};
use crate::PROGRAM;
use crate::model::id::BeadId;
use crate::model::policy::{CommandKind, Policy};
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::{Advance, Approve, Deliver, Request};
use crate::model::walk::{Gate, Stage};
use crate::text::markdown::Outline;
use crate::text::shell::CommandLine;
use crate::text::{Source, some_of};

/// What keeps the campaign from leaving its stage, apart from the verdict.
pub fn blockers(facts: &CampaignFacts, position: &Position<'_>, policy: &Policy) -> Vec<Problem> {
    let stage = position.stage;
    let mut problems = if facts.is_overruled() { Vec::new() } else { check_artifact(facts, position) };
    let is_artifact_ready = problems.is_empty();
    let unregistered = |kind, name| policy.command(kind, name).and(policy.timeout(kind)).err();
    let readable = facts.readable_branch();
    let stale = readable.and_then(|branch| check_not_stale(position, branch));

    for gate in &stage.gates {
        problems.extend(match gate {
            // `check_artifact` has looked at these, together.
            Gate::Sections(_) => None,
            Gate::Approval => facts.artifact(&stage.name).and_then(|artifact| {
                let unapproved = check_approved(facts, position, stage, artifact)?;
                let not_yet = format!("Finish {} first; then the user approves it", artifact.path);
                Some(if is_artifact_ready { unapproved } else { unapproved.fixed_by(Next::advice(not_yet)) })
            }),
            Gate::ChildrenClosed => check_children_closed(position),
            Gate::Evidence(name) => unregistered(CommandKind::Verifier, name),
            Gate::Hook(name) => unregistered(CommandKind::Hook, name),
            // The verdict comes with the request, so `advance` checks it.
            Gate::Verdict => None,
            Gate::Delivered if stale.is_some() => None,
            Gate::Delivered => Concerns::at(position)
                .check_approved(position.id())
                .or_else(|| check_delivered(facts, position, readable?, policy)),
        });
    }
    if position.following().is_none() && !stage.has(&Gate::ChildrenClosed) {
        problems.extend(check_children_closed(position));
    }
    match &facts.branch {
        Some(Ok(branch)) => problems.extend(check_code(facts, position, branch).into_iter().chain(stale)),
        Some(Err(problem)) => problems.push(problem.clone()),
        None => {}
    }
    problems.extend(dependencies::check(facts, position));
    problems
}

/// Every blocker, including a missing verdict. For `status` and `context`.
pub fn all_blockers(facts: &CampaignFacts, position: &Position<'_>, policy: &Policy) -> Vec<Problem> {
    let is_gone = facts.readable_branch().is_some_and(|branch| branch.needs_worktree);
    let question = campaigns::check_no_question(facts);
    let needs_verdict = position.stage.has(&Gate::Verdict) && !facts.is_overruled();
    question
        .into_iter()
        .chain(is_gone.then(|| worktree::missing(position.id())))
        .chain(earlier_approvals(facts, position))
        .chain(blockers(facts, position, policy))
        .chain(needs_verdict.then(|| verdict_is_required(facts, position)))
        .collect()
}

/// Whatever the move, the artifacts that were approved on the way here must be as they were.
pub fn earlier_approvals(facts: &CampaignFacts, position: &Position<'_>) -> Vec<Problem> {
    let approved = position.earlier().iter().filter(|stage| stage.has(&Gate::Approval));
    approved
        .filter_map(|stage| check_approved(facts, position, stage, facts.artifact(&stage.name)?))
        .collect()
}

/// Whether an earlier stage's approval has lapsed because the brief changed.
pub fn has_lapsed_approval(position: &Position<'_>) -> bool {
    position.earlier().iter().any(|stage| position.approval(stage) == Approval::Lapsed)
}

/// The present stage's artifact, where a gate asks for one: complete, and not what was sent back.
pub fn check_artifact(facts: &CampaignFacts, position: &Position<'_>) -> Vec<Problem> {
    let stage = position.stage;
    if !stage.has(&Gate::Approval) && stage.sections().is_empty() {
        return Vec::new();
    }
    let Some(artifact) = facts.artifact(&stage.name) else { return Vec::new() };
    let mut problems = check_complete(position.id(), stage, artifact);
    if artifact.digest.is_some() && artifact.digest.as_ref() == position.sent_back_artifact() {
        let message = format!("{} is the same as when the work was sent back", artifact.path);
        let fix = Next::advice(format!("Revise {} for the work as it is now", artifact.path));
        problems.push(Problem::new(Code::ArtifactUnchanged, message, fix));
    }
    problems
}

pub fn check_complete(id: &BeadId, stage: &Stage, artifact: &Artifact) -> Vec<Problem> {
    let (names, path) = (stage.sections(), &artifact.path);
    match &artifact.text {
        Ok(Some(text)) => {
            let repin = CommandLine::new(PROGRAM).args(["repair", "repin"]).flag("campaign", id);
            let how_to_set = format!("in place of this stage's `sections` gate, and run `{repin}`");
            SECTIONS.check(
                Source { file: path.as_str(), text },
                &names,
                &Outline::with_near_misses(text, &names),
                &how_to_set,
            )
        }
        Ok(None) => {
            let fix = match names.as_slice() {
                [] => format!("Write {path}"),
                names => format!("Write {path} with the sections {}", names.join(", ")),
            };
            let message = format!("expected the artifact of {} at {path}, found no such file", stage.name);
            vec![Problem::new(Code::ArtifactMissing, message, Next::advice(fix))]
        }
        Err(problem) => vec![problem.clone()],
    }
}

pub fn verdict_is_required(facts: &CampaignFacts, position: &Position<'_>) -> Problem {
    let (file, visit) = (verdict_file(facts), position.visit());
    let message = format!("{} needs a verdict", position.stage.name);
    let write = format!(
        r#"Write {{"visit":{visit},"verdict":"approved" or "changes_requested","findings":[…]}} to {file}"#
    );
    let advance = Request::Advance(Advance { verdict: Some(file), ..position.advance() });
    Problem::new(Code::VerdictRequired, message, Next::advice(write).then(advance))
}

/// A good place to write a verdict: it is not code, and it is not where accepted ones are kept.
pub fn verdict_file(facts: &CampaignFacts) -> Utf8PathBuf {
    facts.root.join(facts.id().verdict_file())
}

fn check_approved(
    facts: &CampaignFacts,
    position: &Position<'_>,
    stage: &Stage,
    artifact: &Artifact,
) -> Option<Problem> {
    let found = match (position.approval(stage), &artifact.digest) {
        (Approval::Given(approved), Some(present)) if approved == present => return None,
        (Approval::Given(_), Some(_)) => ", which has changed since it was approved",
        (Approval::Given(_), None) => ", which is gone, or cannot be read",
        (Approval::Lapsed, _) => ": the brief has changed since it was approved",
        (Approval::None, _) => "",
    };
    let (id, path) = (position.id(), &artifact.path);
    let is_awaited = facts.awaiting_approval(position).is_some_and(|(first, _)| first == stage);
    let fix = match &artifact.digest {
        Some(digest) if is_awaited => Request::Approve(Approve::awaited(id, digest)).by(Who::Person),
        Some(digest) => Request::Approve(Approve::artifact(id, &stage.name, digest)).by(Who::Person),
        None => Next::advice(format!("Copy {path} from the clone that has it, or run this there")),
    };
    let message = format!("{} needs a person's approval of {path}{found}", stage.name);
    Some(Problem::new(Code::ApprovalRequired, message, fix))
}

fn check_children_closed(position: &Position<'_>) -> Option<Problem> {
    let open: Vec<_> = position.campaign.open_children().collect();
    let message = format!(
        "expected every child of {} to be closed, but these are open: {}",
        position.id(),
        some_of(&open)
    );
    let fix = Next::advice("Finish each one, and close it with `bd close ID`");
    (!open.is_empty()).then(|| Problem::new(Code::ChildrenOpen, message, fix))
}

fn check_code(facts: &CampaignFacts, position: &Position<'_>, branch: &Branch) -> Vec<Problem> {
    let stage = position.stage;
    let uncommitted = if stage.has_evidence() {
        branch::check_committed(branch, branch.edited.iter().chain(&branch.untracked))
    } else if stage.has(&Gate::Verdict) && position.last_evidence().is_none() {
        // After a tested stage, an edit during review is reported as stale evidence instead.
        branch::check_committed(branch, &branch.edited)
    } else {
        None
    };
    let mut problems = Vec::from_iter(uncommitted);
    if facts.taken_as_is().is_none() {
        problems.extend(check_answered(facts, position, branch));
        problems.extend(facts.plan().and_then(|(plan, tasks)| tasks.check(&plan.path)));
    }
    problems.extend(branch::check_merged(branch));
    problems.extend(branch::check_shippable(&branch.unshippable, &branch.workdir));
    problems
}

/// A review is answered by a change of the code or by a reply, which a person must settle the second time.
fn check_answered(facts: &CampaignFacts, position: &Position<'_>, branch: &Branch) -> Option<Problem> {
    let unchanged = branch::check_changed(position, branch)?;
    if facts.stand_off().is_some() {
        let reply = facts.root.join(facts.id().reply_file());
        let ask = CommandLine::new(PROGRAM).arg("ask").arg(facts.id()).arg("-F").arg(reply);
        let fix = format!("The reviewer has read a reply and still disagrees, so ask the user: {ask}");
        return Some(unchanged.fixed_by(Next::advice(fix)));
    }
    (branch.reply.is_none() || !branch.has_own_changes).then_some(unchanged)
}

/// Checks that earlier tests and reviews still cover the code, unless this stage repeats them.
fn check_not_stale(position: &Position<'_>, branch: &Branch) -> Option<Problem> {
    let stage = position.stage;
    let (delivers, reviews) = (stage.has(&Gate::Delivered), stage.has(&Gate::Verdict));
    let ships = delivers || position.following().is_none();
    let check = |attestation, merges| branch::check_vouched_for(position, branch, attestation?, merges);

    let mut stale = None;
    if (ships || reviews) && !stage.has_evidence() {
        stale = check(position.last_evidence(), if delivers { Merges::Allowed } else { Merges::Refused });
    }
    if ships && !reviews {
        stale = stale.or_else(|| check(position.last_review(), Merges::Allowed));
    }
    stale
}

fn check_delivered(
    facts: &CampaignFacts,
    position: &Position<'_>,
    branch: &Branch,
    policy: &Policy,
) -> Option<Problem> {
    if position.delivery_of(&branch.commit).is_some_and(|last| !last.delivery.pending) {
        return None;
    }
    let id = position.id();
    let commit = branch.commit.short();
    let (message, fix) = match Grant::pending(facts, policy) {
        None => (format!("{commit} is not delivered yet"), Request::Deliver(Deliver::new(id)).by(Who::Agent)),
        Some(grant) => {
            let title = grant.description.map(|it| format!(", titled \"{}\"", it.title)).unwrap_or_default();
            let message = format!("waiting for your permission to push to {}{title}", grant.target);
            (message, Request::Deliver(Deliver::granted(id, &grant.digest())).by(Who::Person))
        }
    };
    Some(Problem::new(Code::DeliveryRequired, message, fix))
}
