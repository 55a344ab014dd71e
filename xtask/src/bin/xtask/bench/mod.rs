//! The benchmark: every command through its command line, on a real `bd`.
//!
//! It reports and never judges: a missed target is a word in a table. Only a command that ends
//! otherwise than expected fails the run.

mod crowd;
mod sections;
mod steps;
pub mod stopwatch;
mod subject;
mod table;
mod timings;
mod trace;
mod words;

use std::time::Instant;
use std::{env, fs, thread};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use clap::ValueEnum;
use xtask::Rig;

use crate::project::{PRODUCT, Project};

const METHOD: &str = "\
Times are medians, in milliseconds. A shim around bd, git and the verifier clocks each of their runs,
and the shim's cost is measured and taken off. \"Own\" is the time outside bd and the verifier, so it
includes git. \"Calls\" counts the runs of bd. \"Peak\" is the resident memory of our process alone.";

#[derive(clap::Args)]
pub struct Options {
    /// The sections to run [default: all]
    sections: Vec<Section>,
    /// Fewer rounds, and large inputs a tenth the size
    #[arg(long)]
    quick: bool,
    /// A program with the same handoff, init and entry-context, to compare with
    #[arg(long, value_name = "PROGRAM")]
    baseline: Option<Utf8PathBuf>,
    /// Time this build, rather than make a release build
    #[arg(long, value_name = "PROGRAM")]
    binary: Option<Utf8PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Section {
    Boundary,
    Reading,
    Stages,
    Guard,
}

/// What every section works with.
struct Bench {
    rig: Rig,
    product: Utf8PathBuf,
    baseline: Option<Utf8PathBuf>,
    quick: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let locate = |path: &Utf8PathBuf| path.canonicalize_utf8().with_context(|| format!("cannot find {path}"));
    let baseline = options.baseline.as_ref().map(locate).transpose()?;
    let product = options.binary.as_ref().map_or_else(build_release, locate)?;

    let start = Instant::now();
    let bench = Bench { rig: Rig::start()?, product, baseline, quick: options.quick };
    let versions = bench.project()?.sh("pipeline-transition --version; git --version; bd version")?;
    println!("# Benchmark{}\n", if options.quick { ", quick run" } else { "" });
    println!("On {}.", machine());
    if let Some(binary) = &options.binary {
        println!("Timing {binary}, as it was built.");
    }
    println!("{}, on {}.\n\n{METHOD}", versions.trim_end().replace('\n', "; "), bench.rig.store());

    let sections = if options.sections.is_empty() { Section::value_variants() } else { &options.sections };
    for section in sections {
        match section {
            Section::Boundary => sections::boundary::run(&bench)?,
            Section::Reading => sections::reading::run(&bench)?,
            Section::Stages => sections::stages::run(&bench)?,
            Section::Guard => sections::guard::run(&bench)?,
        }
    }
    println!("\nTook {} s.", start.elapsed().as_secs());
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

/// The processor's name and the load are there where `/proc` is.
fn machine() -> String {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let (cpu, load) = (read("/proc/cpuinfo"), read("/proc/loadavg"));
    let facts = [
        Some(format!("{} {}", env::consts::OS, env::consts::ARCH)),
        thread::available_parallelism().ok().map(|cores| format!("{cores} cores")),
        cpu.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(": ")?.1.to_owned())),
        load.split_whitespace().next().map(|load| format!("load {load} at the start")),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
