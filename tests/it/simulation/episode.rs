//! One seed's run, from an empty repository.

use fastrand::Rng;

use super::Tally;
use super::action::{Command, Edit};
use super::invariants::{self, View};
use super::model::{Course, Delivery, Health, Model, Stage};
use super::scene::Scene;
use crate::lab::{Call, Fault, Snapshot};
use crate::scenario::Reply;

pub const STEPS: u64 = 200;

/// Each of their commands starts several processes, so few episodes can afford it.
pub const ONE_WITH_GIT_IN: u64 = 50;

/// A lost parent is left to the crash tests: it would give the model a waypoint in every rule.
const FAULTS: [Fault; 7] = [
    Fault::FailBefore,
    Fault::FailAfter,
    Fault::KillBefore,
    Fault::KillAfter,
    Fault::OutageBefore,
    Fault::OutageAfter,
    Fault::Dropped,
];

pub struct Episode {
    seed: u64,
    step: u64,
    dice: Rng,
    model: Model,
    scene: Scene,
    /// As the last step left it.
    snapshot: Snapshot,
    story: Vec<String>,
    tally: Tally,
}

impl Episode {
    pub fn play(seed: u64) -> Tally {
        let modes = [Delivery::None, Delivery::Local, Delivery::Push];
        let delivery = seed
            .is_multiple_of(ONE_WITH_GIT_IN)
            .then(|| modes[(seed / ONE_WITH_GIT_IN) as usize % modes.len()]);
        let model = Model { delivery, max_rounds: 1, ..Model::default() };
        let scene = Scene::new(&model);
        let (dice, snapshot) = (Rng::with_seed(seed), scene.lab.snapshot());
        let mut episode =
            Self { seed, step: 0, dice, model, scene, snapshot, story: Vec::new(), tally: Tally::new() };
        while episode.step < STEPS {
            episode.step += 1;
            let edit = Edit::roll(&mut episode.dice, &episode.model);
            match episode.model.edited(edit, episode.step).filter(|_| episode.dice.bool()) {
                Some(edited) => episode.edit(edit, edited),
                None => episode.command(),
            }
        }
        for campaign in 0..episode.model.campaigns.len() {
            if episode.model.stage_of(campaign) == Stage::Done {
                episode.count("campaign", if episode.model.has_git() { "delivered" } else { "done" });
            }
        }
        std::mem::take(&mut episode.tally)
    }

    fn edit(&mut self, edit: Edit, model: Model) {
        self.story.push(format!("{edit:?}"));
        self.scene.edit(edit, &model, &self.snapshot.beads, self.step);
        self.arrive_at_one_of(&[model], self.scene.lab.snapshot());
        self.count("edit", "made");
    }

    fn command(&mut self) {
        let command = self.choose();
        let call = self.scene.call(command, &self.model, &self.snapshot.beads, self.step);
        let ending = match self.model.predict(command) {
            Ok(course) => self.follow(command, &call, course),
            Err(code) => {
                let (reply, snapshot) = self.run(&call, &[]);
                let reply = reply.unwrap();
                assert!(reply.exit == 1 && reply.codes().contains(&code), "expected {code}: {reply}");
                let is_untouched =
                    snapshot == self.snapshot || snapshot.without_caches() == self.snapshot.without_caches();
                assert!(is_untouched, "a refusal wrote something: {reply}");
                code
            }
        };
        self.count(command.name(), ending);
        command.flag().into_iter().for_each(|flag| self.count(flag, ending));
    }

    /// Pure chance seldom gets far, so most of the time this looks for a command that makes headway.
    fn choose(&mut self) -> Command {
        let tries = if self.dice.u8(..4) < 2 + u8::from(self.model.has_git()) { 50 } else { 0 };
        let mut rolls = std::iter::repeat_with(|| Command::roll(&mut self.dice, &self.model));
        let found = rolls.by_ref().take(tries).find(|command| command.makes_headway(&self.model));
        found.or_else(|| rolls.next()).unwrap()
    }

