//! The memory of a running product and its keepers, as Linux reports it.

use std::fs;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

const PAUSE: Duration = Duration::from_millis(200);

/// The most that was seen at once. Sizes are in bytes, and all is zero where there is no `/proc`.
#[derive(Default)]
pub struct Memory {
    /// The resident memory of the product's own process.
    pub alone: u64,
    /// With its keepers. Pages that they share are counted once.
    pub with_keepers: u64,
    pub keepers: usize,
}

/// Runs the product to its end, which must be a success. The time is up to one pause too long.
pub fn watch(product: &mut Command) -> Result<(Duration, Memory)> {
    let (start, mut most) = (Instant::now(), Memory::default());
    let mut child = product.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let pid = child.id().to_string();
    while child.try_wait()?.is_none() {
        let keepers = keepers_of(&pid);
        most.keepers = most.keepers.max(keepers.len());
        let shares = keepers.iter().chain([&pid]).map(|pid| bytes(pid, "smaps_rollup", "Pss:"));
        most.with_keepers = most.with_keepers.max(shares.sum());
        most.alone = most.alone.max(bytes(&pid, "status", "VmHWM:"));
        sleep(PAUSE);
    }
    let status = child.wait()?;
    ensure!(status.success(), "{product:?} ended with {status}");
    Ok((start.elapsed(), most))
}

fn keepers_of(parent: &str) -> Vec<String> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let is_keeper = |pid: &String| {
        read(pid, "cmdline").contains("--internal-keeper")
            && read(pid, "status").contains(&format!("PPid:\t{parent}\n"))
    };
    entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(is_keeper).collect()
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
