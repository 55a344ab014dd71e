//! `deliver`: move tested, reviewed work as far as policy says, and publish only with a person's grant.

use camino::Utf8Path;

use crate::git::{Ancestry, Commit};
use crate::model::campaign::shared::LandingNote;
use crate::model::campaign::{Delivered, Delivery, Description, Event, Evidence, Stamp, Text};
use crate::model::id::BeadId;
use crate::model::policy::{Mode, Policy, SECTION};
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::model::request::{Deliver, Reject, Request};
use crate::model::walk::{DescriptionLimits, Gate};
use crate::rules::branch::Merges;
use crate::rules::facts::CampaignFacts;
use crate::rules::grant::Grant;
use crate::rules::plan::{Plan, Push, Step};
use crate::rules::position::Position;
use crate::rules::{branch, campaigns, gates, moves, preconditions, worktree};
use crate::stages::description::{self, Words};
use crate::text::some_of;

/// A delivery that has passed its checks. The destination has not been read yet.
pub struct CheckedDelivery<'a> {
    pub position: Position<'a>,
    /// The campaign's latest commit.
    pub tip: &'a Commit,
    pub root: &'a Utf8Path,
    pub base: &'a str,
    pub remote: &'a str,
    pub draft: bool,
    pub delivery: Delivery,
    pub words: Words,
    /// The trail's record of this delivery, if it has one.
    pub recorded: Option<Delivered<'a>>,
    /// Whether this is a person's `merge`, which comes after the delivery that the trail records.
    pub is_merge: bool,
    pub warnings: Vec<Problem>,
}

/// The commit to ship, and what was found where it is going. A part is absent if the mode has no such step.
pub struct Destination {
    /// The one commit, or the branch's tip where nothing moves.
    pub commit: Commit,
    pub tree: String,
    /// The verifiers that have still to pass the tree.
    pub untested_by: Vec<String>,
    /// For a commit that is new.
    pub note: Option<LandingNote>,
    pub message: Option<String>,
    /// What `commit` takes in, if the branch lacks it: the base's tip, or what others have pushed.
    pub onto: Option<Commit>,
    pub base: Option<Ancestry>,
    pub remote: Option<Ancestry>,
    /// What a person must see to first.
    pub obstacles: Vec<Problem>,
    /// The step that opens or updates the request.
    pub pull_request: Option<Step>,
}

pub fn check<'a>(
    request: &'a Deliver,
    facts: &'a CampaignFacts,
    policy: &'a Policy,
    base: Option<&'a str>,
    words: impl Fn(&Position<'_>) -> Words,
) -> Result<CheckedDelivery<'a>, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    let (mode, draft) = (diagnostics.check(policy.mode()), diagnostics.check(policy.draft()));
    let checked = preconditions::require_running(facts, &mut diagnostics).and_then(|position| {
        diagnostics.check(check_stage(&position))?;
        diagnostics.add_problems(campaigns::check_no_question(facts));
        diagnostics.add_problems(gates::earlier_approvals(facts, &position));
        diagnostics.add_problems(facts.concerns().check_approved(facts.id()));
        let branch = diagnostics.check(facts.branch.as_ref()?.as_ref().map_err(Clone::clone))?;
        // A merge of the base is tested again here, so it may follow both the test and the review.
        let stale = branch::check_attestations(&position, branch, Merges::Allowed);
        diagnostics.add_problems(stale.or_else(|| branch::check_committed(branch, &branch.edited)));
        let base =
            diagnostics.check(base.ok_or_else(|| worktree::base_unknown("the audit trail names none")))?;

        let (mode, words) = (mode?, words(&position));
        let limits =
            if mode.forge().is_some() { &position.walk.delivery } else { &DescriptionLimits::default() };
        diagnostics.add_problems(description::check_limits(&words, limits));
        let wanted = Delivery {
            mode,
            pending: mode.publishes() && !request.allow_publish,
            description: Some(words.description()),
            url: None,
        };
        // A new title or summary for an open request needs a new grant.
        let is_made = |last: &Delivery| {
            let is_settled =
                mode != Mode::None && mode.forge().is_none() || last.description == wanted.description;
            last.mode == mode && !last.pending && (wanted.pending || is_settled)
        };
        let recorded = position
            .delivery_of(&branch.commit)
            .filter(|last| is_made(last.delivery) || *last.delivery == wanted);
        let checked = CheckedDelivery {
            position,
            tip: &branch.commit,
            root: &facts.root,
            base,
            remote: policy.remote(),
            draft: draft?,
            delivery: recorded.map_or(wanted, |last| last.delivery.clone()),
            words,
            recorded,
            is_merge: false,
            warnings: Vec::new(),
        };
        diagnostics.add_problems(checked.pushed_branch().filter(|name| policy.protects(name)).map(protected));
        diagnostics.add_problems(request.digest.as_deref().and_then(|shown| checked.check_grant(shown)));
        Some(checked)
    });
    diagnostics.conclude(checked).map(|(checked, warnings)| CheckedDelivery { warnings, ..checked })
}

