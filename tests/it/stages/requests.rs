//! Pull and merge requests, through a stand-in that records what `gh` or `glab` was given.

use serde_json::{Value, json};

use super::delivery::Ready;
use super::forge::{FORGES, Forge, URL};
use crate::scenario::App;

const REPO: &str = "--repo=https://forge.example/team/app";

/// Whether a delivery with these words would open or update a request.
fn would_write(ready: &Ready<'_>) -> bool {
    let line = format!("{} --title Title --summary Summary --dry-run", ready.publish());
    ready.campaign.app.person().ok(&line).to_string().contains(r#"request \"Title\""#)
}

fn with(mut request: Value, fields: Value) -> Value {
    request.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    request
}

#[test]
fn a_pull_request_carries_the_words_that_the_agent_left() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "github-pr");
    app.policy("draft", "true");
    let forge = Forge::new(&ready, "gh");
    let pending = app
        .consumer()
        .ok(&format!("{} --title '--web $(touch owned)' --summary '`id`; \"two\"'", ready.deliver()));
    assert_eq!(forge.calls("pr").len(), 0);

    app.person().env("CLICOLOR_FORCE", "1").env("GH_FORCE_TTY", "100%").follow(&pending.text("next"));
    assert_eq!(app.person().already_done(&ready.publish())["url"], URL);
    let head = format!("--head={}", ready.branch());
    let words = ["--body=`id`; \"two\"", "--title=--web $(touch owned)"];
    assert_eq!(
        forge.calls("create"),
        [["pr", "create", REPO, &head, "--base=main", words[0], words[1], "--draft"]]
    );
    assert_eq!(ready.published(), ready.branch());
}

#[test]
fn a_known_secret_reaches_no_forge() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "github-pr");
    let forge = Forge::new(&ready, "gh");
    let words = "--title 'Use made-up-token' --summary 'It is made-up-token.'";
    app.person().env("APP_TOKEN", "made-up-token").ok(&format!("{} {words}", ready.publish()));
    let sent = forge.calls("create").concat().join(" ");
    assert!(sent.contains("It is ***.") && !sent.contains("made-up"), "{sent}");
}

#[test]
fn a_merge_request_fits_gitlab_runs_no_quick_action_and_leaks_no_token() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "gitlab-mr");
    let forge = Forge::new(&ready, "glab");
    app.policy("draft", "true");
    let words = format!("--title {} --summary 'Done.\n/merge\n  /usr/bin'", "é".repeat(255));
    let publish = format!("{} {words}", ready.publish());

    // As `glab` does when it knows none of the remotes' hosts.
    forge.script("create", "exit 0");
    app.person().run(&publish).says("forge-failed", "without opening a request");

    forge.answer("create", URL);
    assert_eq!(app.person().ok(&publish)["url"], URL);
    assert_eq!(
        forge.calls("create")[1..],
        [[
            "mr",
            "create",
            REPO,
            "--head=https://forge.example/team/app",
            &format!("--source-branch={}", ready.branch()),
            "--target-branch=main",
            "--description=Done.\n\\/merge\n  /usr/bin",
            "--yes",
            &format!("--title={}", "é".repeat(255 - "Draft: ".len())),
            "--draft"
        ]]
    );
}

#[test]
fn the_project_is_the_one_that_git_and_gh_would_reach() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "github-pr");
    let forge = Forge::new(&ready, "gh");
    // It knows one alias, and serves every address from the bare repository.
    let ssh = format!(
        r#"case "$*" in
             '-G -- work') echo 'hostname forge.example' ;;
             -G*) echo "hostname $3" ;;
             *) exec git upload-pack {} ;;
           esac"#,
        ready.remote
    );
    app.scratch.shim("ssh", &ssh).unwrap();
    app.git(&["config", "ssh.variant", "ssh"]);
    let config = app.read(".git/config").replace("url = https://me:token@forge.example/team/app.git", "");
    for (settings, expected) in [
        ("url = git@work:team/app.git", REPO),
        ("url = ssh://git@forge.example:2222/team/app.git/", REPO),
        ("url = ssh://git@ssh.github.com:443/team/app", "--repo=https://github.com/team/app"),
        ("url = f:app\n[url \"git@forge.example:team/\"]\ninsteadOf = f:", REPO),
        ("url = git@work:team/app\nurl = git@mirror.example:copy/app", REPO),
        ("url = git@cache.example:copy/app\npushurl = git@work:team/app", REPO),
    ] {
        app.write(".git/config", format!("{config}[remote \"origin\"]\n{settings}\n"));
        assert!(would_write(&ready));
        assert_eq!(forge.calls("list").last().unwrap()[2], expected, "{settings}");
    }
}

