//! From a path as someone typed or stored it, to the one file that it names.

use std::path::{Component, Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};

use super::Repo;
use crate::model::brief::{BriefPath, GRILLS};
use crate::model::campaign::Campaign;
use crate::model::problem::{Code, Next, Problem};
use crate::text;

/// The kernel's own limit, past which it assumes a loop.
const MAX_LINKS: usize = 40;

impl Repo {
    /// A typed path may be absolute, or relative to the current folder or to the root.
    pub fn resolve(&self, typed: &str) -> Result<BriefPath, Problem> {
        if typed.len() > BriefPath::MAX_BYTES {
            return Err(no_file_name(typed));
        }
        let path = typed.replace('\\', "/");
        let [here, there] = [&self.cwd, &self.root].map(|start| self.in_root(real(&start.join(&path))));
        let exists = |path: &Utf8Path| path.symlink_metadata().is_ok();
        let found = match (exists(&here), exists(&there)) {
            (true, true) if here != there => {
                let fix = Next::advice("Run the same command with the absolute path of the one you mean");
                return Err(Problem::new(
                    Code::BriefAmbiguous,
                    format!("{typed} names two files: {here} and {there}"),
                    fix,
                ));
            }
            (true, _) => here,
            (false, false) if here.parent().is_some_and(exists) && here.starts_with(&self.root) => here,
            (false, _) => there,
        };
        let inside = found.strip_prefix(&self.root).map_err(|_| outside(typed, &found))?;
        BriefPath::new(inside.as_str()).ok_or_else(|| no_file_name(typed))
    }

    /// A stored pointer is safe only if it resolves to itself.
    pub fn follow(&self, pointer: &str) -> Option<BriefPath> {
        let path = self.root.join(pointer);
        BriefPath::new(pointer).filter(|brief| brief.is_markdown() && real(&path) == path)
    }

    /// Where the campaign points, if that is safe.
    pub fn target_of(&self, campaign: &Campaign) -> Option<BriefPath> {
        self.follow(&campaign.pointer()?)
    }

    /// Where a root-relative path really is. Symbolic links may not lead out of the repository.
    pub fn confine(&self, path: &Utf8Path) -> Result<Utf8PathBuf, Problem> {
        let found = real(&self.root.join(path));
        if found.starts_with(&self.root) { Ok(found) } else { Err(outside(path.as_str(), &found)) }
    }

    /// Maps a path in a campaign's worktree to the checkout around it, which has the original brief.
    fn in_root(&self, path: Utf8PathBuf) -> Utf8PathBuf {
        match path.strip_prefix(&self.checkout) {
            Ok(inside) if self.checkout != self.root => real(&self.root.join(inside)),
            _ => path,
        }
    }
}

/// `path` with links resolved and spelled as on disk, as far as it exists.
pub fn real(path: &Utf8Path) -> Utf8PathBuf {
    let mut links_left = MAX_LINKS;
    let found = path.canonicalize().unwrap_or_else(|_| walk(path.as_std_path(), &mut links_left));
    // A link may lead to a name that is not UTF-8. What matters then is only where it leads.
    found.to_string_lossy().into_owned().into()
}

/// Resolves `path` one component at a time, so that a dangling link is followed too.
fn walk(path: &Path, links_left: &mut usize) -> PathBuf {
    let mut known = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            known.pop();
            continue;
        }
        let next = known.join(part);
        known = match next.read_link() {
            Ok(target) if *links_left > 0 => {
                *links_left -= 1;
                walk(&known.join(target), links_left)
            }
            _ => next.canonicalize().unwrap_or(next),
        };
    }
    known
}

fn outside(typed: &str, found: &Utf8Path) -> Problem {
    let fix = Next::advice("Use a file inside the repository, and not a link that leads out of it");
    Problem::new(
        Code::PathUnsafe,
        format!("expected a path inside the repository, but {typed} is {found}"),
        fix,
    )
}

fn no_file_name(typed: &str) -> Problem {
    let found = text::shorten(typed, 200);
    let message = format!("expected a file's path, of ordinary length and characters, found {found:?}");
    let fix = Next::advice(format!("Pass the path of a brief, such as {GRILLS}/search.md"));
    Problem::new(Code::BriefLocation, message, fix)
}
