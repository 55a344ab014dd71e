//! One body of checks on the trait, for the `bd` adapter and for the tracker in memory.

use pipeline_transition::model::brief::BriefPath;
use pipeline_transition::model::campaign::{
    Bead, BeadStatus, Change, EPIC, Metadata, NewCampaign, Relative, keys,
};
use pipeline_transition::model::id::BeadId;
use pipeline_transition::model::problem::Code;
use pipeline_transition::sys::lock::Lock;
use pipeline_transition::workspace::tracker::{Bd, Beads, Tracker, export};
use serde_json::json;
use xtask::Scratch;

use super::{TIMEOUT, on_every_bd};
use crate::memory::Memory;
use crate::scenario::App;

const POINTER: &str = "working/grills/保存 (v2), a=b's.md";

/// Values that `bd` would change if they were passed carelessly.
const LITERALS: [&str; 8] = ["123", "1e3", "-0", "1e999", " 12", "true", "null", "12345678901234567890123"];
const TEXTS: [&str; 8] = ["007", "\"007\"", "{\"a\":1}", "[1]", "a=b,c", "--all", "@file", "<é>\n🔍 \\"];

on_every_bd!(holds_for_bd);

fn holds_for_bd(scratch: Scratch) {
    let app = App::on(scratch);
    let bd = Bd::new(app.root(), TIMEOUT).in_environment(app.scratch.env());
    Contract::new(&app, &bd, app.epic.parse().unwrap()).check();

    let exported = export::campaigns("export", app.bd(&["export"]).as_bytes());
    assert_eq!(sorted(exported), sorted(bd.every_campaign()));
}

#[test]
fn holds_in_memory() {
    let memory = Memory::default();
    Contract::new(&App::without_tracker(), &memory, memory.add("Search", EPIC, None)).check();
}

struct Contract<'a> {
    tracker: &'a dyn Tracker,
    lock: Lock,
    epic: BeadId,
}

impl<'a> Contract<'a> {
    fn new(app: &App, tracker: &'a dyn Tracker, epic: BeadId) -> Self {
        Self {
            tracker,
            lock: Lock::acquire(&app.scratch.outside().join("lock"), "the lock", TIMEOUT).unwrap(),
            epic,
        }
    }

    /// The checks share one tracker, since a real call is slow.
    fn check(&self) {
        let campaign = self.what_is_created_reads_back();
        self.an_absent_bead_is_left_out_and_cannot_be_written(&campaign);
        let campaign = self.values_stay_strings_and_other_keys_stay(campaign);
        let campaign = self.a_status_and_a_parent_can_be_set(campaign);
        self.each_listing_holds_what_it_promises(campaign);
        self.blockers_are_read_and_children_close_alone();
    }

    fn what_is_created_reads_back(&self) -> Bead {
        let entries =
            json!({keys::POINTER: POINTER, keys::PRODUCER: "123", "theirs": {"a": [1, true, null]}});
        let new = NewCampaign {
            title: "--force \"保存\" $(id)".to_owned(),
            description: "- one\n\n@two".to_owned(),
            parent: Some(self.epic.clone()),
            metadata: Metadata::Keys(serde_json::from_value(entries).unwrap()),
        };
        let id = self.tracker.create(&self.lock, &new).unwrap();
        let bead = self.show(&id);
        assert_ne!(bead.created_at, "");
        assert_eq!(bead, Bead { created_at: bead.created_at.clone(), ..new.as_bead(id) });
        bead
    }

    fn an_absent_bead_is_left_out_and_cannot_be_written(&self, campaign: &Bead) {
        let absent: BeadId = "app-absent".parse().unwrap();
        assert_eq!(self.tracker.show(&[&absent]), Ok(vec![]));
        assert_eq!(self.tracker.show(&[&absent, &campaign.id]), Ok(vec![campaign.clone()]));

        let ghost = Bead { id: absent.clone(), ..campaign.clone() };
        let updated = self.tracker.update(&self.lock, &ghost, &Change::default().set("a", "b"));
        assert_eq!(updated.unwrap_err().code, Code::BdFailed);
        assert_eq!(self.tracker.create(&self.lock, &plain(&absent)).unwrap_err().code, Code::BdFailed);
    }

    fn values_stay_strings_and_other_keys_stay(&self, campaign: Bead) -> Bead {
        let all = |prefix: &str, values: [&str; 8]| {
            let numbered = values.into_iter().enumerate();
            numbered.fold(Change::default(), |change, (number, value)| {
                change.set(&format!("{prefix}.k{number}"), value)
            })
        };
        let changes = [
            all("text", TEXTS).unset("never.set"),
            all("literal", LITERALS).unset("text.k0"),
            Change::default().set("text.k1", "again").unset("literal.k0"),
        ];
        changes.iter().fold(campaign, |bead, change| self.update(bead, change))
    }

