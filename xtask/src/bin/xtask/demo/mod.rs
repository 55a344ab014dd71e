//! Narrated tours. Each command runs exactly as it is shown, and must end as the tour says it will.

pub mod boundary;
pub mod run;
pub mod stages;

use anstream::{eprintln, println};
use anstyle::{AnsiColor, Style};
use anyhow::{Result, ensure};
use xtask::Rig;

use crate::project::{PRODUCT, Project, SESSION_VARIABLE};

const BRIEF_PATH: &str = "working/grills/saved-searches.md";
const BRIEF: &str = include_str!("../../../../../working/grills/saved-searches.md");

const NARRATION: Style = Style::new().bold();
const PROMPT: Style = AnsiColor::Cyan.on_default();
const ASIDE: Style = Style::new().dimmed();

#[derive(Clone, Copy)]
enum Actor {
    /// Someone at a terminal, with no session id in their environment.
    Person,
    /// A coding agent, in the session of that id.
    Agent(&'static str),
}

struct Tour {
    project: Project,
    actor: Actor,
    scenes: usize,
}

impl Tour {
    /// Opens on a repository that has the example brief, and the epic `app-7` in its tracker.
    fn start(title: &str) -> Result<Self> {
        eprintln!("{ASIDE}Building {PRODUCT}, and making a repository with a real bd…{ASIDE:#}");
        let binary = match std::env::var("BINARY") {
            Ok(installed) => camino::absolute_utf8(installed)?,
            Err(_) => xtask::build(PRODUCT, &["--workspace"])?,
        };
        let project = Project::new(&Rig::start()?, &binary)?;
        project.write(BRIEF_PATH, BRIEF)?;
        project.sh("bd create --id app-7 --type epic 'Ticket search'")?;
        println!("\n{NARRATION}{title}{NARRATION:#}");
        println!("The repository is a throwaway one, and its tracker holds one epic: app-7, Ticket search.");
        Ok(Self { project, actor: Actor::Person, scenes: 0 })
    }

    /// Says what happens next, and hands `actor` the keyboard.
    fn scene(&mut self, actor: Actor, narration: &str) -> &Self {
        self.actor = actor;
        self.scenes += 1;
        println!("\n{NARRATION}{}. {narration}{NARRATION:#}\n", self.scenes);
        self
    }

    fn runs(&self, line: &str) -> Result<&Self> {
        self.types(line, 0)
    }

    fn is_refused(&self, line: &str) -> Result<&Self> {
        self.types(line, 1)
    }

    fn writes(&self, path: &str, text: &str) -> Result<&Self> {
        self.project.write(path, text)?;
        println!("{} {ASIDE}(writes {path}){ASIDE:#}", self.prompt());
        Ok(self)
    }

    fn types(&self, line: &str, expected_exit: i32) -> Result<&Self> {
        println!("{} $ {line}", self.prompt());
        // One stream, so that the lines come in the order that a terminal would show.
        let mut shell = self.project.shell(&format!("exec 2>&1; {line}"));
        if let Actor::Agent(session) = self.actor {
            shell.env(SESSION_VARIABLE, session);
        }
        let output = shell.output()?;
        for printed in String::from_utf8_lossy(&output.stdout).lines() {
            println!("{}", format!("     {printed}").trim_end());
        }
        let status = output.status;
        ensure!(
            status.code() == Some(expected_exit),
            "expected exit {expected_exit} from `{line}`, found {status}"
        );
        if !status.success() {
            println!("     {ASIDE}(exit {expected_exit}){ASIDE:#}");
        }
        Ok(self)
    }

    fn prompt(&self) -> String {
        match self.actor {
            Actor::Person => format!("   {PROMPT}[person]{PROMPT:#}"),
            Actor::Agent(session) => format!("   {PROMPT}[agent {session}]{PROMPT:#}"),
        }
    }
}
