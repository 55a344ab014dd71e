//! The reach of a `command` agent, and the dependencies that `prepare` has fetched for any agent.

use camino::{Utf8Path, Utf8PathBuf};

use super::{backend, paths, project_folders};
use crate::model::policy::Policy;
use crate::model::problem::Problem;
use crate::sys::files;
use crate::sys::sandbox::{Access, Reach, Sandbox};
use crate::verify::checkout::pool::{self, Pool};
use crate::workspace::Repo;

/// The tools that keep dependencies outside the project: a folder of the home, its content, and its variable.
const FETCHED: [(&str, &str, &str); 2] =
    [(".cargo", "registry", "CARGO_HOME"), ("go/pkg/mod", "cache", "GOMODCACHE")];

/// Git has no such protocol, and says so with these words.
const NO_PUSH: &str = "url.an-agent-may-not-push://";

/// What an agent is started with.
#[derive(Clone, Debug, Default)]
pub struct Confinement {
    /// `None` if policy turns it off, or under Landlock, which could not let it write its own home.
    pub sandbox: Option<Sandbox>,
    pub variables: Vec<(String, String)>,
}

/// It may write what the user may, but of the project only `writable`.
pub fn confine(repo: &Repo, policy: &Policy, writable: &[&Utf8Path]) -> Result<Confinement, Problem> {
    let settings = policy.sandbox()?;
    let Some(backend) = backend(&settings)? else { return Ok(Confinement::default()) };
    let listed = repo.git().run(&["config", "--list", "--show-origin", "-z"])?;
    let fields: Vec<_> = listed.split('\0').collect();
    let mut variables = against_pushes(fields.iter().skip(1).step_by(2).filter_map(|it| it.split_once('\n')));
    if !backend.can_deny() {
        return Ok(Confinement { sandbox: None, variables });
    }

    // Only what exists can be kept read-only.
    let (pool, globals) = (Pool::open(repo)?, global_configs());
    if !globals.iter().any(|config| config.is_file()) {
        // `git config --global` would make one. In our cache it cannot.
        variables.push(("GIT_CONFIG_GLOBAL".to_owned(), pool.missing_file().into()));
    }
    let configs =
        fields.iter().step_by(2).filter_map(|origin| Some(repo.root.join(origin.strip_prefix("file:")?)));
    let mut reach = Reach::everything();
    for path in project_folders(repo).into_iter().chain(pool::cache_folders()).chain(configs).chain(globals) {
        reach.set(path, Access::Read);
    }
    for folder in writable {
        reach.set(folder, Access::Write);
        reach.set(folder.join(".git"), Access::Read);
    }
    paths(repo, &settings.write).for_each(|path| reach.set(path, Access::Write));
    Ok(Confinement { sandbox: Some(Sandbox { backend: backend.clone(), reach }), variables })
}

/// The variables that lead a harness's agent, who has no network, to what was fetched for the worktrees.
pub fn offline(repo: &Repo, policy: &Policy) -> Result<Confinement, Problem> {
    if !policy.sandbox()?.is_on {
        return Ok(Confinement::default());
    }
    let home = Pool::open(repo)?.worktree_home();
    let filled = FETCHED.iter().filter(|(folder, content, _)| home.join(folder).join(content).is_dir());
    let variables = filled.map(|(folder, _, name)| ((*name).to_owned(), home.join(folder).into())).collect();
    Ok(Confinement { sandbox: None, variables })
}

/// Where git looks for global settings, and so for policy.
fn global_configs() -> Vec<Utf8PathBuf> {
    if let Some(named) = files::path_in("GIT_CONFIG_GLOBAL") {
        return vec![named];
    }
    let home = files::path_in("HOME");
    let folder = files::path_in("XDG_CONFIG_HOME").or_else(|| Some(home.as_ref()?.join(".config")));
    let in_folder = folder.into_iter().flat_map(|it| [it.join("git"), it.join("git/config")]);
    in_folder.chain(home.map(|it| it.join(".gitconfig"))).collect()
}

/// Settings that send a push to any of the project's remotes nowhere.
fn against_pushes<'a>(config: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<(String, String)> {
    let mut settings = Vec::new();
    for (key, url) in config.filter(|(key, url)| key.starts_with("remote.") && !url.is_empty()) {
        let rewrite = match key.rsplit('.').next() {
            Some("url") => "pushInsteadOf",
            Some("pushurl") => "insteadOf",
            _ => continue,
        };
        settings.push((format!("{NO_PUSH}.{rewrite}"), url));
    }
    git_settings(settings)
}

/// The variables that add `settings` to those that git has from our own environment.
pub fn git_settings<'a>(settings: impl IntoIterator<Item = (String, &'a str)>) -> Vec<(String, String)> {
    let mut count = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|it| it.parse().ok()).unwrap_or(0_usize);
    let mut variables = Vec::new();
    for (key, value) in settings {
        variables.push((format!("GIT_CONFIG_KEY_{count}"), key));
        variables.push((format!("GIT_CONFIG_VALUE_{count}"), value.to_owned()));
        count = count.saturating_add(1);
    }
    variables.push(("GIT_CONFIG_COUNT".to_owned(), count.to_string()));
    variables
}
