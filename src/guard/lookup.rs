//! What only the tracker, git or the notes on sessions can decide about a call.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use camino::Utf8PathBuf;

use super::beads::{BeadChange, Selection};
use super::payload::Payload;
use super::{beads, git, ours};
use crate::model::campaign::{Bead, Campaign};
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem};
use crate::text::shell::CommandLine;
use crate::workspace::{Repo, Workspace};

#[derive(Debug)]
pub struct Lookup {
    /// Where the command would run.
    pub folder: Utf8PathBuf,
    pub action: Action,
}

/// What a call would do. A campaign is `None` if it is only known at run time.
#[derive(Debug)]
pub enum Action {
    Change(BeadId, BeadChange),
    /// A `bd` call that chooses its own beads.
    ChangeMany(Selection, BeadChange),
    /// Pushes or merges this bead's branch.
    ShipBranch(BeadId),
    ShipCommit(String),
    ShipAllBranches,
    Init(CommandLine),
    Advance {
        campaign: Option<BeadId>,
        from: String,
        line: CommandLine,
    },
    Withdraw {
        campaign: Option<BeadId>,
        line: CommandLine,
    },
}

/// `Ok(Some)` is a denial, and `Err` a failure to find out.
type Judgment = Result<Option<Problem>, Problem>;

/// The error is the denial. What cannot be checked is denied too.
pub fn check(payload: &Payload, lookups: Vec<Lookup>, deadline: Instant) -> Result<(), Problem> {
    let own = Repo::discover(&payload.folder()).ok();
    let mut by_root: BTreeMap<Utf8PathBuf, (Repo, Vec<Action>)> = BTreeMap::new();
    for Lookup { folder, action } in lookups {
        let Some(repo) = Repo::discover(&folder).ok().or_else(|| own.clone()) else { continue };
        let is_noted = |session| own.iter().chain([&repo]).any(|repo| repo.sessions().began_empty(&session));
        let is_fresh = !payload.is_subagent() && payload.session().is_some_and(is_noted);
        if !(is_fresh && matches!(action, Action::Init(_) | Action::Advance { .. })) {
            by_root.entry(repo.root.clone()).or_insert((repo, Vec::new())).1.push(action);
        }
    }
    for (repo, actions) in by_root.into_values() {
        let workspace = Workspace::new(repo, deadline.saturating_duration_since(Instant::now()));
        let checker =
            Checker { workspace, payload, actions, named: OnceCell::new(), campaigns: OnceCell::new() };
        checker.check()?;
    }
    Ok(())
}

/// Checks the actions in one repository, and reads the tracker only when one needs it.
struct Checker<'a> {
    workspace: Workspace,
    payload: &'a Payload,
    actions: Vec<Action>,
    /// Every bead that an action names, from one `bd show`.
    named: OnceCell<Result<Vec<Bead>, Problem>>,
    campaigns: OnceCell<Result<Vec<Campaign>, Problem>>,
}

