//! What the binary answered with `--json`. Making one checks what every answer promises.

use std::fmt;
use std::ops::Index;
use std::process::Output;

use serde_json::Value;

pub struct Reply {
    pub exit: i32,
    pub json: Value,
    pub stderr: String,
    line: String,
}

impl Reply {
    #[track_caller]
    pub fn new(line: &str, output: &Output) -> Self {
        let json = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("`{line}` printed no single object: {output:?}"));
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        let reply = Self { exit: output.status.code().unwrap(), json, stderr, line: line.to_owned() };

        assert_eq!(reply["ok"], reply.exit == 0, "{reply}");
        assert_eq!(reply.codes().is_empty(), reply.exit == 0, "{reply}");
        for problem in reply.list("problems").iter().chain(reply.list("warnings")) {
            assert!(
                ["message", "fix"]
                    .iter()
                    .all(|key| problem[key].as_str().is_some_and(|text| !text.is_empty())),
                "{reply}"
            );
            assert!(["agent", "person", "fresh-session"].iter().any(|who| problem["who"] == *who), "{reply}");
        }
        reply
    }

    #[track_caller]
    pub fn text(&self, key: &str) -> String {
        self[key].as_str().unwrap_or_else(|| panic!("no {key} in {self}")).to_owned()
    }

    pub fn list(&self, key: &str) -> &[Value] {
        self[key].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn codes(&self) -> Vec<&str> {
        self.codes_in("problems")
    }

    pub fn codes_in(&self, key: &str) -> Vec<&str> {
        self.list(key).iter().map(|problem| problem["code"].as_str().unwrap()).collect()
    }

    /// The first problem, warning or blocker with this code.
    #[track_caller]
    pub fn problem(&self, code: &str) -> &Value {
        let mut all = ["problems", "warnings", "blockers"].into_iter().flat_map(|key| self.list(key));
        all.find(|problem| problem["code"] == code).unwrap_or_else(|| panic!("no {code} in {self}"))
    }

    #[track_caller]
    pub fn fix(&self, code: &str) -> &str {
        self.problem(code)["fix"].as_str().unwrap()
    }

    #[track_caller]
    pub fn says(&self, code: &str, words: &str) -> &Self {
        assert!(
            self.problem(code)["message"].as_str().unwrap().contains(words),
            "{code} does not say {words:?} in {self}"
        );
        self
    }
}

impl Index<&str> for Reply {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        &self.json[key]
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` exited {}:\n{:#}\n{}", self.line, self.exit, self.json, self.stderr)
    }
}
