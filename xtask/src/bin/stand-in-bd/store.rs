//! The beads of one project, under its lock.

use std::collections::BTreeMap;
use std::fs::{self, File};

use anyhow::{Context, Result, bail};
use xtask::Dialect;
use xtask::stand_in::{LOCK_FILE, STORE_FILE};

use crate::bead::{BLOCKS, Bead, PARENT_CHILD, now};
use crate::pace::Pace;
use crate::project::Project;

pub const ID_PREFIX: &str = "app-";

/// An update is logged with the bead as it was, in a column of this size.
const MAX_LOGGED_BYTES: usize = 65_535;

pub struct Store {
    pub project: Project,
    beads: BTreeMap<String, Bead>,
    // Dropped before the lock.
    pace: Option<Pace>,
    _lock: File,
}

impl Store {
    pub fn open(project: &Project) -> Result<Self> {
        let lock = File::open(project.folder.join(LOCK_FILE)).context("no beads database found")?;
        if project.dialect.has_gate_lock() {
            // Like `bd`, carry on in a folder that cannot be written.
            let _ = File::options()
                .append(true)
                .create(true)
                .open(project.folder.with_file_name(".beads.gate.lock"));
        }
        lock.lock()?;
        let beads = serde_json::from_slice(&fs::read(project.folder.join(STORE_FILE))?)?;
        Ok(Self { project: project.clone(), beads, pace: Pace::start(&project.folder)?, _lock: lock })
    }

    /// Takes the time of one query, if the store is slowed.
    pub fn query(&self) {
        self.pace.iter().for_each(Pace::query);
    }

    pub fn dialect(&self) -> Dialect {
        self.project.dialect
    }

    pub fn all(&self) -> impl Iterator<Item = &Bead> {
        self.beads.values()
    }

    pub fn get(&self, id: &str) -> Option<&Bead> {
        self.beads.get(id)
    }

    /// The bead with this id or, failing that, the only one whose id holds this fragment.
    pub fn resolve(&self, fragment: &str) -> Result<&Bead> {
        let part = fragment.strip_prefix(ID_PREFIX).unwrap_or(fragment);
        if let Some(bead) = self.get(fragment).or_else(|| self.get(&format!("{ID_PREFIX}{part}"))) {
            return Ok(bead);
        }
        let fits = |bead: &&Bead| {
            let rest = bead.id.strip_prefix(ID_PREFIX).unwrap_or(&bead.id);
            if self.dialect().is_strict() { rest.starts_with(part) } else { rest.contains(part) }
        };
        match self.all().filter(fits).collect::<Vec<_>>()[..] {
            [] => bail!("no issue found matching {fragment:?}"),
            [bead] => Ok(bead),
            ref several => bail!("ambiguous ID {fragment:?} matches {} issues", several.len()),
        }
    }

    /// The beads that have an edge to `id`, each with the kind of that edge.
    pub fn dependents(&self, id: &str) -> impl Iterator<Item = (&Bead, &str)> {
        self.all().filter_map(move |bead| Some((bead, bead.edge_to(id)?.kind.as_str())))
    }

    pub fn children(&self, id: &str) -> impl Iterator<Item = &Bead> {
        self.dependents(id).filter(|&(_, kind)| kind == PARENT_CHILD).map(|(child, _)| child)
    }

    /// Fails with the reason why `bead` should stay open, if there is one.
    pub fn check_closable(&self, bead: &Bead) -> Result<()> {
        let id = &bead.id;
        let open_children = self.children(id).filter(|child| !child.is_closed()).count();
        if (bead.issue_type == "epic" || self.dialect().is_strict()) && open_children > 0 {
            bail!("cannot close {id}: {open_children} open child issue(s)");
        }
        let mut blockers = bead.targets(BLOCKS).filter_map(|blocker| self.get(blocker));
        if let Some(blocker) = blockers.find(|blocker| !blocker.is_closed()) {
            bail!("cannot close {id}: blocked by open issues [{}]", blocker.id);
        }
        Ok(())
    }

    pub fn check_updatable(&self, bead: &Bead) -> Result<()> {
        if self.dialect().limits_bead_size() && serde_json::to_vec(bead)?.len() > MAX_LOGGED_BYTES {
            bail!("failed to record event: data too long for column 'old_value'");
        }
        Ok(())
    }

    /// Closes the epic at the top of `id`'s family, if all below it is closed.
    pub fn close_finished_epic(&mut self, id: &str) -> Result<()> {
        let family = std::iter::successors(self.get(id), |bead| self.get(bead.parent()?));
        let Some(top) = family.take(self.beads.len()).last() else { return Ok(()) };
        if top.issue_type == "epic" && !top.is_closed() && self.is_all_closed_below(&top.id) {
            let mut top = top.clone();
            top.set_status("closed");
            top.close_reason = Some("all steps complete".to_owned());
            self.put(top)?;
        }
        Ok(())
    }

    fn is_all_closed_below(&self, id: &str) -> bool {
        self.children(id).all(|child| child.is_closed() && self.is_all_closed_below(&child.id))
    }

    pub fn put(&mut self, mut bead: Bead) -> Result<&Bead> {
        bead.updated_at = now();
        let id = bead.id.clone();
        self.beads.insert(id.clone(), bead);
        self.save()?;
        self.project.touch(&id);
        Ok(&self.beads[&id])
    }

    pub fn remove(&mut self, id: &str) -> Result<()> {
        self.beads.remove(id);
        self.beads.values_mut().for_each(|bead| bead.unlink(id));
        self.save()
    }

    /// By way of a rename, since tests kill `bd` at any moment.
    fn save(&self) -> Result<()> {
        let file = self.project.folder.join(STORE_FILE);
        let draft = file.with_extension("new");
        fs::write(&draft, serde_json::to_vec(&self.beads)?)?;
        Ok(fs::rename(draft, file)?)
    }
}
