//! The user's `pre-commit` and `commit-msg` hooks judge the change, as they would the user's own commit.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use camino::Utf8PathBuf;

use super::checkout::CleanCheckout;
use super::rules::{Subject, prepare_failed};
use super::sandbox::Runner;
use crate::git::Commit;
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::policy::{Policy, SECTION};
use crate::model::problem::{Code, Next, Problem, Who};
use crate::sys::files;
use crate::sys::process::Failure;
use crate::text::secrets::is_secret_name;
use crate::text::shell::quote;
use crate::text::{json, some_of};
use crate::workspace::Repo;

const PRE_COMMIT: &str = "pre-commit";
const COMMIT_MSG: &str = "commit-msg";

/// What hook managers read from the checkout. They get the base's, so that the branch does not choose its judge.
pub const HOOK_CONFIGS: [&str; 6] =
    ["lefthook", ".lefthook", ".config/lefthook", ".pre-commit-config", ".husky/", ".lintstagedrc"];

/// Lefthook's hook says this, and then passes.
const NO_LEFTHOOK: &str = r#"echo "Can't find lefthook in PATH""#;

/// Hooks ask which branch they are on, and may keep commits off the base.
const BRANCH: &str = "refs/heads/campaign/commit";

/// Git's own sections, whose settings concern the user's checkout or hold their credentials. The rest may be a hook's.
const OWN_SECTIONS: [&str; 15] = [
    "core",
    "extensions",
    "index",
    "remote",
    "branch",
    "submodule",
    "http",
    "credential",
    "url",
    "include",
    "includeif",
    "filter",
    "lfs",
    "sendemail",
    SECTION,
];

pub struct CommitHooks<'a> {
    repo: &'a Repo,
    policy: &'a Policy,
    folder: Utf8PathBuf,
}

/// What `pre-commit` made of a branch's `tip`.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Rewrite {
    pub tip: Commit,
    pub tree: String,
}

impl Rewrite {
    pub fn last(repo: &Repo, id: &BeadId) -> Option<Self> {
        files::read_note(&repo.campaign_state(id).join("rewrite.json"))
    }
}

impl<'a> CommitHooks<'a> {
    /// `None` if there is none to run.
    pub fn of(repo: &'a Repo, policy: &'a Policy) -> Result<Option<Self>, Problem> {
        if !policy.commit_hooks()? {
            return Ok(None);
        }
        let mut folder = Utf8PathBuf::from(repo.git().run(&[
            "rev-parse",
            "--path-format=absolute",
            "--git-path",
            "hooks",
        ])?);
        // `bd init` copies husky's hooks to a folder of its own, from which they no longer find their scripts.
        if folder.ends_with(".beads/hooks")
            && folder.join("h").exists()
            && repo.root.join(".husky/_/h").exists()
        {
            folder = repo.root.join(".husky/_");
        }
        let hooks = Self { repo, policy, folder };
        Ok((hooks.has(PRE_COMMIT) || hooks.has(COMMIT_MSG)).then_some(hooks))
    }

    /// Judges the change from `fork` to `tip`, and its message. Call it without the lock.
    pub fn judge(&self, id: &BeadId, fork: &Commit, tip: &Commit, message: &str) -> Result<(), Problem> {
        let git = self.repo.git();
        let changed = git.changed(fork, tip)?;
        let (configs, others): (Vec<_>, Vec<_>) =
            changed.iter().partition(|it| HOOK_CONFIGS.iter().any(|start| it.path.starts_with(start)));
        let bases = Vec::from_iter(configs.iter().map(|it| (it.path.as_str(), it.old.clone())));
        let staged = git.scratch_commit(&git.with_files(&git.tree(tip)?, &bases)?, &[fork])?;

        let judged = self.in_checkout(&staged, |checkout| {
            let refusal = self.run(checkout, PRE_COMMIT, fork, message)?;
            let rewritten = checkout.store_rewritten_files(&staged)?;
            Ok((refusal, rewritten, self.run(checkout, COMMIT_MSG, fork, message)?))
        })?;
        let (refusal, mut rewritten, message_refusal) = match judged {
            Ok(judged) => judged,
            Err(failure) => {
                return Err(prepare_failed(&failure, self.in_checkout(fork, |_| Ok(()))?.is_ok()));
            }
        };

        // A commit would leave out what a formatter did to other files.
        rewritten.retain(|file| others.iter().any(|it| it.path == file.path));
        if !rewritten.is_empty() {
            let versions = Vec::from_iter(rewritten.iter().map(|it| (it.path.as_str(), it.new.clone())));
            let rewrite = Rewrite { tip: tip.clone(), tree: git.with_files(&git.tree(tip)?, &versions)? };
            files::write_unsynced(&self.repo.campaign_state(id).join("rewrite.json"), &json(&rewrite)).ok();
            return Err(rewrote(
                &rewrite,
                &Vec::from_iter(rewritten.iter().map(|it| it.path.as_str())),
                refusal.as_ref(),
            ));
        }
        if let Some(failure) = refusal {
            self.try_on(fork)?;
            let said = failure.message(Subject::CommitHook(PRE_COMMIT), " on the whole change");
            return Err(Problem::new(
                Code::CommitRefused,
                said,
                Next::advice("Fix what it reports").then_commit(),
            ));
        }
        self.note_or_refuse_message(id, message, message_refusal)
    }

