//! Git with no hook, and with no setting that would leave a checkout incomplete or stale.

use camino::Utf8Path;

use crate::git::Git;

pub const SETTINGS: [&str; 11] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustCtime=true",
    "core.checkStat=default",
    "core.useReplaceRefs=false",
    "diff.autoRefreshIndex=true",
    "maintenance.auto=false",
];

pub fn at(checkout: &Utf8Path) -> Git<'_> {
    Git::at(checkout).with_config(&SETTINGS)
}

/// On a git folder, whether or not its checkout still exists.
pub fn on(git_folder: &Utf8Path) -> Git<'_> {
    at(git_folder).with_git_folder(git_folder)
}
