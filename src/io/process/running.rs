//! A child at work. Reading its stdout also drains its stderr and watches the time.

use std::io::{self, PipeReader, Read};
use std::process::{Child, ExitStatus};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::signals::Forwarding;
use super::{Error, MAX_STDOUT_BYTES, Output};
use crate::io::waiting::Wait;

/// How much is kept, for messages, of the end of stderr and of the start of a stdout that was read.
const KEPT_BYTES: usize = 128 << 10;
const TICK: Duration = Duration::from_millis(50);

pub struct Running<'a> {
    child: Child,
    stdout: Stream,
    stderr: Stream,
    /// How much of `stdout` has been read.
    cursor: usize,
    wait: Wait<'a>,
    ended: Option<Result<ExitStatus, Error>>,
    _forwarding: Forwarding,
}

struct Stream {
    /// Until its end.
    pipe: Option<PipeReader>,
    bytes: Vec<u8>,
}

impl<'a> Running<'a> {
    pub fn new(child: Child, pipes: [PipeReader; 2], wait: Wait<'a>) -> Self {
        let [stdout, stderr] = pipes.map(|pipe| Stream { pipe: Some(pipe), bytes: Vec::new() });
        let _forwarding = Forwarding::to(Pid::from_child(&child));
        Self { child, stdout, stderr, cursor: 0, wait, ended: None, _forwarding }
    }

    pub fn finish(mut self) -> Result<Output, Error> {
        let ended = loop {
            match self.ended.take() {
                Some(ended) => break ended,
                None => self.ended = self.pump().transpose(),
            }
        };
        if ended.is_err() {
            // The whole group, or a grandchild would carry on with the work.
            kill_process_group(Pid::from_child(&self.child), Signal::KILL).ok();
            self.child.wait()?;
        }
        Ok(Output { status: ended?, stderr: self.stderr_text(), stdout: self.stdout.bytes })
    }

    /// Takes in what is ready. Gives the exit status once there is no more to come.
    fn pump(&mut self) -> Result<Option<ExitStatus>, Error> {
        let status = self.child.try_wait()?;
        let is_open = self.stdout.pipe.is_some() || self.stderr.pipe.is_some();
        // A server that the child started may keep the pipes open, so after its exit wait for nothing.
        let has_read = self.read_ready(if status.is_none() && is_open { TICK } else { Duration::ZERO })?;
        if self.stderr.bytes.len() > 2 * KEPT_BYTES {
            self.stderr.bytes.drain(..KEPT_BYTES);
        }

        let in_time =
            if status.is_none() && !is_open { self.wait.pause() } else { self.wait.left().is_some() };
        match status {
            _ if self.stdout.bytes.len() > MAX_STDOUT_BYTES => Err(Error::Flood),
            Some(_) if !has_read || !in_time => Ok(status),
            None if !has_read && self.is_stopped_by_the_terminal() => Err(Error::Prompted),
            None if !in_time => Err(Error::TimedOut { limit: self.wait.limit(), stderr: self.stderr_text() }),
            _ => Ok(None),
        }
    }

    fn read_ready(&mut self, patience: Duration) -> io::Result<bool> {
        let mut open: Vec<&mut Stream> =
            [&mut self.stdout, &mut self.stderr].into_iter().filter(|it| it.pipe.is_some()).collect();
        let mut polled: Vec<PollFd<'_>> =
            open.iter().flat_map(|it| &it.pipe).map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        let patience = Timespec::try_from(patience).unwrap_or_default();
        rustix::io::retry_on_intr(|| poll(&mut polled, Some(&patience)))?;
        let ready: Vec<bool> = polled.iter().map(|pipe| !pipe.revents().is_empty()).collect();

        let mut buffer = [0; 16 << 10];
        for (stream, _) in open.iter_mut().zip(&ready).filter(|(_, ready)| **ready) {
            match stream.pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut buffer))? {
                0 => stream.pipe = None,
                count => stream.bytes.extend_from_slice(&buffer[..count]),
            }
        }
        Ok(ready.contains(&true))
    }

    /// A background group that prompts, as ssh does for a passphrase, is stopped and would wait for ever.
    fn is_stopped_by_the_terminal(&self) -> bool {
        let stop =
            waitid(WaitId::Pid(Pid::from_child(&self.child)), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG);
        let signal = stop.ok().flatten().and_then(|stop| stop.stopping_signal());
        [Signal::TTIN, Signal::TTOU].iter().any(|prompting| signal == Some(prompting.as_raw()))
    }

    fn stderr_text(&self) -> String {
        String::from_utf8_lossy(&self.stderr.bytes).into_owned()
    }
}

impl Read for Running<'_> {
    /// A failure looks like the end of the output here. [`Running::finish`] says what it was.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.cursor > KEPT_BYTES {
            self.stdout.bytes.drain(KEPT_BYTES..self.cursor);
            self.cursor = KEPT_BYTES;
        }
        while self.cursor == self.stdout.bytes.len() && self.ended.is_none() {
            self.ended = self.pump().transpose();
        }
        let count = (&self.stdout.bytes[self.cursor..]).read(buffer)?;
        self.cursor += count;
        Ok(count)
    }
}
