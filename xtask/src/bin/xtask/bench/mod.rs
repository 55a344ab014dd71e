//! The benchmark: `hyperfine` times the product's command line, on a real `bd`.
//!
//! It reports and never judges: a missed goal is a word in a table. Only a command that fails, or
//! that had nothing to do, fails the run.

mod commands;
mod entry;
mod guard;
mod inputs;
mod measure;
mod night;
mod run;
mod sandbox;
mod workers;

use std::cell::OnceCell;
use std::time::Instant;
use std::{env, fs, thread};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use clap::builder::PossibleValuesParser;
use xtask::Rig;

use crate::project::{PRODUCT, Project};

/// It may print a table of details, and returns its rows for the table of goals.
type Section = fn(&Bench) -> Result<Vec<Goal>>;

const SECTIONS: &[(&str, Section)] = &[
    ("entry", entry::section),
    ("commands", commands::section),
    ("sandbox", sandbox::section),
    ("run", run::section),
    ("workers", workers::section),
    ("night", night::section),
    ("guard", guard::section),
];

const BASELINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/baseline/pipeline-transition.sh");

#[derive(clap::Args)]
pub struct Options {
    /// The sections to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(SECTIONS.iter().map(|(name, _)| name)))]
    sections: Vec<String>,
    /// Fewer rounds, quicker agents, and a large project a tenth the size
    #[arg(long)]
    quick: bool,
    /// A program with the same handoff, init and entry-context, to compare with
    #[arg(long, value_name = "PROGRAM", default_value = BASELINE)]
    baseline: Utf8PathBuf,
    /// Time this build, rather than make a release build
    #[arg(long, value_name = "PROGRAM")]
    binary: Option<Utf8PathBuf>,
    /// The last release's binary, to put through the same bad night
    #[arg(long, value_name = "PROGRAM")]
    release: Option<Utf8PathBuf>,
}

/// What every section works with.
struct Bench {
    rig: Rig,
    hyperfine: Utf8PathBuf,
    product: Utf8PathBuf,
    baseline: Utf8PathBuf,
    release: Option<Utf8PathBuf>,
    quick: bool,
    large: OnceCell<Project>,
}

/// A row of the last table.
struct Goal {
    work: String,
    measured: String,
    /// The goal and whether it is met, if there is one.
    target: Option<(String, bool)>,
}

pub fn run(options: &Options) -> Result<()> {
    let locate = |path: &Utf8PathBuf| path.canonicalize_utf8().with_context(|| format!("cannot find {path}"));
    let bench = Bench {
        baseline: locate(&options.baseline)?,
        product: options.binary.as_ref().map_or_else(build_release, locate)?,
        release: options.release.as_ref().map(locate).transpose()?,
        hyperfine: xtask::hyperfine()?,
        rig: Rig::start()?,
        quick: options.quick,
        large: OnceCell::new(),
    };
    let versions = bench.project()?.sh("pipeline-transition --version; git --version; bd version")?;
    println!("# Benchmark{}\n", if options.quick { ", quick run" } else { "" });
    println!("On {}.", machine());
    println!("{}, on {}.", versions.trim_end().replace('\n', "; "), bench.rig.store());
    println!("Timing {}. The baseline is {}.", bench.product, bench.baseline);

    let mut goals = Vec::new();
    for (name, section) in SECTIONS {
        if options.sections.is_empty() || options.sections.iter().any(|chosen| chosen == name) {
            let start = Instant::now();
            goals.extend(section(&bench).with_context(|| format!("the section `{name}` failed"))?);
            eprintln!("The section `{name}` took {} s.", start.elapsed().as_secs());
        }
    }
    println!("\n## Goals\n\n| Work | Measured | Goal | |\n|---|---|---|---|");
    for Goal { work, measured, target } in goals {
        match target {
            Some((goal, true)) => println!("| {work} | {measured} | {goal} | Met |"),
            Some((goal, false)) => println!("| {work} | {measured} | {goal} | **Missed** |"),
            None => println!("| {work} | {measured} | | |"),
        }
    }
    Ok(())
}

impl Bench {
    /// A repository whose verifier passes at once, and which delivers to its own `main`.
    fn project(&self) -> Result<Project> {
        let project = Project::new(&self.rig, &self.product)?;
        project.sh("git config pipeline-transition.verifier.test true
                    git config pipeline-transition.delivery local
                    git config maintenance.auto false")?;
        Ok(project)
    }

    /// A repository of many files and many beads, and its description. The sections share it.
    fn large_project(&self) -> Result<(&Project, String)> {
        let thousands = self.full_or_quick(10, 1);
        let description = format!("{thousands},000 files and beads");
        if let Some(project) = self.large.get() {
            return Ok((project, description));
        }
        let project = self.project()?;
        inputs::enlarge(&project, thousands * 1000)?;
        Ok((self.large.get_or_init(|| project), description))
    }

    fn full_or_quick(&self, full: usize, quick: usize) -> usize {
        if self.quick { quick } else { full }
    }
}

fn build_release() -> Result<Utf8PathBuf> {
    eprintln!("Building {PRODUCT} for release…");
    // The package alone, so that it gets no feature that only this crate asks for.
    xtask::build(PRODUCT, &["--release", "--package", PRODUCT])
}

/// The processor's name and the load are there where `/proc` is.
fn machine() -> String {
    let [cpu, load] =
        ["/proc/cpuinfo", "/proc/loadavg"].map(|file| fs::read_to_string(file).unwrap_or_default());
    let facts = [
        Some(format!("{} {}", env::consts::OS, env::consts::ARCH)),
        thread::available_parallelism().ok().map(|cores| format!("{cores} cores")),
        cpu.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(": ")?.1.to_owned())),
        load.split_whitespace().next().map(|load| format!("a load of {load}")),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
