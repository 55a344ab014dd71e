//! The first tour: how a brief gets into the pipeline, or does not.

use anstream::println;
use anyhow::Result;

use super::Actor::{Agent, Person};
use super::{BRIEF_PATH, Tour};

const DISCARDED_BRIEF: &str = "\
---
feature: Voice search
date: 2027-01-02
status: draft
source: /grill-me session
---

## Problem

None that we could find: support staff work at a keyboard, in a shared room.
";

pub fn show() -> Result<()> {
    let mut tour = Tour::start("From an interview to a campaign")?;
    // This tour stops before any test runs, and `init` would warn that there is none.
    tour.project.sh("git config pipeline-transition.verifier.test 'sh test.sh'")?;
    let handoff = |decision| {
        format!("pipeline-transition handoff --decision {decision} --brief {BRIEF_PATH} --parent app-7")
    };

    tour.scene(
        Agent("session-1"),
        "An agent has interviewed the user about a feature, and left a draft brief.",
    )
    .runs(&format!("head -n 11 {BRIEF_PATH}"))?;
    tour.scene(
        Agent("session-1"),
        "The user says \"not now\", so the brief is parked as a campaign under the epic.",
    )
    .runs(&format!("{} --create", handoff("park")))?;
    tour.scene(Person, "A week later, the board says where things stand and whose move it is.")
        .runs("pipeline-transition status")?;
    tour.scene(
        Agent("session-2"),
        "The user says \"go ahead\", and another session resumes the same campaign.",
    )
    .runs(&format!("{} --campaign app-7.1", handoff("continue")))?;
    tour.scene(
        Agent("session-2"),
        "That session may not start the work: it knows things that the brief does not say.",
    )
    .is_refused("pipeline-transition init --campaign app-7.1")?;
    tour.scene(Agent("session-3"), "A fresh session may. This approves the brief and starts the pipeline.")
        .runs("pipeline-transition init --campaign app-7.1")?;
    tour.scene(Agent("session-3"), "It works from the approved brief alone, verified to be unchanged.")
        .runs(&format!("pipeline-transition entry-context --campaign app-7.1 --brief {BRIEF_PATH}"))?;
    tour.scene(
        Agent("session-4"),
        "Another interview ends in \"no\". Its brief is archived, and the tracker is untouched.",
    )
    .writes("working/grills/voice-search.md", DISCARDED_BRIEF)?
    .runs("pipeline-transition handoff --decision abandon --brief working/grills/voice-search.md")?;

    println!("\nTo follow a campaign from here to done: make demo-stages");
    Ok(())
}