impl CheckedDelivery<'_> {
    /// Whether this run moves the base.
    pub fn lands(&self) -> bool {
        self.delivery.mode.merges() && !self.delivery.pending
    }

    pub fn pushed_branch(&self) -> Option<String> {
        let mode = self.delivery.mode;
        mode.publishes()
            .then(|| if mode.merges() { self.base.to_owned() } else { self.position.id().branch() })
    }

    pub fn grant(&self) -> Grant<'_> {
        let target = (self.delivery.mode, self.remote, self.base);
        Grant::new(self.position.id(), self.tip, target, self.delivery.description.as_ref())
    }

    /// The whole summary of `description`, if this clone has it.
    pub fn summary_of<'d>(&'d self, description: &'d Description) -> Option<&'d str> {
        match &description.summary {
            Text::Inline(summary) => Some(summary),
            kept => self.words.full_summary().filter(|summary| Text::new(summary) == *kept),
        }
    }

    /// The steps that move the commit. Each is left out if it has been taken.
    pub fn plan(&self, destination: &Destination) -> Result<Plan, Diagnostics> {
        let mut diagnostics = Diagnostics::default();
        if destination.remote == Some(Ancestry::Diverged) {
            diagnostics.add_problems([self.remote_has_diverged()]);
        }
        diagnostics.add_problems(destination.obstacles.clone());
        let mut plan = Plan::on(self.position.campaign, diagnostics.into_warnings()?);
        plan.steps
            .extend(destination.note.clone().map(|note| Step::NoteLanding(self.position.id().clone(), note)));

        // The push goes first: it is the step that a hook or the remote may refuse.
        let commit = &destination.commit;
        if let Some(branch) = self.pushed_branch()
            && destination.remote == Some(Ancestry::Behind)
        {
            let (campaign, remote) = (self.position.id().clone(), self.remote.to_owned());
            plan = plan.then(Step::Push(Push { campaign, remote, branch, commit: commit.clone() }));
        }
        if destination.base == Some(Ancestry::Behind) {
            plan = plan.then(Step::FastForward { branch: self.base.to_owned(), commit: commit.clone() });
        }
        plan.steps.extend(destination.pull_request.clone());
        Ok(plan)
    }

    /// The record follows the push, or goes with it, so the `delivered` gate opens only for what has shipped.
    pub fn record(&self, commit: &Commit, evidence: Vec<Evidence>, stamp: &Stamp) -> Plan {
        let campaign = self.position.campaign;
        let plan = Plan::on(campaign, self.warnings.clone());
        if self.is_recorded(commit) && evidence.is_empty() {
            return plan;
        }
        let tip = (commit != self.tip).then(|| self.tip.clone());
        let event = Event::Deliver { commit: commit.clone(), tip, evidence, delivery: self.delivery.clone() };
        let summary = self.words.full_summary();
        plan.keep_text(summary).update(self.position.append(campaign.record(event, stamp)))
    }

    pub fn conflicts_with(&self, onto: &Commit, paths: &[String]) -> Problem {
        self.base_has_moved(onto, &format!("merging it conflicts in {}", some_of(paths)))
    }

    pub fn conflicts_with_pushed(&self, pushed: &Commit, paths: &[String]) -> Problem {
        self.others_have_pushed(pushed, &format!("merging that conflicts in {}", some_of(paths)))
    }

    /// The change cannot do without `dropped`, which the base at `onto` no longer has.
    pub fn builds_on_dropped(&self, dropped: &Commit, onto: &Commit, paths: &[String]) -> Problem {
        let Self { base, position, .. } = self;
        let message = format!(
            "the work builds on {}, which was taken out of {base}, and without it conflicts in {}",
            dropped.short(),
            some_of(paths)
        );
        let reason = format!(
            "Do without what was taken out of {base}: git rebase --onto {} {}",
            onto.as_str(),
            dropped.as_str()
        );
        let reject = Request::Reject(Reject::new(position.id(), &reason));
        let fix = Next::advice(format!(
            "Put it back into {base}, and run the same command again. Or send the work back"
        ));
        Problem::new(Code::ForeignCommits, message, fix.then(reject).by(Who::Person))
    }

    pub fn carries_unpushed(&self, commits: &[String]) -> Problem {
        let Self { base, remote, .. } = self;
        let message =
            format!("this would publish commits of {base} that {remote} lacks: {}", some_of(commits));
        let push = moves::git_in(self.root).args(["push", remote, base]);
        let fix = Next::advice(format!("Push them yourself with `{push}`, or take them off {base}"));
        Problem::new(Code::ForeignCommits, message, fix.then_repeat().by(Who::Person))
    }

    pub fn would_overwrite(&self, folder: &Utf8Path, paths: &[String]) -> Problem {
        let message =
            format!("fast-forwarding {} would overwrite local changes to {}", self.base, some_of(paths));
        let fix = Next::advice(format!("In {folder}, move them aside or commit them")).then_repeat();
        Problem::new(Code::LocalChanges, message, fix.by(Who::Person))
    }

    /// `operation` is git's name for it, such as `rebase`.
    pub fn base_is_in_use(&self, operation: &str) -> Problem {
        let message =
            format!("{} is in the middle of a {operation}, so nothing can land on it yet", self.base);
        let fix = Next::advice(format!("Finish or abort the {operation}")).then_repeat();
        Problem::new(Code::LocalChanges, message, fix.by(Who::Person))
    }

    pub fn submodule_is_unpushed(&self, path: &str, commit: &str) -> Problem {
        let message =
            format!("the change names commit {commit} of the submodule {path}, which only the worktree has");
        let folder = self.position.workdir(self.root).join(path);
        let push = moves::git_in(&folder).args([
            "push",
            "origin",
            &format!("{commit}:refs/heads/{}", self.position.id().branch()),
        ]);
        let fix = Next::advice(format!("Push it, as with `{push}`")).then_repeat();
        Problem::new(Code::SubmoduleUnpushed, message, fix.by(Who::Person))
    }

    /// Gives a verifier's `failure` a fix that sends the campaign back, if the code is at fault.
    pub fn failed_its_test(&self, destination: &Destination, failure: Problem) -> Problem {
        match &destination.onto {
            _ if failure.code != Code::EvidenceFailed || failure.fix.who == Who::Person => failure,
            Some(onto) if self.delivery.mode.merges() => {
                self.base_has_moved(onto, &format!("with it merged, {}", failure.message))
            }
            Some(pushed) => {
                self.others_have_pushed(pushed, &format!("with that merged, {}", failure.message))
            }
            None => failure.fixed_by(self.send_back(None, "It fails its tests.")),
        }
    }

    /// The request that has the code worked on again. `reason` is for a person's rejection.
    fn send_back(&self, merge: Option<&Commit>, reason: &str) -> Next {
        if self.is_merge {
            Request::Reject(Reject { merge: merge.cloned(), ..Reject::new(self.position.id(), reason) })
                .by(Who::Person)
        } else {
            branch::retest(&self.position, merge).by(Who::Agent)
        }
    }

    pub fn is_recorded(&self, commit: &Commit) -> bool {
        self.recorded.is_some_and(|last| last.commit == commit)
    }

    fn base_has_moved(&self, onto: &Commit, consequence: &str) -> Problem {
        let fix = self.send_back(Some(onto), &format!("Merge {}, and fix what that breaks.", self.base));
        Problem::new(Code::BaseMoved, format!("{} has moved, and {consequence}", self.base), fix)
    }

    fn others_have_pushed(&self, pushed: &Commit, consequence: &str) -> Problem {
        let message = format!(
            "someone has pushed to {} on {}, and {consequence}",
            self.position.id().branch(),
            self.remote
        );
        Problem::new(
            Code::BranchDiverged,
            message,
            branch::retest(&self.position, Some(pushed)).by(Who::Agent),
        )
    }

    fn remote_has_diverged(&self) -> Problem {
        let (remote, pushed) = (self.remote, self.pushed_branch().unwrap_or_default());
        let message = format!("{pushed} on {remote} has commits that this delivery lacks");
        let (code, fix) = if self.delivery.mode.merges() {
            (Code::BaseMoved, format!("Bring {pushed} up to date with {remote}"))
        } else {
            (Code::BranchDiverged, format!("See that every address of {remote} has the same {pushed}"))
        };
        Problem::new(code, message, Next::advice(fix).then_repeat().by(Who::Person))
    }

    fn check_grant(&self, shown: &str) -> Option<Problem> {
        if self.grant().digest().is(shown) {
            return None;
        }
        let message = "the commit, the target, the title or the summary is not what you were shown";
        let look_again = Request::Deliver(Deliver::new(self.position.id())).by(Who::Person);
        Some(Problem::new(Code::DigestMismatch, message, look_again))
    }
}

