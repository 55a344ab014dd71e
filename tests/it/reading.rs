//! `lint`, `status`, `log` and `discover`.

use std::process::Stdio;
use std::sync::Arc;

use pipeline_transition::cli::Invocation;
use pipeline_transition::text::terminal::Terminal;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::memory::Memory;
use crate::scenario::{App, BRIEF, MANIFEST, draft};

#[test]
fn lint_needs_no_tracker_and_points_at_the_line() {
    let app = App::without_tracker();
    app.write(MANIFEST, "entry_stage: create-prp\nbrief: {projects: [apps/*]}\n");
    app.write("apps/web/build/deep/login.md", draft("Login"));
    for not_a_brief in [
        "apps/web/build/notes.md",
        "working/grills/README.md",
        "working/grills/archive/old.md",
        "docs/build/x.md",
    ] {
        app.write(not_a_brief, "# Notes\n");
    }
    assert_eq!(app.person().inert("lint", 0, &[])["briefs"], 2);

    app.edit(BRIEF, "Saved searches", "Auth: v2");
    assert_eq!(app.person().ok("lint apps")["briefs"], 1);
    let found = app.person().within("working").refused("lint grills/search.md", &["frontmatter-invalid"]);
    let problem = found.problem("frontmatter-invalid");
    assert_eq!(
        ["file", "line", "column", "corrected"].map(|key| problem[key].clone()),
        [json!(BRIEF), json!(2), json!(10), json!("feature: \"Auth: v2\"")]
    );
    let text = String::from_utf8(app.person().output("lint").stdout).unwrap();
    assert!(text.starts_with("working/grills/search.md:2:10: error[frontmatter-invalid]: "), "{text}");

    app.write("other.yaml", "entry_stag: create-prp\n");
    app.person().refused("lint other.yaml nothing.md", &["manifest-invalid", "brief-missing"]);
}

#[test]
fn status_shows_every_brief_with_its_next_move() {
    let app = App::new();
    let running = app.initialized();
    let hand_off = |name: &str, decision: &str| {
        app.write(format!("working/grills/{name}.md"), draft(name));
        app.producer()
            .ok(&format!(
                "handoff --decision {decision} --brief working/grills/{name}.md --parent {} --create",
                app.epic
            ))
            .text("campaign")
    };
    let (waiting, parked, closed) =
        (hand_off("b", "continue"), hand_off("c", "park"), hand_off("d", "continue"));
    app.update(&closed, &["--status=closed"]);
    app.write("working/grills/e.md", draft("e"));

    let status = app.person().inert("status", 0, &[]);
    let rows: Vec<_> =
        status.list("board").iter().map(|row| json!([row["state"], row["campaign"], row["who"]])).collect();
    assert_eq!(
        json!(rows),
        json!([
            ["damaged", closed, "agent"],
            ["running", running, "agent"],
            ["waiting", waiting, "fresh-session"],
            ["parked", parked, "person"],
            ["draft", null, "agent"],
        ])
    );
    for row in status.list("board") {
        app.session("fresh").follow(row["next"].as_str().unwrap());
    }

    app.write(app.campaign(&running).artifact("prp.md"), crate::scenario::PRP);
    let one = app.person().ok(&format!("status --brief {BRIEF}"));
    assert_eq!([&one["campaign"], &one["stage"], &one["who"]], [running.as_str(), "create-prp", "person"]);
    assert_eq!(one.codes_in("blockers"), ["approval-required"]);
    assert_eq!(app.person().ok(&format!("status --campaign {running}")).json, one.json);
    app.person().refused(&format!("status --campaign {}", app.epic), &["pointer-missing"]);
}

#[test]
fn the_board_fits_a_narrow_terminal_and_has_colour_only_there() {
    let app = App::without_tracker();
    app.write(BRIEF, draft(&"検索を保存する🎉".repeat(9)));
    let board = |terminal| {
        let args = ["pipeline-transition", "status"].map(Into::into).to_vec();
        Invocation { args, cwd: app.root().into(), caller: Default::default(), terminal }
            .answer(|workspace| workspace.tracker = Arc::new(Memory::default()))
            .stdout
    };
    for width in 0..50 {
        let text = board(Terminal { width: Some(width), colour: false });
        let lines = text.lines().filter(|line| *line != "  To check one:");
        let (commands, others): (Vec<_>, Vec<_>) =
            lines.partition(|line| line.contains("pipeline-transition"));
        assert!(others.iter().all(|line| line.width() <= width.max(1)), "{width}: {text}");
        assert!(commands[0].ends_with(BRIEF) && !text.contains('\x1b'));
    }
    assert!(board(Terminal { width: Some(80), colour: true }).contains('\x1b'));
    assert!(board(Terminal::default()).contains(&"検索を保存する🎉".repeat(9)));
}

