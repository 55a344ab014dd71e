//! Where the time of one run went.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result};

use super::stopwatch::{self, Call, Overhead};
use crate::project::Project;

/// What the product waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Helper {
    Bd,
    /// A verifier or an agent.
    Shell,
    /// Git, writing or removing the files of a worktree or the clean checkout.
    Checkout,
    /// Any other run of git. We choose those, so they count as our own cost.
    Git,
}

impl Helper {
    fn of(call: &Call) -> Self {
        // Git's settings come before its verb.
        let words =
            call.args.iter().map(String::as_str).filter(|arg| !arg.starts_with('-') && !arg.contains('='));
        match (call.program.as_str(), words.collect::<Vec<_>>().as_slice()) {
            ("bd", _) => Self::Bd,
            ("sh", _) => Self::Shell,
            (_, ["worktree", "add" | "remove", ..] | ["read-tree", ..]) => Self::Checkout,
            _ => Self::Git,
        }
    }
}

pub struct Trace {
    product: Call,
    /// In the order that they started.
    calls: Vec<Call>,
    shim_overhead: Overhead,
}

impl Trace {
    /// Of the run of [`stopwatch::product`] that has just ended.
    pub fn take(project: &Project) -> Result<Self> {
        let mut calls = stopwatch::take_calls(project)?;
        let product = calls.pop().context("the stopwatch logged nothing")?;
        calls.sort_by_key(|call| call.start);
        let shim_overhead =
            if calls.is_empty() { Overhead::default() } else { stopwatch::overhead(project)? };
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

    /// The processor time of the product and its keepers, without git's or any other program's.
    pub fn own_cpu(&self) -> Duration {
        self.product.cpu.saturating_sub(self.calls.iter().map(|call| call.cpu + self.shim_overhead.cpu).sum())
    }

    pub fn peak_bytes(&self) -> u64 {
        self.product.peak_bytes
    }

    /// The time in neither a shim nor a helper that `is_excused`.
    fn time_outside(&self, is_excused: impl Fn(Helper) -> bool) -> Duration {
        let spans = self.calls.iter().map(|call| {
            call.start - self.shim_overhead.time..if is_excused(Helper::of(call)) {
                call.end
            } else {
                call.start
            }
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
