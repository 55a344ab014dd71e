//! Git stopped halfway through a folder of files, with the user's own work in or near it.

use super::real::{shell, stage};
use super::storage::{Storage, as_a_user};
use super::writers;
use crate::scenario::Reply;

#[test]
fn a_retry_finishes_what_git_half_wrote_and_never_overwrites_an_edit_made_since() {
    let (app, lab, deliver) = stage(writers::deliver_by_push);
    let stopped = Storage::Full { blocks: 1 }.run(&app, |prelude| shell(&app, &deliver, prelude));
    assert_eq!(stopped.status.code(), Some(4), "{stopped:?}");

    lab.write("b.txt", "The user's own words.\n");
    let refusal = app.person().refused(&deliver.line, &["local-changes"]);
    let message = refusal.problem("local-changes")["message"].as_str().unwrap();
    assert!(message.ends_with("changes to b.txt"), "{refusal}");

    app.sh("rm b.txt");
    app.person().ok(&deliver.line);
    assert_eq!(app.git(&["status", "--porcelain", "--untracked-files=no"]), "");
}

#[test]
fn a_retry_removes_a_worktree_that_git_forgot_and_could_not_delete() {
    let (app, _, advance) = stage(writers::advance_to_done);
    app.sh("chmod u-w .worktrees/*");
    let stopped = Reply::new(&advance.line, &as_a_user(shell(&app, &advance, "")));
    assert_eq!(stopped.exit, 4, "{stopped}");

    app.sh("chmod u+w .worktrees/*");
    app.session(advance.session.as_ref().unwrap()).ok(&advance.line);
    assert!(!app.exists(".worktrees"));
    assert_eq!(app.git(&["branch", "--list", "campaign/*"]), "");
}
