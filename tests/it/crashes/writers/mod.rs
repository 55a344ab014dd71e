//! Each writer, in a scene where it has work to do. A function sets the scene and returns the command.

mod attempts;
mod boundary;
mod delivery;
mod people;
mod stages;

pub use attempts::*;
pub use boundary::*;
pub use delivery::*;
pub use people::*;
pub use stages::*;

use crate::lab::{Call, Lab};

pub type Writer = fn(&Lab) -> Call;

const PARENT: &str = "app-1";
const CAMPAIGN: &str = "app-1.1";

fn advance(session: &str, from: &str) -> Call {
    Call::by(session, on_campaign(&format!("advance --from {from}")))
}

fn worktree() -> String {
    format!(".worktrees/{CAMPAIGN}")
}

fn artifact(name: &str) -> String {
    format!("working/campaigns/{CAMPAIGN}/{name}")
}

fn on_campaign(command: &str) -> String {
    format!("{command} --campaign {CAMPAIGN}")
}
