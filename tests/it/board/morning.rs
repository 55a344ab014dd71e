//! What a person reads after `run` has been at work.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use pipeline_transition::workspace::changes;

use super::{assert_in_order, read};
use crate::run::Project;
use crate::scenario::PRP;

fn start(project: &Project, words: &str) -> String {
    project.person().ok(&format!("new '{words}' --parent {} --walk quick", project.epic)).text("campaign")
}

#[test]
fn a_night_of_twelve_campaigns_fits_on_a_screen() {
    let project = Project::new();
    let ids: Vec<String> = (1..=12)
        .map(|n| start(&project, &format!("Campaign {n}, with a title that is far too long for its column")))
        .collect();
    project.script(
        "implement",
        "case $PIPELINE_CAMPAIGN in *.[12]) ;; *.3) ask 'How many?' ;; *) build ;; esac",
    );
    project.person().ok(&format!("cancel {} -m 'Not needed.'", ids[3]));
    project.person().run("run --all");

    let screen = project.person().on_a_terminal("log --since 12h", 80);
    let stopped = ["Stopped (2)", &ids[0], "2 attempts", "no-progress: "];
    let rest =
        ["Needs you (1)", "How many?", "Cancelled (1)", "Not needed.", "12 campaigns since", "12 attempts"];
    assert_in_order(
        &screen,
        &[&["Landed (8)", &ids[4], "1 file, +1 -0", "1 attempt", &ids[11]], &stopped[..], &rest].concat(),
    );
    assert!(screen.lines().count() < 24 && screen.lines().all(|line| line.chars().count() < 81), "{screen}");
    let json = project.person().ok("log --since 12h");
    assert_eq!(json.list("campaigns").iter().filter(|it| it["standing"] == "landed").count(), 8);
}

#[test]
fn each_attempt_has_its_reason_its_closing_words_and_its_transcript() {
    let project = Project::new();
    let (id, person) = (start(&project, "Fix it"), project.person());
    person.inert(&format!("log {id} --transcript"), 2, &["usage"]).says("usage", "0 attempts");
    project.policy("verifier.test", "! grep broken search.txt");
    project.script("implement-1", r"echo broken >search.txt; printf 'All \033[2Jgreen\a!\n'");
    project.script("implement-2", "echo mended >search.txt; echo 'Mended now.'");
    project.runs(&id, "done", "");

    let status = read(&person, &format!("status {id}"));
    assert_in_order(
        &status,
        &["Attempts  2, ", "  1  ", "broken", "  2  ", "Mended now.", &format!("log {id} --transcript")],
    );
    let first = read(&person, &format!("log {id} --transcript 1"));
    assert_in_order(
        &first,
        &["Attempt 1 of ", "implement, by scripted medium\n  All green!\n", "The agent finished"],
    );
    assert!(read(&person, &format!("log {id} --transcript")).contains("Mended now."));
    person.inert(&format!("log {id} --transcript 3"), 2, &["usage"]);
}

#[test]
fn a_transcript_is_followed_until_its_attempt_ends() {
    let project = Project::new();
    let id = start(&project, "Fix it");
    project.script("implement", "echo Begun.; await go; build; echo Ended.");
    let mut runner = project.spawn(&id);
    runner.says("attempt 1");
    let status = read(&project.person(), &format!("status {id}"));
    assert!(status.contains("at work") && !status.contains("Still to do"), "{status}");

    let mut follow = project.person().command(&format!("log {id} --transcript --follow"));
    let mut child = follow.stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    assert!(output.by_ref().lines().any(|line| line.unwrap() == "  Begun."));
    project.write(project.note("go"), "");
    assert_in_order(&std::io::read_to_string(output).unwrap(), &["  Ended.\n", "The agent finished"]);
    assert!(child.wait().unwrap().success() && runner.wait().success());
}

