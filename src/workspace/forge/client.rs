//! Running `gh` or `glab` for the projects behind one remote.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::project::{Project, Route};
use crate::model::policy;
use crate::model::policy::Forge;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::sys::lock::Lock;
use crate::sys::process::Program;
use crate::text::{redact_urls, shorten};
use crate::workspace::Repo;

const TIMEOUT: Duration = Duration::from_secs(120);

const ENVIRONMENT: [(&str, Option<&str>); 5] = [
    // Either of these would colour the JSON.
    ("CLICOLOR_FORCE", None),
    ("GH_FORCE_TTY", None),
    ("NO_COLOR", Some("1")),
    // Its notice would take the place of the cause in an error.
    ("GLAB_CHECK_UPDATE", Some("false")),
    // It would choose the host for `glab api`.
    ("GITLAB_REPO", None),
];

pub struct Client<'a> {
    repo: &'a Repo,
    forge: Forge,
    remote: &'a str,
    /// The target project's address. Given none, the program would choose a remote itself.
    address: String,
    /// `None` if the remote's address is not one that we can read.
    pub route: Option<Route>,
}

impl<'a> Client<'a> {
    pub fn new(repo: &'a Repo, forge: Forge, remote: &'a str) -> Result<Self, Problem> {
        let route = Route::resolve(repo.git(), forge, remote)?;
        let address = match &route {
            Some(route) => route.target.to_string(),
            None => {
                let unknown = || policy::invalid("remote", "one of this repository's remotes", remote);
                redact_urls(&repo.git().remote_url(remote)?.ok_or_else(unknown)?)
            }
        };
        Ok(Self { repo, forge, remote, address, route })
    }

    pub fn fork_route(&self) -> Option<&Route> {
        self.route.as_ref().filter(|route| route.is_from_fork())
    }

    pub fn known_route(&self) -> Result<&Route, Problem> {
        self.route.as_ref().ok_or_else(|| {
            let fix = format!("Give it the project's address with `git remote set-url {} URL`", self.remote);
            let message = format!("the remote {} has no address on a forge", self.remote);
            Problem::new(Code::ForgeFailed, message, Next::advice(fix).by(Who::Person))
        })
    }

    /// `gh pr VERB` or `glab mr VERB`, on the target project.
    pub fn request_command(
        &self,
        verb: &str,
        args: &[String],
        lock: Option<&Lock>,
    ) -> Result<String, Problem> {
        let noun = match self.forge {
            Forge::Github => "pr",
            Forge::Gitlab => "mr",
        };
        let target = format!("--repo={}", self.address);
        self.run(self.program(&[noun, verb]).args([target]).args(args).holding(lock))
    }

    pub fn view_project(&self, project: &Project) -> Result<String, Problem> {
        self.run(self.program(&["repo", "view"]).args([&project.to_string(), "--output=json"]))
    }

    pub fn api(&self, endpoint: &str, flags: &[&str]) -> Result<String, Problem> {
        self.run(self.api_program(endpoint)?.args(flags))
    }

    pub fn get<T: DeserializeOwned>(&self, endpoint: &str) -> Result<T, Problem> {
        self.parse(&self.api(endpoint, &[])?)
    }

    /// Both programs ask for 100 items to a page. They print each page as a JSON value, or join lists into one.
    pub fn pages<T: DeserializeOwned>(&self, endpoint: &str, flags: &[&str]) -> Result<Vec<T>, Problem> {
        let printed = self.api(endpoint, &[&["--paginate"], flags].concat())?;
        let pages = serde_json::Deserializer::from_str(&printed).into_iter();
        pages.collect::<Result<_, _>>().map_err(|error| self.unreadable(&error))
    }

    /// Every item of a list that comes in pages.
    pub fn items<T: DeserializeOwned>(&self, endpoint: &str) -> Result<Vec<T>, Problem> {
        Ok(self.pages::<Vec<T>>(endpoint, &[])?.into_iter().flatten().collect())
    }

    /// The body goes by stdin, since `glab` reads a field such as `[wip]` as a list.
    pub fn send(&self, method: &str, endpoint: &str, body: &Value) -> Result<(), Problem> {
        let flags = [&format!("--method={method}"), "--header=Content-Type: application/json", "--input=-"];
        self.run(self.api_program(endpoint)?.args(flags).input(body.to_string())).map(drop)
    }

    pub fn parse<T: DeserializeOwned>(&self, printed: &str) -> Result<T, Problem> {
        serde_json::from_str(printed).map_err(|error| self.unreadable(&error))
    }

    /// The number at the end of a request's address. The rest comes from the remote, so that no
    /// stored address can send the user's token to another host.
    pub fn number(&self, url: &str) -> Result<u64, Problem> {
        url.rsplit('/').next().and_then(|last| last.parse().ok()).ok_or_else(|| self.not_ours(url))
    }

    /// Refuses if the remote has changed, so that the number now belongs to another request.
    pub fn check_same(&self, url: &str, found: &str) -> Result<(), Problem> {
        if url.eq_ignore_ascii_case(found) { Ok(()) } else { Err(self.not_ours(url)) }
    }

    pub fn not_ours(&self, url: &str) -> Problem {
        let message = format!("{} is not a request of the project behind {}", shorten(url, 200), self.remote);
        let fix = Next::advice("Point the remote at that project again, or give the feedback with -m");
        Problem::new(Code::ForgeFailed, message, fix.by(Who::Person))
    }

    fn api_program(&self, endpoint: &str) -> Result<Program<'a>, Problem> {
        let target = &self.known_route()?.target;
        let program = self.program(&["api"]).args([endpoint]);
        // `glab` keeps its settings by host and port, but `--hostname` takes no port.
        if self.forge == Forge::Gitlab && target.host != target.host_name() {
            return Ok(program.env("GITLAB_HOST", Some(&target.host)));
        }
        Ok(program.args([format!("--hostname={}", target.host_name())]))
    }

    fn program(&self, command: &[&str]) -> Program<'a> {
        let label = format!("`{} {}`", self.name(), command.join(" "));
        let program = Program::new(self.name(), label, &self.repo.root, TIMEOUT).args(command);
        ENVIRONMENT.into_iter().fold(program, |program, (name, value)| program.env(name, value))
    }

    fn run(&self, program: Program<'_>) -> Result<String, Problem> {
        match program.run() {
            Ok(output) if output.status.success() => Ok(output.stdout_text()),
            Ok(output) => Err(self.failure(&format!("failed {}", output.error_text()))),
            Err(error) => Err(self.failure(&error.to_string())),
        }
    }

    fn name(&self) -> &'static str {
        match self.forge {
            Forge::Github => "gh",
            Forge::Gitlab => "glab",
        }
    }

    pub fn failure(&self, cause: &str) -> Problem {
        let name = self.name();
        let fix = format!(
            "Check that {name} is installed and signed in (`{name} auth status`), then run the same command again"
        );
        Problem::new(Code::ForgeFailed, format!("{name} {cause}"), Next::advice(fix).by(Who::Person))
    }

    fn unreadable(&self, error: &serde_json::Error) -> Problem {
        let name = self.name();
        let message = format!("expected JSON from {name}: {}", shorten(&error.to_string(), 200));
        let fix = format!("Install a current {name}, then run the same command again");
        Problem::new(Code::ForgeFailed, message, Next::advice(fix).by(Who::Person))
    }
}
