//! A package registry on this machine's loopback, which notes what is downloaded.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// The endings of packages, as against the lists of them.
const ARCHIVES: [&str; 4] = [".crate", ".tgz", ".whl", ".zip"];

#[derive(Clone)]
pub struct Registry {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    files: HashMap<String, Vec<u8>>,
    token: String,
    downloads: Vec<String>,
}

impl Registry {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let registry =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let server = registry.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                std::thread::spawn(move || server.answer(&stream));
            }
        });
        registry
    }

    pub fn serve(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.state.lock().unwrap().files.insert(path.to_owned(), content.into());
    }

    pub fn require(&self, token: &str) {
        token.clone_into(&mut self.state.lock().unwrap().token);
    }

    /// The packages that were downloaded since the last call.
    pub fn take_downloads(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().downloads)
    }

    fn answer(&self, mut stream: &TcpStream) {
        let lines = BufReader::new(stream).lines().map_while(Result::ok);
        let request = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
        let mut words = request.split(' ');
        let (is_get, path) = (words.next() == Some("GET"), words.next().unwrap_or_default());
        let mut state = self.state.lock().unwrap();
        let (status, body) = match state.files.get(path) {
            _ if !request.contains(&state.token) => ("401 Unauthorized", Vec::new()),
            Some(body) => ("200 OK", body.clone()),
            None => ("404 Not Found", Vec::new()),
        };
        let mut kind = "Content-Type: text/html";
        if is_get && ARCHIVES.iter().any(|ending| path.ends_with(ending)) {
            state.downloads.push(path.to_owned());
            kind = "Cache-Control: max-age=31536000, immutable";
        }
        let date = jiff::Timestamp::now().strftime("%a, %d %b %Y %T GMT");
        let length = body.len();
        let head = format!(
            "HTTP/1.1 {status}\r\nDate: {date}\r\n{kind}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
        );
        stream.write_all(&[head.as_bytes(), if is_get { &body } else { &[] }].concat()).ok();
    }
}
