//! Reading what an agent prints: without its secrets, into the transcript, and into an [`Observation`].

use std::mem;

use super::transcript::Transcript;
use crate::harness::{Harness, Observation, excerpt};
use crate::workspace::{Repo, secrets};

/// How much of an unfinished line is held back, since it may end in half a secret.
const MAX_HELD_BYTES: usize = 8 << 10;

pub struct Output<'a> {
    repo: &'a Repo,
    /// `None` for a command, whose output has no known format.
    harness: Option<Harness>,
    transcript: Transcript,
    held_stdout: Vec<u8>,
    held_stderr: Vec<u8>,
    lines: Lines,
    last_error: Option<String>,
    pub seen: Observation,
}

impl<'a> Output<'a> {
    pub fn new(repo: &'a Repo, harness: Option<Harness>, transcript: Transcript) -> Self {
        let (held_stdout, held_stderr, lines, seen) = Default::default();
        Self { repo, harness, transcript, held_stdout, held_stderr, lines, last_error: None, seen }
    }

    pub fn stdout(&mut self, chunk: &[u8]) {
        let ready = masked(self.repo, &mut self.held_stdout, chunk);
        self.take_stdout(&ready);
    }

    pub fn stderr(&mut self, chunk: &[u8]) {
        let ready = masked(self.repo, &mut self.held_stderr, chunk);
        self.take_stderr(&ready);
    }

    /// Also gives the error: the harness's, or else the `failure` to run it, or else its last words.
    pub fn finish(mut self, failure: Option<String>) -> (Observation, String) {
        let (stdout, stderr) = (mem::take(&mut self.held_stdout), mem::take(&mut self.held_stderr));
        self.take_stdout(&stdout);
        self.take_stderr(&stderr);
        if let Some(harness) = self.harness {
            self.lines.feed(b"\n", |line| read(harness, line, &mut self.seen));
        }
        let last_words =
            self.last_error.filter(|it| !it.is_empty()).or(last_line(self.seen.closing_words.as_bytes()));
        let reported = self.seen.failure.as_ref().map(|(_, message)| message.clone());
        (self.seen, reported.or(failure).or(last_words).unwrap_or_default())
    }

    fn take_stdout(&mut self, chunk: &[u8]) {
        self.transcript.write(chunk);
        if let Some(harness) = self.harness {
            self.lines.feed(chunk, |line| read(harness, line, &mut self.seen));
        } else {
            self.seen.take_output(chunk);
            self.seen.activity = last_line(chunk);
        }
    }

    fn take_stderr(&mut self, chunk: &[u8]) {
        self.transcript.write(chunk);
        self.last_error = last_line(chunk).or(self.last_error.take());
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

fn read(harness: Harness, line: &[u8], seen: &mut Observation) {
    if line.starts_with(b"{")
        && let Ok(value) = serde_json::from_slice(line)
    {
        harness.cli.observe(&value, seen);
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

/// The start of a line whose end is still to come.
#[derive(Default)]
struct Lines(Vec<u8>);

impl Lines {
    /// Calls `take` with each line that `chunk` completes.
    fn feed(&mut self, chunk: &[u8], mut take: impl FnMut(&[u8])) {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            if self.0.len() <= MAX_LINE_BYTES {
                self.0.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                if let Some(line) = self.0.strip_suffix(b"\n").filter(|line| line.len() <= MAX_LINE_BYTES) {
                    take(line);
                }
                self.0.clear();
                self.0.shrink_to(KEPT_CAPACITY);
            }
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
