//! The quick gates: all that can be known about a move without running anything.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Artifact, CampaignFacts, Position, code};
use crate::model::manifest::{Gate, Stage};
use crate::model::policy::Policy;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::rules::moves;
use crate::rules::sections::SECTIONS;
use crate::text::markdown::Outline;
use crate::text::{Source, some_of};

/// What keeps the campaign from leaving its stage, apart from the verdict.
pub fn blockers(facts: &CampaignFacts, position: &Position<'_>, policy: &Policy) -> Vec<Problem> {
    let stage = position.stage;
    let mut problems = Vec::new();
    if let Some(artifact) =
        facts.artifact(&stage.name).filter(|_| stage.has(&Gate::Approval) || !stage.sections().is_empty())
    {
        problems = check_complete(stage, artifact);
        let unapproved = check_approved(position, stage, artifact);
        let not_yet = Next::advice(format!("Finish {} first; then the user approves it", artifact.path));
        problems.extend(if problems.is_empty() {
            unapproved
        } else {
            unapproved.map(|problem| problem.fixed_by(not_yet))
        });
    }
    problems.extend(check_children_closed(position));
    problems.extend(
        stage
            .slow_gates()
            .filter_map(|(tool, name)| policy.command(tool, name).and(policy.timeout(tool)).err()),
    );
    match &facts.code {
        Some(Ok(code)) => problems.extend(on_code(position, code)),
        Some(Err(problem)) => problems.push(problem.clone()),
        None => {}
    }
    problems
}

/// All that stands in the way, for someone who is only looking.
pub fn outlook(
    facts: &CampaignFacts,
    position: &Position<'_>,
    policy: &Policy,
    root: &Utf8Path,
) -> Vec<Problem> {
    let gone = facts
        .snapshot()
        .filter(|code| code.needs_worktree)
        .map(|_| code::worktree_is_missing(root, position.id()));
    let verdict = position.stage.has(&Gate::Verdict).then(|| verdict_is_required(position, root));
    gone.into_iter()
        .chain(earlier_approvals(facts, position))
        .chain(blockers(facts, position, policy))
        .chain(verdict)
        .collect()
}

/// Whatever the move, the artifacts that were approved on the way here must be as they were.
pub fn earlier_approvals(facts: &CampaignFacts, position: &Position<'_>) -> Vec<Problem> {
    position
        .earlier()
        .iter()
        .filter_map(|stage| check_approved(position, stage, facts.artifact(&stage.name)?))
        .collect()
}

pub fn check_complete(stage: &Stage, artifact: &Artifact) -> Vec<Problem> {
    let names = stage.sections();
    match &artifact.text {
        Ok(Some(text)) => {
            SECTIONS.check(Source { file: artifact.path.as_str(), text }, &names, &Outline::of(text, 0))
        }
        Ok(None) => {
            let sections = if names.is_empty() {
                String::new()
            } else {
                format!(" with the sections {}", names.join(", "))
            };
            let fix = Next::advice(format!("Write {}{sections}", artifact.path));
            vec![Problem::new(
                Code::ArtifactMissing,
                format!("expected the artifact of {} at {}, found no such file", stage.name, artifact.path),
                fix,
            )]
        }
        Err(problem) => vec![problem.clone()],
    }
}

pub fn verdict_is_required(position: &Position<'_>, root: &Utf8Path) -> Problem {
    let file = verdict_draft(position, root);
    let message = format!("{} needs a verdict for visit {}", position.stage.name, position.visit());
    let fix = format!(
        r#"Write {{"visit":{},"verdict":"approved" or "changes_requested","findings":[…]}} to {file}, then run: {}"#,
        position.visit(),
        position.advance().flag("verdict", &file)
    );
    Problem::new(Code::VerdictRequired, message, Next::advice(fix))
}

/// A good place to write a verdict: it is not code, and it is not where accepted ones are kept.
pub fn verdict_draft(position: &Position<'_>, root: &Utf8Path) -> Utf8PathBuf {
    root.join(position.id().folder()).join("verdict.json")
}

fn check_approved(position: &Position<'_>, stage: &Stage, artifact: &Artifact) -> Option<Problem> {
    if !stage.has(&Gate::Approval) {
        return None;
    }
    let (approved, present) = (position.approval(stage), artifact.digest());
    let found = match (approved, &present) {
        (Some(approved), Some(present)) if approved == present => return None,
        (Some(_), Some(_)) => "it has changed since it was approved",
        (Some(_), None) => "it is gone, or cannot be read",
        (None, _) => "nobody has approved it",
    };
    let fix = match present {
        Some(digest) => moves::on("approve", position.id())
            .flag("stage", &stage.name)
            .flag("digest", digest)
            .by(Who::Person),
        None => Next::advice(format!("Restore {}, or run this in the checkout that has it", artifact.path)),
    };
    Some(Problem::new(
        Code::ApprovalRequired,
        format!("{} needs a person's approval of {}, and {found}", stage.name, artifact.path),
        fix,
    ))
}

fn check_children_closed(position: &Position<'_>) -> Option<Problem> {
    let open: Vec<_> =
        position.campaign.bead.children.iter().filter(|child| !child.closed).map(|child| &child.id).collect();
    (position.stage.has(&Gate::ChildrenClosed) && !open.is_empty()).then(|| {
        let fix = Next::advice("Finish each one, and close it with `bd close ID`");
        Problem::new(
            Code::ChildrenOpen,
            format!(
                "expected every child of {} to be closed, but these are open: {}",
                position.id(),
                some_of(open)
            ),
            fix,
        )
    })
}

fn on_code(position: &Position<'_>, code: &code::Snapshot) -> Vec<Problem> {
    let stage = position.stage;
    // Where there is evidence, an edit under a reviewer's eyes is reported as stale.
    let is_reviewed_alone = stage.has(&Gate::Verdict) && position.last_evidence().is_none();
    let edited = code.edited.iter().filter(|_| stage.has_evidence() || is_reviewed_alone);
    let uncommitted: Vec<&String> =
        edited.chain(code.untracked.iter().filter(|_| stage.has_evidence())).collect();
    // A stage that tests or reviews the code afresh does not lean on an earlier one that did.
    let ships = stage.has(&Gate::Delivered) || position.following().is_none();
    let evidence =
        position.last_evidence().filter(|_| (ships || stage.has(&Gate::Verdict)) && !stage.has_evidence());
    let review = position.last_review().filter(|_| ships && !stage.has(&Gate::Verdict));
    let stale = code::check_vouched_for(position, code, evidence.into_iter().chain(review));
    let undelivered = check_delivered(position, code).filter(|_| stale.is_none());
    [code::check_committed(code, &uncommitted), code::check_changed(position, code), stale, undelivered]
        .into_iter()
        .flatten()
        .collect()
}

fn check_delivered(position: &Position<'_>, code: &code::Snapshot) -> Option<Problem> {
    let deliver = moves::on("deliver", position.id());
    let (found, fix) = match position.delivery_of(&code.commit) {
        _ if !position.stage.has(&Gate::Delivered) => return None,
        Some(delivery) if delivery.pending => {
            ("it is pending until a person allows publishing", deliver.arg("--allow-publish").by(Who::Person))
        }
        Some(_) => return None,
        None => ("`deliver` has not run for it", deliver.by(Who::Agent)),
    };
    Some(Problem::new(
        Code::DeliveryRequired,
        format!("expected commit {} to be delivered, but {found}", code.commit.short()),
        fix,
    ))
}
