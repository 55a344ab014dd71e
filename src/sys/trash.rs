//! Deleting a large folder without waiting, since that can take seconds.

use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::{fs, io, thread};

use camino::Utf8Path;

use super::{descriptors, files, process};

const PREFIX: &str = "trash-";

/// Some tools leave read-only folders. Neither program follows a link.
const DELETE: &str = r#"rm -rf -- "$@" || { find "$@" -type d -exec chmod u+rwx {} \; ; rm -rf -- "$@"; }"#;

/// Moves `folder` into `place`, and has it deleted there.
pub fn discard(folder: &Utf8Path, place: &Utf8Path) -> io::Result<()> {
    let moved = fs::rename(folder, place.join(format!("{PREFIX}{}", uuid::Uuid::new_v4())));
    empty(place);
    // That fails if `place` is on another file system.
    moved.or_else(|_| files::remove_all(folder))
}

/// Starts to delete the trash in `place`. What this leaves, the next call takes.
pub fn empty(place: &Utf8Path) {
    let entries = place.read_dir_utf8().into_iter().flatten().flatten();
    let trash =
        Vec::from_iter(entries.filter(|it| it.file_name().starts_with(PREFIX)).map(|it| it.into_path()));
    if trash.is_empty() {
        return;
    }
    let mut shell = process::command("sh");
    shell.args(["-c", DELETE, "sh"]).args(trash).current_dir(place);
    // Whoever reads our output must not wait for it, nor Ctrl-C end it.
    shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    let _lock = descriptors::lock();
    if let Ok(mut child) = shell.spawn() {
        thread::Builder::new().spawn(move || child.wait()).ok();
    }
}
