//! A [`Reach`] as Landlock's rules, which cover files and can only allow.

use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use super::{Access, ROOT_CAPABILITIES, Reach};

/// Linux 5.19. Before it, no file could be moved to another folder.
const OLDEST: ABI = ABI::V2;
/// Linux 7.1, which also covers sockets.
const NEWEST: ABI = ABI::V9;

const DEVICES: [&str; 9] = [
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/shm",
    "/dev/tty",
    "/dev/urandom",
    "/dev/zero",
];

/// Runs `start` in a thread that is confined, as its children then are. The caller's thread stays free.
pub fn confined<T: Send>(reach: &Reach, start: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, || {
            restrict(reach).map_err(io::Error::other)?;
            drop_capabilities()?;
            start()
        })?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn restrict(reach: &Reach) -> Result<(), RulesetError> {
    let paths_with = |wanted: Access| {
        let mut paths = Vec::new();
        for (path, _) in reach.rules().filter(|(_, access)| *access == wanted) {
            let below = reach.rules().filter(|(other, access)| *access < wanted && other.starts_with(path));
            let exceptions: Vec<_> = below.map(|(other, _)| other.as_std_path()).collect();
            list_without(path.as_std_path(), &exceptions, &mut paths);
        }
        paths
    };
    let everything = AccessFs::from_all(NEWEST);
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(everything)?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        // Build tools list each folder above the one that they run in, and a rule covers all that is below.
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(paths_with(Access::Read), AccessFs::from_read(NEWEST)))?
        .add_rules(path_beneath_rules(paths_with(Access::Write), everything))?
        .add_rules(path_beneath_rules(DEVICES, everything))?
        .restrict_self()
        .map(drop)
}

/// Adds the fewest paths that cover `path` but none of `exceptions`.
fn list_without(path: &Path, exceptions: &[&Path], paths: &mut Vec<PathBuf>) {
    if !exceptions.iter().any(|exception| exception.starts_with(path)) {
        paths.push(path.to_owned());
    } else if !exceptions.contains(&path) {
        // A rule for a link would be one for its target.
        let entries = path.read_dir().into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink())) {
            list_without(&entry.path(), exceptions, paths);
        }
    }
}

/// With more, root could read other processes' variables.
fn drop_capabilities() -> io::Result<()> {
    let named = |name: &&str| CapabilitySet::from_name(name.strip_prefix("CAP_")?);
    let kept: CapabilitySet = ROOT_CAPABILITIES.iter().filter_map(named).collect();
    let mut sets = capabilities(None)?;
    sets.effective &= kept;
    sets.permitted &= kept;
    sets.inheritable &= kept;
    Ok(set_capabilities(None, sets)?)
}
