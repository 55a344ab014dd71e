//! Three clones at once, with a remote that goes down, writers that stall or die, and clocks that disagree.
//!
//! Each command has a thread, and halts before each push, write to the bead and re-read. Only one goes on at a
//! time, so the seed decides the order. The `Ledger` checks the state after each turn.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;

use fastrand::Rng;
use pipeline_transition::model::problem::Code;
use pipeline_transition::rules::plan::Step;
use rayon::prelude::*;

use super::chosen_seeds;
use crate::lab::{Call, Clones, Decision, Ledger, Member, in_a_copy};
use crate::scenario::Reply;

const TURNS: u64 = 120;
const CAMPAIGNS: [&str; 2] = ["app-1.1", "app-1.2"];

/// Each must happen, or the dice have stopped reaching what this is for.
const MILESTONES: [&str; 10] = [
    "a decision is accepted",
    "a push loses a race",
    "a push loses its answer",
    "a writer meets an outage",
    "a writer is killed",
    "a stalled writer wakes and is refused",
    "a bead is written late",
    "a claim is taken over",
    "a change lands amid faults",
    "a clock is changed",
];

type Tally = BTreeMap<&'static str, u64>;

#[test]
fn three_clones_keep_one_trail() {
    simulate((0..4).collect());
}

#[test]
#[ignore = "takes minutes: make soak"]
fn soak() {
    simulate((1_000..1_200).collect());
}

/// The dice seldom line up all three.
#[test]
fn a_status_that_a_dead_writer_set_late_is_corrected_even_after_a_later_write() {
    let (mut episode, id) = (Episode::new(0), CAMPAIGNS[0]);
    episode.start(0, id, "pause");
    episode.let_go_until(0, "bd update");
    episode.carry_out(1, id, "resume");
    episode.start(2, id, "resume -m Hurry");
    episode.let_go_until(2, "bd update");

    episode.let_go(0, 1);
    episode.kill(0);
    episode.let_go(2, usize::MAX);
    episode.ledger.check_at_rest(&episode.clones.lab.tracker.store());
}

#[test]
fn a_rejection_just_after_a_landing_lands_nothing_twice() {
    in_a_copy(|| {
        let (mut episode, id) = (Episode::new(0), CAMPAIGNS[1]);
        episode.clones.script("implement-1", "build");
        for line in ["run", "approve", "run"] {
            episode.carry_out(0, id, line);
        }
        episode.start(0, id, "deliver --allow-publish --finish");
        while episode.ledger.landings.is_empty() {
            episode.let_go(0, 1);
        }
        episode.carry_out(1, id, "reject -m More");
        episode.let_go(0, usize::MAX);
        episode.carry_out(2, id, "run --allow-publish");
        assert_eq!(episode.ledger.git(&["show", &format!("main:{id}.txt")]), "work 1\nwork 2");
        episode.ledger.check_at_rest(&episode.clones.lab.tracker.store());
    });
}

fn simulate(seeds: Vec<u64>) {
    in_a_copy(|| {
        let (chosen, mut sum) = (chosen_seeds(), Tally::new());
        let seeds = chosen.as_ref().unwrap_or(&seeds);
        let tallies: Vec<Tally> = seeds.par_iter().with_max_len(1).copied().map(Episode::play).collect();
        tallies.into_iter().flatten().for_each(|(what, count)| *sum.entry(what).or_default() += count);
        println!("{} episodes: {sum:#?}", seeds.len());
        for milestone in MILESTONES.iter().filter(|_| chosen.is_none()) {
            assert!(sum.get(milestone).is_some_and(|count| *count > 0), "in no episode {milestone}");
        }
    });
}

struct Episode {
    seed: u64,
    turn: u64,
    dice: Rng,
    /// Each clone's command, if one is under way.
    actors: [Option<Actor>; 3],
    clones: Clones,
    ledger: Ledger,
    story: Vec<String>,
    tally: Tally,
}

struct Actor {
    decision: Decision,
    /// Dropping it kills the command.
    go_on: Option<Sender<()>>,
    news: Receiver<News>,
    /// Set once it has stalled.
    wakes_at: Option<u64>,
}

