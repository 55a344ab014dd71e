//! What a verifier and `prepare` can reach. `make test-sandbox` runs these on each back end.
//!
//! Every file, variable and listener here is the test's own.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use super::building;
use crate::scenario::{App, Caller, Reply, backend};

const TOKEN: &str = "made-up-token-0123456789";

/// Connects to a port or to a socket's path. Perl comes with git.
fn connect(to: impl ToString) -> String {
    let to = to.to_string();
    let socket = if to.starts_with('/') {
        format!("UNIX->new(q({to}))")
    } else {
        format!("INET->new(q(127.0.0.1:{to}))")
    };
    format!("perl -MIO::Socket -e 'IO::Socket::{socket} or die q(cannot connect to {to}: ), $!'")
}

fn tries(person: &Caller<'_>, app: &App, verifier: &str) -> Reply {
    app.policy("verifier.test", verifier);
    person.run("setup --try")
}

#[test]
fn nothing_that_a_test_or_prepare_does_reaches_the_users_files() {
    let app = App::new();
    let campaign = building(&app, &[]);
    let (home, root, workdir) = (app.scratch.home(), app.root(), campaign.workdir());
    app.write(home.join(".app/data"), "mine");
    app.write(home.join(".rustup/toolchain"), "mine");
    app.write(home.join(".gitconfig"), "[user]\nname = Me\n");
    let careless = format!(
        "rm -rf ~/.app ~/.rustup/* {home}/.app {workdir}/work.txt {root}/.git/objects/*; echo >{root}/README.md
         git config --global user.name Test; git config --file {home}/.gitconfig user.name Test
         bd create --title Stray; (cd {root} && bd create --title Stray)
         rm -rf ../*; git checkout .; true"
    );
    let before = app.state();
    app.policy("prepare", &careless);
    app.policy("verifier.test", &careless);
    campaign.verify_as(&campaign.builder());
    app.policy("prepare", "");
    campaign.verify_as(&campaign.builder());
    assert_eq!(app.state(), before);
    assert_eq!(
        app.sh("cat ~/.app/data ~/.rustup/toolchain; git config --global user.name; git fsck --no-dangling"),
        "minemineMe"
    );
    campaign.passes("test $(git config --global user.name) = Test -a -f work.txt");
}

#[test]
fn it_reads_the_toolchains_and_nothing_else_of_the_users() {
    let app = App::new();
    let campaign = building(&app, &[]);
    let home = app.scratch.home();
    for file in [
        ".ssh/id",
        ".local/share/keyring",
        ".npmrc",
        ".rustup/toolchain",
        "data/set",
        "tools/a/lib/part",
        "tools/b/lib/part",
    ] {
        app.write(home.join(file), "mine");
    }
    app.sh(r#"cd; mkdir tools/a/bin tools/b/bin .local/bin; ln -s a tools/current; ln -s ../../tools/b/bin/b .local/bin/b
        for name in a b; do echo "cat $HOME/tools/$name/lib/part" >tools/$name/bin/$name; done; chmod +x tools/*/bin/*"#);
    let path = format!("{home}/tools/current/bin:{home}/.local/bin:{home}:{}", app.sh("echo $PATH"));
    let passes = |verifier: &str| {
        app.policy("verifier.test", verifier);
        campaign.verify_as(&campaign.builder().env("PATH", &path)).exit == 0
    };
    assert!(passes("a && b && cat ~/.rustup/toolchain && git log && touch ~/cached $TMPDIR/file"));
    assert!(passes("test -f ~/cached -a ! -e $TMPDIR/file"));
    app.policy("prepare", "cat ~/.npmrc");
    assert!(passes("true"));
    let (root, workdir) = (app.root(), campaign.workdir());
    for file in [
        home.join(".ssh/id"),
        home.join(".local/share/keyring"),
        "~/.npmrc".into(),
        "~/data/set".into(),
        root.join(".git/config"),
        workdir.join("work.txt"),
    ] {
        assert!(!passes(&format!("cat {file}")), "{file}");
    }

    app.policy("sandbox.read", "~/data");
    assert!(passes("cat ~/data/set && ! rm ~/data/set"));
    app.policy("sandbox.write", "~/data");
    assert!(passes("rm ~/data/set") && !home.join("data/set").exists());
    app.policy("sandbox", "off");
    assert!(passes("cat ~/.ssh/id"));
}

#[test]
fn a_test_of_the_users_checkout_fails_and_a_mention_of_it_passes() {
    let app = App::new();
    let (above, name) = (app.root().parent().unwrap(), app.root().file_name().unwrap());
    let script = format!("above={above}; name={name}; grep good $above/$name/code");
    let sample = format!("echo 'error in {}/code' | grep error", app.root());
    let campaign = building(&app, &[("code", "good"), ("test.sh", &script), ("sample.sh", &sample)]);
    campaign.in_worktree("echo broken >code; git commit -qam Break; sh test.sh");
    campaign.fails("sh test.sh", "evidence-failed", "agent");
    campaign.passes("sh sample.sh");
}

#[test]
fn two_runs_never_share_a_port() {
    let app = App::new();
    let campaign = building(&app, &[]);
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let serve = format!(
        "perl -MIO::Socket -e '$s = IO::Socket::INET->new(LocalAddr => q(127.0.0.1:{port}), Listen => 1) or die $!; sleep 2'"
    );
    app.policy("verifier.test", &serve);
    for network in ["false", "true"] {
        app.policy("sandbox.network", network);
        let exits = std::thread::scope(|scope| {
            let runs = [(); 2].map(|()| scope.spawn(|| campaign.verify_as(&campaign.builder()).exit));
            runs.map(|run| run.join().unwrap())
        });
        assert_eq!(exits, [0, 0], "{network}");
    }
}

#[test]
fn only_prepare_has_the_network_unless_the_loopback_is_shared() {
    let app = App::new();
    let campaign = building(&app, &[]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = connect(listener.local_addr().unwrap().port());
    app.policy("prepare", &connect);
    campaign.passes(&if backend() == "bubblewrap" { format!("! {connect}") } else { connect.clone() });
    app.policy("sandbox.network", "true");
    campaign.passes(&connect);
}

#[test]
fn secrets_and_sockets_are_withheld_and_other_variables_passed_on() {
    let app = App::new();
    let campaign = building(&app, &[]);
    let names = ["ENV", "GH_TOKEN", "NPM_TOKEN", "SSH_AUTH_SOCK", "STRIPE_KEY", "XDG_DATA_HOME"];
    let caller = names.iter().fold(campaign.builder(), |caller, name| caller.env(name, "/made/up"));
    let outside = app.scratch.outside();
    let list = |file: &str| format!("env | grep =/made/up | cut -d= -f1 | sort | xargs >{outside}/{file}");
    app.policy("prepare", &list("prepare"));
    app.policy(
        "verifier.test",
        &format!("{}; ! grep -a GH_TOKEN=/made /proc/$PPID/environ", list("verifier")),
    );
    app.policy("sandbox.env", "STRIPE_KEY");
    assert_eq!(campaign.verify_as(&caller).exit, 0);
    assert_eq!(app.read(outside.join("prepare")), "ENV NPM_TOKEN STRIPE_KEY\n");
    assert_eq!(app.read(outside.join("verifier")), "ENV STRIPE_KEY\n");
}

#[test]
fn a_trial_names_the_sandbox_and_prints_just_the_settings_that_it_needs() {
    let app = App::new();
    let person = app.person().env("DB_PASSWORD", TOKEN).env("OTHER_TOKEN", "made-up-and-not-needed");
    let summary = String::from_utf8(person.output("setup --try").stdout).unwrap();
    assert!(summary.contains(&format!("The sandbox is {}", backend())), "{summary}");

    let home = app.scratch.home();
    app.write(home.join("data/set"), "");
    app.write(home.join("data/unneeded"), "");
    let (socket, listener) = (home.join("s"), TcpListener::bind("127.0.0.1:0").unwrap());
    let _server = UnixListener::bind(&socket).unwrap();
    let needs = |verifier: &str, expected: &[&str]| {
        let refusal = tries(&person, &app, verifier);
        let fix = refusal.fix("evidence-failed");
        assert_eq!(fix.matches("git config").count(), expected.len(), "{refusal}");
        assert!(expected.iter().all(|setting| fix.contains(setting)), "{refusal}");
        if !expected.is_empty() {
            person.follow(fix);
            person.ok("setup --try");
        }
    };
    needs("echo OTHER_TOKEN ~/data/unneeded; false", &[]);
    needs(
        "echo OTHER_TOKEN ~/data/unneeded; : ${DB_PASSWORD?}; cat ~/data/set",
        &["sandbox.env DB_PASSWORD", &format!("sandbox.read {home}/data/set")],
    );
    needs("test -n \"$OTHER_TOKEN\"", &["sandbox.env OTHER_TOKEN"]);
    if backend() == "bubblewrap" {
        needs(&connect(&socket), &[&format!("sandbox.write {socket}")]);
        needs(&connect(listener.local_addr().unwrap().port()), &["sandbox.network true"]);
    }
}

#[test]
fn prepare_installs_git_hooks_of_its_own() {
    let app = App::new();
    // As pre-commit, lefthook and husky do.
    let install = r#"set -e; test -z "$(git config core.hooksPath)"; git describe --always
        hooks=$(git rev-parse --git-path hooks); mkdir -p $hooks; echo "$PWD/hook" >$hooks/pre-commit
        git config core.hooksPath .husky/_; mkdir -p .husky/_; echo '*' >.husky/_/.gitignore
        git init -q $TMPDIR/dependency; (cd $TMPDIR/dependency; test -z "$(git config core.hooksPath)")
        echo "gitdir: $PWD/.husky" >.git || true"#;
    app.policy("prepare", install);
    app.write(".git/hooks/pre-commit", "mine");
    let campaign = building(&app, &[]);
    assert!(campaign.workdir().join(".husky/_").exists());
    campaign.passes("test -d .husky/_");
    assert_eq!(app.sh("cat .git/hooks/pre-commit; git config core.hooksPath || true"), "mine");
    assert_eq!(campaign.in_worktree("git rev-parse --git-common-dir"), app.root().join(".git"));
}

#[test]
fn what_prepare_or_the_verifier_also_makes_does_not_keep_the_worktree() {
    let app = App::new();
    app.policy("delivery", "local");
    app.policy("prepare", "mkdir -p .husky/_ node_modules; echo '*' >.husky/_/.gitignore");
    app.policy("verifier.test", "mkdir dist; touch dist/page-$$.js");
    let campaign = building(&app, &[(".gitignore", "dist/\n*.db\n"), (".husky/pre-commit", "")]);
    campaign.in_worktree("mkdir dist; touch dist/page-mine.js notes.db");
    ["implement", "review"].into_iter().for_each(|stage| campaign.finish(stage));
    let reviewer = app.session("reviewer");
    reviewer.ok(&campaign.line("deliver"));
    let leave = campaign.advance("deliver");
    let kept = reviewer.ok(&format!("{leave} --dry-run"));
    assert!(kept.problem("worktree-kept")["message"].as_str().unwrap().ends_with("has notes.db"), "{kept}");
    campaign.in_worktree("rm notes.db");
    reviewer.ok(&leave);
    assert!(!campaign.workdir().exists());
}

#[test]
fn a_sandbox_that_stops_nothing_is_never_used() {
    let app = App::new();
    let campaign = building(&app, &[]);
    app.scratch.shim("bwrap", r#"while [ "$1" != -- ]; do shift; done; shift; exec "$@""#).unwrap();
    campaign.passes(&format!("! cat {}/README.md", app.root()));
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_sandbox_nothing_runs_until_the_person_turns_it_off() {
    use landlock::{AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};

    let app = App::new();
    let (campaign, ran) = (building(&app, &[]), app.scratch.outside().join("ran"));
    app.policy("verifier.test", &format!("touch {ran}"));
    app.scratch.shim("bwrap", "echo no namespaces >&2; exit 1").unwrap();
    let without_landlock = || {
        // Linux stacks only so many sets of rules on a thread and its children. These forbid nothing.
        for _ in 0..16 {
            let rules = Ruleset::default().handle_access(AccessFs::Refer).unwrap().create().unwrap();
            rules.add_rules(path_beneath_rules(["/"], AccessFs::Refer)).unwrap().restrict_self().ok();
        }
        app.person().run("setup --try").says("sandbox-unavailable", "no namespaces");
        let refusal = campaign.builder().refused(&campaign.advance("implement"), &["sandbox-unavailable"]);
        assert_eq!(refusal.problem("sandbox-unavailable")["who"], "person");
        assert!(!ran.exists());
        app.person().follow(refusal.fix("sandbox-unavailable").rsplit(": ").next().unwrap());
        campaign.builder().ok(&campaign.advance("implement"));
        assert!(ran.exists());
    };
    std::thread::scope(|scope| scope.spawn(without_landlock).join().unwrap());
}
