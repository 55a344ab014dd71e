//! Each writer, in a scene where it has work to do. A function sets the scene and returns the command.

mod boundary;
mod stages;

pub use boundary::*;
pub use stages::*;

use crate::lab::{Call, Lab};

pub type Writer = fn(&Lab) -> Call;

const PARENT: &str = "app-1";
const CAMPAIGN: &str = "app-1.1";

fn on_campaign(command: &str) -> String {
    format!("{command} --campaign {CAMPAIGN}")
}
