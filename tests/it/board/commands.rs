//! Every command that the board shows to a person works for that person.

use std::time::Duration;

use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::crowd::{QUESTION, State};
use super::{assert_in_order, read};
use crate::run::Project;

/// A command ends its line, and follows a label or some columns.
fn command_in(line: &str) -> Option<&str> {
    let starts = [" pipeline-transition ", " git "].into_iter().filter_map(|program| line.find(program));
    starts.min().map(|start| &line[start + 1..])
}

#[test]
fn a_person_clears_the_board_with_the_commands_that_it_shows() {
    let app = Project::new();
    let person = app.person();
    let [unmerged, cancelled, grant, plan, question, edited, closed, paused, parked, _, building] = [
        (State::Unmerged, "Dark mode"),
        (State::Cancelled, "Old idea"),
        (State::AwaitsGrant, "Export"),
        (State::AwaitsApproval, "A title that is far too long for its column on any narrow terminal"),
        (State::AwaitsAnswer, "Limits"),
        (State::BriefEdited, "Edited"),
        (State::ClosedByHand, "Closed"),
        (State::Paused, "Later"),
        (State::Parked, "Someday"),
        (State::NotStarted, "Next up"),
        (State::At("implement"), "Building"),
    ]
    .map(|(state, title)| {
        // The board sorts by whole seconds.
        if matches!(state, State::AwaitsGrant | State::AwaitsAnswer) {
            std::thread::sleep(Duration::from_secs(1));
        }
        app.campaign_in(state, title)
    });
    app.edit(&building.artifact("prp.md"), "[ ]", "[x]");
    app.sh(&format!("touch -t 209901010000 {}", plan.artifact("prp.md")));

    let mine = person.ok("status --mine");
    let decisions = mine.list("board").iter().map(|row| json!([row["campaign"], row["decision"]["kind"]]));
    let mut decisions: Vec<Value> = decisions.collect();
    let expected = [
        (&unmerged, "merge"),
        (&grant, "publish"),
        (&plan, "approve"),
        (&question, "answer"),
        (&edited, "fix"),
        (&closed, "fix"),
    ];
    decisions.sort_by_key(|it| it[0].to_string());
    assert_eq!(decisions, expected.map(|(campaign, kind)| json!([campaign.id, kind])));

    let board = read(&person, "status");
    let commit = app.git(&["rev-parse", "--short=10", &format!("campaign/{}", grant.id)]);
    assert_in_order(
        &board,
        &[
            "Needs you (6)\n",
            "merge into main",
            &format!("{commit} to campaign/{} on origin", grant.id),
            &format!("{QUESTION}\n    pipeline-transition answer {} -m ", question.id),
            &format!("pipeline-transition approve {} --digest ", plan.id),
            "Under way (1)",
            "Building  implement  1/1",
            "Not started (1)",
            "/create-prp ",
            &format!("pipeline-transition resume {}", paused.id),
            &format!("pipeline-transition resume {}", parked.id),
            "Kept worktrees (1)",
            "notes.txt",
        ],
    );
    let for_an_agent = read(&app.consumer(), "status");
    for command in ["transition init", "transition context"] {
        assert!(for_an_agent.contains(command) && !board.contains(command), "{for_an_agent}");
    }
    assert_eq!(app.bd_calls(|| person.ok("status")), ["list", "list"]);

    let commands = |text: &str| text.lines().filter_map(command_in).map(str::to_owned).collect::<Vec<_>>();
    let decisions = read(&person, "status --mine");
    assert!(
        commands(&board).starts_with(&commands(&decisions)) && !decisions.contains("Under way"),
        "{decisions}"
    );
    for width in [40, 80, 160] {
        let fitted = app.person().on_a_terminal("status", width);
        assert_eq!(commands(&fitted), commands(&board));
        let mut rows = fitted.lines().filter(|line| line.starts_with(&format!("  {}", app.epic)));
        assert!(rows.all(|line| line.width() <= width.into()), "{fitted}");
    }

    // `run` goes last, since it raises new decisions.
    let (runs, others): (Vec<_>, Vec<_>) = commands(&board).into_iter().partition(|it| it.contains(" run "));
    others.iter().for_each(|command| drop(person.follow(&command.replace("ANSWER", "Fifty"))));
    assert_eq!(read(&person, "status --mine"), "Nothing needs you.\n");
    let board = read(&person, "status");
    assert!(board.ends_with("Finished: 1 campaign\n") && !board.contains("Dark mode"), "{board}");
    assert!(!board.contains("Kept") && !cancelled.workdir().exists(), "{board}");

    runs.iter().for_each(|command| drop(person.follow(command)));
    assert_in_order(&read(&person, "status --mine"), &["Needs you (2)", "Building", "Next up"]);
}
