//! Repeated runs of one command, and the figures that come of them.

use std::process::{Command, Output};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::table::{Row, mebibytes, milliseconds};
use super::trace::{Helper, Trace};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

/// The traces of one command, in both formats.
#[derive(Default)]
pub struct Timings(Vec<(Format, Trace)>);

impl Timings {
    pub fn push(&mut self, format: Format, trace: Trace) {
        self.0.push((format, trace));
    }

    fn traces(&self) -> impl Iterator<Item = &Trace> {
        self.0.iter().map(|(_, trace)| trace)
    }

    pub fn median(&self, figure: impl Fn(&Trace) -> Duration) -> Duration {
        median(self.traces().map(figure))
    }

    /// Targets are held to the slower format.
    pub fn own(&self) -> Duration {
        self.own_in(Format::Text).max(self.own_in(Format::Json))
    }

    pub fn calls_to(&self, helper: Helper) -> usize {
        self.traces().map(|trace| trace.calls_to(helper).count()).max().unwrap_or_default()
    }

    pub fn peak_bytes(&self) -> u64 {
        self.traces().map(Trace::peak_bytes).max().unwrap_or_default()
    }

    /// The columns that most tables share.
    pub fn row(&self, name: &str) -> Row {
        let own = |format| {
            let was_run = self.0.iter().any(|(used, _)| *used == format);
            if was_run { milliseconds(self.own_in(format)) } else { String::new() }
        };
        Row::new("Command", name)
            .cell("Calls", self.calls_to(Helper::Bd))
            .cell("Total", milliseconds(self.median(Trace::total)))
            .cell("In bd", milliseconds(self.median(|trace| trace.time_in(Helper::Bd))))
            .cell("Git runs", self.calls_to(Helper::Git))
            .cell("Own, text", own(Format::Text))
            .cell("Own, JSON", own(Format::Json))
            .cell("Peak MiB", mebibytes(self.peak_bytes()))
    }

    fn own_in(&self, wanted: Format) -> Duration {
        median(self.0.iter().filter(|(format, _)| *format == wanted).map(|(_, trace)| trace.own()))
    }
}

/// Runs to the end, which must come with `exit_code`: a failure is quick, and proves nothing.
pub fn timed(command: &mut Command, exit_code: i32) -> Result<(Duration, Output)> {
    let start = Instant::now();
    let output = command.output();
    let elapsed = start.elapsed();

    let line = || {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
    };
    let output = output.with_context(|| format!("cannot start `{}`", line()))?;
    ensure!(
        output.status.code() == Some(exit_code),
        "expected exit {exit_code} from `{}`, found {}:\n{:.2000}{:.2000}",
        line(),
        output.status,
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr),
    );
    Ok((elapsed, output))
}

pub fn median(samples: impl IntoIterator<Item = Duration>) -> Duration {
    let mut samples: Vec<Duration> = samples.into_iter().collect();
    samples.sort();
    match samples.len() {
        0 => Duration::ZERO,
        count => (samples[(count - 1) / 2] + samples[count / 2]) / 2,
    }
}

/// Every contender once a round, starting with a different one each time, so that a machine's
/// changing load and warming caches favour none of them.
pub fn interleaved<T: Copy>(contenders: &[T], rounds: usize) -> impl Iterator<Item = T> {
    (0..rounds).flat_map(|round| contenders.iter().copied().cycle().skip(round).take(contenders.len()))
}
