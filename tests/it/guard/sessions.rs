//! Which sessions count as fresh.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use super::{Harness, PASS, hook};
use crate::scenario::{App, MANIFEST};

const INIT: &str = "pipeline-transition init --campaign app-1.1";
const NOTES: &str = ".git/pipeline-transition/sessions";

#[test]
fn init_is_refused_from_a_fork_or_a_subagent_and_allowed_after_clear() {
    let app = App::without_tracker();
    let session = |id| Harness::new(&app, id);
    session("interview").started("startup");

    let fork = session("fork").started("fork").bash(&format!("{INIT} --session-id fork"));
    assert_eq!((&*fork.code, fork.fix()), ("session-not-fresh", INIT));
    assert!(fork.stderr.contains("fix (a fresh session)"), "{fork:?}");
    assert_eq!(session("old-fork").started("resume").bash(INIT).code, "session-not-fresh");
    assert_eq!(session("unannounced").bash(INIT).code, "session-not-fresh");

    assert_eq!(session("cleared").started("clear").bash(INIT).code, PASS);
    assert_eq!(session("cleared").started("compact").bash(INIT).code, PASS);
    let subagent = session("cleared").with("agent_id", "helper").bash(INIT);
    assert!(subagent.code == "session-not-fresh" && subagent.stderr.contains("subagent"), "{subagent:?}");
}

#[test]
fn a_wrong_session_id_is_answered_with_the_right_one() {
    let app = App::without_tracker();
    let ruling = Harness::new(&app, "real").bash(&format!("{INIT} --session-id=made-up"));
    assert_eq!(ruling.fix(), format!("{INIT} --session-id real"));
}

#[test]
fn the_fix_for_one_harness_inside_another_passes_in_the_inner_one() {
    let app = App::new();
    let id = app.continued();
    let [outer, inner] = ["outer", "inner"].map(|id| Harness::new(&app, id));
    let inner = inner.started("startup");
    let nested = || app.person().env("CLAUDE_CODE_SESSION_ID", "outer").env("CODEX_SESSION_ID", "inner");

    let refusal = nested().refused(&format!("init {id}"), &["session-missing"]);
    let fix = refusal.fix("session-missing");
    assert_eq!([&*inner.bash(fix).code, &*outer.bash(fix).code], [PASS, "session-forged"], "{fix}");
    nested().follow(fix);
}

#[test]
fn only_a_fresh_session_stage_needs_one_and_the_pinned_walk_says_which() {
    let app = App::new();
    let id = app.initialized();
    app.write(MANIFEST, "entry_stage: create-prp\nstages: [{name: create-prp}, {name: implement}]\n");
    let advance = |stage| format!("pipeline-transition advance --campaign {id} --from {stage}");

    let (fork, fresh) =
        (Harness::new(&app, "fork").started("fork"), Harness::new(&app, "new").started("clear"));
    assert_eq!(fork.bash(&advance("create-prp")).code, PASS);
    assert_eq!(fork.bash(&advance("implement")).code, "session-not-fresh");
    assert_eq!(fork.bash(&advance("implement").replace("--from", "--stage")).code, "session-not-fresh");
    assert_eq!(
        fork.bash("pipeline-transition advance --campaign $ID --from review").code,
        "session-not-fresh"
    );
    assert_eq!(app.bd_calls(|| assert_eq!(fresh.bash(&advance("implement")).code, PASS)), [""; 0]);
    assert_eq!(fresh.with("agent_id", "helper").bash(&advance("review")).code, "session-not-fresh");
}

#[test]
fn worktrees_share_the_notes() {
    let app = App::without_tracker();
    let linked = app.scratch.outside().join("linked");
    app.git(&["worktree", "add", "--quiet", linked.as_str()]);
    Harness::new(&app, "s-1").with("cwd", linked.as_str()).started("startup");
    assert_eq!(Harness::new(&app, "S-1").bash(INIT).code, PASS);
}

#[test]
fn old_notes_are_pruned_and_no_id_escapes_their_folder() {
    let app = App::without_tracker();
    let notes = || fs::read_dir(app.root().join(NOTES)).unwrap().map(|note| note.unwrap().path());
    let old = Harness::new(&app, "old").started("startup");
    let long_ago = SystemTime::now() - Duration::from_secs(31 * 24 * 60 * 60);
    notes().for_each(|note| File::open(note).unwrap().set_modified(long_ago).unwrap());

    let before = app.state();
    let odd = Harness::new(&app, "../../../escaped").started("startup");
    assert_eq!([&*old.bash(INIT).code, &*odd.bash(INIT).code], ["session-not-fresh", PASS]);
    assert_eq!((notes().count(), app.state()), (1, before));
}

#[test]
fn a_start_that_cannot_be_read_is_not_noted() {
    let app = App::without_tracker();
    for payload in
        ["", "[]", r#"{"source":"startup"}"#, r#"{"session_id":"s","source":"startup","cwd":"/no/such"}"#]
    {
        assert_eq!(hook(&app, "session-start", payload.as_bytes()).code, PASS);
    }
    assert!(!app.exists(NOTES));
    app.person().inert("hook guard", 2, &["usage"]);
}