enum News {
    Halted(String),
    LostARace,
    WroteLate,
    Ended(Option<Reply>),
}

impl Episode {
    fn new(seed: u64) -> Self {
        let (clones, dice) = (Clones::new(), Rng::with_seed(seed));
        let (ledger, actors, story, tally) = (clones.ledger(), [None, None, None], Vec::new(), Tally::new());
        let mut episode = Self { seed, turn: 0, dice, actors, clones, ledger, story, tally };
        episode.set_the_scene();
        episode
    }

    fn play(seed: u64) -> Tally {
        let mut episode = Self::new(seed);
        // A head start, or few episodes would have time for a race to land.
        for (who, id) in CAMPAIGNS.into_iter().enumerate() {
            for _ in 0..episode.dice.usize(..5) {
                let line = episode.way_forward(id).replace(" --allow-publish", "");
                episode.carry_out(who, id, &line);
            }
        }
        while episode.turn < TURNS && episode.unfinished().next().is_some() {
            episode.turn += 1;
            episode.change_the_weather();
            let who = episode.dice.usize(..3);
            episode.take_a_turn(who);
        }
        episode.count("a change lands amid faults", episode.ledger.landings.len() as u64);
        episode.count("a claim is taken over", episode.ledger.takeovers);
        episode.finish();
        std::mem::take(&mut episode.tally)
    }

    fn set_the_scene(&mut self) {
        let Self { clones, dice, .. } = self;
        clones
            .script("create-prp", r#"plan; echo "$(sed 's/\[ ]/[x]/' "$folder/prp.md")" >"$folder/prp.md""#);
        clones.script("implement", "rm -f bad.txt; build");
        for (occasion, mishaps) in [
            ("implement-1", ["build; touch bad.txt", "build; ask \"Sure of $n?\""]),
            ("review-1", ["review changes_requested", "ask \"Sure of $n?\""]),
        ] {
            mishaps.get(dice.usize(..5)).into_iter().for_each(|script| clones.script(occasion, script));
        }
        for ((member, id), flags) in clones.members.iter().zip(CAMPAIGNS).zip(["", "--walk quick"]) {
            member.ok(&clones.draft(member, member.name, flags));
            member.ok(&Call::by("planner", format!("init {id}")));
        }
        self.check();
    }

    fn change_the_weather(&mut self) {
        let roll = self.dice.u8(..100);
        let change = if !self.clones.remote_is_up() {
            self.clones.set_remote_up(roll < 35);
            (roll < 35).then(|| "the remote is back".to_owned())
        } else if roll < 4 {
            self.clones.set_remote_up(false);
            Some("the remote is down".to_owned())
        } else if roll < 9 {
            self.clones.lost_answer(roll < 6)();
            Some("the remote will lose an answer".to_owned())
        } else if roll < 24 {
            // A claim lasts for less than two hours.
            let member = &mut self.clones.members[self.dice.usize(..3)];
            member.hours_ahead += self.dice.choice([-3, 3, 6]).unwrap();
            let change = format!("the clock of {} is {} hours ahead", member.name, member.hours_ahead);
            self.count("a clock is changed", 1);
            Some(change)
        } else {
            None
        };
        self.story.extend(change);
    }

    fn take_a_turn(&mut self, who: usize) {
        let Some(actor) = &mut self.actors[who] else {
            let unfinished = Vec::from_iter(self.unfinished());
            let id = self.dice.choice(unfinished).unwrap();
            let line = self.choose(id);
            self.start(who, id, &line);
            let halts = self.dice.usize(1..6);
            return self.let_go(who, halts);
        };
        if actor.wakes_at.is_some_and(|turn| turn > self.turn) {
            return;
        }
        match self.dice.u8(..100) {
            ..8 => self.kill(who),
            8..22 => actor.wakes_at = Some(self.turn + self.dice.u64(8..40)),
            _ => {
                let halts = self.dice.choice([1, 1, 2, 4, 8, 16]).unwrap();
                self.let_go(who, halts);
            }
        }
    }

    fn choose(&mut self, id: &str) -> String {
        // A long text is kept in the ref, and a short one in the record.
        let words = format!("Turn {}. ", self.turn).repeat(self.dice.choice([1, 60]).unwrap());
        match self.dice.u8(..100) {
            ..8 => "pause".to_owned(),
            8..14 => "resume".to_owned(),
            14..20 => format!("resume -m '{words}'"),
            20..23 => format!("reject -m '{words}'"),
            23..45 if self.ledger.campaigns[id].stage() == "deliver" => {
                "deliver --allow-publish --finish".to_owned()
            }
            23..35 => "run --allow-publish".to_owned(),
            _ => self.way_forward(id),
        }
    }

    /// What a person would do next.
    fn way_forward(&self, id: &str) -> String {
        let entry = &self.ledger.campaigns[id];
        let has_finished = entry.trail.iter().rev().map_while(|record| {
            ["attempt-end", "pause", "resume"].iter().any(|it| record["operation"] == *it).then_some(record)
        });
        if entry.is_paused() || entry.has_open("stop", &["resume", "answer", "reject"]) {
            "resume".to_owned()
        } else if entry.has_open("ask", &["answer", "reject"]) {
            format!("answer -m 'Yes, at {}'", self.story.len())
        } else if entry.stage() == "create-prp"
            && has_finished.into_iter().any(|it| it["ending"] == "finished")
        {
            "approve".to_owned()
        } else {
            "run --allow-publish".to_owned()
        }
    }

    /// Once the faults have ended, any one clone must be able to finish everything.
    fn finish(&mut self) {
        self.clones.set_remote_up(true);
        (0..3).for_each(|who| self.let_go(who, usize::MAX));
        let who = self.dice.usize(..3);
        self.clones.members[who].hours_ahead = 10_000;
        for id in CAMPAIGNS {
            for tries in 0.. {
                self.clones.set_remote_up(true);
                self.check();
                if self.ledger.campaigns[id].stage() == "done" {
                    break;
                }
                assert!(tries < 12, "{id} is stuck: {:?}", self.ledger.campaigns[id]);
                self.carry_out(who, id, &self.way_forward(id));
            }
            self.clones.members[who].ok(&Call::by_person(format!("repair restore {id}")));
            assert!(self.ledger.landings.iter().any(|(_, landed)| landed == id), "{id} never landed");
        }
        self.ledger.check_at_rest(&self.clones.lab.tracker.store());
        self.clones.members.iter().for_each(|member| drop(member.ok(&Call::by_person("check"))));
    }

    fn unfinished(&self) -> impl Iterator<Item = &'static str> {
        CAMPAIGNS.into_iter().filter(|id| self.ledger.campaigns[*id].stage() != "done")
    }

