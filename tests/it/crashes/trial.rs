//! The judge: what must hold after a run that a fault struck, and after its retry.

use std::collections::BTreeSet;

use pipeline_transition::rules::plan::Step;

use crate::lab::{Call, Lab, Run, Snapshot, State};
use crate::scenario::{BRIEF, Reply};

/// One writer in its scene, and where an undisturbed run takes it.
pub struct Trial {
    pub lab: Lab,
    pub call: Call,
    pub start: Snapshot,
    pub steps: Vec<Step>,
    goal: State,
    /// The doors that are open before the command, or after it.
    open_doors: BTreeSet<String>,
    seen: BTreeSet<State>,
}

impl Trial {
    /// `run` is the undisturbed run.
    pub fn new(lab: Lab, call: Call, run: impl FnOnce(&Lab, &Call) -> Run) -> Self {
        let (start, mut open_doors) = (lab.snapshot(), doors_that_open(&lab));
        let Run { reply, steps } = run(&lab, &call);
        let reply = reply.unwrap();
        assert_eq!(reply["changed"], true, "the scene leaves the writer nothing to do: {reply}");

        let goal = lab.snapshot().state();
        open_doors.extend(doors_that_open(&lab));
        Self { seen: [start.state()].into(), lab, call, start, steps, goal, open_doors }
    }

    pub fn in_memory(lab: Lab, call: Call) -> Self {
        Self::new(lab, call, |lab, call| lab.run_with(call, &[]))
    }

    /// Judges a run from `before`, which has no reply if it was killed. Returns the scene if it is a new one.
    pub fn judge(&mut self, story: &str, before: &State, reply: Option<&Reply>) -> Option<Snapshot> {
        let snapshot = self.lab.snapshot();
        let state = snapshot.state();
        match reply.map(|reply| (reply.exit, reply)) {
            None | Some((4, _)) => {}
            Some((0, reply)) => self.expect_goal(story, reply, &state),
            // A rollback also takes back what an earlier attempt left.
            Some((3, reply)) => assert!(
                state == *before || state == self.start.state(),
                "{story}: exit 3 says that nothing was written\n{}{reply}",
                state.against(before)
            ),
            Some((_, reply)) => panic!("{story}: a fault is no ground for a refusal\n{reply}"),
        }
        self.seen.insert(state).then(|| {
            let opened: Vec<_> = doors_that_open(&self.lab).difference(&self.open_doors).cloned().collect();
            assert!(opened.is_empty(), "{story}: only the half-finished state lets this through: {opened:?}");
            snapshot
        })
    }

    /// The same command, undisturbed, must reach the goal exactly, and say whether it had to do anything.
    pub fn judge_retry(&self, story: &str, before: &State, reply: &Reply) {
        let story = format!("{story}, then a retry");
        self.expect_goal(&story, reply, &self.lab.snapshot().state());
        assert_eq!(reply["changed"], *before != self.goal, "{story}: {reply}");
    }

    fn expect_goal(&self, story: &str, reply: &Reply, state: &State) {
        assert!(reply.exit == 0 && *state == self.goal, "{story}\n{}{reply}", state.against(&self.goal));
    }
}

/// Who could get further from here, and by which command.
fn doors_that_open(lab: &Lab) -> BTreeSet<String> {
    let mut open = BTreeSet::new();
    for bead in lab.tracker.store().values().filter(|bead| bead.is_campaign()) {
        let entry = ["init".to_owned(), format!("entry-context --brief {BRIEF}")].into_iter();
        let doors = entry.flat_map(|door| ["producer", "resumer", "stranger"].map(|who| (door.clone(), who)));
        let onward =
            bead.metadata.text("pipeline.stage").map(|at| (format!("advance --from {at}"), "stranger"));
        // `deliver --finish` makes two writes, and the first is a whole `deliver`.
        let is_delivered =
            bead.metadata.entries().values().any(|it| it.to_string().contains(r#"\"pending\":false"#));
        for (door, session) in doors.chain(onward.filter(|_| !is_delivered)) {
            if lab.run(&Call::by(session, format!("{door} --campaign {} --dry-run", bead.id))).exit == 0 {
                open.insert(format!("{door}, by {session}, with {} dependencies", bead.depends_on.len()));
            }
        }
    }
    open
}
