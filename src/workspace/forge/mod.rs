//! Pull and merge requests, through `gh` and `glab`.

mod client;
mod feedback;
mod github;
mod gitlab;
mod project;

use serde::Deserialize;

use self::client::Client;
use crate::model::policy::Forge;
use crate::model::problem::Problem;
use crate::model::pull_request::{PullRequest, Wording};
use crate::sys::lock::Lock;
use crate::workspace::Repo;

/// A request as `glab` lists it or, by the aliases, as `gh` does.
#[derive(Deserialize)]
struct Listed {
    #[serde(alias = "url")]
    web_url: String,
    #[serde(default)]
    state: State,
    #[serde(alias = "headRefOid")]
    sha: Option<String>,
    #[serde(alias = "baseRefName")]
    target_branch: Option<String>,
    title: Option<String>,
    #[serde(alias = "body")]
    description: Option<String>,
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
    #[serde(default, rename = "isCrossRepository")]
    is_cross_repository: bool,
    #[serde(rename = "headRepositoryOwner")]
    source_owner: Option<github::User>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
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
    Ok(found.filter(|request| request.new_words(pull_request).is_none()).map(|request| request.web_url))
}

/// Opens the request, or updates the one that is open. Returns its address.
pub fn open(repo: &Repo, lock: &Lock, pull_request: &PullRequest) -> Result<String, Problem> {
    let client = Client::new(repo, pull_request.forge, &pull_request.remote)?;
    let Some(found) = existing(&client, pull_request)? else { return create(&client, lock, pull_request) };
    if let Some(words) = &found.new_words(pull_request) {
        match pull_request.forge {
            Forge::Github => github::update(&client, &found.web_url, words)?,
            Forge::Gitlab => gitlab::update(&client, &found.web_url, words)?,
        }
    }
    Ok(found.web_url)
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

/// The open request from our branch against our base, or else one that merged this very commit.
fn existing(client: &Client<'_>, pull_request: &PullRequest) -> Result<Option<Listed>, Problem> {
    let mut requests = match pull_request.forge {
        Forge::Github => github::list(client, pull_request)?,
        Forge::Gitlab => gitlab::list(client, pull_request)?,
    };
    requests.retain(|request| request.target_branch.iter().all(|base| *base == pull_request.base));
    let counts = |request: &Listed| match request.state {
        State::Open => true,
        State::Merged => request.sha.as_deref() == Some(pull_request.commit.as_str()),
        State::Closed => false,
    };
    Ok(requests.into_iter().filter(counts).min_by_key(|request| request.state != State::Open))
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

impl Listed {
    /// The title and summary to send, if the forge has others. A request that has been merged keeps its words.
    fn new_words(&self, PullRequest { forge, wording, .. }: &PullRequest) -> Option<Wording> {
        let title = self.title.as_deref().filter(|_| self.state == State::Open)?;
        let summary = self.description.as_deref().unwrap_or_default();
        let wanted = match forge {
            Forge::Github => wording.clone(),
            Forge::Gitlab => gitlab::reworded(title, wording),
        };
        // Forges trim text and change its line ends.
        let is_same =
            title.trim() == wanted.title.trim() && summary.trim().lines().eq(wanted.summary.trim().lines());
        (!is_same).then_some(wanted)
    }
}