    fn carry_out(&mut self, who: usize, id: &str, line: &str) {
        self.start(who, id, line);
        self.let_go(who, usize::MAX);
    }

    fn start(&mut self, who: usize, id: &str, line: &str) {
        let member = self.clones.members[who].clone();
        self.story.push(format!("{}: begins {id} {line:.50}", member.name));
        let decision = Decision {
            campaign: id.to_owned(),
            line: format!("{line} {id}"),
            actor: format!("Person {}", self.story.len()),
            since: self.ledger.campaigns[id].trail.len(),
            exit: None,
        };
        self.actors[who] = Some(Actor::start(member, decision));
    }

    fn kill(&mut self, who: usize) {
        self.actors[who].as_mut().unwrap().go_on = None;
        self.count("a writer is killed", 1);
        self.let_go(who, usize::MAX);
    }

    fn let_go_until(&mut self, who: usize, step: &str) {
        while !self.story.last().unwrap().contains(step) {
            assert!(self.actors[who].is_some(), "it never came to {step}");
            self.let_go(who, 1);
        }
    }

    /// Lets the clone's command go on, until it has halted that many times.
    fn let_go(&mut self, who: usize, halts: usize) {
        let Some(actor) = self.actors[who].take() else { return };
        let (name, would_lose_an_answer) = (self.clones.members[who].name, self.clones.will_lose_an_answer());
        let mut halted = 0;
        actor.go_on();
        loop {
            match actor.news.recv().expect("the command has panicked") {
                News::LostARace => {
                    self.count("a push loses a race", 1);
                    self.count("a stalled writer wakes and is refused", actor.wakes_at.is_some().into());
                }
                News::WroteLate => self.count("a bead is written late", 1),
                News::Halted(before) => {
                    halted += 1;
                    if halted < halts {
                        actor.go_on();
                        continue;
                    }
                    self.story.push(format!("{name}: halts before {before:.150}"));
                    self.actors[who] = Some(actor);
                    break;
                }
                News::Ended(reply) => {
                    self.end(name, actor.decision, reply.filter(|_| actor.go_on.is_some()));
                    break;
                }
            }
        }
        self.count(
            "a push loses its answer",
            (would_lose_an_answer && !self.clones.will_lose_an_answer()).into(),
        );
        self.check();
    }

