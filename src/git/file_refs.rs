//! Refs that hold a flat set of files, and that nobody checks out.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Commit, Error, Git, NO_HOOKS};

/// `git gc` compresses the objects later. They are synced, since a bead is about to name them.
const IMPORT_CONFIG: [&str; 4] =
    [NO_HOOKS, "pack.compression=0", "core.looseCompression=0", "core.fsync=committed,reference"];

/// Unpacking a long text would hash it all over again, so it stays in its pack.
const KEEP_PACKED: [&str; 2] = ["fastimport.unpackLimit=0", "core.bigFileThreshold=1m"];
const MAX_UNPACKED_BYTES: usize = 1 << 20;

impl Git<'_> {
    /// The text of each of `objects`, such as `REF:NAME`, in one call.
    pub fn texts(self, objects: &[String]) -> Result<Vec<Option<String>>, Error> {
        let input: String = objects.iter().map(|object| format!("{object}\n")).collect();
        let printed = self.with_input(&input).bytes(&["cat-file", "--batch=%(objectsize)"])?;
        let mut rest = &printed[..];
        let next = |_| {
            let header = rest.split_off(..=memchr::memchr(b'\n', rest)?)?;
            // In place of a size, git may say that the object is missing.
            let size: usize = str::from_utf8(header).ok()?.trim_end().parse().ok()?;
            String::from_utf8(rest.split_off(..=size)?[..size].to_vec()).ok()
        };
        Ok(objects.iter().map(next).collect())
    }

    /// The blob of each file of `commit`, by name.
    pub fn blobs(self, commit: Option<&Commit>) -> Result<BTreeMap<String, String>, Error> {
        let files = commit.map(|commit| self.files(commit)).transpose()?.unwrap_or_default();
        Ok(files.into_iter().map(|(name, entry)| (name, entry.id)).collect())
    }

    /// Commits `files` on top of `parent`'s, in one call. `attached` stays reachable from the commit.
    /// Moves `reference` there, if one is given.
    pub fn commit_files(
        self,
        reference: Option<&str>,
        parent: Option<&Commit>,
        attached: Option<&Commit>,
        files: &BTreeMap<String, Arc<String>>,
    ) -> Result<Commit, Error> {
        let branch = reference.unwrap_or("refs/unwritten");
        let mut stream =
            format!("commit {branch}\nmark :1\ncommitter nobody <nobody> 0 +0000\ndata 5\nKeep\n");
        stream.extend(parent.map(|commit| format!("from {}\n", commit.as_str())));
        stream.extend(attached.map(|commit| format!("merge {}\n", commit.as_str())));
        stream.extend(
            files.iter().map(|(name, text)| format!("M 100644 inline {name}\ndata {}\n{text}\n", text.len())),
        );
        // A branch that is reset to nothing is not written.
        stream.extend(reference.is_none().then(|| format!("\nreset {branch}\n")));
        stream += "\nget-mark :1\ndone\n";
        let import = ["fast-import", "--quiet", "--done"];
        let mut config = IMPORT_CONFIG.to_vec();
        if stream.len() > MAX_UNPACKED_BYTES {
            config.extend(KEEP_PACKED);
        }
        let id = self.with_config(&config).with_input(&stream).run(&import)?;
        id.parse().map_err(|error| super::failure(&import, error))
    }

    /// With no commit, deletes the ref.
    pub fn set_ref(self, reference: &str, commit: Option<&Commit>) -> Result<(), Error> {
        let change = commit.map_or(["-d", reference], |commit| [reference, commit.as_str()]);
        self.without_hooks().run(&[&["update-ref"], &change[..]].concat()).map(drop)
    }
}
