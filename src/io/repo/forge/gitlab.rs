//! Merge requests, as `glab` and GitLab's API have them.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::client::Client;
use super::feedback::{Comment, Feedback};
use super::project::Project;
use super::{Existing, State, differs};
use crate::model::problem::Problem;
use crate::model::proposal::Proposal;
use crate::model::proposal::Wording;

const DRAFT_PREFIXES: [&str; 3] = ["Draft: ", "[Draft] ", "(Draft) "];

/// As deep as GitLab nests child pipelines.
const MAX_PIPELINE_DEPTH: usize = 2;

#[derive(Deserialize)]
struct MergeRequest {
    web_url: String,
    #[serde(default)]
    state: State,
    sha: Option<String>,
    target_branch: Option<String>,
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
    title: Option<String>,
    description: Option<String>,
    head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Identified {
    id: u64,
}

pub fn list(client: &Client<'_>, proposal: &Proposal) -> Result<Vec<Existing>, Problem> {
    let args = [
        format!("--source-branch={}", proposal.branch),
        format!("--target-branch={}", proposal.base),
        "--all".to_owned(),
        "--per-page=100".to_owned(),
        "--output=json".to_owned(),
    ];
    let listed: Vec<MergeRequest> = client.parse(&client.request_command("list", &args, None)?)?;
    // `--source-branch` matches a branch of that name in anyone's fork.
    let fork = client.fork_route().map(|route| client.get::<Identified>(&endpoint(&route.source)));
    let fork = fork.transpose()?.map(|project| project.id);
    let is_ours = |request: &MergeRequest| {
        request.source_project_id == fork.or(request.target_project_id)
            && request.target_branch.iter().all(|base| *base == proposal.base)
    };
    let wanted = Wording {
        title: split_draft(&proposal.request.title).1.to_owned(),
        summary: as_plain_text(&proposal.request.summary),
    };
    let ours = listed.into_iter().filter(is_ours).map(|request| {
        let (title_prefix, title) = split_draft(request.title.as_deref().unwrap_or_default());
        let summary = request.description.unwrap_or_default();
        Existing {
            is_outdated: request.title.is_some() && differs(title, &summary, &wanted),
            url: request.web_url,
            state: request.state,
            commit: request.sha.unwrap_or_default(),
            title_prefix,
        }
    });
    Ok(ours.collect())
}

pub fn create_args(client: &Client<'_>, proposal: &Proposal) -> Vec<String> {
    let Proposal { branch, base, request, .. } = proposal;
    // Given several remotes, `glab` would choose the source project itself.
    let mut args: Vec<String> = client.route.iter().map(|route| format!("--head={}", route.source)).collect();
    args.extend([
        format!("--source-branch={branch}"),
        format!("--target-branch={base}"),
        format!("--description={}", as_plain_text(&request.summary)),
        "--yes".to_owned(),
        format!("--title={}", request.title),
    ]);
    args
}

/// Not `glab mr update`, which cannot empty a description.
pub fn update(client: &Client<'_>, existing: &Existing, words: &Wording) -> Result<(), Problem> {
    let title = format!("{}{}", existing.title_prefix, split_draft(&words.title).1);
    let body = json!({ "title": title, "description": as_plain_text(&words.summary) });
    client.send("PUT", &request_endpoint(client, &existing.url)?, &body)
}

fn split_draft(title: &str) -> (&'static str, &str) {
    let split = |prefix: &'static str| Some((prefix, title.strip_prefix(prefix)?));
    DRAFT_PREFIXES.into_iter().find_map(split).unwrap_or(("", title))
}

/// GitLab runs a line such as `/merge` as a command, and `glab` takes a lone `-` for "open an editor".
fn as_plain_text(summary: &str) -> String {
    let is_active = |line: &str| line.trim_start().starts_with('/') || summary == "-";
    summary
        .split_inclusive(['\n', '\r'])
        .map(|line| if is_active(line) { format!("\\{}", line.trim_start()) } else { line.to_owned() })
        .collect()
}

fn endpoint(project: &Project) -> String {
    format!("projects/{}", project.path.replace('/', "%2F"))
}

fn request_endpoint(client: &Client<'_>, url: &str) -> Result<String, Problem> {
    Ok(format!("{}/merge_requests/{}", endpoint(&client.known_route()?.target), client.number(url)?))
}

fn all<T: DeserializeOwned>(client: &Client<'_>, endpoint: &str) -> Result<Vec<T>, Problem> {
    Ok(client.pages::<Vec<T>>(endpoint, &[])?.into_iter().flatten().collect())
}

#[derive(Deserialize)]
struct Discussion {
    notes: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    body: String,
    author: Author,
    system: bool,
    resolvable: bool,
    resolved: Option<bool>,
    position: Option<Position>,
}

#[derive(Deserialize)]
struct Author {
    username: String,
}

#[derive(Deserialize)]
struct Position {
    new_path: Option<String>,
    new_line: Option<u64>,
}

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    project_id: u64,
    sha: String,
    r#ref: String,
}

