//! The whole output of every command, as text and as JSON. `INSTA_UPDATE=always` accepts a change.

use std::cell::RefCell;

use regex_lite::Regex;

use crate::scenario::{App, BRIEF, Caller, MANIFEST, PRP, REVIEW, draft};

/// What differs from one run to the next.
const VARYING: [(&str, &str); 6] = [
    (r"sha256:[0-9a-f]+", "[digest]"),
    (r"\b[0-9a-f]{40}\b|\b[0-9a-f]{10}\b", "[commit]"),
    (r"\d{4}-\d\d-\d\dT[\d:]+Z", "[time]"),
    (r"<1m| \dm\b|\b\d\dm\b", "<1m"),
    (r"\b\d+\.\ds\b", "[duration]"),
    (r#""duration_ms": \d+"#, r#""duration_ms": 0"#),
];

struct Transcript<'a> {
    app: &'a App,
    is_json: bool,
    text: RefCell<String>,
}

impl Transcript<'_> {
    fn run(&self, caller: Caller<'_>, line: &str) {
        let output = caller.output(&if self.is_json { format!("{line} --json") } else { line.to_owned() });
        let mut stdout = String::from_utf8(output.stdout).unwrap();
        if self.is_json {
            stdout = format!("{:#}\n", serde_json::from_str::<serde_json::Value>(&stdout).unwrap());
        }
        // Whether a wait is long enough to be announced depends on the machine.
        let stderr = String::from_utf8(output.stderr).unwrap();
        let stderr = stderr.lines().filter(|line| !line.starts_with("Waiting for"));
        let stderr: String = stderr.map(|line| format!("! {line}\n")).collect();
        let exit = output.status.code().unwrap();
        *self.text.borrow_mut() += &format!("$ {line}\n{stdout}{stderr}[exit {exit}]\n\n");
    }

    fn redacted(&self) -> String {
        let top = self.app.root().parent().unwrap();
        let text = self.text.take().replace(top.as_str(), "[top]").replace(&self.app.epic, "app-7");
        VARYING.iter().fold(text, |text, (pattern, with)| {
            Regex::new(pattern).unwrap().replace_all(&text, *with).into_owned()
        })
    }
}

/// Plays `story` once for each form of output.
fn pin(name: &str, story: fn(&App, &Transcript<'_>)) {
    for (form, is_json) in [("text", false), ("json", true)] {
        let app = App::new();
        let transcript = Transcript { app: &app, is_json, text: RefCell::default() };
        story(&app, &transcript);
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(format!("{name}.{form}"), transcript.redacted());
        });
    }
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
fn help() {
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!("help", App::without_tracker().person().follow("pipeline-transition --help"));
    });
}
