//! A repository with files that git-crypt encrypts.

use crate::project::Project;

#[test]
fn an_unlocked_repository_goes_from_brief_to_main() {
    let project = Project::new(&[(".gitattributes", "*.key filter=git-crypt\n"), ("app.key", "plain")]);
    project.install("git-crypt init");
    project.app.policy("verifier.test", "grep plain app.key");
    let campaign = project.start();
    assert_eq!(campaign.in_worktree("cat app.key; git status --short"), "plain");
    project.commit(&campaign, "app.key", "plain, and more");
    ["implement", "review", "deliver"].into_iter().for_each(|stage| campaign.finish(stage));
    assert_eq!(
        project.app.sh("cat app.key; git cat-file blob main:app.key | grep -ac GITCRYPT"),
        "plain, and more1"
    );
    assert!(!campaign.workdir().exists() && project.app.exists(".git/git-crypt/keys/default"));
}