fn check_stage(position: &Position<'_>) -> Result<(), Problem> {
    if position.stage.has(&Gate::Delivered) {
        return Ok(());
    }
    Err(campaigns::not_at(position.campaign, "a stage that delivers", position.context(Who::Agent)))
}

fn protected(branch: String) -> Problem {
    let message = format!("this delivery would push {branch}, which {SECTION}.protected forbids");
    let fix = format!("Choose a mode that leaves it alone, such as: git config {SECTION}.delivery github-pr");
    Problem::new(Code::BranchProtected, message, Next::advice(fix).by(Who::Person))
}

/// `None` if the campaign is done and has no work that the base lacks.
pub fn check_merge<'a>(
    facts: &'a CampaignFacts,
    policy: &'a Policy,
    base: Option<&'a str>,
    words: impl Fn(&Position<'_>) -> Words,
) -> Result<Option<CheckedDelivery<'a>>, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    if facts.campaign.is_done() && facts.unmerged.is_none() {
        let entered = preconditions::require_entered(facts, &mut diagnostics);
        return diagnostics.conclude(entered).map(|_| None);
    }
    let checked = preconditions::require_unmerged(facts, &mut diagnostics).and_then(|position| {
        diagnostics.add_problems(facts.concerns().check_approved(facts.id()));
        Some(CheckedDelivery {
            position,
            tip: diagnostics.check(delivered_commit(&position))?,
            root: &facts.root,
            base: diagnostics
                .check(base.ok_or_else(|| worktree::base_unknown("the audit trail names none")))?,
            remote: policy.remote(),
            draft: false,
            delivery: Delivery { mode: Mode::Local, pending: false, description: None, url: None },
            words: words(&position),
            recorded: None,
            is_merge: true,
            warnings: Vec::new(),
        })
    });
    diagnostics.conclude(checked).map(|(checked, warnings)| Some(CheckedDelivery { warnings, ..checked }))
}

/// The commit that passed every gate, whatever the branch has gained since.
fn delivered_commit<'a>(position: &Position<'a>) -> Result<&'a Commit, Problem> {
    let commit = if position.campaign.is_done() {
        position.trail().last_commit()
    } else {
        position.delivery().filter(|last| !last.delivery.pending).map(|last| last.tip)
    };
    commit.ok_or_else(|| {
        let message =
            format!("{} is at {}, and has no finished work to merge", position.id(), position.stage.name);
        Problem::new(Code::StageMismatch, message, moves::status_of(position.id()))
    })
}

/// The warning of a delivery that leaves the merge to a person.
pub fn base_has_moved(id: &BeadId, base: &str, conflicts: &[String]) -> Problem {
    let consequence = if conflicts.is_empty() {
        "`merge` will test it again".to_owned()
    } else {
        format!("merging it will conflict in {}", some_of(conflicts))
    };
    Problem::new(
        Code::BaseMoved,
        format!("{base} has moved since this work was tested, so {consequence}"),
        moves::merge(id),
    )
}
