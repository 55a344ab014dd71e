//! The README, the manual and the schemas say what the program does.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use clap::CommandFactory;
use pipeline_transition::cli::grammar::Cli;
use pipeline_transition::model::problem::Code;
use pulldown_cmark::{Event, Parser, Tag};
use strum::VariantArray;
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
fn the_manual_has_every_command_flag_and_code() {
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

    let (codes, guard) = (page("docs/codes.md"), page("docs/guard.md"));
    let cells = codes.lines().filter_map(|line| line.strip_prefix("| `")?.split("` |").next());
    let documented: Vec<&str> = cells.flat_map(|cell| cell.split("`, `")).collect();
    let known: Vec<String> = Code::VARIANTS.iter().map(Code::to_string).collect();
    for code in &known {
        assert!(
            documented.contains(&code.as_str()) || guard.contains(&format!("| `{code}` |")),
            "{code} is not explained"
        );
    }
    for code in documented {
        assert!(known.iter().any(|known| known == code), "{code} is not a code");
    }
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