#[test]
fn a_title_cannot_control_the_terminal_and_a_closed_pipe_is_no_error() {
    let app = App::new();
    let id = app.initialized();
    app.update(&id, &["--title=Saved \x1b[2J\u{202e}searches"]);
    for line in ["status".to_owned(), format!("log --campaign {id}"), format!("discover --brief {BRIEF}")] {
        let text = app.person().follow(&format!("pipeline-transition {line}"));
        assert!(text.contains(r"Saved \u{1b}[2J\u{202e}searches"), "{text}");
    }

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = app.person().command("status").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(
        output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"),
        "{output:?}"
    );
}

#[test]
fn log_shows_the_trail_and_warns_of_damage() {
    let app = App::new();
    let campaign = app.at("implement");
    app.update(&campaign.id, &["--unset-metadata=pipeline.audit.0002"]);
    let log = app.person().inert(&campaign.line("log"), 0, &[]);
    let records: Vec<_> = log
        .list("records")
        .iter()
        .map(|record| json!([record["number"], record["operation"], record["to"]]))
        .collect();
    assert_eq!(json!(records), json!([[1, "init", "create-prp"], [3, "advance", "implement"]]));
    assert_eq!((&log["producers"], log.codes_in("warnings")), (&json!(["producer"]), vec!["audit-damaged"]));
    assert!(
        app.person()
            .follow(&format!("pipeline-transition {}", campaign.line("log")))
            .contains("create-prp -> implement")
    );
}

#[test]
fn discover_ranks_reworded_and_reordered_titles_first() {
    let app = App::new();
    let billing = app.bead("Billing", &["--type=epic"]);
    let invoices = app.bead("Export invoices as PDF", &[&format!("--parent={billing}")]);
    let titles = [
        "Let users save a search",
        "Search is slow on Mondays",
        "Export contacts",
        "Rate limiting for the public API",
        "検索条件を保存する",
        "Dark mode",
    ];
    let [saving, _, _, limiting, japanese, dark] = titles.map(|title| app.bead(title, &[]));
    app.update(&dark, &["--status=closed"]);

    let discover = |feature: &str| {
        app.write(
            BRIEF,
            draft(feature).replace("Searches get lost", "It is wanted").replace("search page", "app"),
        );
        app.person().inert(&format!("discover --brief {BRIEF}"), 0, &[])
    };
    for (feature, duplicate) in [
        ("Saved searches", &saving),
        ("Public API rate limits", &limiting),
        ("検索条件の保存", &japanese),
        ("Ratelimitting, public APIs", &limiting),
    ] {
        assert_eq!(discover(feature)["duplicates"][0]["id"], **duplicate, "{feature}");
    }
    let found = discover("PDF invoice export");
    assert_eq!(
        [&found["duplicates"][0]["id"], &found["parents"][0]["id"]],
        [&invoices, &billing].map(String::as_str)
    );
    assert!(found["duplicates"][0]["evidence"][0].as_str().unwrap().contains("invoice"), "{found}");
    assert!(discover("Dark mode").list("duplicates").is_empty());
}

#[test]
fn the_status_of_one_campaign_finds_its_moved_brief_and_no_other() {
    let app = App::new();
    let status = format!("status --campaign {}", app.continued());
    app.write("working/grills/twin.md", app.read(BRIEF));
    app.producer().ok(&app.handoff("continue", "--create").replace("search.md", "twin.md"));
    app.sh(&format!("git add -A; git commit -qm Briefs; mv {BRIEF} {}", app.scratch.outside()));
    // The twin is another campaign's, so the ref's copy stands in for the file.
    let kept = app.person().ok(&status);
    assert_eq!([&kept["state"], &kept["brief"]], ["waiting", BRIEF]);

    app.sh(&format!("mv {}/search.md working/grills/moved.md", app.scratch.outside()));
    assert_eq!(app.bd_calls(|| app.person().ok(&status)), ["list", "show"]);
    app.producer().follow(&app.person().ok(&status).text("next"));
    let repaired = app.person().ok(&status);
    assert_eq!([&repaired["state"], &repaired["brief"]], ["waiting", "working/grills/moved.md"]);
}
