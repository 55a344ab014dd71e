//! One launch of an agent, from its start until it and all its children are gone.

use std::fs::File;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::agent::AgentCommand;
use super::observation::{Observation, ProcessEnd};
use super::transcript::Transcript;
use crate::harness::{Harness, excerpt};
use crate::model::attempt::Ending;
use crate::model::session::SessionId;
use crate::sys::process;
use crate::sys::process::Event;
use crate::sys::waker::Waker;
use crate::workspace::{Repo, secrets};

/// How often to look for a change to the campaign that nobody announced, such as a `bd defer`.
const RECHECK: Duration = Duration::from_secs(60);

/// How much of an unfinished line is held back, since it may end in half a secret.
const MAX_HELD_BYTES: usize = 8 << 10;

pub struct Supervision<'a> {
    pub repo: &'a Repo,
    pub command: &'a AgentCommand,
    /// `None` for a command, whose output has no known format.
    pub harness: Option<Harness>,
    pub prompt: String,
    pub timeout: Duration,
    pub idle_timeout: Option<Duration>,
    pub transcript: Transcript,
    /// The keeper holds it until the agent is gone, even if we are killed.
    pub run_lock: &'a File,
    /// Woken when another process has changed the campaign.
    pub waker: &'a Waker,
}

/// Whoever started the agent.
pub trait Supervisor {
    fn show(&mut self, activity: &str);

    fn began(&mut self, session: &SessionId);

    /// Whether a person has taken the campaign elsewhere, so that the agent must stop.
    fn must_stop(&mut self) -> bool;
}

pub struct Supervised {
    pub ending: Ending,
    pub observation: Observation,
    pub elapsed: Duration,
    /// The harness's error, or else the last line on stderr, or else its closing words.
    pub error: String,
}

impl Supervision<'_> {
    pub fn run(self, supervisor: &mut dyn Supervisor) -> Supervised {
        let Self { repo, command, harness, prompt, timeout, idle_timeout, mut transcript, run_lock, waker } =
            self;
        let (mut observation, mut lines) = (Observation::default(), Lines::default());
        let (mut stopped_for, mut error) = (None, String::new());
        let (mut held_stdout, mut held_stderr) = (Vec::new(), Vec::new());
        let mut take = |event: Event<'_>, observation: &mut Observation| match event {
            Event::Stdout(chunk) => {
                transcript.write(chunk);
                if let Some(harness) = harness {
                    lines.feed(chunk, |line| read(harness, line, observation));
                } else {
                    observation.take_output(chunk);
                    observation.activity = last_line(chunk);
                }
            }
            Event::Stderr(chunk) => {
                transcript.write(chunk);
                error = last_line(chunk).unwrap_or_else(|| std::mem::take(&mut error));
            }
            Event::Silence | Event::Woken => {}
        };
        let start = Instant::now();
        let (mut last_output, mut last_check) = (start, start);

        let program = command.program(timeout).input(secrets::mask(repo, &prompt));
        let program = program.kept_holding(run_lock).woken_by(waker);
        let ended = program.watch(|event| {
            match event {
                Event::Stdout(chunk) => {
                    take(Event::Stdout(&masked(repo, &mut held_stdout, chunk)), &mut observation)
                }
                Event::Stderr(chunk) => {
                    take(Event::Stderr(&masked(repo, &mut held_stderr, chunk)), &mut observation)
                }
                Event::Silence | Event::Woken => {}
            }
            if matches!(event, Event::Stdout(_) | Event::Stderr(_)) {
                last_output = Instant::now();
            }
            if stopped_for.is_some() {
                return ControlFlow::Break(());
            }
            observation.activity.take().inspect(|activity| supervisor.show(activity));
            observation.session.iter().for_each(|session| supervisor.began(session));

            let silence_limit = observation.silence_limit(idle_timeout).unwrap_or(Duration::MAX);
            if matches!(event, Event::Silence) && last_output.elapsed() >= silence_limit {
                stopped_for = Some(Ending::Idle);
            } else if matches!(event, Event::Woken) || last_check.elapsed() >= RECHECK {
                stopped_for = supervisor.must_stop().then_some(Ending::Superseded);
                last_check = Instant::now();
            }
            let until_idle = silence_limit.saturating_sub(last_output.elapsed());
            match stopped_for {
                Some(_) => ControlFlow::Break(()),
                None => ControlFlow::Continue(until_idle.min(RECHECK.saturating_sub(last_check.elapsed()))),
            }
        });
        take(Event::Stdout(&held_stdout), &mut observation);
        take(Event::Stderr(&held_stderr), &mut observation);
        if let Some(harness) = harness {
            lines.feed(b"\n", |line| read(harness, line, &mut observation));
        }

        let exit = match (ended, stopped_for) {
            (_, Some(why)) => ProcessEnd::Stopped(why),
            (Ok(status), None) => ProcessEnd::Own(status),
            (Err(process::Error::TimedOut { .. }), None) => ProcessEnd::Stopped(Ending::TimedOut),
            (Err(failure), None) => {
                error = format!("it {failure}");
                ProcessEnd::Stopped(if last_output == start { Ending::Failed } else { Ending::Interrupted })
            }
        };
        if error.is_empty() {
            error = last_line(observation.closing_words.as_bytes()).unwrap_or_default();
        }
        Supervised {
            ending: observation.ending(exit),
            error: observation.failure.as_ref().map_or(error, |failure| failure.message.clone()),
            observation,
            elapsed: start.elapsed(),
        }
    }
}