    /// Runs a command that the model allows, through any faults, until it is done or its caller gives up.
    fn follow(
        &mut self,
        command: Command,
        call: &Call,
        Course { goal, mut waypoints, .. }: Course,
    ) -> &'static str {
        if goal.merged_landings > self.model.merged_landings {
            self.count("deliver", "merges a moved base");
        }
        let waived = |model: &Model| model.campaigns.iter().filter(|it| it.plan == Some(0)).count();
        if waived(&goal) > waived(&self.model) {
            self.count("init", "waives the plan");
        }
        let (has_effect, was_sound) = (goal != self.model, self.model.health() == Health::Sound);
        waypoints.extend([self.model.clone(), goal.clone()]);
        let mut is_undisturbed = true;
        loop {
            let faults = self.dice.choice([0, 0, 0, 1, 1, 2]).unwrap();
            let schedule: Vec<_> = (0..faults)
                .map(|_| {
                    (self.dice.choice([0, 0, 1, 1, 2, 3, 4, 5]).unwrap(), self.dice.choice(FAULTS).unwrap())
                })
                .collect();
            is_undisturbed &= schedule.is_empty();
            let (reply, snapshot) = self.run(call, &schedule);
            if let Some(reply) = reply.filter(|reply| schedule.is_empty() || ![3, 4].contains(&reply.exit)) {
                assert_eq!(reply.exit, 0, "{reply}");
                assert!(!is_undisturbed || (reply["changed"] == true) == has_effect, "{reply}");
                self.arrive_at_one_of(&[goal], snapshot);
                assert!(!was_sound || self.model.health() == Health::Sound, "normal use led to damage");
                return if has_effect { "done" } else { "nothing to do" };
            }
            self.arrive_at_one_of(&waypoints, snapshot);
            self.count("any command", "interrupted");
            // A session that has finished another's `init` left no record, so it may not repeat that.
            let is_over =
                self.model == goal && self.model.predict(command).err() == Some("already-initialized");
            if is_over || self.dice.bool() && !command.must_be_finished(&self.model) {
                return "given up";
            }
        }
    }

    fn run(&mut self, call: &Call, schedule: &[(usize, Fault)]) -> (Option<Reply>, Snapshot) {
        let reply = self.scene.lab.run_with(call, schedule).reply;
        let ending = reply.as_ref().map_or("killed".to_owned(), |reply| format!("exit {}", reply.exit));
        self.story.push(format!("{:?}: {} {schedule:?}: {ending}", call.session, call.line));
        let snapshot = self.scene.lab.snapshot();
        invariants::only_tested_commits_ship(&self.scene, &self.snapshot, &snapshot);
        (reply, snapshot)
    }

    /// Adopts the model that the scene matches, and checks every invariant.
    fn arrive_at_one_of(&mut self, models: &[Model], snapshot: Snapshot) {
        let (found, expected) =
            (View::of_scene(&self.scene, &snapshot), |model| View::of_model(model, &snapshot));
        let Some(model) = models.iter().rfind(|model| expected(model) == found) else {
            panic!("expected {:#?}\nfound {found:#?}", models.iter().map(expected).collect::<Vec<_>>());
        };
        self.model = model.clone();
        if snapshot != self.snapshot {
            invariants::hold(&self.snapshot, &snapshot);
            self.snapshot = snapshot;
            self.check();
        }
    }

    fn check(&mut self) {
        let lab = &self.scene.lab;
        let reply = lab.run(&Call::by_person("check"));
        invariants::status_agrees_with_check(&lab.ok(&Call::by_person("status")), &reply);
        let (exit, ending) = match self.model.health() {
            Health::Sound => (0, "passed"),
            Health::Damaged => (1, "found damage"),
            Health::Unclear => return,
        };
        assert_eq!(reply.exit, exit, "{reply}");
        self.count("check", ending);
    }

    fn count(&mut self, what: &'static str, ending: &'static str) {
        *self.tally.entry((what, ending)).or_default() += 1;
    }
}

impl Drop for Episode {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "{}\nSIMULATION_SEED={} failed at step {}",
                self.story.join("\n"),
                self.seed,
                self.step
            );
        }
    }
}
