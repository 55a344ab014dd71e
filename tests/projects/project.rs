//! The way that each project goes: a broken commit is refused, and a good one ships.

use std::os::unix::fs::MetadataExt;

use camino::Utf8Path;
use pipeline_transition::verify::toolchain::propose;
use pipeline_transition::workspace::Repo;

use crate::registry::Registry;
use crate::scenario::{App, Caller, Campaign, PRP, Reply};

pub struct Project {
    pub app: App,
    pub registry: Registry,
    /// What the tools need to run here.
    pub variables: Vec<(&'static str, String)>,
}

pub struct Change<'a> {
    pub file: &'a str,
    pub broken: &'a str,
    /// What the tools say of `broken`.
    pub complaint: &'a str,
    pub good: &'a str,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let app = App::new();
        files.iter().for_each(|(path, content)| app.write(path, content));
        app.policy("delivery", "local");
        Self { app, registry: Registry::start(), variables: Vec::new() }
    }

    pub fn put_on_path(&mut self, folder: &Utf8Path) {
        self.variables
            .push(("PATH", format!("{}:{folder}:{}", self.app.scratch.bin(), self.app.sh("echo $PATH"))));
    }

    /// Writes a file of the user's home.
    pub fn configure(&self, path: &str, content: &str) {
        self.app.write(self.app.scratch.home().join(path), content);
    }

    pub fn session(&self, id: &str) -> Caller<'_> {
        self.variables.iter().fold(self.app.session(id), |caller, (name, value)| caller.env(name, value))
    }

    pub fn person(&self) -> Caller<'_> {
        self.variables.iter().fold(self.app.person(), |caller, (name, value)| caller.env(name, value))
    }

    /// Runs the user's own `install` in their checkout, and commits the project.
    pub fn install(&self, install: &str) {
        self.session("user")
            .follow(&format!("set -e; {install}; git add -- . ':!working'; git commit -qm Project"));
    }

    /// Commits what `script` changes in the user's checkout, and runs the verifier on that.
    #[track_caller]
    fn trial(&self, script: &str) -> Reply {
        self.install(script);
        self.person().run("setup --try")
    }

    #[track_caller]
    pub fn passes_after(&self, script: &str) {
        let reply = self.trial(script);
        assert_eq!(reply.exit, 0, "{reply}");
    }

    #[track_caller]
    pub fn fails_after(&self, script: &str, complaint: &str) {
        self.trial(script).says("evidence-failed", complaint);
    }

    pub fn register_proposal(&self) {
        let proposal = propose(&Repo::discover(self.app.root()).unwrap()).unwrap();
        self.app.policy("verifier.test", &proposal.verifier);
        self.app.policy("prepare", &proposal.prepare.unwrap_or_default());
    }

    /// A campaign at `implement`.
    pub fn start(&self) -> Campaign<'_> {
        let campaign = self.app.at("create-prp");
        self.app.write(campaign.artifact("prp.md"), PRP);
        self.app.person().ok(&campaign.line("approve --stage create-prp"));
        let moved = self.session("consumer").ok(&campaign.advance("create-prp"));
        assert_eq!(moved.codes_in("warnings"), [""; 0], "{moved}");
        campaign
    }

    pub fn commit(&self, campaign: &Campaign<'_>, file: &str, content: &str) {
        self.app.write(campaign.workdir().join(file), content);
        self.app.git(&["-C", campaign.workdir().as_str(), "commit", "-qm", "Work", file]);
    }

    pub fn leave_implement(&self, campaign: &Campaign<'_>) -> Reply {
        self.session("builder").run(&campaign.advance("implement"))
    }

    /// `built` is a pattern for a file that the first run builds, and that the second must not build again.
    pub fn refuses_and_then_ships(&self, campaign: &Campaign<'_>, change: &Change<'_>, built: &str) {
        self.commit(campaign, change.file, change.broken);
        let refusal = self.leave_implement(campaign);
        assert_eq!(refusal.codes(), ["evidence-failed"], "{refusal}");
        assert_eq!(
            refusal.says("evidence-failed", change.complaint).problem("evidence-failed")["who"],
            "agent"
        );
        let first = self.changed_at(built);
        assert!(!self.registry.take_downloads().is_empty());

        self.commit(campaign, change.file, change.good);
        self.session("builder").ok(&format!("{} --dry-run", campaign.advance("implement")));
        assert_eq!((self.changed_at(built), self.registry.take_downloads()), (first, Vec::new()));
        self.session("builder").ok(&campaign.advance("implement"));
        // The move prepares the worktree, if that is still to do.
        self.registry.take_downloads();

        // An agent that has no network can run the same tests in its worktree, and what they leave there is of no value.
        let verifier = self.app.git(&["config", "pipeline-transition.verifier.test"]);
        let as_run_does = "fetched=$(echo ~/.cache/*/*/worktree-home); rm -rf ~/.cargo/registry ~/go
            export CARGO_HOME=$fetched/.cargo GOMODCACHE=$fetched/go/pkg/mod";
        self.session("builder").follow(&format!("{as_run_does}; cd {} && {verifier}", campaign.workdir()));
        assert_eq!(self.registry.take_downloads(), [""; 0]);
        assert_eq!(campaign.only_copies(), [""; 0]);

        campaign.finish("review");
        campaign.finish("deliver");
        assert_eq!(self.app.git(&["show", &format!("main:{}", change.file)]), change.good);
        assert!(!campaign.workdir().exists());
    }

    fn changed_at(&self, built: &str) -> (i64, i64) {
        let pattern = format!("{}/.cache/pipeline-transition/*/0/repo/{built}", self.app.scratch.home());
        let found: Vec<_> = glob::glob(&pattern).unwrap().map(Result::unwrap).collect();
        assert_eq!(found.len(), 1, "{pattern}: {found:?}");
        let file = found[0].metadata().unwrap();
        (file.ctime(), file.ctime_nsec())
    }
}
