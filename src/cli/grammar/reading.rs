//! The commands that only read.

use camino::Utf8PathBuf;
use jiff::Timestamp;

use super::{Campaign, since};
use crate::model::request::{self, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    /// Annotations for a GitHub Actions log
    Github,
}

#[derive(Debug, clap::Args)]
#[command(mut_arg("id", |id| id.help("Only this campaign, in full")))]
pub struct Status {
    #[command(flatten)]
    campaign: Campaign,
    /// Only this brief, in full
    #[arg(long, value_name = "PATH", conflicts_with = "which")]
    brief: Option<String>,
    /// Only what needs you
    #[arg(long, conflicts_with_all = ["which", "brief"])]
    mine: bool,
}

impl Status {
    pub fn request(self) -> Request {
        let Self { campaign, brief, mine } = self;
        Request::Status(request::Status { campaign: campaign.optional(), brief, mine })
    }
}

#[derive(Debug, clap::Args)]
#[command(mut_arg("id", |id| id.help("Only this campaign, in full")))]
pub struct Log {
    #[command(flatten)]
    campaign: Campaign,
    /// Only from then on: today, yesterday, a length of time such as 12h, or a date
    #[arg(long, value_name = "WHEN", value_parser = since::parse)]
    since: Option<Timestamp>,
}

impl Log {
    pub fn request(self) -> Request {
        Request::Log(request::Log { campaign: self.campaign.optional(), since: self.since })
    }
}

#[derive(Debug, clap::Args)]
#[command(mut_arg("id", |id| id.help("Draw this campaign's walk, and mark where it stands")))]
pub struct Graph {
    #[command(flatten)]
    campaign: Campaign,
    /// Draw one of the manifest's shorter walks
    #[arg(long, value_name = "NAME", conflicts_with = "which")]
    walk: Option<String>,
}

impl Graph {
    pub fn request(self) -> Request {
        Request::Graph { campaign: self.campaign.optional(), walk: self.walk }
    }
}

#[derive(Debug, clap::Args)]
pub struct Discover {
    /// The draft brief
    #[arg(long, value_name = "PATH")]
    brief: String,
}

impl Discover {
    pub fn request(self) -> Request {
        Request::Discover { brief: self.brief }
    }
}

#[derive(Debug, clap::Args)]
pub struct Lint {
    /// Briefs, folders of briefs, or manifests [default: every brief]
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// How to print the problems
    #[arg(long, default_value = "text")]
    pub format: Format,
}

impl Lint {
    pub fn request(self) -> Request {
        Request::Lint { paths: self.paths }
    }
}

#[derive(Debug, clap::Args)]
pub struct Check {
    /// Read this output of `bd export`, and need no bd. `-` is stdin
    #[arg(long, value_name = "FILE")]
    export: Option<Utf8PathBuf>,
    /// How to print the problems
    #[arg(long, default_value = "text")]
    pub format: Format,
}

impl Check {
    pub fn request(self) -> Request {
        Request::Check { export: self.export }
    }
}
