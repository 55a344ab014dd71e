//! What reviewers still ask of a pull request.

use serde::Deserialize;

use super::User;
use super::checks::add_checks;
use crate::io::repo::forge::client::Client;
use crate::io::repo::forge::feedback::{Comment, Feedback};
use crate::model::problem::Problem;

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
struct ReviewPage {
    data: ReviewData,
}

#[derive(Deserialize)]
struct ReviewData {
    repository: Repository,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Repository {
    pull_request: PullRequest,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PullRequest {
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
    fn comment(&self) -> Comment {
        let author = self.author.as_ref().map_or("a deleted user", |user| &user.login);
        Comment { author: author.to_owned(), body: self.body.clone() }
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
    let pages: Vec<ReviewPage> = client.pages("graphql", &fields.each_ref().map(String::as_str))?;
    let pages: Vec<PullRequest> = pages.into_iter().map(|page| page.data.repository.pull_request).collect();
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
        let comments: Vec<Comment> = thread.comments.items().map(Remark::comment).collect();
        let unread = thread.comments.total_count.saturating_sub(comments.len());
        feedback.add_thread(Some((&thread.path, thread.line)), &comments, unread);
    }
    add_checks(&mut feedback, client, project, &request.head_ref_oid)?;
    Ok(feedback)
}
