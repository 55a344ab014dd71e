//! The prompts that are built in. A prompt is text for a model, and is never run.
//!
//! A prompt describes only the stage's work and names none of our commands, because a headless
//! agent gets the same one. Whoever hands it over adds the closing words.

use camino::{Utf8Path, Utf8PathBuf};

use crate::PROGRAM;
use crate::model::walk::{Gate, Stage};

/// Where a repository keeps its own prompt for `stage`.
pub fn path(stage: &str) -> Utf8PathBuf {
    format!("manifests/prompts/{stage}.md").into()
}

pub fn shipped(stage: &str) -> &'static str {
    macro_rules! prompt {
        ($file:literal) => {
            concat!(
                include_str!(concat!("../../manifests/prompts/", $file)),
                include_str!("../../manifests/prompts/authority.md")
            )
        };
    }
    match stage {
        "create-prp" => prompt!("create-prp.md"),
        "research" => prompt!("research.md"),
        "implement" => prompt!("implement.md"),
        "review" => prompt!("review.md"),
        "deliver" => prompt!("deliver.md"),
        _ => prompt!("any-stage.md"),
    }
}

pub const ONLY_THE_MOVE_IS_LEFT: &str =
    "- This stage's work is already approved or delivered. Change nothing: only the move is left.\n";

/// What a verdict looks like, to end a point of a Markdown list.
pub fn verdict_form(visit: Option<usize>) -> String {
    let visit = visit.map(|visit| format!(r#""visit": {visit}, "#)).unwrap_or_default();
    format!(
        r#"

      {{{visit}"verdict": "changes_requested", "findings": [{{"severity": "high", "file": "PATH", "line": 1,
        "claim": "what is wrong", "evidence": "how you know", "reproduced": true}}]}}

  The verdict is `approved`, or `changes_requested` with at least one finding. A severity is `low`, `medium`,
  `high` or `critical`. `critical` is only for a failure that you reproduced, and rules out `approved`."#
    )
}

/// How a session that a person started leaves `stage`, as a Markdown list.
pub fn closing_by_hand(stage: &Stage, visit: usize, request: &Utf8Path) -> String {
    let advance = "When the work is done, run the `advance` command that is given as the next move.";
    let mut points = Vec::from_iter((!stage.has(&Gate::Delivered)).then(|| advance.to_owned()));
    points.extend(stage.gates.iter().filter_map(|gate| passing_by_hand(gate, visit, request)));
    points.dedup();
    points.push(
        "If a command refuses, do what its fix says. Pass a fix that is a person's on to the user. \
         Stop when the next move is for a person or a fresh session."
            .to_owned(),
    );
    points.push(format!(
        "Put a question to the user. If they are not there, run `{PROGRAM} ask ID -m QUESTION`, and stop."
    ));
    points.iter().map(|point| format!("- {point}\n")).collect()
}

/// What a session must know to get through `gate`, beyond what a refusal would tell it.
fn passing_by_hand(gate: &Gate, visit: usize, request: &Utf8Path) -> Option<String> {
    Some(match gate {
        Gate::Approval => "If `advance` asks for approval, show the user the artifact and the `approve` \
            command, which they run in their own terminal. Once it is approved, leave it as it is: only \
            `advance` remains."
            .to_owned(),
        Gate::ChildrenClosed => "You may track tasks as child beads of the campaign. Close each one first. \
            If `bd` closes the campaign along with the last one, `advance` names the repair."
            .to_owned(),
        Gate::Evidence(_) => format!(
            "Commit everything first. It all lands as one commit: write its title, a blank line and a summary to \
             {request}\n  `advance` runs the project's verifier, which may take minutes: wait for it. If it fails, fix \
             the cause, commit, and run `advance` again."
        ),
        Gate::Verdict => format!(
            "Write your verdict to the file that `advance` names after `--verdict`. If you send the work back, stop.{}",
            verdict_form(Some(visit))
        ),
        Gate::Delivered => format!(
            "Run `{PROGRAM} deliver --campaign ID --title TITLE --summary SUMMARY --finish`, and tell the \
             user where the work is. If delivery is pending, give them the command that it prints, and \
             stop: only they may publish."
        ),
        Gate::Sections(_) | Gate::Hook(_) => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::manifest::Manifest;

    #[test]
    fn a_prompt_names_no_command_and_overrules_general_instructions() {
        let stages = Manifest::absent().every_stage().stages;
        for name in stages.iter().map(|stage| stage.name.as_str()).chain(["other"]) {
            let prompt = shipped(name);
            for command in [PROGRAM, "`advance", "`approve`", "`deliver", "`ask", "`context", "`repair"] {
                assert!(!prompt.contains(command), "the prompt of {name} names {command}");
            }
            assert!(prompt.contains("AGENTS.md"), "{name}");
        }
    }

    #[test]
    fn the_closing_words_follow_the_gates() {
        let topics = ["run the `advance`", "`approve`", "verifier", "`--verdict`", "--title", " ask ID"];
        let mentioned = |stage: &Stage| {
            topics.map(|topic| u8::from(closing_by_hand(stage, 1, "request.md".into()).contains(topic)))
        };
        assert_eq!(
            Vec::from_iter(Manifest::absent().full.stages.iter().map(mentioned)),
            [[1, 1, 0, 0, 0, 1], [1, 0, 1, 0, 0, 1], [1, 0, 0, 1, 0, 1], [0, 0, 0, 0, 1, 1]]
        );
    }
}