    /// Whether `commit-msg` has still to see `message`, which may have been changed since the code was judged.
    pub fn must_see(&self, id: &BeadId, message: &str) -> bool {
        let passed =
            fs::read_to_string(self.repo.campaign_state(id).join("passed-message")).unwrap_or_default();
        self.has(COMMIT_MSG) && passed != Digest::of(message).to_string()
    }

    /// Call it without the lock.
    pub fn judge_message(&self, id: &BeadId, parent: &Commit, message: &str) -> Result<(), Problem> {
        let refusal = self.run_with_nothing_staged(COMMIT_MSG, parent, message)?;
        self.note_or_refuse_message(id, message, refusal)
    }

    /// Whether the hooks can run at all: on `commit`, with nothing staged.
    pub fn try_on(&self, commit: &Commit) -> Result<(), Problem> {
        if let Some(failure) = self.run_with_nothing_staged(PRE_COMMIT, commit, "")? {
            return Err(cannot_run(PRE_COMMIT, &failure));
        }
        match self.run_with_nothing_staged(COMMIT_MSG, commit, "Try the hooks\n")? {
            Some(failure) if failure.is_missing_command() => Err(cannot_run(COMMIT_MSG, &failure)),
            _ => Ok(()),
        }
    }

    fn note_or_refuse_message(
        &self,
        id: &BeadId,
        message: &str,
        refusal: Option<Failure>,
    ) -> Result<(), Problem> {
        let Some(failure) = refusal else {
            let file = self.repo.campaign_state(id).join("passed-message");
            return files::write_unsynced(&file, &Digest::of(message).to_string())
                .map_err(|error| Problem::io("write", &file, &error));
        };
        if failure.is_missing_command() {
            return Err(cannot_run(COMMIT_MSG, &failure));
        }
        let title = message.lines().next().unwrap_or_default();
        let said = failure.message(Subject::CommitHook(COMMIT_MSG), &format!(" on the message \"{title}\""));
        let fix = format!(
            "Write a title that it takes, a blank line and a summary to {}, or give `deliver` a --title and a --summary. \
             If it wants a sign-off, only the user can give that: git config {SECTION}.signoff true",
            self.repo.root.join(id.request_file())
        );
        Err(Problem::new(Code::RequestInvalid, said, Next::advice(fix)))
    }

