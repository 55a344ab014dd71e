//! A campaign's documents, under its ref. The trail stays the only authority: a text counts only if it has the
//! digest that names it.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::sync::Arc;

use camino::Utf8PathBuf;

use super::repo::Repo;
use super::runs::RunFolder;
use crate::git::Commit;
use crate::model::brief::{Brief, BriefPath, Status};
use crate::model::campaign::shared::{STATE_FILE, State};
use crate::model::campaign::{Campaign, DOCUMENT_REFS, Event, FETCHED_REFS, Text};
use crate::model::digest::Digest;
use crate::model::problem::Problem;
use crate::rules::plan::Step;

/// Where format 2 kept the documents of all campaigns.
const OLD_FOLDER: &str = "copies";

#[derive(Clone, Copy)]
pub struct Documents<'a> {
    pub(super) repo: &'a Repo,
    pub(super) campaign: &'a Campaign,
}

impl Documents<'_> {
    pub fn read(&self, digest: &Digest) -> Option<String> {
        let files = [
            RunFolder::of(self.repo, self.campaign.id()).path(&digest.file_name()),
            old_copy(self.repo, digest),
        ];
        let in_git = self.in_git(digest).map(|(_, text)| text);
        in_git.or_else(|| files.into_iter().find_map(|file| fs::read_to_string(file).ok()))
    }

    /// The document's name for `git show`, and its text.
    pub fn in_git(&self, digest: &Digest) -> Option<(String, String)> {
        let (id, name) = (self.campaign.id(), digest.file_name());
        let objects = [DOCUMENT_REFS, FETCHED_REFS].map(|refs| format!("{}:{name}", id.ref_under(refs)));
        let texts = self.repo.git().texts(&objects).ok()?;
        objects.into_iter().zip(texts).find_map(|(object, text)| Some((object, text?)))
    }

    /// For a digest of the whole text.
    pub fn read_exactly(&self, digest: &Digest) -> Option<String> {
        self.read(digest).filter(|text| Digest::of(text) == *digest)
    }

    /// `text` made inline, if this clone has it.
    pub fn resolve(&self, text: &Text) -> Text {
        let Text::Kept { digest } = text else { return text.clone() };
        self.read_exactly(digest).map_or_else(|| text.clone(), Text::Inline)
    }

    /// The brief that the bead names. Its digest does not cover its status.
    pub fn brief(&self, path: &BriefPath) -> Option<Brief> {
        let digest = self.campaign.brief_digest()?;
        let kept =
            Some(Brief::parse(path.clone(), self.read(&digest)?)).filter(|it| *it.digest() == digest)?;
        let status = if self.campaign.is_initialized() { Status::Approved } else { Status::Draft };
        Some(Brief::parse(path.clone(), kept.text_with(&status)))
    }

    /// The shared state as this clone last pushed it.
    pub fn own_state(&self) -> Option<State> {
        state(self.repo, &self.campaign.id().ref_under(DOCUMENT_REFS))
    }

    pub(super) fn tip(&self, refs: &str) -> Result<Option<Commit>, Problem> {
        Ok(self.repo.git().commit(&self.campaign.id().ref_under(refs))?)
    }

    pub(super) fn keep(
        &self,
        tip: Option<&Commit>,
        digest: &Digest,
        text: &Arc<String>,
    ) -> Result<(), Problem> {
        if self.repo.git().blobs(tip)?.contains_key(&digest.file_name()) {
            return Ok(());
        }
        let texts = BTreeMap::from([(digest.file_name(), Arc::clone(text))]);

        let reference = self.campaign.id().ref_under(DOCUMENT_REFS);
        Ok(self.repo.git().commit_files(Some(&reference), tip, None, &texts).map(drop)?)
    }

    /// The steps that take into the ref what format 2 kept of this campaign.
    pub(super) fn migration(&self) -> Result<Vec<Step>, Problem> {
        if !self.repo.state_folder().join(OLD_FOLDER).exists() {
            return Ok(Vec::new());
        }
        let mut kept = self.repo.git().blobs(self.tip(DOCUMENT_REFS)?.as_ref())?;
        let records = self.campaign.trail.latest_first().filter(|it| !matches!(it.event, Event::Stop { .. }));
        let digests = records.cloned().flat_map(|mut record| {
            let text = record.event.text_mut().map(|text| text.digest());
            [record.digests.brief, record.digests.artifact, record.digests.verdict, text]
        });
        let missing = digests.flatten().filter(|it| kept.insert(it.file_name(), String::new()).is_none());
        let keep = |it: Digest| {
            Some(Step::KeepCopy(it.clone(), fs::read_to_string(old_copy(self.repo, &it)).ok()?.into()))
        };
        Ok(missing.filter_map(keep).collect())
    }
}

pub(super) fn are_read_only(repo: &Repo) -> bool {
    let tried = tempfile::tempfile_in(repo.common.join("objects"));
    tried.is_err_and(|error| {
        matches!(error.kind(), ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied)
    })
}

/// Whether any campaign has kept a document with this digest.
pub(super) fn was_kept(repo: &Repo, digest: &Digest) -> bool {
    let format = format!("--format=%(refname):{}", digest.file_name());
    let objects = repo.git().run(&["for-each-ref", &format, DOCUMENT_REFS]).unwrap_or_default();
    let texts = repo.git().texts(&Vec::from_iter(objects.lines().map(str::to_owned))).unwrap_or_default();
    texts.iter().any(Option::is_some) || old_copy(repo, digest).exists()
}

/// The shared state at each of `revisions`, in one call.
pub(super) fn states(
    repo: &Repo,
    revisions: impl IntoIterator<Item = String>,
) -> Result<Vec<Option<State>>, Problem> {
    let objects = Vec::from_iter(revisions.into_iter().map(|revision| format!("{revision}:{STATE_FILE}")));
    Ok(repo.git().texts(&objects)?.into_iter().map(|text| serde_json::from_str(&text?).ok()).collect())
}

pub(super) fn state(repo: &Repo, revision: &str) -> Option<State> {
    states(repo, [revision.to_owned()]).ok()?.pop()?
}

fn old_copy(repo: &Repo, digest: &Digest) -> Utf8PathBuf {
    repo.state_folder().join(OLD_FOLDER).join(digest.file_name())
}
