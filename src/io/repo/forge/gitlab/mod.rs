//! Merge requests, as `glab` and GitLab's API have them.

mod checks;
mod reviews;

pub use reviews::feedback;

use serde::Deserialize;
use serde_json::json;

use super::client::Client;
use super::project::Project;
use super::{Existing, State, differs};
use crate::model::problem::Problem;
use crate::model::proposal::{Proposal, Wording};

/// A title that starts with one of these, in any case, makes the request a draft.
const DRAFT_MARKS: [&str; 3] = ["draft:", "[draft]", "(draft)"];

/// What `glab mr create --draft` puts before the title.
const GLAB_DRAFT_PREFIX: &str = "Draft: ";

/// This includes the mark of a draft.
const MAX_TITLE_CHARS: usize = 255;

#[derive(Deserialize)]
struct Listed {
    web_url: String,
    #[serde(default)]
    state: State,
    sha: Option<String>,
    target_branch: Option<String>,
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
    title: Option<String>,
    description: Option<String>,
}

pub fn list(client: &Client<'_>, proposal: &Proposal) -> Result<Vec<Existing>, Problem> {
    let args = [
        format!("--source-branch={}", proposal.branch),
        format!("--target-branch={}", proposal.base),
        "--all".to_owned(),
        "--per-page=100".to_owned(),
        "--output=json".to_owned(),
    ];
    let listed: Vec<Listed> = client.parse(&client.request_command("list", &args, None)?)?;
    // `--source-branch` matches a branch of that name in anyone's fork.
    let fork = client.fork_route().map(|route| project_id(client, &route.source)).transpose()?;
    let is_ours = |request: &Listed| {
        request.source_project_id == fork.or(request.target_project_id)
            && request.target_branch.iter().all(|base| *base == proposal.base)
    };
    let ours = listed.into_iter().filter(is_ours).map(|request| Existing {
        new_words: request.new_words(&proposal.request),
        url: request.web_url,
        state: request.state,
        commit: request.sha.unwrap_or_default(),
    });
    Ok(ours.collect())
}

impl Listed {
    /// A draft stays a draft, and one that is ready stays ready.
    fn new_words(&self, wanted: &Wording) -> Option<Wording> {
        let title = self.title.as_deref()?;
        let ((prefix, _), (_, wanted_title)) = (split_draft(title), split_draft(&wanted.title));
        let words = Wording {
            title: format!("{prefix}{}", fit_after(prefix, wanted_title)),
            summary: as_plain_text(&wanted.summary),
        };
        differs(title, self.description.as_deref().unwrap_or_default(), &words).then_some(words)
    }
}

pub fn create_args(client: &Client<'_>, proposal: &Proposal) -> Vec<String> {
    let Proposal { branch, base, request, draft, .. } = proposal;
    let title = if *draft {
        fit_after(GLAB_DRAFT_PREFIX, split_draft(&request.title).1)
    } else {
        request.title.clone()
    };
    // Given several remotes, `glab` would choose the source project itself.
    let mut args: Vec<String> = client.route.iter().map(|route| format!("--head={}", route.source)).collect();
    args.extend([
        format!("--source-branch={branch}"),
        format!("--target-branch={base}"),
        format!("--description={}", as_plain_text(&request.summary)),
        "--yes".to_owned(),
        format!("--title={title}"),
    ]);
    args
}

/// Not `glab mr update`, which cannot empty a description.
pub fn update(client: &Client<'_>, url: &str, words: &Wording) -> Result<(), Problem> {
    let body = json!({ "title": words.title, "description": words.summary });
    client.send("PUT", &request_endpoint(client, url)?, &body)
}

fn request_endpoint(client: &Client<'_>, url: &str) -> Result<String, Problem> {
    let number = client.number(url)?;
    Ok(format!("projects/{}/merge_requests/{number}", project_id(client, &client.known_route()?.target)?))
}

/// GitLab may be served from a subfolder, and only `glab` knows where the project's path then starts.
fn project_id(client: &Client<'_>, project: &Project) -> Result<u64, Problem> {
    #[derive(Deserialize)]
    struct Viewed {
        id: u64,
    }

    let printed = client.command(["repo", "view"], &[&project.to_string(), "--output=json"])?;
    client.parse(&printed).map(|Viewed { id }| id)
}

/// The mark of a draft with the spaces after it, and the rest of the title.
fn split_draft(title: &str) -> (&str, &str) {
    let after_mark = |mark: &str| {
        let (start, rest) = title.split_at_checked(mark.len())?;
        start.eq_ignore_ascii_case(mark).then(|| rest.trim_start())
    };
    let rest = DRAFT_MARKS.into_iter().find_map(after_mark).unwrap_or(title);
    title.split_at(title.len() - rest.len())
}

/// As much of `title` as GitLab takes after `prefix`.
fn fit_after(prefix: &str, title: &str) -> String {
    title.chars().take(MAX_TITLE_CHARS.saturating_sub(prefix.chars().count())).collect()
}

/// GitLab runs a line such as `/merge` as a command, and `glab` takes a lone `-` for "open an editor".
fn as_plain_text(summary: &str) -> String {
    let escape = |line: &str| {
        if may_be_command(line) || summary == "-" {
            format!("\\{}", line.trim_start())
        } else {
            line.to_owned()
        }
    };
    summary.split_inclusive(['\n', '\r']).map(escape).collect()
}

/// Not a path or a code comment: inside a code block, a backslash before it would show.
fn may_be_command(line: &str) -> bool {
    let name = line.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
    name.is_some_and(|name| !name.contains(['/', '.', '*']))
}