impl Checker<'_> {
    fn check(&self) -> Result<(), Problem> {
        self.actions.iter().try_for_each(|action| match self.denial(action) {
            Ok(denial) => denial.map_or(Ok(()), Err),
            Err(failure) if self.means_no_tracker(&failure) => Ok(()),
            Err(failure) => Err(unchecked(&failure.message)),
        })
    }

    fn means_no_tracker(&self, failure: &Problem) -> bool {
        let has_tracker = self.workspace.repo.tracker_folder().join(".beads").exists();
        matches!(failure.code, Code::NoTracker | Code::BdMissing) && !has_tracker
    }

    fn denial(&self, action: &Action) -> Judgment {
        let not_fresh = |line| ours::not_fresh(line, self.payload.is_subagent());
        Ok(match action {
            Action::Change(id, change) => match self.bead(id)? {
                Some(bead) => return self.denial_of_change(&bead, change),
                None => None,
            },
            Action::ChangeMany(selection, change) => {
                self.campaigns()?.iter().find_map(|campaign| selection.denial(change, campaign))
            }
            Action::ShipBranch(id) => {
                self.bead(id)?.filter(|bead| bead.id() == id).and_then(|bead| beads::shipping_denial(&bead))
            }
            Action::ShipCommit(commit) => {
                let Some(commit) = self.workspace.repo.git().commit(commit)? else { return Ok(None) };
                let branches = self.branches(&[&format!("--contains={commit}"), "refs/remotes"])?;
                // A commit that any other branch has too is the base's, or has been shipped already.
                let owners: Option<Vec<BeadId>> = branches.into_iter().collect();
                return self.denial_of_shipping(&owners.unwrap_or_default());
            }
            Action::ShipAllBranches => {
                return self.denial_of_shipping(&Vec::from_iter(self.branches(&[])?.into_iter().flatten()));
            }
            Action::Init(line) | Action::Advance { campaign: None, line, .. } => Some(not_fresh(line)),
            Action::Advance { campaign: Some(id), from, line } => self.bead(id)?.and_then(|campaign| {
                let walk = self.workspace.walk(&campaign).ok()?;
                ours::leaves_a_fresh_stage(&campaign, &walk, from).then(|| not_fresh(line))
            }),
            Action::Withdraw { campaign, line } => {
                let is_initialized = match campaign {
                    Some(id) => self.bead(id)?.is_some_and(|campaign| campaign.is_initialized()),
                    None => true,
                };
                is_initialized.then(|| ours::person_only(line.clone()))
            }
        })
    }

    /// The bead may be a campaign itself, or the parent or blocker of one.
    fn denial_of_change(&self, bead: &Campaign, change: &BeadChange) -> Judgment {
        if let Some(denial) = change.denial(bead) {
            return Ok(Some(denial));
        }
        if !change.reaches_relatives(bead) {
            return Ok(None);
        }
        let mut changed = BTreeSet::from([bead.id().clone()]);
        let mut level = if *change == BeadChange::DeleteTree { vec![bead.bead.clone()] } else { Vec::new() };
        while !level.is_empty() {
            let children = level.iter().flat_map(|bead| &bead.children).map(|child| &child.id);
            let unseen: Vec<&BeadId> = children.filter(|id| changed.insert((*id).clone())).collect();
            level = self.show(&unseen)?;
        }
        let denial = |campaign| changed.iter().find_map(|id| change.denial_for_relative(id, campaign));
        Ok(self.campaigns()?.iter().find_map(denial))
    }

    fn denial_of_shipping(&self, ids: &[BeadId]) -> Judgment {
        let beads = self.show(&Vec::from_iter(ids))?.into_iter().filter(|bead| ids.contains(&bead.id));
        Ok(beads.map(Campaign::from).find_map(|campaign| beads::shipping_denial(&campaign)))
    }

    /// For each local branch, and each that `filters` add, the bead that it is named after.
    fn branches(&self, filters: &[&str]) -> Result<Vec<Option<BeadId>>, Problem> {
        let args = [&["for-each-ref", "--format=%(refname)"], filters, &["refs/heads"]].concat();
        let names = self.workspace.repo.git().run(&args)?;
        Ok(names.lines().map(|name| git::named_in(name).next()).collect())
    }

    /// The bead that `bd` would resolve `id` to. `id` may be only part of an id.
    fn bead(&self, id: &BeadId) -> Result<Option<Campaign>, Problem> {
        let named = self.named.get_or_init(|| {
            self.show(&Vec::from_iter(BTreeSet::from_iter(self.actions.iter().filter_map(Action::bead))))
        });
        let similar = named.as_ref().map_err(Clone::clone)?.iter().filter(|bead| bead.id.answers_to(id));
        Ok(similar.min_by_key(|bead| (bead.id != *id, bead.id.as_str().len())).cloned().map(Campaign::from))
    }

    fn show(&self, ids: &[&BeadId]) -> Result<Vec<Bead>, Problem> {
        if ids.is_empty() { Ok(Vec::new()) } else { self.workspace.tracker.show(ids) }
    }

    fn campaigns(&self) -> Result<&[Campaign], Problem> {
        let read = || Ok(self.workspace.tracker.every_campaign()?.into_iter().map(Campaign::from).collect());
        self.campaigns.get_or_init(read).as_deref().map_err(Clone::clone)
    }
}

impl Action {
    fn bead(&self) -> Option<&BeadId> {
        match self {
            Self::Change(id, _) | Self::ShipBranch(id) => Some(id),
            Self::Advance { campaign, .. } | Self::Withdraw { campaign, .. } => campaign.as_ref(),
            Self::ChangeMany(..) | Self::ShipCommit(_) | Self::ShipAllBranches | Self::Init(_) => None,
        }
    }
}

/// For a call that may change a campaign, when the tracker or git cannot say.
pub fn unchecked(cause: &str) -> Problem {
    let message = format!("the guard cannot check whether this call would change a campaign: {cause}");
    let fix = Next::advice("Get `bd list` to work, or ask the user to, then run the same command again");
    Problem::new(Code::CallUnclear, message, fix)
}
