//! The loopback port on which `bd` takes MySQL for Dolt.
//!
//! Both speak one protocol, and `bd` asks for little of Dolt's own beyond `CALL DOLT_COMMIT(…)`
//! and its kin. Those become statements that do nothing, and everything else passes untouched.

use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

/// Three bytes of length, then a sequence number.
const HEADER_LEN: usize = 4;
const QUERY: u8 = 0x03;
const PREPARE: u8 = 0x16;

pub struct Relay {
    address: SocketAddr,
    /// The listener accepts for as long as this is here.
    socket: Option<Arc<Utf8PathBuf>>,
}

impl Relay {
    pub fn start(socket: Utf8PathBuf) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context("cannot listen on loopback")?;
        let address = listener.local_addr()?;
        let socket = Arc::new(socket);
        let while_alive = Arc::downgrade(&socket);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(socket) = while_alive.upgrade() else {
                    break;
                };
                let server = UnixStream::connect(&*socket);
                thread::spawn(move || relay(&client, &server?));
            }
        });
        Ok(Self { address, socket: Some(socket) })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.socket = None;
        // Wakes the listener, so that it notices.
        let _ = TcpStream::connect(self.address);
    }
}

/// Carries one connection until either side hangs up, and then hangs up on the other.
fn relay(client: &TcpStream, server: &UnixStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    thread::scope(|scope| {
        scope.spawn(|| {
            let _ = pass_replies(server, client);
            client.shutdown(Shutdown::Both)
        });
        let _ = pass_requests(client, server);
        server.shutdown(Shutdown::Both)
    })
}

fn pass_replies(mut server: impl Read, mut client: impl Write) -> io::Result<u64> {
    io::copy(&mut server, &mut client)
}

fn pass_requests(client: impl Read, mut server: impl Write) -> io::Result<()> {
    let mut client = BufReader::new(client);
    loop {
        let mut packet = vec![0; HEADER_LEN];
        client.read_exact(&mut packet)?;
        let payload_len = u32::from_le_bytes([packet[0], packet[1], packet[2], 0]);
        packet.resize(HEADER_LEN + payload_len as usize, 0);
        client.read_exact(&mut packet[HEADER_LEN..])?;
        if let [QUERY | PREPARE, statement @ ..] = &mut packet[HEADER_LEN..] {
            disarm_dolt_call(statement);
        }
        server.write_all(&packet)?;
    }
}

/// Overwrites `CALL DOLT_X` in place. The arguments stay, since a prepared statement must keep
/// its parameters, and `COALESCE` takes any number of them.
fn disarm_dolt_call(statement: &mut [u8]) {
    const NO_OP: &[u8] = b"DO COALESCE";
    if statement.starts_with(b"CALL DOLT_")
        && let Some(arguments) = statement.iter().position(|&byte| byte == b'(')
        && let Some(padding) = arguments.checked_sub(NO_OP.len())
    {
        statement[..padding].fill(b' ');
        statement[padding..arguments].copy_from_slice(NO_OP);
    }
}
