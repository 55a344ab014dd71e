//! `prepare` and `.worktreeinclude`, in the clean checkout and in the worktree.

use pipeline_transition::model::problem::{Code, Who};
use pipeline_transition::verify::{needs_preparing, prepare_worktree, try_on};

use super::{building, open};
use crate::scenario::App;

#[test]
fn included_files_reach_both_folders() {
    let app = App::new();
    app.write(".worktreeinclude", ".env\nconfig/\n.venv/\nnot-ignored\nignored-here\nlinked/\nlink\n");
    app.write(".git/info/exclude", "");
    for path in [".env", "config/é x.json", ".venv/pyvenv.cfg", "unlisted", "not-ignored", "ignored-here"] {
        app.write(path, "secret");
    }
    app.sh(&format!("ln -s {}/.env link", app.root()));
    let ignored = ".env\nconfig/\n.venv/\nunlisted\nlinked\nlink\n";
    app.write(".gitignore", ignored);
    app.git(&["add", ".gitignore"]);
    app.write(".gitignore", format!("{ignored}ignored-here\n"));
    let campaign = building(&app, &[]);

    let check = "set -ex; grep secret .env; grep secret 'config/é x.json'; test $(readlink link) = $PWD/.env
                 test ! -e .venv -a ! -e unlisted -a ! -e not-ignored";
    campaign.in_worktree(&format!("{check} -a ! -e ignored-here; echo mine >.env"));
    campaign.passes(&format!("{check}; echo spoiled >.env"));
    campaign.passes(check);

    app.write("linked/key", "secret");
    app.sh("echo newer >.env; rm -r config");
    let outside = app.scratch.outside();
    campaign.in_worktree(&format!("ln -s {outside} linked; git add -f linked; git commit -qm Link"));
    campaign.passes("grep newer .env && test ! -e config");
    app.write(".worktreeinclude", ".env\nlinked/\n");
    campaign.finish("implement");
    assert_eq!(campaign.in_worktree("cat .env"), "mine");
    assert!(!outside.join("key").exists());
}

#[test]
fn a_list_from_any_editor_is_read_or_refused() {
    let app = App::without_tracker();
    app.write(".git/info/exclude", "first\nlast\n");
    app.sh("touch first last");
    app.policy("verifier.test", "test -f first -a -f last");
    let repo = open(&app);
    let head = repo.git().commit("HEAD").unwrap().unwrap();
    let trial = || try_on(&repo, &repo.policy().unwrap(), &head);
    let list = "\u{feff}first \r\n# A comment\rlast";
    app.write(".worktreeinclude", list);
    trial().unwrap();
    app.write(".worktreeinclude", Vec::from_iter(list.encode_utf16().flat_map(u16::to_le_bytes)));
    assert_eq!(trial().unwrap_err().problems[0].code, Code::FileEncoding);
}

#[test]
fn the_worktree_is_prepared_until_that_succeeds() {
    let app = App::new();
    let (log, ready) = (app.scratch.outside().join("log"), app.scratch.outside().join("ready"));
    app.policy("prepare", &format!("echo $PIPELINE_SESSION $PWD >>{log}; test -e {ready}"));
    let campaign = building(&app, &[]);
    let (repo, id) = (open(&app), campaign.id.parse().unwrap());
    let prepare = || prepare_worktree(&repo, &repo.policy().unwrap(), &id).map(|problem| problem.code);
    assert_eq!(prepare(), Some(Code::PrepareFailed));
    app.write(&ready, "");
    assert_eq!((prepare(), prepare()), (None, None));
    assert_eq!(app.read(&log), format!("prepare {}\n", campaign.workdir()).repeat(5));

    app.policy("prepare", "exit 1");
    assert_eq!(prepare(), Some(Code::PrepareFailed));
}

#[test]
fn a_project_in_a_subfolder_has_its_dependencies_fetched_for_the_worktree() {
    let app = App::new();
    let campaign = building(&app, &[]);
    app.policy("sandbox", "on");
    let (repo, id) = (open(&app), campaign.id.parse().unwrap());
    let policy = repo.policy().unwrap();
    assert!(!needs_preparing(&repo, &policy, &id));
    for line in ["module example.com/server", "// Changed."] {
        campaign.in_worktree(&format!("mkdir -p server; echo '{line}' >>server/go.mod; git add server"));
        assert!(needs_preparing(&repo, &policy, &id), "{line}");
        assert_eq!(prepare_worktree(&repo, &policy, &id), None);
        assert!(!needs_preparing(&repo, &policy, &id), "{line}");
    }
}

#[test]
fn a_failure_goes_to_whoever_can_fix_it() {
    let app = App::new();
    let package = r#"{"scripts": {"test": "jest"}}"#;
    let campaign = building(&app, &[("package.json", package), ("needed", ""), ("not-executable", "")]);
    for command in ["no-such-program", "./not-executable"] {
        let refusal = campaign.fails(command, "evidence-failed", "person");
        assert!(
            refusal.fix("evidence-failed").starts_with("pipeline-transition setup --verifier"),
            "{refusal}"
        );
        assert!(refusal.fix("evidence-failed").contains("--prepare 'npm install"), "{refusal}");
    }
    assert!(campaign.fails("false", "evidence-failed", "agent").fix("evidence-failed").contains("--prepare"));

    app.policy("prepare", "echo changed >needed; touch made");
    campaign.passes("test -f made -a ! -s needed");
    app.policy("prepare", "echo The registry is down; exit 1");
    campaign.fails("true", "prepare-failed", "person").says("prepare-failed", "The registry is down");

    campaign.in_worktree("git rm -q needed; git commit -qm Break");
    app.policy("prepare", "cat needed");
    campaign.fails("true", "prepare-failed", "agent");
    app.policy("prepare", "");
    campaign.fails("test -e needed || no-such-program", "evidence-failed", "agent");
}

#[test]
fn a_trial_runs_every_verifier_and_blames_no_agent() {
    let app = App::without_tracker();
    let repo = open(&app);
    let head = repo.git().commit("HEAD").unwrap().unwrap();
    let trial = || try_on(&repo, &repo.policy().unwrap(), &head);
    app.policy("verifier.lint", "test -f README.md");
    assert_eq!(
        trial().unwrap().iter().map(|evidence| &*evidence.verifier).collect::<Vec<_>>(),
        ["lint", "test"]
    );
    app.policy("verifier.lint", "test -d working");
    let problems = trial().unwrap_err().problems;
    assert_eq!(
        (problems.len(), problems[0].code, problems[0].fix.who),
        (1, Code::EvidenceFailed, Who::Person)
    );
}
