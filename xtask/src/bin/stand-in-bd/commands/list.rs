//! `bd list`

use std::cmp::Reverse;

use clap::Args;
use serde_json::Value;
use xtask::Dialect;

use crate::bead::{Bead, PARENT_CHILD, validate_status};
use crate::project::Project;
use crate::reply::{Outcome, Reply};
use crate::store::Store;
use crate::{metadata, rows};

const DEFAULT_LIMIT: usize = 50;

#[derive(Args)]
pub struct List {
    #[arg(long)]
    all: bool,
    /// 0 for no limit
    #[arg(short = 'n', long)]
    limit: Option<usize>,
    #[arg(long)]
    include_gates: bool,
    #[arg(long)]
    include_infra: bool,
    /// No effect: nothing here makes a template
    #[arg(long)]
    include_templates: bool,
    /// No effect: nothing here draws a tree
    #[arg(long)]
    flat: bool,
    #[arg(short, long)]
    status: Option<String>,
    #[arg(short = 't', long = "type")]
    issue_type: Option<String>,
    #[arg(long, value_delimiter = ',')]
    id: Vec<String>,
    #[arg(long)]
    parent: Option<String>,
    #[arg(long)]
    metadata_field: Vec<String>,
    #[arg(long)]
    has_metadata_key: Option<String>,
}

impl List {
    /// `store` is where routing led, and `here` is the project that the call came from.
    pub fn run(self, store: &Store, here: &Project) -> Outcome {
        store.query();
        let dialect = store.dialect();
        self.status.as_deref().map_or(Ok(()), validate_status)?;
        let fields = self.metadata_field.iter().map(|pair| metadata::split_pair(pair, dialect));
        let fields = fields.collect::<Outcome<Vec<_>>>()?;
        let label = here.directory_label();

        let mut beads: Vec<_> = store
            .all()
            .filter(|bead| !self.hides(bead) && self.selects(bead, dialect))
            .filter(|bead| fields.iter().all(|(key, text)| has_field(bead, key, text, dialect)))
            .filter(|bead| label.iter().all(|label| bead.labels.contains(label)))
            .collect();
        beads.sort_by_key(|bead| (bead.priority, Reverse(&bead.created_at)));
        match self.limit {
            Some(0) => {}
            Some(limit) => beads.truncate(limit),
            None if self.all => {}
            None => beads.truncate(DEFAULT_LIMIT),
        }
        Ok(Reply::Data(beads.into_iter().map(|bead| rows::listed(store, bead)).collect()))
    }

    /// Whether `bead` is of a kind that appears only on request.
    fn hides(&self, bead: &Bead) -> bool {
        let by_status = matches!(bead.status.as_str(), "closed" | "pinned") && !self.all;
        let by_type = match bead.issue_type.as_str() {
            "gate" => !self.include_gates,
            "message" => !self.include_infra,
            _ => false,
        };
        (by_status && self.status.is_none()) || (by_type && self.issue_type.is_none())
    }

    fn selects(&self, bead: &Bead, dialect: Dialect) -> bool {
        self.status.iter().all(|status| *status == bead.status)
            && self.issue_type.iter().all(|issue_type| *issue_type == bead.issue_type)
            && (self.id.is_empty() || self.id.contains(&bead.id))
            && self.parent.iter().all(|parent| is_under(bead, parent))
            && self.has_metadata_key.iter().all(|key| field(bead, key, dialect).is_some())
    }
}

/// A bead with no edge to any parent goes by its id.
fn is_under(bead: &Bead, parent: &str) -> bool {
    match bead.parent() {
        Some(_) => bead.targets(PARENT_CHILD).any(|id| id == parent),
        None => bead.id.starts_with(&format!("{parent}.")),
    }
}

fn has_field(bead: &Bead, key: &str, text: &str, dialect: Dialect) -> bool {
    field(bead, key, dialect).is_some_and(|value| match value {
        Value::String(string) => string == text,
        literal => text.parse::<Value>().is_ok_and(|parsed| parsed == *literal),
    })
}

fn field<'a>(bead: &'a Bead, key: &str, dialect: Dialect) -> Option<&'a Value> {
    if dialect.filters_dotted_keys() {
        bead.metadata.get(key)
    } else {
        key.split('.').try_fold(&bead.metadata, |value, step| value.get(step))
    }
}
