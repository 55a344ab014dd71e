//! A person's short forms.

use clap::{CommandFactory, Parser};
use pipeline_transition::grammar::{Cli, Command};
use pipeline_transition::model::request::words;
use pipeline_transition::text::shell::CommandLine;

use super::{assert_in_order, read};
use crate::scenario::App;

/// The words of each command that takes `--campaign`, with its other required flags.
fn lines_for(command: &clap::Command, mut words: Vec<String>) -> Vec<Vec<String>> {
    words.push(command.get_name().to_owned());
    let mut lines: Vec<_> = command.get_subcommands().flat_map(|it| lines_for(it, words.clone())).collect();
    if command.get_arguments().any(|arg| arg.get_long() == Some("campaign")) {
        for arg in command.get_arguments().filter(|arg| arg.is_required_set()) {
            let choice = arg.get_possible_values().pop();
            words.push(format!(
                "--{}={}",
                arg.get_long().unwrap(),
                choice.as_ref().map_or("x-1", |it| it.get_name())
            ));
        }
        lines.push(words);
    }
    lines
}

#[test]
fn a_bare_id_works_wherever_the_flag_does() {
    let mut grammar = Cli::command();
    grammar.build();
    let lines = lines_for(&grammar, Vec::new());
    assert!(lines.len() > 20, "{lines:?}");
    for line in lines {
        let request = |id: &[&str]| {
            let parsed = Cli::try_parse_from(line.iter().map(String::as_str).chain(id.iter().copied()));
            match parsed.unwrap_or_else(|error| panic!("{line:?}: {error}")).command {
                Command::Request(request) => words(CommandLine::new(""), &request).to_string(),
                other => panic!("{other:?} is no request"),
            }
        };
        assert_eq!(request(&["app-7.1"]), request(&["--campaign", "app-7.1"]));
        assert!(request(&["app-7.1"]).contains("app-7.1"), "{line:?}");
    }
}

#[test]
fn help_has_the_entry_commands_and_then_the_persons() {
    let help = read(&App::without_tracker().person(), "--help");
    let groups: Vec<&str> = help.split("\n\n").skip(2).collect();
    assert_in_order(groups[0], &["\n  handoff ", "\n  init ", "\n  entry-context "]);
    assert_eq!(groups[0].lines().count(), 4, "{help}");
    let persons = ["status", "approve", "reject", "answer", "pause", "resume", "cancel", "log"];
    assert!(groups[1].starts_with("For a person:"), "{help}");
    assert!(persons.iter().all(|name| groups[1].contains(&format!("\n  {name} "))), "{help}");
}
