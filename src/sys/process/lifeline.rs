//! The socket between us and a keeper. It carries open files to the keeper and its reports back, and
//! the system closes it however we end.

use std::fs::File;
use std::io;
use std::io::{IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};

use super::Error;
use crate::sys::waker::poll;
use crate::text;

/// Room for the program's stdin and one more file.
const SPACE: usize = rustix::cmsg_space!(ScmRights(2));

#[derive(Serialize, Deserialize)]
pub enum Report {
    /// With the id of its process group.
    Started(i32),
    /// With its raw wait status.
    Exited(i32),
    TimedOut,
    NotFound,
    Failed(String),
}

/// Either end of the socket.
pub struct Lifeline(UnixStream);

/// Our side.
impl Lifeline {
    /// Our end, and the keeper's, with the files already waiting in it.
    pub fn open(stdin: &OwnedFd, held: Option<&File>) -> io::Result<(Self, OwnedFd)> {
        let (ours, keepers) = UnixStream::pair()?;
        let files: Vec<_> = [stdin.as_fd()].into_iter().chain(held.map(File::as_fd)).collect();
        let mut space = [MaybeUninit::uninit(); SPACE];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&files));
        sendmsg(&ours, &[IoSlice::new(b"\n")], &mut control, SendFlags::empty())?;
        ours.set_nonblocking(true)?;
        Ok((Self(ours), keepers.into()))
    }

    /// Tells the keeper to end the program. Its reports can still be read.
    pub fn close(&self) {
        self.0.shutdown(Shutdown::Write).ok();
    }

    /// How the program ended, once the keeper is gone.
    pub fn result(&mut self, timed_out: Error) -> Result<ExitStatus, Error> {
        let mut reports = Vec::new();
        self.0.read_to_end(&mut reports).ok();
        let last = serde_json::Deserializer::from_slice(&reports).into_iter().map_while(Result::ok).last();
        match last {
            Some(Report::Exited(status)) => Ok(ExitStatus::from_raw(status)),
            Some(Report::TimedOut) => Err(timed_out),
            Some(Report::NotFound) => Err(Error::NotFound),
            Some(Report::Failed(why)) => Err(io::Error::other(why).into()),
            Some(Report::Started(leader)) => {
                if let Some(leader) = Pid::from_raw(leader) {
                    kill_process_group(leader, Signal::KILL).ok();
                }
                Err(io::Error::other("the process that watched over it was killed").into())
            }
            None => Err(io::Error::other("the process that would watch over it did not start").into()),
        }
    }
}

/// The keeper's side.
impl Lifeline {
    /// The end on our stdin, and the files that were sent: the program's stdin, and then any to hold.
    pub fn accept() -> io::Result<(Self, Vec<OwnedFd>)> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let mut space = [MaybeUninit::uninit(); SPACE];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        recvmsg(&socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::empty())?;
        let mut files = Vec::new();
        if let Some(RecvAncillaryMessage::ScmRights(sent)) = control.drain().next() {
            files.extend(sent);
        }
        // The program must not inherit a lock.
        files.iter().try_for_each(|file| fcntl_setfd(file, FdFlags::CLOEXEC))?;
        Ok((Self(socket), files))
    }

    /// Stops waiting as soon as one of `wakers` is readable.
    pub fn closes_within<'a>(
        &'a self,
        patience: Duration,
        wakers: impl Iterator<Item = BorrowedFd<'a>>,
    ) -> bool {
        let files = std::iter::once(self.0.as_fd()).chain(wakers);
        let mut polled: Vec<_> = files.map(|file| PollFd::from_borrowed_fd(file, PollFlags::IN)).collect();
        poll(&mut polled, patience).is_ok() && !polled[0].revents().is_empty()
    }

    pub fn report(&self, report: &Report) {
        // The parent may have exited already.
        (&self.0).write_all(text::json(report).as_bytes()).ok();
    }
}
