//! A tracker in memory. It tells no more than `bd` does, so that no rule leans on what `bd` leaves out.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use pipeline_transition::io::lock::Lock;
use pipeline_transition::io::tracker::{Beads, Tracker};
use pipeline_transition::model::brief::BriefPath;
use pipeline_transition::model::campaign::{
    Bead, BeadId, BeadStatus, Change, EPIC, Metadata, NewCampaign, Relative, keys,
};
use pipeline_transition::model::problem::{Code, Next, Problem};

/// Beads as they are stored: each names its parent, and none its children.
pub type Store = BTreeMap<BeadId, Bead>;

/// A handle. Its clones share the same beads.
#[derive(Clone, Default)]
pub struct Memory(Rc<RefCell<Store>>);

impl Memory {
    /// Creates an open bead by hand. It is numbered as `bd` would: `app-1`, or `app-1.1` under that.
    pub fn add(&self, title: &str, kind: &str, parent: Option<&BeadId>) -> BeadId {
        let mut store = self.0.borrow_mut();
        let prefix = parent.map_or_else(|| "app-".to_owned(), |parent| format!("{parent}."));
        let mut ids = (1..).map(|number| format!("{prefix}{number}").parse::<BeadId>().unwrap());
        let id = ids.find(|id| !store.contains_key(id)).unwrap();
        let bead = Bead {
            id: id.clone(),
            title: title.to_owned(),
            description: String::new(),
            kind: kind.to_owned(),
            status: BeadStatus::Open,
            created_at: format!("{:08}", store.len()),
            parent: parent.cloned().map(Relative::open),
            children: Vec::new(),
            depends_on: Vec::new(),
            metadata: Metadata::default(),
        };
        store.insert(id.clone(), bead);
        id
    }

    /// Changes a bead by hand.
    pub fn edit(&self, id: &BeadId, edit: impl FnOnce(&mut Bead)) {
        edit(self.0.borrow_mut().get_mut(id).unwrap());
    }

    pub fn store(&self) -> Store {
        self.0.borrow().clone()
    }

    pub fn restore(&self, store: Store) {
        self.0.replace(store);
    }

    fn listed(&self, is_wanted: impl Fn(&Bead) -> bool) -> Vec<Bead> {
        self.0.borrow().values().filter(|bead| is_wanted(bead)).cloned().collect()
    }

    fn with_children(&self, mut bead: Bead) -> Bead {
        let store = self.0.borrow();
        let children = store.values().filter(|other| other.parent_id() == Some(&bead.id));
        bead.children =
            children.map(|child| Relative { id: child.id.clone(), closed: child.is_closed() }).collect();
        bead
    }

    fn with_relatives(&self, mut bead: Bead) -> Bead {
        if let Some(parent) = &mut bead.parent {
            parent.closed = self.0.borrow().get(&parent.id).is_some_and(Bead::is_closed);
        }
        self.with_children(bead)
    }

    fn require(&self, id: &BeadId) -> Result<(), Problem> {
        let absent = || Problem::new(Code::BdFailed, format!("no issue {id}"), Next::REPEAT);
        self.0.borrow().contains_key(id).then_some(()).ok_or_else(absent)
    }
}

impl Tracker for Memory {
    fn show(&self, ids: &[&BeadId]) -> Beads {
        let store = self.0.borrow();
        Ok(ids.iter().filter_map(|id| store.get(id)).map(|bead| self.with_relatives(bead.clone())).collect())
    }

    fn linked(&self, brief: &BriefPath) -> Beads {
        Ok(self.listed(|bead| bead.metadata.text(keys::POINTER).as_deref() == Some(brief.as_str())))
    }

    fn every_campaign(&self) -> Beads {
        Ok(self.listed(Bead::is_campaign).into_iter().map(|bead| self.with_relatives(bead)).collect())
    }

    fn linked_campaigns(&self) -> Beads {
        let linked = self.listed(|bead| bead.metadata.text(keys::POINTER).is_some());
        Ok(linked.into_iter().map(|bead| self.with_children(bead)).collect())
    }

    fn unclosed(&self) -> Beads {
        Ok(self.listed(|bead| !bead.is_closed()))
    }

    fn create(&self, _: &Lock, campaign: &NewCampaign) -> Result<BeadId, Problem> {
        self.require(&campaign.parent)?;
        let id = self.add(&campaign.title, EPIC, Some(&campaign.parent));
        self.edit(&id, |bead| {
            bead.description.clone_from(&campaign.description);
            bead.metadata = campaign.metadata.clone();
        });
        Ok(id)
    }

    fn update(&self, _: &Lock, bead: &Bead, change: &Change) -> Result<(), Problem> {
        change.parent.iter().chain([&bead.id]).try_for_each(|id| self.require(id))?;
        self.edit(&bead.id, |bead| bead.apply(change));
        Ok(())
    }
}
