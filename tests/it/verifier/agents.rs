//! What a `command` agent can reach.

use crate::run::Project;
use crate::scenario::backend;

#[test]
fn it_writes_its_worktree_its_folder_and_its_home_and_nothing_else_of_the_project() {
    let project = Project::new();
    let (root, origin) = (project.root(), project.note("origin.git"));
    project.policy("delivery", "none");
    project.sh(&format!(
        "git init -q --bare {origin}; git remote add origin {origin}; git remote add other /none
         git remote set-url --push other {origin}; echo stashed >>README.md; git stash -q; echo mine >notes.md
         mkdir -p ~/.config/git"
    ));
    let id = project.planned("search", "--walk quick");
    let careless = [
        format!("echo edited >{root}/notes.md"),
        format!("git -C {root} commit --allow-empty -m Stray"),
        "git stash pop".to_owned(),
        "git config pipeline-transition.verifier.test stray".to_owned(),
        "git config --global pipeline-transition.prepare stray".to_owned(),
        "mkdir -p ~/.config/git && echo >~/.config/git/config".to_owned(),
        "touch ~/.cache/pipeline-transition/stray".to_owned(),
        "echo >>.git".to_owned(),
    ];
    let pushes = ["origin", "other"].map(|remote| format!("git push --no-verify {remote} HEAD"));
    // Landlock cannot hold an agent, and `run` says so.
    let is_held = backend() != "Landlock";
    let tried = pushes.iter().chain(careless.iter().filter(|_| is_held));
    let script: String =
        tried.map(|line| format!("if ({line}); then echo '{line}' >>$NOTES/done; fi\n")).collect();
    project.write(
        project.note("implement"),
        script + r#"git status; touch ~/own "$PIPELINE_FOLDER/note"; build"#,
    );
    project.write(project.note("done"), "");

    let reply = project.runs(&id, "done", "");
    assert_eq!(project.read(project.note("done")), "");
    assert_eq!(
        project.sh(&format!("cat notes.md; git stash list | wc -l | xargs; git -C {origin} for-each-ref")),
        "mine\n1"
    );
    assert!(
        project.scratch.home().join("own").exists() && project.exists(project.campaign(&id).artifact("note"))
    );
    assert!(!project.scratch.home().join(".gitconfig").exists());
    assert!(!reply.stderr.contains("`prepare`"), "{}", reply.stderr);
    assert!(reply.stderr.contains(&format!("The sandbox is {}", backend())), "{}", reply.stderr);
    assert_eq!(reply.stderr.contains("`command` agents are not in it"), !is_held);
}

#[test]
fn it_reads_the_users_git_config_and_cannot_change_it() {
    let project = Project::new();
    project.sh("git config --global alias.mine status");
    let is_held = backend() != "Landlock";
    let change = if is_held { "if git config --global alias.mine log; then exit 1; fi" } else { "" };
    project.write(project.note("implement"), format!("{change}\ngit mine; build"));
    project.runs(&project.planned("search", "--walk quick"), "done", "");
    assert_eq!(project.sh("git config alias.mine; ls -A ~ | grep -v cache"), "status\n.gitconfig");
}

#[test]
fn run_has_enough_open_files_where_the_usual_limit_is_low() {
    let project = Project::new();
    project.script("implement", "ulimit -Sn >$NOTES/limit; build");
    let id = project.planned("search", "--walk quick");
    project.person().follow(&format!("ulimit -Sn 256; pipeline-transition run {id}"));
    assert!(project.read(project.note("limit")).trim().parse::<u32>().unwrap() >= 1024);
}

#[test]
fn a_harness_is_led_to_what_was_fetched_for_its_worktree_which_no_verifier_uses() {
    let project = Project::new();
    let seen = project.note("seen");
    project.scratch.shim("claude", &format!("cat $CARGO_HOME/registry/place >{seen}; exit 1")).unwrap();
    project.policy("prepare", "mkdir -p ~/.cargo/registry; pwd >>~/.cargo/registry/place");
    let id = project.planned("search", "--walk quick");
    project.person().ok("setup --try");
    project.person().run(&format!("run {id} --agent claude"));
    assert_eq!(project.read(seen).trim(), project.campaign(&id).workdir());
}
