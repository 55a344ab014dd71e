//! One test for each way in which some `bd` differs from the others, or from what one would expect.

use std::process::Stdio;
use std::thread;
use std::time::Duration;

use pipeline_transition::model::campaign::Change;
use pipeline_transition::sys::lock::Lock;
use pipeline_transition::workspace::tracker::{Bd, Tracker};
use xtask::stand_in::EMBEDDED_QUERY;
use xtask::{Dialect, Scratch};

use super::{TIMEOUT, on_every_bd};
use crate::scenario::{App, BRIEF, Reply, draft};

fn on(dialect: Dialect) -> App {
    App::on(Scratch::with_stand_in(dialect).unwrap())
}

fn tracker(app: &App) -> Bd {
    Bd::new(app.root(), TIMEOUT).in_environment(app.scratch.env())
}

fn lock(app: &App) -> Lock {
    Lock::acquire(&app.scratch.outside().join("lock"), "the lock", TIMEOUT).unwrap()
}

fn init(id: &str) -> String {
    format!("init --campaign {id}")
}

#[test]
fn children_take_one_call_on_the_oldest_and_newest_releases() {
    // 1.0 to 1.0.4 embed their store, and yet list dependents as 0.62 does. The wrong guess is made once.
    for (dialect, mode, calls) in
        [(Dialect::V0_62, "server", 1), (Dialect::V0_62, "embedded", 2), (Dialect::V1_3, "embedded", 1)]
    {
        let app = on(dialect);
        app.write(".beads/metadata.json", app.read(".beads/metadata.json").replace("server", mode));
        app.bead("Child", &[&format!("--parent={}", app.epic)]);
        let bd = tracker(&app);
        let children = || assert_eq!(bd.show(&[&app.epic.parse().unwrap()]).unwrap()[0].children.len(), 1);
        assert_eq!(
            [app.bd_calls(children).len(), app.bd_calls(children).len()],
            [calls, 1],
            "{dialect:?}, {mode}"
        );
    }
}

