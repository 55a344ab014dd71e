//! `bd show`

use anyhow::anyhow;
use clap::Args;

use crate::bead::PARENT_CHILD;
use crate::reply::{Outcome, Reply, refuse};
use crate::rows;
use crate::store::Store;

#[derive(Args)]
pub struct Show {
    ids: Vec<String>,
    #[arg(long)]
    id: Vec<String>,
    #[arg(long)]
    children: bool,
    #[arg(long)]
    include_dependents: bool,
}

impl Show {
    pub fn run(self, store: &Store) -> Outcome {
        let hides_dependents = store.dialect().hides_dependents();
        if self.include_dependents && !hides_dependents {
            return Err(anyhow!("unknown flag: --include-dependents").into());
        }
        let ids = [self.ids, self.id].concat();
        if ids.iter().all(String::is_empty) {
            refuse!("at least one issue ID is required");
        }
        let fetch = |id: &String| {
            let queries = if self.children { 3 } else { 1 };
            (0..queries).for_each(|_| store.query());
            store.resolve(id).inspect_err(|error| eprintln!("Error fetching {id}: {error}")).ok()
        };
        let beads: Vec<_> = ids.iter().filter_map(fetch).collect();

        if self.children {
            let children = |id| -> Vec<_> {
                store.children(id).map(|child| rows::related(child, PARENT_CHILD)).collect()
            };
            return Ok(Reply::Data(beads.iter().map(|bead| (&bead.id, children(&bead.id))).collect()));
        }
        let Some(first) = beads.first() else {
            refuse!("no issues found matching the provided IDs");
        };
        store.project.touch(&first.id);
        let with_dependents = self.include_dependents || !hides_dependents;
        Ok(Reply::Data(beads.iter().map(|bead| rows::shown(store, bead, with_dependents)).collect()))
    }
}
