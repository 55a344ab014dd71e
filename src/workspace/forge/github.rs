//! Pull requests, as `gh` and GitHub's API have them.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Listed;
use super::client::Client;
use super::feedback::{Feedback, after_timestamp};
use crate::model::problem::Problem;
use crate::model::pull_request::{PullRequest, Wording};

const LISTED_FIELDS: &str =
    "url,state,headRefOid,baseRefName,isCrossRepository,headRepositoryOwner,title,body";

#[derive(Deserialize)]
pub struct User {
    login: String,
}

pub fn list(client: &Client<'_>, pull_request: &PullRequest) -> Result<Vec<Listed>, Problem> {
    let args = [
        format!("--head={}", pull_request.branch),
        format!("--base={}", pull_request.base),
        "--state=all".to_owned(),
        "--limit=1000".to_owned(),
        format!("--json={LISTED_FIELDS}"),
    ];
    let listed: Vec<Listed> = client.parse(&client.request_command("list", &args, None)?)?;
    // `--head` matches a branch of that name in anyone's fork.
    let is_ours = |request: &Listed| match (client.fork_route(), &request.source_owner) {
        (None, _) => !request.is_cross_repository,
        (Some(route), Some(owner)) => {
            request.is_cross_repository && owner.login.eq_ignore_ascii_case(route.source.owner())
        }
        (Some(_), None) => false,
    };
    Ok(listed.into_iter().filter(is_ours).collect())
}

pub fn create_args(client: &Client<'_>, pull_request: &PullRequest) -> Vec<String> {
    let PullRequest { branch, base, wording, .. } = pull_request;
    let owner = client.fork_route().map(|route| format!("{}:", route.source.owner())).unwrap_or_default();
    vec![
        format!("--head={owner}{branch}"),
        format!("--base={base}"),
        format!("--body={}", wording.summary),
        format!("--title={}", wording.title),
    ]
}

/// Not `gh pr edit`, which also reads projects and teams, and so needs a wider token.
pub fn update(client: &Client<'_>, url: &str, words: &Wording) -> Result<(), Problem> {
    let endpoint = format!("repos/{}/pulls/{}", client.known_route()?.target.path, client.number(url)?);
    client.send("PATCH", &endpoint, &json!({ "title": words.title, "body": words.summary }))
}

/// `gh` follows the first `pageInfo` that it meets, so there may be only one.
const REVIEW_QUERY: &str = "query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    url headRefOid
    latestOpinionatedReviews(first: 100) { totalCount nodes { state author { login } body } }
    reviewThreads(first: 50, after: $endCursor) {
      totalCount pageInfo { hasNextPage endCursor }
      nodes { isResolved path line comments(first: 100) { totalCount nodes { author { login } body } } }
    }
  } }
}";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reviewed {
    url: String,
    head_ref_oid: String,
    latest_opinionated_reviews: Option<Connection<Remark>>,
    review_threads: Connection<Thread>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Connection<T> {
    total_count: usize,
    nodes: Option<Vec<Option<T>>>,
}

