//! A shared write, cut at each of its steps. The same command finishes it, and so does a write from another clone.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use pipeline_transition::rules::plan::Step;
use serde_json::{Value, json};
use strum::VariantArray;

use crate::lab::{Call, Clones, Fault, Ledger, Member, Run, in_a_copy, inject};
use crate::scenario::{PRP, REVIEW};

const ID: &str = "app-1.1";

#[test]
fn a_decision() {
    cut_each_step(Finisher::Teammate, |clones| {
        write_the_plan(clones);
        clones.members[0].ok(&session("planner", "ask -m 'Is it right?'"));
        person(&format!("reject -m '{}'", "Think again. ".repeat(100)))
    });
}

#[test]
fn a_decision_that_sets_the_status() {
    cut_each_step(Finisher::Teammate, |clones| {
        write_the_plan(clones);
        person("pause")
    });
}

#[test]
fn a_handoff() {
    cut_each_step(Finisher::Laptop, |clones| clones.draft(&clones.members[0], "search", ""));
}

#[test]
#[ignore = "make test-crashes"]
fn a_move_with_work() {
    cut_each_step(Finisher::Laptop, write_the_code);
}

#[test]
#[ignore = "make test-crashes"]
fn a_move_with_documents() {
    cut_each_step(Finisher::Laptop, write_the_review);
}

#[test]
#[ignore = "make test-crashes"]
fn a_delivery() {
    cut_each_step(Finisher::Teammate, |clones| {
        clones.members[0].ok(&write_the_review(clones));
        person("deliver --allow-publish --finish")
    });
}

#[test]
#[ignore = "make test-crashes"]
fn a_delivery_by_run() {
    cut_each_step(Finisher::Teammate, |clones| {
        clones.members[0].ok(&write_the_review(clones));
        Call::by_person(format!("run {ID} --allow-publish"))
    });
}

/// It is taken, renewed with an attempt's start, its work and its end, and given up.
#[test]
#[ignore = "make test-crashes"]
fn a_claim() {
    cut_each_step(Finisher::Teammate, |clones| {
        begin_the_code(clones);
        clones.script("implement", "build; ask Sure?");
        Call::by_person(format!("run {ID}"))
    });
}

fn person(command: &str) -> Call {
    Call::by_person(format!("{command} --campaign {ID}"))
}

fn session(name: &str, command: &str) -> Call {
    Call::by(name, person(command).line)
}

fn write_the_plan(clones: &Clones) {
    let laptop = &clones.members[0];
    laptop.ok(&clones.draft(laptop, "search", ""));
    laptop.ok(&session("planner", "init"));
    clones.lab.write(format!("laptop/working/campaigns/{ID}/prp.md"), PRP);
}

fn begin_the_code(clones: &Clones) {
    write_the_plan(clones);
    clones.members[0].ok(&person("approve"));
    clones.members[0].ok(&session("planner", "advance --from create-prp"));
}

fn write_the_code(clones: &Clones) -> Call {
    begin_the_code(clones);
    clones.lab.commit(&format!("laptop/.worktrees/{ID}"), &format!("{ID}.txt"), "work\n");
    session("builder", "advance --from implement")
}

fn write_the_review(clones: &Clones) -> Call {
    let (reply, folder) = (clones.members[0].ok(&write_the_code(clones)), format!("working/campaigns/{ID}"));
    let verdict = json!({"visit": reply["visit"], "verdict": "approved"});
    clones.lab.write(format!("laptop/{folder}/review.md"), REVIEW);
    clones.lab.write(format!("laptop/{folder}/verdict.json"), &verdict.to_string());
    session("reviewer", &format!("advance --from review --verdict {folder}/verdict.json"))
}

/// Who repeats the command after the teammate's write. Only the laptop has files that it never pushed.
#[derive(Clone, Copy)]
enum Finisher {
    Laptop = 0,
    Teammate = 2,
}

#[derive(Clone, Copy, Debug)]
enum Cut {
    Here(Fault),
    RemoteDown,
    /// The remote stores the push, and dies before it says so.
    AnswerLost {
        stays_down: bool,
    },
}

impl Cut {
    fn all_at(step: &Step) -> Vec<Self> {
        let faults = Fault::VARIANTS.iter().filter(|it| it.can_strike(step) && **it != Fault::ParentLost);
        let mut cuts = Vec::from_iter(faults.copied().map(Self::Here));
        if matches!(step, Step::Share(_) | Step::Reconcile) {
            cuts.push(Self::RemoteDown);
        }
        if matches!(step, Step::Share(_)) {
            cuts.extend([false, true].map(|stays_down| Self::AnswerLost { stays_down }));
        }
        cuts
    }
}

