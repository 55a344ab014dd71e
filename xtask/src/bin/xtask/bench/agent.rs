//! A scripted agent for `run`, and campaigns for it to work on.

use anyhow::{Result, ensure};
use xtask::Run;

use super::steps::{self, APPROVE, CONTINUE, INIT};
use super::subject::Subject;
use super::words::BRIEF_BYTES;
use crate::project::Project;

const SCRIPT: &str = include_str!("agent.sh");

/// Makes it the project's agent. Each attempt takes it `seconds`.
pub fn install(project: &Project, seconds: usize) -> Result<()> {
    project.write("../outside/agent.sh", SCRIPT)?;
    let register = r#"git config pipeline-transition.agent scripted
                      git config pipeline-transition.command.scripted "$0""#;
    project.shell(register).arg(format!("sh '{}/agent.sh' {seconds}", project.outside())).run().map(drop)
}

/// Campaigns whose plans are approved, so that `run` needs no person to finish them.
pub fn approved_campaigns(project: &Project, count: usize) -> Result<Vec<Subject<'_>>> {
    let subjects = Subject::several(project, count, BRIEF_BYTES)?;
    subjects.iter().try_for_each(|subject| steps::take(&[CONTINUE, INIT, APPROVE], subject))?;
    Ok(subjects)
}

/// `run` also exits with 0 when a campaign needs a person, and that would be quicker.
pub fn ensure_landed(subject: &Subject<'_>) -> Result<()> {
    let campaign = subject.fill("{campaign}");
    let is_on_main = subject.project.root().join(format!("{campaign}.txt")).exists();
    let has_worktree = subject.project.root().join(subject.fill("{worktree}")).exists();
    ensure!(is_on_main && !has_worktree, "`run` did not take {campaign} to done");
    Ok(())
}
