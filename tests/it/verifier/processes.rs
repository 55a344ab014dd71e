//! Kept programs, time limits, signals and the trace.

use std::fs::{self, File};
use std::ops::ControlFlow;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::time::Duration;

use camino::Utf8Path;
use pipeline_transition::sys::process::{Error, Event, Program, keeper};
use pipeline_transition::sys::waiting::wait_until;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process};

use crate::scenario::{App, BINARY, let_hangups_end_children};

const LONG: Duration = Duration::from_secs(120);

fn sh<'a>(script: &str, folder: &Utf8Path, limit: Duration) -> Program<'a> {
    keeper::set_binary(BINARY);
    Program::new("sh", "the script".to_owned(), folder, limit).args(["-c", script])
}

/// The process whose id a script writes to `file`.
fn process_in(file: &Utf8Path) -> Pid {
    let read = || fs::read_to_string(file).ok()?.strip_suffix('\n')?.parse().ok().and_then(Pid::from_raw);
    assert!(wait_until(LONG, || read().is_some()), "no id in {file}");
    read().unwrap()
}

fn is_gone(process: Pid) -> bool {
    test_kill_process(process).is_err()
}

#[test]
fn a_watcher_gets_all_output_while_input_is_still_being_written() {
    let input = "é".repeat(1 << 20);
    let watch = || {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let program = sh("cat; echo $WORD >&2; exit 7", "/".into(), LONG).env("WORD", Some("done"));
        let ending = program.input(input.clone()).kept().watch(|event| {
            match event {
                Event::Stdout(chunk) => stdout.extend_from_slice(chunk),
                Event::Stderr(chunk) => stderr.extend_from_slice(chunk),
                Event::Silence | Event::Woken => {}
            }
            ControlFlow::Continue(Duration::MAX)
        });
        assert!(matches!(ending, Ok(status) if status.code() == Some(7)), "{ending:?}");
        assert!(stdout == input.as_bytes() && stderr == b"done\n");
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(watch))));

    assert!(sh("test -c /dev/stdin", "/".into(), LONG).kept().run().unwrap().status.success());
    let missing = Program::new("no-such-program", String::new(), "/".into(), LONG).kept().run();
    assert!(matches!(missing, Err(Error::NotFound)));
    assert!(sh("true", "/".into(), Duration::MAX).input(input).kept().run().unwrap().status.success());
}

#[test]
fn a_stop_sends_term_first_and_the_lock_is_held_until_all_are_gone() {
    let app = App::without_tracker();
    let (folder, path) = (app.scratch.outside(), app.scratch.outside().join("lock"));
    let lock = File::create(&path).unwrap();
    lock.lock().unwrap();
    let script =
        "trap 'echo bye; exit 0' TERM; (trap '' TERM; exec sh -c 'echo $$ >pid; exec sleep 600') & wait";
    let mut said = Vec::new();
    let ending = sh(script, folder, LONG).kept_holding(&lock).watch(|event| {
        if let Event::Stdout(chunk) = event {
            said.extend_from_slice(chunk);
        }
        if folder.join("pid").exists() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(Duration::from_millis(20))
        }
    });
    assert!(matches!(ending, Err(Error::Stopped)), "{ending:?}");
    assert_eq!(said, b"bye\n");
    assert!(is_gone(process_in(&folder.join("pid"))));

    if cfg!(target_os = "linux") {
        let holders = "ls -l /proc/$PPID/fd | grep -c /lock$; ls -l /proc/$$/fd | grep -c /lock$";
        assert_eq!(sh(holders, folder, LONG).kept_holding(&lock).run().unwrap().stdout_text(), "1\n0\n");
    }
    drop(lock);
    assert!(wait_until(LONG, || File::open(&path).unwrap().try_lock().is_ok()));
}

