//! Real git, for the scenes that need it.

use assert_cmd::Command;
use pipeline_transition::model::policy::SECTION;

use super::Lab;

pub const REMOTE: &str = ".git/origin.git";

/// Commands in this process see the user's own git settings, so these overrule the ones that would matter.
pub(super) const SETTINGS: &str = "\
[user]
\tname = Test
\temail = test@example.com
[core]
\thooksPath = /dev/null
\tfsmonitor = false
\tautocrlf = false
[maintenance]
\tauto = false
[merge]
\tverifySignatures = false
[push]
\tgpgSign = false
";

impl Lab {
    /// Makes the folder a true repository, with a commit on `main`.
    pub fn start_git(&self) {
        self.git(&["init", "--template="]);
        self.write(".git/config", &(self.read(".git/config") + SETTINGS));
        self.commit(".", "code.txt", "The base.\n");
    }

    /// For commands in this process and for the binary alike.
    pub fn set_policy(&self, name: &str, value: &str) {
        let key = format!("{SECTION}.{name}");
        self.git(&["config", &key, value]);
        self.policy.borrow_mut().push((key, value.to_owned()));
    }

    /// An `origin` that has `main`. It is inside `.git`, where snapshots see its branches and `git status` does not.
    pub fn add_remote(&self) {
        self.git(&["init", "--bare", "--template=", REMOTE]);
        self.git(&["remote", "add", "origin", self.root.join(REMOTE).as_str()]);
        self.git(&["push", "origin", "main"]);
    }

    pub fn commit(&self, checkout: &str, file: &str, text: &str) {
        self.write(format!("{checkout}/{file}"), text);
        self.git(&["-C", checkout, "add", file]);
        self.git(&["-C", checkout, "commit", "--allow-empty", "--message=Work"]);
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        git.current_dir(&self.root).args(args).assert().success();
    }
}
