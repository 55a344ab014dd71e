//! What `status` and `log` show of `run`.

use rustix::process::Signal;

use super::{assert_in_order, read};
use crate::run::Project;

#[test]
fn attempts_time_cost_and_stops_are_shown() {
    let project = Project::new();
    let (id, person) = (project.planned("search", ""), project.person());
    project.imitate_claude();
    project.script("implement", "true");
    project.runs(&id, "stopped", "no-progress");

    let resume = format!("pipeline-transition resume {id}");
    assert_in_order(
        &read(&person, "status"),
        &["Needs you (1)", "no-progress: ", &resume, "Spent on these campaigns: 2 attempts, ", "$2.00"],
    );
    let log =
        ["implement by claude", "agent finished (", "$1.00)", "stopped: ", "Spent: 2 attempts, ", "$2.00"];
    assert_in_order(&read(&person, "log"), &log);
    assert_in_order(&read(&person, "log --since 1h"), &["Stopped (1)", "$2.00  2 attempts", "no-progress: "]);
    assert_in_order(&read(&person, &format!("log {id}")), &["$1.00)", "Spent: 2 attempts, ", "$2.00"]);

    let one = read(&person, &format!("status {id}"));
    assert_in_order(
        &one,
        &["Attempts  2, ", "implement  claude", "$1.00)", "$1.00)", "no-progress: ", &resume],
    );
    project.scratch.shim("claude", r#"pwd -P; echo "$*""#).unwrap();
    let by_hand = one.lines().find_map(|line| line.split_once("by hand: ")).unwrap().1;
    let [_, _, session, _] = project.starts().pop().unwrap();
    assert_in_order(
        &person.follow(by_hand),
        &[project.campaign(&id).workdir().as_str(), "--resume", &session],
    );

    person.follow(&resume);
    project.imitate_claude();
    project.script("implement", "hang");
    let mut runner = project.spawn(&id);
    project.hanging();
    let board = read(&person, "status");
    assert_in_order(&board, &["Nothing needs you.", "cost", "at work", "$2.00"]);
    assert!(!board.contains("transition run"), "{board}");
    runner.signal(Signal::KILL);
    let board = read(&person, "status");
    assert!(
        !board.contains("at work") && board.contains(&format!("pipeline-transition run {id}")),
        "{board}"
    );
}
