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
use crate::model::proposal::Proposal;
use crate::model::proposal::Wording;

/// A request from our branch against our base, as the forge has it.
struct Existing {
    url: String,
    state: State,
    commit: String,
    /// What marks it as a draft, on a forge that keeps that in the title.
    title_prefix: &'static str,
    /// Whether its title or summary differs from the proposal's.
    is_outdated: bool,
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
        Ok(found.filter(|request| !request.needs_update()).map(|request| request.url))
    }

    /// Opens the request, or updates the one that is open. Returns its address.
    pub fn open_request(&self, lock: &Lock, proposal: &Proposal) -> Result<Option<String>, Problem> {
        let client = Client::new(self, proposal.forge, &proposal.remote)?;
        let Some(found) = existing(&client, proposal)? else {
            let mut args = match proposal.forge {
                Forge::Github => github::create_args(&client, proposal),
                Forge::Gitlab => gitlab::create_args(&client, proposal),
            };
            args.extend(proposal.draft.then(|| "--draft".to_owned()));
            let printed = client.request_command("create", &args, Some(lock))?;
            return Ok(printed.split_whitespace().rfind(|word| word.starts_with("http")).map(str::to_owned));
        };
        if found.needs_update() {
            match proposal.forge {
                Forge::Github => github::update(&client, &found, &proposal.request)?,
                Forge::Gitlab => gitlab::update(&client, &found, &proposal.request)?,
            }
        }
        Ok(Some(found.url))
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
    fn needs_update(&self) -> bool {
        self.state == State::Open && self.is_outdated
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

/// Forges trim text and change its line ends.
fn differs(title: &str, summary: &str, wanted: &Wording) -> bool {
    title.trim() != wanted.title.trim() || summary.trim().lines().ne(wanted.summary.trim().lines())
}
