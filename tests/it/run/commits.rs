//! What `run` commits for an agent, and what it leaves out.

use super::Project;

#[test]
fn an_included_secret_is_not_committed_when_the_agent_stops_ignoring_it() {
    let project = Project::new();
    project.sh("echo .env | tee .gitignore >.worktreeinclude; git add .gitignore; git commit -qm Ignore; echo key >.env");
    let id = project.planned("search", "");
    project.script("implement-1", "build; echo dist >.gitignore");
    project.script("implement-2", "test -e .env; echo .env >>.gitignore");
    project.runs(&id, "done", "");
    assert_eq!(project.read(".gitignore"), "dist\n.env\n");
    assert_eq!(project.git(&["log", "--all", "--oneline", "--", ".env"]), "");
}

#[test]
fn a_secret_that_a_review_had_removed_leaves_the_history_too() {
    for rework in ["rm .env.local", "echo .env.local >.gitignore; git rm -q --cached .env.local"] {
        let project = Project::new();
        let id = project.planned("search", "");
        project.script("implement-1", "build; echo key >.env.local");
        project.script("review-1", "review changes_requested");
        project.script("implement-2", rework);
        project.runs(&id, "done", "");
        assert_eq!(project.stages_started(&id), ["implement", "review", "implement", "review"]);
        assert_eq!(project.git(&["log", "main", "--oneline", "--", ".env.local"]), "");
        assert!(project.exists(format!("{id}.txt")));
    }
}

#[test]
fn what_prepare_installed_is_left_out_and_a_repository_waits_to_become_files() {
    let project = Project::new();
    project.policy("prepare", "mkdir -p node_modules/a; touch node_modules/a/index.js");
    let id = project.planned("search", "");
    project.script("implement-1", "git init -q web; mkdir __pycache__; touch web/app.js __pycache__/a.pyc");
    project
        .script("implement-2", "rm -rf web/.git; mkdir -p test/node_modules; touch test/node_modules/a.js");
    project.runs(&id, "done", "");
    assert!(project.prompt(&id, "implement-2").contains("web/ is a git repository"));
    assert_eq!(
        project.git(&["show", "--format=", "--name-only", "main"]),
        "test/node_modules/a.js\nweb/app.js"
    );
    assert!(!project.exists(".worktrees"));
}

#[test]
fn a_conflict_with_no_markers_is_not_resolved_by_leaving_it() {
    let project = Project::new();
    project.sh(r"printf '\0old' >logo; echo old >gone; git add logo gone; git commit -qm Old");
    let id = project.planned("search", "--walk quick");
    let on_main = format!(
        r"cd '{}'; printf '\0theirs' >logo; git rm -q gone; git commit -qm Theirs logo gone",
        project.root()
    );
    project.script("implement-1", &format!(r"printf '\0ours' >logo; echo ours >gone; {on_main}"));
    project.script("implement-2", "build");
    project.script("implement-3", "rm gone; touch logo");
    project.runs(&id, "needs-person", "concerns-open");
    project.person().ok(&format!("approve {id}"));
    project.runs(&id, "done", "");
    assert!(project.prompt(&id, "implement-3").contains("not resolved: gone, logo"));
    assert_eq!((project.read("logo"), project.exists("gone")), ("\0ours".to_owned(), false));
}

#[test]
fn markers_that_a_stash_left_are_not_committed() {
    let project = Project::new();
    project.sh("echo old >file; git add file; git commit -qm Old; git config color.ui always");
    let id = project.planned("search", "--walk quick");
    project
        .script("implement-1", "echo a >file; git stash -q; echo b >file; git commit -qam B; git stash pop");
    project.script("implement-2", "echo both >file");
    project.runs(&id, "done", "");
    assert_eq!(project.git(&["log", "--oneline", "-S<<<<<<<", "main"]), "");
    assert_eq!(project.read("file"), "both\n");
}

#[test]
fn packages_and_placeholders_are_left_out() {
    let project = Project::new();
    let id = project.planned("search", "");
    let script =
        "build; mkdir -p node_modules/a .venv .claude; touch node_modules/a/a.js .venv/pyvenv.cfg __init__.py
        for file in .bashrc .claude/commands; do touch $file; chmod 444 $file; done";
    project.script("implement", script);
    project.runs(&id, "done", "");
    assert_eq!(project.git(&["show", "--format=", "--name-only", "main"]), format!("__init__.py\n{id}.txt"));
    assert!(!project.exists(".worktrees"));
}

#[test]
fn what_prepare_wrote_is_no_work() {
    let project = Project::new();
    project.sh("echo old >old.lock; git add old.lock; git commit -qm Lock");
    project.policy("prepare", "echo new | tee old.lock >new.lock");
    let id = project.planned("search", "");
    project.script("implement-1", "test -e new.lock; touch \"$folder/notes.md\"");
    project.runs(&id, "done", "");
    assert!(project.prompt(&id, "implement-2").contains("the code is the same as the base"));
    assert_eq!(project.git(&["show", "--format=", "--name-only", "main"]), format!("{id}.txt"));
    assert!(!project.exists(".worktrees"));
}
