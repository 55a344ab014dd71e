//! What git leaves behind when a branch moves or travels: submodules and LFS objects.

use super::sharing::Team;

/// Shell for an agent: a new commit of the submodule, which it does not push.
const CHANGE_LIB: &str = "echo two >lib/file; git -C lib commit -qam Two";

fn with_submodule() -> Team {
    let team = Team::new("push");
    team.sh("git config --global user.name Test; git config --global user.email test@example.com
         git config --global protocol.file.allow always
         (cd ..; git init -q lib; cd lib; echo one >file; git add .; git commit -qm One)
         git submodule -q add \"$PWD/../lib\" lib; git commit -qm Library; git push -q");
    team.policy("sandbox", "off");
    team
}

fn landed_lib(team: &Team) -> String {
    let commit = team.on_the_remote(&["rev-parse", "main:lib"]);
    team.git(&["-C", "../lib", "show", &format!("{commit}:file")])
}

#[test]
fn a_submodules_commit_waits_to_be_pushed_and_no_other_clone_undoes_it() {
    let team = with_submodule();
    let (id, worker, teammate) = (team.planned("search"), team.join("box"), team.join("teammate"));
    team.script("implement-1", "build; ask First?");
    team.script("implement-2", &format!("{CHANGE_LIB}; exit 1"));
    team.script("implement-3", "ask Second?");
    for clone in [&teammate, &worker] {
        team.runs_at(clone, &id, "needs-person", "question-open");
        team.person().ok(&format!("answer {id} -m Yes"));
    }
    // One has the submodule as it was, and the other has never had it.
    for clone in [&teammate, &team.join("fresh")] {
        let refusal = team.at(clone).run(&format!("run {id}"));
        assert!(refusal.fix("git-failed").contains("Push it from the clone that made it"), "{refusal}");
    }
    assert_eq!(team.stages_started(&id).len(), 3);

    team.sh(&format!("git -C '{worker}/.worktrees/{id}/lib' push -q origin HEAD:refs/heads/two"));
    team.runs_at(&teammate, &id, "done", "");
    assert_eq!(landed_lib(&team), "two");
}

#[test]
fn resolving_a_conflict_keeps_the_bases_move_of_a_submodule() {
    let team = with_submodule();
    let id = team.planned("search");
    let theirs = format!(
        "{CHANGE_LIB}; git -C lib push -q origin HEAD:refs/heads/two; git add lib; echo theirs >{id}.txt"
    );
    let push = format!("git -C '{}' push -q", team.root());
    team.script("implement-1", &format!("build; {}; {push}", team.commits_on_main(&theirs)));
    team.script("implement-2", &format!("cp lib/file {id}.txt"));
    team.runs(&format!("--allow-publish {id}"), "done", "");
    assert_eq!(landed_lib(&team), "two");
    assert_eq!(team.on_the_remote(&["show", &format!("main:{id}.txt")]), "two");
}

#[test]
#[ignore = "it installs git-lfs"]
fn an_lfs_object_waits_to_be_pushed() {
    let team = Team::new("push");
    let lfs = xtask::tool("git-lfs").unwrap().join("git-lfs");
    std::os::unix::fs::symlink(lfs, team.scratch.bin().join("git-lfs")).unwrap();
    team.sh("git lfs install --skip-repo; git lfs track '*.bin'; git add .gitattributes; git commit -qm LFS; git push -q");
    let (id, worker, teammate) = (team.planned("search"), team.join("box"), team.join("teammate"));
    team.script("implement-1", "echo Large >large.bin; ask Fine?");
    team.script("implement-2", "cp large.bin seen.txt");
    team.runs_at(&worker, &id, "needs-person", "question-open");
    team.person().ok(&format!("answer {id} -m Yes"));

    let refusal = team.at(&teammate).run(&format!("run {id}"));
    let push = refusal.fix("git-failed").split('`').nth(1).unwrap().to_owned();
    team.sh(&format!("cd '{worker}'; {push}"));
    team.runs_at(&teammate, &id, "done", "");
    assert_eq!(team.on_the_remote(&["show", "main:seen.txt"]), "Large");
}
