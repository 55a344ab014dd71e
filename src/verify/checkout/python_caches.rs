//! Removes from Python's caches what could change the result of a test.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use super::pool::remove_all;
use crate::workspace::caches::Cache;

pub fn remove_stale(folder: &Path, cache: Cache) -> io::Result<()> {
    match cache {
        Cache::Bytecode => remove_stale_bytecode(folder),
        // With `--last-failed`, pytest would run only the tests that its cache names.
        Cache::Tagged if folder.join("v/cache").is_dir() => remove_all(folder),
        _ => Ok(()),
    }
}

/// Python tells versions of a file apart by size and whole seconds, so it would miss a quick change.
fn remove_stale_bytecode(cache: &Path) -> io::Result<()> {
    let changed = |path: &Path| path.metadata().ok().map(|found| (found.ctime(), found.ctime_nsec()));
    for entry in fs::read_dir(cache)? {
        let compiled = entry?.path();
        let source = cache.with_file_name(compiled.file_prefix().unwrap_or_default()).with_extension("py");
        if changed(&source).is_none_or(|written| Some(written) >= changed(&compiled)) {
            remove_all(&compiled)?;
        }
    }
    Ok(())
}
