//! The skills, followed to the letter: their own commands and templates, each through the guard.

use std::collections::{BTreeMap, BTreeSet};

use pipeline_transition::harness::SKILLS;

use crate::guard::{Harness, PASS};
use crate::scenario::App;

/// The contents of each fenced block in `language`.
fn fenced<'a>(skill: &str, language: &str) -> Vec<&'a str> {
    let text = SKILLS.iter().find(|it| it.name == skill).unwrap().text;
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

fn command_lines(skill: &str) -> impl Iterator<Item = &'static str> {
    fenced(skill, "sh").into_iter().flat_map(str::lines).map(str::trim).filter(|line| !line.is_empty())
}

/// A model with nothing but the skills.
struct Reader<'a> {
    app: &'a App,
    skill: &'static str,
    session: String,
    /// What the words in capitals stand for.
    words: BTreeMap<&'static str, String>,
    unrun: BTreeSet<(&'static str, &'static str)>,
}

impl Reader<'_> {
    /// `/clear`, and then the skill.
    fn begin(&mut self, skill: &'static str) {
        (self.skill, self.session) = (skill, format!("{}+", self.session));
        Harness::new(self.app, &self.session).started("clear");
    }

    fn learn(&mut self, word: &'static str, value: &str) {
        self.words.insert(word, value.to_owned());
    }

    fn fill(&self, text: &str) -> String {
        self.words.iter().fold(text.to_owned(), |text, (word, value)| text.replace(word, value))
    }

    /// The skill's one command line that matches `pattern`, filled in and allowed by the guard.
    #[track_caller]
    fn line(&mut self, pattern: &str) -> String {
        let pattern = glob::Pattern::new(&format!("*{pattern}")).unwrap();
        let [line] = command_lines(self.skill).filter(|line| pattern.matches(line)).collect::<Vec<_>>()[..]
        else {
            panic!("expected one line in {} to match {pattern}", self.skill)
        };
        self.unrun.remove(&(self.skill, line));
        let line = self.fill(line);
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
        self.app.write(self.fill(path), self.fill(fenced(self.skill, language)[0]));
    }

    fn interview(&mut self, slug: &str) {
        self.learn("BRIEF", &format!("working/grills/{slug}.md"));
        self.learn("FEATURE", &format!("Fix #1: {slug}"));
        self.write("markdown", "BRIEF");
        assert_eq!(self.run("lint BRIEF")["warnings"], serde_json::json!([]));
        self.run("discover *");
    }

    fn implement(&mut self, change: &str) {
        self.begin("resume-campaign");
        self.learn("STAGE", "implement");
        let workdir = self.run("context *")["workdir"].as_str().unwrap().to_owned();
        self.app.sh(&format!("cd '{workdir}'; echo {change} >code; git add code; git commit -qm {change}"));
        assert_eq!(self.run("--from STAGE")["stage"], "review");
    }
}

#[test]
fn each_skill_has_the_frontmatter_that_harnesses_need() {
    for skill in SKILLS {
        let frontmatter = skill.text.strip_prefix("---\n").unwrap().split("\n---\n").next().unwrap();
        let fields: BTreeMap<String, String> = serde_saphyr::from_str(frontmatter).unwrap();
        assert_eq!(fields.keys().collect::<Vec<_>>(), ["description", "name"]);
        assert_eq!(fields["name"], skill.name);
        assert!((1..=1024).contains(&fields["description"].len()));
        assert!(!skill.text.contains('$'), "Claude Code would substitute it, and Codex would not");
    }
}

#[test]
fn their_commands_take_an_idea_to_done() {
    let app = App::new();
    app.sh("rm -r manifests working");
    app.person().ok("setup");
    let unrun =
        SKILLS.iter().flat_map(|skill| command_lines(skill.name).map(|line| (skill.name, line))).collect();
    let words = [("YYYY-MM-DD", "2027-01-02"), ("TITLE", "Search"), ("SUMMARY", "Keeps searches.")];
    let words = words.map(|(word, value)| (word, value.to_owned())).into();
    let mut model = Reader { app: &app, skill: "", session: "s".to_owned(), words, unrun };

    model.begin("grill-me");
    let epic = app.person().follow(&(model.line("bd create *") + " --silent"));
    model.learn("EPIC", epic.trim());
    model.interview("dropped");
    model.run("abandon *");
    model.interview("parked");
    model.run("park *--create");
    model.interview("search");
    let id = model.run("continue *--create")["campaign"].as_str().unwrap().to_owned();
    model.learn("CAMPAIGN", &id);
    assert_eq!(model.run("park *CAMPAIGN")["status"], "deferred");
    model.run("status");
    assert_eq!(model.run("continue *CAMPAIGN")["who"], "fresh-session");

    model.begin("create-prp");
    model.run("status");
    model.run("init *");
    assert_eq!(model.run("entry-context *")["blocks"].as_object().unwrap().len(), 4);
    model.run(" context *");
    model.write("markdown", "working/campaigns/CAMPAIGN/prp.md");
    let advance = model.line("advance *").replace("pipeline-transition ", "");
    app.person().follow(
        app.session(&model.session).refused(&advance, &["approval-required"]).fix("approval-required"),
    );
    assert_eq!(model.run("advance *")["stage"], "implement");

    model.implement("first");
    model.begin("resume-campaign");
    model.run("status");
    model.learn("STAGE", "review");
    app.sh(&format!("cd .worktrees/{id}; echo late >code; git commit -qam late"));
    assert_eq!(model.run("--rework")["stage"], "implement");
    model.implement("second");

    model.begin("resume-campaign");
    model.learn("STAGE", "review");
    let visit = model.run("context *")["visit"].to_string();
    model.learn("VISIT", &visit);
    model.learn("VERDICT", &format!("working/campaigns/{id}/verdict.json"));
    model.write("json", "VERDICT");
    let review = "## What changed\nAll.\n## Assumptions\nNone.\n## Needs attention\nNone.\n";
    app.write(format!("working/campaigns/{id}/review.md"), review);
    assert_eq!(model.run("--verdict VERDICT")["stage"], "deliver");
    model.learn("STAGE", "deliver");
    model.run("deliver *");
    assert_eq!(model.run("--from STAGE")["stage"], "done");
    assert_eq!(model.unrun, BTreeSet::new());
}
