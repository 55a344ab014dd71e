//! `bd dep`

use clap::Subcommand;
use serde_json::json;

use crate::bead::{BLOCKS, Bead};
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
    if let Some(edge) = bead.edge_to(&target.id)
        && edge.kind != kind
    {
        refuse!("dependency {} -> {} already exists with type {:?}", bead.id, target.id, edge.kind);
    }
    if kind == BLOCKS && (bead.issue_type == "epic") != (target.issue_type == "epic") {
        refuse!("tasks can only block other tasks, and epics other epics");
    }
    if kind == BLOCKS && waits_for(store, target, &bead.id) {
        refuse!("adding dependency would create a cycle");
    }
    Ok(())
}

fn waits_for(store: &Store, bead: &Bead, id: &str) -> bool {
    let mut blockers = bead.targets(BLOCKS).filter_map(|blocker| store.get(blocker));
    bead.id == id || blockers.any(|blocker| waits_for(store, blocker, id))
}
