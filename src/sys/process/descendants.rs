//! Finding and ending what a program has started.

use std::collections::HashMap;
use std::fs;
use std::os::fd::OwnedFd;

use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, test_kill_process_group, wait,
};

use super::GRACE;
use crate::sys::waiting::wait_until;

pub fn group_exists(leader: Pid) -> bool {
    test_kill_process_group(leader).is_ok()
}

/// A file that becomes readable when `child` exits, where the system has such files.
#[cfg(target_os = "linux")]
pub fn exit_notice(child: Pid) -> Option<OwnedFd> {
    rustix::process::pidfd_open(child, rustix::process::PidfdFlags::empty()).ok()
}

#[cfg(not(target_os = "linux"))]
pub fn exit_notice(_: Pid) -> Option<OwnedFd> {
    None
}

/// A stopped process acts on TERM only once it is continued.
pub fn terminate_group(leader: Pid) {
    for signal in [Signal::TERM, Signal::CONT] {
        kill_process_group(leader, signal).ok();
    }
}

/// Makes this process the parent of each orphan among its descendants, where the system can.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid())).ok();
}

/// Ends the group and every other descendant of this process: TERM, a wait, and then KILL.
pub fn end_all(leader: Pid) {
    let are_gone = || !has_living_children() && !group_exists(leader);
    if are_gone() {
        return;
    }
    signal_all(leader, &[Signal::TERM, Signal::CONT]);
    if !wait_until(GRACE, are_gone) {
        // Repeat the KILL, since they may still be forking.
        wait_until(GRACE, || {
            signal_all(leader, &[Signal::KILL]);
            are_gone()
        });
    }
}

/// Also reaps the children that have exited.
fn has_living_children() -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

fn signal_all(leader: Pid, signals: &[Signal]) {
    let strays: Vec<_> = descendants().into_iter().filter(|process| process.group != leader).collect();
    for &signal in signals {
        kill_process_group(leader, signal).ok();
        for stray in &strays {
            kill_process(stray.id, signal).ok();
        }
    }
}

struct Process {
    id: Pid,
    parent: Pid,
    group: Pid,
}

/// Empty on a system with no `/proc`.
fn descendants() -> Vec<Process> {
    let mut by_parent: HashMap<Pid, Vec<Process>> = HashMap::new();
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    for process in entries.filter_map(|entry| Process::read(entry.file_name().to_str()?)) {
        by_parent.entry(process.parent).or_default().push(process);
    }
    let (mut found, mut parents) = (Vec::new(), vec![getpid()]);
    while let Some(parent) = parents.pop() {
        let children = by_parent.remove(&parent).unwrap_or_default();
        parents.extend(children.iter().map(|child| child.id));
        found.extend(children);
    }
    found
}

impl Process {
    fn read(id: &str) -> Option<Self> {
        let pid = |text: &str| Pid::from_raw(text.parse::<u32>().ok()?.try_into().ok()?);
        let id = pid(id)?;
        let stat = fs::read(format!("/proc/{}/stat", id.as_raw_nonzero())).ok()?;
        // "ID (NAME) STATE PARENT GROUP …", where NAME may hold anything.
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace().skip(1);
        Some(Self { id, parent: pid(fields.next()?)?, group: pid(fields.next()?)? })
    }
}
