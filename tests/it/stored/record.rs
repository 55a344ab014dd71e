//! Makes fixtures with the binary that `RELEASE` names. It never replaces one.
//!
//! `RELEASE=/path/to/binary cargo test --test it stored::record::format_2 -- --ignored`

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use serde_json::json;
use xtask::Rig;

use super::fixture::{CAMPAIGN, Fixture, PARENT};
use crate::scenario::{App, BRIEF, Campaign, MANIFEST, PRP, REVIEW, Reply};

#[test]
#[ignore = "makes fixtures"]
fn format_1() {
    let app = repository();
    let it = Release { campaign: app.campaign(CAMPAIGN), format: 1 };
    it.hand_off();
    it.freeze("waiting");
    it.agent("consumer", "init");
    it.freeze("create-prp");
    it.approve(PRP);
    it.freeze("approved");
    it.agent("consumer", "advance --from create-prp");
    it.freeze("implement");
    it.implement();
    it.freeze("review");
    it.review("changes_requested");
    it.freeze("sent-back");
    it.implement();
    it.freeze("second-review");
    it.review("approved");
    it.freeze("deliver");
    it.agent("reviewer", "deliver");
    it.freeze("pending");
    it.person("deliver --allow-publish");
    it.freeze("delivered");
    it.agent("reviewer", "advance --from deliver");
    it.freeze("done");
}

#[test]
#[ignore = "makes fixtures"]
fn format_2() {
    let app = repository();
    let it = Release { campaign: app.campaign(CAMPAIGN), format: 2 };
    it.hand_off();
    it.agent("consumer", "init");
    it.agent("consumer", "ask -m 'How many?'");
    it.person("answer -m Ten");
    it.person("pause");
    it.person("resume -m 'Keep it small'");

    app.sh(&format!("mv {BRIEF} working/grills/moved.md"));
    it.person("repair relink --brief working/grills/moved.md");
    app.edit("working/grills/moved.md", "Keep them.", "Keep ten.");
    it.person("repair reapprove --reason narrowed");
    it.person(&format!("repair reparent --parent {}", app.bead("Other", &["--type=epic", "--id=app-0"])));
    app.update(CAMPAIGN, &["--status=closed"]);
    it.person("repair reopen");
    app.update(CAMPAIGN, &["--set-metadata=pipeline.audit.0004=garbled"]);
    it.person("repair resync --reason garbled");
    it.person("pause");
    it.person("resume");
    app.write(MANIFEST, include_str!("../../../manifests/pipeline.yaml").replace("rounds: 3", "rounds: 0"));
    it.person("repair repin");

    it.approve(PRP);
    it.person(&format!("reject -m '{}'", "Think again. ".repeat(40)));
    it.approve(&format!("{PRP}- [ ] Do more\n"));
    it.agent("consumer", "advance --from create-prp");
    it.implement();
    it.person("approve --extra-round");
    it.review("changes_requested");
    it.implement();
    it.review("approved");
    it.move_the_base("one.txt");
    it.agent("reviewer", "advance --from deliver --rework");
    app.git(&["-C", it.campaign.workdir().as_str(), "merge", "--no-edit", "main"]);
    it.implement();
    it.review("approved");
    it.move_the_base("two.txt");
    it.agent("reviewer", "deliver");
    it.person("deliver --allow-publish");
    it.freeze("delivered");
    it.person("cancel -m 'Not needed'");
    it.freeze("withdrawn");
}

#[test]
#[ignore = "makes fixtures"]
fn format_2_by_run() {
    let app = repository();
    let it = Release { campaign: app.campaign(CAMPAIGN), format: 2 };
    it.hand_off();
    app.policy("command.idle", "true");
    app.policy("agent", "idle");
    it.command().args(["run", CAMPAIGN]).output().unwrap();
    it.freeze("stopped");
}

