//! What a new repository is like.

use std::thread;
use std::time::Duration;

use serde_json::json;
use xtask::{Rig, Scratch};

use crate::{column, command, json, stdout};

const LIST: &str = "bd list --json --flat --all";
/// From 1.3, `bd` leaves that file in the root.
const CHANGES: &str = "git status --porcelain -- :!.beads.gate.lock";

#[test]
fn contract_a_repository_is_clean_and_stays_so_under_bd() {
    let scratch = Rig::shared().scratch().unwrap();
    let run = |line| stdout(&mut command(&scratch, line));

    assert!(run("bd create --silent First").starts_with("app-"));
    assert_eq!(run(CHANGES), "");
    assert_eq!(run("git log --format=%an:%D"), "Test:HEAD -> main");
    assert_eq!(run("git rev-parse --show-toplevel"), scratch.root());
}

#[test]
fn contract_a_plain_init_brings_tracked_hooks_that_git_runs() {
    let scratch = Rig::shared().scratch_with_git_hooks().unwrap();
    let run = |line| stdout(&mut command(&scratch, line));
    assert_eq!(run("git ls-files .beads/hooks/pre-commit AGENTS.md").lines().count(), 2);
    assert_eq!(run("git status --porcelain"), "");

    scratch.shim("bd", "echo \"$*\" >>../calls").unwrap();
    run("git commit --allow-empty --message=Empty");
    assert!(run("cat ../calls").contains("hooks run pre-commit"));
}

#[test]
fn contract_a_tracker_holds_nothing_of_an_earlier_one() {
    // A rig of its own, so that no other test takes the database in between.
    let rig = Rig::start().unwrap();
    for _ in 0..2 {
        let scratch = rig.scratch().unwrap();
        let run = |line| stdout(&mut command(&scratch, line));

        assert_eq!(json(&mut command(&scratch, LIST)), json!([]));
        assert!(!run("bd config get custom.colour").contains("green"));
        run("bd config set custom.colour green");
        run("bd create --id=app-root --type=epic Root");
        assert_eq!(run("bd create --silent --parent=app-root Child"), "app-root.1");
        drop(scratch);
        thread::sleep(Duration::from_millis(2100));
    }
}

#[test]
fn contract_clones_and_worktrees_share_the_tracker_and_strangers_do_not() {
    let scratch = Rig::shared().scratch().unwrap();
    let stranger = Rig::shared().scratch().unwrap();

    assert_checkouts_share_beads(&scratch);
    assert_eq!(json(&mut command(&stranger, LIST)), json!([]));
}

pub fn assert_checkouts_share_beads(scratch: &Scratch) {
    let clone = scratch.second_clone().unwrap();
    let worktree = scratch.outside().join("linked");
    stdout(command(scratch, "git worktree add").arg(&worktree));

    stdout(command(scratch, "bd create Shared").current_dir(&clone));

    for checkout in [scratch.root(), &clone, &worktree] {
        let beads = json(command(scratch, LIST).current_dir(checkout));
        assert_eq!(column(&beads, "title"), ["Shared"], "in {checkout}");
        assert_eq!(stdout(command(scratch, CHANGES).current_dir(checkout)), "");
    }
}

#[test]
fn commands_inherit_nothing() {
    let scratch = Scratch::without_tracker().unwrap();

    assert_eq!(stdout(&mut scratch.command("env")).lines().count(), scratch.env().len());
    let settings = stdout(&mut command(&scratch, "git config --list --show-scope"));
    assert!(settings.lines().all(|line| line.starts_with("local")), "{settings}");
}

#[test]
fn without_a_tracker_the_only_bd_is_a_shim() {
    let scratch = Scratch::without_tracker().unwrap();
    assert!(scratch.command("bd").output().is_err());

    scratch.shim("bd", "echo \"shim $1\"").unwrap();
    assert_eq!(stdout(&mut command(&scratch, "bd version")), "shim version");
}
