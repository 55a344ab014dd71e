//! The delivery modes that need only git, against a real bare remote.

use camino::Utf8PathBuf;

use crate::scenario::{App, BRIEF, Campaign};

/// A campaign at `deliver` with one tested commit, and a remote that has `main`.
pub struct Ready<'a> {
    pub campaign: Campaign<'a>,
    pub commit: String,
    pub remote: Utf8PathBuf,
}

impl<'a> Ready<'a> {
    pub fn new(app: &'a App, mode: &str) -> Self {
        Self::with(app, mode, "")
    }

    /// `more` goes at the end of the manifest.
    pub fn with(app: &'a App, mode: &str, more: &str) -> Self {
        let stages = "{name: create-prp}, {name: implement, worktree: true, gates: [evidence: test]}, {name: deliver, gates: [delivered]}";
        let campaign = app.walking_with(stages, more);
        let remote = app.scratch.outside().join("remote.git");
        app.sh(&format!(
            "git init -q --bare -b main {remote}; git remote add origin {remote}; git push -q origin main"
        ));
        app.policy("delivery", mode);
        app.consumer().ok(&campaign.advance("create-prp"));
        let commit = campaign.commit("search.txt");
        app.consumer().ok(&campaign.advance("implement"));
        Self { campaign, commit, remote }
    }

    pub fn deliver(&self) -> String {
        self.campaign.line("deliver")
    }

    pub fn publish(&self) -> String {
        self.campaign.line("deliver --allow-publish")
    }

    pub fn branch(&self) -> String {
        format!("campaign/{}", self.campaign.id)
    }

    /// The remote's branches that have the work.
    pub fn published(&self) -> String {
        self.campaign.app.sh(&format!(
            "cd {}; for b in $(git branch --format='%(refname:short)'); do ! git cat-file -e $b:search.txt 2>/dev/null || echo $b; done",
            self.remote
        ))
    }

    /// `revision` is one commit on the base as it was, with the tree that was tested.
    #[track_caller]
    pub fn assert_landed_on(&self, revision: &str) {
        let show = |revision: &str| self.campaign.app.git(&["log", "-1", "--format=%T %P", revision]);
        assert_eq!(show(revision), show(&self.commit));
        let message = self.campaign.app.git(&["log", "-1", "--format=%B", revision]);
        assert!(message.ends_with(&format!("Campaign: {}", self.campaign.id)), "{message}");
    }

    /// A commit after the test that changes nothing but the campaign's own files.
    pub fn commit_the_brief(&self) {
        let workdir = self.campaign.workdir();
        self.campaign.app.write(workdir.join(BRIEF), self.campaign.app.read(BRIEF));
        self.campaign.app.sh(&format!("cd {workdir}; git add {BRIEF}; git commit -qm 'Keep the brief'"));
    }

    pub fn commit_on_the_remote(&self, branch: &str) {
        let remote = &self.remote;
        let commit = format!(
            "$(git -C {remote} -c user.name=Other -c user.email=other@example.com commit-tree -p main -m Other 'main^{{tree}}')"
        );
        self.campaign.app.sh(&format!("git -C {remote} update-ref refs/heads/{branch} {commit}"));
    }
}

#[test]
fn none_leaves_the_branch_and_prints_the_merge() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "");
    let refs = app.state().refs;
    let reply = app.consumer().ok(&ready.deliver());
    assert_eq!([&reply["delivery"], &reply["mode"]], ["delivered", "none"]);
    assert_eq!(app.state().refs, refs);
    app.consumer().already_done(&ready.deliver());

    let done = app.consumer().within(ready.campaign.workdir()).ok(&ready.campaign.advance("deliver"));
    assert!(done.text("next").contains(app.root().as_str()), "the caller's folder is gone: {done}");
    let status = app.person().ok(&ready.campaign.line("status"));
    assert_eq!([&status["state"], &done["merge"]], ["unmerged", &reply.text("merge")]);
    assert_eq!(status["next"], format!("pipeline-transition merge {}", ready.campaign.id));

    app.sh("git add working; git commit -qm 'Keep the brief'");
    app.person().follow(&reply.text("merge"));
    assert!(app.exists("search.txt"));
    assert_eq!(app.person().ok(&ready.campaign.line("status"))["state"], "done");
}

#[test]
fn local_never_overwrites_the_users_changes() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "local");
    app.write("README.md", "my edit");
    app.write("search.txt", "mine");
    app.consumer().refused(&ready.deliver(), &["local-changes"]).says("local-changes", "search.txt");
    app.sh("echo search.txt >>.git/info/exclude");
    app.consumer().refused(&ready.deliver(), &["local-changes"]);

    app.sh("rm search.txt");
    app.consumer().ok(&ready.deliver());
    ready.assert_landed_on("main");
    assert_eq!([app.read("README.md"), ready.published()], ["my edit", ""]);
}

#[test]
fn local_moves_a_base_that_is_not_checked_out() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "local");
    app.git(&["switch", "-qc", "elsewhere"]);
    app.consumer().ok(&ready.deliver());
    ready.assert_landed_on("main");
    assert_eq!(app.git(&["branch", "--show-current"]), "elsewhere");
    assert!(!app.exists("search.txt"));
}

