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
fn a_retry_removes_a_worktree_that_could_not_be_moved() {
    let (app, _, advance) = stage(writers::advance_to_done);
    app.sh("chmod u-w .worktrees");
    let stopped = Reply::new(&advance.line, &as_a_user(shell(&app, &advance, "")));
    assert_eq!(stopped.exit, 4, "{stopped}");

    app.sh("chmod u+w .worktrees");
    app.session(advance.session.as_ref().unwrap()).ok(&advance.line);
    assert!(!app.exists(".worktrees"));
    assert_eq!(app.git(&["branch", "--list", "campaign/*"]), "");
}

#[test]
fn a_removed_worktree_is_deleted_with_its_read_only_folders_and_any_earlier_trash() {
    let (app, _, advance) = stage(writers::advance_to_done);
    app.sh("mkdir -p kept .git/pipeline-transition/trash-old/sealed; touch kept/file
            cd .git/pipeline-transition; ln -s ../../kept trash-link; touch trash-old/sealed/file
            chmod u-w trash-old/sealed");
    let finished = Reply::new(&advance.line, &as_a_user(shell(&app, &advance, "")));
    assert_eq!(finished.exit, 0, "{finished}");

    app.sh("for _ in $(seq 300); do ls .git/pipeline-transition | grep -q trash || exit 0; sleep 0.1; done; exit 1");
    assert!(app.exists("kept/file") && !app.exists(".worktrees"));
}

#[test]
fn a_file_that_is_saved_just_before_the_removal_keeps_the_worktree() {
    let (app, _, advance) = stage(writers::advance_to_done);
    app.shim_bd(r#"[ "$1" = update ] && (cd .worktrees/* && echo Mine >notes.txt); exec "$BD" "$@""#);
    let caller = app.session(advance.session.as_ref().unwrap());
    caller.run(&advance.line).says("worktree-kept", "notes.txt");

    assert_eq!(caller.ok(&advance.line).codes_in("warnings"), ["worktree-kept"]);
    assert_eq!(app.sh("cat .worktrees/*/notes.txt"), "Mine");
}