#[test]
fn what_a_kept_program_leaves_behind_is_ended() {
    let app = App::without_tracker();
    let folder = app.scratch.outside();
    let detach = if cfg!(target_os = "linux") { "setsid" } else { "" };
    let script =
        format!("({detach} sh -c 'echo $$ >pid; exec sleep 600' &); until [ -s pid ]; do sleep 0.1; done");
    assert!(sh(&script, folder, LONG).kept().run().unwrap().status.success());
    assert!(is_gone(process_in(&folder.join("pid"))));

    // Neither of these may pass for the program's own success.
    for signal in ["TERM", "KILL"] {
        let script = format!("trap 'exit 0' TERM; sleep 1; kill -{signal} $PPID; sleep 600 & wait");
        assert!(matches!(sh(&script, folder, LONG).kept().run(), Err(Error::Io(_))));
    }
}

#[test]
fn at_a_time_limit_a_program_gets_time_to_close_its_files() {
    let script = "trap 'sleep 0.3; echo closed >&2; exit 0' TERM; sleep 600 & wait";
    let limit = Duration::from_secs(2);
    for program in [sh(script, "/".into(), limit), sh(script, "/".into(), limit).kept()] {
        assert!(matches!(program.run(), Err(Error::TimedOut { stderr, .. }) if stderr == "closed\n"));
    }
}

#[test]
fn no_verifier_outlives_us() {
    let_hangups_end_children();
    let app = App::new();
    let campaign = app.walking("{name: create-prp, gates: [evidence: test]}");
    // Process ids in a sandbox are its own, so a pipe tells when all are gone.
    let file = app.scratch.outside().join("alive");
    app.run("mkfifo", &[file.as_str()]);
    let detach = if cfg!(target_os = "linux") { "setsid" } else { "" };
    for (signal, trap) in
        [(Signal::INT, "trap '' TERM;"), (Signal::TERM, ""), (Signal::HUP, ""), (Signal::KILL, "")]
    {
        app.policy(
            "verifier.test",
            &format!("{trap} {detach} sh -c 'sleep 60; echo survived' >{file} & wait"),
        );
        let mut command = app.consumer().command(&campaign.advance("create-prp"));
        let mut advance = command.stderr(Stdio::null()).process_group(0).spawn().unwrap();
        let alive = File::open(&file).unwrap();
        kill_process_group(Pid::from_child(&advance), signal).unwrap();
        assert!(!advance.wait().unwrap().success());
        assert_eq!(std::io::read_to_string(alive).unwrap(), "", "{signal:?}");
    }
    assert_eq!(app.show(&campaign.id)["metadata"]["pipeline.stage"], "create-prp");
}

#[test]
fn a_writing_bd_finishes_although_we_are_told_to_end() {
    let app = App::new();
    let id = app.continued();
    app.shim_bd(r#"if [ "$1" = update ]; then kill -TERM $PPID; sleep 0.5; fi; exec "$BD" "$@""#);
    let output = app.consumer().output(&format!("init --campaign {id}"));
    assert_eq!(output.status.signal(), Some(Signal::TERM.as_raw()));
    // A signal in the instant that it starts ends us first.
    assert!(wait_until(LONG, || app.show(&id)["metadata"]["pipeline.stage"] == "create-prp"));
}

#[test]
fn verbose_traces_each_program_with_no_secret_and_no_control_character() {
    let app = App::new();
    let campaign = app.walking("{name: create-prp, gates: [evidence: test]}");
    app.policy("verifier.test", ": 'https://me:s3cret@example.com/x?token=s3cret \x1b[2J'");
    let trace = app.consumer().ok(&format!("-v {}", campaign.advance("create-prp"))).stderr;
    for expected in ["] bd update ", "] sh -c ", "https://***@example.com/x?*** ", "] exit status: 0, after "]
    {
        assert!(trace.contains(expected), "no {expected:?} in {trace}");
    }
    assert!(!trace.contains("s3cret") && !trace.contains('\x1b'), "{trace}");
}
