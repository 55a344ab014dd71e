//! Serving connections, each on a thread of its own.

use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::{io, thread};

use anyhow::Result;

/// Connections are accepted until this is dropped.
pub struct Serving(TcpListener);

impl Drop for Serving {
    fn drop(&mut self) {
        // This fails the `accept` that is waiting.
        let _ = rustix::net::shutdown(&self.0, rustix::net::Shutdown::Both);
    }
}

/// An error ends only its own connection, which is how the client learns of it.
pub fn serve(
    listener: TcpListener,
    handle: impl Fn(TcpStream) -> Result<()> + Send + Sync + 'static,
) -> Result<Serving> {
    let serving = Serving(listener.try_clone()?);
    let handle = Arc::new(handle);
    thread::spawn(move || {
        for stream in listener.incoming().map_while(Result::ok) {
            let handle = Arc::clone(&handle);
            thread::spawn(move || handle(stream));
        }
    });
    Ok(serving)
}

/// Joins each connection to a new one to `address`.
pub fn forward(listener: TcpListener, address: SocketAddr) -> Result<Serving> {
    serve(listener, move |client| {
        let server = TcpStream::connect(address)?;
        thread::scope(|scope| {
            scope.spawn(|| pass(&server, &client));
            Ok(pass(&client, &server)?)
        })
    })
}

fn pass(mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
    to.set_nodelay(true)?;
    let _ = io::copy(&mut from, &mut to);
    to.shutdown(Shutdown::Both)
}
