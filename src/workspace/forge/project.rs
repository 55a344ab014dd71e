//! Which projects on the forge a git remote stands for.

use std::fmt;
use std::time::Duration;

use crate::git::{Git, Setting};
use crate::model::policy::Forge;
use crate::model::problem::Problem;
use crate::sys::process::Program;

const SSH_TIMEOUT: Duration = Duration::from_secs(20);

/// The names under which the two public forges take SSH on port 443.
const SSH_HOSTS: [(&str, &str); 2] = [("ssh.github.com", "github.com"), ("altssh.gitlab.com", "gitlab.com")];

/// A project's address without credentials, which must not reach a process listing or a message.
#[derive(Clone, Debug)]
pub struct Project {
    scheme: &'static str,
    /// With the port, if a web address has one.
    pub host: String,
    /// Such as `team/app`.
    pub path: String,
}

/// Where a request goes from and to. The two differ if the branch is pushed to a fork.
pub struct Route {
    pub source: Project,
    pub target: Project,
}

impl Route {
    /// `None` if the remote's address is not on a forge, such as a local path.
    pub fn resolve(git: Git<'_>, forge: Forge, remote: &str) -> Result<Option<Self>, Problem> {
        let Some(fetched) = fetched_from(git, remote)? else { return Ok(None) };
        let urls = git.run(&["remote", "get-url", "--push", "--all", "--", remote])?;
        let pushed = urls.lines().filter_map(|url| Project::parse(git, url));
        // Any further push addresses are mirrors.
        let nearest = pushed.min_by_key(|project| (!project.is(&fetched), project.host != fetched.host));
        let source = nearest.unwrap_or_else(|| fetched.clone());
        let mut targets = chosen_default(git, forge)?.into_iter().chain([fetched]);
        let target = targets.find(|target| target.host == source.host).unwrap_or_else(|| source.clone());
        Ok(Some(Self { source, target }))
    }

    pub fn is_from_fork(&self) -> bool {
        !self.source.is(&self.target)
    }
}

/// The remote's first address after `insteadOf`, or as written if that leads off the forge.
fn fetched_from(git: Git<'_>, remote: &str) -> Result<Option<Project>, Problem> {
    let Some(written) = git.ask(&["config", "--get-all", &format!("remote.{remote}.url")])? else {
        return Ok(None);
    };
    let rewritten = git.run(&["remote", "get-url", "--", remote])?;
    Ok(rewritten.lines().chain(written.lines()).find_map(|url| Project::parse(git, url)))
}

/// The project that `gh repo set-default`, or `glab`'s own prompt, has recorded on some remote.
fn chosen_default(git: Git<'_>, forge: Forge) -> Result<Option<Project>, Problem> {
    let keys = match forge {
        Forge::Github => r"^remote\..*\.gh-resolved$",
        Forge::Gitlab => r"^remote\..*\.glab-resolved(-base)?$",
    };
    for Setting { key, value, .. } in git.settings(keys)? {
        let Some((remote, _)) = key["remote.".len()..].rsplit_once('.') else { continue };
        let Some(project) = fetched_from(git, remote)? else { continue };
        let path = value.strip_prefix("base:").unwrap_or(&value);
        if value == "base" {
            return Ok(Some(project));
        } else if path.contains('/') && is_plain(path, '/') {
            return Ok(Some(Project { path: path.to_owned(), ..project }));
        }
    }
    Ok(None)
}

impl Project {
    /// Reads `scheme://[user@]host[:port]/path` and `[user@]host:path`.
    fn parse(git: Git<'_>, url: &str) -> Option<Self> {
        let (scheme, (authority, path)) = match url.split_once("://") {
            Some((scheme, rest)) => (scheme, rest.split_once('/')?),
            None => ("ssh", url.split_once(':').filter(|(authority, _)| !authority.contains('/'))?),
        };
        let host = authority.rsplit('@').next()?;
        let path = path.trim_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path);
        if !is_plain(host, ':') || !is_plain(path, '/') {
            return None;
        }
        let without_port = host.split(':').next()?;
        let (scheme, host) = match scheme {
            "http" => ("http", host.to_owned()),
            "https" => ("https", host.to_owned()),
            "git" => ("https", without_port.to_owned()),
            "ssh" | "git+ssh" | "ssh+git" => ("https", behind_ssh_alias(git, without_port)),
            _ => return None,
        };
        let host = host.to_lowercase();
        let host = SSH_HOSTS.iter().find(|(ssh, _)| *ssh == host).map_or(host.as_str(), |(_, web)| web);
        Some(Self { scheme, host: host.trim_start_matches("www.").to_owned(), path: path.to_owned() })
    }

    /// The host without its port.
    pub fn host_name(&self) -> &str {
        self.host.split(':').next().unwrap_or_default()
    }

    pub fn owner(&self) -> &str {
        self.path.split('/').next().unwrap_or_default()
    }

    fn is(&self, other: &Self) -> bool {
        self.host == other.host && self.path.eq_ignore_ascii_case(&other.path)
    }
}

impl fmt::Display for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}/{}", self.scheme, self.host, self.path)
    }
}

/// Whether `name` is one that a forge allows, and so safe in an API path.
fn is_plain(name: &str, separator: char) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    name.split(separator).all(|part| !matches!(part, "" | "..") && part.chars().all(is_allowed))
}

/// `ssh -G` prints the settings for a host, and connects to nothing. Like `gh`, we do without if it fails.
fn behind_ssh_alias(git: Git<'_>, host: &str) -> String {
    let ssh = Program::new("ssh", "`ssh -G`".to_owned(), git.folder(), SSH_TIMEOUT).args(["-G", "--", host]);
    let settings = ssh.run().map(|output| output.stdout_text()).unwrap_or_default();
    settings.lines().find_map(|line| line.strip_prefix("hostname ")).unwrap_or(host).to_owned()
}
