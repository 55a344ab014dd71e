//! What must hold of a brief, alone and against the campaign that points at it.

use super::moves;
use super::sections::BLOCKS;
use crate::model::brief::{ARCHIVE, BUILD, Brief, BriefPath, GRILLS, Status};
use crate::model::campaign::{Campaign, keys};
use crate::model::manifest;
use crate::model::manifest::Manifest;
use crate::model::problem::{Code, Diagnostics, Next, Problem, Who};
use crate::text;
use crate::text::{Place, shorten, yaml};

const SHOWN_DIGEST_BYTES: usize = 22;

/// For a brief that was named on the command line. `others` are those that exist.
pub fn not_found(path: &BriefPath, others: &[BriefPath]) -> Problem {
    let stem = |path: &BriefPath| path.as_path().file_stem().unwrap_or_default().to_lowercase();
    let stems: Vec<String> = others.iter().map(stem).collect();
    let meant = text::closest(&stem(path), stems.iter().map(String::as_str));
    let fix = match others.iter().find(|other| Some(stem(other).as_str()) == meant) {
        Some(other) => Next::advice(format!("If you mean {other}, run the same command with that path")),
        None => moves::status(),
    };
    Problem::new(Code::BriefMissing, format!("expected a brief at {path}, found no such file"), fix)
}

pub fn check_location(path: &BriefPath, manifest: &Manifest) -> Option<Problem> {
    let is_known = |folder| manifest.projects.iter().any(|project| project.matches(folder));
    let move_it = format!("Move it to {GRILLS}/, with a name that ends in .md");
    let (found, fix) = if path.is_archived() {
        (format!("one under {ARCHIVE}/"), move_it)
    } else if path.is_markdown() && (path.is_in_grills() || path.possible_projects().any(is_known)) {
        return None;
    } else if path.is_markdown()
        && let Some(project) = path.possible_projects().next()
    {
        let project = if project.is_empty() { "." } else { project };
        (
            format!("one in `{project}`, which is no known project"),
            format!("Add {} to brief.projects in {}", yaml::quoted(project), manifest::PATH),
        )
    } else {
        (path.to_string(), move_it)
    };
    let message =
        format!("expected a brief at {GRILLS}/<slug>.md or under a known project's {BUILD}/, found {found}");
    Some(Problem::new(Code::BriefLocation, message, Next::advice(fix)).at(Place::start_of(path)))
}

pub fn check_blocks(brief: &Brief, names: &[String]) -> Vec<Problem> {
    BLOCKS.check(brief.source(), names, brief.outline(), "under `brief`, and commit that")
}

/// Every check of a brief that needs no tracker. `manifest` is `None` if it is invalid.
pub fn lint(brief: &Brief, manifest: Option<&Manifest>) -> Vec<Problem> {
    let mut problems = brief.flaws.clone();
    if let Some(Status::Other(found)) = brief.status() {
        let message = format!("expected status draft, or approved after `init`, found {found}");
        problems.push(Problem::on_line(
            Code::FieldInvalid,
            message,
            brief.status_place(),
            "status: draft".to_owned(),
        ));
    }
    if let Some(manifest) = manifest {
        problems.extend(check_location(&brief.path, manifest));
        problems.extend(check_blocks(brief, &manifest.full.blocks));
    }
    problems
}

/// A missing or empty block is only a warning, while the interviewer can still fix it.
pub fn check_blocks_for_handoff(brief: &Brief, manifest: &Manifest) -> Diagnostics {
    let (twice, unfinished): (Vec<_>, Vec<_>) = check_blocks(brief, &manifest.full.blocks)
        .into_iter()
        .partition(|it| it.code == Code::BlockDuplicate);
    Diagnostics { problems: twice, warnings: unfinished }
}

/// `owner` is the initialized campaign that approved it, if there is one.
pub fn check_draft(brief: &Brief, owner: Option<&Campaign>) -> Option<Problem> {
    let status = brief.status().filter(|status| **status != Status::Draft)?;
    let (why, fix) = match owner {
        Some(campaign) => (format!("{} was initialized from it", campaign.id()), moves::onward(campaign)),
        None => {
            ("only `init` approves a brief, so set it back to draft".to_owned(), moves::redraft(&brief.path))
        }
    };
    let place =
        Place { corrected: owner.is_none().then(|| "status: draft".to_owned()), ..brief.status_place() };
    Some(
        Problem::new(Code::BriefNotDraft, format!("expected status draft, found {status}; {why}"), fix)
            .at(place),
    )
}

