//! The real side: the model's actions as command lines, files and beads.

use std::fs;

use pipeline_transition::model::campaign::{Bead, BeadStatus, Change, EPIC};
use pipeline_transition::model::id::BeadId;
use tempfile::NamedTempFile;

use super::action::{Command, Edit, NEW_WORDS, PARENTS, PATHS, Request, Touch, Verb, Way};
use super::model::{Brief, Content, Delivery, Model, Move};
use crate::lab::{Call, Lab};
use crate::memory::Store;
use crate::scenario::MANIFEST;

const PARENT: &str = "Parent";
pub const CHILD: &str = "Child";
/// A key that is not ours.
pub const FOREIGN_KEY: &str = "owner";

/// Each campaign has a file of code, which holds its revision and whether it passes.
const VERIFIER: &str = "for file in *.code; do read -r revision result <$file; \
                        [ $result = passes ] && [ ! -e $revision.forbidden ] || exit 1; done";

pub struct Scene {
    pub lab: Lab,
    pub parents: [BeadId; PARENTS],
    /// The epic that `--after` names.
    blocker: BeadId,
    verdict: NamedTempFile,
    /// The verifier's own log of the commits that it has passed.
    passed: NamedTempFile,
}

impl Scene {
    pub fn new(model: &Model) -> Self {
        let (lab, passed) = (Lab::new(), NamedTempFile::new().unwrap());
        if let Some(delivery) = model.delivery {
            lab.start_git();
            lab.add_remote();
            lab.set_policy("delivery", &delivery.to_string());
            lab.set_policy("sandbox.write", passed.path().to_str().unwrap());
            lab.set_policy(
                "verifier.test",
                &format!("{VERIFIER}; git rev-parse HEAD: >>'{}'", passed.path().display()),
            );
        }
        lab.write(MANIFEST, &manifest(model));
        let parents = std::array::from_fn(|_| lab.tracker.add(PARENT, EPIC, None));
        let blocker = lab.tracker.add(PARENT, EPIC, None);
        Self { lab, parents, blocker, verdict: NamedTempFile::new().unwrap(), passed }
    }

    pub fn passed_commits(&self) -> String {
        fs::read_to_string(&self.passed).unwrap()
    }

    /// `step` makes each reason a new one.
    pub fn call(&self, command: Command, model: &Model, beads: &Store, step: u64) -> Call {
        let id = |campaign: usize| &campaigns(beads)[campaign].id;
        let line = match command.verb {
            Verb::New { plan, parent, waits } => format!(
                "new '{NEW_WORDS}' --parent {}{}{}",
                self.parents[parent],
                if plan { " --plan" } else { "" },
                if waits { format!(" --after {}", self.blocker) } else { String::new() }
            ),
            Verb::Handoff { park, brief, parent, reuse, waits } => format!(
                "handoff --decision {} --brief {brief} --parent {} {}{}",
                if park { "park" } else { "continue" },
                self.parents[parent],
                reuse.map_or("--create".to_owned(), |campaign| format!("--campaign {}", id(campaign))),
                if waits { format!(" --after {}", self.blocker) } else { String::new() }
            ),
            Verb::Abandon(brief) => format!("handoff --decision abandon --brief {brief}"),
            Verb::Archive(brief) => format!("repair archive --brief {brief}"),
            Verb::Redraft(brief) => format!("repair redraft --brief {brief}"),
            Verb::On(campaign, request) => {
                let visit = model.campaigns[campaign].run.as_ref().map_or(1, |run| run.visit);
                format!("{} --campaign {}", self.words(request, model, visit, step), id(campaign))
            }
        };
        match (command.verb, command.by) {
            // An agent may store only a committed walk, and most episodes have no git to commit it to.
            (Verb::On(_, Request::Init), Some(session)) => {
                Call::by_person(format!("{line} --session-id {session}"))
            }
            (_, session) => Call { session: session.map(str::to_owned), line },
        }
    }

    fn words(&self, request: Request, model: &Model, visit: usize, step: u64) -> String {
        let name: &str = request.into();
        match request {
            Request::Deliver { finish } => {
                let grant = if model.delivery == Some(Delivery::Push) { " --allow-publish" } else { "" };
                format!("{name}{grant}{}", if finish { " --finish" } else { "" })
            }
            Request::Init | Request::Merge | Request::Pause | Request::Resume { with_a_note: false } => {
                name.to_owned()
            }
            Request::Reject { to_the_plan: true } => format!("{name} -m {step} --to create-prp"),
            Request::Reject { .. }
            | Request::Ask
            | Request::Answer
            | Request::Resume { .. }
            | Request::Cancel => {
                format!("{name} -m {step}")
            }
            Request::EntryContext(brief) => format!("{name} --brief {brief}"),
            Request::Reopen | Request::Repin | Request::Restore => format!("repair {name}"),
            Request::Withdraw | Request::Reapprove | Request::Resync => {
                format!("repair {name} --reason {step}")
            }
            Request::Relink(brief) => format!("repair {name} --brief {brief}"),
            Request::Reparent(parent) => format!("repair {name} --parent {}", self.parents[parent]),
            Request::Approve => "approve --stage create-prp".to_owned(),
            Request::AsIs => "approve --as-is".to_owned(),
            Request::ExtraRound => "approve --stage review --extra-round".to_owned(),
            Request::Advance(from, Way::Forward) => format!("advance --from {from}"),
            Request::Advance(from, Way::Retest) => format!("advance --from {from} --rework"),
            Request::Advance(from, Way::Verdict { approves, is_stale }) => {
                let verdict = serde_json::json!({
                    "visit": visit - usize::from(is_stale),
                    "verdict": if approves { "approved" } else { "changes_requested" },
                    "findings": [{"severity": "low", "claim": "It is slow", "evidence": "I timed it"}],
                });
                fs::write(&self.verdict, verdict.to_string()).unwrap();
                format!("advance --from {from} --verdict '{}'", self.verdict.path().display())
            }
        }
    }

