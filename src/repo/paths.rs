//! From a path as someone typed or stored it, to the one file that it names.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use super::Repo;
use crate::brief::{BriefPath, GRILLS};
use crate::problem::{Code, Next, Problem};

impl Repo {
    /// A typed path may be absolute, or relative to the current folder or to the root.
    pub fn resolve(&self, typed: &str) -> Result<BriefPath, Problem> {
        let path = typed.replace('\\', "/");
        let [here, there] = [&self.cwd, &self.root].map(|start| self.at_home(real(&start.join(&path))));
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
        BriefPath::new(inside.as_str()).ok_or_else(|| {
            let fix = Next::advice(format!("Pass the path of a brief, such as {GRILLS}/search.md"));
            Problem::new(
                Code::BriefLocation,
                format!("expected a file's name with no control characters, found `{typed}`"),
                fix,
            )
        })
    }

    /// A stored pointer is safe only if it resolves to itself.
    pub fn follow(&self, pointer: &str) -> Option<BriefPath> {
        let path = self.root.join(pointer);
        BriefPath::new(pointer).filter(|brief| brief.is_markdown() && real(&path) == path)
    }

    /// Where a root-relative path really is. Symbolic links may not lead out of the repository.
    pub fn confine(&self, path: &Utf8Path) -> Result<Utf8PathBuf, Problem> {
        let found = real(&self.root.join(path));
        if found.starts_with(&self.root) { Ok(found) } else { Err(outside(path.as_str(), &found)) }
    }

    /// A campaign's worktree may hold a copy of the brief. The original is what counts.
    fn at_home(&self, path: Utf8PathBuf) -> Utf8PathBuf {
        match path.strip_prefix(&self.checkout) {
            Ok(inside) if self.checkout != self.root => real(&self.root.join(inside)),
            _ => path,
        }
    }
}

/// `path` with links resolved and spelled as on disk, as far as it exists.
pub fn real(path: &Utf8Path) -> Utf8PathBuf {
    path.canonicalize_utf8().unwrap_or_else(|_| {
        path.components().fold(Utf8PathBuf::new(), |mut known, part| {
            match part {
                Utf8Component::ParentDir => drop(known.pop()),
                part => known.push(part),
            }
            known.canonicalize_utf8().unwrap_or(known)
        })
    })
}

fn outside(typed: &str, found: &Utf8Path) -> Problem {
    let fix = Next::advice("Use a file inside the repository, and not a link that leads out of it");
    Problem::new(
        Code::PathUnsafe,
        format!("expected a path inside the repository, but {typed} is {found}"),
        fix,
    )
}