    /// Whether git would run the hook, and it has more in it than what `bd` put there.
    fn has(&self, name: &str) -> bool {
        let file = self.folder.join(name);
        if !file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0) {
            return false;
        }
        let is_code = |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
        self.without_hidden_failures(name).is_none_or(|script| script.lines().any(is_code))
    }

    /// The hook's text without what would hide a failure, as `bd`'s part does by coming last. `None` if it has no such thing.
    fn without_hidden_failures(&self, name: &str) -> Option<String> {
        let (whole, mut is_bds) = (fs::read_to_string(self.folder.join(name)).ok()?, false);
        let is_users = |line: &&str| {
            let is_marker = line.contains("BEADS INTEGRATION");
            is_bds = if is_marker { line.contains("BEGIN") } else { is_bds };
            !is_marker && !is_bds && !line.starts_with("exec bd hooks run")
        };
        let users: String = whole.split_inclusive('\n').filter(is_users).collect();
        let users = users.replace(NO_LEFTHOOK, &format!("{NO_LEFTHOOK}; exit 127"));
        (users != whole).then_some(users)
    }

    fn run_with_nothing_staged(
        &self,
        name: &str,
        commit: &Commit,
        message: &str,
    ) -> Result<Option<Failure>, Problem> {
        if !self.has(name) {
            return Ok(None);
        }
        let ran = self.in_checkout(commit, |checkout| self.run(checkout, name, commit, message))?;
        ran.map_err(|failure| prepare_failed(&failure, false))
    }

    /// A failure is that of `prepare`, which is tried twice, since a registry may fail once.
    fn in_checkout<T>(
        &self,
        commit: &Commit,
        work: impl Fn(&CleanCheckout<'_>) -> Result<T, Problem>,
    ) -> Result<Result<T, Failure>, Problem> {
        let runner = Runner::new(self.repo, self.policy)?;
        let first = CleanCheckout::with(&runner, commit, &work)?;
        if first.is_ok() { Ok(first) } else { CleanCheckout::with(&runner, commit, &work) }
    }

    /// Runs the hook with all that the checkout has beyond `parent` staged. `None` if it passes.
    fn run(
        &self,
        checkout: &CleanCheckout<'_>,
        name: &str,
        parent: &Commit,
        message: &str,
    ) -> Result<Option<Failure>, Problem> {
        if !self.has(name) {
            return Ok(None);
        }
        // A hook may be a link to a script anywhere, and husky's run scripts in the folder above them.
        let mut readable = vec![self.folder.clone(), self.folder.join(name)];
        if self.folder.ends_with(".husky/_") {
            readable.push(files::folder_of(&self.folder).to_owned());
        }

        let mut script = format!(
            "set -e\nfor step in 'update-ref {BRANCH} {}' 'symbolic-ref HEAD {BRANCH}'; do git -c core.hooksPath=/dev/null $step; done\n",
            parent.as_str()
        );
        for setting in self.repo.git().settings(".")? {
            let (section, last) = (setting.key.split('.').next(), setting.key.rsplit('.').next());
            if !OWN_SECTIONS.contains(&section.unwrap_or_default()) && !last.is_some_and(is_secret_name) {
                script += &format!("git config --add -- {} {}\n", quote(&setting.key), quote(&setting.value));
            }
        }
        // A hook manager may call `bd` too, which needs the tracker and judges nothing.
        script += "mkdir -p .git/bin; echo 'exit 0' >.git/bin/bd; chmod +x .git/bin/bd\n";
        script += "PATH=$PWD/.git/bin:$PWD/.venv/bin:$PWD/node_modules/.bin:$PATH\n";
        script += &format!("printf %s {} >.git/COMMIT_EDITMSG\n", quote(message));
        let arguments = if name == COMMIT_MSG { ".git/COMMIT_EDITMSG" } else { "" };
        script += &match self.without_hidden_failures(name) {
            Some(hook) => {
                let shell = hook.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or("sh");
                format!(
                    "exec {shell} -c {} {} {arguments}",
                    quote(&hook),
                    quote(self.folder.join(name).as_str())
                )
            }
            None => format!(
                "exec git -c core.hooksPath={} hook run {name} -- {arguments}",
                quote(self.folder.as_str())
            ),
        };
        Ok(checkout.run(Subject::CommitHook(name), &script, &readable)?.err())
    }
}

fn rewrote(Rewrite { tip, tree }: &Rewrite, paths: &[&str], refusal: Option<&Failure>) -> Problem {
    let mut message = format!("{} rewrites {}", Subject::CommitHook(PRE_COMMIT), some_of(paths));
    message.extend(refusal.map(|failure| failure.message(", and", "")));
    let fix = format!(
        "Take its changes in the worktree with `git diff --binary {} {tree} | git apply`",
        tip.short()
    );
    Problem::new(Code::CommitRewritten, message, Next::advice(fix).then_commit())
}

fn cannot_run(name: &str, failure: &Failure) -> Problem {
    let message = failure.message(Subject::CommitHook(name), " in a clean checkout, whatever the change");
    let fix = format!(
        "Have `prepare` install what it needs, or name that in {SECTION}.sandbox.read; `setup --try` tests it. \
         To do without the hooks: git config {SECTION}.commit-hooks false"
    );
    Problem::new(Code::HookFailed, message, Next::advice(fix).by(Who::Person))
}
