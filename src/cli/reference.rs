//! What the program can say about itself, with no repository: help, completions, its manual, schemas.

use clap::CommandFactory;
use clap::builder::StyledStr;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use serde::Serialize;

use crate::PROGRAM;
use crate::grammar::{Cli, File, Reference};
use crate::model::campaign::Verdict;
use crate::model::manifest::ManifestFile;
use crate::workspace::{Details, Page, Report};

/// Clap lists subcommands under one heading. Each of these starts a new one, at the command that it names.
pub const GROUPS: [(&str, &str); 6] = [
    ("handoff", "The entry boundary"),
    ("new", "For a person"),
    ("context", "For an agent, after entry"),
    ("graph", "Looking and checking"),
    ("repair", "Repairs"),
    ("setup", "Setting up"),
];

#[derive(Serialize)]
pub struct Printed {
    text: String,
}

impl Details for Printed {
    fn stdout(report: &Report<Self>, _: Page<'_>) -> String {
        report.details.text.clone()
    }
}

pub fn report(reference: &Reference) -> Report<Printed> {
    let mut bytes = Vec::new();
    // Writing to memory cannot fail.
    match reference {
        Reference::Completions { shell } => {
            clap_complete::generate(*shell, &mut Cli::command(), PROGRAM, &mut bytes)
        }
        Reference::Schema { file: File::Manifest } => bytes = pretty(schemars::schema_for!(ManifestFile)),
        Reference::Schema { file: File::Verdict } => bytes = pretty(schemars::schema_for!(Verdict)),
        Reference::Man => drop(manual(&mut bytes)),
    }
    Report::default().with(Printed { text: String::from_utf8_lossy(&bytes).into_owned() })
}

/// The grammar, with its commands in groups in the top-level help.
pub fn grammar() -> clap::Command {
    let command = Cli::command();
    let (heading, literal) = (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let entry = |subcommand: &clap::Command| {
        let name = subcommand.get_name();
        let group = GROUPS
            .iter()
            .find(|(first, _)| *first == name)
            .map(|(_, title)| format!("\n{heading}{title}:{heading:#}\n"));
        format!(
            "{}  {literal}{name:<13}{literal:#}  {}\n",
            group.unwrap_or_default(),
            subcommand.get_about().cloned().unwrap_or_default()
        )
    };
    let commands: String = command.get_subcommands().map(entry).collect();
    command.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n{commands}\n{heading}Options:{heading:#}\n{{options}}{{after-help}}"))
}

fn pretty(schema: schemars::Schema) -> Vec<u8> {
    format!("{:#}\n", schema.to_value()).into_bytes()
}

/// One page, with a section for each command.
fn manual(page: &mut Vec<u8>) -> std::io::Result<()> {
    let command = Cli::command();
    let man = Man::new(command.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    man.render_options_section(page)?;

    let mut roff = Roff::new();
    verbatim(roff.control("SH", ["OVERVIEW"]), &command.get_after_help().cloned().unwrap_or_default());
    describe(roff.control("SH", ["COMMANDS"]), &command, PROGRAM);
    roff.to_writer(page)
}

fn describe(roff: &mut Roff, parent: &clap::Command, path: &str) {
    for command in parent.get_subcommands() {
        let path = format!("{path} {}", command.get_name());
        let mut bare = command.clone().bin_name(&path).disable_help_flag(true).disable_help_subcommand(true);
        verbatim(roff.control("SS", [path.trim_start_matches(PROGRAM).trim_start()]), &bare.render_help());
        describe(roff, command, &path);
    }
}

fn verbatim(roff: &mut Roff, text: &StyledStr) {
    roff.control("nf", []).text([roman(text.to_string())]).control("fi", []);
}
