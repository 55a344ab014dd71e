//! Pull and merge requests, through `gh` and `glab`.

use std::time::Duration;

use serde::Deserialize;

use super::Repo;
use crate::io::lock::Lock;
use crate::io::process::Program;
use crate::model::campaign::Proposal;
use crate::model::policy::Forge;
use crate::model::problem::{Code, Next, Problem, Who};

const TIMEOUT: Duration = Duration::from_secs(120);

/// A request in either program's listing.
#[derive(Deserialize)]
struct Listed {
    #[serde(alias = "web_url")]
    url: String,
    state: Option<String>,
    #[serde(rename = "headRefOid", alias = "sha")]
    commit: Option<String>,
    #[serde(rename = "isCrossRepository", default)]
    is_from_a_fork: bool,
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
}

impl Repo {
    /// The address of the branch's open request, or of one that was made for this very commit.
    pub fn find_request(&self, proposal: &Proposal) -> Result<Option<String>, Problem> {
        let branch = &proposal.branch;
        let args = match proposal.forge {
            Forge::Github => [
                format!("--head={branch}"),
                "--state=all".into(),
                "--json=url,state,headRefOid,isCrossRepository".into(),
            ],
            Forge::Gitlab => [format!("--source-branch={branch}"), "--all".into(), "--output=json".into()],
        };
        let listed = self.call_forge(proposal, "list", &args, None)?;
        let listed: Vec<Listed> = serde_json::from_str(&listed)
            .map_err(|error| failure(proposal.forge, &format!("printed no list of requests: {error}")))?;

        let ours =
            || listed.iter().filter(|it| !it.is_from_a_fork && it.source_project_id == it.target_project_id);
        let is_open =
            |it: &&Listed| it.state.as_ref().is_none_or(|state| state.to_lowercase().starts_with("open"));
        let found = ours()
            .find(is_open)
            .or_else(|| ours().find(|it| it.commit.as_deref() == Some(proposal.commit.as_str())));
        Ok(found.map(|request| request.url.clone()))
    }

    /// Opens the request, and returns its address.
    pub fn open_request(&self, lock: &Lock, proposal: &Proposal) -> Result<Option<String>, Problem> {
        let Proposal { branch, base, request, .. } = proposal;
        let mut args = match proposal.forge {
            Forge::Github => vec![
                format!("--head={branch}"),
                format!("--base={base}"),
                format!("--body={}", request.summary),
            ],
            Forge::Gitlab => {
                vec![
                    format!("--source-branch={branch}"),
                    format!("--target-branch={base}"),
                    format!("--description={}", as_gitlab_text(&request.summary)),
                    "--yes".into(),
                ]
            }
        };
        args.push(format!("--title={}", request.title));
        args.extend(proposal.draft.then(|| "--draft".to_owned()));
        let printed = self.call_forge(proposal, "create", &args, Some(lock))?;
        Ok(printed.split_whitespace().rfind(|word| word.starts_with("http")).map(str::to_owned))
    }

    fn call_forge(
        &self,
        proposal: &Proposal,
        verb: &str,
        args: &[String],
        lock: Option<&Lock>,
    ) -> Result<String, Problem> {
        let (program, noun) = names(proposal.forge);
        let repository = format!("--repo={}", without_credentials(&proposal.repository));
        let call = Program::new(program, format!("`{program} {noun} {verb}`"), &self.root, TIMEOUT)
            .args([noun, verb, &repository])
            .args(args);
        match call.holding(lock).run() {
            Ok(output) if output.status.success() => Ok(output.stdout_text()),
            Ok(output) => Err(failure(proposal.forge, &format!("failed {}", output.error_text()))),
            Err(error) => Err(failure(proposal.forge, &error.to_string())),
        }
    }
}

/// The program, and its word for a request.
fn names(forge: Forge) -> (&'static str, &'static str) {
    match forge {
        Forge::Github => ("gh", "pr"),
        Forge::Gitlab => ("glab", "mr"),
    }
}

/// GitLab runs a line such as `/merge` as a command, and `glab` takes a lone `-` for "open an editor".
fn as_gitlab_text(summary: &str) -> String {
    let is_active = |line: &str| line.trim_start().starts_with('/') || summary == "-";
    summary
        .split_inclusive(['\n', '\r'])
        .map(|line| if is_active(line) { format!("\\{}", line.trim_start()) } else { line.to_owned() })
        .collect()
}

/// A token in a remote's address must not reach a process listing or a message.
fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

fn failure(forge: Forge, complaint: &str) -> Problem {
    let (program, _) = names(forge);
    let fix = format!(
        "Check that {program} is installed and signed in (`{program} auth status`), then run the same command again"
    );
    Problem::new(Code::ForgeFailed, format!("{program} {complaint}"), Next::advice(fix).by(Who::Person))
}
