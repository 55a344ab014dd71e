//! The skills, as each harness shows them to the model, followed to the letter.

use std::ops::{Deref, DerefMut};

use xtask::harnesses::Harness;

use crate::project::{CODEX_SANDBOX, History, Project, in_each_harness};
use crate::scenario::{REVIEW, Words, command_line, template};
use crate::session::Session;

in_each_harness!(they_take_an_idea_to_done, an_interview_in_a_subfolder_writes_its_brief_from_the_root);

const OURS: &str = "pipeline-transition ";

/// A session whose model knows only the skill that it was shown and what its commands printed.
struct Reader<'a> {
    session: Session<'a>,
    skill: String,
    words: Words,
    our_commands: usize,
}

/// What some sessions cost.
#[derive(Debug, Default)]
struct Cost {
    our_commands: usize,
    permissions: Vec<String>,
}

impl<'a> Reader<'a> {
    fn new(session: Session<'a>) -> Self {
        let shown =
            session.request.messages.iter().find(|message| message.text.contains("Words in capitals"));
        let skill = shown.expect("the harness did not load the skill").text.clone();
        Self { session, skill, words: Words::new(), our_commands: 0 }
    }

    fn for_campaign(project: &'a Project, skill: &str, id: &str) -> Self {
        let mut reader = Self::new(project.open(&project.skill(skill, id)));
        assert!(reader.request.prompt().contains(id));
        reader.words.learn("CAMPAIGN", id);
        reader.words.learn("ROOT", project.root().as_str());
        reader
    }

    /// The skill's one command line that ends with `pattern`, filled in.
    #[track_caller]
    fn line(&mut self, pattern: &str) -> String {
        let line = command_line(&self.skill, pattern);
        self.our_commands += usize::from(line.starts_with(OURS));
        self.words.fill(line)
    }

    #[track_caller]
    fn run(&mut self, pattern: &str) -> String {
        let line = self.line(pattern);
        self.ok(&line)
    }

    /// Runs a command that prints a context, and notes its stage.
    #[track_caller]
    fn enter(&mut self, pattern: &str, stage: &'static str) -> String {
        let context = self.run(pattern);
        assert_eq!(fact(&context, "Stage"), stage, "{context}");
        self.words.learn("STAGE", stage);
        context
    }

    fn write_template(&mut self, language: &str, path: &str) {
        let (path, text) = (self.words.fill(path), self.words.fill(template(&self.skill, language)));
        self.write(&path, &text);
    }

    fn write_brief(&mut self) {
        let root = self.run("--show-toplevel");
        self.words.learn("BRIEF", &format!("{}/working/grills/saved.md", word_starting(&root, "/")));
        self.write_template("markdown", "BRIEF");
        self.run("lint BRIEF");
    }

    /// Writes a brief, and hands it off once the person has decided.
    fn interview(&mut self, epic: &str) -> String {
        self.ask("Who needs this?", "Everyone");
        self.write_brief();
        let evidence = self.run("discover *");
        assert!(!evidence.contains("Next (a person)"), "the skill has the agent run this line:\n{evidence}");
        self.ask("Which parent, and is it new?", "Search, and yes. Continue.");
        self.words.learn("EPIC", word_starting(&evidence, epic));
        word_starting(&self.run("continue *--create"), &format!("{epic}.")).to_owned()
    }

    fn close(self, cost: &mut Cost) {
        cost.our_commands += self.our_commands;
        cost.permissions.extend(self.session.close());
    }
}

impl<'a> Deref for Reader<'a> {
    type Target = Session<'a>;

    fn deref(&self) -> &Session<'a> {
        &self.session
    }
}

impl DerefMut for Reader<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.session
    }
}

/// The word after `name`, on the line that starts with it.
#[track_caller]
fn fact<'a>(context: &'a str, name: &str) -> &'a str {
    let value = context.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix("  "));
    value
        .and_then(|value| value.split_whitespace().next())
        .unwrap_or_else(|| panic!("no {name} in {context}"))
}

#[track_caller]
fn word_starting<'a>(text: &'a str, start: &str) -> &'a str {
    let word = text.split_whitespace().find(|word| word.starts_with(start));
    word.unwrap_or_else(|| panic!("no {start} in {text}")).trim_end_matches(['.', ','])
}

