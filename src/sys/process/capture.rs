//! A child's output, collected in memory. Reading its stdout also drains its stderr and watches the time.

use std::io;
use std::io::Read;
use std::process::ExitStatus;

use super::running::Running;
use super::{Error, Event, MAX_STDOUT_BYTES, Output};
use crate::sys::waiting::Wait;

/// How much is kept, for messages, of the end of stderr and of the start of a stdout that was read.
const KEPT_BYTES: usize = 128 << 10;

pub struct Capture<'a> {
    running: Running<'a>,
    wait: Wait<'a>,
    stdout: Vec<u8>,
    /// How much of `stdout` has been read.
    cursor: usize,
    stderr: Vec<u8>,
    ended: Option<Result<ExitStatus, Error>>,
}

impl<'a> Capture<'a> {
    pub fn new(running: Running<'a>, wait: Wait<'a>) -> Self {
        Self { running, wait, stdout: Vec::new(), cursor: 0, stderr: Vec::new(), ended: None }
    }

    pub fn finish(mut self) -> Result<Output, Error> {
        let ended = loop {
            match self.ended.take() {
                Some(ended) => break ended,
                None => self.step(),
            }
        };
        let stderr = String::from_utf8_lossy(&self.stderr).into_owned();
        match ended {
            Ok(status) => Ok(Output { status, stdout: self.stdout, stderr }),
            Err(Error::TimedOut { limit, .. }) => Err(Error::TimedOut { limit, stderr }),
            Err(error) => Err(error),
        }
    }

    fn step(&mut self) {
        let mut is_flooded = false;
        self.ended = self.running.step(self.wait.until_announcement(), &mut |event| match event {
            Event::Stdout(_) if self.stdout.len() > MAX_STDOUT_BYTES => is_flooded = true,
            Event::Stdout(chunk) => self.stdout.extend_from_slice(chunk),
            Event::Stderr(chunk) => self.stderr.extend_from_slice(chunk),
            Event::Silence | Event::Woken => {}
        });
        if self.stderr.len() > 2 * KEPT_BYTES {
            self.stderr.drain(..self.stderr.len() - KEPT_BYTES);
        }
        match &mut self.ended {
            Some(ended) if is_flooded => *ended = Err(Error::Flood),
            None if is_flooded => self.running.stop(Error::Flood),
            Some(_) => {}
            None => self.wait.announce_if_long(),
        }
    }
}

impl Read for Capture<'_> {
    /// A failure looks like the end of the output here. [`Capture::finish`] says what it was.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.cursor > KEPT_BYTES {
            self.stdout.drain(KEPT_BYTES..self.cursor);
            self.cursor = KEPT_BYTES;
        }
        while self.cursor == self.stdout.len() && self.ended.is_none() {
            self.step();
        }
        let count = (&self.stdout[self.cursor..]).read(buffer)?;
        self.cursor += count;
        Ok(count)
    }
}
