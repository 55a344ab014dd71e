//! Pull and merge requests, through `gh` and `glab`.

mod client;
mod feedback;
mod github;
mod gitlab;
mod project;

use client::Client;

use super::Repo;
use crate::io::lock::Lock;
use crate::model::policy::Forge;
use crate::model::problem::Problem;
use crate::model::proposal::{Proposal, Wording};

/// A request from our branch against our base, as the forge has it.
struct Existing {
    url: String,
    state: State,
    commit: String,
    /// The proposal's title and summary as the forge is to get them, if it has others.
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

impl Repo {
    /// The address of a request that needs nothing more: an open one that has the proposal's
    /// title and summary, or one that merged this very commit.
    pub fn find_request(&self, proposal: &Proposal) -> Result<Option<String>, Problem> {
        let client = Client::new(self, proposal.forge, &proposal.remote)?;
        let found = existing(&client, proposal)?;
        Ok(found.filter(|request| request.words_to_send().is_none()).map(|request| request.url))
    }

    /// Opens the request, or updates the one that is open. Returns its address.
    pub fn open_request(&self, lock: &Lock, proposal: &Proposal) -> Result<String, Problem> {
        let client = Client::new(self, proposal.forge, &proposal.remote)?;
        let Some(found) = existing(&client, proposal)? else { return create(&client, lock, proposal) };
        if let Some(words) = found.words_to_send() {
            match proposal.forge {
                Forge::Github => github::update(&client, &found.url, words)?,
                Forge::Gitlab => gitlab::update(&client, &found.url, words)?,
            }
        }
        Ok(found.url)
    }

    /// The unresolved review comments on the request at `url`, and the ends of the logs of the
    /// checks that fail on its head commit, all quoted. Empty if there are none.
    pub fn request_feedback(&self, forge: Forge, remote: &str, url: &str) -> Result<String, Problem> {
        let client = Client::new(self, forge, remote)?;
        let feedback = match forge {
            Forge::Github => github::feedback(&client, url)?,
            Forge::Gitlab => gitlab::feedback(&client, url)?,
        };
        Ok(feedback.text())
    }
}

impl Existing {
    /// A request that has been merged keeps its words.
    fn words_to_send(&self) -> Option<&Wording> {
        if self.state == State::Open { self.new_words.as_ref() } else { None }
    }
}

fn existing(client: &Client<'_>, proposal: &Proposal) -> Result<Option<Existing>, Problem> {
    let requests = match proposal.forge {
        Forge::Github => github::list(client, proposal)?,
        Forge::Gitlab => gitlab::list(client, proposal)?,
    };
    let counts = |request: &Existing| match request.state {
        State::Open => true,
        State::Merged => request.commit == proposal.commit.as_str(),
        State::Closed => false,
    };
    Ok(requests.into_iter().filter(counts).min_by_key(|request| request.state != State::Open))
}

fn create(client: &Client<'_>, lock: &Lock, proposal: &Proposal) -> Result<String, Problem> {
    let mut args = match proposal.forge {
        Forge::Github => github::create_args(client, proposal),
        Forge::Gitlab => gitlab::create_args(client, proposal),
    };
    args.extend(proposal.draft.then(|| "--draft".to_owned()));
    let printed = client.request_command("create", &args, Some(lock))?;
    // If no remote is on a host that `glab` is signed in to, it opens nothing and still exits 0.
    let url = printed.split_whitespace().rfind(|word| word.starts_with("http"));
    url.map(str::to_owned).ok_or_else(|| client.failure("ended without opening a request"))
}

/// Forges trim text and change its line ends.
fn differs(title: &str, summary: &str, wanted: &Wording) -> bool {
    title.trim() != wanted.title.trim() || summary.trim().lines().ne(wanted.summary.trim().lines())
}
