//! The guard takes our commands from the real grammar, so it knows each one that is added.

use pipeline_transition::cli::GUARD_HOST;
use pipeline_transition::guard::Parsed;
use pipeline_transition::harness::agent_markers;
use pipeline_transition::model::request::Access;

use super::{Harness, PASS};
use crate::scenario::App;

#[test]
fn whatever_is_for_a_person_is_denied_even_in_a_call_that_does_not_parse() {
    let app = App::without_tracker();
    let harness = Harness::new(&app, "s-1");
    let mut denied = Vec::new();
    for sample in (GUARD_HOST.grammar.samples)() {
        let words = Vec::from_iter(sample.command.iter().chain(&sample.flag).map(String::as_str)).join(" ");
        let code = || harness.bash(&format!("pipeline-transition {words} \"unclosed")).code;
        match sample.parsed {
            Parsed::Command(command) if matches!(command.access, Access::Person(_) | Access::Policy(_)) => {
                assert_eq!(code(), "call-unclear", "{words}");
                denied.push(words);
            }
            Parsed::Command(command) if command.access == Access::Read && sample.flag.is_none() => {
                assert_eq!(code(), PASS, "{words}");
            }
            Parsed::Invalid => assert!(sample.flag.is_some(), "the first example of {words} must parse"),
            _ => {}
        }
    }
    for words in [
        "reject",
        "answer",
        "merge",
        "pause",
        "resume",
        "cancel",
        "run",
        "deliver --allow-publish",
        "setup --verifier",
        "setup --prepare",
    ] {
        assert!(denied.iter().any(|found| found == words), "{words}");
    }
}

#[test]
fn no_agent_marker_may_be_set_or_unset_for_our_command() {
    let app = App::without_tracker();
    let harness = Harness::new(&app, "s-1");
    for marker in agent_markers() {
        for prefix in [format!("{marker}=1"), format!("env -u {marker}"), format!("unset {marker};")] {
            assert_eq!(harness.bash(&format!("{prefix} pipeline-transition status")).code, "session-forged");
        }
    }
}
