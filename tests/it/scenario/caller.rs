//! Someone who runs the binary.

use std::process::{Command, Output};

use camino::{Utf8Path, Utf8PathBuf};

use super::{App, BINARY, Reply};

#[derive(Clone)]
pub struct Caller<'a> {
    app: &'a App,
    folder: Utf8PathBuf,
    env: Vec<(String, String)>,
}

impl<'a> Caller<'a> {
    pub fn new(app: &'a App) -> Self {
        Self { app, folder: app.root().to_owned(), env: Vec::new() }
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn within(self, folder: impl AsRef<Utf8Path>) -> Self {
        Self { folder: self.app.root().join(folder), ..self }
    }

    /// `line` is split as a shell would split it.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(shlex::split(line).unwrap());
        command
    }

    /// Runs `line` as it is, for its text.
    pub fn output(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    pub fn run(&self, line: &str) -> Reply {
        Reply::new(line, &self.command(line).arg("--json").output().unwrap())
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Reply {
        let reply = self.run(line);
        assert_eq!(reply.exit, 0, "{reply}");
        reply
    }

    /// Succeeds, says that nothing changed, and is right.
    #[track_caller]
    pub fn already_done(&self, line: &str) -> Reply {
        let reply = self.inert(line, 0, &[]);
        assert_eq!(reply["changed"], false, "{reply}");
        reply
    }

    /// Exits 1 with exactly these problems, in any order, and writes nothing.
    #[track_caller]
    pub fn refused(&self, line: &str, codes: &[&str]) -> Reply {
        self.inert(line, 1, codes)
    }

    /// Exits so, with exactly these problems, and leaves files, branches and tracker as they were.
    #[track_caller]
    pub fn inert(&self, line: &str, exit: i32, codes: &[&str]) -> Reply {
        let before = self.app.state();
        let reply = self.run(line);
        let (mut found, mut expected) = (reply.codes(), codes.to_vec());
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!((reply.exit, found), (exit, expected), "{reply}");
        assert_eq!(self.app.state(), before, "{reply}");
        reply
    }

    /// Runs a `fix` or a `next` through the shell, exactly as it was printed. It must succeed.
    #[track_caller]
    pub fn follow(&self, printed: &str) -> String {
        let output = self.program("sh").args(["-c", printed]).output().unwrap();
        assert!(output.status.success(), "{printed}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn program(&self, program: &str) -> Command {
        let mut command = self.app.scratch.command(program);
        command.current_dir(&self.folder).envs(self.env.iter().cloned());
        command
    }
}
