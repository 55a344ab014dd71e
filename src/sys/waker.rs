//! Lets one thread wake another that is waiting in `poll`.

use std::io;
use std::io::Write;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::event::{PollFd, Timespec};

/// Readable from the time that it is woken until it is cleared.
#[derive(Debug)]
pub struct Waker {
    reader: UnixStream,
    writer: UnixStream,
}

impl Waker {
    pub fn new() -> io::Result<Self> {
        let _lock = super::descriptors::lock();
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        writer.set_nonblocking(true)?;
        Ok(Self { reader, writer })
    }

    pub fn wake(&self) {
        // If the socket is full, it is readable already.
        (&self.writer).write_all(b"!").ok();
    }

    pub fn wake_on(&self, signal: i32) -> io::Result<()> {
        signal_hook::low_level::pipe::register(signal, self.writer.try_clone()?).map(drop)
    }

    pub fn clear(&self) {
        io::copy(&mut &self.reader, &mut io::sink()).ok();
    }
}

impl AsFd for Waker {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.reader.as_fd()
    }
}

/// Waits until one of `files` is ready, a signal comes, or `patience` has passed.
pub fn poll(files: &mut [PollFd<'_>], patience: Duration) -> io::Result<()> {
    // Some systems count the time in 32 bits of milliseconds.
    let patience = Timespec::try_from(patience.min(Duration::from_secs(24 * 3600))).unwrap_or_default();
    match rustix::event::poll(files, Some(&patience)) {
        Ok(_) | Err(rustix::io::Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
