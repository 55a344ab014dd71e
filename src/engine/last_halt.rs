//! Why `run` last left a campaign to a person, where the trail does not say. A refusal is never
//! recorded there, and `status` must still show it in the morning.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::io::repo::RunFolder;
use crate::model::campaign::Campaign;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::text::json;

const FILE: &str = "halt.json";

#[derive(Serialize, Deserialize)]
pub struct LastHalt {
    /// The trail's next record number at the time. A later record makes this halt stale.
    next_record: usize,
    code: String,
    message: String,
    /// The fix, as it was printed.
    fix: String,
}

impl LastHalt {
    pub fn new(campaign: &Campaign, problem: &Problem, fix: String) -> Self {
        let (code, message) = (problem.code.to_string(), problem.message.clone());
        Self { next_record: campaign.trail.next_number(), code, message, fix }
    }

    pub fn store(&self, folder: &RunFolder) -> Result<(), Problem> {
        folder.write(FILE, &json(self)).map(drop)
    }

    pub fn clear(folder: &RunFolder) {
        folder.remove(FILE);
    }

    pub(super) fn problem(folder: &RunFolder, campaign: &Campaign) -> Option<Problem> {
        let halt: Self = serde_json::from_str(&folder.read(FILE)?).ok()?;
        let code = Code::VARIANTS.iter().find(|code| code.to_string() == halt.code)?;
        let message = format!("`run {}` could not go on: {}", campaign.id(), halt.message);
        (halt.next_record == campaign.trail.next_number())
            .then(|| Problem::new(*code, message, Next::advice(halt.fix).by(Who::Person)))
    }
}
