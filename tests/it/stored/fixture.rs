//! All that a release has stored in one repository, as one file that depends on no machine.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xtask::Rig;

use crate::lab::{Lab, mirror};
use crate::memory::Store;
use crate::scenario::{App, Campaign};

pub const PARENT: &str = "app-1";
pub const CAMPAIGN: &str = "app-1.1";

#[derive(Serialize, Deserialize)]
pub struct Fixture {
    pub beads: Vec<Value>,
    files: BTreeMap<String, String>,
    /// The lines of a `git fast-import` stream, which gives the same commit ids again.
    history: Vec<String>,
    has_worktree: bool,
    delivery: String,
}

impl Fixture {
    /// `name` is such as `format-1/review`.
    pub fn path(name: &str) -> Utf8PathBuf {
        format!("{}/tests/it/stored/{name}.json", env!("CARGO_MANIFEST_DIR")).into()
    }

    pub fn read(name: &str) -> Self {
        serde_json::from_slice(&std::fs::read(Self::path(name)).unwrap()).unwrap()
    }

    pub fn of(campaign: &Campaign<'_>) -> Self {
        let app = campaign.app;
        let beads = mirror::pull(app).into_values().map(|bead| {
            let parent = bead.parent_id().map(|id| json!({"type": "parent-child", "depends_on_id": id}));
            json!({
                "id": bead.id, "title": bead.title, "description": bead.description, "issue_type": bead.kind,
                "status": bead.status.to_string(), "priority": bead.priority,
                "metadata": bead.metadata.entries(), "dependencies": Vec::from_iter(parent),
            })
        });
        let files = app.sh(
            "find . -type f | cut -c3- | grep -E '^(working|manifests|.git/pipeline-transition/(copies|producers))/'",
        );
        Self {
            beads: beads.collect(),
            files: files.lines().map(|path| (path.to_owned(), app.read(path))).collect(),
            history: app.git(&["fast-export", "--branches"]).lines().map(str::to_owned).collect(),
            has_worktree: campaign.workdir().exists(),
            delivery: app.git(&["config", "pipeline-transition.delivery"]),
        }
    }

    /// A repository with the real `bd`, as the release left it. It has an `origin` with its `main`.
    pub fn install(&self) -> App {
        let mut app = App::furnished(Rig::shared().scratch().unwrap());
        app.epic = PARENT.to_owned();
        app.write(".git/history", self.history.join("\n") + "\n");
        app.sh(
            "rm -r working; git fast-import --quiet --force <.git/history; git reset -q; git checkout -q .
                git clone -q --bare --single-branch . ../origin.git; git remote add origin ../origin.git",
        );
        if self.has_worktree {
            app.sh(&format!(
                "echo /.worktrees/ >>.git/info/exclude; git worktree add -q .worktrees/{CAMPAIGN} campaign/{CAMPAIGN}"
            ));
        }
        self.files.iter().for_each(|(path, text)| app.write(path, text));
        app.policy("delivery", &self.delivery);
        mirror::push(&app, &Store::new(), &self.store());
        app
    }

    /// The files and the beads, with no git.
    pub fn install_in_memory(&self, lab: &Lab) {
        self.files.iter().for_each(|(path, text)| lab.write(path, text));
        lab.tracker.restore(self.store());
    }

    pub fn store(&self) -> Store {
        self.beads.iter().map(mirror::bead).map(|bead| (bead.id.clone(), bead)).collect()
    }
}