    /// Makes an edit that the model has taken, and that has led to `model`.
    pub fn edit(&self, edit: Edit, model: &Model, beads: &Store, step: u64) {
        let Lab { root, tracker, .. } = &self.lab;
        match edit {
            Edit::FileAnIdea { parent } => {
                let id = tracker.add("An idea", "task", parent.map(|parent| &self.parents[parent]));
                self.change(&id, Change::default().set(FOREIGN_KEY, "someone else"));
            }
            Edit::FlipParent(parent) => self.set_closed(&self.parents[parent], model.closed_parents[parent]),
            Edit::FlipBlocker => self.set_closed(&self.blocker, model.is_blocker_closed),
            Edit::SetMaxRounds(_) => self.lab.write(MANIFEST, &manifest(model)),
            Edit::On(campaign, touch) => {
                let code = model.campaigns[campaign].run.as_ref().and_then(|run| run.tip.code_revision());
                self.touch(&campaigns(beads)[campaign].id, touch, beads, code, step);
            }
            Edit::WriteBrief(_)
            | Edit::Revise { .. }
            | Edit::FlipStatus(_)
            | Edit::MoveBrief(..)
            | Edit::DeleteBrief(_) => {
                for path in PATHS {
                    match model.briefs.get(path) {
                        Some(brief) => self.lab.write(path, &text(*brief)),
                        None => drop(fs::remove_file(root.join(path))),
                    }
                }
            }
        }
    }

    /// `code` is the revision that the campaign's branch has afterwards.
    fn touch(&self, id: &BeadId, touch: Touch, beads: &Store, code: Option<u64>, step: u64) {
        let (worktree, file) = (id.worktree(), code_file(id));
        let commit = |checkout: &str, file: &str, passes: bool| {
            self.lab.commit(checkout, file, &format!("{step} {}\n", if passes { "passes" } else { "fails" }));
        };
        let close = Change::default().status(BeadStatus::Closed);
        match touch {
            Touch::WritePlan => {
                self.lab.write(id.folder().join("prp.md"), &format!("## Tasks\n\nPlan {step}.\n"))
            }
            Touch::Commit { passes } => commit(worktree.as_str(), &file, passes),
            Touch::MoveBase(how) => {
                let file = match how {
                    Move::Harmless => "other.txt".to_owned(),
                    Move::FailsTheCode => format!("{}.forbidden", code.unwrap()),
                    Move::Conflicts => file,
                };
                commit(".", &file, true);
                self.lab.git(&["push", "origin", "main"]);
            }
            Touch::MergeBase => {
                self.lab.git(&["-C", worktree.as_str(), "merge", "--no-edit", "-Xours", "main"]);
                if code == Some(step) {
                    commit(worktree.as_str(), &file, true);
                }
            }
            Touch::AddChild => drop(self.lab.tracker.add(CHILD, "task", Some(id))),
            Touch::CloseChildren => {
                let children = beads.values().filter(|bead| bead.parent_id() == Some(id));
                children.for_each(|child| self.change(&child.id, close.clone()));
            }
            Touch::Claim => self.change(id, Change::default().status(BeadStatus::InProgress)),
            Touch::Close => self.change(id, close),
            Touch::ForgeStage => self.change(id, Change::default().set("pipeline.stage", "done")),
        }
    }

    fn set_closed(&self, id: &BeadId, is_closed: bool) {
        self.change(
            id,
            Change::default().status(if is_closed { BeadStatus::Closed } else { BeadStatus::Open }),
        );
    }

    fn change(&self, id: &BeadId, change: Change) {
        self.lab.tracker.edit(id, |bead| bead.apply(&change));
    }
}

pub fn code_file(id: &BeadId) -> String {
    format!("{id}.code")
}

/// In the model's order.
pub fn campaigns(beads: &Store) -> Vec<&Bead> {
    let mut campaigns: Vec<_> =
        beads.values().filter(|bead| ![PARENT, CHILD].contains(&bead.title.as_str())).collect();
    campaigns.sort_by_key(|bead| &bead.created_at);
    campaigns
}

pub fn text(Brief { content, is_approved }: Brief) -> String {
    let (feature, status) = (content.feature, if is_approved { "approved" } else { "draft" });
    if content == Content::NEW {
        return format!(
            "---\nfeature: \"{NEW_WORDS}\"\ndate: {}\nstatus: {status}\nsource: pipeline-transition new\n---\n\n\
             ## Problem\n\n{NEW_WORDS}\n",
            jiff::ZonedDateTime::now().date()
        );
    }
    format!(
        "---\nfeature: Feature {feature}\ndate: 2027-01-02\nstatus: {status}\nsource: an interview\n---\n\
         Revision {}.\n## Problem\n{}\n",
        content.revision,
        if content.is_complete { "It is stated." } else { "" },
    )
}

fn manifest(model: &Model) -> String {
    let (worktree, evidence, deliver) = match model.has_git() {
        true => (true, ", evidence: test", "  - { name: deliver, gates: [delivered] }\n"),
        false => (false, "", ""),
    };
    format!(
        "entry_stage: create-prp
brief: {{ blocks: [Problem] }}
stages:
  - {{ name: create-prp, artifact: prp.md, gates: [sections: [Tasks], approval] }}
  - {{ name: implement, fresh_session: true, worktree: {worktree}, gates: [children_closed{evidence}] }}
  - {{ name: review, fresh_session: true, gates: [verdict], rework: {{ to: implement, max_rounds: {} }} }}
{deliver}",
        model.max_rounds
    )
}