#[test]
fn nothing_is_published_without_a_persons_grant() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "push");
    let refs = app.state().refs;
    let pending = app.consumer().ok(&ready.deliver());
    assert_eq!([&pending["delivery"], &pending["who"]], ["pending", "person"]);
    app.consumer().already_done(&ready.deliver());
    app.consumer().refused(&ready.publish(), &["person-required"]);
    app.consumer().refused(&ready.campaign.advance("deliver"), &["delivery-required"]);
    app.person().already_done(&format!("{} --dry-run", ready.publish()));
    let status = app.person().ok("status");
    assert_eq!(
        [&status["board"][0]["delivery"], &status["board"][0]["next"]],
        [&pending["delivery"], &pending["next"]]
    );
    assert_eq!([app.state().refs, ready.published()], [&refs, ""]);

    app.person().follow(&pending.text("next"));
    assert_eq!(ready.published(), "main");
    ready.assert_landed_on("main");
    assert_eq!(app.consumer().already_done(&ready.deliver())["delivery"], "delivered");
}

#[test]
fn push_respects_protection_and_a_remote_that_has_moved() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "push");
    app.policy("protected", "release/*, ma*");
    app.person().refused(&ready.publish(), &["branch-protected"]);
    app.policy("protected", "release/*");
    app.policy("remote", "--upload-pack=touch owned");
    app.person().refused(&ready.publish(), &["policy-invalid"]);
    app.policy("remote", "origin");
    app.git(&["remote", "set-url", "origin", "../outside/remote.git"]);

    ready.commit_on_the_remote("main");
    let shipped = app.person().ok(&ready.publish()).text("commit");
    assert_ne!(shipped, ready.commit);
    assert_eq!(
        [app.git(&["-C", ready.remote.as_str(), "rev-parse", "main"]), app.git(&["rev-parse", "main"])],
        [shipped.clone(), shipped]
    );
}

#[test]
fn branch_pushes_only_the_campaigns_branch() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "branch");
    let hook = ready.remote.join("hooks/pre-receive");
    app.sh(&format!("mkdir -p $(dirname {hook}); ln -s /usr/bin/false {hook}"));
    app.person().inert(&ready.publish(), 3, &["git-failed"]);
    app.sh(&format!(
        "rm {hook}; git config push.followTags true; git tag -am Private private {}",
        ready.commit
    ));
    app.person().ok(&ready.publish());
    assert_eq!(ready.published(), ready.branch());
    ready.assert_landed_on(&format!("origin/{}", ready.branch()));
    assert!(!app.exists("search.txt"));
}

#[test]
fn an_unknown_mode_is_refused_and_the_repositorys_value_wins() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "pr");
    let global = app.scratch.outside().join("gitconfig");
    app.write(&global, "[pipeline-transition]\ndelivery = push\nprotected = main\n");
    let agent = app.consumer().env("GIT_CONFIG_GLOBAL", global.as_str());
    agent.refused(&ready.deliver(), &["policy-invalid"]).says("policy-invalid", "github-pr");
    app.git(&["config", "--unset", "pipeline-transition.delivery"]);
    agent.refused(&ready.deliver(), &["branch-protected"]);
    app.policy("protected", "release");
    assert_eq!(agent.ok(&ready.deliver())["mode"], "push");
}

#[test]
fn a_submodule_is_code_whatever_its_settings_say() {
    let app = App::with_git_hooks();
    let pin = |commit: &str| {
        format!(
            "git update-index --add --cacheinfo 160000,$(git rev-parse {commit}),lib; git commit --allow-empty -qm Pin"
        )
    };
    app.write(".gitmodules", "[submodule \"lib\"]\npath = lib\nurl = ./lib\nignore = all\n");
    app.sh(&format!("git config submodule.lib.update none; mkdir lib; git add .gitmodules; {}", pin("HEAD")));
    let ready = Ready::new(&app, "local");
    app.sh(&format!("cd {}; {}", ready.campaign.workdir(), pin("HEAD")));
    app.consumer().refused(&ready.deliver(), &["stale-evidence"]).says("stale-evidence", "lib");
}

#[test]
fn local_works_with_a_separate_git_folder() {
    let app = App::with_git_hooks();
    app.git(&["init", "-q", "--separate-git-dir", app.scratch.outside().join("git").as_str()]);
    let ready = Ready::new(&app, "local");
    app.consumer().ok(&ready.deliver());
    assert!(app.exists("search.txt"));
}

#[test]
fn a_base_that_was_renamed_is_not_made_again() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "local");
    app.git(&["branch", "-m", "main", "trunk"]);
    app.consumer().refused(&ready.deliver(), &["base-unknown"]);
    app.policy("base", "trunk");
    app.consumer().ok(&ready.deliver());
    app.consumer().ok(&ready.campaign.advance("deliver"));
    assert_eq!(app.git(&["for-each-ref", "--format=%(refname)", "refs/heads"]), "refs/heads/trunk");
    ready.assert_landed_on("trunk");
}

#[test]
fn a_fast_forward_that_wrote_nothing_claims_no_later_change() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "local");
    app.write(".git/index.lock", "");
    app.consumer().inert(&ready.deliver(), 3, &["git-failed"]);
    app.sh("rm .git/index.lock; printf mo >search.txt");
    app.consumer().refused(&ready.deliver(), &["local-changes"]);
}

#[test]
fn a_prompt_for_a_passphrase_fails_at_once() {
    let app = App::with_git_hooks();
    let ready = Ready::new(&app, "branch");
    // This is what the terminal does to a background group that reads from it.
    app.git(&["config", "core.sshCommand", "kill -TTIN 0 #"]);
    app.git(&["remote", "set-url", "origin", "forge.example:app.git"]);
    // Whatever started the tests may ignore the signal, and its children inherit that.
    let unignore = r#"perl -e '$SIG{TTIN} = "DEFAULT"; exec @ARGV'"#;
    let said =
        app.person().follow(&format!("{unignore} pipeline-transition {} 2>&1; test $? = 3", ready.publish()));
    assert!(said.contains("error[git-failed]") && said.contains("asked for input"), "{said}");
}
