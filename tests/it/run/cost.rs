//! What `run` asks of the tracker and of the machine.

use std::time::{Duration, Instant};

use xtask::stand_in::EMBEDDED_QUERY;
use xtask::{Dialect, Scratch};

use super::Project;
use crate::scenario::App;

#[test]
fn a_clean_feature_takes_few_calls_and_little_room() {
    let project = Project::new();
    let id = project.hand_off("search", "");
    let calls = project.bd_calls(|| {
        project.runs(&id, "needs-person", "approval-required");
        project.person().ok(&format!("approve {id}"));
        project.runs(&id, "done", "");
    });
    assert!(calls.len() <= 36, "{} calls: {calls:?}", calls.len());
    let bytes = project.show(&id)["metadata"].to_string().len();
    assert!(bytes < 10 << 10, "{bytes} bytes");
}

#[test]
#[ignore = "slow; `make test-crowd` runs it"]
fn an_embedded_store_serves_eight_campaigns_and_an_idle_watch_leaves_it_alone() {
    let project = Project::of(App::on(Scratch::with_stand_in(Dialect::V1_3).unwrap()));
    let ids: Vec<_> = (0..8).map(|number| project.planned(&format!("feature-{number}"), "")).collect();
    let waiting = project.hand_off("waiting", "");
    project.scratch.slow_store(EMBEDDED_QUERY).unwrap();

    let runner = project.spawn("--all --watch --jobs 8");
    runner.says("Watching");
    assert!(ids.iter().all(|id| runner.log().contains(&format!("{id} done"))), "{}", runner.log());
    assert!(!runner.log().contains("waiting:"), "{}", runner.log());

    project.scratch.slow_store(EMBEDDED_QUERY).unwrap();
    let idle = Duration::from_secs(45);
    std::thread::sleep(idle);
    let busy: Duration = project.scratch.store_calls().unwrap().iter().map(|call| call.busy).sum();
    assert!(busy < idle / 20, "busy for {busy:?}");

    project.person().ok(&format!("approve {waiting}"));
    let approved = Instant::now();
    runner.says(&format!("{waiting} implement"));
    assert!(approved.elapsed() < Duration::from_secs(8), "{:?}", approved.elapsed());
    eprintln!("busy for {busy:?} of {idle:?}; the next agent began after {:?}", approved.elapsed());
}

#[cfg(target_os = "linux")]
#[test]
fn nothing_wakes_while_an_agent_works_in_silence() {
    use std::fs;

    use pipeline_transition::sys::waiting::wait_until;

    let project = Project::new();
    let id = project.hand_off("search", "");
    project.script("create-prp", r#"echo $(cut -d' ' -f4 /proc/$PPID/stat) $PPID >"$NOTES/above"; hang"#);
    let runner = project.spawn(&id);
    project.hanging();

    let above = project.read(project.note("above"));
    let processes: Vec<String> =
        above.split_whitespace().map(String::from).chain([runner.child.id().to_string()]).collect();
    let wakes = || -> Vec<String> {
        let threads =
            processes.iter().flat_map(|id| fs::read_dir(format!("/proc/{id}/task")).unwrap().flatten());
        let statuses: String =
            threads.flat_map(|thread| fs::read_to_string(thread.path().join("status"))).collect();
        statuses
            .lines()
            .filter(|line| line.starts_with("voluntary_ctxt_switches"))
            .map(String::from)
            .collect()
    };
    assert!(wakes().len() > processes.len());
    let stays_asleep = || {
        let before = wakes();
        std::thread::sleep(Duration::from_millis(1200));
        wakes() == before
    };
    assert!(wait_until(Duration::from_secs(20), stays_asleep));
}
