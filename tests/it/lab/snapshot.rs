//! Saving the whole scene, putting it back, and comparing two.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::sync::{LazyLock, Mutex};

use camino::{Utf8Path, Utf8PathBuf};
use pipeline_transition::git::Git;
use pipeline_transition::model::campaign::{Bead, DOCUMENT_REFS};
use pipeline_transition::model::id::BeadId;
use regex_lite::Regex;
use walkdir::WalkDir;

use super::Lab;
use crate::memory::Store;

#[derive(Clone, PartialEq)]
pub struct Snapshot {
    files: Files,
    pub beads: Store,
    /// The file of a campaign's ref, and the hash of each that it holds.
    documents: BTreeSet<(Utf8PathBuf, String)>,
}

type Files = BTreeMap<Utf8PathBuf, Entry>;

#[derive(Clone, PartialEq)]
enum Entry {
    Folder,
    File { mode: u32, bytes: Vec<u8> },
}

/// All that a user could see of a snapshot, one fact to a line, with no trace of the clock.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct State(BTreeSet<String>);

impl Lab {
    pub fn snapshot(&self) -> Snapshot {
        let files = self.files();
        let tips =
            files.iter().filter(|(path, _)| path.starts_with(Utf8Path::new(".git").join(DOCUMENT_REFS)));
        let documents = tips.flat_map(|(path, entry)| {
            let hashes = match entry {
                Entry::File { bytes, .. } => self.documents_at(String::from_utf8_lossy(bytes).trim()),
                Entry::Folder => Vec::new(),
            };
            hashes.into_iter().map(|hash| (path.clone(), hash))
        });
        Snapshot { documents: documents.collect(), files, beads: self.tracker.store() }
    }

    fn documents_at(&self, tip: &str) -> Vec<String> {
        static KNOWN: Mutex<BTreeMap<String, Vec<String>>> = Mutex::new(BTreeMap::new());
        let list = || {
            let names = Git::at(&self.root).blobs(tip.parse().ok().as_ref()).unwrap().into_keys();
            names.filter_map(|name| Some(name.strip_prefix("sha256-")?.to_owned())).collect()
        };
        KNOWN.lock().unwrap().entry(tip.to_owned()).or_insert_with(list).clone()
    }

    pub fn restore(&self, snapshot: &Snapshot) {
        let present = self.files();
        let stale = present.iter().rev().filter(|(path, entry)| snapshot.files.get(*path) != Some(entry));
        for (path, entry) in stale {
            let remove = if *entry == Entry::Folder { fs::remove_dir } else { fs::remove_file };
            remove(self.root.join(path)).unwrap();
        }
        for (path, entry) in snapshot.files.iter().filter(|(path, entry)| present.get(*path) != Some(entry)) {
            let path = self.root.join(path);
            let made = match entry {
                Entry::Folder => fs::create_dir(&path),
                Entry::File { mode, bytes } => fs::write(&path, bytes)
                    .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(*mode))),
            };
            made.unwrap();
        }
        self.tracker.restore(snapshot.beads.clone());
    }

    /// `.beads` is the real tracker's, the locks are there to stay, and the trash is being deleted.
    fn files(&self) -> Files {
        let ours = self.root.join(".git/pipeline-transition");
        let unsaved =
            [self.root.join(".beads"), ours.join("lock"), ours.join("campaigns"), ours.join("bases")];
        let is_saved = |entry: &walkdir::DirEntry| {
            unsaved.iter().all(|path| entry.path() != path)
                && !entry.file_name().as_encoded_bytes().starts_with(b"trash-")
        };
        fs::create_dir_all(&ours).unwrap();
        let entries = WalkDir::new(&self.root).min_depth(1).into_iter().filter_entry(is_saved);
        let files = entries.map(Result::unwrap).map(|found| {
            let path = Utf8Path::from_path(found.path()).unwrap();
            let entry = if found.file_type().is_dir() {
                Entry::Folder
            } else {
                Entry::File {
                    mode: path.metadata().unwrap().permissions().mode(),
                    bytes: fs::read(path).unwrap(),
                }
            };
            (path.strip_prefix(&self.root).unwrap().to_owned(), entry)
        });
        files.collect()
    }
}

