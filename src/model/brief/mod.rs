//! The brief: what an interview settled, as Markdown under a little YAML.

mod date;
mod fields;
mod frontmatter;
mod path;
mod recovery;

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use self::fields::Fields;
use self::frontmatter::Frontmatter;
pub use self::path::{ARCHIVE, BUILD, BriefPath, GRILLS};
use super::digest::Digest;
use super::problem::Problem;
use crate::text;
use crate::text::markdown::{Outline, Section};
use crate::text::{Place, Source};

/// The limit for a brief, and for an artifact or a prompt.
pub const MAX_BYTES: u64 = 4 * 1024 * 1024;
/// Approval must not take a brief past the limit.
pub const MAX_APPROVED_BYTES: u64 = MAX_BYTES + ("approved".len() - "draft".len()) as u64;
/// Past this many broken lines, the text was never meant as frontmatter.
const MAX_FLAWS: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Status {
    Draft,
    Approved,
    #[strum(default)]
    Other(String),
}

/// A brief as it was found. Parsing never fails, so that one run can report all that is wrong.
#[derive(Clone, Debug)]
pub struct Brief {
    pub path: BriefPath,
    /// Shared with the steps of a plan, since it may be megabytes long.
    pub text: Arc<String>,
    /// What is wrong with the frontmatter.
    pub flaws: Vec<Problem>,
    pub marker: Option<Marker>,
    fields: Fields,
    body: usize,
    digest: OnceLock<Digest>,
    outline: OnceLock<Outline>,
}

impl Brief {
    pub fn parse(path: BriefPath, text: String) -> Self {
        let source = Source { file: path.as_str(), text: &text };
        let frontmatter = Frontmatter::read(source);
        let mut flaws = frontmatter.problems.clone();
        let fields = Fields::read(source, &frontmatter, &mut flaws);
        flaws.sort_by_key(|flaw| flaw.place.as_ref().map(|place| place.line));
        flaws.truncate(MAX_FLAWS);
        Self {
            path,
            text: text.into(),
            flaws,
            marker: None,
            fields,
            body: frontmatter.body,
            digest: OnceLock::new(),
            outline: OnceLock::new(),
        }
    }

    #[must_use]
    pub fn with_marker(self, marker: Option<Marker>) -> Self {
        Self { marker, ..self }
    }

    /// Whether an `init` of `campaign` began on this very content, and has not finished.
    pub fn is_marked_for(&self, campaign: &impl ToString) -> bool {
        self.marker.as_ref().is_some_and(|marker| *marker == Marker::new(campaign, self))
    }

    /// Whether this file is meant as a brief, and is not some other document in a `build/` folder.
    pub fn is_meant_as_one(&self) -> bool {
        let head = text::lines(&self.text).take(50);
        self.path.is_in_grills()
            || self.feature().is_some()
            || head.filter(|(_, line)| frontmatter::starts_required_field(line)).count() > 2
    }

    pub fn feature(&self) -> Option<&str> {
        self.fields.feature.as_ref().map(|feature| feature.name.as_str())
    }

    pub fn status(&self) -> Option<&Status> {
        self.fields.status.as_ref().map(|field| &field.status)
    }

    pub fn is(&self, status: &Status) -> bool {
        self.status() == Some(status)
    }

    /// Identifies the content, whatever its status.
    pub fn digest(&self) -> &Digest {
        self.digest.get_or_init(|| {
            Digest::ignoring(&self.text, self.fields.status.as_ref().map(|field| field.value.clone()))
        })
    }

    /// The text with another status, and every other byte as it was.
    pub fn text_with(&self, status: &Status) -> String {
        match &self.fields.status {
            Some(field) => {
                [&self.text[..field.word.start], &status.to_string(), &self.text[field.word.end..]].concat()
            }
            None => self.text.to_string(),
        }
    }

    pub fn body(&self) -> &str {
        self.text.get(self.body..).unwrap_or_default()
    }

    pub fn blocks(&self, names: &[String]) -> Vec<Section> {
        self.outline().sections(&self.text, names)
    }

    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::of(&self.text, self.body))
    }

    pub fn source(&self) -> Source<'_> {
        Source { file: self.path.as_str(), text: &self.text }
    }

    pub fn feature_place(&self) -> Place {
        self.source().place(self.fields.feature.as_ref().map_or(0, |feature| feature.at))
    }

    pub fn status_place(&self) -> Place {
        self.source().place(self.fields.status.as_ref().map_or(0, |field| field.value.start))
    }
}

/// A file beside a brief while `init` runs. It shows that an approved brief was approved by an
/// interrupted `init`, and not by hand.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marker {
    pub campaign: String,
    pub digest: String,
}

impl Marker {
    pub fn new(campaign: &impl ToString, brief: &Brief) -> Self {
        Self { campaign: campaign.to_string(), digest: brief.digest().to_string() }
    }
}
