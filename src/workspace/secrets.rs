//! The known secrets: those in our environment and in the included files, unless the base has them too.

use super::included::Included;
use super::repo::Repo;
use crate::sys::files;
use crate::text::secrets::Secrets;

/// A longer file is data, and not settings.
const MAX_SETTINGS_BYTES: u64 = 256 << 10;

/// The known secrets that `text` holds.
pub fn in_text(repo: &Repo, text: &str) -> Secrets {
    let mut found = candidates(repo).found_in(text);
    found.retain(|secret| !is_in_base(repo, &secret.value));
    found
}

/// `text` with `***` for each known secret. Mask before you shorten, or half of one may stay.
pub fn mask(repo: &Repo, text: &str) -> String {
    in_text(repo, text).mask(text)
}

fn candidates(repo: &Repo) -> Secrets {
    let mut secrets = Secrets::default();
    for (name, value) in std::env::vars_os() {
        secrets.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
    // A list that cannot be read has no file copied either.
    let included = Included::list(repo).unwrap_or_default();
    for path in included.paths().iter().filter(|path| !path.contains("node_modules/")) {
        if let Ok(Some(text)) = files::read_as_typed(&repo.root.join(path), path, MAX_SETTINGS_BYTES) {
            secrets.add_settings(&text);
        }
    }
    secrets
}

fn is_in_base(repo: &Repo, value: &str) -> bool {
    let base = repo.policy().ok().and_then(|policy| Some(format!("refs/heads/{}", policy.base()?)));
    // On stdin, so that no list of processes shows it.
    let grep = ["grep", "--quiet", "--fixed-strings", "-f", "-", base.as_deref().unwrap_or("HEAD"), "--"];
    matches!(repo.git().with_input(value).ask(&grep), Ok(Some(_)))
}