/// What can be passed on of `held` and then `chunk`, with no known secret in it. The rest is left in `held`.
fn masked(repo: &Repo, held: &mut Vec<u8>, chunk: &[u8]) -> Vec<u8> {
    let (whole, mut ready) = ([held, chunk].concat(), Vec::new());
    let found = secrets::in_text(repo, &String::from_utf8_lossy(&whole));
    for part in whole.utf8_chunks() {
        ready.extend_from_slice(found.mask(part.valid()).as_bytes());
        ready.extend_from_slice(part.invalid());
    }
    let unfinished = memchr::memrchr2(b'\n', b'\r', &ready).map_or(0, |end| end + 1);
    *held = ready.split_off(unfinished.max(ready.len().saturating_sub(MAX_HELD_BYTES)));
    ready
}

fn read(harness: Harness, line: &[u8], observation: &mut Observation) {
    if line.starts_with(b"{")
        && let Ok(value) = serde_json::from_slice(line)
    {
        harness.cli.events(&value).into_iter().for_each(|event| observation.take(event));
    }
}

fn last_line(chunk: &[u8]) -> Option<String> {
    let end = &chunk[chunk.len().saturating_sub(1000)..];
    let line = end.trim_ascii_end().rsplit(|byte| matches!(byte, b'\n' | b'\r')).next()?;
    (!line.is_empty()).then(|| excerpt(&String::from_utf8_lossy(line)))
}

/// A longer line is dropped whole. No event that matters comes near it.
const MAX_LINE_BYTES: usize = 1 << 20;
const KEPT_CAPACITY: usize = 16 << 10;

#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
    is_too_long: bool,
}

impl Lines {
    /// Calls `take` with each line that `chunk` completes.
    pub fn feed(&mut self, chunk: &[u8], mut take: impl FnMut(&[u8])) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            self.extend(&chunk[start..end]);
            if !self.is_too_long {
                take(&self.partial);
            }
            self.partial.clear();
            self.is_too_long = false;
            start = end + 1;
        }
        if start > 0 {
            self.partial.shrink_to(KEPT_CAPACITY);
        }
        self.extend(&chunk[start..]);
    }

    fn extend(&mut self, bytes: &[u8]) {
        self.is_too_long |= self.partial.len() + bytes.len() > MAX_LINE_BYTES;
        if !self.is_too_long {
            self.partial.extend_from_slice(bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_survive_any_chunking_and_a_huge_one_is_dropped() {
        let text = format!("one\n{}\n\ntwo\nunfinished", "x".repeat(MAX_LINE_BYTES + 1));
        for size in [1, 7, 1 << 16, 1 << 22] {
            let (mut lines, mut taken) = (Lines::default(), Vec::new());
            text.as_bytes()
                .chunks(size)
                .for_each(|chunk| lines.feed(chunk, |line| taken.push(line.to_vec())));
            assert_eq!(taken, [&b"one"[..], b"", b"two"], "chunks of {size}");
        }
    }
}
