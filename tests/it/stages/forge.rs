//! A stand-in for `gh` or `glab`, which records its calls and answers from files.

use camino::Utf8PathBuf;
use serde_json::{Value, json};

use super::delivery::Ready;
use crate::scenario::App;

pub const URL: &str = "https://forge.example/team/app/1";

/// Each with the delivery mode that uses it.
pub const FORGES: [(&str, &str); 2] = [("github-pr", "gh"), ("gitlab-mr", "glab")];

/// An answer's name is the verb of `pr`, `mr` or `repo`, or the endpoint of `api`. A missing one is a 404.
const SCRIPT: &str = r#"
    [ -z "$CLICOLOR_FORCE$GH_FORCE_TTY" ] || printf '\033[1m'
    printf '%s\0' "$@" ${GITLAB_HOST:+"GITLAB_HOST=$GITLAB_HOST"} ${GITLAB_REPO:+GITLAB_REPO} >>"$FORGE/calls"; printf '\001' >>"$FORGE/calls"
    case "$*" in *--input=-*) cat >"$FORGE/sent"; exit ;; esac
    answer="$FORGE/answer-$(printf %s "${2%%\?*}" | tr / :)"
    [ -e "$answer" ] || { echo 'HTTP 404' >&2; exit 1; }
    . "$answer""#;

pub struct Forge<'a> {
    app: &'a App,
    program: &'a str,
    folder: Utf8PathBuf,
}

impl<'a> Forge<'a> {
    /// It has no request yet, and opens one at [`URL`]. `origin` becomes its `team/app`.
    pub fn new(ready: &Ready<'a>, program: &'a str) -> Self {
        let app = ready.campaign.app;
        let forge = Self { app, program, folder: app.scratch.outside().join("forge") };
        app.scratch.shim(program, &format!("FORGE='{}'{SCRIPT}", forge.folder)).unwrap();
        let address = "https://me:token@forge.example/team/app.git";
        app.git(&["config", "remote.origin.url", address]);
        app.git(&["config", "--add", &format!("url.{}.insteadOf", ready.remote), address]);
        forge.list(&[]);
        forge.answer("create", URL);
        forge.answer("view", json!({"id": 1}));
        forge
    }

    pub fn answer(&self, name: &str, printed: impl ToString) {
        self.script(name, &format!("printf '%s\\n' {}", shlex::try_quote(&printed.to_string()).unwrap()));
    }

    pub fn script(&self, name: &str, script: &str) {
        self.app.write(self.folder.join(format!("answer-{}", name.replace('/', ":"))), script);
    }

    pub fn list(&self, requests: &[Value]) {
        self.answer("list", json!(requests));
    }

    /// A listed request from our own project against `main`. `state` is in GitHub's words.
    pub fn request(&self, state: &str, commit: &str, title: &str, summary: &str) -> Value {
        match self.program {
            "gh" => json!({
                "url": URL, "state": state, "headRefOid": commit, "baseRefName": "main", "title": title,
                "body": summary, "isCrossRepository": false, "headRepositoryOwner": {"login": "team"},
            }),
            _ => json!({
                "web_url": URL, "state": state.to_lowercase().replace("open", "opened"), "sha": commit,
                "target_branch": "main", "title": title, "description": summary,
                "source_project_id": 1, "target_project_id": 1,
            }),
        }
    }

    /// The arguments of each call that has `word` among them.
    pub fn calls(&self, word: &str) -> Vec<Vec<String>> {
        let log = std::fs::read_to_string(self.folder.join("calls")).unwrap_or_default();
        let calls = log
            .split_terminator('\u{1}')
            .map(|call| call.split_terminator('\0').map(str::to_owned).collect());
        calls.filter(|call: &Vec<String>| call.iter().any(|argument| argument == word)).collect()
    }

    /// The body of the last write through `api`.
    pub fn sent(&self) -> Value {
        serde_json::from_str(&self.app.read(self.folder.join("sent"))).unwrap()
    }
}
