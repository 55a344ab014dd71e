//! Telling a person who is not at the terminal.

use super::Run;
use super::report::RunStatus;
use crate::model::policy::SECTION;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::text::json;
use crate::workspace::{RunFolder, commands, secrets};

const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);

/// Holds the last notification, so that no later run repeats it.
const TOLD_FILE: &str = "told";

pub fn tell(run: &Run<'_>, command: &str, status: &RunStatus) {
    let repo = &run.workspace.repo;
    let (folder, occasion) = (RunFolder::of(repo, &status.campaign), json(&(status.revision, status.code)));
    // A pause was the person's own doing.
    if status.code == Some(Code::CampaignPaused) || folder.read(TOLD_FILE).as_ref() == Some(&occasion) {
        return;
    }
    let program =
        commands::shell(command, "the attention command".to_owned(), &repo.root, TIMEOUT, "attention")
            .input(secrets::mask(repo, &json(&status.worded(run.screen.page))) + "\n")
            .logging();
    let warn = |problem: Problem| run.screen.warn_about(&status.campaign, &problem);
    let failure = match program.run() {
        Ok(output) if output.status.success() => {
            return folder.write(TOLD_FILE, &occasion).map_or_else(warn, drop);
        }
        Ok(output) => format!("failed {}", output.error_text()),
        Err(error) => error.to_string(),
    };
    let fix = Next::advice(format!("Correct the command in {SECTION}.attention; the next run tries again"))
        .by(Who::Person);
    warn(Problem::new(Code::HookFailed, format!("the attention command {failure}"), fix));
}
