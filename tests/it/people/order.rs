//! A campaign is built only on the work that it depends on.

use crate::scenario::{App, draft};
use crate::stages::delivery::Ready;

#[test]
fn a_dependency_holds_the_worktree_until_its_work_is_in_the_base() {
    let app = App::with_git_hooks();
    let first = Ready::new(&app, "none");
    app.write("working/grills/second.md", draft("Sharing"));
    let handoff = |after: &str| {
        app.handoff("continue", &format!("--create --difficulty hard --after {after}"))
            .replace("search.md", "second.md")
    };
    app.producer().refused(&handoff("app-zzzzzz"), &["bead-not-found"]);
    app.producer().refused(&handoff(&app.epic), &["dependency-invalid"]);
    let grandparent = app.bead("Product", &["--type=epic"]);
    app.update(&app.epic, &[&format!("--parent={grandparent}")]);
    app.producer().refused(&handoff(&grandparent), &["dependency-invalid"]);
    let second = app.campaign(&app.producer().ok(&handoff(&first.campaign.id)).text("campaign"));
    app.producer().already_done(&handoff(&first.campaign.id));
    assert_eq!(app.show(&second.id)["metadata"]["grill.difficulty"], "hard");
    app.consumer().ok(&second.line("init"));

    let leave = second.advance("create-prp");
    let is_held = |why: &str| {
        app.consumer().refused(&leave, &["dependency-open"]).says("dependency-open", why);
        let board = app.person().ok("status");
        let row = board.list("board").iter().find(|row| row["campaign"] == *second.id).unwrap();
        assert!(row["blockers"][0]["message"].as_str().unwrap().contains(why), "{board}");
    };
    is_held("(open)");
    let merge = app.consumer().ok(&format!("{} --finish", first.deliver())).text("merge");
    is_held("not in the base");
    app.git(&["update-ref", "refs/remotes/origin/main", &first.commit]);
    is_held("not in the base");

    app.git(&["update-ref", "-d", "refs/remotes/origin/main"]);
    app.person().follow(&merge);
    app.consumer().ok(&leave);
    assert!(second.workdir().join("search.txt").exists());
}

#[test]
fn a_cancelled_dependency_leaves_it_to_a_person_whether_to_go_on() {
    let app = App::new();
    let first = app.walking("{name: create-prp}, {name: implement, worktree: true}");
    app.write("working/grills/second.md", draft("Sharing"));
    let handoff = app.handoff("continue", &format!("--create --after {}", first.id));
    let second =
        app.campaign(&app.producer().ok(&handoff.replace("search.md", "second.md")).text("campaign"));
    app.consumer().ok(&second.line("init"));
    app.person().ok(&first.line("cancel -m Unwanted"));

    let refusal = app.consumer().refused(&second.advance("create-prp"), &["dependency-cancelled"]);
    let board = app.person().ok("status --mine");
    let [row] = board.list("board") else { panic!("{board}") };
    assert_eq!([&row["campaign"], &row["blockers"][0]["code"]], [&second.id, "dependency-cancelled"]);

    app.person().follow(refusal.fix("dependency-cancelled").split('`').nth(1).unwrap());
    app.consumer().ok(&second.advance("create-prp"));
}

#[test]
fn an_open_blocker_also_keeps_a_campaign_from_closing() {
    let app = App::new();
    let campaign = app.walking("{name: create-prp}");
    let blocker = app.bead("Decide on storage", &["--type=epic"]);
    app.bd(&["dep", "add", &campaign.id, &blocker]);
    app.consumer().refused(&campaign.advance("create-prp"), &["dependency-open"]);
    app.bd(&["close", &blocker]);
    app.consumer().ok(&campaign.advance("create-prp"));
}
