//! Reading within limits, and writing so that a crash leaves the old file or the new one.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::{CWD, Mode, OFlags, RenameFlags};
use rustix::io::Errno;
use serde::de::DeserializeOwned;

use crate::text::{Place, Source, is_utf16, limits};

/// Why a file cannot be read as text.
#[derive(Debug)]
pub enum Error {
    Io { name: String, error: io::Error },
    NotRegular(Place),
    TooLarge { message: String, place: Place },
    Encoding { found: &'static str, place: Place },
}

/// A regular file and its size, or `None` if nothing is there. `name` is what problems call it.
pub fn open(path: &Utf8Path, name: &str) -> Result<Option<(File, u64)>, Error> {
    // Without NONBLOCK, opening a FIFO waits for a writer.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = match rustix::fs::open(path.as_std_path(), flags, Mode::empty()) {
        Ok(file) => File::from(file),
        Err(Errno::NOENT | Errno::NOTDIR | Errno::NAMETOOLONG) => return Ok(None),
        Err(Errno::NXIO | Errno::LOOP) => return Err(Error::NotRegular(Place::start_of(name))),
        Err(error) => return Err(Error::Io { name: name.to_owned(), error: error.into() }),
    };
    match file.metadata() {
        Ok(found) if found.is_file() => Ok(Some((file, found.len()))),
        _ => Err(Error::NotRegular(Place::start_of(name))),
    }
}

pub fn read(path: &Utf8Path, name: &str, max_bytes: u64) -> Result<Option<String>, Error> {
    let Some(text) = read_as_typed(path, name, max_bytes)? else { return Ok(None) };
    match limits::excess(&text) {
        Some((at, message)) => {
            Err(Error::TooLarge { message, place: Source { file: name, text: &text }.place(at) })
        }
        None => Ok(Some(text)),
    }
}

/// As `read`, without the limits on Markdown. For text that is never parsed.
pub fn read_as_typed(path: &Utf8Path, name: &str, max_bytes: u64) -> Result<Option<String>, Error> {
    let Some((file, size)) = open(path, name)? else { return Ok(None) };
    let mut bytes = Vec::new();
    if size <= max_bytes {
        bytes.reserve_exact(size as usize + 1);
        file.take(max_bytes + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| Error::Io { name: name.to_owned(), error })?;
    }
    if size.max(bytes.len() as u64) > max_bytes {
        let message = format!("the file is {size} bytes; the limit is {max_bytes}");
        return Err(Error::TooLarge { message, place: Place::start_of(name) });
    }
    decode(name, bytes).map(Some)
}

pub fn read_stdin(max_bytes: u64) -> Result<String, Error> {
    let (name, mut bytes) = ("stdin", Vec::new());
    let read = io::stdin().take(max_bytes + 1).read_to_end(&mut bytes);
    if read.map_err(|error| Error::Io { name: name.to_owned(), error })? as u64 > max_bytes {
        let message = format!("the text is over the limit of {max_bytes} bytes");
        return Err(Error::TooLarge { message, place: Place::start_of(name) });
    }
    decode(name, bytes)
}

fn decode(name: &str, bytes: Vec<u8>) -> Result<String, Error> {
    let refuse = |found, place| Error::Encoding { found, place };
    if is_utf16(&bytes) {
        return Err(refuse("UTF-16", Place::start_of(name)));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        refuse("a byte from another encoding", Source { file: name, text: &valid }.place(valid.len()))
    })
}

/// Replaces or creates `path` in one step, and keeps its mode.
pub fn replace(path: &Utf8Path, text: &str) -> io::Result<()> {
    // A fixed name, so that the retry clears what a crash left. The lock keeps others off it.
    let draft = temporary(path);
    let permissions = path.metadata().ok().map(|metadata| metadata.permissions());
    let new_folders: Vec<_> = folder_of(path).ancestors().take_while(|folder| !folder.exists()).collect();
    let written = create(&draft, text, permissions)
        .and_then(|file| file.sync_all())
        .and_then(|()| fs::rename(&draft, path));
    written.inspect_err(|_| {
        fs::remove_file(&draft).ok();
        new_folders.iter().try_for_each(fs::remove_dir).ok();
    })?;
    File::open(folder_of(path))?.sync_all()
}

