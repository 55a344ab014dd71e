//! A person's permission to publish, which is for exactly what they were shown.

use super::facts::CampaignFacts;
use crate::git::Commit;
use crate::model::campaign::Description;
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::policy::{Mode, Policy};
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

    /// What the pending delivery asks for, unless the commit or the mode has changed since.
    pub fn pending(facts: &'a CampaignFacts, policy: &Policy) -> Option<Self> {
        let (branch, mode) = (facts.readable_branch()?, policy.mode().ok()?);
        let delivery = facts.position()?.delivery_of(&branch.commit)?.delivery;
        let target = (mode, policy.remote(), branch.base.as_deref()?);
        (delivery.pending && delivery.mode == mode)
            .then(|| Self::new(facts.id(), &branch.commit, target, delivery.description.as_ref()))
    }

    pub fn digest(&self) -> Digest {
        let words = self.description.map(|it| (&it.title, it.summary.digest()));
        Digest::of(&json(&(self.commit, &self.target, words)))
    }
}