fn they_take_an_idea_to_done(project: &Project) {
    project.sh("rm working/grills/search.md");
    project.policy("verifier.test", "sh test.sh");
    project.policy("delivery", "local");

    let mut interview = Cost::default();
    let mut model = Reader::new(project.open(&project.skill("grill-me", "saved searches")));
    let id = model.interview(&project.epic);
    model.close(&mut interview);
    assert_eq!(interview.permissions, [""; 0]);

    let mut cost = Cost::default();
    plan(project, &id).close(&mut cost);
    implement(project, &id).close(&mut cost);
    review_and_deliver(project, &id).close(&mut cost);

    assert_eq!(project.stage(&id).unwrap(), "done");
    assert_eq!(project.git(&["show", "main:search.sh"]), "echo saved");
    project.person().ok("check");
    assert!(cost.our_commands <= 10 && cost.permissions.len() <= 3, "{cost:#?}");
    assert!(!cost.permissions.iter().any(|call| call.contains(OURS)), "{cost:#?}");
    // Shows that the count can see a prompt at all.
    assert_eq!(cost.permissions.is_empty(), project.harness == Harness::Codex);
}

fn plan<'a>(project: &'a Project, id: &str) -> Reader<'a> {
    let mut model = Reader::for_campaign(project, "create-prp", id);
    let started = model.run("init *");
    model.words.learn("BRIEF", word_starting(&started, "working/grills/"));
    assert!(model.run("entry-context *").contains("Who is stuck"));
    let context = model.enter(" context *", "create-prp");
    model.write_template("markdown", fact(&context, "Artifact"));

    let advance = model.line("advance *");
    let refusal = model.refused(&advance, "approval-required");
    let (_, approve) = refusal.lines().find_map(|line| line.split_once("fix (a person): ")).unwrap();
    project.person().follow(approve);
    model
}

/// The session after the approval makes the move, and is still fresh enough to write the code.
fn implement<'a>(project: &'a Project, id: &str) -> Reader<'a> {
    let mut model = Reader::for_campaign(project, "resume-campaign", id);
    let approved = model.enter("context --campaign CAMPAIGN", "create-prp");
    assert!([&approved, &model.skill].iter().all(|it| it.contains("only the move is left")), "{approved}");
    assert!(!approved.contains("blocker["), "{approved}");
    let context = model.enter("STAGE --context", "implement");
    let workdir = fact(&context, "Workdir");
    model.words.learn("WORKDIR", workdir);
    model.run("cd WORKDIR");
    model.write(&format!("{workdir}/search.sh"), "echo saved\n");
    model.write(&format!("{workdir}/test.sh"), "sh search.sh | grep saved\n");
    model.ok(&format!("cd {workdir} && sh test.sh"));
    model.ok(&format!("cd {workdir} && git add search.sh test.sh && git commit -m 'Save searches'"));
    model.run("cd ROOT");
    let moved = model.run("STAGE --context");
    assert!(moved.contains("a fresh session") && !moved.contains("Workdir"), "{moved}");
    model
}

fn review_and_deliver<'a>(project: &'a Project, id: &str) -> Reader<'a> {
    let mut model = Reader::for_campaign(project, "resume-campaign", id);
    let context = model.enter("context --campaign CAMPAIGN", "review");
    let workdir = fact(&context, "Workdir");
    model.words.learn("WORKDIR", workdir);
    model.run("cd WORKDIR");
    let diff = context.lines().find_map(|line| line.strip_prefix("Change ")).expect(&context);
    assert!(model.ok(&format!("cd {workdir} && {}", diff.trim())).contains("+echo saved"));
    model.ok(&format!("cd {workdir} && sh test.sh"));

    model.write(fact(&context, "Artifact"), REVIEW);
    let (_, visit) = context.split_once(r#""visit": "#).unwrap();
    model.words.learn("VISIT", visit.split(',').next().unwrap());
    let (_, verdict) = context.rsplit_once("--verdict ").unwrap();
    model.words.learn("VERDICT", verdict.split_whitespace().next().unwrap());
    model.write_template("json", "VERDICT");
    model.run("cd ROOT");
    model.enter("--verdict VERDICT", "deliver");
    model.run("--finish");
    model
}

fn an_interview_in_a_subfolder_writes_its_brief_from_the_root(project: &Project) {
    project.sh("rm working/grills/search.md; mkdir sub");
    // Codex's sandbox covers only the folder that it starts in.
    let mut command =
        project.command_with(History::Empty, &[&CODEX_SANDBOX[..], &["--add-dir", ".."]].concat());
    command.current_dir(project.root().join("sub"));
    let mut model = Reader::new(Session::start(project, command, &project.skill("grill-me", "searches")));

    model.write_brief();

    assert!(project.exists("working/grills/saved.md"));
    assert!(!project.exists("sub/working"));
}
