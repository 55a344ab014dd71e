//! An HTTP server that answers every agent from a script.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::listener::{self, Serving};
use super::{Request, Step, claude, codex, gemini};

/// What every answer claims to have used.
pub const INPUT_TOKENS: u32 = 1000;
pub const OUTPUT_TOKENS: u32 = 100;

type Script = Arc<dyn Fn(&Request) -> Step + Send + Sync>;

pub struct Model(Mutex<State>);

struct State {
    script: Script,
    requests: Vec<Request>,
}

struct HttpRequest {
    path: String,
    /// By their names in lower case.
    headers: HashMap<String, String>,
    body: Value,
}

impl Model {
    pub fn new() -> Self {
        Self(Mutex::new(State { script: Arc::new(|_| Step::say("Done.")), requests: Vec::new() }))
    }

    pub fn set_script(&self, script: Script) {
        self.state().script = script;
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state().requests.clone()
    }

    pub fn serve(self: Arc<Self>, listener: TcpListener) -> Result<Serving> {
        listener::serve(listener, move |mut stream| {
            let response = response(self.answer(read_request(&stream)?));
            Ok(stream.write_all(response.as_bytes())?)
        })
    }

    fn answer(&self, HttpRequest { path, headers, body }: HttpRequest) -> Result<Vec<Value>, u16> {
        let session = |header: &str| headers.get(header).cloned().unwrap_or_default();
        match path.split('?').next() {
            Some(claude::ENDPOINT) => {
                let request = claude::request(session(claude::SESSION_HEADER), body);
                claude::events(self.step(&request, claude::is_turn), &request.body)
            }
            Some(codex::ENDPOINT) => {
                let request = codex::request(session(codex::SESSION_HEADER), body);
                codex::events(self.step(&request, codex::is_turn), &request.body)
            }
            path => {
                let request = gemini::request(path.and_then(gemini::model_in).ok_or(404_u16)?, body);
                gemini::events(self.step(&request, gemini::is_turn))
            }
        }
    }

    fn step(&self, request: &Request, is_turn: fn(&Value) -> bool) -> Step {
        if !is_turn(&request.body) {
            return Step::say("A session");
        }
        let script = {
            let mut state = self.state();
            state.requests.push(request.clone());
            Arc::clone(&state.script)
        };
        // Neither harness retries a 400 for long, so a broken script fails its test quickly.
        panic::catch_unwind(AssertUnwindSafe(|| script(request))).unwrap_or(Step::Status(400))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn read_request(stream: &TcpStream) -> Result<HttpRequest> {
    let mut stream = BufReader::new(stream);
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        ensure!(stream.read_until(b'\n', &mut head)? > 0, "the client hung up");
    }
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head)?;
    let path = request.path.unwrap_or_default().to_owned();
    let headers: HashMap<_, _> = (request.headers.iter())
        .map(|header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into_owned()))
        .collect();

    let mut body = vec![0; headers.get("content-length").map_or(Ok(0), |length| length.parse())?];
    stream.read_exact(&mut body)?;
    Ok(HttpRequest { path, headers, body: serde_json::from_slice(&body).unwrap_or_default() })
}

fn response(answer: Result<Vec<Value>, u16>) -> String {
    let event = |data: &Value| match data["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {data}\n\n"),
        None => format!("data: {data}\n\n"),
    };
    let (status, content_type, body) = match answer {
        Ok(events) => (200, "text/event-stream", events.iter().map(event).collect()),
        Err(status) => (status, "application/json", error(status).to_string()),
    };
    format!(
        "HTTP/1.1 {status} Scripted\r\nContent-Type: {content_type}\r\nContent-Length: {}\r\n\
         Connection: close\r\n\r\n{body}",
        body.len()
    )
}

fn error(status: u16) -> Value {
    let kind = match status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        _ => "api_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": "The script says to fail."}})
}

pub fn new_id(prefix: &str) -> String {
    format!("{prefix}_{:016x}", fastrand::u64(..))
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
