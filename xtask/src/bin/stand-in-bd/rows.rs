//! The shapes in which commands print a bead.

use serde_json::{Value, json};
use xtask::Dialect;

use crate::bead::{BLOCKS, Bead};
use crate::store::Store;

/// As writes print it: no edges and no parent.
pub fn bare(bead: &Bead) -> Value {
    json!(Bead { dependencies: Vec::new(), ..bead.clone() })
}

/// As it appears inside another bead's row.
pub fn related(bead: &Bead, kind: &str) -> Value {
    let mut row = bare(bead);
    row["dependency_type"] = kind.into();
    row
}

/// With raw edges, and counts that cover `blocks` alone.
pub fn exported(store: &Store, bead: &Bead) -> Value {
    let blocked = store.dependents(&bead.id).filter(|&(_, kind)| kind == BLOCKS);
    let mut row = json!(bead);
    add_counts(&mut row, bead.targets(BLOCKS).count(), blocked.count());
    row
}

pub fn listed(store: &Store, bead: &Bead) -> Value {
    with_parent(exported(store, bead), bead)
}

/// With the rows of its neighbours, and counts that cover every kind of edge.
pub fn shown(store: &Store, bead: &Bead, with_dependents: bool) -> Value {
    let dependencies: Vec<_> = (bead.dependencies.iter())
        .filter_map(|edge| Some(related(store.get(&edge.depends_on_id)?, &edge.kind)))
        .collect();
    let dependents: Vec<_> =
        store.dependents(&bead.id).map(|(dependent, kind)| related(dependent, kind)).collect();

    let mut row = with_parent(bare(bead), bead);
    if store.dialect().hides_dependents() {
        add_counts(&mut row, dependencies.len(), dependents.len());
    }
    if !dependencies.is_empty() {
        row["dependencies"] = dependencies.into();
    }
    if with_dependents && !dependents.is_empty() {
        row["dependents"] = dependents.into();
    }
    // Callers must ignore this field, so only its type matters.
    if store.dialect() == Dialect::V1_3 {
        row["revision"] = "1".into();
    }
    row
}

fn with_parent(mut row: Value, bead: &Bead) -> Value {
    if let Some(parent) = bead.parent() {
        row["parent"] = parent.into();
    }
    row
}

fn add_counts(row: &mut Value, dependencies: usize, dependents: usize) {
    row["dependency_count"] = dependencies.into();
    row["dependent_count"] = dependents.into();
    row["comment_count"] = 0.into();
}
