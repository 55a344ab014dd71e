//! The known secrets: those in our environment, the checkout's `.env` files and the included files, unless the base has them too.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use serde_json::Value;

use super::included::Included;
use super::repo::Repo;
use crate::model::campaign::keys;
use crate::model::policy::{Policy, SECTION};
use crate::model::problem::{Code, Next, Problem, Who};
use crate::rules::plan::Step;
use crate::sys::locked;
use crate::sys::{files, process};
use crate::text::secrets::Secrets;

/// A longer file is data, and not settings.
const MAX_SETTINGS_BYTES: u64 = 256 << 10;
const MIN_UNMISTAKABLE_CHARS: usize = 16;

/// What a [`Repo`] remembers, once something has been masked.
#[derive(Debug, Default)]
pub(super) struct Memo {
    candidates: OnceLock<Secrets>,
    in_base: Mutex<BTreeMap<String, bool>>,
}

/// The known secrets that `text` holds.
pub fn in_text(repo: &Repo, text: &str) -> Secrets {
    let mut found = repo.secrets.candidates.get_or_init(|| candidates(repo)).found_in(text);
    let answers = || locked(&repo.secrets.in_base);
    found.retain(|secret| {
        let known = answers().get(&secret.value).copied();
        let is_public = known.unwrap_or_else(|| is_in_base(repo, &secret.value));
        answers().insert(secret.value.clone(), is_public);
        !is_public
    });
    found
}

/// It masks even what the base has, since asking git would be traced too.
pub fn mask_traces(repo: &Repo) {
    process::mask_traces(candidates(repo));
}

/// `text` with `***` for each known secret. Mask before you shorten, or half of one may stay.
pub fn mask(repo: &Repo, text: &str) -> String {
    in_text(repo, text).mask(text)
}

/// Masks what `step` would store in the bead or send to a forge.
pub(super) fn mask_step(repo: &Repo, step: &mut Step) {
    match step {
        Step::Create(campaign) => {
            campaign.title = mask(repo, &campaign.title);
            campaign.description = mask(repo, &campaign.description);
        }
        Step::OpenPullRequest(request) => {
            request.wording.title = mask(repo, &request.wording.title);
            request.wording.summary = mask(repo, &request.wording.summary);
        }
        Step::Update(change) => {
            for (key, value) in &mut change.metadata {
                if let Some(text) = value
                    && (key.starts_with(keys::AUDIT_PREFIX) || key == keys::WITHDRAWAL)
                    && let secrets = in_text(repo, text)
                    && secrets.iter().next().is_some()
                    && let Ok(mut record) = serde_json::from_str(text)
                {
                    mask_prose(&secrets, "", &mut record);
                    *text = record.to_string();
                }
            }
        }
        _ => {}
    }
}

/// A weak password may also be the name of a stage or a file, without which the record would be damaged.
fn mask_prose(secrets: &Secrets, field: &str, value: &mut Value) {
    match value {
        Value::String(text)
            if matches!(field, "text" | "reason") || field != "brief" && text.contains(' ') =>
        {
            *text = secrets.mask(text);
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask_prose(secrets, field, item)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| mask_prose(secrets, name, value)),
        _ => {}
    }
}

fn candidates(repo: &Repo) -> Secrets {
    let mut secrets = Secrets::default();
    for (name, value) in std::env::vars_os() {
        secrets.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
    // A list that cannot be read has no file copied either.
    let included = Included::list(repo).unwrap_or_default();
    // An agent can read these, included or not.
    let in_root =
        repo.root.read_dir_utf8().into_iter().flatten().flatten().map(|it| it.file_name().to_owned());
    let env_files = Vec::from_iter(in_root.filter(|name| name.starts_with(".env")));
    for path in included.paths().iter().filter(|path| !path.contains("node_modules/")).chain(&env_files) {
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

/// The known secrets in `text` that cannot be there by chance, and that policy does not call harmless.
pub fn unmistakable(repo: &Repo, policy: &Policy, text: &str) -> Result<Secrets, Problem> {
    let (exempt, mut found) = (policy.sandbox()?.env, in_text(repo, text));
    found.retain(|secret| {
        secret.value.chars().count() >= MIN_UNMISTAKABLE_CHARS && !exempt.contains(&secret.name)
    });
    Ok(found)
}

/// Refuses to let a document leave this clone with a secret in it. `what` names it.
pub fn check_none(repo: &Repo, policy: &Policy, what: &str, text: &str) -> Result<(), Problem> {
    let found = unmistakable(repo, policy, text)?;
    let Some(secret) = found.iter().next() else { return Ok(()) };
    let message = format!("{what} holds the value of the user's secret {}", secret.name);
    let fix = Next::advice(format!("Take it out or, if it is no secret, name it in {SECTION}.sandbox.env"));
    Err(Problem::new(Code::PrivateFile, message, fix.then_repeat().by(Who::Person)))
}
