//! The checks that fail on a commit, with their logs.

use serde::Deserialize;

use crate::io::repo::forge::client::Client;
use crate::io::repo::forge::feedback::{Feedback, after_timestamp};
use crate::model::problem::Problem;

/// A cancelled check is left out: usually another's failure cancelled it.
const FAILED: [&str; 5] = ["failure", "timed_out", "startup_failure", "action_required", "error"];

#[derive(Deserialize)]
struct CheckRuns {
    check_runs: Vec<CheckRun>,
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
struct Statuses {
    statuses: Vec<Status>,
}

#[derive(Deserialize)]
struct Status {
    state: String,
    context: String,
    description: Option<String>,
    target_url: Option<String>,
}

pub fn add_checks(
    feedback: &mut Feedback,
    client: &Client<'_>,
    project: &str,
    commit: &str,
) -> Result<(), Problem> {
    let pages: Vec<CheckRuns> = client.pages(&format!("repos/{project}/commits/{commit}/check-runs"), &[])?;
    for run in pages.into_iter().flat_map(|page| page.check_runs) {
        if FAILED.contains(&run.conclusion.as_deref().unwrap_or_default()) {
            feedback.add_check(&run.name, run.html_url.as_deref().unwrap_or_default(), || {
                run.log(client, project)
            });
        }
    }
    let pages: Vec<Statuses> = client.pages(&format!("repos/{project}/commits/{commit}/status"), &[])?;
    for status in pages.into_iter().flat_map(|page| page.statuses) {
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