#[test]
fn a_transcript_hides_a_secret_that_became_known_after_it_was_written() {
    let project = Project::new();
    let id = start(&project, "Fix it");
    project.script("implement", "echo Using correct-horse; build");
    project.runs(&id, "done", "");

    let person = project.person().env("LATE_TOKEN", "correct-horse");
    for flags in ["--transcript", "--transcript --follow"] {
        let transcript = read(&person, &format!("log {id} {flags}"));
        assert!(transcript.contains("Using ***"), "{flags}: {transcript}");
    }
}

#[test]
fn an_ordinary_bead_is_not_a_campaign() {
    let project = Project::new();
    let id = project.bead("It crashes", &["--type=bug", "--parent", &project.epic]);
    for line in [format!("show {id}"), format!("merge {id}"), format!("run {}", project.epic)] {
        let refusal = project.person().refused(&line, &["pointer-missing"]);
        let fix = refusal.says("pointer-missing", "is not a campaign").fix("pointer-missing");
        project.person().follow(fix);
    }
    let refusal = project.person().refused(&format!("run {id}"), &["pointer-missing"]);
    project.person().follow(refusal.says("pointer-missing", "is not a campaign").fix("pointer-missing"));
    assert_eq!(project.stages_started(&id), ["implement", "review"]);
}

#[test]
fn a_note_reaches_only_its_own_stage() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.script("implement-1", "true");
    project.script("implement-2", "true");
    project.runs(&id, "stopped", "no-progress");
    project.person().ok(&format!("resume {id} -m 'The database is back.'"));
    project.runs(&id, "done", "");
    let is_told = |occasion| project.prompt(&id, occasion).contains("The database is back.");
    assert_eq!(["implement-3", "review-1"].map(is_told), [true, false]);
}

#[test]
fn an_idle_watch_says_so_once() {
    let project = Project::new();
    let id = project.hand_off("search", "");
    let runner = project.spawn("--all --watch");
    runner.says("Watching for changes");
    // Each of these gives the campaign a turn, in which nothing happens.
    for _ in 0..3 {
        changes::announce(&project.root().join(".git/pipeline-transition"), &id.parse().unwrap());
        project.person().ok(&format!("status {id}"));
    }
    project.person().ok(&format!("approve {id}"));
    runner.says("implement: attempt 1");
    assert_eq!(
        runner.log().split("moved from").next().unwrap().matches("Watching").count(),
        1,
        "{}",
        runner.log()
    );
}

#[test]
fn a_narrow_window_breaks_no_word_and_leaves_no_ragged_line() {
    let project = Project::new();
    let id = project.hand_off("search", "");
    let line =
        "A line that its writer has wrapped at about a hundred columns, as models are fond of doing, and";
    project.write(
        project.note("plan.md"),
        PRP.replace("S.", &format!("{line}\n{line}\n\n- {line}\n  goes on.")),
    );
    project.script("create-prp-1", &format!("ask '{line} {line}?'"));
    project.script("create-prp-2", r#"cp "$NOTES/plan.md" "$folder/prp.md""#);
    let screen = project.person().on_a_terminal(&format!("run {id}"), 80);
    // The live table is drawn, and erased, with no line ends.
    let lasting =
        screen.lines().filter_map(|line| line.rsplit("\x1b[2K").next()).filter(|line| !line.contains('─'));
    assert!(
        lasting
            .map(|line| anstream::adapter::strip_str(line).to_string())
            .all(|line| line.chars().count() < 80),
        "{screen}"
    );
    assert!(screen.contains(&format!("pipeline-transition answer {id} -m ANSWER\r\n")), "{screen}");

    project.person().ok(&format!("answer {id} -m Yes"));
    project.person().ok(&format!("run {id}"));
    assert_in_order(
        &project.person().on_a_terminal(&format!("status {id}"), 80),
        &["fond of doing, and A line that", "\r\n  - A line", "\r\n    are fond of doing, and goes on.\r\n"],
    );
}
