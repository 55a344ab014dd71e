//! Opens loopback ports for a process in another network namespace.
//!
//! Standard input is a Unix socket. Each line on it is a port, and the answer is a listening socket.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::AsFd;

use anyhow::Result;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

fn main() -> Result<()> {
    for port in io::stdin().lines() {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port?.parse()?))?;
        let sockets = [listener.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut enclosed = SendAncillaryBuffer::new(&mut space);
        enclosed.push(SendAncillaryMessage::ScmRights(&sockets));
        sendmsg(io::stdin(), &[IoSlice::new(b"\n")], &mut enclosed, SendFlags::empty())?;
    }
    Ok(())
}
