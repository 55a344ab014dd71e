//! Our ends of a child's stdin, stdout and stderr. Nothing here blocks for longer than it is told to.

use std::fs::File;
use std::io;
use std::io::{PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};

use super::Event;
use crate::sys::waker::poll;

/// Each end is `None` once it is closed.
pub struct Pipes<'a> {
    stdin: Option<PipeWriter>,
    /// What is still to be written to `stdin`.
    input: &'a [u8],
    stdout: Option<PipeReader>,
    stderr: Option<PipeReader>,
}

pub struct ChildEnds {
    pub stdin: OwnedFd,
    pub stdout: PipeWriter,
    pub stderr: PipeWriter,
}

/// What a wait found.
pub struct Ready {
    pub has_output: bool,
    pub has_exited: bool,
    pub is_woken: bool,
}

impl<'a> Pipes<'a> {
    pub fn open(input: Option<&'a str>) -> io::Result<(Self, ChildEnds)> {
        let (stdin, our_stdin) = if input.is_some() {
            let (theirs, ours) = io::pipe()?;
            rustix::io::ioctl_fionbio(&ours, true)?;
            (theirs.into(), Some(ours))
        } else {
            // Given even an empty pipe, a program such as ripgrep would read that in place of its files.
            (File::open("/dev/null")?.into(), None)
        };
        let (our_stdout, stdout) = io::pipe()?;
        let (our_stderr, stderr) = io::pipe()?;
        let pipes = Self {
            stdin: our_stdin,
            input: input.unwrap_or_default().as_bytes(),
            stdout: Some(our_stdout),
            stderr: Some(our_stderr),
        };
        Ok((pipes, ChildEnds { stdin, stdout, stderr }))
    }

    pub fn has_open_output(&self) -> bool {
        self.stdout.is_some() || self.stderr.is_some()
    }

    /// Writes what fits, and reads what comes within `patience`. `exit` and `waker` can end the wait too.
    pub fn exchange(
        &mut self,
        patience: Duration,
        [exit, waker]: [Option<BorrowedFd<'_>>; 2],
        sink: &mut dyn FnMut(Event<'_>),
    ) -> io::Result<Ready> {
        self.feed();
        let [stdout, stderr] = [&self.stdout, &self.stderr].map(|pipe| pipe.as_ref().map(PipeReader::as_fd));
        let files = [stdout, stderr, exit, waker];
        let readers = files.iter().flatten().map(|file| PollFd::new(file, PollFlags::IN));
        let mut polled: Vec<_> =
            readers.chain(self.stdin.iter().map(|pipe| PollFd::new(pipe, PollFlags::OUT))).collect();
        poll(&mut polled, patience)?;

        let mut ready = polled.iter().map(|file| !file.revents().is_empty());
        let [has_stdout, has_stderr, has_exited, is_woken] =
            files.map(|file| file.is_some() && ready.next() == Some(true));
        if has_stdout {
            read_chunk(&mut self.stdout, |chunk| sink(Event::Stdout(chunk)))?;
        }
        if has_stderr {
            read_chunk(&mut self.stderr, |chunk| sink(Event::Stderr(chunk)))?;
        }
        Ok(Ready { has_output: has_stdout || has_stderr, has_exited, is_woken })
    }

    fn feed(&mut self) {
        let Some(stdin) = &mut self.stdin else { return };
        match stdin.write(self.input) {
            Ok(count) => self.input = &self.input[count..],
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            // A program need not read its input.
            Err(_) => self.input = &[],
        }
        if self.input.is_empty() {
            self.stdin = None;
        }
    }
}

fn read_chunk(pipe: &mut Option<PipeReader>, sink: impl FnOnce(&[u8])) -> io::Result<()> {
    let mut buffer = [0; 16 << 10];
    match pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut buffer))? {
        0 => *pipe = None,
        count => sink(&buffer[..count]),
    }
    Ok(())
}
