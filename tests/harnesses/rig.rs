//! What the rig promises to the other tests.

use std::process::Command;
use std::thread;

use xtask::Run;
use xtask::harnesses::{Harness, Harnesses, Request, Step};

use crate::scenario::App;

fn headless(harnesses: &Harnesses, harness: Harness) -> Command {
    let flags = match harness {
        Harness::Claude => "-p Begin --model opus --effort low --allowedTools Bash Write",
        Harness::Codex => "exec Begin -s danger-full-access -c model_reasoning_effort=low",
    };
    let mut command = harnesses.command(harness.program());
    command.args(flags.split(' '));
    command
}

#[test]
fn both_harnesses_follow_the_script_at_once_and_reach_the_tracker() {
    let app = App::new();
    let harnesses = Harnesses::start(&app.scratch).unwrap();
    harnesses.script(|request: &Request| match request.steps_taken() {
        0 => Step::write(request.harness.unwrap().program(), "Written\n"),
        1 => Step::shell("bd list; echo \"$CLAUDE_CODE_SESSION_ID$CODEX_SESSION_ID\"; exit 7"),
        _ => Step::say("Finished"),
    });

    thread::scope(|scope| {
        for mut command in Harness::ALL.map(|harness| headless(&harnesses, harness)) {
            scope.spawn(move || assert_eq!(command.run().unwrap().trim(), "Finished"));
        }
    });

    for harness in Harness::ALL {
        let mut requests = harnesses.requests();
        requests.retain(|request| request.harness == Some(harness));
        let [first, _, last] = &requests[..] else { panic!("{requests:#?}") };
        assert!(first.prompt().contains("Begin"), "{first}");
        assert_eq!(first.effort.as_deref(), Some("low"));
        assert!(!first.model.is_empty() && !first.session.is_empty(), "{harness:?}");
        assert_eq!(app.read(harness.program()), "Written\n", "{last}");
        for expected in ["Exit code 7", &app.epic, &first.session] {
            assert!(last.last_result().contains(expected), "{last}");
        }
    }
}

#[test]
fn a_scripted_status_fails_the_session() {
    let app = App::without_tracker();
    let harnesses = Harnesses::start(&app.scratch).unwrap();
    harnesses.script(|_| Step::Status(429));
    for harness in Harness::ALL {
        let output = headless(&harnesses, harness).env("CLAUDE_CODE_MAX_RETRIES", "0").output().unwrap();
        assert!(!output.status.success() && format!("{output:?}").contains("429"), "{output:?}");
    }
}

#[test]
fn commands_get_only_loopback_and_the_pinned_releases() {
    let app = App::without_tracker();
    let harnesses = Harnesses::start(&app.scratch).unwrap();

    let devices = harnesses.command("cat").arg("/proc/net/dev").run().unwrap();
    let names: Vec<_> = devices.lines().filter_map(|line| Some(line.split_once(':')?.0.trim())).collect();
    assert_eq!(names, ["lo"]);
    for harness in Harness::ALL {
        let version = harnesses.command(harness.program()).arg("--version").run().unwrap();
        assert!(version.contains(harness.version()), "{version}");
        assert!(app.scratch.command(harness.program()).output().is_err(), "it runs outside the namespace");
    }
}
