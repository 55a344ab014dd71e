//! A running child: its pipes, its time limit, and how it is stopped.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::descendants::{exit_notice, group_exists, terminate_group};
use super::lifeline::Lifeline;
use super::pipes::Pipes;
use super::signals::Forwarding;
use super::trace::Trace;
use super::{Error, Event, GRACE, Program, keeper};
use crate::sys::descriptors;
use crate::sys::waiting::Backoff;
use crate::sys::waker::Waker;

/// How often to look for what no file tells of: a child that has stopped to prompt, or a killed keeper.
const SLOW_TICK: Duration = Duration::from_secs(1);
/// How often to look for an exit that the system does not tell of, while something holds the pipes open.
const QUICK_TICK: Duration = Duration::from_millis(50);
/// Enough to empty the largest pipe. A server that the child started may go on filling it for ever.
const MAX_CHUNKS_AFTER_EXIT: usize = 128;

pub struct Running<'a> {
    /// For a kept program, its keeper.
    child: Child,
    /// Readable once `child` has exited.
    exit: Option<OwnedFd>,
    lifeline: Option<Lifeline>,
    waker: Option<&'a Waker>,
    pipes: Pipes<'a>,
    start: Instant,
    limit: Duration,
    /// Why we are stopping it, and since when.
    stopping: Option<(Error, Instant)>,
    backoff: Backoff,
    trace: Trace,
    _forwarding: Forwarding,
}

impl<'a> Running<'a> {
    pub fn start(program: &'a Program<'_>) -> Result<Self, Error> {
        let _lock = descriptors::lock();
        let (pipes, ends) = Pipes::open(program.input.as_deref())?;
        let mut lifeline = None;
        let mut command;
        if program.is_kept {
            let (ours, keepers) = Lifeline::open(&ends.stdin, program.kept_file)?;
            lifeline = Some(ours);
            command = keeper::command(program)?;
            command.stdin(keepers);
        } else {
            command = program.command(&program.name);
            command.args(&program.args).process_group(0);
            match program.lock {
                Some(lock) => command.stdin(lock.file().try_clone()?),
                None => command.stdin(ends.stdin),
            };
        }
        command.stdout(if program.is_log { ends.stderr.try_clone()? } else { ends.stdout });
        command.stderr(ends.stderr);

        let trace = Trace::start(program);
        let (child, _forwarding) = Forwarding::spawn(command, program.lock.is_some()).map_err(|error| {
            let is_missing = error.kind() == io::ErrorKind::NotFound && !program.is_kept;
            if is_missing { Error::NotFound } else { error.into() }
        })?;
        Ok(Self {
            exit: exit_notice(Pid::from_child(&child)),
            child,
            lifeline,
            waker: program.waker,
            pipes,
            start: Instant::now(),
            limit: program.timeout,
            stopping: None,
            backoff: Backoff::default(),
            trace,
            _forwarding,
        })
    }

    /// Waits up to `patience` for something to happen, and passes it on. Gives the result once the child is gone.
    pub fn step(
        &mut self,
        patience: Duration,
        sink: &mut dyn FnMut(Event<'_>),
    ) -> Option<Result<ExitStatus, Error>> {
        let ended = match self.poll(patience, sink) {
            Ok(status) => self.result(status?),
            Err(error) => Err(error.into()),
        };
        self.trace.end(&ended);
        Some(ended)
    }

    /// Asks the child to end. [`step`](Self::step) then gives `reason`, or an earlier one.
    pub fn stop(&mut self, reason: Error) {
        if self.stopping.is_none() {
            self.stopping = Some((reason, Instant::now()));
            match &self.lifeline {
                Some(lifeline) => lifeline.close(),
                None => terminate_group(self.pid()),
            }
        }
    }

    fn poll(
        &mut self,
        patience: Duration,
        sink: &mut dyn FnMut(Event<'_>),
    ) -> io::Result<Option<ExitStatus>> {
        let patience = patience.min(self.longest_wait());
        // While we stop a group, its leader's exit is not the end.
        let exit = if self.stopping.is_none() { self.exit.as_ref().map(OwnedFd::as_fd) } else { None };
        let is_told_of_exit = exit.is_some();
        let ready = self.pipes.exchange(patience, [exit, self.waker.map(Waker::as_fd)], sink)?;

        if (ready.has_exited || !is_told_of_exit)
            && let Some(status) = self.child.try_wait()?
            && !self.must_wait_for_group()
        {
            for _ in 0..MAX_CHUNKS_AFTER_EXIT {
                if !self.pipes.has_open_output()
                    || !self.pipes.exchange(Duration::ZERO, [None; 2], sink)?.has_output
                {
                    break;
                }
            }
            return Ok(Some(status));
        }

        if ready.is_woken {
            self.waker.iter().for_each(|waker| waker.clear());
            sink(Event::Woken);
        } else if !ready.has_output {
            sink(Event::Silence);
            if self.is_stopped_by_the_terminal() {
                self.stop(Error::Prompted);
            }
        }
        if self.is_past_grace() {
            self.kill();
        } else if self.start.elapsed() > self.limit {
            self.stop(timed_out(self.limit));
        }
        Ok(None)
    }

    /// How long to wait at most, if no file becomes ready.
    fn longest_wait(&mut self) -> Duration {
        if self.stopping.is_some() {
            return self.backoff.next_pause();
        }
        let tick = match (self.exit.is_some(), self.lifeline.is_some()) {
            (true, true) => Duration::MAX,
            (false, _) if !self.pipes.has_open_output() => self.backoff.next_pause(),
            (false, false) => QUICK_TICK,
            (true, false) | (false, true) => SLOW_TICK,
        };
        tick.min(self.limit.saturating_sub(self.start.elapsed()))
    }

    fn result(&mut self, status: ExitStatus) -> Result<ExitStatus, Error> {
        let result = match &mut self.lifeline {
            Some(lifeline) => lifeline.result(timed_out(self.limit)),
            None => Ok(status),
        };
        self.stopping.take().map_or(result, |(reason, _)| Err(reason))
    }

    /// After a stop, a grandchild must not carry on with the work.
    fn must_wait_for_group(&self) -> bool {
        if self.stopping.is_none() || !group_exists(self.pid()) {
            return false;
        }
        if self.is_past_grace() {
            self.kill();
            return false;
        }
        true
    }

    fn is_past_grace(&self) -> bool {
        // A keeper needs time of its own to send TERM and then KILL.
        let grace = if self.lifeline.is_some() { 3 * GRACE } else { GRACE };
        self.stopping.as_ref().is_some_and(|(_, since)| since.elapsed() > grace)
    }

    fn kill(&self) {
        kill_process_group(self.pid(), Signal::KILL).ok();
    }

    /// A background group that prompts, as ssh does for a passphrase, is stopped and would wait for ever.
    fn is_stopped_by_the_terminal(&self) -> bool {
        let stop = waitid(WaitId::Pid(self.pid()), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG);
        let signal = stop.ok().flatten().and_then(|stop| stop.stopping_signal());
        [Signal::TTIN, Signal::TTOU].iter().any(|prompting| signal == Some(prompting.as_raw()))
    }

    fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }
}

impl Drop for Running<'_> {
    /// Ends a child that an error left running. A keeper ends its program when the lifeline is dropped.
    fn drop(&mut self) {
        if self.lifeline.is_none() && matches!(self.child.try_wait(), Ok(None)) {
            terminate_group(self.pid());
        }
    }
}

fn timed_out(limit: Duration) -> Error {
    Error::TimedOut { limit, stderr: String::new() }
}
