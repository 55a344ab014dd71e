//! The memory of a running product and its keepers, as Linux reports it.

use std::fs;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

const PAUSE: Duration = Duration::from_millis(200);

/// The most that was seen, in bytes. It is zero where there is no `/proc`.
#[derive(Default)]
pub struct Memory {
    /// The resident memory of the product's own process.
    pub alone: u64,
    /// With its keepers. Pages that they share are counted once.
    pub with_keepers: u64,
}

/// Runs the product to its end, which must be a success. The time is up to one pause too long.
pub fn watch(product: &mut Command) -> Result<(Duration, Memory)> {
    let (start, mut most) = (Instant::now(), Memory::default());
    let mut child = product.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let pid = child.id().to_string();
    while child.try_wait()?.is_none() {
        let shares =
            keepers(&pid).into_iter().chain([pid.clone()]).map(|pid| bytes(&pid, "smaps_rollup", "Pss:"));
        most.with_keepers = most.with_keepers.max(shares.sum());
        most.alone = most.alone.max(bytes(&pid, "status", "VmHWM:"));
        sleep(PAUSE);
    }
    let status = child.wait()?;
    ensure!(status.success(), "{product:?} ended with {status}");
    Ok((start.elapsed(), most))
}

fn keepers(pid: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    let is_keeper = |child: &&str| read(child, "cmdline").contains("--internal-keeper");
    children.split_whitespace().filter(is_keeper).map(String::from).collect()
}

fn bytes(pid: &str, file: &str, label: &str) -> u64 {
    let text = read(pid, file);
    let kibibytes = text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next());
    kibibytes.and_then(|number| number.parse::<u64>().ok()).unwrap_or_default() * 1024
}

/// Empty if the process has ended.
fn read(pid: &str, file: &str) -> String {
    fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default()
}
