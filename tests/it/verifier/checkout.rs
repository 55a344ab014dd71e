//! What is in a clean checkout, and where that is.

use std::os::unix::fs::PermissionsExt;

use camino::Utf8PathBuf;

use super::building;
use crate::scenario::App;

#[test]
fn what_is_only_in_the_worktree_does_not_count() {
    let app = App::new();
    let campaign = building(&app, &[(".gitignore", "lib/\n"), ("a", "bad"), ("b", "bad")]);
    campaign.in_worktree(
        "mkdir -p src/lib; touch src/lib/x.py excluded; echo excluded >>$(git rev-parse --git-path info/exclude)
         git update-index --skip-worktree a; git update-index --assume-unchanged b; echo good | tee a >b
         mkdir -p empty working; touch working/note",
    );
    for check in [
        "test -f src/lib/x.py",
        "test -f excluded",
        "grep good a",
        "grep good b",
        "test -d empty -o -f working/note",
    ] {
        campaign.in_worktree(check);
        campaign.fails(check, "evidence-failed", "agent");
    }
}

#[test]
fn nothing_but_build_caches_and_unchanged_files_survives_a_run() {
    let app = App::new();
    let campaign = building(&app, &[("same", "1"), ("edited", "1"), ("old/gone", "1"), ("dir/deleted", "1")]);
    let stamp = app.scratch.outside().join("stamp");
    campaign.passes(&format!(
        "mkdir -p node_modules old/node_modules target env fake/sub locked/in; touch env/pyvenv.cfg fake/CACHEDIR.TAG
         echo 'Signature: 8a477f597d28d172789f06886806bc55' >target/CACHEDIR.TAG
         touch litter \"$(printf 'odd\\n\\377')\"; git update-index --skip-worktree edited; printf 2 >edited
         rm -r dir; ln -s {outside} dir; touch {stamp}",
        outside = app.scratch.outside()
    ));
    campaign.in_worktree("git rm -qr old; git commit -qm Remove");
    campaign.passes(&format!(
        "set -ex; test -d target; test ! same -nt {stamp}
         rm -r target; test -z \"$(git status --porcelain --ignored)\"
         test ! -e old -a ! -e locked -a ! -L dir; grep 1 edited dir/deleted; touch dir/x; chmod 0 dir"
    ));
    campaign.passes("test -f dir/deleted -a ! -e dir/x");
    assert!(stamp.exists() && !app.scratch.outside().join("deleted").exists());
}

#[test]
fn it_is_a_whole_repository_of_its_own() {
    let app = App::new();
    let campaign = building(&app, &[("far/file", "1")]);
    let (hooks, ran) = (app.scratch.outside().join("hooks"), app.scratch.outside().join("ran"));
    app.git(&["remote", "add", "origin", "https://me:token@forge.invalid/a#b.git"]);
    app.git(&["tag", "-am", "One", "v1"]);
    app.git(&["sparse-checkout", "set", "working", "manifests", ".beads"]);
    let head = campaign.in_worktree("git rev-parse HEAD");
    for hook in ["post-checkout", "post-index-change", "reference-transaction"] {
        app.write(hooks.join(hook), format!("#!/bin/sh\npwd >>{ran}"));
    }
    app.sh(&format!(
        "chmod +x {hooks}/*; git config core.hooksPath {hooks}; git config --global core.hooksPath {hooks}"
    ));

    let before = app.git(&["for-each-ref"]) + &app.git(&["worktree", "list"]);
    campaign.passes(&format!(
        "set -ex; test -f far/file; test $(git rev-parse HEAD) = {head}; git describe | grep ^v1-
         git remote get-url origin | grep -v token | grep 'forge.invalid/a#b.git$'
         test $(git remote get-url --push origin) = /dev/null
         git tag -d v1; git branch -D main; test $PIPELINE_SESSION = verifier"
    ));
    assert_eq!(app.git(&["for-each-ref"]) + &app.git(&["worktree", "list"]), before);
    assert!(!ran.exists());
}

#[test]
fn the_pool_is_private_out_of_reach_and_disposable() {
    let app = App::new();
    let campaign = building(&app, &[]);
    let (outside, cache) = (app.scratch.outside(), app.scratch.home().join(".cache/pipeline-transition"));
    let place = || Utf8PathBuf::from(app.read(outside.join("place")).trim());
    let note_place = format!("pwd >{outside}/place");
    campaign.passes(&note_place);
    let first = place();
    assert!(first.starts_with(&cache), "{first}");
    assert_eq!(cache.metadata().unwrap().permissions().mode() & 0o777, 0o700);

    app.write(outside.join("js/node_modules/x"), "");
    app.write(outside.join("file"), "");
    for unfit in [app.root().join("cache"), outside.join("js/cache"), outside.join("file")] {
        assert_eq!(campaign.verify_as(&campaign.builder().env("XDG_CACHE_HOME", unfit.as_str())).exit, 0);
        assert_eq!(place(), first);
    }

    // No test could do this from inside.
    app.policy("sandbox", "off");
    campaign.passes(&format!("if mkdir {outside}/deleted; then rm -rf {cache}; fi; test -f work.txt"));
    campaign.fails(&format!("rm -rf {cache}"), "changed-meanwhile", "agent");
}

#[test]
fn a_verifier_may_change_only_the_committed_files_that_it_changes_on_the_base() {
    let app = App::new();
    let campaign = building(&app, &[("schema", "1"), ("generated", "1"), ("stamp", "0")]);
    let runs = app.scratch.outside().join("runs");
    let verifier = format!("cp schema generated; echo 1 | tee stamp >>{runs}");
    campaign.passes(&verifier);

    campaign.commit("schema");
    let refusal = campaign.fails(&verifier, "evidence-failed", "agent");
    assert!(refusal.problem("evidence-failed")["message"].as_str().unwrap().ends_with("as it is: generated"));
    campaign.commit("generated");
    campaign.passes(&verifier);
    assert_eq!(app.read(runs).lines().count(), 4, "the base is run once");
}

#[test]
fn other_line_ends_are_no_change_and_a_failing_base_excuses_only_what_it_changes() {
    let app = App::new();
    let campaign = building(&app, &[(".gitattributes", "*.bat text eol=crlf"), ("report", "0")]);
    campaign.commit("run.bat");
    campaign.passes("test ! -e run.bat || echo more >run.bat");
    campaign.passes("echo 1 >report; test -e run.bat");
    campaign
        .fails("test -e run.bat && echo 1 >report", "evidence-failed", "agent")
        .says("evidence-failed", "report");
}
