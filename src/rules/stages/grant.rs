//! A person's permission to publish, which is for exactly what they were shown.

use crate::model::campaign::Description;
use crate::model::digest::Digest;
use crate::model::id::{BeadId, Commit};
use crate::model::policy::{Mode, Policy};
use crate::rules::position::Position;
use crate::text::{json, redact_urls};

pub struct Grant<'a> {
    pub commit: &'a Commit,
    /// Where the commit would go, in words.
    pub target: String,
    pub description: Option<&'a Description>,
}

impl<'a> Grant<'a> {
    pub fn new(
        id: &BeadId,
        commit: &'a Commit,
        (mode, remote, base): (Mode, &str, &str),
        description: Option<&'a Description>,
    ) -> Self {
        let (remote, branch) = (redact_urls(remote), id.branch());
        let target = match mode {
            Mode::None => branch,
            Mode::Local => base.to_owned(),
            Mode::Push => format!("{base} on {remote}"),
            Mode::Branch => format!("{branch} on {remote}"),
            Mode::GithubPr => format!("{branch} on {remote}, with a pull request against {base}"),
            Mode::GitlabMr => format!("{branch} on {remote}, with a merge request against {base}"),
        };
        Self { commit, target, description }
    }

    /// What the pending delivery of this visit asks for.
    pub fn pending(position: &Position<'a>, policy: &Policy) -> Option<Self> {
        let delivered = position.delivery().filter(|it| it.delivery.pending)?;
        let target = (delivered.delivery.mode, policy.remote(), position.base()?.branch.as_str());
        Some(Self::new(position.id(), delivered.tip, target, delivered.delivery.request.as_ref()))
    }

    pub fn digest(&self) -> Digest {
        let words = self.description.map(|it| (&it.title, it.summary.digest()));
        Digest::of(&json(&(self.commit, &self.target, words)))
    }
}
