//! Pull and merge requests, through `gh` and `glab`.

mod client;
mod feedback;
mod github;
mod gitlab;
mod project;

use self::client::Client;
use crate::model::policy::Forge;
use crate::model::problem::Problem;
use crate::model::pull_request::{PullRequest, Wording};
use crate::sys::lock::Lock;
use crate::workspace::Repo;

/// A request from our branch against our base, as the forge has it.
struct Existing {
    url: String,
    state: State,
    commit: String,
    /// The title and summary to send, if the forge has others.
    new_words: Option<Wording>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
enum State {
    /// GitLab locks a request while it merges it.
    #[serde(alias = "OPEN", alias = "opened", alias = "locked")]
    #[default]
    Open,
    #[serde(alias = "MERGED", alias = "merged")]
    Merged,
    #[serde(other)]
    Closed,
}

/// The address of a request that needs nothing more: an open one that has the pull request's
/// title and summary, or one that merged this very commit.
pub fn find(repo: &Repo, pull_request: &PullRequest) -> Result<Option<String>, Problem> {
    let client = Client::new(repo, pull_request.forge, &pull_request.remote)?;
    let found = existing(&client, pull_request)?;
    Ok(found.filter(|request| request.new_words.is_none()).map(|request| request.url))
}

/// Opens the request, or updates the one that is open. Returns its address.
pub fn open(repo: &Repo, lock: &Lock, pull_request: &PullRequest) -> Result<String, Problem> {
    let client = Client::new(repo, pull_request.forge, &pull_request.remote)?;
    let Some(found) = existing(&client, pull_request)? else { return create(&client, lock, pull_request) };
    if let Some(words) = &found.new_words {
        match pull_request.forge {
            Forge::Github => github::update(&client, &found.url, words)?,
            Forge::Gitlab => gitlab::update(&client, &found.url, words)?,
        }
    }
    Ok(found.url)
}

/// The unresolved review comments on the request at `url`, and the ends of the logs of the
/// checks that fail on its head commit, all quoted. Empty if there are none.
pub fn request_feedback(repo: &Repo, forge: Forge, remote: &str, url: &str) -> Result<String, Problem> {
    let client = Client::new(repo, forge, remote)?;
    let feedback = match forge {
        Forge::Github => github::feedback(&client, url)?,
        Forge::Gitlab => gitlab::feedback(&client, url)?,
    };
    Ok(feedback.text())
}

fn existing(client: &Client<'_>, pull_request: &PullRequest) -> Result<Option<Existing>, Problem> {
    let requests = match pull_request.forge {
        Forge::Github => github::list(client, pull_request)?,
        Forge::Gitlab => gitlab::list(client, pull_request)?,
    };
    let mut merged = None;
    for request in requests {
        match request.state {
            State::Open => return Ok(Some(request)),
            // A request that has been merged keeps its words.
            State::Merged if request.commit == pull_request.commit.as_str() => {
                merged.get_or_insert(Existing { new_words: None, ..request });
            }
            State::Merged | State::Closed => {}
        }
    }
    Ok(merged)
}

fn create(client: &Client<'_>, lock: &Lock, pull_request: &PullRequest) -> Result<String, Problem> {
    let mut args = match pull_request.forge {
        Forge::Github => github::create_args(client, pull_request),
        Forge::Gitlab => gitlab::create_args(client, pull_request),
    };
    args.extend(pull_request.draft.then(|| "--draft".to_owned()));
    let printed = client.request_command("create", &args, Some(lock))?;
    // If no remote is on a host that `glab` is signed in to, it opens nothing and still exits 0.
    let url = printed.split_whitespace().rfind(|word| word.starts_with("http"));
    url.map(str::to_owned).ok_or_else(|| client.failure("ended without opening a request"))
}

/// Forges trim text and change its line ends.
fn differs(title: &str, summary: &str, wanted: &Wording) -> bool {
    title.trim() != wanted.title.trim() || summary.trim().lines().ne(wanted.summary.trim().lines())
}
