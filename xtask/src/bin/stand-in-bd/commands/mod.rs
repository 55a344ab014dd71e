//! The part of `bd`'s command line that the product and its tests use. Any other flag is
//! refused, even one that some real release has.

mod create;
mod dep;
mod list;
mod show;
mod update;

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use clap::Subcommand;
use serde_json::{Value, json};

use crate::bead::{BLOCKS, Bead};
use crate::project::Project;
use crate::reply::{Failure, Outcome, Reply};
use crate::rows;
use crate::store::Store;

#[derive(Subcommand)]
pub enum Command {
    Create(create::Create),
    List(list::List),
    Show(show::Show),
    Update(update::Update),
    #[command(subcommand)]
    Dep(dep::Dep),
    Close {
        #[arg(required = true)]
        ids: Vec<String>,
        #[arg(short, long, default_value = "Closed")]
        reason: String,
        #[arg(short, long)]
        force: bool,
    },
    Defer {
        #[arg(required = true)]
        ids: Vec<String>,
    },
    #[command(alias = "undefer")]
    Reopen {
        #[arg(required = true)]
        ids: Vec<String>,
    },
    Delete {
        id: String,
        #[arg(short, long, required = true)]
        force: bool,
    },
    Export {
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
    Ready,
    Doctor,
    #[command(subcommand)]
    Hooks(Hooks),
    #[command(subcommand)]
    Config(Config),
    Version,
}

#[derive(Subcommand)]
pub enum Config {
    Get { key: String },
    Set { key: String, value: String },
}

#[derive(Subcommand)]
pub enum Hooks {
    Run { hook: String },
}

impl Command {
    pub fn run(self, project: &Project) -> Outcome {
        let store = || Store::open(project);
        match self {
            Self::Create(create) => create.run(&mut Store::open(&project.routed()?)?),
            Self::List(list) => list.run(&Store::open(&project.routed()?)?, project),
            Self::Show(show) => show.run(&store()?),
            Self::Update(update) => update.run(&mut store()?),
            Self::Dep(dep) => dep.run(&mut store()?),
            Self::Close { ids, reason, force } => close(&mut store()?, &ids, &reason, force),
            Self::Defer { ids } => edit_each(&mut store()?, &ids, |_, bead| {
                bead.set_status("deferred");
                Ok(())
            }),
            Self::Reopen { ids } => edit_each(&mut store()?, &ids, |_, bead| {
                bead.set_status("open");
                bead.defer_until = None;
                Ok(())
            }),
            Self::Delete { id, force: _ } => {
                let mut store = store()?;
                let id = store.resolve(&id)?.id.clone();
                store.remove(&id)?;
                Ok(Reply::Data(json!({ "deleted": id })))
            }
            Self::Export { output: None } => Ok(Reply::Text(export(&store()?))),
            Self::Export { output: Some(file) } => {
                fs::write(file, export(&store()?)).context("failed to write the export")?;
                Ok(Reply::Text(String::new()))
            }
            Self::Ready => Ok(ready(&store()?)),
            Self::Doctor if project.dialect.is_embedded() => {
                eprintln!("Note: 'bd doctor' is not yet supported in embedded mode.");
                Ok(Reply::Text(String::new()))
            }
            Self::Doctor => Ok(Reply::Text(format!("{} issues\n", store()?.all().count()))),
            Self::Hooks(Hooks::Run { hook: _ }) => Ok(Reply::Text(String::new())),
            Self::Config(Config::Get { key }) => {
                let value = key.split_once('.').and_then(|(section, key)| project.text(section, key));
                Ok(Reply::Text(value.unwrap_or_else(|| format!("{key} (not set)")) + "\n"))
            }
            Self::Config(Config::Set { key, value }) => {
                project.configure(&key, &value)?;
                Ok(Reply::Text(format!("Set {key} = {value}\n")))
            }
            Self::Version => Ok(Reply::Data(json!({ "version": project.dialect.version() }))),
        }
    }
}

fn close(store: &mut Store, ids: &[String], reason: &str, force: bool) -> Outcome {
    let reply = edit_each(store, ids, |store, bead| {
        if !force {
            store.check_closable(bead)?;
        }
        bead.set_status("closed");
        bead.close_reason = Some(reason.to_owned());
        Ok(())
    })?;
    if store.dialect().closes_finished_epics() {
        ids.iter().try_for_each(|id| store.close_finished_epic(id))?;
    }
    Ok(reply)
}

fn ready(store: &Store) -> Reply {
    store.query();
    let is_blocked =
        |bead: &Bead| bead.targets(BLOCKS).filter_map(|id| store.get(id)).any(|it| !it.is_closed());
    let ready = store.all().filter(|bead| bead.status == "open" && !is_blocked(bead));
    Reply::Data(ready.map(|bead| rows::listed(store, bead)).collect())
}

/// Edits and saves each bead. In 0.62, one success makes up for any plain failures.
fn edit_each(
    store: &mut Store,
    ids: &[String],
    edit: impl Fn(&mut Store, &mut Bead) -> Outcome<()>,
) -> Outcome {
    let is_strict = store.dialect().is_strict();
    let mut edit_one = |id: &str| -> Outcome<Value> {
        store.query();
        let mut bead = store.resolve(id)?.clone();
        edit(store, &mut bead)?;
        Ok(rows::bare(store.put(bead)?))
    };
    let (mut edited, mut complaints) = (Vec::new(), Vec::new());
    for id in ids {
        match edit_one(id) {
            Ok(row) => edited.push(row),
            Err(Failure::Plain(complaint)) => complaints.push(complaint),
            Err(refusal) => return Err(refusal),
        }
    }
    if edited.is_empty() || is_strict && !complaints.is_empty() {
        return Err(Failure::Plain(complaints.join("\n")));
    }
    complaints.iter().for_each(|complaint| eprintln!("{complaint}"));
    Ok(Reply::Data(edited.into()))
}

fn export(store: &Store) -> String {
    store.query();
    let mut records: Vec<_> = store.all().map(|bead| rows::exported(store, bead)).collect();
    if store.dialect().marks_export_records() {
        records.iter_mut().for_each(|record| record["_type"] = "issue".into());
        // Something for a reader to pass over.
        records.push(json!({ "_type": "memory", "key": "tone", "value": "Keep replies short" }));
    }
    records.iter().map(|record| format!("{record}\n")).collect()
}