#[test]
#[ignore = "makes fixtures"]
fn format_2_with_long_texts() {
    let app = repository();
    let it = Release { campaign: app.campaign(CAMPAIGN), format: 2 };
    let long = |words: &str| format!("-m '{}'", words.repeat(40));
    it.hand_off();
    it.freeze("waiting");
    it.agent("consumer", "init");
    it.agent("consumer", &format!("ask {}", long("How many, then? ")));
    it.person(&format!("answer {}", long("Ten at the most. ")));
    it.freeze("create-prp");
    it.approve(PRP);
    it.person(&format!("reject {}", long("Think again. ")));
    it.approve(&format!("{PRP}- [ ] Do more\n"));
    it.freeze("approved");
    it.agent("consumer", "advance --from create-prp");
    it.person("pause");
    it.person(&format!("resume {}", long("Keep it small. ")));
    it.freeze("implement");
    it.implement();
    it.freeze("review");
    it.review("changes_requested");
    it.freeze("sent-back");
    it.implement();
    it.freeze("second-review");
    it.review("approved");
    it.freeze("deliver");
    it.agent("reviewer", "deliver");
    it.freeze("pending");
    it.person("deliver --allow-publish --finish");
    it.freeze("done");
}

/// Its history has nothing of the tracker's, and its ids are always the same.
fn repository() -> App {
    let app = App::furnished(Rig::shared().scratch().unwrap());
    app.bead("Search", &["--type=epic", "--id", PARENT]);
    app.sh("git update-ref -d HEAD; git read-tree --empty; git add README.md manifests; git commit -qm Start
            git clone -q --bare . ../origin.git; git remote add origin ../origin.git");
    app.policy("delivery", "push");
    app
}

struct Release<'a> {
    campaign: Campaign<'a>,
    format: u32,
}

impl Release<'_> {
    fn freeze(&self, name: &str) {
        let path = Fixture::path(&format!("format-{}/{name}", self.format));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let text = serde_json::to_string_pretty(&Fixture::of(&self.campaign)).unwrap();
        writeln!(File::create_new(path).unwrap(), "{text}").unwrap();
    }

    fn hand_off(&self) {
        self.run(
            Some("producer"),
            &format!("handoff --decision continue --brief {BRIEF} --parent {PARENT} --create"),
        );
    }

    fn approve(&self, plan: &str) {
        self.campaign.app.write(self.campaign.artifact("prp.md"), plan);
        self.person("approve --stage create-prp");
    }

    fn implement(&self) {
        self.campaign.commit("search.txt");
        self.agent("builder", "advance --from implement");
    }

    fn review(&self, verdict: &str) {
        let (app, visit) = (self.campaign.app, &self.person("context")["visit"]);
        app.write(self.campaign.artifact("review.md"), format!("{REVIEW}Visit {visit}.\n"));
        let finding = json!({"severity": "low", "claim": "It is slow", "evidence": "I timed it"});
        app.write(
            "../verdict.json",
            json!({"visit": visit, "verdict": verdict, "findings": [finding]}).to_string(),
        );
        self.agent("reviewer", "advance --from review --verdict ../verdict.json");
    }

    fn move_the_base(&self, file: &str) {
        self.campaign
            .app
            .sh(&format!("echo more >{file}; git add {file}; git commit -qm Other; git push -q origin main"));
    }

    fn agent(&self, session: &str, command: &str) -> Reply {
        self.run(Some(session), &self.campaign.line(command))
    }

    fn person(&self, command: &str) -> Reply {
        self.run(None, &self.campaign.line(command))
    }

    fn command(&self) -> Command {
        self.campaign.app.scratch.command(std::env::var("RELEASE").expect("set RELEASE"))
    }

    fn run(&self, session: Option<&str>, line: &str) -> Reply {
        let mut command = self.command();
        command.args(shlex::split(line).unwrap()).arg("--json");
        command.envs(session.map(|id| ("CLAUDE_CODE_SESSION_ID", id)));
        let reply = Reply::new(line, &command.output().unwrap());
        assert_eq!(reply.exit, 0, "{reply}");
        reply
    }
}
