//! Pull and merge requests, through a stand-in that records what `gh` or `glab` was given.

use super::delivery::Ready;
use crate::scenario::App;

const URL: &str = "https://forge.example/app/1";

/// Lists one open request once `create` has run. It then exits with `create_exit`.
fn forge(app: &App, program: &str, create_exit: u8) {
    let listed = match program {
        "gh" => format!(r#"{{"url":"{URL}","state":"OPEN","headRefOid":"0","isCrossRepository":false}}"#),
        _ => format!(
            r#"{{"web_url":"{URL}","state":"opened","sha":"0","source_project_id":1,"target_project_id":1}}"#
        ),
    };
    let created = app.scratch.outside().join("created");
    let script = format!(
        r#"case $2 in
             list) if [ -e {created} ]; then echo '[{listed}]'; else echo '[]'; fi ;;
             create) printf '%s\0' "$@" >>{created}; echo {URL}; exit {create_exit} ;;
           esac"#
    );
    app.scratch.shim(program, &script).unwrap();
}

fn created(app: &App) -> Vec<String> {
    app.read(app.scratch.outside().join("created")).split_terminator('\0').map(str::to_owned).collect()
}

#[test]
fn a_pull_request_carries_the_words_that_the_agent_left() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "github-pr");
    app.policy("draft", "true");
    forge(&app, "gh", 0);
    let pending = app
        .consumer()
        .ok(&format!("{} --title '--web $(touch owned)' --summary '`id`; \"two\"'", ready.deliver()));
    assert!(!app.scratch.outside().join("created").exists());

    app.person().follow(&pending.text("next"));
    assert_eq!(app.person().already_done(&ready.publish())["url"], URL);
    let (repository, head) = (format!("--repo={}", ready.remote), format!("--head={}", ready.branch()));
    assert_eq!(
        created(&app),
        [
            "pr",
            "create",
            &repository,
            &head,
            "--base=main",
            "--body=`id`; \"two\"",
            "--title=--web $(touch owned)",
            "--draft"
        ]
    );
    assert_eq!(ready.published(), ready.branch());
}

#[test]
fn a_merge_request_runs_no_quick_action_and_leaks_no_token() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "gitlab-mr");
    let address = "https://me:token@forge.example/app.git";
    app.git(&["config", "remote.origin.url", address]);
    app.git(&["config", &format!("url.{}.insteadOf", ready.remote), address]);
    forge(&app, "glab", 0);

    assert_eq!(app.person().ok(&format!("{} --summary 'Done.\n/merge'", ready.publish()))["url"], URL);
    let source = format!("--source-branch={}", ready.branch());
    assert_eq!(
        created(&app),
        [
            "mr",
            "create",
            "--repo=https://forge.example/app.git",
            &source,
            "--target-branch=main",
            "--description=Done.\n\\/merge",
            "--yes",
            "--title=Saved searches"
        ]
    );
}

#[test]
fn no_retry_and_no_later_commit_opens_a_second_request() {
    for (mode, program) in [("github-pr", "gh"), ("gitlab-mr", "glab")] {
        let app = App::with_git_hooks();
        let ready = Ready::new(&app, mode);
        app.scratch.shim(program, "echo 'not signed in' >&2; exit 1").unwrap();
        app.person().inert(&ready.publish(), 3, &["forge-failed"]);
        assert_eq!(ready.published(), "");

        forge(&app, program, 1);
        app.shim_bd(r#"[ "$1" = update ] && exit 1; exec "$BD" "$@""#);
        assert_eq!(app.person().run(&ready.publish()).exit, 4);
        app.unshim_bd();
        assert_eq!(app.person().ok(&ready.publish())["url"], URL);

        ready.campaign.commit("working/notes.md");
        assert_eq!(app.consumer().ok(&ready.deliver())["delivery"], "pending");
        app.person().ok(&ready.publish());
        assert_eq!(created(&app).iter().filter(|word| *word == "create").count(), 1);
    }
}

#[test]
fn the_manifest_limits_the_words() {
    let app = App::with_git_hooks();
    let ready = Ready::with(&app, "github-pr", "delivery: {title_pattern: '^feat: ', summary_max_chars: 5}");
    app.consumer().refused(&ready.deliver(), &["request-invalid", "request-invalid"]);
    app.consumer().ok(&format!("{} --title 'feat: search' --summary 検索を保存", ready.deliver()));
}