/// As `replace`, without syncing to disk. For a file that may be lost in a power cut.
pub fn replace_unsynced(path: &Utf8Path, text: &str, permissions: Option<fs::Permissions>) -> io::Result<()> {
    let draft = temporary(path);
    create(&draft, text, permissions)
        .and_then(|_| fs::rename(&draft, path))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Writes in place, without syncing. For a file that is harmless if it is cut short.
pub fn write_unsynced(path: &Utf8Path, text: &str) -> io::Result<()> {
    create(path, text, None).map(drop)
}

/// Removes `path`, and any temporary file that a crash left while replacing `replaced`.
pub fn remove_with_remains(path: &Utf8Path, replaced: &Utf8Path) -> io::Result<()> {
    unlink(&temporary(replaced)).and_then(|()| unlink(path))
}

/// Moves `from` to `to`, which must not exist, and makes the folder for it.
pub fn move_to_new(from: &Utf8Path, to: &Utf8Path) -> io::Result<()> {
    let folder = folder_of(to);
    let is_new_folder = !folder.exists();
    fs::create_dir_all(folder)?;
    let moved = match rustix::fs::renameat_with(
        CWD,
        from.as_std_path(),
        CWD,
        to.as_std_path(),
        RenameFlags::NOREPLACE,
    ) {
        // Network file systems lack the flag. The lock still keeps our own writers apart.
        Err(Errno::INVAL | Errno::NOTSUP) if to.symlink_metadata().is_err() => fs::rename(from, to),
        moved => moved.map_err(io::Error::from),
    };
    if moved.is_err() && is_new_folder {
        fs::remove_dir(folder)?;
    }
    moved
}

pub fn folder_of(path: &Utf8Path) -> &Utf8Path {
    path.parent().unwrap_or(path)
}

fn temporary(path: &Utf8Path) -> Utf8PathBuf {
    folder_of(path).join(format!(".{}.tmp", path.file_name().unwrap_or_default()))
}

fn create(path: &Utf8Path, text: &str, permissions: Option<fs::Permissions>) -> io::Result<File> {
    // Never open what is there: it could be a link to another file.
    unlink(path)?;
    fs::create_dir_all(folder_of(path))?;
    let mut file = File::create_new(path)?;
    permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}

/// Succeeds if there is no such file.
pub fn unlink(path: &Utf8Path) -> io::Result<()> {
    // Looking first lets this succeed in a read-only folder that has no such file.
    match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename) => Ok(()),
        _ => fs::remove_file(path),
    }
}

/// Removes a file or a folder, even one that cannot be written. Succeeds if there is none.
pub fn remove_all(path: impl AsRef<Path>) -> io::Result<()> {
    let path = path.as_ref();
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            make_writable(path);
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
    }
}

fn make_writable(top: &Path) {
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o700)).ok();
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        folders.extend(
            entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                .map(|entry| entry.path()),
        );
    }
}

/// The kernel's own limit, past which it assumes a loop.
const MAX_LINKS: usize = 40;

/// `path` with links resolved and spelled as on disk, as far as it exists.
pub fn real(path: &Utf8Path) -> Utf8PathBuf {
    lossy(&path.canonicalize().unwrap_or_else(|_| follow_links(path.as_ref(), &mut Vec::new())))
}

/// Resolves `path` one component at a time, so that a dangling link is followed too. Adds each link on the
/// way, and its target, to `links`.
pub fn follow_links(path: &Path, links: &mut Vec<(Utf8PathBuf, Utf8PathBuf)>) -> PathBuf {
    let mut known = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            known.pop();
            continue;
        }
        let next = known.join(part);
        known = match next.read_link() {
            Ok(target) if links.len() < MAX_LINKS => {
                links.push((lossy(&next), lossy(&target)));
                follow_links(&known.join(target), links)
            }
            _ => next.canonicalize().unwrap_or(next),
        };
    }
    known
}

/// For a name that may not be UTF-8, and of which it matters only where it lies.
pub fn lossy(path: &Path) -> Utf8PathBuf {
    path.to_string_lossy().into_owned().into()
}

/// The value of one of our variables, if it is an absolute path.
pub fn path_in(name: &str) -> Option<Utf8PathBuf> {
    std::env::var(name).ok().map(Utf8PathBuf::from).filter(|path| path.is_absolute())
}

/// A note that we wrote as JSON. One that cannot be read counts as none.
pub fn read_note<T: DeserializeOwned>(path: &Utf8Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
