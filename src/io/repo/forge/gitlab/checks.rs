//! The jobs that fail in a pipeline, with their logs.

use serde::Deserialize;

use crate::io::repo::forge::client::Client;
use crate::io::repo::forge::feedback::{Feedback, after_timestamp};
use crate::model::problem::Problem;

/// As deep as GitLab nests child pipelines.
const MAX_PIPELINE_DEPTH: usize = 2;

#[derive(Deserialize)]
pub struct Pipeline {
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

/// Adds nothing if `pipeline` is that of an earlier commit, as it is until a new one starts.
pub fn add_checks(
    feedback: &mut Feedback,
    client: &Client<'_>,
    pipeline: &Pipeline,
    commit: &str,
) -> Result<(), Problem> {
    if !pipeline.runs_on(client, commit)? {
        return Ok(());
    }
    let has_failed_job = pipeline.add_failed_jobs(feedback, client, 0)?;
    // Its configuration may be invalid, or a service outside GitLab may have reported the failure.
    if !has_failed_job && pipeline.status == "failed" {
        feedback.add_check("pipeline", &pipeline.web_url, || {
            Ok(pipeline.yaml_errors.clone().unwrap_or_default())
        });
    }
    Ok(())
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
