//! The verifier tests the commit and nothing else, and nothing that we start outlives us.

mod agents;
mod caches;
mod checkout;
mod only_copies;
mod prepare;
mod processes;
mod proposals;
mod sandbox;
mod secrets;
mod submodules;
mod variables;

use pipeline_transition::sys::process::keeper;
use pipeline_transition::verify::checkout::pool::set_cache_folder;
use pipeline_transition::workspace::Repo;

use crate::scenario::{App, BINARY, Caller, Campaign, Reply};

/// For calls into the library, which need no tracker.
fn open(app: &App) -> Repo {
    keeper::set_binary(BINARY);
    set_cache_folder(env!("CARGO_TARGET_TMPDIR"));
    Repo::discover(app.root()).unwrap()
}

/// A campaign at `implement`, with some work, on a base that has `files`.
fn building<'a>(app: &'a App, files: &[(&str, &str)]) -> Campaign<'a> {
    for (path, content) in files {
        app.write(path, content);
        app.git(&["add", "--force", path]);
    }
    app.git(&["commit", "--allow-empty", "-qm", "The base"]);
    let campaign = app.at("implement");
    campaign.commit("work.txt");
    campaign
}

impl Campaign<'_> {
    fn builder(&self) -> Caller<'_> {
        self.app.session("builder")
    }

    /// Runs the verifier, and stays at `implement`.
    fn verify_as(&self, caller: &Caller<'_>) -> Reply {
        caller.run(&format!("{} --dry-run", self.advance("implement")))
    }

    #[track_caller]
    fn passes(&self, verifier: &str) {
        self.app.policy("verifier.test", verifier);
        let reply = self.verify_as(&self.builder());
        assert_eq!(reply.exit, 0, "{reply}");
    }

    #[track_caller]
    fn fails(&self, verifier: &str, code: &str, who: &str) -> Reply {
        self.app.policy("verifier.test", verifier);
        let reply = self.verify_as(&self.builder());
        let codes = Vec::from_iter(reply.codes().into_iter().filter(|code| *code != "base-failing"));
        assert_eq!(codes, [code], "{reply}");
        assert_eq!(reply.problem(code)["who"], who, "{reply}");
        reply
    }
}
