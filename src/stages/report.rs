//! What the commands of the stages report.

use camino::Utf8PathBuf;
use serde::Serialize;

use super::rules::feedback;
use crate::git::Commit;
use crate::model::campaign::{Base, Concern, Finding, Ruling};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::rules::facts::RequiredMerge;

/// Where `advance` has taken a campaign.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Advanced {
    Moved {
        from: String,
        visit: Option<usize>,
        workdir: Option<Utf8PathBuf>,
        merge: Option<String>,
    },
    /// With `--context`.
    Assigned(Box<Assignment>),
}

/// A person's decision. Only `approve` has fields.
#[derive(Debug, Serialize)]
pub struct Decided(pub Option<Approved>);

#[derive(Debug, Serialize)]
pub struct Approved {
    pub approved: String,
    pub digest: Option<Digest>,
    #[serde(skip)]
    pub summary: String,
}

/// What `context` gives a session.
#[derive(Debug, Serialize)]
pub struct Assignment {
    pub visit: usize,
    /// Why the campaign has come back to this stage.
    pub reason: Option<&'static str>,
    pub workdir: Utf8PathBuf,
    /// The branch that the work started from, and its commit then.
    pub base: Option<Base>,
    /// The commit of the base that the branch last took in. The change is the difference from it.
    pub present_base: Option<Commit>,
    /// For a reviewer, the commit that the last round judged.
    pub last_reviewed: Option<Commit>,
    /// For a reviewer, the files of instructions for agents that the change edits.
    pub edited_instructions: Vec<String>,
    /// The commands of the walk's verifiers.
    pub tests: Vec<String>,
    /// What the campaign was sent back to merge.
    pub merge: Option<RequiredMerge>,
    /// The artifact to write.
    pub artifact: Option<Utf8PathBuf>,
    pub verdict_file: Utf8PathBuf,
    /// Where an agent that cannot run our commands leaves a question, and the words of a request.
    pub question_file: Utf8PathBuf,
    pub request_file: Utf8PathBuf,
    /// Where an implementer may dispute the findings.
    pub reply_file: Utf8PathBuf,
    pub sections: Vec<String>,
    pub gates: Vec<String>,
    /// The findings of the last round of review.
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub findings_file: Option<Utf8PathBuf>,
    /// The implementer's answer to them.
    pub reply: Option<String>,
    #[serde(skip)]
    pub is_review: bool,
    #[serde(skip)]
    pub has_change: bool,
    pub feedback: Vec<Remark>,
    /// What a person will be shown before the work lands.
    pub concerns: Vec<Concern>,
    pub prompt: String,
    /// How a session that a person started leaves the stage.
    pub closing: String,
    #[serde(skip)]
    pub brief_file: Utf8PathBuf,
    /// The brief.
    pub content: String,
    /// A diff, if a person has approved a changed brief.
    pub brief_changes: Option<String>,
    /// The artifacts of the earlier stages.
    pub artifacts: Vec<Document>,
    /// The campaigns that this one comes after.
    pub after: Vec<Predecessor>,
}

/// As much of it as this clone has.
#[derive(Debug, Serialize)]
pub struct Predecessor {
    pub campaign: BeadId,
    /// Its brief, and then its plan.
    pub documents: Vec<Document>,
    /// What it delivered.
    pub commit: Option<Commit>,
    /// Those of its last review.
    pub findings: Vec<Finding>,
}

/// A rejection, a question, an answer or a note.
#[derive(Debug, Serialize)]
pub struct Remark {
    pub kind: feedback::Kind,
    pub text: String,
    pub actor: String,
    pub time: String,
    /// Where a long text can be read.
    #[serde(skip)]
    pub place: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Document {
    pub stage: String,
    pub path: Utf8PathBuf,
    pub content: String,
}

/// The last verdict, and what the review's artifact asks a person to look at.
#[derive(Debug, Serialize)]
pub struct Review {
    pub verdict: Ruling,
    /// The person who has since taken the work as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overruled_by: Option<String>,
    pub time: String,
    pub path: Option<Utf8PathBuf>,
    #[serde(skip)]
    pub text: Option<String>,
    pub needs_attention: Option<String>,
    /// Absent if this clone does not have the verdict as it was given.
    pub findings: Option<Vec<Finding>>,
}
