//! A tracker in memory. It tells no more than `bd` does, so that no rule leans on what `bd` leaves out.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use pipeline_transition::model::brief::BriefPath;
use pipeline_transition::model::campaign::{
    Bead, BeadStatus, Change, DEFAULT_PRIORITY, EPIC, Metadata, NewCampaign, Relative, keys,
};
use pipeline_transition::model::id::BeadId;
use pipeline_transition::model::problem::{Code, Next, Problem};
use pipeline_transition::sys::lock::Lock;
use pipeline_transition::workspace::tracker::{Beads, Tracker};

/// Beads as they are stored: each names its parent, and none its children.
pub type Store = BTreeMap<BeadId, Bead>;

/// A handle. Its clones share the same beads.
#[derive(Clone, Default)]
pub struct Memory {
    store: Arc<Mutex<Store>>,
    before_update: Option<Hook>,
}

/// Gets the bead as its writer knows it.
type Hook = Arc<dyn Fn(&Bead, &Change) + Send + Sync>;

impl Memory {
    /// Another handle, whose updates wait for `hook`.
    pub fn before_each_update(&self, hook: impl Fn(&Bead, &Change) + Send + Sync + 'static) -> Self {
        Self { store: self.store.clone(), before_update: Some(Arc::new(hook)) }
    }

    /// Creates an open bead by hand. It is numbered as `bd` would: `app-1`, or `app-1.1` under that.
    pub fn add(&self, title: &str, kind: &str, parent: Option<&BeadId>) -> BeadId {
        let mut store = self.beads();
        let prefix = parent.map_or_else(|| "app-".to_owned(), |parent| format!("{parent}."));
        let mut ids = (1..).map(|number| format!("{prefix}{number}").parse::<BeadId>().unwrap());
        let id = ids.find(|id| !store.contains_key(id)).unwrap();
        let bead = Bead {
            id: id.clone(),
            title: title.to_owned(),
            description: String::new(),
            kind: kind.to_owned(),
            status: BeadStatus::Open,
            priority: DEFAULT_PRIORITY,
            created_at: format!("{:08}", store.len()),
            parent: parent.cloned().map(Relative::open),
            children: Vec::new(),
            blockers: Vec::new(),
            depends_on: Vec::new(),
            remote: None,
            metadata: Metadata::default(),
        };
        store.insert(id.clone(), bead);
        id
    }

    /// Changes a bead by hand.
    pub fn edit(&self, id: &BeadId, edit: impl FnOnce(&mut Bead)) {
        edit(self.beads().get_mut(id).unwrap());
    }

    pub fn store(&self) -> Store {
        self.beads().clone()
    }

    pub fn restore(&self, store: Store) {
        *self.beads() = store;
    }

    fn beads(&self) -> MutexGuard<'_, Store> {
        self.store.lock().unwrap()
    }

    fn listed(&self, is_wanted: impl Fn(&Bead) -> bool) -> Vec<Bead> {
        self.beads().values().filter(|bead| is_wanted(bead)).cloned().collect()
    }

    fn with_children(&self, mut bead: Bead) -> Bead {
        let store = self.beads();
        let children = store.values().filter(|other| other.parent_id() == Some(&bead.id));
        bead.children =
            children.map(|child| Relative { id: child.id.clone(), closed: child.is_closed() }).collect();
        bead
    }

    fn with_relatives(&self, mut bead: Bead) -> Bead {
        for relative in bead.parent.iter_mut().chain(&mut bead.blockers) {
            relative.closed = self.beads().get(&relative.id).is_some_and(Bead::is_closed);
        }
        self.with_children(bead)
    }

    fn require(&self, id: &BeadId) -> Result<(), Problem> {
        let absent = || Problem::new(Code::BdFailed, format!("no issue {id}"), Next::REPEAT);
        self.beads().contains_key(id).then_some(()).ok_or_else(absent)
    }
}

impl Tracker for Memory {
    fn show(&self, ids: &[&BeadId]) -> Beads {
        let found: Vec<Bead> = ids.iter().filter_map(|id| self.beads().get(id).cloned()).collect();
        Ok(found.into_iter().map(|bead| self.with_relatives(bead)).collect())
    }

    fn linked(&self, brief: &BriefPath) -> Beads {
        Ok(self.listed(|bead| bead.metadata.text(keys::POINTER).as_deref() == Some(brief.as_str())))
    }

    fn every_campaign(&self) -> Beads {
        Ok(self.listed(Bead::is_campaign).into_iter().map(|bead| self.with_relatives(bead)).collect())
    }

    fn linked_campaigns(&self) -> Beads {
        let linked = self.listed(|bead| {
            bead.metadata.text(keys::POINTER).is_some() || bead.is_campaign() && !bead.is_closed()
        });
        let mut linked: Vec<Bead> = linked.into_iter().map(|bead| self.with_relatives(bead)).collect();
        linked.iter_mut().for_each(|bead| bead.children.retain(|child| !child.closed));
        Ok(linked)
    }

    fn unclosed(&self) -> Beads {
        Ok(self.listed(|bead| !bead.is_closed()))
    }

    fn create(&self, _: &Lock, campaign: &NewCampaign) -> Result<BeadId, Problem> {
        campaign.parent.iter().try_for_each(|parent| self.require(parent))?;
        let id = self.add(&campaign.title, EPIC, campaign.parent.as_ref());
        self.edit(&id, |bead| {
            bead.description.clone_from(&campaign.description);
            bead.metadata = campaign.metadata.clone();
        });
        Ok(id)
    }

    fn update(&self, _: &Lock, bead: &Bead, change: &Change) -> Result<(), Problem> {
        self.before_update.iter().for_each(|hook| hook(bead, change));
        change.parent.iter().chain([&bead.id]).try_for_each(|id| self.require(id))?;
        self.edit(&bead.id, |bead| bead.apply(change));
        Ok(())
    }

    fn add_blocker(&self, _: &Lock, id: &BeadId, blocker: &BeadId) -> Result<(), Problem> {
        [id, blocker].into_iter().try_for_each(|id| self.require(id))?;
        self.edit(id, |bead| {
            if !bead.depends_on.contains(blocker) {
                bead.depends_on.push(blocker.clone());
                bead.blockers.push(Relative::open(blocker.clone()));
            }
        });
        Ok(())
    }

    fn close(&self, _: &Lock, ids: &[&BeadId]) -> Result<(), Problem> {
        for id in ids {
            self.require(id)?;
            self.edit(id, |bead| bead.status = BeadStatus::Closed);
        }
        Ok(())
    }
}
