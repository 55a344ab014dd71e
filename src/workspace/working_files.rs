//! A campaign's files in `working/`, and its branch, where the ref has a later version than this checkout.
//!
//! A reader takes that version from the ref. A writer puts it in place, and never over an edit.

use std::collections::BTreeMap;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};

use super::documents::Documents;
use super::{RunFolder, Workspace, merged};
use crate::git::Commit;
use crate::model::brief;
use crate::model::campaign::{Campaign, keys};
use crate::model::digest::Digest;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem};
use crate::model::request::{Repair, Request};
use crate::model::walk::{Stage, Walk};
use crate::rules::facts::Artifact;
use crate::rules::linked_brief::LinkedBrief;
use crate::rules::plan::Step;
use crate::rules::sharing::Claiming;

/// A file that a stage writes.
pub struct WorkingFile<'a> {
    pub path: Utf8PathBuf,
    /// The stage whose artifact it is. Any other file is an answer, which may be cleared away.
    pub stage: Option<&'a str>,
}

impl<'a> WorkingFile<'a> {
    pub fn artifact(id: &BeadId, stage: &'a Stage) -> Option<Self> {
        Some(Self { path: id.folder().join(stage.artifact.as_ref()?), stage: Some(&stage.name) })
    }

    pub fn answer(path: Utf8PathBuf) -> Self {
        Self { path, stage: None }
    }

    fn all(campaign: &Campaign, walk: &'a Walk) -> Vec<Self> {
        let id = campaign.id();
        let artifacts = walk.stages.iter().filter_map(|stage| Self::artifact(id, stage));
        artifacts.chain([id.verdict_file(), id.reply_file(), id.request_file()].map(Self::answer)).collect()
    }
}

impl<'a> Documents<'a> {
    /// The text of `file`, from the checkout or else from the ref.
    pub fn present(&self, file: &WorkingFile<'_>) -> Result<Option<String>, Problem> {
        let found = self.on_disk(&file.path)?;
        Ok(self.replacement(file, found.as_deref()).unwrap_or(found))
    }

    /// What should stand in place of `found`, if anything. `Some(None)` is no file.
    pub fn replacement(&self, file: &WorkingFile<'_>, found: Option<&str>) -> Option<Option<String>> {
        let Some(state) = self.campaign.shared() else {
            return self.as_recorded(file.stage?, found).map(Some);
        };
        let (present, found_digest) = (state.files.get(&file.path), found.map(Digest::of));
        if present == found_digest.as_ref() {
            return found.is_none().then(|| self.as_recorded(file.stage?, None).map(Some))?;
        }
        // If this clone pushed the present version, any other is its own edit, even one that undoes the last.
        let is_news = || self.is_news(file, present);
        let is_replaced = match &found_digest {
            Some(digest) => is_news() && self.read(digest).is_some(),
            None => file.stage.is_some() || is_news(),
        };
        is_replaced.then(|| present.and_then(|digest| self.read_exactly(digest)))
    }

    fn is_news(&self, file: &WorkingFile<'_>, present: Option<&Digest>) -> bool {
        self.own_state().unwrap_or_default().files.get(&file.path) != present
    }

    /// Refuses an edit of an artifact whose `present` version this checkout never had, since it would undo that one.
    fn check_edit(&self, file: &WorkingFile<'_>, edit: &str, present: &Digest) -> Result<(), Problem> {
        let (id, path) = (self.campaign.id(), &file.path);
        let was_installed = RunFolder::of(self.repo, id).path(&present.file_name()).exists();
        if Digest::of(edit) == *present || was_installed || !self.is_news(file, Some(present)) {
            return Ok(());
        }
        let message = format!("{path} is edited here, but another clone has written a later version");
        let fix =
            Next::advice(format!("Move {path} away, so that you can redo your edit in the later version"));
        Err(Problem::new(Code::EditOutdated, message, fix.then(Request::from(Repair::Restore(id.clone())))))
    }

    /// The version that the trail last names. While its stage lasts, going back to an earlier one is an edit.
    fn as_recorded(&self, stage: &str, found: Option<&str>) -> Option<String> {
        let mut versions = self.campaign.trail.artifact_versions(stage);
        let latest = versions.next()?;
        let is_earlier = |text| {
            !self.campaign.is_at(stage) && versions.any(|it| it != latest && *it == Artifact::digest_of(text))
        };
        found
            .is_none_or(is_earlier)
            .then(|| self.read(latest))?
            .filter(|it| Artifact::digest_of(it) == *latest)
    }

    fn on_disk(&self, path: &Utf8Path) -> Result<Option<String>, Problem> {
        self.repo.read(path, brief::MAX_BYTES)
    }

    /// The shared work, if the branch here is missing or lacks it.
    pub fn later_work(&self) -> Result<Option<&'a Commit>, Problem> {
        let Some(work) = self.campaign.shared_work() else { return Ok(None) };
        let (git, branch) = (self.repo.git(), self.campaign.id().branch());
        let has_it = git.branch_tip(&branch)?.map(|tip| git.has(&tip, work)).transpose()?;
        // A branch that has dropped what this clone itself shared was rewritten here.
        let is_news = || self.own_state().and_then(|own| own.work).as_ref() != Some(work);
        Ok(has_it.is_none_or(|has_it| !has_it && is_news()).then_some(work))
    }
}

