//! Git's pager.

use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::time::Duration;

use crate::sys::process::Program;
use crate::workspace::{Repo, secrets};

/// Gives our process to the pager, so that Ctrl-C is the pager's too. Returns only if there is none to be had.
pub fn open(repo: &Repo, text: &str) -> Option<()> {
    let pager = repo.git().run(&["var", "GIT_PAGER"]).ok().filter(|pager| !matches!(&**pager, "" | "cat"))?;
    let mut file = tempfile::tempfile().ok()?;
    file.write_all(secrets::mask(repo, text).as_bytes()).and_then(|()| file.rewind()).ok()?;
    // The defaults are git's. A status of 127 means that the pager is not installed.
    let script =
        format!("trap : INT; export LESS=\"${{LESS-FRX}}\" LV=\"${{LV--c}}\"; {pager}\n[ $? != 127 ] || cat");
    let shell = Program::new("sh", pager, &repo.root, Duration::MAX).args(["-c", &script]);
    drop(shell.on_our_terminal().stdin(file).exec());
    None
}
