//! `bd dep`

use std::collections::HashSet;

use clap::Subcommand;
use serde_json::json;

use crate::bead::{BLOCKS, Bead, PARENT_CHILD};
use crate::reply::{Failure, Outcome, Reply, refuse};
use crate::store::Store;

#[derive(Subcommand)]
pub enum Dep {
    Add {
        from: String,
        to: String,
        #[arg(short = 't', long = "type", default_value = BLOCKS)]
        kind: String,
    },
    #[command(alias = "rm")]
    Remove { from: String, to: String },
}

impl Dep {
    pub fn run(self, store: &mut Store) -> Outcome {
        store.query();
        let (Self::Add { from, to, .. } | Self::Remove { from, to }) = &self;
        let resolve = |id| store.resolve(id).map_err(|error| Failure::Refused(error.to_string()));
        let (mut bead, target) = (resolve(from)?.clone(), resolve(to)?);

        let mut reply = json!({ "issue_id": bead.id, "depends_on_id": target.id });
        if let Self::Add { kind, .. } = &self {
            check_edge(store, &bead, target, kind)?;
            bead.unlink(&target.id);
            bead.link(&target.id, kind);
            reply["status"] = "added".into();
            reply["type"] = kind.as_str().into();
        } else {
            bead.unlink(&target.id);
            reply["status"] = "removed".into();
        }
        store.put(bead)?;
        Ok(Reply::Data(reply))
    }
}

fn check_edge(store: &Store, bead: &Bead, target: &Bead, kind: &str) -> Outcome<()> {
    if kind == BLOCKS {
        check_blocker(store, bead, target)?;
    }
    match bead.edge_to(&target.id) {
        Some(edge) if edge.kind != kind => {
            refuse!("dependency {} -> {} already exists with type {:?}", bead.id, target.id, edge.kind)
        }
        _ => Ok(()),
    }
}

fn check_blocker(store: &Store, bead: &Bead, blocker: &Bead) -> Outcome<()> {
    let (id, other) = (&bead.id, &blocker.id);
    let by_family = store.dialect().vets_blockers_by_family();
    // This goes by the id alone, which stays when a bead moves to another parent.
    if id.starts_with(&format!("{other}.")) {
        refuse!("cannot add dependency: {id} is already a child of {other}");
    }
    if !by_family && (bead.issue_type == "epic") != (blocker.issue_type == "epic") {
        refuse!("tasks can only block other tasks, and epics other epics");
    }
    if by_family && leads_to(store, id, other, &[PARENT_CHILD]) {
        refuse!("{id} cannot be blocked by its ancestor {other}");
    }
    if by_family && leads_to(store, other, id, &[PARENT_CHILD]) {
        refuse!("{id} cannot be blocked by its descendant {other}");
    }
    let waiting: &[&str] = if by_family { &[BLOCKS, PARENT_CHILD] } else { &[BLOCKS] };
    if id == other || leads_to(store, other, id, waiting) {
        refuse!("adding dependency would create a cycle");
    }
    Ok(())
}

/// Whether one or more edges of these kinds lead from `start` to `goal`.
fn leads_to(store: &Store, start: &str, goal: &str, kinds: &[&str]) -> bool {
    let (mut reached, mut pending) = (HashSet::new(), vec![start]);
    while let Some(id) = pending.pop() {
        let Some(bead) = store.get(id) else { continue };
        pending.extend(kinds.iter().flat_map(|kind| bead.targets(kind)).filter(|next| reached.insert(*next)));
    }
    reached.contains(goal)
}
