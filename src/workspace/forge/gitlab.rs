//! Merge requests, as `glab` and GitLab's API have them.

use serde::Deserialize;
use serde_json::json;

use super::Listed;
use super::client::Client;
use super::feedback::{Feedback, after_timestamp};
use super::project::Project;
use crate::model::problem::Problem;
use crate::model::pull_request::{PullRequest, Wording};

/// A title that starts with one of these, in any case, makes the request a draft.
const DRAFT_MARKS: [&str; 3] = ["draft:", "[draft]", "(draft)"];

/// What `glab mr create --draft` puts before the title.
const GLAB_DRAFT_PREFIX: &str = "Draft: ";

/// This includes the mark of a draft.
const MAX_TITLE_CHARS: usize = 255;

pub fn list(client: &Client<'_>, pull_request: &PullRequest) -> Result<Vec<Listed>, Problem> {
    let args = [
        format!("--source-branch={}", pull_request.branch),
        format!("--target-branch={}", pull_request.base),
        "--all".to_owned(),
        "--per-page=100".to_owned(),
        "--output=json".to_owned(),
    ];
    let listed: Vec<Listed> = client.parse(&client.request_command("list", &args, None)?)?;
    // `--source-branch` matches a branch of that name in anyone's fork.
    let fork = client.fork_route().map(|route| project_id(client, &route.source)).transpose()?;
    Ok(listed.into_iter().filter(|it| it.source_project_id == fork.or(it.target_project_id)).collect())
}

/// `wanted`, for a request that has `title` now. A draft stays a draft, and one that is ready stays ready.
pub fn reworded(title: &str, wanted: &Wording) -> Wording {
    let (mark, _) = split_draft(title);
    Wording {
        title: mark.to_owned() + &fit_after(mark, &wanted.title),
        summary: as_plain_text(&wanted.summary),
    }
}

