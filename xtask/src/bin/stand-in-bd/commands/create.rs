//! `bd create`

use clap::Args;

use crate::bead::{BLOCKS, Bead, PARENT_CHILD, now};
use crate::reply::{Outcome, Reply, refuse};
use crate::store::{ID_PREFIX, Store};
use crate::{metadata, rows};

#[derive(Args)]
pub struct Create {
    #[arg(value_name = "TITLE", conflicts_with = "title")]
    positional_title: Option<String>,
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    #[arg(short, long, default_value = "", allow_hyphen_values = true)]
    description: String,
    #[arg(short = 't', long = "type", default_value = "task")]
    issue_type: String,
    #[arg(short, long, default_value_t = 2)]
    priority: u8,
    #[arg(short, long, value_delimiter = ',')]
    labels: Vec<String>,
    #[arg(long)]
    id: Option<String>,
    #[arg(long)]
    parent: Option<String>,
    /// Each is `kind:id`, or an id that blocks the new bead
    #[arg(long, value_delimiter = ',')]
    deps: Vec<String>,
    #[arg(long)]
    no_inherit_labels: bool,
    #[arg(long, default_value = "{}")]
    metadata: String,
    /// Print the id alone
    #[arg(long)]
    silent: bool,
}

impl Create {
    pub fn run(self, store: &mut Store) -> Outcome {
        store.query();
        if self.description.is_empty() && !self.silent {
            eprintln!("⚠ Creating issue without description.");
        }
        let mut bead = Bead {
            id: self.choose_id(store)?,
            title: self.title.or(self.positional_title).unwrap_or_default(),
            description: self.description,
            status: "open".to_owned(),
            priority: self.priority,
            issue_type: self.issue_type,
            created_at: now(),
            metadata: metadata::parse(&self.metadata, store.dialect())?,
            labels: self.labels,
            ..Bead::default()
        };
        if let Some(id) = &self.parent {
            // Here alone a fragment will not do.
            let Some(parent) = store.get(id) else { refuse!("parent issue {id} not found") };
            bead.link(id, PARENT_CHILD);
            if !self.no_inherit_labels {
                bead.labels.extend_from_slice(&parent.labels);
            }
        }
        for edge in &self.deps {
            let (kind, id) = edge.split_once(':').unwrap_or((BLOCKS, edge));
            bead.link(&store.resolve(id)?.id, kind);
        }
        bead.labels.sort();
        bead.labels.dedup();
        bead.validate()?;

        let bead = store.put(bead)?;
        Ok(if self.silent {
            Reply::Text(format!("{}\n", bead.id))
        } else {
            Reply::Data(rows::bare(&Bead { labels: Vec::new(), ..bead.clone() }))
        })
    }

    fn choose_id(&self, store: &Store) -> Outcome<String> {
        match (&self.id, &self.parent) {
            (Some(_), Some(_)) => refuse!("cannot specify both --id and --parent flags"),
            (Some(id), None) if !id.starts_with(ID_PREFIX) => {
                refuse!("prefix mismatch: database uses '{ID_PREFIX}' but ID '{id}' doesn't match")
            }
            (Some(id), None) if store.dialect().is_strict() && store.get(id).is_some() => {
                refuse!("issue {id} already exists")
            }
            (Some(id), None) => Ok(id.clone()),
            (None, Some(parent)) => Ok(next_id(store, &format!("{parent}."), 1)),
            // Ids of one length, so that none is a fragment of another.
            (None, None) => Ok(next_id(store, &format!("{ID_PREFIX}x"), 10_000)),
        }
    }
}

/// `stem` and the number after the highest that follows it so far.
fn next_id(store: &Store, stem: &str, first: u64) -> String {
    let taken = store.all().filter_map(|bead| bead.id.strip_prefix(stem)?.parse::<u64>().ok());
    format!("{stem}{}", taken.max().map_or(first, |highest| highest + 1))
}