fn cut_each_step(finisher: Finisher, scene: fn(&Clones) -> Call) {
    in_a_copy(|| {
        let mut clones = Clones::new();
        let (fresh, call) = (clones.ledger(), scene(&clones));
        // By then the laptop's claim has run out.
        clones.members[2].hours_ahead = 24;
        let (lab, [laptop, _, teammate]) = (&clones.lab, &clones.members);
        let (start, mut at_start) = (lab.snapshot(), fresh);
        let before = outcome(&clones, laptop, &mut at_start);
        let steps = inject(&[], &lab.tracker, |injector| laptop.answer(&call, injector)).steps;
        let goal = outcome(&clones, laptop, &mut at_start.clone());
        assert_ne!(before, goal, "the scene leaves the writer nothing to do");

        let (mut cuts, mut healed) = (0, 0);
        for (at, step) in steps.iter().enumerate() {
            for cut in Cut::all_at(step) {
                println!("{cut:?} at step {at}, `{step}`");
                lab.restore(&start);
                let reply = run_with(&clones, &call, at, cut).reply;
                assert!(!clones.will_lose_an_answer(), "nothing was pushed");
                clones.set_remote_up(true);
                let (scene, mut ledger) = (lab.snapshot(), at_start.clone());
                let left = outcome(&clones, laptop, &mut ledger);
                match reply.map(|reply| (reply.exit, reply)) {
                    Some((1 | 2, reply)) => panic!("a fault is no ground for a refusal: {reply}"),
                    // Its status is that of its last write, and a claim that it cannot give up runs out.
                    Some((_, reply)) if reply["operation"] == "run" => {}
                    Some((0, reply)) => assert_eq!(left, goal, "{reply}"),
                    Some((3, reply)) => assert_eq!(left, before, "exit 3, and something is written: {reply}"),
                    _ => {}
                }
                let expect_goal = |what: &str, viewer: &Member, ledger: &Ledger| {
                    let mut ledger = ledger.clone();
                    assert_eq!(outcome(&clones, viewer, &mut ledger), goal, "after {what}");
                    ledger.check_at_rest(&lab.tracker.store());
                };

                laptop.ok(&call);
                expect_goal("the same command", laptop, &ledger);
                assert_eq!(
                    lab.read("laptop/.git/refs/heads/main").trim(),
                    ledger.git(&["rev-parse", "main"])
                );

                lab.restore(&scene);
                if scene.beads.len() > 1 {
                    teammate.ok(&person("repair restore"));
                }
                if left["remote"] == goal["remote"] {
                    expect_goal("the teammate's write", laptop, &ledger);
                    healed += usize::from(left != goal);
                }
                let finisher = &clones.members[finisher as usize];
                finisher.ok(&call);
                expect_goal("the teammate's write, and the command again", finisher, &ledger);
                cuts += 1;
            }
        }
        // A `run` ends by giving up its claim, when the bead has all that the ref has.
        let last_write = steps.iter().rev().find(|it| matches!(it, Step::Update(_) | Step::Share(_)));
        assert!(
            healed > 0 || !matches!(last_write, Some(Step::Update(_))),
            "no cut left the bead behind its ref"
        );
        println!("{cuts} cuts at {} steps; another clone's write alone finished {healed}", steps.len());
    });
}

fn run_with(clones: &Clones, call: &Call, at: usize, cut: Cut) -> Run {
    let (schedule, mishap): (_, Box<dyn Fn() + Send + Sync>) = match cut {
        Cut::Here(fault) => (vec![(at, fault)], Box::new(|| {})),
        Cut::RemoteDown => (Vec::new(), Box::new(clones.outage())),
        Cut::AnswerLost { stays_down } => (Vec::new(), Box::new(clones.lost_answer(stays_down))),
    };
    let run = inject(&schedule, &clones.lab.tracker, |injector| {
        clones.members[0].answer(call, |workspace| {
            injector(workspace);
            let (inner, number) = (workspace.interceptor.take().unwrap(), AtomicUsize::new(0));
            workspace.interceptor = Some(Arc::new(move |step, take| {
                if number.fetch_add(1, Ordering::Relaxed) == at {
                    mishap();
                }
                inner(step, take)
            }));
        })
    });
    assert!(run.steps.len() > at, "the cut never came");
    run
}

/// What `viewer` can see, but for times, and for attempts, which a takeover repeats.
fn outcome(clones: &Clones, viewer: &Member, ledger: &mut Ledger) -> Value {
    let now = jiff::Timestamp::now().as_second() + viewer.hours_ahead * 3600;
    let beads = clones.lab.tracker.store();
    ledger.check(&beads);
    let gist = |keys: Vec<(&String, &Value)>| {
        let facts = keys.into_iter().filter_map(|(key, value)| match value.as_str()?.parse::<Value>() {
            _ if key.ends_with("revision") || key.ends_with("snapshot") => None,
            Ok(record) if record["operation"].is_string() => (!value.as_str()?.contains(r#":"attempt"#))
                .then(|| json!([record["operation"], record["to"], record["digests"], record["text"]])),
            _ => Some(json!([key, value])),
        });
        Value::from_iter(facts)
    };
    let refs = ledger.campaigns.values().map(|entry| {
        let state = &entry.state;
        let work = state["work"].as_str().map(|commit| ledger.git(&["ls-tree", "--name-only", commit]));
        let keys = gist(state["keys"].as_object().unwrap().iter().collect());
        json!({"keys": keys, "claimed": state["claim"]["until"].as_i64() > Some(now), "work": work})
    });
    let beads = beads.values().map(|it| json!([it.status, gist(it.metadata.entries().iter().collect())]));
    let main = ledger.git(&["log", "--format=%T", "main"]);
    json!({"remote": [Value::from_iter(refs), main], "beads": Value::from_iter(beads)})
}
