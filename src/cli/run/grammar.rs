//! The grammar of `run`.

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use strum::VariantNames;

use crate::model::id::BeadId;
use crate::runner::{Budget, MAX_JOBS, Options, Pin, Selection};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The campaigns [default: the only one under way]
    #[arg(value_name = "ID")]
    ids: Vec<BeadId>,
    /// The same, as a flag
    #[arg(long, value_name = "ID")]
    campaign: Vec<BeadId>,
    /// Every campaign that is under way
    #[arg(long, conflicts_with_all = ["ids", "campaign"])]
    all: bool,
    /// Keep going: wait for a person's answers, and with no ID for new campaigns too
    #[arg(long)]
    watch: bool,
    /// How many campaigns to work on at once [default: policy's, or 3]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_JOBS as u64))]
    jobs: Option<usize>,
    /// claude, codex or a command in policy, for the stages that policy names no agent for
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// How strong the models are [default: policy's, or balanced]
    #[arg(long, value_name = "B", value_parser = PossibleValuesParser::new(Budget::VARIANTS).try_map(|name| name.parse::<Budget>()))]
    budget: Option<Budget>,
    /// Pin a stage's model for these campaigns, in later runs too. STAGE= lifts the pin
    #[arg(long = "model", value_name = "STAGE=MODEL[:EFFORT]")]
    pins: Vec<Pin>,
    /// Push and open requests in this run without asking
    #[arg(long)]
    allow_publish: bool,
    /// Open the harness on this terminal for one campaign's present stage
    #[arg(long, conflicts_with_all = ["all", "watch", "jobs", "allow_publish"])]
    interactive: bool,
}

impl Args {
    pub fn options(self) -> Options {
        let Self { mut ids, campaign, all, watch, jobs, agent, budget, pins, allow_publish, interactive } =
            self;
        ids.extend(campaign);
        ids.sort();
        ids.dedup();
        let campaigns = match ids.is_empty() {
            false => Selection::Named(ids),
            true if all || watch => Selection::All,
            true => Selection::Only,
        };
        Options { campaigns, watch, jobs, agent, budget, pins, allow_publish, interactive }
    }
}