impl<T> Connection<T> {
    /// The schema lets the list, and each item of it, be null.
    fn items(&self) -> impl Iterator<Item = &T> {
        self.nodes.iter().flatten().flatten()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    is_resolved: bool,
    path: String,
    line: Option<u64>,
    comments: Connection<Remark>,
}

/// A review, or a comment in a thread.
#[derive(Deserialize)]
struct Remark {
    state: Option<String>,
    author: Option<User>,
    body: String,
}

impl Remark {
    fn comment(&self) -> (&str, &str) {
        (self.author.as_ref().map_or("a deleted user", |user| &user.login), &self.body)
    }
}

pub fn feedback(client: &Client<'_>, url: &str) -> Result<Feedback, Problem> {
    let project = &client.known_route()?.target.path;
    let (owner, name) = project.split_once('/').unwrap_or_default();
    let fields = [
        format!("--raw-field=query={REVIEW_QUERY}"),
        format!("--raw-field=owner={owner}"),
        format!("--raw-field=name={name}"),
        format!("--field=number={}", client.number(url)?),
    ];
    let mut pages: Vec<Reviewed> = Vec::new();
    for page in client.pages::<Value>("graphql", &fields.each_ref().map(String::as_str))? {
        pages.push(client.parse(&page["data"]["repository"]["pullRequest"].to_string())?);
    }
    let request = pages.first().ok_or_else(|| client.not_ours(url))?;
    client.check_same(url, &request.url)?;

    let mut feedback = Feedback::default();
    for review in request.latest_opinionated_reviews.iter().flat_map(Connection::items) {
        if review.state.as_deref() == Some("CHANGES_REQUESTED") && !review.body.trim().is_empty() {
            feedback.add_thread(None, &[review.comment()], 0);
        }
    }
    for thread in
        pages.iter().flat_map(|page| page.review_threads.items()).filter(|thread| !thread.is_resolved)
    {
        let comments: Vec<_> = thread.comments.items().map(Remark::comment).collect();
        let unread = thread.comments.total_count.saturating_sub(comments.len());
        feedback.add_thread(Some((&thread.path, thread.line)), &comments, unread);
    }
    add_checks(&mut feedback, client, project, &request.head_ref_oid)?;
    Ok(feedback)
}

/// A cancelled check is left out: usually another's failure cancelled it.
const FAILED: [&str; 5] = ["failure", "timed_out", "startup_failure", "action_required", "error"];

/// A page of either list of a commit's checks.
#[derive(Deserialize)]
struct Checks<T> {
    #[serde(rename = "check_runs", alias = "statuses")]
    items: Vec<T>,
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    app: Option<App>,
    output: CheckOutput,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

#[derive(Deserialize)]
struct CheckOutput {
    title: Option<String>,
    summary: Option<String>,
}

#[derive(Deserialize)]
struct Status {
    state: String,
    context: String,
    description: Option<String>,
    target_url: Option<String>,
}

fn add_checks(
    feedback: &mut Feedback,
    client: &Client<'_>,
    project: &str,
    commit: &str,
) -> Result<(), Problem> {
    let pages: Vec<Checks<CheckRun>> =
        client.pages(&format!("repos/{project}/commits/{commit}/check-runs"), &[])?;
    for run in pages.into_iter().flat_map(|page| page.items) {
        if FAILED.contains(&run.conclusion.as_deref().unwrap_or_default()) {
            feedback.add_check(&run.name, run.html_url.as_deref().unwrap_or_default(), || {
                run.log(client, project)
            });
        }
    }
    let pages: Vec<Checks<Status>> =
        client.pages(&format!("repos/{project}/commits/{commit}/status"), &[])?;
    for status in pages.into_iter().flat_map(|page| page.items) {
        if FAILED.contains(&status.state.as_str()) {
            let url = status.target_url.unwrap_or_default();
            feedback.add_check(&status.context, &url, || Ok(status.description.unwrap_or_default()));
        }
    }
    Ok(())
}

impl CheckRun {
    /// Only the jobs of GitHub Actions keep logs on GitHub. Of other checks, there is what they reported.
    fn log(&self, client: &Client<'_>, project: &str) -> Result<String, Problem> {
        let CheckOutput { title, summary } = &self.output;
        let report = Vec::from_iter(title.iter().chain(summary).map(String::as_str)).join("\n");
        if self.app.as_ref().and_then(|app| app.slug.as_deref()) != Some("github-actions") {
            return Ok(report);
        }
        match job_log(client, project, self.id) {
            // A check that a workflow's step created, such as a test report, has that app but is no job.
            Err(_) if !report.is_empty() => Ok(report),
            log => log,
        }
    }
}

/// The job's log without timestamps, up to its last error. Only clean-up steps follow that.
fn job_log(client: &Client<'_>, project: &str, job: u64) -> Result<String, Problem> {
    // A newer `gh` prints no colours without this flag, and an older one does not know it.
    const ALLOW_COLOURS: &str = "--allow-escape-sequences";
    let endpoint = format!("repos/{project}/actions/jobs/{job}/logs");
    let log = match client.api(&endpoint, &[]) {
        Err(problem) if problem.message.contains(ALLOW_COLOURS) => client.api(&endpoint, &[ALLOW_COLOURS])?,
        log => log?,
    };
    let mut lines: Vec<&str> = log.lines().map(|line| after_timestamp(line).unwrap_or(line)).collect();
    if let Some(last_error) = lines.iter().rposition(|line| line.starts_with("##[error]")) {
        lines.truncate(last_error + 1);
    }
    Ok(lines.join("\n"))
}
