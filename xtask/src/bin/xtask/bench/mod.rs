//! The benchmark: every command through its command line, on a real `bd`.
//!
//! It reports and never judges: a missed target is a word in a table. Only a command that ends
//! otherwise than expected fails the run.

mod agent;
mod crowd;
mod memory;
mod sections;
mod steps;
pub mod stopwatch;
mod subject;
mod table;
mod timings;
mod trace;
mod words;

use std::cell::OnceCell;
use std::time::Instant;
use std::{env, fs, thread};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use clap::ValueEnum;
use xtask::Rig;

use crate::project::{PRODUCT, Project};
use table::thousands;

const BASELINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/baseline/pipeline-transition.sh");

const METHOD: &str = "\
Times are medians, in milliseconds. A shim around bd, git and sh clocks each of their runs, and the
shim's cost is measured and taken off. \"Own\" is the time outside bd, verifiers and agents, so it
includes git. \"Calls\" counts the runs of bd. \"Peak\" is the resident memory of our process, or of
a verifier, an agent or the git that fills a clean checkout, if that is more.";

const GOALS: &str = "\
Each is the worst case of the tables above. The figures for spec-kit 1.2.3 and for the skills are
given, and were not measured in this run.";

#[derive(clap::Args)]
pub struct Options {
    /// The sections to run [default: all]
    sections: Vec<Section>,
    /// Fewer rounds, and large inputs a tenth the size
    #[arg(long)]
    quick: bool,
    /// A program with the same handoff, init and entry-context, to compare with
    #[arg(long, value_name = "PROGRAM", default_value = BASELINE)]
    baseline: Utf8PathBuf,
    /// Time this build, rather than make a release build
    #[arg(long, value_name = "PROGRAM")]
    binary: Option<Utf8PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Section {
    Boundary,
    Reading,
    Stages,
    Run,
    Twenty,
    Guard,
}

/// What every section works with.
struct Bench {
    rig: Rig,
    product: Utf8PathBuf,
    baseline: Utf8PathBuf,
    quick: bool,
    large: OnceCell<Project>,
}

pub fn run(options: &Options) -> Result<()> {
    let locate = |path: &Utf8PathBuf| path.canonicalize_utf8().with_context(|| format!("cannot find {path}"));
    let baseline = locate(&options.baseline)?;
    let product = options.binary.as_ref().map_or_else(build_release, locate)?;

    let start = Instant::now();
    let bench = Bench { rig: Rig::start()?, product, baseline, quick: options.quick, large: OnceCell::new() };
    let versions = bench.project()?.sh("pipeline-transition --version; git --version; bd version")?;
    println!("# Benchmark{}\n", if options.quick { ", quick run" } else { "" });
    println!("On {}, with a load of {}.", machine(), load());
    println!("The baseline is {}.", bench.baseline);
    if let Some(binary) = &options.binary {
        println!("Timing {binary}, as it was built.");
    }
    println!("{}, on {}.\n\n{METHOD}", versions.trim_end().replace('\n', "; "), bench.rig.store());

    let sections = if options.sections.is_empty() { Section::value_variants() } else { &options.sections };
    let mut goals = Vec::new();
    for section in sections {
        goals.extend(match section {
            Section::Boundary => sections::boundary::run(&bench)?,
            Section::Reading => sections::reading::run(&bench)?,
            Section::Stages => sections::stages::run(&bench)?,
            Section::Run => sections::runner::run(&bench)?,
            Section::Twenty => sections::twenty::run(&bench)?,
            Section::Guard => sections::guard::run(&bench)?,
        });
        println!("\nAfter {} s, the load is {}.", start.elapsed().as_secs(), load());
    }
    table::print("Goals", GOALS, goals);
    Ok(())
}

impl Bench {
    /// A repository whose verifier passes at once, and which delivers to its own `main`.
    fn project(&self) -> Result<Project> {
        let project = Project::new(&self.rig, &self.product)?;
        project.sh("git config pipeline-transition.verifier.test true
                    git config pipeline-transition.delivery local
                    git config maintenance.auto false")?;
        stopwatch::install(&project)?;
        Ok(project)
    }

    /// A repository of many files and many beads, and its description. The sections share it.
    fn large_project(&self) -> Result<(&Project, String)> {
        let count = self.size(10_000);
        let description = format!("{0} files and {0} beads", thousands(count));
        if let Some(project) = self.large.get() {
            return Ok((project, description));
        }
        let project = self.project()?;
        crowd::add_code(&project, count)?;
        crowd::import(&project, crowd::tasks(count))?;
        Ok((self.large.get_or_init(|| project), description))
    }

    fn rounds(&self, full: usize) -> usize {
        if self.quick { full.div_ceil(3) } else { full }
    }

    fn size(&self, full: usize) -> usize {
        if self.quick { full / 10 } else { full }
    }
}

fn build_release() -> Result<Utf8PathBuf> {
    eprintln!("Building {PRODUCT} for release…");
    // The package alone, so that it gets no feature that only this crate asks for.
    xtask::build(PRODUCT, &["--release", "--package", PRODUCT])
}

/// The processor's name is there where `/proc` is.
fn machine() -> String {
    let cpu = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let facts = [
        Some(format!("{} {}", env::consts::OS, env::consts::ARCH)),
        thread::available_parallelism().ok().map(|cores| format!("{cores} cores")),
        cpu.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(": ")?.1.to_owned())),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// The average over the last minute.
fn load() -> String {
    let averages = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    averages.split_whitespace().next().unwrap_or("unknown").to_owned()
}