#[test]
fn a_count_of_no_dependents_is_not_trusted() {
    let app = on(Dialect::V1_3);
    let id = app.continued();
    app.bead("Child", &[&format!("--parent={id}")]);
    app.shim_bd(r#""$BD" "$@" | sed 's/"dependent_count": 1/"dependent_count": 0/'"#);
    app.consumer().refused(&init(&id), &["campaign-has-children"]);
    app.edit(".beads/metadata.json", "embedded", "server");
    app.consumer().refused(&init(&id), &["campaign-has-children"]);
}

on_every_bd!(metadata_may_be_longer_than_an_argument);

fn metadata_may_be_longer_than_an_argument(scratch: Scratch) {
    let app = App::on(scratch);
    let (bd, lock) = (tracker(&app), lock(&app));
    let mut bead = bd.show(&[&app.epic.parse().unwrap()]).unwrap().remove(0);
    let change = Change::default().set("trail", "x".repeat(140 << 10)).set("feature", "2027");
    bd.update(&lock, &bead, &change).unwrap();
    bead.apply(&change);
    assert!(bd.show(&[&bead.id]).unwrap() == [bead]);
}

on_every_bd!(a_listing_agrees_with_show_on_relatives_that_it_hides);

fn a_listing_agrees_with_show_on_relatives_that_it_hides(scratch: Scratch) {
    let app = App::on(scratch);
    let (id, blocker, bd) = (app.continued(), app.bead("Storage", &["--type=epic"]), tracker(&app));
    app.bd(&["dep", "add", &id, &blocker]);
    let closed_and_calls = || {
        let mut listed = Vec::new();
        let calls = app.bd_calls(|| listed = bd.linked_campaigns().unwrap()).len();
        let campaign = listed.into_iter().find(|bead| bead.id.as_str() == id).unwrap();
        assert_eq!(bd.show(&[&campaign.id]).unwrap(), std::slice::from_ref(&campaign));
        (campaign.parent.unwrap().closed, campaign.blockers[0].closed, calls)
    };
    app.bd(&["update", "--status=pinned", &app.epic, &blocker]);
    assert_eq!(closed_and_calls(), (false, false, 3));

    // A blocker that is a campaign is in the first listing, whatever its status.
    app.update(&app.epic, &["--status=open"]);
    app.update(&blocker, &["--status=closed", "--set-metadata=grill_brief=storage.md"]);
    assert_eq!(closed_and_calls(), (false, true, 2));
}

/// Newer releases take an edge to a bead of another tracker. Listings have it, and `show` leaves it out.
#[test]
fn a_blocker_that_the_tracker_lacks_holds_nothing_up() {
    let edges = r#"[{"depends_on_id":"other-1","type":"blocks"}]"#;
    let row = format!(
        r#"{{"id":"app-1","status":"open","metadata":{{"grill_brief":"a.md"}},"dependencies":{edges}}}"#
    );
    let app = App::without_tracker();
    app.scratch.shim("bd", &format!("echo '[{row}]'")).unwrap();
    for listed in [tracker(&app).linked_campaigns(), tracker(&app).every_campaign()] {
        assert_eq!(listed.unwrap()[0].blockers, []);
    }
}

/// Our own check follows only the first parent of each bead.
#[test]
fn a_blocker_that_bd_refuses_is_named_and_the_handoff_finishes_without_it() {
    let app = on(Dialect::V1_3);
    let [first, second] = ["Product", "Quarter"].map(|title| app.bead(title, &["--type=epic"]));
    for parent in [&first, &second] {
        app.bd(&["dep", "add", "--type=parent-child", &app.epic, parent]);
    }
    let after = |id: &str| app.handoff("continue", &format!("--create --after {id}"));
    app.producer().refused(&after(&first), &["dependency-invalid"]);

    let reply = app.producer().run(&after(&second));
    reply.says("dependency-invalid", "cannot be blocked by its ancestor");
    assert_eq!(reply["problems"][0]["fix"], format!("Run the same command without `--after {second}`"));
    let id = app.continued();
    assert_eq!(tracker(&app).linked_campaigns().unwrap().len(), 1);
    app.consumer().ok(&init(&id));
}

#[test]
fn status_takes_as_few_queries_for_two_hundred_campaigns_as_for_two() {
    let app = on(Dialect::V1_3);
    let mut made = 0;
    let [few, many] = [2, 200].map(|campaigns| {
        app.scratch.slow_store(Duration::ZERO).unwrap();
        for number in made..campaigns {
            let brief = format!("working/grills/{number}.md");
            app.write(&brief, draft(&format!("Feature {number}")).replace("draft", "approved"));
            let metadata = format!(r#"--metadata={{"grill_brief":"{brief}","grill.session_id":"producer"}}"#);
            app.bead("Campaign", &["--type=epic", &format!("--parent={}", app.epic), &metadata]);
        }
        made = campaigns;
        app.scratch.slow_store(EMBEDDED_QUERY).unwrap();
        let board = app.person().ok("status")["board"].clone();
        let rows = board.as_array().unwrap().iter().filter(|row| row["campaign"].is_string());
        assert_eq!(rows.count(), campaigns);
        let calls = app.scratch.store_calls().unwrap();
        calls.into_iter().map(|call| format!("{} {}", call.verb, call.queries)).collect::<Vec<_>>()
    });
    assert_eq!([few, many], [["list 1"; 2]; 2]);
}

#[test]
fn an_envelope_that_cannot_be_turned_off_is_read() {
    let app = on(Dialect::V1_3);
    app.shim_bd(r#"BD_JSON_ENVELOPE=1 exec "$BD" "$@""#);
    let id = app.continued();
    app.consumer().refused(&init("app-absent"), &["bead-not-found"]);
    app.consumer().ok(&init(&id));
}

#[test]
fn the_words_of_a_bead_are_not_taken_for_a_refusal() {
    let app = on(Dialect::V0_62);
    let id = app.bead("The dialog cannot close", &[]).parse().unwrap();
    tracker(&app).close(&lock(&app), &[&id]).unwrap();
}

/// The newest releases store no such metadata.
#[test]
fn metadata_that_is_no_object_is_left_alone() {
    let app = on(Dialect::V0_62);
    let id = app.bead("Odd", &[r#"--metadata="text""#]);
    app.producer().refused(&app.handoff("continue", &format!("--campaign {id}")), &["metadata-invalid"]);
}

on_every_bd!(a_fuzzy_id_writes_nothing);

fn a_fuzzy_id_writes_nothing(scratch: Scratch) {
    let app = App::on(scratch);
    app.bead("One", &["--id=app-only1"]);
    let reuse = |id: &str| app.handoff("continue", &format!("--campaign {id}"));
    app.producer().refused(&reuse("app-only"), &["bead-id-inexact"]).says("bead-id-inexact", "app-only1");
    app.bead("Two", &["--id=app-only2"]);
    app.producer().refused(&reuse("app-only"), &["bead-not-found"]);
}

on_every_bd!(a_producer_that_was_coerced_is_still_known);

fn a_producer_that_was_coerced_is_still_known(scratch: Scratch) {
    let app = App::on(scratch);
    let id = app.continued();
    for session in ["456", "true"] {
        app.update(&id, &[&format!("--set-metadata=grill.session_id={session}")]);
        assert_eq!(app.session(session).run(&init(&id)).codes(), ["same-session"]);
    }
}

on_every_bd!(routing_and_directory_labels_hide_no_campaign);

fn routing_and_directory_labels_hide_no_campaign(scratch: Scratch) {
    let app = App::on(scratch);
    let id = app.continued();
    let config = app.read(".beads/config.yaml");
    let elsewhere = app.scratch.outside();
    for setting in
        [format!("routing:\n  default: {elsewhere}"), "directory:\n  labels:\n    repo: web".to_owned()]
    {
        app.write(".beads/config.yaml", format!("{config}\n{setting}\n"));
        let listed = app.scratch.command("bd").args(["list", "--json", "--flat"]).output().unwrap();
        assert!(!String::from_utf8_lossy(&listed.stdout).contains(&id), "{setting} hides nothing");

        let abandon = app.producer().run(&format!("handoff --decision abandon --brief {BRIEF}"));
        assert_eq!(abandon.codes(), ["brief-already-linked"], "{setting}");
    }
}

#[test]
fn a_busy_embedded_store_is_waited_for_until_the_timeout() {
    // 1.0.0 does not wait, but fails at once.
    let turned_away = r#"[ -e "$SHIM/busy" ] || exec "$BD" "$@"
        echo 'Error: failed to open database: another process holds the exclusive lock on .beads' >&2; exit 1"#;
    for (script, code) in [(turned_away, "bd-failed"), (r#"exec "$BD" "$@""#, "bd-timeout")] {
        let app = on(Dialect::V1_3);
        app.shim_bd(script);
        app.sh("touch ../outside/busy");
        let handoff = app.handoff("continue", "--create");
        let busy = app.scratch.hold_store_lock().unwrap();
        let impatient = app.producer().run(&format!("{handoff} --bd-timeout 1"));
        assert_eq!((impatient.exit, impatient.codes()), (3, vec![code]));

        let mut patient =
            app.producer().command(&handoff).arg("--json").stdout(Stdio::piped()).spawn().unwrap();
        thread::sleep(Duration::from_millis(300));
        assert_eq!(patient.try_wait().unwrap(), None);
        drop(busy);
        app.sh("rm ../outside/busy");
        assert_eq!(Reply::new(&handoff, &patient.wait_with_output().unwrap())["changed"], true);
    }
}

#[test]
fn an_embedded_store_never_gets_two_calls_at_once() {
    let app = on(Dialect::V1_3);
    app.shim_bd(r#"mkdir "$SHIM/running" || touch "$SHIM/overlap"; sleep 0.05; "$BD" "$@"; code=$?; rmdir "$SHIM/running"; exit $code"#);
    app.continued();
    assert!(!app.scratch.outside().join("overlap").exists());
}
