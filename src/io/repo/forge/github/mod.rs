//! Pull requests, as `gh` and GitHub's API have them.

mod checks;
mod reviews;

pub use reviews::feedback;

use serde::Deserialize;
use serde_json::json;

use super::client::Client;
use super::{Existing, State, differs};
use crate::model::problem::Problem;
use crate::model::proposal::{Proposal, Wording};

const LISTED_FIELDS: &str =
    "url,state,headRefOid,baseRefName,isCrossRepository,headRepositoryOwner,title,body";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    url: String,
    #[serde(default)]
    state: State,
    #[serde(default)]
    head_ref_oid: String,
    base_ref_name: Option<String>,
    #[serde(default)]
    is_cross_repository: bool,
    head_repository_owner: Option<User>,
    title: Option<String>,
    #[serde(default)]
    body: String,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

pub fn list(client: &Client<'_>, proposal: &Proposal) -> Result<Vec<Existing>, Problem> {
    let args = [
        format!("--head={}", proposal.branch),
        format!("--base={}", proposal.base),
        "--state=all".to_owned(),
        "--limit=1000".to_owned(),
        format!("--json={LISTED_FIELDS}"),
    ];
    let listed: Vec<Listed> = client.parse(&client.request_command("list", &args, None)?)?;
    // `--head` matches a branch of that name in anyone's fork.
    let is_ours = |request: &Listed| match (client.fork_route(), &request.head_repository_owner) {
        (None, _) => !request.is_cross_repository,
        (Some(route), Some(owner)) => {
            request.is_cross_repository && owner.login.eq_ignore_ascii_case(route.source.owner())
        }
        (Some(_), None) => false,
    };
    let has_our_base = |request: &Listed| request.base_ref_name.iter().all(|base| *base == proposal.base);
    let is_outdated =
        |request: &Listed| request.title.iter().any(|title| differs(title, &request.body, &proposal.request));
    let ours = listed.into_iter().filter(is_ours).filter(has_our_base).map(|request| Existing {
        new_words: is_outdated(&request).then(|| proposal.request.clone()),
        url: request.url,
        state: request.state,
        commit: request.head_ref_oid,
    });
    Ok(ours.collect())
}

pub fn create_args(client: &Client<'_>, proposal: &Proposal) -> Vec<String> {
    let Proposal { branch, base, request, .. } = proposal;
    let owner = client.fork_route().map(|route| format!("{}:", route.source.owner())).unwrap_or_default();
    vec![
        format!("--head={owner}{branch}"),
        format!("--base={base}"),
        format!("--body={}", request.summary),
        format!("--title={}", request.title),
    ]
}

/// Not `gh pr edit`, which also reads projects and teams, and so needs a wider token.
pub fn update(client: &Client<'_>, url: &str, words: &Wording) -> Result<(), Problem> {
    let endpoint = format!("repos/{}/pulls/{}", client.known_route()?.target.path, client.number(url)?);
    client.send("PATCH", &endpoint, &json!({ "title": words.title, "body": words.summary }))
}