/// A job, or the trigger of another pipeline.
#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    web_url: String,
    allow_failure: bool,
    downstream_pipeline: Option<Pipeline>,
}

pub fn feedback(client: &Client<'_>, url: &str) -> Result<Feedback, Problem> {
    let endpoint = request_endpoint(client, url)?;
    let request: MergeRequest = client.get(&endpoint)?;
    client.check_same(url, &request.web_url)?;

    let mut feedback = Feedback::default();
    for Discussion { mut notes } in all(client, &format!("{endpoint}/discussions?per_page=100"))? {
        notes.retain(|note| !note.system);
        if notes.iter().any(|note| note.resolvable && note.resolved != Some(true)) {
            let position = notes.iter().find_map(|note| note.position.as_ref());
            let place = position.and_then(|at| Some((at.new_path.as_deref()?, at.new_line)));
            let comment =
                |note: &Note| Comment { author: note.author.username.clone(), body: note.body.clone() };
            feedback.add_thread(place, &notes.iter().map(comment).collect::<Vec<_>>(), 0);
        }
    }
    if let Some((pipeline, commit)) = request.head_pipeline.zip(request.sha)
        && pipeline.tests(client, &commit)?
    {
        pipeline.add_failures(&mut feedback, client, 0)?;
    }
    Ok(feedback)
}

impl Pipeline {
    /// Until a new pipeline starts, a request still names that of an earlier commit. One for merged
    /// results runs on a merge of the commit.
    fn tests(&self, client: &Client<'_>, commit: &str) -> Result<bool, Problem> {
        #[derive(Deserialize)]
        struct Merge {
            parent_ids: Vec<String>,
        }

        if self.sha == commit || !(self.r#ref.ends_with("/merge") || self.r#ref.ends_with("/train")) {
            return Ok(self.sha == commit);
        }
        let merge: Merge =
            client.get(&format!("projects/{}/repository/commits/{}", self.project_id, self.sha))?;
        Ok(merge.parent_ids.iter().any(|parent| parent == commit))
    }

    fn add_failures(
        &self,
        feedback: &mut Feedback,
        client: &Client<'_>,
        depth: usize,
    ) -> Result<(), Problem> {
        let project = format!("projects/{}", self.project_id);
        let failed = |kind: &str| {
            let jobs = all::<Job>(
                client,
                &format!("{project}/pipelines/{}/{kind}?scope=failed&per_page=100", self.id),
            );
            jobs.map(|jobs| jobs.into_iter().filter(|job| !job.allow_failure))
        };
        for job in failed("jobs")? {
            let trace = format!("{project}/jobs/{}/trace", job.id);
            feedback.add_check(&job.name, &job.web_url, || client.api(&trace, &[]));
        }
        for trigger in failed("bridges")? {
            match trigger.downstream_pipeline {
                // Another project's pipeline may not be ours to read.
                Some(child) if child.project_id == self.project_id && depth < MAX_PIPELINE_DEPTH => {
                    child.add_failures(feedback, client, depth + 1)?;
                }
                _ => feedback.add_check(&trigger.name, &trigger.web_url, || Ok(String::new())),
            }
        }
        Ok(())
    }
}
