//! A running harness, in which the test plays both the person and the model, one step at a time.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use xtask::harnesses::{Harness, Request, Step};

use crate::project::{History, Project};

/// Only a hung harness takes this long.
const PATIENCE: Duration = Duration::from_secs(300);

/// Claude Code's tool for questions.
const ASK_USER: &str = "AskUserQuestion";

pub struct Session<'a> {
    project: &'a Project,
    process: Process,
    /// What the model is being asked.
    pub request: Request,
    answer: Sender<Step>,
}

/// Runs one turn from a script, for conversations that run side by side.
pub fn run_scripted(
    project: &Project,
    prompt: &str,
    script: impl Fn(&Request) -> Step + Send + Sync + 'static,
) {
    let mut process = Process::start(project, project.command(History::Empty));
    project.harnesses.script(script);
    process.type_in(project.harness, prompt);
    assert!(process.next_request().is_none());
}

/// The harness itself, ended on drop.
struct Process {
    child: Child,
    events: Receiver<Event>,
    /// The input of each call that Claude Code asked the person about. All were allowed.
    permissions: Vec<String>,
}

enum Event {
    Request(Box<Request>, Sender<Step>),
    Printed(Value),
    Exited,
}

impl<'a> Session<'a> {
    /// Types `prompt` into the harness that `command` starts, and waits until the model is asked.
    pub fn start(project: &'a Project, command: Command, prompt: &str) -> Self {
        let mut process = Process::start(project, command);
        process.type_in(project.harness, prompt);
        let (request, answer) = process.next_request().expect("the harness never called the model");
        Self { project, process, request, answer }
    }

    pub fn id(&self) -> String {
        self.request.session.clone()
    }

    /// Takes a step as the model, and returns what the model is told of it.
    #[track_caller]
    pub fn step(&mut self, step: Step) -> String {
        self.answer.send(step).unwrap();
        self.wait_for_request();
        self.request.last_result().to_owned()
    }

    #[track_caller]
    pub fn shell(&mut self, command: &str) -> String {
        self.step(Step::shell(command))
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok(&mut self, command: &str) -> String {
        let result = self.shell(command);
        assert!(!result.contains("Exit code") && !result.contains("error["), "{command}\n{result}");
        result
    }

    /// Runs a command that our program or its guard must refuse with `code`.
    #[track_caller]
    pub fn refused(&mut self, command: &str, code: &str) -> String {
        let result = self.shell(command);
        assert!(result.contains(&format!("error[{code}]")), "{command}\n{result}");
        result
    }

    #[track_caller]
    pub fn write(&mut self, path: &str, text: &str) {
        let result = self.step(Step::write(path, text));
        assert!(self.project.exists(path) && self.project.read(path) == text, "{path}\n{result}");
    }

    /// Puts a question to the person, who takes the answer that is recommended.
    pub fn ask(&mut self, question: &str, recommended: &str) {
        match self.project.harness {
            Harness::Claude => {
                let options =
                    [recommended, "Something else"].map(|it| json!({"label": it, "description": it}));
                let question = json!({"question": question, "header": "Decide", "options": options, "multiSelect": false});
                let answer = self.step(Step::tool(ASK_USER, json!({"questions": [question]})));
                assert!(answer.contains(recommended), "{answer}");
            }
            // `codex exec` lasts one turn, and has no way to ask within it.
            Harness::Codex => {
                self.end_turn(question);
                *self = self.project.open_from(History::Resume(&self.id()), recommended);
            }
        }
    }

    /// Ends the turn, and types Claude Code's `/clear` and then `prompt`.
    pub fn clear(&mut self, prompt: &str) {
        self.end_turn("Done.");
        self.process.type_in(Harness::Claude, "/clear");
        assert!(self.process.next_request().is_none());
        self.process.type_in(Harness::Claude, prompt);
        self.wait_for_request();
    }

    /// Ends the session, and returns what the person was asked to permit.
    pub fn close(mut self) -> Vec<String> {
        self.end_turn("Done.");
        assert!(self.process.child.wait().unwrap().success(), "{}", self.request);
        std::mem::take(&mut self.process.permissions)
    }

    fn end_turn(&mut self, words: &str) {
        self.answer.send(Step::say(words)).unwrap();
        if let Some((request, _)) = self.process.next_request() {
            panic!("the turn went on:\n{request}");
        }
    }

    #[track_caller]
    fn wait_for_request(&mut self) {
        let Some(next) = self.process.next_request() else {
            panic!("the turn ended early:\n{}", self.request)
        };
        (self.request, self.answer) = next;
    }
}

impl Process {
    fn start(project: &Project, mut command: Command) -> Self {
        let (sender, events) = mpsc::channel();
        let requests = sender.clone();
        project.harnesses.script(move |request| {
            let (answer, step) = mpsc::channel();
            let _ = requests.send(Event::Request(Box::new(request.clone()), answer));
            step.recv().unwrap_or(Step::Status(400))
        });

        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        // Printed from here, it is shown only if the test fails.
        thread::spawn(|| {
            BufReader::new(stderr).lines().map_while(Result::ok).for_each(|it| eprintln!("{it}"))
        });
        thread::spawn(move || {
            for line in BufReader::new(stdout).lines().map_while(Result::ok) {
                let _ = sender.send(Event::Printed(serde_json::from_str(&line).unwrap_or_default()));
            }
            sender.send(Event::Exited)
        });
        Self { child, events, permissions: Vec::new() }
    }

    fn type_in(&mut self, harness: Harness, text: &str) {
        match harness {
            Harness::Claude => {
                self.send(json!({"type": "user", "message": {"role": "user", "content": text}}))
            }
            Harness::Codex => self.child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap(),
        }
    }

    /// The model's next request and where to answer it, unless the turn ends first.
    fn next_request(&mut self) -> Option<(Request, Sender<Step>)> {
        loop {
            match self.events.recv_timeout(PATIENCE).expect("the harness hangs") {
                Event::Request(request, answer) => return Some((*request, answer)),
                Event::Printed(event) if event["request"]["subtype"] == "can_use_tool" => {
                    self.respond(&event)
                }
                Event::Printed(event) if event["type"] == "result" => return None,
                Event::Printed(_) => {}
                Event::Exited => return None,
            }
        }
    }

    /// Plays the person, when Claude Code asks for a permission or passes on the model's question.
    fn respond(&mut self, event: &Value) {
        let mut input = event["request"]["input"].clone();
        if event["request"]["tool_name"] == ASK_USER {
            let asked = &input["questions"][0];
            input["answers"] = json!({asked["question"].as_str().unwrap(): asked["options"][0]["label"]});
        } else {
            self.permissions.push(input["command"].as_str().map_or_else(|| input.to_string(), str::to_owned));
        }
        let decision = json!({"behavior": "allow", "updatedInput": input});
        let response = json!({"subtype": "success", "request_id": event["request_id"], "response": decision});
        self.send(json!({"type": "control_response", "response": response}));
    }

    fn send(&mut self, message: Value) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{message}").unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
