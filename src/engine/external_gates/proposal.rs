//! The commands that we would propose for a project.

use crate::io::repo::Repo;
use crate::rules::toolchain::{self, ProjectCommands, ProjectFiles};

/// Enough for a large lock file.
const MAX_PROJECT_FILE_BYTES: u64 = 16 << 20;

/// The verifier and `prepare` that would work, if the project is of a kind that we know.
pub fn propose(repo: &Repo) -> Option<ProjectCommands> {
    let read = |path: &str| repo.read(path.into(), MAX_PROJECT_FILE_BYTES).ok().flatten().unwrap_or_default();
    let among = |kinds: &[&str]| {
        let listed = repo.git().run(&[&["ls-files", "-z", "--exclude-standard"], kinds].concat()).ok()?;
        toolchain::propose(&ProjectFiles { paths: listed.split_terminator('\0').collect(), read: &read })
    };
    // A clean checkout has only tracked files, so look at untracked ones only if those suggest nothing.
    among(&["--cached"]).or_else(|| among(&["--cached", "--others"]))
}