impl Workspace {
    /// What has to come before `steps`, which write to `campaign`.
    pub(super) fn steps_before(&self, campaign: &Campaign, steps: &[Step]) -> Result<Vec<Step>, Problem> {
        if !self.is_unfinished(campaign) {
            return Ok(Vec::new());
        }
        // A `run` that claims what was taken from it drops what it had.
        let claims =
            steps.iter().any(|step| matches!(step, Step::Share(it) if it.claiming == Some(Claiming::Take)));
        let mut before = self.catch_up(campaign, claims && self.repo.was_taken_over(campaign))?;
        let changes = Vec::from_iter(
            steps.iter().filter_map(|step| if let Step::Update(it) = step { Some(it) } else { None }),
        );
        // A change that moves or releases the brief comes with its own steps for that file.
        if let Some(brief) = campaign.pointer()
            && changes.iter().any(|it| it.metadata.contains_key(keys::POINTER))
        {
            before.retain(|step| !matches!(step, Step::Install(path, _) if *path == *brief));
        }
        // A branch is deleted only from where the plan found it.
        if let Some(Step::DeleteBranch(_, tip)) = steps.iter().find(|it| matches!(it, Step::DeleteBranch(..)))
        {
            before.retain(|step| !matches!(step, Step::TakeWork(_, work) if work != tip));
        }
        if !changes.is_empty() {
            before.extend(self.repo.documents(campaign).migration()?);
        }
        Ok(before)
    }

    /// The steps that bring this checkout up to the ref. With `drops_edits`, an edit is set aside.
    pub fn catch_up(&self, campaign: &Campaign, drops_edits: bool) -> Result<Vec<Step>, Problem> {
        let (documents, id, mut steps) = (self.repo.documents(campaign), campaign.id(), Vec::new());
        if let LinkedBrief::Kept(brief) = self.linked_brief(campaign) {
            steps.push(Step::Install(brief.path.as_path().to_owned(), brief.text.to_string()));
        }
        let Some(walk) = self.walk(campaign).ok().filter(|_| campaign.is_initialized()) else {
            return Ok(steps);
        };
        for file in WorkingFile::all(campaign, &walk) {
            let Ok(found) = documents.on_disk(&file.path) else { continue };
            let mut replacement = documents.replacement(&file, found.as_deref());
            let present = campaign.shared().and_then(|state| state.files.get(&file.path));
            let present_artifact = present.filter(|_| file.stage.is_some());
            // A `run` has nobody to ask. An approval that its version undoes is asked for again.
            if let (Some(edit), Some(present), None, None) =
                (&found, present_artifact, &replacement, &self.claimant)
            {
                documents.check_edit(&file, edit, present)?;
            }
            if let Some(edit) = found.filter(|text| drops_edits && present != Some(&Digest::of(text))) {
                steps.push(Step::KeepOutput(Digest::of(&edit), edit));
                replacement = Some(present.and_then(|digest| documents.read_exactly(digest)));
            }
            // The copy shows `check_edit` that this checkout has had that version.
            let copy = present_artifact.cloned().zip(replacement.clone().flatten());
            steps.extend(replacement.map(|text| match text {
                Some(text) => Step::Install(file.path, text),
                None => Step::Discard(file.path),
            }));
            steps.extend(copy.map(|(digest, text)| Step::KeepOutput(digest, text)));
        }
        for (visit, _, digest) in campaign.trail.verdicts() {
            let path = id.kept_verdict(visit);
            if self.repo.root.join(&path).symlink_metadata().is_err() {
                steps.extend(documents.read_exactly(digest).map(|text| Step::Install(path, text)));
            }
        }
        let work = if drops_edits { campaign.shared_work() } else { documents.later_work()? };
        if let Some(work) = work
            && self.repo.git().branch_tip(&id.branch())?.is_some()
        {
            steps.push(Step::TakeWork(id.clone(), work.clone()));
        }
        Ok(steps)
    }

    /// Whether anyone still needs the campaign's files. People archive those of one that is over.
    pub(super) fn is_unfinished(&self, campaign: &Campaign) -> bool {
        let is_unmerged = |policy| merged::unmerged(&self.repo, policy, campaign).is_some();
        !campaign.bead.is_closed() || campaign.shared().is_some() && self.policy().is_ok_and(is_unmerged)
    }

    /// Sets `files` to the versions in this checkout. Returns those, and the files that the trail names, by digest.
    pub(super) fn gather(
        &self,
        campaign: &Campaign,
        files: &mut BTreeMap<Utf8PathBuf, Digest>,
    ) -> BTreeMap<String, Arc<String>> {
        let (documents, mut texts) = (self.repo.documents(campaign), BTreeMap::new());
        let walk = self.walk(campaign).ok().filter(|_| campaign.is_initialized());
        for file in walk.iter().flat_map(|walk| WorkingFile::all(campaign, walk)) {
            match documents.on_disk(&file.path) {
                Ok(Some(text)) => {
                    let digest = Digest::of(&text);
                    texts.insert(digest.file_name(), text.into());
                    files.insert(file.path, digest);
                }
                Ok(None) if file.stage.is_none() => drop(files.remove(&file.path)),
                Ok(None) | Err(_) => {}
            }
        }
        for (visit, _, digest) in campaign.trail.verdicts() {
            let found = documents.on_disk(&campaign.id().kept_verdict(visit)).unwrap_or_default();
            texts.extend(
                found.filter(|it| Digest::of(it) == *digest).map(|it| (digest.file_name(), it.into())),
            );
        }
        if let Some(brief) = self.linked_brief(campaign).found()
            && campaign.brief_digest().as_ref() == Some(brief.digest())
        {
            texts.insert(brief.digest().file_name(), Arc::clone(&brief.text));
        }
        texts
    }
}
