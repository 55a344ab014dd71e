//! Work is published only as the person was shown it, and past the user's own checks.

use crate::scenario::App;
use crate::stages::delivery::Ready;
use crate::stages::forge::Forge;

pub const STAGES: &str = "{name: create-prp}, {name: implement, worktree: true, gates: [evidence: test]}, {name: deliver, gates: [delivered]}";

#[test]
fn a_grant_is_for_what_the_person_was_shown() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "github-pr");
    let forge = Forge::new(&ready, "gh");
    let long = "Why it changed. ".repeat(200);
    let propose = |words: &str| {
        let next = app.consumer().ok(&format!("{} {words}", ready.deliver())).text("next");
        next.trim_start_matches("pipeline-transition ").to_owned()
    };
    let grant = propose("--title 'Fi\u{1b}rst\u{202e}' --summary Mine");
    let shown = app.person().follow(&format!("pipeline-transition {}", ready.deliver()));
    for part in
        [ready.commit.as_str(), "on origin, with a pull request against main", "Title     First\n", "Mine"]
    {
        assert!(shown.contains(part), "{part}: {shown}");
    }

    let with_another_summary = propose(&format!("--summary '{long}'"));
    app.person().refused(&grant, &["digest-mismatch"]);
    assert!(app.record(&ready.campaign.id, 5).to_string().len() < 1000);
    app.policy("delivery", "branch");
    app.person().refused(&with_another_summary, &["digest-mismatch"]);
    app.policy("delivery", "github-pr");
    ready.commit_the_brief();
    app.person().refused(&with_another_summary, &["digest-mismatch"]);
    assert_eq!(ready.published(), "");

    let grant = propose("");
    app.person().ok(&grant);
    app.person().already_done(&grant);
    assert!(forge.calls("create")[0].contains(&format!("--body={}", long.trim_end())));
}

#[test]
fn the_users_pre_push_hook_sees_what_ships() {
    let app = App::new();
    let ready = Ready::new(&app, "push");
    // As husky has it: a relative path, to hooks that are not committed.
    app.write(
        "hooks/pre-push",
        "#!/bin/sh\ntest ! -e search.txt || { echo 'search.txt is forbidden'; exit 1; }\n",
    );
    app.sh("chmod +x hooks/pre-push; git config core.hooksPath hooks");
    app.person().inert(&ready.publish(), 3, &["git-failed"]).says("git-failed", "search.txt is forbidden");
}

#[test]
fn a_push_has_failed_unless_every_address_took_it() {
    let app = App::new();
    let ready = Ready::new(&app, "branch");
    let (first, second) = (&ready.remote, app.scratch.outside().join("mirror.git"));
    app.sh(&format!(
        "git clone -q --bare {first} {second}; mkdir -p {second}/hooks; ln -s /usr/bin/false {second}/hooks/pre-receive; \
         git remote set-url --add --push origin {first}; git remote set-url --add --push origin {second}"
    ));
    assert_eq!(app.person().run(&ready.publish()).exit, 4);
    assert_eq!(app.person().run(&ready.publish()).exit, 4);
    app.sh(&format!("rm {second}/hooks/pre-receive"));
    app.person().ok(&ready.publish());
    let [first, second] =
        [first, &second].map(|place| app.git(&["-C", place.as_str(), "rev-parse", &ready.branch()]));
    assert_eq!(first, second);

    app.policy("delivery", "push");
    app.policy("remote", "https://me:s3cret@forge.example/app.git");
    let pending = app.consumer().ok(&ready.deliver());
    let refusal = app.person().refused(&ready.publish(), &["policy-invalid"]);
    assert!(!format!("{pending}{refusal}").contains("s3cret"));
}

/// The git hooks of `bd` 1.0.4 import `issues.jsonl` over newer beads, unless they are told not to.
#[test]
fn our_git_commands_do_not_have_bd_import_a_stale_export() {
    let app = App::with_git_hooks();
    let campaign = app.walking(STAGES);
    app.policy("delivery", "local");
    app.shim_bd(
        r#"case "$*" in "hooks run post-"*) echo "$3 $BD_IMPORT_AUTO" >>"$SHIM/hooks" ;; esac; exec "$BD" "$@""#,
    );
    app.consumer().ok(&campaign.advance("create-prp"));
    campaign.commit("search.txt");
    app.consumer().ok(&campaign.advance("implement"));
    app.consumer().ok(&campaign.line("deliver"));
    let hooks = app.read("../outside/hooks");
    assert!(hooks.contains("post-merge") && hooks.lines().all(|line| line.ends_with(" false")), "{hooks}");
}

#[test]
fn new_words_reach_an_open_request_only_with_a_new_grant() {
    let app = App::new();
    let ready = Ready::new(&app, "github-pr");
    let forge = Forge::new(&ready, "gh");
    app.person().ok(&format!("{} --title Old --summary S", ready.publish()));
    forge.list(&[forge.request("OPEN", &ready.commit, "Old", "S")]);
    assert_eq!(app.consumer().already_done(&format!("{} --title New", ready.deliver()))["title"], "Old");
    assert_eq!(app.person().ok(&format!("{} --title New", ready.publish()))["title"], "New");
    assert_eq!((forge.calls("create").len(), forge.sent()["title"].take()), (1, "New".into()));
}
