//! Several clones with `share`: a laptop, a box and a teammate's.

use std::ops::Deref;

use camino::Utf8PathBuf;
use rustix::process::Signal;

use super::{Project, Runner, assert_gone};
use crate::scenario::{BRIEF, Caller, PRP};

/// The project's own checkout is the laptop's.
pub struct Team(Project);

impl Team {
    pub fn new(delivery: &str) -> Self {
        let project = Project::new();
        project.sh("git add manifests; git commit -qm Manifest; git clone -q --bare . ../origin.git
             git remote add origin \"$PWD/../origin.git\"; git fetch -q; git branch -qu origin/main");
        project.policy("delivery", delivery);
        project.policy("share", "true");
        Self(project)
    }

    /// A fresh clone of the remote, with the laptop's policy and tracker.
    pub fn join(&self, name: &str) -> Utf8PathBuf {
        let clone = self.scratch.clone_of(&self.root().join("../origin.git"), name).unwrap();
        for setting in self.git(&["config", "--local", "--get-regexp", "^pipeline-transition"]).lines() {
            let (key, value) = setting.split_once(' ').unwrap();
            self.git(&["-C", clone.as_str(), "config", "--add", key, value]);
        }
        clone
    }

    pub fn at(&self, clone: &Utf8PathBuf) -> Caller<'_> {
        self.person().within(clone)
    }

    pub fn spawn_at(&self, clone: &Utf8PathBuf, flags: &str) -> Runner {
        self.spawn(&format!("-C '{clone}' --allow-publish {flags}"))
    }

    /// A campaign whose plan the laptop has approved.
    pub fn planned(&self, name: &str) -> String {
        let id = self.hand_off(name, "");
        self.consumer().ok(&format!("init {id}"));
        self.write(self.campaign(&id).artifact("prp.md"), PRP);
        self.person().ok(&format!("approve {id}"));
        id
    }

    #[track_caller]
    pub fn runs_at(&self, clone: &Utf8PathBuf, id: &str, outcome: &str, code: &str) {
        self.runs(&format!("-C '{clone}' --allow-publish {id}"), outcome, code);
    }

    pub fn on_the_remote(&self, args: &[&str]) -> String {
        self.git(&[&["-C", "../origin.git"], args].concat())
    }

    fn state_of(&self, id: &str) -> serde_json::Value {
        self.on_the_remote(&["show", &format!("refs/pipeline-transition/documents/{id}:state.json")])
            .parse()
            .unwrap()
    }

    /// Whether any object that the remote has holds `text`.
    fn has_published(&self, text: &str) -> bool {
        self.sh("git -C ../origin.git cat-file --batch-all-objects --batch | tr -cd '[:print:]'")
            .contains(text)
    }
}

