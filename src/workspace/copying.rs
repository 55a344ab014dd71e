//! Copying the included files into another checkout.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::time::SystemTime;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};

use super::included::{Included, can_hold};
use crate::model::problem::Problem;
use crate::sys::files;
use crate::sys::files::real;

/// A longer file is data, and not settings.
const MAX_REDIRECTED_BYTES: u64 = 1 << 20;

impl Included {
    /// Whether `path` in `folder` is an up-to-date copy of an included file.
    pub fn is_copied(&self, path: &str, folder: &Utf8Path) -> bool {
        if !self.has(path) {
            return false;
        }
        let copy = folder.join(path);
        if let Some(target) = self.link_target(path, folder) {
            return copy.read_link_utf8().is_ok_and(|found| found == target);
        }
        if copy.is_symlink() || !copy.is_file() {
            return false;
        }
        match self.redirected(path, folder) {
            Some(text) => fs::read(&copy).is_ok_and(|found| found == text.as_bytes()),
            None => have_same_content(&self.root.join(path), &copy).unwrap_or(false),
        }
    }

    /// Makes `path` in `folder` a copy, in one step. One that is already a copy is not touched.
    pub fn copy(&self, path: &str, folder: &Utf8Path) -> Result<(), Problem> {
        if !can_hold(folder, path) || self.is_copied(path, folder) {
            return Ok(());
        }
        let copy = folder.join(path);
        let draft = Utf8PathBuf::from(format!("{copy}.copying"));
        let write = || -> io::Result<()> {
            fs::create_dir_all(files::folder_of(&copy))?;
            files::unlink(&draft)?;
            if let Some(target) = self.link_target(path, folder) {
                symlink(target, &draft)?;
            } else if let Some(text) = self.redirected(path, folder) {
                let mode = self.root.join(path).metadata()?.mode();
                File::options()
                    .write(true)
                    .create_new(true)
                    .mode(mode)
                    .open(&draft)?
                    .write_all(text.as_bytes())?;
            } else {
                fs::copy(self.root.join(path), &draft)?;
                // Some systems copy the time too, and a build would then miss the change.
                File::open(&draft)?.set_modified(SystemTime::now())?;
            }
            fs::rename(&draft, &copy)
        };
        write().map_err(|error| Problem::io("copy", path, &error))
    }

    /// The text for the copy of a file that names the user's checkout, as `APP_ROOT` in a `.env` may.
    fn redirected(&self, path: &str, folder: &Utf8Path) -> Option<String> {
        let text = files::read_as_typed(&self.root.join(path), path, MAX_REDIRECTED_BYTES).ok()??;
        redirect(&text, &self.root, folder)
    }

    /// The target for the copy of a link. One into the user's checkout is redirected into `folder`.
    fn link_target(&self, path: &str, folder: &Utf8Path) -> Option<Utf8PathBuf> {
        let link = self.root.join(path);
        let target = link.read_link_utf8().ok()?;
        let reached = real(&link);
        Some(match reached.strip_prefix(&self.root) {
            Ok(_) if target.is_relative() => target,
            Ok(inside) => folder.join(inside),
            Err(_) => reached,
        })
    }
}

/// `text` with each path in the checkout `from` leading into `to` instead. `None` if it names no such path.
pub fn redirect(text: &str, from: &Utf8Path, to: &Utf8Path) -> Option<String> {
    // A name such as `/app` is as likely to be a route or a pattern.
    if from.components().count() <= 2 || !text.contains(from.file_name()?) {
        return None;
    }
    let mut spellings = vec![regex_lite::escape(from.as_str())];
    if let Some(rest) =
        std::env::var("HOME").ok().and_then(|home| from.strip_prefix(real(home.as_str().into())).ok())
    {
        spellings.push(format!(r"(?:~|\$HOME|\$\{{HOME\}})/{}", regex_lite::escape(rest.as_str())));
    }
    // Neither `src/home/app` nor `/home/app-docs` names `/home/app`, but `-C/home/app` and `file:///home/app` do.
    let pattern = format!(r#"(^|[\s;&|<>(=:,@\[`'"]|//|-\w)(?:{})(/\.\.|[\w.+@~-])?"#, spellings.join("|"));
    let mut is_named = false;
    let redirected =
        regex_lite::Regex::new(&pattern).ok()?.replace_all(text, |found: &regex_lite::Captures<'_>| {
            is_named |= found.get(2).is_none();
            if found.get(2).is_some() { found[0].to_owned() } else { format!("{}{to}", &found[1]) }
        });
    is_named.then(|| redirected.into_owned())
}

fn have_same_content(first: &Utf8Path, second: &Utf8Path) -> io::Result<bool> {
    let (mut first, mut second) = (BufReader::new(File::open(first)?), BufReader::new(File::open(second)?));
    loop {
        let (left, right) = (first.fill_buf()?, second.fill_buf()?);
        let count = left.len().min(right.len());
        if count == 0 || left[..count] != right[..count] {
            return Ok(left.is_empty() && right.is_empty());
        }
        first.consume(count);
        second.consume(count);
    }
}
