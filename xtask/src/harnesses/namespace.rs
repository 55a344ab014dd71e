//! A network namespace that has only loopback.
//!
//! `src/bin/port-keeper.rs` lives in it, and opens ports there for us. A socket stays in the
//! namespace where it was made, so this process can serve those ports from outside.

use std::ffi::OsStr;
use std::io::{IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::net::{Shutdown, TcpListener};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::geteuid;

use crate::{build, cached};

pub struct Namespace {
    keeper: Child,
    /// The keeper's standard input. It ends when this closes, however this process ends.
    channel: UnixStream,
}

impl Namespace {
    pub fn start() -> Result<Self> {
        static KEEPER: LazyLock<Result<Utf8PathBuf>> =
            LazyLock::new(|| build("port-keeper", &["--workspace"]));
        let (channel, keepers_end) = UnixStream::pair()?;
        let keeper = Command::new("unshare")
            .arg("--net")
            .args(unless_root(&["--map-current-user", "--keep-caps"]))
            .args(["sh", "-c", r#"PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && exec "$0""#])
            .arg(cached(&KEEPER)?)
            .stdin(OwnedFd::from(keepers_end))
            .spawn()
            .context("cannot start unshare; the harness tests need Linux and util-linux")?;
        let namespace = Self { keeper, channel };
        // Until the keeper answers, its process may still be in our own namespace.
        namespace.listen(0)?;
        Ok(namespace)
    }

    /// Listens on the namespace's loopback. Port 0 is any free one.
    pub fn listen(&self, port: u16) -> Result<TcpListener> {
        const FAILED: &str = "cannot listen in a new network namespace; that takes `ip`, and root or \
                              the right to make user namespaces";
        writeln!(&self.channel, "{port}").context(FAILED)?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut enclosed = RecvAncillaryBuffer::new(&mut space);
        recvmsg(&self.channel, &mut [IoSliceMut::new(&mut [0])], &mut enclosed, RecvFlags::empty())
            .context(FAILED)?;
        let socket = enclosed.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
            _ => None,
        });
        let socket = socket.context(FAILED)?;
        fcntl_setfd(&socket, FdFlags::CLOEXEC)?;
        Ok(socket.into())
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("nsenter");
        command
            .args(["--net", &format!("--target={}", self.keeper.id())])
            .args(unless_root(&["--user", "--preserve-credentials"]))
            .arg("--")
            .arg(program);
        command
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let _ = self.channel.shutdown(Shutdown::Both);
        let _ = self.keeper.wait();
    }
}

/// Anyone but root needs a user namespace to own the network namespace.
fn unless_root<'a>(flags: &'a [&'a str]) -> &'a [&'a str] {
    if geteuid().is_root() { &[] } else { flags }
}