    fn a_status_and_a_parent_can_be_set(&self, campaign: Bead) -> Bead {
        let other = self.tracker.create(&self.lock, &plain(&self.epic)).unwrap();
        let changes = [
            Change::default().status(BeadStatus::Deferred).set(keys::PRODUCER, "producer"),
            Change::default().status(BeadStatus::Open).parent(&other),
        ];
        changes.iter().fold(campaign, |bead, change| self.update(bead, change))
    }

    fn each_listing_holds_what_it_promises(&self, mut campaign: Bead) {
        let closed = Change::default().status(BeadStatus::Closed);
        let [stray, twin] =
            [(); 2].map(|()| self.show(&self.tracker.create(&self.lock, &plain(&campaign.id)).unwrap()));
        let stray = self.update(stray, &Change::default().set(keys::STAGE, "review"));
        let twin = self.update(twin, &closed.clone().set(keys::POINTER, POINTER));
        // Its child is open, and it closes all the same.
        let parent = self.update(self.show(campaign.parent_id().unwrap()), &closed);

        campaign.parent = Some(Relative { id: parent.id, closed: true });
        campaign.children =
            vec![Relative::open(stray.id.clone()), Relative { id: twin.id.clone(), closed: true }];
        let everything = sorted(Ok(vec![campaign.clone(), stray.clone(), twin.clone()]));
        assert_eq!(sorted(self.tracker.every_campaign()), everything);
        assert_eq!(ids(self.tracker.unclosed()), [&self.epic, &campaign.id, &stray.id].map(BeadId::clone));

        let pointing = [campaign.id.clone(), twin.id.clone()];
        let with_children = sorted(self.tracker.linked_campaigns());
        let with_open_children = Bead { children: campaign.children[..1].to_vec(), ..campaign.clone() };
        assert_eq!(with_children, sorted(Ok(vec![with_open_children, stray, twin])));

        let brief = BriefPath::new(POINTER).unwrap();
        let (linked, shown) = self.tracker.linked_and_shown(&brief, &[&campaign.id]).unwrap();
        assert!(linked.iter().any(|bead| bead.agrees_with(&campaign)));
        assert_eq!((ids(Ok(linked)), sorted(Ok(shown))), (pointing.into(), vec![campaign]));
        let in_capitals = BriefPath::new(&POINTER.to_uppercase()).unwrap();
        assert_eq!(self.tracker.linked(&in_capitals), Ok(vec![]));
    }

    fn blockers_are_read_and_children_close_alone(&self) {
        let under = |parent| self.tracker.create(&self.lock, &plain(parent)).unwrap();
        let parent = under(&self.epic);
        let [first, second] = [under(&parent), under(&parent)];
        for _ in 0..2 {
            self.tracker.add_blocker(&self.lock, &first, &second).unwrap();
        }
        assert_eq!(self.show(&first).blockers, [Relative::open(second.clone())]);

        let pointed = self.update(self.show(&first), &Change::default().set(keys::POINTER, "first.md"));
        assert!(self.tracker.linked_campaigns().unwrap().contains(&pointed));

        self.tracker.close(&self.lock, &[]).unwrap();
        assert!(!self.show(&first).is_closed());
        self.tracker.close(&self.lock, &[&first, &second]).unwrap();
        assert_eq!(self.show(&first).blockers, [Relative { id: second.clone(), closed: true }]);
        assert!(self.tracker.linked_campaigns().unwrap().contains(&self.show(&first)));
        let parent = self.show(&parent);
        assert_eq!(parent.children, [first.clone(), second].map(|id| Relative { id, closed: true }));
        assert_eq!(parent.status, BeadStatus::Open);

        let partly = self.tracker.close(&self.lock, &[&first, &"app-absent".parse().unwrap()]);
        assert_eq!(partly.unwrap_err().code, Code::BdFailed);
    }

    fn show(&self, id: &BeadId) -> Bead {
        sorted(self.tracker.show(&[id])).remove(0)
    }

    /// Makes the change, and checks that nothing else has changed.
    #[track_caller]
    fn update(&self, mut bead: Bead, change: &Change) -> Bead {
        self.tracker.update(&self.lock, &bead, change).unwrap();
        bead.apply(change);
        assert_eq!(self.show(&bead.id), bead, "after {change:?}");
        bead
    }
}

fn plain(parent: &BeadId) -> NewCampaign {
    NewCampaign {
        title: "Plain".to_owned(),
        description: String::new(),
        parent: Some(parent.clone()),
        metadata: Metadata::default(),
    }
}

/// The trait promises no order.
#[track_caller]
fn sorted(beads: Beads) -> Vec<Bead> {
    let mut beads = beads.unwrap();
    beads.sort_by_key(|bead| bead.id.clone());
    beads.iter_mut().for_each(|bead| bead.children.sort_by_key(|child| child.id.clone()));
    beads
}

#[track_caller]
fn ids(beads: Beads) -> Vec<BeadId> {
    sorted(beads).into_iter().map(|bead| bead.id).collect()
}