pub fn create_args(client: &Client<'_>, pull_request: &PullRequest) -> Vec<String> {
    let PullRequest { branch, base, wording, draft, .. } = pull_request;
    let title = if *draft { fit_after(GLAB_DRAFT_PREFIX, &wording.title) } else { wording.title.clone() };
    // Given several remotes, `glab` would choose the source project itself.
    let mut args: Vec<String> = client.route.iter().map(|route| format!("--head={}", route.source)).collect();
    args.extend([
        format!("--source-branch={branch}"),
        format!("--target-branch={base}"),
        format!("--description={}", as_plain_text(&wording.summary)),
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

    client.parse(&client.view_project(project)?).map(|Viewed { id }| id)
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

/// As much of `title` as GitLab takes after `prefix`, without a mark of its own.
fn fit_after(prefix: &str, title: &str) -> String {
    split_draft(title).1.chars().take(MAX_TITLE_CHARS.saturating_sub(prefix.chars().count())).collect()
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

#[derive(Deserialize)]
struct MergeRequest {
    web_url: String,
    sha: Option<String>,
    head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Discussion {
    notes: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    body: String,
    author: Author,
    /// Written by GitLab itself, such as "changed this line".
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

pub fn feedback(client: &Client<'_>, url: &str) -> Result<Feedback, Problem> {
    let endpoint = request_endpoint(client, url)?;
    let request: MergeRequest = client.get(&endpoint)?;
    client.check_same(url, &request.web_url)?;

    let mut feedback = Feedback::default();
    for Discussion { mut notes } in client.items(&format!("{endpoint}/discussions"))? {
        notes.retain(|note| !note.system);
        if notes.iter().any(|note| note.resolvable && note.resolved != Some(true)) {
            let position = notes.iter().find_map(|note| note.position.as_ref());
            let place = position.and_then(|at| Some((at.new_path.as_deref()?, at.new_line)));
            let comments = Vec::from_iter(notes.iter().map(|note| (&*note.author.username, &*note.body)));
            feedback.add_thread(place, &comments, 0);
        }
    }
    // Until a new pipeline starts, it is that of an earlier commit.
    if let Some((pipeline, commit)) = request.head_pipeline.zip(request.sha)
        && pipeline.runs_on(client, &commit)?
    {
        let has_failed_job = pipeline.add_failed_jobs(&mut feedback, client, 0)?;
        // Its configuration may be invalid, or a service outside GitLab may have reported the failure.
        if !has_failed_job && pipeline.status == "failed" {
            feedback
                .add_check("pipeline", &pipeline.web_url, || Ok(pipeline.yaml_errors.unwrap_or_default()));
        }
    }
    Ok(feedback)
}

/// As deep as GitLab nests child pipelines.
const MAX_PIPELINE_DEPTH: usize = 2;

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    project_id: u64,
    sha: String,
    r#ref: String,
    status: String,
    web_url: String,
    /// Not given for a child pipeline.
    yaml_errors: Option<String>,
}

/// A job, or the trigger of another pipeline.
#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    web_url: String,
    allow_failure: bool,
    failure_reason: Option<String>,
    downstream_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Commit {
    parent_ids: Vec<String>,
}

impl Pipeline {
    /// A pipeline for merged results, or for a merge train, runs on a merge of the commit.
    fn runs_on(&self, client: &Client<'_>, commit: &str) -> Result<bool, Problem> {
        let is_for_merge = self.r#ref.ends_with("/merge") || self.r#ref.ends_with("/train");
        if self.sha == commit || !is_for_merge {
            return Ok(self.sha == commit);
        }
        let merge: Commit =
            client.get(&format!("projects/{}/repository/commits/{}", self.project_id, self.sha))?;
        Ok(merge.parent_ids.iter().any(|parent| parent == commit))
    }

    /// Returns whether there were any.
    fn add_failed_jobs(
        &self,
        feedback: &mut Feedback,
        client: &Client<'_>,
        depth: usize,
    ) -> Result<bool, Problem> {
        let (jobs, triggers) = (self.failed(client, "jobs")?, self.failed(client, "bridges")?);
        for job in &jobs {
            let trace = format!("projects/{}/jobs/{}/trace", self.project_id, job.id);
            feedback
                .add_check(&job.name, &job.web_url, || client.api(&trace, &[]).map(|log| plain_log(&log)));
        }
        for trigger in &triggers {
            let is_explained = match &trigger.downstream_pipeline {
                // Another project's pipeline may not be ours to read.
                Some(child) if child.project_id == self.project_id && depth < MAX_PIPELINE_DEPTH => {
                    child.add_failed_jobs(feedback, client, depth + 1)?
                }
                _ => false,
            };
            if !is_explained {
                let reason = || Ok(trigger.failure_reason.clone().unwrap_or_default());
                feedback.add_check(&trigger.name, &trigger.web_url, reason);
            }
        }
        Ok(!jobs.is_empty() || !triggers.is_empty())
    }

    /// The `jobs` or `bridges` that failed and were not allowed to.
    fn failed(&self, client: &Client<'_>, kind: &str) -> Result<Vec<Job>, Problem> {
        let endpoint = format!("projects/{}/pipelines/{}/{kind}?scope=failed", self.project_id, self.id);
        Ok(client.items::<Job>(&endpoint)?.into_iter().filter(|job| !job.allow_failure).collect())
    }
}

/// The log as GitLab shows it: without timestamps, or the marks that fold it into sections.
fn plain_log(log: &str) -> String {
    let mut joined = String::new();
    for line in log.lines() {
        let (continues, text) = split_header(line).unwrap_or((false, line));
        if !continues {
            joined.push('\n');
        }
        joined.push_str(text);
    }
    joined.split_inclusive('\r').map(without_section_mark).collect()
}

/// Whether the line continues the one before, and its text. A header is the time, a stream such
/// as `01O`, and `+` or a space.
fn split_header(line: &str) -> Option<(bool, &str)> {
    let (stream, text) = after_timestamp(line)?.split_at_checked(4)?;
    matches!(stream.as_bytes(), [b'0'..=b'9', _, b'O' | b'E', b'+' | b' '])
        .then(|| (stream.ends_with('+'), text))
}

/// A mark, such as `section_end:1700000000:step_script`, ends in a carriage return.
fn without_section_mark(text: &str) -> &str {
    let mark = ["section_start:", "section_end:"].into_iter().filter_map(|name| text.rfind(name)).max();
    match mark {
        Some(start) if text.ends_with('\r') && !text[start..].contains('\n') => &text[..start],
        _ => text,
    }
}
