//! The skills, followed to the letter: their own commands and templates, each through the guard.

use std::collections::{BTreeMap, BTreeSet};

use pipeline_transition::harness::SKILLS;

use crate::guard::{Harness, PASS};
use crate::scenario::{App, REVIEW, Words, command_line, command_lines, template};

fn text(skill: &str) -> &'static str {
    SKILLS.iter().find(|it| it.name == skill).unwrap().text
}

/// A model with nothing but the skills.
struct Reader<'a> {
    app: &'a App,
    skill: &'static str,
    session: String,
    words: Words,
    unrun: BTreeSet<(&'static str, &'static str)>,
}

impl Reader<'_> {
    /// `/clear`, and then the skill.
    fn begin(&mut self, skill: &'static str) {
        (self.skill, self.session) = (skill, format!("{}+", self.session));
        Harness::new(self.app, &self.session).started("clear");
    }

    /// The skill's one command line that ends with `pattern`, filled in and allowed by the guard.
    #[track_caller]
    fn line(&mut self, pattern: &str) -> String {
        let line = command_line(text(self.skill), pattern);
        self.unrun.remove(&(self.skill, line));
        let line = self.words.fill(line);
        assert_eq!(Harness::new(self.app, &self.session).bash(&line).code, PASS, "{line}");
        line
    }

    #[track_caller]
    fn run(&mut self, pattern: &str) -> serde_json::Value {
        let line = self.line(pattern) + " --json";
        serde_json::from_str(&self.app.session(&self.session).follow(&line)).unwrap()
    }

    /// Writes the skill's template.
    fn write(&self, language: &str, path: &str) {
        self.app.write(self.words.fill(path), self.words.fill(template(text(self.skill), language)));
    }

    fn interview(&mut self, slug: &str) {
        let root = self.app.person().follow(&self.line("--show-toplevel"));
        self.words.learn("ROOT", root.trim());
        self.words.learn("BRIEF", &format!("{}/working/grills/{slug}.md", root.trim()));
        self.words.learn("FEATURE", &format!("Fix #1: {slug}"));
        self.write("markdown", "BRIEF");
        assert_eq!(self.run("lint BRIEF")["warnings"], serde_json::json!([]));
        self.run("discover *");
    }

    fn implement(&mut self, change: &str) {
        self.words.learn("STAGE", "implement");
        let workdir = self.run("context --campaign CAMPAIGN")["workdir"].as_str().unwrap().to_owned();
        self.words.learn("WORKDIR", &workdir);
        let enter = self.line("cd WORKDIR");
        self.app.sh(&format!("{enter}; echo {change} >code; git add code; git commit -qm {change}"));
        assert_eq!(self.run("STAGE --context")["stage"], "review");
    }

    /// Stores a question, which the person then answers.
    fn ask(&mut self) {
        assert_eq!(self.run("'QUESTION'")["who"], "person");
        self.app.person().ok(&self.words.fill("answer CAMPAIGN -m Green"));
    }
}

fn frontmatter(skill: &str) -> BTreeMap<String, String> {
    serde_saphyr::from_str(text(skill).strip_prefix("---\n").unwrap().split("\n---\n").next().unwrap())
        .unwrap()
}

#[test]
fn each_skill_has_the_frontmatter_that_harnesses_need() {
    for skill in SKILLS {
        let fields = frontmatter(skill.name);
        assert_eq!(fields.keys().collect::<Vec<_>>(), ["allowed-tools", "description", "name"]);
        assert_eq!(fields["name"], skill.name);
        assert!((1..=1024).contains(&fields["description"].len()));
        assert!(!skill.text.contains('$'), "Claude Code would substitute it, and Codex would not");
    }
}

#[test]
fn each_skill_allows_exactly_the_commands_of_ours_that_it_gives() {
    for skill in SKILLS {
        let given: BTreeSet<_> = command_lines(skill.text)
            .filter_map(|line| line.strip_prefix("pipeline-transition ")?.split(' ').next())
            .map(|command| format!("Bash(pipeline-transition {command} *)"))
            .collect();
        let allowed = &frontmatter(skill.name)["allowed-tools"];
        assert_eq!(given, allowed.split_inclusive(')').map(|rule| rule.trim().to_owned()).collect());
    }
}

#[test]
fn every_option_that_grill_me_offers_is_accepted() {
    let app = App::new();
    let other = app.bead("Other", &["--type=epic"]);
    let options = Vec::from_iter(
        text("grill-me").split('`').filter(|code| code.starts_with("--") && !code.contains('\n')),
    );
    assert_eq!(options.len(), 6, "{options:?}");
    for option in options {
        let flags = format!("--create --dry-run {}", option.replace("OTHER", &other));
        app.producer().ok(&app.handoff("continue", &flags));
    }
}

#[test]
fn their_commands_take_an_idea_to_done() {
    let app = App::new();
    app.sh("rm -r manifests working");
    app.person().ok("setup");
    app.sh("git add --all; git commit -qm 'Set up the pipeline'");
    let unrun =
        SKILLS.iter().flat_map(|skill| command_lines(skill.text).map(|line| (skill.name, line))).collect();
    let mut model = Reader { app: &app, skill: "", session: "s".to_owned(), words: Words::new(), unrun };

    model.begin("grill-me");
    let epic = app.person().follow(&(model.line("bd create *") + " --silent"));
    model.words.learn("EPIC", epic.trim());
    model.interview("dropped");
    model.run("abandon *");
    model.interview("parked");
    model.run("park *--create");
    model.interview("search");
    let id = model.run("continue *--create")["campaign"].as_str().unwrap().to_owned();
    model.words.learn("CAMPAIGN", &id);
    assert_eq!(model.run("park *CAMPAIGN")["status"], "deferred");
    model.run("status");
    assert_eq!(model.run("continue *CAMPAIGN")["who"], "fresh-session");

    model.begin("create-prp");
    model.run("status");
    model.run("init *");
    assert_eq!(model.run("entry-context *")["blocks"].as_object().unwrap().len(), 4);
    model.ask();
    model.run(" context *");
    model.write("markdown", "working/campaigns/CAMPAIGN/prp.md");
    let advance = model.line("advance *").replace("pipeline-transition ", "");
    app.person().follow(
        app.session(&model.session).refused(&advance, &["approval-required"]).fix("approval-required"),
    );

    model.begin("resume-campaign");
    model.words.learn("STAGE", "create-prp");
    assert_eq!(model.run("STAGE --context")["stage"], "implement");
    model.ask();
    model.implement("first");

    model.begin("resume-campaign");
    model.run("status");
    model.words.learn("STAGE", "review");
    app.sh(&format!("cd .worktrees/{id}; echo late >code; git commit -qam late"));
    assert_eq!(model.run("--rework")["stage"], "implement");
    model.begin("resume-campaign");
    model.implement("second");

    model.begin("resume-campaign");
    model.words.learn("STAGE", "review");
    let visit = model.run("context --campaign CAMPAIGN")["visit"].to_string();
    model.words.learn("VISIT", &visit);
    model.words.learn("VERDICT", &format!("working/campaigns/{id}/verdict.json"));
    model.write("json", "VERDICT");
    app.write(format!("working/campaigns/{id}/review.md"), REVIEW);
    assert_eq!(model.run("--verdict VERDICT")["stage"], "deliver");
    app.person().follow(&model.line("cd ROOT"));
    assert_eq!(model.run("--finish")["stage"], "done");
    assert_eq!(model.unrun, BTreeSet::new());
}