impl Deref for Team {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

#[test]
fn a_person_decides_in_one_clone_while_another_does_all_the_work() {
    let team = Team::new("push");
    let (id, worker) = (team.hand_off("search", ""), team.join("box"));
    let plan = team.campaign(&id).artifact("prp.md");
    team.runs_at(&worker, &id, "needs-person", "approval-required");

    let before = team.state();
    assert_eq!(team.person().ok("status --mine")["board"][0]["decision"]["kind"], "approve");
    assert!(team.person().follow(&format!("pipeline-transition show {id}")).contains("S 1."));
    team.person().ok("check");
    assert_eq!(team.state().files, before.files, "a reader writes no file");

    let words = "Think again. ".repeat(50);
    team.person().ok(&format!("reject {id} -m '{words}'"));
    team.runs_at(&worker, &id, "needs-person", "approval-required");
    assert!(team.prompt(&id, "create-prp-2").contains(words.trim()));
    assert!(team.read(&plan).contains("S 1."));
    assert!(team.person().follow(&format!("pipeline-transition show {id}")).contains("S 2."));
    team.person().ok(&format!("approve {id}"));
    assert!(team.read(&plan).contains("S 2."));

    team.script("review-1", "review changes_requested");
    team.runs_at(&worker, &id, "done", "");
    assert_eq!(team.on_the_remote(&["show", &format!("main:{id}.txt")]), "work 1\nwork 2");
    assert_eq!(team.on_the_remote(&["rev-list", "--count", "main", "--grep=^Campaign: "]), "1");
    assert_eq!(team.person().ok(&format!("status {id}"))["state"], "done");
    assert!(team.state_of(&id)["claim"].is_null());
}

#[test]
fn each_stage_can_be_done_in_a_fresh_clone() {
    let team = Team::new("push");
    let id = team.planned("search");
    team.script("implement-1", "build; ask First?");
    team.script("review-1", "ask Second?");
    team.script("review-2", "review changes_requested");
    team.script("implement-3", r#"echo 'It does not forget.' >"$folder/reply.md"; ask Third?"#);
    team.script("implement-4", "true");
    for clone in ["first", "second", "third"] {
        team.runs_at(&team.join(clone), &id, "needs-person", "question-open");
        team.person().ok(&format!("answer {id} -m Yes"));
    }
    team.runs_at(&team.join("last"), &id, "done", "");
    assert!(team.prompt(&id, "implement-4").contains("It forgets"));
    assert!(team.prompt(&id, "review-3").contains("It does not forget."));
    assert_eq!(team.on_the_remote(&["show", &format!("main:{id}.txt")]), "work 1\nwork 2");
}

#[test]
fn an_interrupted_attempt_goes_on_in_a_third_clone_with_its_work_and_its_answers() {
    for signal in [Signal::INT, Signal::TERM] {
        let team = Team::new("push");
        let (id, worker) = (team.planned("search"), team.join("box"));
        team.script("implement-1", &format!("ask '{}'", "Which way? ".repeat(50)));
        team.runs_at(&worker, &id, "needs-person", "question-open");
        team.person().ok(&format!("answer {id} -m 'The short way'"));
        team.script("implement-2", "build; hang");
        let mut runner = team.spawn_at(&worker, &id);
        let agent = team.hanging();
        runner.signal(signal);
        assert_gone(&agent);
        assert_eq!(std::os::unix::process::ExitStatusExt::signal(&runner.wait()), Some(signal.as_raw()));

        team.runs_at(&team.join("teammate"), &id, "done", "");
        let prompt = team.prompt(&id, "implement-3");
        assert!(prompt.contains("Which way? Which way?") && prompt.contains("The short way"), "{prompt}");
        assert_eq!(team.on_the_remote(&["show", &format!("main:{id}.txt")]), "work 2\nwork 3");
    }
}

#[test]
fn a_claim_holds_until_a_person_ends_it_and_the_old_holder_then_drops_what_it_has() {
    let team = Team::new("push");
    let (id, worker, teammate) = (team.planned("search"), team.join("box"), team.join("teammate"));
    team.script("implement-1", r#"echo stale >stale.txt; echo Stale. >>"$folder/prp.md"; await go"#);
    team.script("review-1", "ask Sure?");
    let mut runner = team.spawn_at(&worker, &id);
    runner.says("implement: attempt 1");
    team.runs_at(&teammate, &id, "waiting", "in-another-clone");
    assert!(team.person().ok("status")["board"][0]["at_work_on"].is_string());

    team.person().ok(&format!("resume {id}"));
    team.runs_at(&teammate, &id, "needs-person", "question-open");
    let records = team.records(&id);
    team.write(team.note("go"), "");
    runner.wait();
    assert_eq!(team.records(&id), records);

    team.person().ok(&format!("answer {id} -m Yes"));
    team.runs_at(&worker, &id, "done", "");
    assert!(!team.has_published("stale") && !team.has_published("Stale."));
    let dropped = format!("refs/pipeline-transition/campaign/{id}/dropped:stale.txt");
    assert_eq!(team.git(&["-C", worker.as_str(), "show", &dropped]), "stale");
}

#[test]
fn an_agent_whose_attempt_another_clone_has_taken_over_is_ended() {
    let team = Team::new("push");
    let (id, worker) = (team.planned("search"), team.join("box"));
    team.script("implement-1", "hang");
    team.script("implement-2", "ask Sure?");
    let _runner = team.spawn_at(&worker, &format!("{id} --watch"));
    let agent = team.hanging();
    team.person().ok(&format!("resume {id}"));
    team.runs_at(&team.join("teammate"), &id, "needs-person", "question-open");
    assert_gone(&agent);
}

#[test]
fn every_clone_sees_why_a_worker_halted_and_the_next_one_tries_again() {
    let team = Team::new("push");
    team.policy("verifier.test", "echo printed-by-a-test; test -e fixed.txt");
    let id = team.planned("search");
    team.runs_at(&team.join("first"), &id, "needs-person", "base-failing");
    assert_eq!(team.person().ok("status --mine")["board"][0]["decision"]["code"], "base-failing");
    assert!(!team.has_published("printed-by-a-test"));
    team.runs_at(&team.join("second"), &id, "needs-person", "base-failing");
    assert_eq!(team.stages_started(&id), ["implement"]);

    team.script("implement-2", "touch fixed.txt");
    team.person().ok(&format!("resume {id}"));
    assert!(team.person().ok("status --mine").list("board").is_empty());
    team.runs_at(&team.join("third"), &id, "done", "");
}

#[test]
fn an_agent_hears_why_the_attempt_in_another_clone_was_refused() {
    let team = Team::new("push");
    team.policy("verifier.test", "test ! -e bad.txt || { echo printed-by-a-test; false; }");
    team.policy("max-attempts", "1");
    let id = team.planned("search");
    team.script("implement-1", "touch bad.txt");
    team.script("implement-2", "rm bad.txt; build");
    team.runs_at(&team.join("first"), &id, "stopped", "attempts-exhausted");
    team.person().ok(&format!("resume {id}"));
    team.runs_at(&team.join("second"), &id, "done", "");
    assert!(team.prompt(&id, "implement-2").contains("\n  printed-by-a-test"));
}

#[test]
fn a_dead_workers_claim_runs_out() {
    let team = Team::new("push");
    let (id, worker, teammate) = (team.planned("search"), team.join("box"), team.join("teammate"));
    team.script("implement-1", "hang");
    let runner = team.spawn_at(&worker, &id);
    team.hanging();
    drop(runner);
    team.runs_at(&teammate, &id, "waiting", "in-another-clone");

    // As if its time had passed.
    let mut state = team.state_of(&id);
    state["claim"]["until"] = 1.into();
    let reference = format!("refs/pipeline-transition/documents/{id}");
    let stream = format!(
        "commit {reference}\ncommitter a <a> 1 +0000\ndata 0\nfrom {reference}^0\nM 644 inline state.json\ndata <<END\n{state}\nEND\n"
    );
    team.write(team.note("stream"), stream);
    team.sh(&format!("git -C ../origin.git fast-import --quiet <'{}'", team.note("stream")));
    team.runs_at(&teammate, &id, "done", "");
    assert_eq!(team.endings(&id), ["interrupted", "finished", "finished"]);
}

#[test]
fn work_that_was_finished_in_another_clone_merges_here() {
    let team = Team::new("none");
    let id = team.planned("search");
    team.runs_at(&team.join("box"), &id, "done", "");
    assert_eq!(team.person().ok(&format!("status {id}"))["state"], "unmerged");
    team.person().ok(&format!("merge {id}"));
    assert_eq!(team.read(format!("{id}.txt")), "work 1\n");
    assert_eq!(team.person().ok(&format!("status {id}"))["state"], "done");
}

#[test]
fn a_worker_drops_its_worktree_of_a_campaign_that_another_clone_finished() {
    let team = Team::new("push");
    let (id, worker) = (team.planned("search"), team.join("box"));
    team.script("implement-1", "build; ask Sure?");
    team.runs_at(&worker, &id, "needs-person", "question-open");
    team.person().ok(&format!("answer {id} -m Yes"));
    team.runs_at(&team.join("teammate"), &id, "done", "");

    let worktree = worker.join(format!(".worktrees/{id}"));
    assert!(worktree.exists());
    let other = team.hand_off("export", "");
    assert_eq!(team.at(&worker).ok("run")["campaigns"][0]["campaign"], *other);
    team.at(&worker).ok("run --all");
    assert!(!worktree.exists());
}

#[test]
fn a_branch_that_never_had_the_work_is_cleared_or_merged_over() {
    let team = Team::new("branch");
    let worker = team.join("box");
    for (name, command) in [("search", "run"), ("export", "merge")] {
        let id = team.planned(name);
        team.consumer().ok(&format!("advance {id} --from create-prp"));
        team.runs_at(&worker, &id, "done", "");

        let worktree = team.root().join(format!(".worktrees/{id}"));
        assert!(worktree.exists());
        team.person().ok(&format!("{command} {id}"));
        assert!(!worktree.exists());
        team.person().ok(&format!("merge {id}"));
        assert_eq!(team.read(format!("{id}.txt")), "work 1\n");
    }
}

#[test]
fn sessions_started_by_hand_go_on_in_any_clone() {
    let team = Team::new("push");
    let (id, other) = (team.continued(), team.join("teammate"));
    let (campaign, there) = (team.campaign(&id), |session| team.session(session).within(&other));
    there("planner").ok(&format!("init {id}"));
    let entry = team.consumer().ok(&format!("entry-context --campaign {id} --brief {BRIEF}"));
    assert!(entry.text("content").contains("status: approved") && team.read(BRIEF).contains("status: draft"));
    campaign.finish("create-prp");
    campaign.in_worktree(
        "echo mistake-of-the-first-commit >search.txt; git add .; git commit -qm One; echo >search.txt",
    );
    campaign.finish("implement");
    assert!(!team.has_published("mistake-of-the-first-commit"));

    let context = there("reviewer").ok(&format!("context {id}"));
    there("reviewer").follow(context.fix("checkout-lags"));
    assert_eq!(team.read(other.join(format!(".worktrees/{id}/search.txt"))), "\nmore\n");
    team.write(other.join(campaign.artifact("review.md")), crate::scenario::REVIEW);
    there("reviewer").ok(&campaign.verdict("review", "approved"));
    team.person().ok(&campaign.line("deliver --allow-publish --finish"));
    assert_eq!(team.on_the_remote(&["show", "main:search.txt"]), "\nmore");
}

#[test]
fn a_draft_that_is_edited_is_shared_by_handing_off_again_and_no_edit_is_overwritten() {
    let team = Team::new("push");
    let (id, other) = (team.continued(), team.join("teammate"));
    team.edit(BRIEF, "Keep them.", "Keep ten.");
    team.producer().ok(&team.handoff("continue", &format!("--campaign {id}")));
    team.producer().ok(&team.handoff("continue", &format!("--campaign {id}")));
    team.consumer().within(&other).ok(&format!("init {id}"));
    assert!(team.read(other.join(BRIEF)).contains("Keep ten."));

    team.edit(BRIEF, "Keep ten.", "Keep twelve.");
    assert!(team.person().run("check").codes().contains(&"brief-changed"));
    team.person().ok(&format!("repair restore {id}"));
    assert!(team.read(BRIEF).contains("Keep twelve."));
}

#[test]
fn an_edit_of_a_plan_that_another_clone_has_replaced_is_refused() {
    let team = Team::new("push");
    let (id, worker) = (team.hand_off("search", ""), team.join("box"));
    let plan = team.campaign(&id).artifact("prp.md");
    team.runs_at(&worker, &id, "needs-person", "approval-required");
    team.person().ok(&format!("reject {id} -m Again"));
    team.runs_at(&worker, &id, "needs-person", "approval-required");

    team.edit(&plan, "S 1.", "S 1, edited.");
    let before = team.state_of(&id);
    assert_eq!(team.person().run(&format!("approve {id}")).codes(), ["edit-outdated"]);
    assert!(team.state_of(&id) == before && team.read(&plan).contains("S 1, edited."));

    team.sh(&format!("rm '{plan}'"));
    team.person().ok(&format!("repair restore {id}"));
    team.edit(&plan, "S 2.", "S 2, edited.");
    team.person().ok(&format!("approve {id}"));
    team.runs_at(&worker, &id, "done", "");
    assert!(team.prompt(&id, "implement-1").contains("S 2, edited."));
}

#[test]
fn a_landing_has_the_date_of_its_work() {
    let team = Team::new("push");
    team.sh("GIT_COMMITTER_DATE=2001-01-01T00:00Z git commit -q --allow-empty -m Old; git push -q");
    let id = team.planned("search");
    team.runs_at(&team.join("box"), &id, "done", "");
    assert_eq!(team.on_the_remote(&["rev-list", "--count", "--since=yesterday", "main"]), "1");
}

#[test]
fn a_base_that_moves_while_the_remote_is_read_costs_no_decision() {
    let team = Team::new("push");
    let (id, other) = (team.planned("search"), team.join("teammate"));
    team.runs(&id, "needs-person", "delivery-required");
    // The teammate pushes just after the first listing of the remote's branches.
    let (git, once) = (team.sh("command -v git"), team.note("pushed"));
    let git = git.trim();
    let push = format!("{git} -C '{other}' commit -q --allow-empty -m Theirs; {git} -C '{other}' push -q");
    team.scratch
        .shim(
            "git",
            &format!(
                r#"case " $* " in *" ls-remote "*) ;; *) exec {git} "$@" ;; esac
               {git} "$@" || exit; if mkdir '{once}' 2>/dev/null; then {push}; fi"#
            ),
        )
        .unwrap();
    team.runs(&format!("--allow-publish {id}"), "done", "");
    assert_eq!(team.on_the_remote(&["log", "-1", "--format=%s", "main^"]), "Theirs");
}

#[test]
fn nothing_is_pushed_without_the_setting_and_a_shared_campaign_needs_it() {
    let team = Team::new("none");
    team.policy("share", "false");
    let private = team.planned("private");
    team.runs(&private, "done", "");
    assert_eq!(team.on_the_remote(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");

    team.policy("share", "true");
    let id = team.planned("search");
    team.policy("share", "false");
    team.person().refused(&format!("pause {id}"), &["campaign-shared"]);
    let ran = team.person().ok("run --all");
    assert!(ran.list("campaigns").iter().all(|it| it["campaign"] != *id));
    assert!(ran.fix("campaign-shared").contains("share true"));
    team.policy("share", "true");
    team.policy("delivery", "local");
    team.person().refused(&format!("pause {id}"), &["policy-invalid"]);
}

#[test]
fn a_campaign_from_before_the_setting_is_shared_whole_by_its_next_write() {
    let team = Team::new("push");
    team.policy("share", "false");
    let id = team.planned("search");
    team.script("review-1", "review changes_requested");
    team.script("implement-2", "build; ask Sure?");
    team.runs(&id, "needs-person", "question-open");
    team.policy("share", "true");
    team.person().ok(&format!("answer {id} -m Yes"));
    team.script("implement-3", "ask Really?");
    team.runs(&id, "needs-person", "question-open");
    team.person().ok(&format!("answer {id} -m Yes"));

    team.runs_at(&team.join("box"), &id, "done", "");
    assert!(team.prompt(&id, "implement-4").contains("It forgets"));
    assert_eq!(team.on_the_remote(&["show", &format!("main:{id}.txt")]), "work 1\nwork 2\nwork 4");
}

#[test]
fn while_the_remote_is_down_a_writer_exits_3_and_a_reader_says_how_old_its_view_is() {
    let team = Team::new("push");
    let id = team.planned("other");
    team.sh("mv ../origin.git ../away.git");
    team.person().inert(&format!("pause {id}"), 3, &["git-failed"]);
    team.producer().inert(&team.handoff("continue", "--create"), 3, &["git-failed"]);
    team.person().ok("status").says("git-failed", "as they were at 20");
    let watch = team.spawn("--all --watch --allow-publish");
    watch.says("git fetch");
    team.sh("mv ../away.git ../origin.git");
    watch.says("delivered");
}

#[test]
fn a_board_costs_one_fetch() {
    let team = Team::new("push");
    for name in ["first", "second", "third"] {
        team.planned(name);
    }
    let (other, trace) = (team.join("teammate"), team.note("trace"));
    assert_eq!(team.at(&other).env("GIT_TRACE", trace.as_str()).ok("status").list("board").len(), 3);
    assert_eq!(team.read(trace).matches("built-in: git fetch").count(), 1);
}

#[test]
fn a_ref_that_is_missing_or_rewound_is_rebuilt_and_a_bead_that_is_behind_is_corrected() {
    let team = Team::new("push");
    let id = team.planned("search");
    let reference = format!("refs/pipeline-transition/documents/{id}");
    let (state, earlier) = (team.state_of(&id), team.on_the_remote(&["rev-parse", &format!("{reference}~")]));
    for damage in [vec!["-d", &reference], vec![&reference, &earlier]] {
        team.on_the_remote(&[&["update-ref"], &damage[..]].concat());
        team.person().ok(&format!("repair restore {id}"));
        assert_eq!(team.state_of(&id), state);
    }

    team.shim_bd(r#"[ "$1" = update ] && exit 1; exec "$BD" "$@""#);
    assert_eq!(team.person().run(&format!("pause {id}")).exit, 4);
    team.unshim_bd();
    let other = team.join("teammate");
    let status = team.at(&other).ok(&format!("status {id}"));
    assert_eq!((&status["state"], &team.show(&id)["status"]), (&"paused".into(), &"open".into()));
    team.at(&other).follow(status.fix("tracker-behind"));
    assert_eq!(team.show(&id)["status"], "deferred");
}

#[test]
fn work_with_a_secret_stays_in_its_clone_and_so_does_what_a_test_printed() {
    const SECRET: &str = "s3cr3t-0123456789abcdef";
    let team = Team::new("push");
    team.policy("verifier.test", "test ! -e bad.txt || { echo printed-by-a-test; false; }");
    let (id, worker) = (team.planned("search"), team.join("box"));
    team.script("implement-1", &format!("echo {SECRET} >key.txt; ask Fine?"));
    team.script("implement", "rm -f key.txt; touch bad.txt");
    let run = || team.at(&worker).env("API_TOKEN", SECRET).run(&format!("run {id}"));
    run();
    team.person().ok("status").says("work-withheld", "only on");
    team.person().ok(&format!("answer {id} -m No"));
    assert_eq!(run()["campaigns"][0]["outcome"], "stopped");
    assert!(team.person().ok("status").list("warnings").is_empty());
    assert!(!team.has_published(SECRET) && !team.has_published("printed-by-a-test"));

    let other = team.hand_off("other", "");
    team.consumer().ok(&format!("init {other}"));
    team.write(team.campaign(&other).artifact("prp.md"), format!("{PRP}\n{SECRET}\n"));
    team.person().env("API_TOKEN", SECRET).refused(&format!("approve {other}"), &["private-file"]);
}

#[test]
fn losing_the_race_for_the_base_costs_a_test_and_nothing_else() {
    let team = Team::new("push");
    let (id, worker) = (team.planned("search"), team.join("box"));
    let hook = worker.join(".git/hooks/pre-push");
    let first_time = format!(
        "#!/bin/sh\nrm \"$0\"; unset GIT_DIR GIT_WORK_TREE; {} && git -C '{}' push -q --no-verify origin main",
        team.commits_on_main("echo theirs >theirs.txt"),
        team.root()
    );
    team.write(&hook, first_time);
    team.sh(&format!("chmod +x '{hook}'"));
    team.runs_at(&worker, &id, "done", "");
    assert_eq!(team.stages_started(&id), ["implement", "review"]);
    assert_eq!(team.on_the_remote(&["log", "-2", "--format=%s", "main"]), "search\nTheirs");
}
