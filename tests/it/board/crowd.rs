//! Many campaigns in one repository, each taken to one state.

use crate::scenario::{App, BRIEF, Campaign, PRP, draft};

pub const QUESTION: &str = "How many searches may a user keep?";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Parked,
    NotStarted,
    At(&'static str),
    Paused,
    AwaitsApproval,
    AwaitsAnswer,
    AwaitsGrant,
    Unmerged,
    Merged,
    BriefEdited,
    ClosedByHand,
    /// With a file that only its worktree has.
    Cancelled,
}

impl App {
    pub fn campaign_in(&self, state: State, title: &str) -> Campaign<'_> {
        let brief = format!("working/grills/{}.md", title.to_lowercase().replace(' ', "-"));
        self.write(&brief, draft(title));
        let hand_off =
            |decision| self.producer().ok(&self.handoff(decision, "--create").replace(BRIEF, &brief));
        let campaign = self.campaign(&match state {
            State::Parked => hand_off("park").text("campaign"),
            State::NotStarted => hand_off("continue").text("campaign"),
            _ => self.entered(&brief, ""),
        });
        match state {
            State::Parked | State::NotStarted => {}
            State::At(stage) => campaign.reach(stage),
            State::Paused => drop(self.person().ok(&campaign.line("pause"))),
            State::AwaitsApproval => self.write(campaign.artifact("prp.md"), PRP),
            State::AwaitsAnswer => drop(self.consumer().ok(&campaign.line(&format!("ask -m '{QUESTION}'")))),
            State::AwaitsGrant => {
                campaign.reach("deliver");
                self.publish_to_a_remote();
                self.session("reviewer")
                    .ok(&campaign.line("deliver --title 'Keep searches' --summary 'All of them.'"));
            }
            State::Unmerged | State::Merged => {
                self.policy("delivery", if state == State::Merged { "local" } else { "none" });
                campaign.reach("done");
            }
            State::BriefEdited => self.edit(&brief, "Keep them.", "Keep them all."),
            State::ClosedByHand => self.update(&campaign.id, &["--status=closed"]),
            State::Cancelled => {
                campaign.reach("implement");
                self.write(campaign.workdir().join("notes.txt"), "Mine.");
                self.person().ok(&campaign.line("cancel -m 'Not needed.'"));
            }
        }
        campaign
    }

    fn publish_to_a_remote(&self) {
        let remote = self.scratch.outside().join("remote.git");
        self.sh(&format!(
            "[ -d '{remote}' ] || {{ git init -q --bare '{remote}'; git remote add origin '{remote}'; git push -q origin HEAD; }}"
        ));
        self.policy("delivery", "branch");
    }
}
