//! `bd update`

use anyhow::anyhow;
use clap::Args;
use jiff::Timestamp;
use serde_json::{Map, Value};
use xtask::Dialect;

use super::edit_each;
use crate::bead::{Bead, PARENT_CHILD};
use crate::metadata;
use crate::reply::{Outcome, Reply, refuse};
use crate::store::Store;

#[derive(Args)]
pub struct Update {
    ids: Vec<String>,
    #[command(flatten)]
    changes: Changes,
}

#[derive(Args, Default, PartialEq)]
struct Changes {
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    #[arg(short, long, allow_hyphen_values = true)]
    description: Option<String>,
    #[arg(long, allow_hyphen_values = true)]
    append_notes: Option<String>,
    #[arg(short = 't', long = "type")]
    issue_type: Option<String>,
    #[arg(short, long)]
    status: Option<String>,
    #[arg(short, long)]
    priority: Option<u8>,
    #[arg(long)]
    claim: bool,
    /// Close a bead that `close` would refuse
    #[arg(long)]
    force: bool,
    /// A date such as 2030-01-31, or nothing to clear it
    #[arg(long)]
    defer: Option<String>,
    /// An exact id, or nothing to remove the parent
    #[arg(long)]
    parent: Option<String>,
    #[arg(long)]
    metadata: Option<String>,
    #[arg(long)]
    set_metadata: Vec<String>,
    #[arg(long)]
    unset_metadata: Vec<String>,
}

impl Update {
    pub fn run(mut self, store: &mut Store) -> Outcome {
        if self.changes.force && !store.dialect().is_strict() {
            return Err(anyhow!("unknown flag: --force").into());
        }
        if self.ids.is_empty() {
            match store.project.last_touched() {
                Some(id) if !store.dialect().is_strict() => self.ids.push(id),
                _ => refuse!("no issue ID provided"),
            }
        }
        if self.changes == Changes::default() {
            return Ok(Reply::Text("No updates specified\n".to_owned()));
        }
        edit_each(store, &self.ids, |store, bead| self.changes.apply(store, bead))
    }
}

impl Changes {
    fn apply(&self, store: &mut Store, bead: &mut Bead) -> Outcome<()> {
        let dialect = store.dialect();
        if dialect.is_strict() && !self.force && self.status.as_deref() == Some("closed") {
            store.check_closable(bead)?;
        }
        store.check_updatable(bead)?;
        bead.priority = self.priority.unwrap_or(bead.priority);
        self.edit_text(bead);
        self.edit_status(bead, dialect)?;
        self.edit_metadata(bead, dialect)?;
        bead.validate()?;

        let Some(parent) = &self.parent else {
            return Ok(());
        };
        if !dialect.is_transactional() {
            store.put(bead.clone())?;
        }
        if let Some(old) = bead.parent().map(str::to_owned) {
            bead.unlink(&old);
        }
        if !parent.is_empty() {
            store.get(parent).ok_or_else(|| anyhow!("parent {parent} not found"))?;
            bead.link(parent, PARENT_CHILD);
        }
        Ok(())
    }

    fn edit_text(&self, bead: &mut Bead) {
        for (field, change) in [
            (&mut bead.title, &self.title),
            (&mut bead.description, &self.description),
            (&mut bead.issue_type, &self.issue_type),
        ] {
            if let Some(text) = change {
                field.clone_from(text);
            }
        }
        if let Some(notes) = &self.append_notes {
            if !bead.notes.is_empty() {
                bead.notes.push('\n');
            }
            bead.notes += notes;
        }
    }

    fn edit_status(&self, bead: &mut Bead, dialect: Dialect) -> Outcome<()> {
        match self.defer.as_deref() {
            None => {}
            Some("") => bead.defer_until = None,
            Some(date) => {
                let Ok(until) = format!("{date}T00:00:00Z").parse::<Timestamp>() else {
                    refuse!("invalid --defer format {date:?}");
                };
                bead.defer_until = Some(until.to_string());
                if dialect.defers_by_date() && until > Timestamp::now() {
                    bead.set_status("deferred");
                }
            }
        }
        if let Some(status) = self.status.as_deref().or(self.claim.then_some("in_progress")) {
            bead.set_status(status);
        }
        Ok(())
    }

    fn edit_metadata(&self, bead: &mut Bead, dialect: Dialect) -> Outcome<()> {
        let edits_keys = !(self.set_metadata.is_empty() && self.unset_metadata.is_empty());
        let merged = match &self.metadata {
            Some(_) if edits_keys => {
                refuse!("cannot combine --metadata with --set-metadata or --unset-metadata")
            }
            Some(json) => as_object(metadata::parse(json, dialect)?, "new")?,
            None if edits_keys => Map::new(),
            None => return Ok(()),
        };
        let mut object = as_object(bead.metadata.take(), "existing")?;
        object.extend(merged);
        for pair in &self.set_metadata {
            let (key, text) = metadata::split_pair(pair, dialect)?;
            object.insert(key.to_owned(), metadata::coerce(text));
        }
        for key in &self.unset_metadata {
            metadata::validate_key(key, dialect)?;
            object.remove(key);
        }
        bead.metadata = object.into();
        Ok(())
    }
}

fn as_object(metadata: Value, which: &str) -> Outcome<Map<String, Value>> {
    match metadata {
        Value::Object(object) => Ok(object),
        Value::Null => Ok(Map::new()),
        _ => refuse!("{which} metadata is not a JSON object"),
    }
}