#[test]
fn a_request_from_a_fork_opens_in_the_chosen_project() {
    for (mode, program) in FORGES {
        let app = App::with_git_hooks();
        let ready = Ready::new(&app, mode);
        let forge = Forge::new(&ready, program);
        let upstream = "--repo=https://forge.example/makers/app";
        app.git(&["remote", "add", "up.stream", "https://forge.example/makers/app.git"]);
        forge.answer("view", json!({"id": 2}));
        let from = |owner: &str, id: u64| {
            let fork = json!({"isCrossRepository": true, "headRepositoryOwner": {"login": owner}, "source_project_id": id});
            with(forge.request("OPEN", "0", "Title", "Summary"), fork)
        };

        let [own, other] =
            ["origin", "up.stream"].map(|remote| format!("remote.{remote}.{program}-resolved"));
        app.git(&["config", &own, if program == "gh" { "makers/app" } else { "base:makers/app" }]);
        forge.list(&[from("Team", 2)]);
        assert!(!would_write(&ready));
        assert_eq!(forge.calls("list")[0][2], upstream);

        app.git(&["config", "--unset", &own]);
        app.git(&["config", &other, "base"]);
        forge.list(&[from("stranger", 3), forge.request("OPEN", "0", "Title", "Summary")]);
        app.person().ok(&ready.publish());
        let head = match program {
            "gh" => format!("--head=team:{}", ready.branch()),
            _ => "--head=https://forge.example/team/app".to_owned(),
        };
        assert_eq!(forge.calls("create")[0][2..4], [upstream, &head]);
    }
}

#[test]
fn only_an_open_or_merged_request_against_our_base_counts() {
    for (mode, program) in FORGES {
        let app = App::with_git_hooks();
        let ready = Ready::new(&app, mode);
        let forge = Forge::new(&ready, program);
        let commit = app
            .person()
            .ok(&format!("{} --title Title --summary Summary --dry-run", ready.publish()))
            .text("commit");
        let ours = |state| forge.request(state, &commit, "Title", "Summary\r\n");
        let base = if program == "gh" { "baseRefName" } else { "target_branch" };
        for (listed, counts) in [
            (ours("OPEN"), true),
            (forge.request("MERGED", &commit, "Other", "words"), true),
            (ours("CLOSED"), false),
            (forge.request("MERGED", "0", "Title", "Summary"), false),
            (with(ours("OPEN"), json!({base: "release"})), false),
            (with(ours("OPEN"), json!({"isCrossRepository": true, "source_project_id": 3})), false),
        ] {
            forge.list(std::slice::from_ref(&listed));
            assert_eq!(would_write(&ready), !counts, "{listed}");
        }
    }
}

#[test]
fn a_retry_or_a_later_commit_keeps_the_request_and_updates_its_words() {
    for (mode, program) in FORGES {
        let app = App::with_git_hooks();
        let ready = Ready::new(&app, mode);
        let forge = Forge::new(&ready, program);
        let publish = format!("{} --title Title --summary Summary", ready.publish());
        forge.script("list", "echo 'not signed in at https://me:hunter2@forge.test' >&2; exit 1");
        let failure = app.person().inert(&publish, 3, &["forge-failed"]);
        assert!(!failure.says("forge-failed", "forge.test").to_string().contains("hunter2"), "{failure}");
        assert_eq!(ready.published(), "");

        // It opens the request, and its answer is lost.
        let title = if program == "gh" { "Title" } else { "[DRAFT]Title" };
        let listed = json!([forge.request("OPEN", "0", title, "Summary")]);
        forge.script(
            "list",
            &format!(r#"if [ -e "$FORGE/opened" ]; then echo '{listed}'; else echo '[]'; fi"#),
        );
        forge.script("create", r#"touch "$FORGE/opened"; exit 1"#);
        app.shim_bd(r#"[ "$1" = update ] && exit 1; exec "$BD" "$@""#);
        assert_eq!(app.person().run(&publish).exit, 4);
        app.unshim_bd();
        assert_eq!(app.person().ok(&publish)["url"], URL);
        assert_eq!(forge.calls("api").len(), 0);

        app.person().ok(&format!("reject {} -m Again", ready.campaign.id));
        ready.campaign.commit("search.txt");
        app.consumer().ok(&ready.campaign.advance("implement"));
        let reworded = format!("{} --title '[wip]' --summary /close", ready.deliver());
        assert_eq!(app.consumer().ok(&reworded)["delivery"], "pending");
        assert_eq!(app.person().ok(&ready.publish())["url"], URL);
        assert_eq!(forge.calls("create").len(), 1);
        let (endpoint, method, body) = match program {
            "gh" => ("repos/team/app/pulls/1", "--method=PATCH", json!({"title": "[wip]", "body": "/close"})),
            _ => (
                "projects/1/merge_requests/1",
                "--method=PUT",
                json!({"title": "[DRAFT][wip]", "description": "\\/close"}),
            ),
        };
        assert_eq!(forge.calls("api")[0][1..4], [endpoint, "--hostname=forge.example", method]);
        assert_eq!(forge.sent(), body);
    }
}

#[test]
fn the_manifest_limits_the_words() {
    let app = App::with_git_hooks();
    let ready = Ready::with(&app, "github-pr", "delivery: {title_pattern: '^feat: ', summary_max_chars: 5}");
    app.consumer().refused(&ready.deliver(), &["request-invalid", "request-invalid"]);
    app.consumer().ok(&format!("{} --title 'feat: search' --summary 検索を保存", ready.deliver()));
}
