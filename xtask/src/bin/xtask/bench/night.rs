//! A bad night: twelve campaigns meet faults that are not their agent's, and the attempts are counted.

use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use serde_json::Value;

use super::inputs::{CONTINUE, Campaign, SMALL_BRIEF};
use super::{Bench, Goal};
use crate::project::{PRODUCT, Project};

/// The part that each campaign plays in `night.sh`. Those on a red base are approved first.
const ROLES: [&str; 12] = [
    "red",
    "red",
    "red",
    "changelog",
    "changelog",
    "changelog",
    "changelog",
    "flaky",
    "flaky",
    "sloppy",
    "sloppy",
    "disputed",
];

/// A plan, a build and a review each. Three conflicts and one wrong finding each take a build and a review more.
const FEWEST_ATTEMPTS: u64 = 12 * 3 + (3 + 1) * 2;

const OUTAGE: Duration = Duration::from_secs(15);
/// How often the person resumes whatever has not landed, before giving up.
const MORNINGS: usize = 2;

/// It fails on a red base, and once on the first tree that has both flaky campaigns, which is a merge.
const VERIFIER: &str =
    r#"! grep -q red HEALTH && { [ "$(cat ./*.txt | grep -c flaky)" -lt 2 ] || ! mkdir "$flaked"; }"#;

struct Night {
    landed: usize,
    /// Apart from the approvals of the plans.
    decisions: usize,
    attempts: u64,
}

pub fn section(bench: &Bench) -> Result<Vec<Goal>> {
    let night = play(bench, &bench.product)?;
    let is_met = night.landed == ROLES.len() && night.decisions == 0 && night.attempts == FEWEST_ATTEMPTS;
    let mut goals = vec![Goal {
        work: "A bad night, with twelve campaigns".to_owned(),
        measured: night.describe(),
        target: Some((format!("All land, with no decision and {FEWEST_ATTEMPTS} attempts"), is_met)),
    }];
    if let Some(release) = &bench.release {
        let measured = play(bench, release)?.describe();
        goals.push(Goal { work: "The same night, with the last release".to_owned(), measured, target: None });
    }
    Ok(goals)
}

impl Night {
    fn describe(&self) -> String {
        let Self { landed, decisions, attempts } = self;
        format!("{landed} land, with {decisions} decisions besides the plans, and {attempts} attempts")
    }
}

fn play(bench: &Bench, product: &Utf8Path) -> Result<Night> {
    let project = Project::new(&bench.rig, product)?;
    let outside = project.outside();
    project.write("../outside/night.sh", include_str!("night.sh"))?;
    project.write("test.sh", &format!("flaked='{outside}/flaked'\n{VERIFIER}\n"))?;
    project.sh(&format!(
        "echo red >HEALTH; echo Changes >CHANGES; git config maintenance.auto false
        policy() {{ git config \"{PRODUCT}.$1\" \"$2\"; }}
        policy verifier.test 'sh test.sh'; policy delivery local; policy sandbox.write '{outside}'
        policy agent scripted; policy command.scripted \"sh '{outside}/night.sh' '{outside}'\""
    ))?;
    project.commit("Break the tests")?;

    let mut campaigns = Vec::new();
    for role in ROLES {
        let campaign = Campaign::draft(&project, SMALL_BRIEF)?;
        campaign.take(&[CONTINUE])?;
        campaign.sh(&format!("echo {{campaign}} {role} >>../outside/roles"))?;
        campaigns.push(campaign);
    }
    let ids = Vec::from_iter(campaigns.iter().map(|campaign| campaign.fill("{campaign}")));
    let approve = |some: &[Campaign<'_>]| some.iter().try_for_each(|it| it.take(&["approve {campaign}"]));
    let (on_red, later) = campaigns.split_at(ROLES.iter().filter(|role| **role == "red").count());

    run(&project, &ids)?;
    approve(on_red)?;
    run(&project, &ids)?;
    project.sh("echo green >HEALTH; git commit --quiet --message 'Fix the tests' HEALTH")?;
    approve(later)?;
    project.write("../outside/outage", "")?;
    let mut statuses = thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(OUTAGE);
            fs::remove_file(outside.join("outage"))
        });
        run(&project, &ids)
    })?;

    let mut decisions = 0;
    for _ in 0..MORNINGS {
        for (campaign, _) in campaigns.iter().zip(&statuses).filter(|(_, status)| status["outcome"] != "done")
        {
            campaign.take(&["resume {campaign}"])?;
            decisions += 1;
        }
        statuses = run(&project, &ids)?;
    }
    ensure!(outside.join("flaked").exists(), "the flaky test never failed");
    Ok(Night {
        landed: ids.iter().filter(|id| project.root().join(format!("{id}.txt")).exists()).count(),
        decisions,
        attempts: statuses.iter().filter_map(|status| status["attempts"].as_u64()).sum(),
    })
}

/// Where `run` leaves each of `ids`, whatever its exit status.
fn run(project: &Project, ids: &[String]) -> Result<Vec<Value>> {
    let output = project.command(PRODUCT).args(["run", "--json"]).args(ids).output()?;
    let reply: Value = serde_json::from_slice(&output.stdout).with_context(|| format!("{output:?}"))?;
    let status =
        |id: &String| reply["campaigns"].as_array()?.iter().find(|it| it["campaign"] == **id).cloned();
    ids.iter().map(status).collect::<Option<_>>().with_context(|| format!("`run` said {reply}"))
}
