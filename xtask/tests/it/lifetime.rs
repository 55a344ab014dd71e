//! How a rig starts and ends, seen from outside through `xtask scratch`.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{fs, thread};

use camino::{Utf8Path, Utf8PathBuf};
use xtask::Scratch;

use crate::stdout;

static XTASK: LazyLock<Utf8PathBuf> = LazyLock::new(|| xtask::build("xtask", &["--workspace"]).unwrap());

/// What `xtask scratch` says on a machine whose `PATH` holds nothing but shims.
fn failure_on_a_bare_machine(machine: &Scratch) -> String {
    let output = machine
        .command(&*XTASK)
        .arg("scratch")
        .env("PATH", machine.bin())
        .env("RIG_TOOLS", machine.outside())
        .output()
        .unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn one_message_says_how_to_get_bd_or_an_installer() {
    let message = failure_on_a_bare_machine(&Scratch::without_tracker().unwrap());

    assert!(message.contains("bd 1.0 or later"), "{message}");
    assert!(message.contains("Put micromamba"), "{message}");
}

#[test]
fn an_interrupted_install_starts_over() {
    let machine = Scratch::without_tracker().unwrap();
    let remains = machine.outside().join("beads-0.62.0/bin");
    fs::create_dir_all(&remains).unwrap();
    fs::write(remains.join("bd"), "half a program").unwrap();
    machine.shim("conda", "echo \"asked to $*\"; exit 1").unwrap();

    let message = failure_on_a_bare_machine(&machine);

    assert!(message.contains("asked to create"), "{message}");
    assert!(!remains.exists());
}

#[test]
fn a_bd_that_embeds_its_store_needs_nothing_installed() {
    let machine = Scratch::without_tracker().unwrap();
    let bd = r#"
        case $1 in
            version) echo "bd version 1.0.5 (abc123)" ;;
            init) mkdir .beads && echo "$*" >.beads/store ;;
            *) cat .beads/store ;;
        esac"#;
    machine.shim("bd", bd).unwrap();

    let mut xtask = machine.command(&*XTASK);
    let store = stdout(xtask.args(["scratch", "bd", "list"]).env("RIG_TOOLS", machine.outside()));

    assert_eq!(store, "init --quiet --prefix=app");
    assert_eq!(fs::read_dir(machine.outside()).unwrap().count(), 0);
}

#[test]
fn nothing_outlives_a_killed_run() {
    // `cat` keeps the run going for as long as we hold its input.
    let mut run = Command::new(&*XTASK)
        .args(["scratch", "sh", "-c", "pwd; exec cat"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let root = BufReader::new(run.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    // Each janitor's command line, and a server's too, names its folder.
    let janitors = processes(|parent, _| parent == run.id().to_string());
    let folders: Vec<_> = janitors
        .iter()
        .flat_map(|line| line.split(' '))
        .filter(|word| word.contains("/rig-") && Utf8Path::new(word).is_dir())
        .collect();
    assert!(folders.iter().any(|folder| root.starts_with(folder)), "{janitors:?}");

    run.kill().unwrap();
    run.wait().unwrap();

    let deadline = Instant::now() + Duration::from_secs(30);
    for folder in folders {
        while !processes(|_, line| line.contains(folder)).is_empty() {
            assert!(Instant::now() < deadline, "a process still uses {folder}");
            thread::sleep(Duration::from_millis(50));
        }
        assert!(!Utf8Path::new(folder).exists(), "{folder} is left");
    }
}

/// The command lines of the processes that `wanted` picks by parent id and command line.
fn processes(wanted: impl Fn(&str, &str) -> bool) -> Vec<String> {
    stdout(Command::new("ps").args(["-A", "-ww", "-o", "ppid=", "-o", "args="]))
        .lines()
        .filter_map(|row| row.trim_start().split_once(' '))
        .filter(|(parent, line)| wanted(parent, line))
        .map(|(_, line)| line.to_owned())
        .collect()
}
