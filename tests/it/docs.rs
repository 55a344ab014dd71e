//! The README, the manual and the schemas say what the program does.

use std::collections::BTreeSet;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use clap::CommandFactory;
use pipeline_transition::cli::reference::GROUPS;
use pipeline_transition::grammar::Cli;
use pipeline_transition::model::policy;
use pipeline_transition::model::problem::{Class, Code, Exit};
use pulldown_cmark::{Event, Parser, Tag};
use xtask::Rig;

use crate::run::Project;
use crate::scenario::{App, BRIEF, MANIFEST};

fn project(path: impl AsRef<Utf8Path>) -> Utf8PathBuf {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn page(path: impl AsRef<Utf8Path>) -> String {
    fs::read_to_string(project(path)).unwrap()
}

fn fenced<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```").filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// Every command with its whole name, the top one first.
fn commands(command: &clap::Command, path: &str) -> Vec<(String, clap::Command)> {
    let below = command.get_subcommands().flat_map(|it| commands(it, &format!("{path} {}", it.get_name())));
    std::iter::once((path.to_owned(), command.clone())).chain(below).collect()
}

/// A repository that has only the example brief.
fn newcomers_repository() -> App {
    let app = App::on(Rig::shared().scratch_with_git_hooks().unwrap());
    app.sh(&format!("rm {MANIFEST} {BRIEF}; git config --remove-section pipeline-transition.verifier"));
    app.write("working/grills/saved-searches.md", page("working/grills/saved-searches.md"));
    app
}

/// Runs each `$` line of the page's `console` blocks. What follows it must be what it prints, where
/// `…` stands for anything.
#[track_caller]
fn follow_examples(app: &App, path: &str, mut epic: String) {
    let transcript = fenced(&page(path), "console").concat();
    let examples: Vec<String> = transcript.split_inclusive('\n').fold(Vec::new(), |mut examples, line| {
        match line.strip_prefix("$ ") {
            Some(command) => examples.push(command.to_owned()),
            None => examples.last_mut().unwrap().push_str(line),
        }
        examples
    });
    assert!(examples.len() >= 5);
    let mut wrong = String::new();
    for (command, shown) in examples.iter().map(|example| example.split_once('\n').unwrap()) {
        let printed = app.person().follow(&format!("({}) 2>&1 || true", command.replace("app-7", &epic)));
        if command.starts_with("bd create") {
            epic = printed.lines().last().unwrap().to_owned();
            continue;
        }
        // These depend on the machine.
        let printed: String = printed
            .split_inclusive('\n')
            .filter(|line| !line.starts_with("Waiting for") && !line.starts_with("The sandbox is"))
            .collect();
        let pattern = regex_lite::escape(&shown.replace("app-7", &epic)).replace('…', "(?s:.*)");
        if !regex_lite::Regex::new(&format!("^{pattern}$")).unwrap().is_match(&printed) {
            wrong += &format!("$ {command}\n{printed}");
        }
    }
    assert!(wrong.is_empty(), "{path} does not show this:\n{wrong}");
}

#[test]
fn the_readmes_examples_print_what_it_shows() {
    let app = newcomers_repository();
    app.person().ok("setup --verifier test=true");
    follow_examples(&app, "README.md", String::new());
}

#[test]
fn the_tutorial_takes_a_fix_to_main_in_five_lines_and_two_attempts() {
    let project = Project::of(newcomers_repository());
    project.sh("git config --unset pipeline-transition.delivery; printf 'test:\\n\\ttrue\\n' >Makefile");
    project.sh("git add Makefile; git commit -qm 'Add the tests'");
    let tutorial = page("docs/tutorial.md");
    let lines = fenced(&tutorial, "sh")[0];
    assert!(page("README.md").contains(lines));
    let mut epic = String::new();
    // The rig has run `bd init`.
    for line in lines.strip_prefix("bd init\n").unwrap().lines() {
        project.person().follow(&line.replace("app-1", &epic));
        epic = project.git(&["config", "pipeline-transition.epic"]);
    }
    assert_eq!(project.stages_started(&format!("{epic}.1")), ["implement", "review"]);
    assert_eq!(project.git(&["show", &format!("main:{epic}.1.txt")]), "work 1");
    follow_examples(&project, "docs/tutorial.md", epic);
}

#[test]
fn help_leads_with_the_entry_boundary() {
    let help = App::without_tracker().person().follow("pipeline-transition --help");
    let listed: Vec<&str> =
        help.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert_eq!(listed[..3], ["handoff", "init", "entry-context"]);
    assert!(Cli::command().get_subcommands().all(|command| listed.contains(&command.get_name())), "{help}");
}

#[test]
fn every_command_has_an_example_that_parses() {
    for (path, command) in commands(&Cli::command(), "pipeline-transition") {
        let help = command.get_after_help().unwrap_or_else(|| panic!("{path} has no example")).to_string();
        let examples: Vec<&str> =
            help.lines().map(str::trim).filter(|line| line.starts_with(&path)).collect();
        assert!(!examples.is_empty(), "{path} has no example");
        for example in examples {
            let words = shlex::split(example.split(['|', '<']).next().unwrap()).unwrap();
            Cli::command().try_get_matches_from(words).unwrap_or_else(|error| panic!("{example}: {error}"));
        }
    }
}

#[test]
fn the_references_have_every_command_and_flag() {
    let mut grammar = Cli::command().disable_help_subcommand(true).disable_version_flag(true);
    grammar.build();
    let mut words = Vec::new();
    for (_, command) in commands(&grammar, "") {
        words.push(command.get_name().to_owned());
        words.extend(command.get_arguments().filter_map(|arg| Some(format!("--{}", arg.get_long()?))));
    }
    assert!(words.iter().any(|word| word == "--allow-publish"));

    let app = App::without_tracker();
    let outside = app.person().within(app.scratch.outside());
    let man = outside.follow("pipeline-transition man").replace("\\-", "-");
    for (name, text) in [
        ("commands.md", page("docs/commands.md")),
        ("man", man),
        ("completions", outside.follow("pipeline-transition completions bash")),
    ] {
        for word in &words {
            assert!(text.contains(word), "{name} lacks {word}");
        }
    }
}

/// With `INSTA_UPDATE=always`, this writes the page, as for a snapshot.
#[track_caller]
fn is_generated(path: &str, body: &str) {
    let update = "INSTA_UPDATE=always cargo test docs::";
    let text = format!("<!-- Generated by `{update}`. -->\n{body}");
    if std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
        fs::write(project(path), &text).unwrap();
    }
    assert!(page(path) == text, "{path} is stale: run `{update}`");
}

/// The command's arguments, with the optional ones in brackets. A bare `ID` stands for `--campaign` too.
fn synopsis(command: &clap::Command) -> String {
    let has_id = command.get_positionals().any(|arg| arg.get_value_names().is_some_and(|it| it == ["ID"]));
    let is_shown = |arg: &&clap::Arg| !(arg.is_global_set() || has_id && arg.get_long() == Some("campaign"));
    let flags = command.get_arguments().filter(|arg| !arg.is_positional() && arg.get_id() != "help");
    let word = |arg: &clap::Arg| {
        let word = arg.to_string().replace(['<', '>'], "");
        if arg.is_required_set() || arg.is_positional() { format!(" {word}") } else { format!(" [{word}]") }
    };
    command.get_positionals().chain(flags.filter(is_shown)).map(word).collect()
}

#[test]
fn the_list_of_commands_is_current() {
    let mut grammar = Cli::command().disable_help_subcommand(true).disable_version_flag(true);
    grammar.build();
    let mut text =
        "# Commands\n\n`pipeline-transition COMMAND --help` explains each flag, and has an example. \
        A command that is about one campaign needs its `ID`, bare or as `--campaign ID`.\n\n## Options for every command\n\n"
            .to_owned();
    for option in grammar.get_arguments().filter(|arg| arg.is_global_set()) {
        let default = option.get_default_values().first().filter(|_| option.get_action().takes_values());
        let default = default.map(|it| format!(" (default {})", it.display())).unwrap_or_default();
        let name = option.to_string().replace(['<', '>'], "");
        text += &format!("- `{name}`: {}{default}\n", option.get_help().unwrap());
    }
    for (path, command) in commands(&grammar, "").into_iter().skip(1) {
        let path = path.trim_start();
        if let Some((_, title)) = GROUPS.iter().find(|(first, _)| *first == path) {
            text += &format!("\n## {title}\n\n");
        }
        if !command.has_subcommands() {
            text += &format!("- `{path}{}`<br>{}\n", synopsis(&command), command.get_about().unwrap());
        }
    }
    is_generated("docs/commands.md", &text);
}

#[test]
fn the_list_of_codes_is_current() {
    let mut text = "# Problem codes\n\nScripts can rely on these codes, but not on the messages. \
        A problem [exits](formats.md#json-and-exit-status) 1 unless its heading says otherwise.\n"
        .to_owned();
    for (topic, codes) in Code::TOPICS {
        let (first, _) = codes[0];
        text += &match first.exit() {
            Exit::Refused => format!("\n## {topic}\n\n"),
            exit => format!("\n## {topic}, with exit {}\n\n", exit as u8),
        };
        let writes = match first.class() {
            Class::Document => Some("anything"),
            Class::Work => Some("code"),
            _ => None,
        };
        if let Some(what) = writes {
            text += &format!(
                "In a stage that writes {what}, `run` gives these to the next attempt, unless the fix is a person's.\n\n"
            );
        }
        text.extend(codes.iter().map(|(code, cause)| format!("- `{code}`: {cause}\n")));
    }
    is_generated("docs/codes.md", &text);
}

/// `KEYS` is complete, since `Policy::setting` reads no other key and `run` refuses any other.
#[test]
fn one_page_has_every_policy_key_and_no_other() {
    let page = page("docs/policy.md");
    let cells = page.lines().filter_map(|line| line.strip_prefix("| `")?.split("` |").next());
    let names = cells.flat_map(|cell| cell.split("`, `"));
    let documented: BTreeSet<&str> = names.map(|name| name.trim_end_matches(char::is_uppercase)).collect();
    assert_eq!(documented, policy::KEYS.split(' ').collect());
}

#[test]
fn the_schemas_and_the_diagram_are_current() {
    let app = App::without_tracker();
    for file in ["manifest", "verdict"] {
        let command = format!("pipeline-transition schema {file}");
        assert_eq!(
            page(format!("schemas/{file}.json")),
            app.person().follow(&command),
            "write it again with `{command}`"
        );
    }
    assert_eq!(
        fenced(&page("docs/stages.md"), "mermaid"),
        [app.person().follow("pipeline-transition graph")]
    );
}

#[test]
fn every_link_leads_somewhere() {
    let manual = project("docs").read_dir_utf8().unwrap().map(|entry| entry.unwrap().into_path());
    for path in manual.chain(["README.md", "CHANGELOG.md"].map(project)) {
        for event in Parser::new(&page(&path)) {
            let Event::Start(Tag::Link { dest_url: link, .. }) = event else { continue };
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(link.starts_with("https://") || target.exists(), "{path}: {link}");
            let slug = |heading: &str| {
                heading
                    .trim_start_matches(['#', ' '])
                    .replace(['`', ','], "")
                    .replace(' ', "-")
                    .to_lowercase()
            };
            assert!(
                anchor.is_empty()
                    || page(&target).lines().any(|line| line.starts_with('#') && slug(line) == anchor),
                "{path}: {link}"
            );
        }
    }
}
