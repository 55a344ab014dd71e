//! Where the time of one run went.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result};

use super::stopwatch::{self, Call};
use crate::project::Project;

/// What the product waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Helper {
    Bd,
    Verifier,
    /// Git, checking out a worktree or removing one. No caller can make that any quicker.
    Worktree,
    /// Any other run of git. We choose those, so they count as our own cost.
    Git,
}

impl Helper {
    fn of(call: &Call) -> Self {
        match (call.program.as_str(), call.args.as_slice()) {
            ("bd", _) => Self::Bd,
            ("sh", _) => Self::Verifier,
            (_, [noun, verb, ..]) if noun == "worktree" && verb != "list" => Self::Worktree,
            _ => Self::Git,
        }
    }
}

pub struct Trace {
    product: Call,
    /// In the order that they started.
    calls: Vec<Call>,
    shim_overhead: Duration,
}

impl Trace {
    /// Of the run of [`stopwatch::product`] that has just ended.
    pub fn take(project: &Project) -> Result<Self> {
        let mut calls = stopwatch::take_calls(project)?;
        let product = calls.pop().context("the stopwatch logged nothing")?;
        calls.sort_by_key(|call| call.start);
        let shim_overhead = if calls.is_empty() { Duration::ZERO } else { stopwatch::overhead(project)? };
        Ok(Self { product, calls, shim_overhead })
    }

    pub fn call_count(&self) -> usize {
        self.calls.len()
    }

    pub fn calls_to(&self, helper: Helper) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(move |call| Helper::of(call) == helper)
    }

    pub fn time_in(&self, helper: Helper) -> Duration {
        covered(self.calls_to(helper).map(|call| call.start..call.end))
    }

    /// The time as it would have been with no shims.
    pub fn total(&self) -> Duration {
        self.time_outside(|_| false)
    }

    pub fn own(&self) -> Duration {
        self.time_outside(|helper| helper != Helper::Git)
    }

    pub fn peak_bytes(&self) -> u64 {
        self.product.peak_bytes
    }

    /// The time in neither a shim nor a helper that `is_excused`.
    fn time_outside(&self, is_excused: impl Fn(Helper) -> bool) -> Duration {
        let spans = self.calls.iter().map(|call| {
            call.start - self.shim_overhead..if is_excused(Helper::of(call)) { call.end } else { call.start }
        });
        (self.product.end - self.product.start).saturating_sub(covered(spans))
    }
}

/// The length of the union of `spans`, which ascend by start: calls that overlap count once.
fn covered(spans: impl Iterator<Item = Range<Duration>>) -> Duration {
    let (mut length, mut reached) = (Duration::ZERO, Duration::ZERO);
    for span in spans {
        length += span.end.saturating_sub(span.start.max(reached));
        reached = reached.max(span.end);
    }
    length
}
