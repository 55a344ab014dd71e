//! Deleting a large folder without waiting, since that can take seconds.

use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::{fs, io, thread};

use camino::Utf8Path;

use super::{descriptors, files, process};

const PREFIX: &str = "trash-";

/// Some tools leave read-only folders. Neither program follows a link.
const DELETE: &str = r#"rm -rf -- "$@" || { find "$@" -type d -exec chmod u+rwx {} \; ; rm -rf -- "$@"; }"#;

/// Moves `folder` into `place`, and has it deleted there, along with any that an earlier call left.
pub fn discard(folder: &Utf8Path, place: &Utf8Path) -> io::Result<()> {
    if fs::rename(folder, place.join(format!("{PREFIX}{}", uuid::Uuid::new_v4()))).is_err() {
        // As when `place` is on another file system.
        return files::remove_all(folder);
    }
    let trash = place.read_dir_utf8()?.flatten().filter(|entry| entry.file_name().starts_with(PREFIX));
    let mut shell = process::command("sh");
    shell.args(["-c", DELETE, "sh"]).args(trash.map(|entry| entry.into_path())).current_dir(place);
    // Whoever reads our output must not wait for it, nor Ctrl-C end it.
    shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    let _lock = descriptors::lock();
    let mut child = shell.spawn()?;
    thread::Builder::new().spawn(move || child.wait()).map(drop)
}
