//! What a command answers, and how each dialect prints it.

use std::env;
use std::process::ExitCode;

use serde_json::{Value, json};
use xtask::Dialect;

pub type Outcome<T = Reply> = Result<T, Failure>;

pub enum Reply {
    /// JSON if that was asked for, and otherwise a summary.
    Data(Value),
    /// The same with or without `--json`.
    Text(String),
}

pub enum Failure {
    /// An `error` object if JSON was asked for.
    Refused(String),
    /// Text on stderr, with or without `--json`.
    Plain(String),
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Plain(format!("Error: {error:#}"))
    }
}

/// Returns a [`Failure::Refused`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)+) => {
        return Err($crate::reply::Failure::Refused(format!($($message)+)))
    };
}
pub(crate) use refuse;

pub struct Printer {
    pub dialect: Dialect,
    pub json: bool,
    /// `bd` has no one stream for `error` objects: it depends on the command.
    pub refuses_on_stderr: bool,
}

impl Printer {
    pub fn print(&self, outcome: Outcome) -> ExitCode {
        let code = ExitCode::from(u8::from(outcome.is_err()));
        match outcome {
            Ok(Reply::Data(data)) if self.json => println!("{:#}", self.wrap(data)),
            Ok(Reply::Data(data)) => summarize(&data),
            Ok(Reply::Text(text)) => print!("{text}"),
            Err(Failure::Refused(message)) if self.json => {
                let error = self.wrap(json!({ "error": message }));
                if self.refuses_on_stderr { eprintln!("{error:#}") } else { println!("{error:#}") }
            }
            Err(Failure::Refused(message)) => eprintln!("Error: {message}"),
            Err(Failure::Plain(message)) => eprintln!("{message}"),
        }
        code
    }

    fn wrap(&self, mut data: Value) -> Value {
        if !self.dialect.versions_its_schema() {
            return data;
        }
        if env::var("BD_JSON_ENVELOPE").is_ok_and(|on| on == "1") {
            data = json!({ "data": data });
        }
        if data.is_object() {
            data["schema_version"] = 1.into();
        }
        data
    }
}

/// Not `bd`'s own text, which no program should read; merely something that is not JSON.
fn summarize(data: &Value) {
    match (data.as_array(), data["id"].as_str(), data["version"].as_str()) {
        (Some(rows), ..) => rows.iter().for_each(summarize),
        (_, Some(id), _) => println!("✓ {id}"),
        (_, _, Some(version)) => println!("bd version {version} (stand-in)"),
        _ => println!("✓ Done"),
    }
}
