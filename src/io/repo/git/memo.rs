//! Git's answers, kept so that one command asks each question once.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::io::process::Output;
use crate::model::problem::Problem;

#[derive(Debug, Default)]
pub struct Memo {
    /// Whether every answer is kept, or only those that cannot change.
    pub(super) is_snapshot: bool,
    answers: Mutex<HashMap<String, Output>>,
}

impl Memo {
    pub fn snapshot() -> Self {
        Self { is_snapshot: true, ..Self::default() }
    }

    /// An error is not kept: a commit that is missing now may be fetched later.
    pub(super) fn answer(
        &self,
        question: String,
        ask: impl FnOnce() -> Result<Output, Problem>,
    ) -> Result<Output, Problem> {
        if let Some(known) = self.answers().get(&question) {
            return Ok(known.clone());
        }
        let output = ask()?;
        if matches!(output.status.code(), Some(0 | 1)) {
            self.answers().insert(question, output.clone());
        }
        Ok(output)
    }

    fn answers(&self) -> MutexGuard<'_, HashMap<String, Output>> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
