//! The arguments that a derive cannot describe: a campaign's id, and the values that the model cannot check.

use clap::builder::{PossibleValuesParser, TypedValueParser, ValueParser, ValueParserFactory};
use clap::error::ErrorKind;
use clap::{ArgMatches, Args, Command, FromArgMatches};

use super::since;
use crate::harness::Harness;
use crate::model::id::BeadId;
use crate::model::request::{HarnessName, Since};

pub const NO_CAMPAIGN: &str = "expected a campaign's id, alone or after --campaign";

// A campaign's id, bare or behind its flag. A doc comment here would replace each command's own.
#[derive(Debug, clap::Args)]
#[group(id = "which", multiple = false)]
struct Which {
    /// The campaign
    #[arg(value_name = "ID")]
    id: Option<BeadId>,
    /// The same, as a flag
    #[arg(long, value_name = "ID")]
    campaign: Option<BeadId>,
}

impl Args for BeadId {
    fn group_id() -> Option<clap::Id> {
        Which::group_id()
    }

    fn augment_args(command: Command) -> Command {
        Which::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Which::augment_args_for_update(command)
    }
}

impl FromArgMatches for BeadId {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let Which { id, campaign } = Which::from_arg_matches(matches)?;
        id.or(campaign).ok_or_else(|| clap::Error::raw(ErrorKind::MissingRequiredArgument, NO_CAMPAIGN))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|id| *self = id)
    }
}

impl ValueParserFactory for HarnessName {
    type Parser = ValueParser;

    fn value_parser() -> ValueParser {
        PossibleValuesParser::new(Harness::names()).map(Self).into()
    }
}

impl ValueParserFactory for Since {
    type Parser = ValueParser;

    fn value_parser() -> ValueParser {
        (|text: &str| since::parse(text).map(Self)).into()
    }
}
