//! What only the tracker, git or the notes on sessions can decide about a call.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use camino::Utf8PathBuf;

use super::payload::Payload;
use crate::model::campaign::Campaign;
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem};
use crate::workspace::tracker::Beads;
use crate::workspace::{Repo, Workspace};

/// A check that waits until the whole call is read, so that one `bd show` serves all its commands.
pub struct Lookup {
    /// Where the command would run.
    pub folder: Utf8PathBuf,
    /// What `check` may ask [`Facts::bead`] for.
    pub bead: Option<BeadId>,
    pub check: Box<Check>,
}

type Check = dyn FnOnce(&Facts) -> Result<(), Problem> + Send;
type Campaigns = Result<Vec<Campaign>, Problem>;

/// One repository. Its tracker is read only when a check needs it.
pub struct Facts {
    pub workspace: Workspace,
    /// Whether the caller began with an empty context.
    pub is_fresh: bool,
    ids: BTreeSet<BeadId>,
    named: OnceCell<Campaigns>,
    campaigns: OnceCell<Campaigns>,
}

/// The error is the denial. What cannot be checked is denied too.
pub fn check(payload: &Payload, lookups: Vec<Lookup>, deadline: Instant) -> Result<(), Problem> {
    let own = Repo::discover(&payload.folder()).ok();
    let mut by_root: BTreeMap<Utf8PathBuf, (Repo, Vec<Lookup>)> = BTreeMap::new();
    for lookup in lookups {
        let Some(repo) = Repo::discover(&lookup.folder).ok().or_else(|| own.clone()) else { continue };
        by_root.entry(repo.root.clone()).or_insert((repo, Vec::new())).1.push(lookup);
    }
    for (repo, lookups) in by_root.into_values() {
        let is_noted = |session| own.iter().chain([&repo]).any(|repo| repo.sessions().began_empty(&session));
        let facts = Facts {
            is_fresh: !payload.is_subagent() && payload.session().is_some_and(is_noted),
            workspace: Workspace::new(repo, deadline.saturating_duration_since(Instant::now())),
            ids: lookups.iter().filter_map(|lookup| lookup.bead.clone()).collect(),
            named: OnceCell::new(),
            campaigns: OnceCell::new(),
        };
        lookups.into_iter().try_for_each(|lookup| (lookup.check)(&facts))?;
    }
    Ok(())
}

impl Facts {
    /// The bead that `bd` would resolve `id` to. `id` may be only part of an id.
    pub fn bead(&self, id: &BeadId) -> Result<Option<&Campaign>, Problem> {
        let named = self.named.get_or_init(|| self.show(&Vec::from_iter(&self.ids)));
        let similar = named.as_ref().map_err(Clone::clone)?.iter().filter(|bead| bead.id().answers_to(id));
        Ok(similar.min_by_key(|bead| (bead.id() != id, bead.id().as_str().len())))
    }

    pub fn show(&self, ids: &[&BeadId]) -> Campaigns {
        if ids.is_empty() { Ok(Vec::new()) } else { self.found(self.workspace.tracker.show(ids)) }
    }

    pub fn campaigns(&self) -> Result<&[Campaign], Problem> {
        let read = || self.found(self.workspace.tracker.every_campaign());
        self.campaigns.get_or_init(read).as_deref().map_err(Clone::clone)
    }

    /// A repository with no tracker has no beads.
    fn found(&self, beads: Beads) -> Campaigns {
        let has_tracker = || self.workspace.repo.tracker_folder().join(".beads").exists();
        match beads {
            Ok(beads) => Ok(beads.into_iter().map(Campaign::from).collect()),
            Err(Problem { code: Code::NoTracker | Code::BdMissing, .. }) if !has_tracker() => Ok(Vec::new()),
            Err(failure) => Err(unchecked(failure.message)),
        }
    }
}

/// For a call that may change a campaign, when the tracker or git cannot say.
pub fn unchecked(cause: impl std::fmt::Display) -> Problem {
    let message = format!("the guard cannot check whether this call would change a campaign: {cause}");
    let fix = Next::advice("Get `bd list` to work, or ask the user to, then run the same command again");
    Problem::new(Code::CallUnclear, message, fix)
}
