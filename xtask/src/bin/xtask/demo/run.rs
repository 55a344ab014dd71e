//! `make demo-run`: three campaigns at once, from brief to main, with a scripted agent.

use anstream::println;
use anyhow::{Result, ensure};

use super::{Actor, BRIEF, BRIEF_PATH, Tour};

const AGENT: &str = include_str!("agent.sh");

/// Each brief's file and feature. The agent fails a test in the second, and a review in the third.
const FEATURES: [(&str, &str); 3] =
    [("saved-searches", "Saved searches"), ("export", "Export results"), ("alerts", "Search alerts")];

pub fn show() -> Result<()> {
    let mut tour = Tour::start("Three campaigns at once, with `run`.")?;
    let agent = tour.project.outside().join("agent.sh");
    tour.project.write(agent.as_str(), AGENT)?;

    tour.scene(Actor::Person, "Policy. The agent here is a shell script, so no model is asked anything.")
        .runs(&format!("git config pipeline-transition.command.script 'sh {agent}'"))?
        .runs("git config pipeline-transition.agent script")?
        .runs("git config pipeline-transition.verifier.test '! grep -H TODO *.txt'")?
        .runs("git config pipeline-transition.delivery local")?;

    tour.scene(Actor::Agent("interview"), "Three interviews have ended, each with a brief.");
    for (file, feature) in FEATURES {
        let path = BRIEF_PATH.replace("saved-searches", file);
        tour.project.write(&path, &BRIEF.replace("Saved searches", feature))?;
        tour.runs(&format!("pipeline-transition handoff --decision continue --brief {path} --parent app-7 --create | head -n 1"))?;
    }

    tour.scene(Actor::Person, "`run` has all three planned, and stops where a person is needed.")
        .watches("pipeline-transition run --all")?;
    tour.scene(Actor::Person, "The one decision.");
    for number in 1..=FEATURES.len() {
        tour.runs(&format!("pipeline-transition approve app-7.{number} | head -n 1"))?;
    }
    tour.scene(
        Actor::Person,
        "The rest needs no one: one build fails its test, and one review sends work back.",
    )
    .watches("pipeline-transition run --all")?;
    tour.scene(Actor::Person, "All three are on main.").runs("git grep It main -- '*.txt'")?;
    for (file, _) in FEATURES {
        tour.project.read(&format!("{file}.txt"))?;
    }
    Ok(())
}

impl Tour {
    /// Gives the command our own terminal, so that its live view shows.
    fn watches(&self, line: &str) -> Result<&Self> {
        println!("{} $ {line}", self.prompt());
        let status =
            self.project.shell(line).envs(std::env::var_os("TERM").map(|term| ("TERM", term))).status()?;
        ensure!(status.success(), "expected `{line}` to succeed, found {status}");
        Ok(self)
    }
}