    fn end(&mut self, name: &str, decision: Decision, reply: Option<Reply>) {
        let exit = reply.as_ref().map(|reply| reply.exit);
        let said = reply.as_ref().map(|it| format!("{:?} {}", it.codes(), it["campaigns"][0]["message"]));
        self.story.push(format!("{name}: exits {exit:?} {}", said.unwrap_or_default()));
        if let Some(reply) = reply.filter(|reply| reply.exit > 1) {
            assert!(!self.clones.remote_is_up(), "only an outage is a ground for a failure: {reply}");
            self.count("a writer meets an outage", 1);
        }
        if !decision.line.contains("--allow-publish") && !decision.line.starts_with("run") {
            self.count("a decision is accepted", (exit == Some(0) && self.turn > 0).into());
            self.ledger.note(Decision { exit, ..decision });
        }
    }

    /// What happens during an outage is checked after it.
    fn check(&mut self) {
        if self.clones.remote_is_up() {
            self.ledger.check(&self.clones.lab.tracker.store());
            self.count("a state is checked", 1);
        }
    }

    fn count(&mut self, what: &'static str, times: u64) {
        *self.tally.entry(what).or_default() += times;
    }
}

impl Drop for Episode {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!(
                "{}\nSIMULATION_SEED={} failed at turn {}",
                self.story.join("\n"),
                self.seed,
                self.turn
            );
        }
    }
}

/// What unwinds the stack in place of a `kill -9`.
struct Killed;

impl Actor {
    /// It does nothing until it is told to go on.
    fn start(mut member: Member, decision: Decision) -> Self {
        let ((go_on, orders), (tell, news)) = (mpsc::channel(), mpsc::channel());
        let (orders, call, actor) =
            (Mutex::new(orders), Call::by_person(&decision.line), decision.actor.clone());
        let report = move |news: News| {
            let halts = matches!(news, News::Halted(_));
            if tell.send(news).is_err() || halts && orders.lock().unwrap().recv().is_err() {
                panic::resume_unwind(Box::new(Killed));
            }
        };
        let report = Arc::new(report);
        let (at_a_write, at_a_step, store) = (report.clone(), report.clone(), member.tracker.clone());
        member.tracker = member.tracker.before_each_update(move |bead, change| {
            at_a_write(News::Halted(format!(
                "bd update {}, from {:?} to {:?}",
                bead.id,
                bead.revision(),
                change.status
            )));
            if store.store()[&bead.id].revision() > bead.revision() {
                at_a_write(News::WroteLate);
            }
        });
        thread::spawn(move || {
            let command = || {
                report(News::Halted("its start".to_owned()));
                member.answer(&call, |workspace| {
                    workspace.policy =
                        workspace.repo.policy().map(|it| it.with("user.name".into(), &actor)).into();
                    workspace.interceptor = Some(Arc::new(move |step, take| {
                        if matches!(step, Step::Share(_) | Step::Reconcile) {
                            at_a_step(News::Halted(step.to_string()));
                        }
                        take().inspect_err(|it| {
                            if it.code == Code::LostRace {
                                at_a_step(News::LostARace);
                            }
                        })
                    }));
                })
            };
            match panic::catch_unwind(AssertUnwindSafe(command)) {
                Err(cause) if !cause.is::<Killed>() => {}
                ending => report(News::Ended(ending.ok())),
            }
        });
        news.recv().unwrap();
        Self { decision, go_on: Some(go_on), news, wakes_at: None }
    }

    fn go_on(&self) {
        self.go_on.iter().for_each(|go_on| go_on.send(()).unwrap());
    }
}