impl Snapshot {
    /// A reader or a refusal may leave a merge that nothing refers to, or note that work is merged.
    pub fn without_caches(&self) -> Self {
        let caches = [".git/objects", ".git/pipeline-transition/merged"];
        let mut rest = self.clone();
        rest.files.retain(|path, _| !caches.iter().any(|cache| path.starts_with(cache)));
        rest
    }

    pub fn has_document(&self, id: &BeadId, digest: &str) -> bool {
        self.documents.iter().any(|(path, hash)| path.ends_with(id.as_str()) && digest.ends_with(hash))
    }

    pub fn text(&self, path: &str) -> Option<String> {
        let Entry::File { bytes, .. } = self.files.get(Utf8Path::new(path))? else { return None };
        Some(String::from_utf8_lossy(bytes).into_owned())
    }

    /// Each file at any depth, with its path.
    pub fn texts_in(&self, folder: &str) -> impl Iterator<Item = (String, String)> {
        self.files.iter().filter(move |(path, _)| path.starts_with(folder)).filter_map(|(path, entry)| {
            let Entry::File { bytes, .. } = entry else { return None };
            Some((path.to_string(), String::from_utf8_lossy(bytes).into_owned()))
        })
    }

    pub fn state(&self) -> State {
        static CLOCK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"\d{4}-\d\d-\d\dT[\d:]+Z|duration_ms\W+\d+"#).unwrap());

        let files = self.files.iter().filter_map(|(path, entry)| match entry {
            Entry::Folder => (!path.starts_with(".git")).then(|| format!("{path}/")),
            Entry::File { mode, bytes } => {
                is_visible(path).then(|| format!("{path} {mode:o} {:?}", String::from_utf8_lossy(bytes)))
            }
        });
        // By position, not by id: `bd` gives a bead that is created again a new number.
        let mut beads: Vec<_> = self.beads.values().collect();
        beads.sort_by_key(|bead| &bead.title);
        let beads = beads.into_iter().enumerate().flat_map(|(position, bead)| {
            let parent = bead.parent_id().map(ToString::to_string);
            let Bead { status, kind, description, depends_on, .. } = bead;
            let after = BTreeSet::from_iter(depends_on);
            let head = format!("{status} {kind} {description:?} under {parent:?} after {after:?}");
            let keys = bead.metadata.entries().iter().map(|(key, value)| format!("{key} = {value}"));
            keys.chain([head])
                .map(move |fact| format!("bead {position} {}: {}", bead.title, CLOCK.replace_all(&fact, "…")))
        });
        let epic = self.text(".git/config").and_then(|config| super::registered_epic(&config));
        let epic = epic.map(|id| self.beads.get(&id.parse().unwrap()).map(|bead| &bead.title));
        // A document matters once a bead names it.
        let entries = self.beads.values().flat_map(|bead| bead.metadata.entries());
        let named: String = entries.map(|(_, value)| value.to_string()).collect();
        let documents = self
            .documents
            .iter()
            .filter(|(_, hash)| named.contains(hash))
            .map(|(_, hash)| format!("document {hash}"));
        State(files.chain(beads).chain(documents).chain([format!("the epic is {epic:?}")]).collect())
    }
}

/// Of git's own files: the branches, the worktrees, and any lock that would block the user.
fn is_visible(path: &Utf8Path) -> bool {
    let is_branch = path.as_str().contains("refs/heads/") && !path.as_str().contains("logs/");
    !path.starts_with(".git")
        || is_branch
        || path.extension() == Some("lock")
        || ["HEAD", "locked"].iter().any(|name| path.ends_with(name) && !path.as_str().contains("logs/"))
}

impl State {
    /// What `self` lacks of `expected`, and what it has besides.
    pub fn against(&self, expected: &Self) -> String {
        let lacking = expected.0.difference(&self.0).map(|fact| format!("- {fact}\n"));
        lacking.chain(self.0.difference(&expected.0).map(|fact| format!("+ {fact}\n"))).collect()
    }
}
