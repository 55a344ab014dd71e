//! The model's side of one attempt, a step at a time.

use std::sync::mpsc::Sender;

use xtask::harnesses::{Request, Step};

use super::Runner;

pub struct Turn<'a> {
    /// The request that began it.
    pub first: Request,
    runner: &'a mut Runner,
    answer: Sender<Step>,
}

impl<'a> Turn<'a> {
    #[track_caller]
    pub fn new(runner: &'a mut Runner) -> Self {
        let (first, answer) = runner.next_request();
        Self { first, runner, answer }
    }

    pub fn prompt(&self) -> String {
        self.first.prompt()
    }

    #[track_caller]
    pub fn is_told(&self, words: &str) {
        assert!(self.prompt().contains(words), "no {words:?} in:\n{}", self.prompt());
    }

    /// Takes a step, and returns what the model is told of it.
    #[track_caller]
    pub fn step(&mut self, step: Step) -> String {
        self.answer.send(step).unwrap();
        let (request, answer) = self.runner.next_request();
        self.answer = answer;
        request.last_result().to_owned()
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok(&mut self, command: &str) -> String {
        let result = self.step(Step::shell(format!("{command} && echo \"status $?\"")));
        assert!(result.contains("status 0"), "{command}\n{result}");
        result
    }

    /// Ends the turn with `step`, and returns the request that began it.
    pub fn end_with(self, step: Step) -> Request {
        self.answer.send(step).unwrap();
        self.first
    }

    pub fn end(self) -> Request {
        self.end_with(Step::say("Done."))
    }
}
