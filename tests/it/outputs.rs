//! The whole output of every command, as text and as JSON. `INSTA_UPDATE=always` accepts a change.

use std::cell::RefCell;
use std::fs::{self, File};
use std::ops::Deref;
use std::process::Command;

use clap::CommandFactory;
use pipeline_transition::grammar::Cli;
use regex_lite::Regex;
use serde_json::{Value, json};

use crate::run::Project;
use crate::scenario::{App, BRIEF, Caller, MANIFEST, PRP, REVIEW, draft};
use crate::stages::delivery::Ready;
use crate::stages::forge::Forge;

/// What differs from one run to the next.
const VARYING: &[(&str, &str)] = &[
    ("The sandbox is .*", "The sandbox is [whichever works here]"),
    (r#""(clone|host)": "[^"]*""#, r#""$1": "[$1]""#),
    (r"sha256:[0-9a-f]+", "[digest]"),
    (r"\b[0-9a-f]{40}\b|\b[0-9a-f]{10}\b", "[commit]"),
    (r"\d{4}-\d\d-\d\dT[\d:]+Z", "[time]"),
    (r#"(--allow-publish --digest |"fingerprint": ")[0-9a-f]+"#, "$1[digest]"),
    (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "[session]"),
    (r"\w+day \d{4}-\d\d-\d\d", "[day]"),
    (r"since 20\d\d-\d\d-\d\d", "since [date]"),
    (r"\b\d\d:\d\d(:\d\d)?\b", "[clock]"),
    (r"<1m| \dm\b|\b\d\dm\b", "<1m"),
    (r"\b\d+\.\ds\b", "[duration]"),
    (r"\b(\d+m)?\d+s\b", "[duration]"),
    (r#""(duration_ms|seconds)": \d+"#, r#""$1": 0"#),
    // The indent of a table's heading depends on the length of bd's ids.
    (r"(?m)^ {20,}stage  ", "  [indent]stage  "),
];

struct Transcript<'a> {
    app: &'a App,
    is_json: bool,
    text: RefCell<String>,
}

impl Transcript<'_> {
    fn run(&self, caller: Caller<'_>, line: &str) {
        self.record(line, self.command(&caller, line));
    }

    /// A hook takes no `--json`, so its answer is in the text form only.
    fn hook(&self, name: &str, mut payload: Value) {
        if self.is_json {
            return;
        }
        payload["cwd"] = self.app.root().as_str().into();
        let file = self.app.scratch.outside().join("payload.json");
        self.app.write(&file, payload.to_string());
        let mut command = self.command(&self.app.person(), &format!("hook {name}"));
        command.stdin(File::open(file).unwrap());
        self.record(&format!("hook {name} <<< '{payload}'"), command);
    }

    /// Only the start of a long text that a library generates.
    fn opening(&self, line: &str) {
        let output = self.command(&self.app.person(), line).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let start: String = String::from_utf8(output.stdout).unwrap().chars().take(64).collect();
        *self.text.borrow_mut() += &format!("$ {line}\n{start}[cut]\n\n");
    }

    fn command(&self, caller: &Caller<'_>, line: &str) -> Command {
        let mut command = caller.command(line);
        // A zone in which it is noon, so that no story crosses midnight.
        let hour = jiff::Timestamp::now().as_second() / 3600 % 24;
        command.env("TZ", format!("UTC{:+}", hour - 12)).args(self.is_json.then_some("--json"));
        command
    }

    fn record(&self, line: &str, mut command: Command) {
        let output = command.output().unwrap();
        let mut stdout = String::from_utf8(output.stdout).unwrap();
        if self.is_json {
            stdout = format!("{:#}\n", serde_json::from_str::<Value>(&stdout).unwrap());
        }
        // Whether a wait is long enough to be announced, and which sandbox works, depend on the machine.
        let stderr = String::from_utf8(output.stderr).unwrap();
        let stderr = stderr
            .lines()
            .filter(|line| !line.starts_with("Waiting for") && !line.starts_with("The sandbox is"));
        let stderr: String = stderr.map(|line| format!("! {line}\n")).collect();
        let exit = output.status.code().unwrap();
        *self.text.borrow_mut() += &format!("$ {line}\n{stdout}{stderr}[exit {exit}]\n\n");
    }

    fn redacted(&self) -> String {
        let top = self.app.root().parent().unwrap();
        let mut text = self.text.take().replace(top.as_str(), "[top]");
        if !self.app.epic.is_empty() {
            text = text.replace(&self.app.epic, "app-7");
        }
        VARYING.iter().fold(text, |text, (pattern, with)| {
            Regex::new(pattern).unwrap().replace_all(&text, *with).into_owned()
        })
    }
}

fn pin(name: &str, story: fn(&App, &Transcript<'_>)) {
    pin_on(name, || Box::new(App::new()), |app, out| story(app, out));
}

/// Plays `story` once for each form of output, each time on a new scene.
fn pin_on<S: Deref<Target = App>>(name: &str, scene: fn() -> S, story: impl Fn(&S, &Transcript<'_>)) {
    for (form, is_json) in [("text", false), ("json", true)] {
        let scene = scene();
        let transcript = Transcript { app: &scene, is_json, text: RefCell::default() };
        story(&scene, &transcript);
        assert_pinned(&format!("{name}.{form}"), &transcript.redacted());
    }
}

fn assert_pinned(name: &str, text: &str) {
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

/// The words of each command that has no subcommands, such as `repair relink`.
fn commands(parent: &clap::Command) -> Vec<String> {
    let mut found = Vec::new();
    for command in parent.get_subcommands() {
        let name = command.get_name();
        if command.has_subcommands() {
            found.extend(commands(command).iter().map(|words| format!("{name} {words}")));
        } else {
            found.push(name.to_owned());
        }
    }
    found
}

#[test]
fn the_entry_boundary() {
    pin("boundary", |app, out| {
        let id = format!("{}.1", app.epic);
        app.write("working/grills/other.md", draft("Dark mode").replace("## Scope", "## Scpoe"));
        out.run(app.producer(), "lint");
        out.run(app.producer(), "handoff --decision abandon --brief working/grills/other.md");
        out.run(app.producer(), "lint");
        out.run(app.producer(), &format!("discover --brief {BRIEF}"));
        out.run(app.producer(), "status");
        out.run(app.producer(), &app.handoff("park", ""));
        out.run(app.producer(), &app.handoff("park", "--create --dry-run"));
        out.run(app.producer(), &app.handoff("park", "--create"));
        out.run(app.consumer(), &format!("init --campaign {id}"));
        out.run(app.producer(), &app.handoff("continue", &format!("--campaign {id}")));
        out.run(app.producer(), &format!("init --campaign {id}"));
        out.run(app.consumer(), &format!("init --campaign {id}"));
        out.run(app.consumer(), &format!("init --campaign {id}"));
        out.run(app.consumer(), &format!("entry-context --campaign {id} --brief {BRIEF}"));
        out.run(app.consumer(), "check");
    });
}

#[test]
fn the_stages() {
    pin("stages", |app, out| {
        let campaign = app.at("create-prp");
        out.run(app.consumer(), &campaign.line("context"));
        out.run(app.consumer(), &campaign.advance("create-prp"));
        app.write(campaign.artifact("prp.md"), PRP);
        out.run(app.consumer(), &campaign.advance("create-prp"));
        out.run(app.person(), "status");
        out.run(app.consumer(), &campaign.line("approve --stage create-prp"));
        out.run(app.person(), &campaign.line("approve --stage create-prp"));
        out.run(app.consumer(), &campaign.advance("create-prp"));
        campaign.commit("search.txt");
        out.run(app.session("builder"), &campaign.advance("implement"));
        out.run(app.session("reviewer"), &campaign.verdict("review", "changes_requested"));
        out.run(app.session("builder"), &campaign.line("context"));
        campaign.finish("implement");
        app.write(campaign.artifact("review.md"), REVIEW);
        out.run(app.person(), &campaign.line("status"));
        out.run(app.session("reviewer"), &campaign.verdict("review", "approved"));
        out.run(app.session("reviewer"), &campaign.line("deliver"));
        out.run(app.session("reviewer"), &campaign.advance("deliver"));
        out.run(app.person(), "status");
        out.run(app.person(), &campaign.line("log"));
        out.run(app.person(), &campaign.line("graph"));
    });
}

#[test]
fn the_repairs() {
    pin("repairs", |app, out| {
        let campaign = app.at("create-prp");
        let moved = "working/grills/moved.md";
        app.sh(&format!("mv {BRIEF} {moved}"));
        out.run(app.consumer(), "check");
        out.run(app.consumer(), &campaign.line(&format!("repair relink --brief {moved}")));
        app.edit(moved, "Keep them.", "Keep them all.");
        out.run(app.person(), "status");
        out.run(app.person(), &campaign.line("repair reapprove --reason wider"));
        app.update(&campaign.id, &["--set-metadata=pipeline.stage=review"]);
        out.run(app.consumer(), "check --format github --dry-run");
        out.run(app.person(), &campaign.line("repair resync --reason forged"));
        app.update(&campaign.id, &["--status=blocked"]);
        out.run(app.consumer(), &campaign.line("repair reopen"));
        out.run(app.consumer(), &campaign.line(&format!("repair reparent --parent {}", app.epic)));
        out.run(app.person(), &campaign.line("repair repin"));
        out.run(app.person(), &campaign.line("repair withdraw --reason dropped"));
        out.run(app.consumer(), &format!("repair redraft --brief {moved}"));
    });
}

#[test]
fn setting_up() {
    pin("setup", |app, out| {
        app.sh(&format!("rm {MANIFEST}"));
        out.run(app.person(), "setup --agent claude --check");
        out.run(app.person(), "setup --agent claude --verifier test=false");
        out.run(app.person(), "setup --agent claude --check");
        out.run(app.person(), "hook guard --dry-run");
        out.run(app.person(), "advnace");
    });
}

#[test]
fn lost_files_and_a_deleted_campaign() {
    pin("losses", |app, out| {
        let campaign = app.at("implement");
        app.sh(&format!("rm {BRIEF} {}", campaign.artifact("prp.md")));
        out.run(app.consumer(), "check");
        out.run(app.consumer(), &campaign.line("repair restore"));
        out.run(app.consumer(), &campaign.line("repair restore"));
        app.bd(&["delete", &campaign.id, "--force"]);
        out.run(app.person(), "check");
        out.run(app.person(), &format!("repair archive --brief {BRIEF}"));
    });
}

#[test]
fn what_a_person_says() {
    pin("people", |app, out| {
        let campaign = app.at("create-prp");
        out.run(app.consumer(), &campaign.line("ask -m 'How many searches?'"));
        out.run(app.person(), "status --mine");
        out.run(app.person(), &campaign.line("status"));
        out.run(app.consumer(), &campaign.line("answer -m Fifty."));
        out.run(app.person(), &campaign.line("answer -m Fifty."));
        app.write(campaign.artifact("prp.md"), PRP);
        out.run(app.person(), &campaign.line("reject -m 'Plan the export too.'"));
        out.run(app.consumer(), &campaign.line("context"));
        out.run(app.person(), "status --mine");
        out.run(app.person(), &campaign.line("pause"));
        out.run(app.person(), "status");
        out.run(app.consumer(), &campaign.advance("create-prp"));
        out.run(app.person(), &campaign.line("resume"));
        out.run(app.person(), &format!("status --brief {BRIEF}"));
        out.run(app.person(), &campaign.line("cancel -m 'No longer needed.' --dry-run"));
        out.run(app.person(), &campaign.line("cancel -m 'No longer needed.'"));
        out.run(app.person(), "log --since 12h");
        out.run(app.person(), "log --since 2999-01-01");
    });
}

#[test]
fn merging_by_hand() {
    pin("merge", |app, out| {
        let ready = Ready::new(app, "none");
        let merge = ready.campaign.line("merge");
        out.run(app.person(), &merge);
        out.run(app.consumer(), &ready.campaign.line("deliver --finish"));
        app.sh("touch other.txt; git add other.txt; git commit -qm Other");
        out.run(app.person(), &format!("{merge} --dry-run"));
        out.run(app.person(), &merge);
        out.run(app.person(), &merge);
    });
}

#[test]
fn delivering_locally() {
    pin("deliver-local", |app, out| {
        let ready = Ready::new(app, "local");
        out.run(app.consumer(), &ready.campaign.advance("deliver"));
        out.run(app.consumer(), &ready.campaign.line("deliver --dry-run"));
        out.run(app.consumer(), &ready.deliver());
        out.run(app.consumer(), &ready.campaign.line("deliver --finish"));
    });
}

#[test]
fn delivering_by_a_push() {
    pin("deliver-push", |app, out| {
        let ready = Ready::new(app, "push");
        out.run(app.consumer(), &ready.deliver());
        out.run(app.person(), "status --mine");
        out.run(app.consumer(), &ready.publish());
        out.run(app.person(), &ready.publish());
        out.run(app.consumer(), &ready.campaign.advance("deliver"));
    });
}

#[test]
fn delivering_by_a_request() {
    pin("deliver-request", |app, out| {
        let ready = Ready::new(app, "github-pr");
        Forge::new(&ready, "gh");
        out.run(
            app.consumer(),
            &ready.campaign.line("deliver --title 'Keep searches' --summary 'They last.'"),
        );
        out.run(app.person(), &ready.campaign.line("deliver --allow-publish --finish"));
        out.run(app.person(), "status");
    });
}

#[test]
fn a_run_from_a_brief_to_main() {
    pin_on("run", Project::new, |project, out| {
        out.run(project.person(), "run --all");
        let id = project.hand_off("search", "");
        project.script("create-prp-1", "ask 'How many searches?'");
        project.script("implement-1", "echo broken >search.txt");
        project.script("implement-2", "echo mended >search.txt");
        project.script("review-1", "review changes_requested");
        project.policy("verifier.test", "! grep broken search.txt");
        out.run(project.consumer(), &format!("run {id}"));
        out.run(project.person(), &format!("run {id} --dry-run"));
        out.run(project.person(), &format!("run {id}"));
        out.run(project.person(), &format!("answer {id} -m Fifty."));
        out.run(project.person(), &format!("run {id}"));
        out.run(project.person(), &format!("approve {id}"));
        out.run(project.person(), &format!("run {id}"));
        out.run(project.person(), "status");
        out.run(project.person(), &format!("log {id}"));
    });
}

#[test]
fn a_day_that_starts_with_one_line() {
    pin_on("daily", Project::new, |project, out| {
        let id = format!("{}.1", project.epic);
        project.git(&["config", "--unset", "pipeline-transition.delivery"]);
        project.script("implement", "echo mended >search.txt; echo 'It was a typo.'");
        out.run(project.person(), "new 'Search forgets the query'");
        project.policy("epic", &project.epic);
        out.run(project.person(), "new 'Search forgets the query'");
        out.run(project.person(), "new 'Search forgets the query' --run");
        out.run(project.person(), &format!("show {id}"));
        out.run(project.person(), &format!("log {id} --transcript 1"));
        project.person().ok(&format!("merge {id}"));
        out.run(project.person(), &format!("status {id}"));
    });
}

#[test]
fn a_run_that_stops() {
    pin_on("run-stopped", Project::new, |project, out| {
        let id = project.planned("search", "");
        project.script("implement-1", "echo 'Out of luck.' >&2; exit 1");
        project.script("implement", "echo 'All done!'");
        out.run(project.person(), &format!("run {id}"));
        out.run(project.person(), "status");
        out.run(project.person(), &format!("status {id}"));
        out.run(project.person(), &format!("resume {id} -m 'Try again.'"));
        project.person().ok(&format!("pause {id}"));
        out.run(project.person(), &format!("run {id}"));
        out.run(project.person(), "log");
    });
}

#[test]
fn trying_the_verifiers() {
    pin("setup-try", |app, out| {
        out.run(app.person(), "setup --agent codex --try --verifier 'test=echo Broken; false'");
        out.run(
            app.person(),
            "setup --agent codex --try --prepare 'touch deps' --verifier 'test=test -f deps'",
        );
    });
}

#[test]
fn the_hooks() {
    pin("hooks", |app, out| {
        let campaign = app.at("create-prp");
        let tool = |name: &str, input: Value| json!({"session_id": "s-1", "hook_event_name": "PreToolUse", "tool_name": name, "tool_input": input});
        out.run(app.person(), "hook session-start --dry-run");
        out.hook("session-start", json!({"session_id": "s-1", "source": "startup"}));
        for command in [
            "git status".to_owned(),
            format!("pipeline-transition approve {}", campaign.id),
            format!("bd update {} --set-metadata pipeline.stage=review", campaign.id),
            "git config pipeline-transition.verifier.test true".to_owned(),
        ] {
            out.hook("guard", tool("Bash", json!({"command": command})));
        }
        out.hook("guard", tool("Write", json!({"file_path": app.root().join(BRIEF), "content": "Other."})));
    });
}

#[test]
fn the_references() {
    let scene = || Box::new(App::without_tracker());
    pin_on("references", scene, |_, out| {
        for line in ["schema manifest", "schema verdict", "completions bash", "man"] {
            out.opening(line);
        }
    });
}

#[test]
fn help() {
    let app = App::without_tracker();
    assert_pinned("help", &app.person().follow("pipeline-transition --help"));

    let shared = Regex::new(r"Options for every command:\n(.+\n)+\n?").unwrap();
    let mut pages = String::new();
    for command in commands(&Cli::command()) {
        let page = app.person().follow(&format!("pipeline-transition {command} -h"));
        pages += &format!("$ {command} -h\n{}\n", shared.replace(&page, ""));
    }
    assert_pinned("help-commands", &pages);
}

#[test]
fn every_command_is_in_a_snapshot_of_each_form() {
    for form in ["text", "json"] {
        let folder = glob::Pattern::escape(env!("CARGO_MANIFEST_DIR"));
        let files = glob::glob(&format!("{folder}/tests/it/snapshots/*.{form}.snap")).unwrap();
        let pinned: String = files.map(|file| fs::read_to_string(file.unwrap()).unwrap()).collect();
        let mut missing = commands(&Cli::command());
        missing.retain(|command| !Regex::new(&format!(r"(?m)^\$ {command}( |$)")).unwrap().is_match(&pinned));
        assert!(missing.is_empty(), "no {form} snapshot has {missing:?}: add each to a story in outputs.rs");
    }
}
