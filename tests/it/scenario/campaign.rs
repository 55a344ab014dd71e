//! A campaign in the pipeline, and the work that gets it through the default stages.

use camino::Utf8PathBuf;
use pipeline_transition::workspace::worktree::WorktreeState;
use pipeline_transition::workspace::{Repo, only_copies};
use serde_json::json;

use super::{App, BRIEF, MANIFEST};

pub const PRP: &str = "## Summary\nS.\n## Changes\nC.\n## Validation\nV.\n## Tasks\n- [ ] Do it\n";
pub const REVIEW: &str = "## What changed\nIt.\n## Assumptions\nNone.\n## Needs attention\nNone.\n";

pub struct Campaign<'a> {
    pub app: &'a App,
    pub id: String,
}

impl App {
    pub fn campaign(&self, id: &str) -> Campaign<'_> {
        Campaign { app: self, id: id.to_owned() }
    }

    /// A new campaign, taken as far as that default stage.
    pub fn at(&self, stage: &str) -> Campaign<'_> {
        let campaign = self.campaign(&self.initialized());
        campaign.reach(stage);
        campaign
    }

    /// A new campaign at the first of `stages`, which is the inside of a YAML list.
    pub fn walking(&self, stages: &str) -> Campaign<'_> {
        self.walking_with(stages, "")
    }

    /// `more` goes at the end of the manifest.
    pub fn walking_with(&self, stages: &str, more: &str) -> Campaign<'_> {
        self.commit_manifest(&format!("entry_stage: create-prp\nstages: [{stages}]\n{more}"));
        self.campaign(&self.initialized())
    }

    pub fn commit_manifest(&self, text: &str) {
        self.write(MANIFEST, text);
        self.git(&["add", MANIFEST]);
        self.git(&["commit", "-qm", "Set the stages"]);
    }

    /// With only the keys that the shell script wrote.
    pub fn initialized_by_the_script(&self) -> String {
        let metadata = json!({
            "grill_brief": BRIEF, "grill.session_id": 7, "pipeline.stage": "create-prp",
            "pipeline.entry_artifact": BRIEF, "pipeline.brief_status": "approved",
        });
        self.edit(BRIEF, "draft", "approved");
        self.bead(
            "Old",
            &["--type=epic", &format!("--parent={}", self.epic), &format!("--metadata={metadata}")],
        )
    }

    pub fn policy(&self, key: &str, value: &str) {
        self.git(&["config", &format!("pipeline-transition.{key}"), value]);
    }
}

impl Campaign<'_> {
    /// A command line for this campaign.
    pub fn line(&self, command: &str) -> String {
        format!("{command} --campaign {}", self.id)
    }

    pub fn advance(&self, from: &str) -> String {
        self.line(&format!("advance --from {from}"))
    }

    pub fn artifact(&self, name: &str) -> String {
        format!("working/campaigns/{}/{name}", self.id)
    }

    pub fn workdir(&self) -> Utf8PathBuf {
        self.app.root().join(".worktrees").join(&self.id)
    }

    #[track_caller]
    pub fn in_worktree(&self, script: &str) -> String {
        self.app.sh(&format!("cd '{}'; {script}", self.workdir()))
    }

    /// What `git status` does not show, and removing the worktree would lose.
    pub fn only_copies(&self) -> Vec<String> {
        let (repo, id) = (Repo::discover(self.app.root()).unwrap(), self.id.parse().unwrap());
        let Ok(WorktreeState::Present(checkout)) = repo.worktree(&id).state() else { panic!("no worktree") };
        only_copies::find(&repo, &id, &checkout).unwrap()
    }

    /// Commits a change to `file` in the worktree, and returns the commit.
    pub fn commit(&self, file: &str) -> String {
        self.in_worktree(&format!("mkdir -p $(dirname {file}); echo more >>{file}; git add -f {file}; git commit -qm Work; git rev-parse HEAD"))
    }

    /// Writes a verdict for the present visit, and returns the `advance` that gives it.
    pub fn verdict(&self, stage: &str, verdict: &str) -> String {
        let visit = &self.app.person().ok(&self.line("context"))["visit"];
        let finding = json!({"severity": "high", "claim": "It forgets", "evidence": "Reload the page", "reproduced": true});
        let findings = if verdict == "approved" { vec![] } else { vec![finding] };
        let file = self.app.scratch.outside().join("verdict.json");
        self.app.write(&file, json!({"visit": visit, "verdict": verdict, "findings": findings}).to_string());
        format!("{} --verdict {file}", self.advance(stage))
    }

    /// From `create-prp` to that default stage, by the shortest way.
    pub fn reach(&self, target: &str) {
        let stages = ["create-prp", "implement", "review", "deliver", "done"];
        assert!(stages.contains(&target));
        stages.into_iter().take_while(|stage| *stage != target).for_each(|stage| self.finish(stage));
    }

    /// Does a default stage's work, and leaves it.
    pub fn finish(&self, stage: &str) {
        let app = self.app;
        match stage {
            "create-prp" => {
                app.write(self.artifact("prp.md"), PRP);
                app.person().ok(&self.line("approve --stage create-prp"));
                app.consumer().ok(&self.advance(stage));
            }
            "implement" => {
                self.commit("search.txt");
                app.session("builder").ok(&self.advance(stage));
            }
            "review" => {
                // A review must differ from the one before it.
                let round = app.person().ok(&self.line("context"))["visit"].clone();
                app.write(self.artifact("review.md"), format!("{REVIEW}\nAs of visit {round}.\n"));
                app.session("reviewer").ok(&self.verdict(stage, "approved"));
            }
            _ => {
                app.session("reviewer").ok(&self.line("deliver"));
                app.session("reviewer").ok(&self.advance(stage));
            }
        }
    }
}
