//! The delivery modes that need only git, against a real bare remote.

use camino::Utf8PathBuf;

use crate::scenario::{App, Campaign};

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

    /// The remote's branches that hold the commit.
    pub fn published(&self) -> String {
        self.campaign.app.git(&[
            "-C",
            self.remote.as_str(),
            "for-each-ref",
            "--format=%(refname:short)",
            &format!("--points-at={}", self.commit),
        ])
    }

    fn commit_on_the_remote(&self, branch: &str) {
        let remote = &self.remote;
        let commit = format!(
            "$(git -C {remote} -c user.name=Other -c user.email=other@example.com commit-tree -p main -m Other 'main^{{tree}}')"
        );
        self.campaign.app.sh(&format!("git -C {remote} update-ref refs/heads/{branch} {commit}"));
    }
}

#[test]
fn none_leaves_the_branch_and_prints_the_merge() {
    let app = App::new();
    let ready = Ready::new(&app, "");
    let refs = app.state().refs;
    let reply = app.consumer().ok(&ready.deliver());
    assert_eq!([&reply["delivery"], &reply["mode"]], ["delivered", "none"]);
    assert_eq!(app.state().refs, refs);
    app.consumer().already_done(&ready.deliver());

    app.consumer().follow(&reply.text("next"));
    app.person().follow(&reply.text("merge"));
    assert_eq!(app.git(&["rev-parse", "main"]), ready.commit);
}

#[test]
fn local_never_overwrites_the_users_changes() {
    let app = App::new();
    let ready = Ready::new(&app, "local");
    app.write("README.md", "my edit");
    app.write("search.txt", "mine");
    app.consumer().refused(&ready.deliver(), &["local-changes"]).says("local-changes", "search.txt");
    app.sh("echo search.txt >>.git/info/exclude");
    app.consumer().refused(&ready.deliver(), &["local-changes"]);

    app.sh("rm search.txt");
    app.consumer().ok(&ready.deliver());
    assert_eq!(
        [app.git(&["rev-parse", "main"]), app.read("README.md"), ready.published()],
        [&ready.commit, "my edit", ""]
    );
}

#[test]
fn local_moves_a_base_that_is_not_checked_out() {
    let app = App::new();
    let ready = Ready::new(&app, "local");
    app.git(&["switch", "-qc", "elsewhere"]);
    app.consumer().ok(&ready.deliver());
    assert_eq!(
        [app.git(&["rev-parse", "main"]), app.git(&["branch", "--show-current"])],
        [&ready.commit, "elsewhere"]
    );
    assert!(!app.exists("search.txt"));
}

#[test]
fn a_base_that_has_moved_means_testing_again() {
    let app = App::new();
    let ready = Ready::new(&app, "local");
    app.sh("echo other >other.txt; git add other.txt; git commit -qm Other");
    app.consumer().follow(app.consumer().refused(&ready.deliver(), &["base-moved"]).fix("base-moved"));
    app.consumer().refused(&ready.deliver(), &["stage-mismatch"]);
    app.consumer().ok(&ready.campaign.advance("implement"));
    app.consumer().ok(&ready.deliver());
    assert!(app.exists("search.txt") && app.exists("other.txt"));
}

#[test]
fn a_base_that_only_gained_the_brief_needs_no_new_test() {
    let app = App::new();
    let ready = Ready::new(&app, "local");
    app.sh("git add working; git commit -qm 'Keep the brief'");
    app.consumer().follow(app.consumer().refused(&ready.deliver(), &["base-moved"]).fix("base-moved"));
    app.consumer().ok(&ready.deliver());
}

#[test]
fn nothing_is_published_without_a_persons_grant() {
    let app = App::new();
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
    assert_eq!([ready.published(), app.git(&["rev-parse", "main"])], ["main", &ready.commit]);
    assert_eq!(app.consumer().already_done(&ready.deliver())["delivery"], "delivered");
}

#[test]
fn push_respects_protection_and_a_remote_that_has_moved() {
    let app = App::new();
    let ready = Ready::new(&app, "push");
    app.policy("protected", "release/*, ma*");
    app.person().refused(&ready.publish(), &["branch-protected"]);
    app.policy("protected", "release/*");
    app.policy("remote", "--upload-pack=touch owned");
    app.person().refused(&ready.publish(), &["policy-invalid"]);
    app.policy("remote", "origin");

    ready.commit_on_the_remote("main");
    app.consumer().follow(app.person().refused(&ready.publish(), &["base-moved"]).fix("base-moved"));
    app.consumer().ok(&ready.campaign.advance("implement"));
    app.person().ok(&ready.publish());
    assert_eq!(
        app.git(&["-C", ready.remote.as_str(), "rev-parse", "main"]),
        app.git(&["rev-parse", &ready.branch()])
    );
}

#[test]
fn branch_pushes_only_the_campaigns_branch_and_never_forces() {
    let app = App::new();
    let ready = Ready::new(&app, "branch");
    ready.commit_on_the_remote(&ready.branch());
    app.person().refused(&ready.publish(), &["branch-diverged"]);
    app.git(&["-C", ready.remote.as_str(), "branch", "-qD", &ready.branch()]);

    let hook = ready.remote.join("hooks/pre-receive");
    app.sh(&format!("mkdir -p $(dirname {hook}); ln -s /usr/bin/false {hook}"));
    app.person().inert(&ready.publish(), 3, &["git-failed"]);
    app.sh(&format!(
        "rm {hook}; git config push.followTags true; git tag -am Private private {}",
        ready.commit
    ));
    app.person().ok(&ready.publish());
    assert_eq!(ready.published(), ready.branch());
    assert_ne!(app.git(&["rev-parse", "main"]), ready.commit);
}

#[test]
fn an_unknown_mode_is_refused_and_the_repositorys_value_wins() {
    let app = App::new();
    let ready = Ready::new(&app, "pr");
    let global = app.scratch.outside().join("gitconfig");
    app.write(&global, "[pipeline-transition]\ndelivery = local\n");
    let agent = app.consumer().env("GIT_CONFIG_GLOBAL", global.as_str());
    agent.refused(&ready.deliver(), &["policy-invalid"]).says("policy-invalid", "github-pr");
    app.git(&["config", "--unset", "pipeline-transition.delivery"]);
    assert_eq!(agent.ok(&ready.deliver())["mode"], "local");
}
