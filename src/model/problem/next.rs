//! The next move: a request, a shell command or, where it takes judgment, advice.

use serde::Serialize;

use crate::PROGRAM;
use crate::model::request::Request;
use crate::text::shell::CommandLine;

/// Whether a file of this name is this program, or its link for callers of the shell script.
pub fn is_our_name(name: &str) -> bool {
    name.strip_suffix(".sh").unwrap_or(name) == PROGRAM
}

/// Whose move it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Who {
    Agent,
    Person,
    FreshSession,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Run(Box<Request>),
    /// A command for another program.
    Shell(CommandLine),
    /// A sentence. It starts with a capital letter, which no command does.
    Advice(String, Then),
    /// The command that is running now.
    Repeat,
    RepeatWithoutDryRun,
    /// The command that is running now, with this `--session-id`.
    RepeatAsSession(String),
}

/// What follows a piece of advice. An agent that cannot run our commands gets the advice alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Then {
    Nothing,
    Repeat,
    CommitAndRepeat,
    Run(Box<Request>),
    Shell(CommandLine),
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Next {
    pub action: Action,
    pub who: Who,
}

impl Next {
    pub const REPEAT: Self = Self { action: Action::Repeat, who: Who::Agent };

    pub fn advice(text: impl Into<String>) -> Self {
        Self { action: Action::Advice(text.into(), Then::Nothing), who: Who::Agent }
    }

    /// Follows advice with `request`.
    pub fn then(self, request: Request) -> Self {
        self.followed_by(Then::Run(request.into()))
    }

    pub fn then_repeat(self) -> Self {
        self.followed_by(Then::Repeat)
    }

    pub fn then_commit(self) -> Self {
        self.followed_by(Then::CommitAndRepeat)
    }

    pub fn then_shell(self, line: CommandLine) -> Self {
        self.followed_by(Then::Shell(line))
    }

    fn followed_by(mut self, follow_up: Then) -> Self {
        if let Action::Advice(_, then) = &mut self.action {
            *then = follow_up;
        }
        self
    }

    /// The request that this move makes, if any.
    pub fn request(&self) -> Option<&Request> {
        match &self.action {
            Action::Run(request) | Action::Advice(_, Then::Run(request)) => Some(request),
            _ => None,
        }
    }

    pub fn by(self, who: Who) -> Self {
        Self { who, ..self }
    }
}

impl Request {
    pub fn by(self, who: Who) -> Next {
        Next { action: Action::Run(self.into()), who }
    }

    /// Whether an agent's session makes this request, or `run` on its behalf.
    pub fn is_for_a_session(&self) -> bool {
        match self {
            Self::Init { .. } | Self::EntryContext { .. } | Self::Context { .. } | Self::Advance(_) => true,
            Self::Deliver(deliver) => !deliver.allow_publish,
            _ => false,
        }
    }
}

impl CommandLine {
    pub fn by(self, who: Who) -> Next {
        Next { action: Action::Shell(self), who }
    }
}