/// Checks the brief before `init`. It must be a draft, unless a marker shows an interrupted `init`.
pub fn check_awaiting_approval(campaign: &Campaign, brief: &Brief) -> Diagnostics {
    let mut diagnostics = check_feature(campaign, brief);
    diagnostics.add_problems(brief.flaws.iter().cloned());
    if !(brief.is(&Status::Approved) && brief.is_marked_for(campaign.id())) {
        diagnostics.add_problems(check_draft(brief, None));
    }
    diagnostics
}

/// False only if the campaign and the brief both name a feature, and the names differ.
pub fn may_belong_to(campaign: &Campaign, brief: &Brief) -> bool {
    campaign.get(keys::FEATURE).zip(brief.feature()).is_none_or(|(recorded, found)| recorded == found)
}

/// What identifies the campaign's brief at any path: its digest, or before `init` its feature.
pub fn identity(campaign: &Campaign) -> Option<String> {
    campaign.get(keys::BRIEF_DIGEST).or_else(|| campaign.get(keys::FEATURE)).map(String::from)
}

pub fn identities(brief: &Brief) -> [String; 2] {
    [brief.digest().to_string(), brief.feature().unwrap_or_default().to_owned()]
}

pub fn is_the_same(campaign: &Campaign, brief: &Brief) -> bool {
    identity(campaign).is_some_and(|identity| identities(brief).contains(&identity))
}

pub fn check_feature(campaign: &Campaign, brief: &Brief) -> Diagnostics {
    let Some(recorded) = campaign.get(keys::FEATURE) else {
        let fix = Next::advice("Make sure that this is the right brief");
        return skipped(campaign, keys::FEATURE, "that this is the same feature", fix);
    };
    let Some(found) = brief.feature().filter(|found| *found != recorded) else {
        return Diagnostics::default();
    };
    let message =
        format!("{} was handed off for the feature `{recorded}`, but this file is `{found}`", campaign.id());
    Problem::new(Code::FeatureMismatch, message, other_feature(campaign, brief))
        .at(brief.feature_place())
        .into()
}

/// Only the user knows whether the feature was reworded, or this is another brief of the same name.
pub fn other_feature(campaign: &Campaign, brief: &Brief) -> Next {
    let (id, recorded) = (campaign.id(), yaml::quoted(&campaign.get(keys::FEATURE).unwrap_or_default()));
    let advice = format!(
        "Ask the user whether {} is the brief of {id}. If not, rename it, and use {id} from the checkout that has its own. \
         If so, put back `feature: {recorded}`, or withdraw {id} and hand it off anew",
        brief.path
    );
    Next::advice(advice).by(Who::Person)
}

pub fn check_digest(campaign: &Campaign, brief: &Brief) -> Diagnostics {
    let id = campaign.id();
    let Some(recorded) = campaign.get(keys::BRIEF_DIGEST) else {
        let fix = moves::reapprove(id, "record the digest");
        return skipped(campaign, keys::BRIEF_DIGEST, "that the brief is unchanged", fix);
    };
    if brief.digest().is(&recorded) {
        return Diagnostics::default();
    }
    let message = format!(
        "the brief has changed since it was approved for {id}: expected {}, found {}; use the checkout \
         where `init` ran, or undo the edit, or have the user approve it as it stands",
        shorten(&recorded, SHOWN_DIGEST_BYTES),
        shorten(&brief.digest().to_string(), SHOWN_DIGEST_BYTES)
    );
    let fix = moves::reapprove(id, "the brief was edited");
    Problem::new(Code::BriefChanged, message, fix).at(Place::start_of(&brief.path)).into()
}

/// The brief of an initialized campaign: approved, and as it was when it was approved.
pub fn check_approved(campaign: &Campaign, brief: &Brief) -> Diagnostics {
    let mut diagnostics = check_digest(campaign, brief);
    diagnostics.add_problems(brief.flaws.iter().cloned());
    if let Some(status) = brief.status().filter(|status| **status != Status::Approved) {
        let message =
            format!("expected status approved, since {} is initialized, found {status}", campaign.id());
        let fix = moves::reapprove(campaign.id(), "the approval was undone");
        diagnostics
            .add_problems([Problem::new(Code::BriefNotApproved, message, fix).at(brief.status_place())]);
    }
    diagnostics
}

/// The warning for a check that cannot run, because the older shell script did not write `key`.
fn skipped(campaign: &Campaign, key: &str, check: &str, fix: Next) -> Diagnostics {
    let message = format!("{} has no {key}, so nothing checked {check}", campaign.id());
    Diagnostics::warning(Problem::new(Code::CheckSkipped, message, fix))
}
