//! The entry boundary and its repairs.

use super::{Brief, Campaign, Checked, Content, Course, Model, Path, Run, Session, Stage, Status, require};
use crate::simulation::action::{NEW_PATH, NEW_PRODUCER};

const NEW_DRAFT: Brief = Brief { content: Content::NEW, is_approved: false };

impl Model {
    /// Whether `new` would use its first name. The model has no others.
    pub fn has_room_for_new(&self) -> bool {
        let is_own = |it: &Campaign| {
            it.interviewers.contains(NEW_PRODUCER)
                && it.producer.is_none_or(|producer| producer == NEW_PRODUCER)
                && it.status != Status::Closed
                && it.run.is_none()
        };
        match (self.briefs.get(NEW_PATH), self.linked(NEW_PATH)) {
            (brief, None) => brief.is_none_or(|brief| *brief == NEW_DRAFT),
            (brief, Some(id)) => brief == Some(&NEW_DRAFT) && is_own(&self.campaigns[id]),
        }
    }
}

impl Course {
    pub(super) fn start_from_words(&mut self, plan: bool, parent: usize, waits: bool) -> Checked {
        self.person()?;
        // It clears a marker only beside a brief that it found.
        let marker = self.goal.markers.get(NEW_PATH).copied().filter(|_| self.goal.brief(NEW_PATH).is_err());
        self.goal.briefs.insert(NEW_PATH, NEW_DRAFT);
        self.waypoint();
        self.handoff(NEW_PRODUCER, false, NEW_PATH, parent, None, waits, !plan)?;
        self.goal.markers.extend(marker.map(|marker| (NEW_PATH, marker)));
        Ok(())
    }

    #[expect(clippy::too_many_arguments)]
    pub(super) fn handoff(
        &mut self,
        session: Session,
        park: bool,
        path: Path,
        parent: usize,
        reuse: Option<usize>,
        waits: bool,
        waives_plan: bool,
    ) -> Checked {
        let (brief, linked) = (self.goal.brief(path)?, self.goal.linked(path));
        require(!brief.is_approved, "brief-not-draft")?;
        require(!self.goal.closed_parents[parent], "parent-closed")?;
        let is_a_retry = |id: &usize| {
            let it = &self.goal.campaigns[*id];
            it.producer.is_none_or(|producer| producer == session)
                && it.parent == Some(parent)
                && it.status != Status::Closed
                && it.run.is_none()
        };
        let target = reuse.or(linked.filter(is_a_retry));
        require(linked.is_none() || linked == target, "brief-already-linked")?;

        let id = target.unwrap_or_else(|| {
            self.goal.campaigns.push(Campaign::default());
            self.goal.campaigns.len() - 1
        });
        let noted = names(path, Some(brief.content.feature)).filter_map(|name| self.goal.noted.get(&name));
        let noted: Vec<_> = noted.flatten().copied().collect();
        let it = self.campaign(id);
        require(it.run.is_none(), "already-initialized")?;
        it.live()?;
        require(!it.has_children, "campaign-has-children")?;
        require(it.pointer.is_none_or(|pointer| pointer == path), "campaign-taken")?;
        require(it.feature.is_none_or(|feature| feature == brief.content.feature), "feature-mismatch")?;
        require(it.parent.is_none_or(|own| own == parent), "parent-mismatch")?;

        it.is_kept |= it.draft == Some(brief.content);
        self.waypoint();
        if waits && target.is_some() {
            self.campaign(id).waits = true;
            self.waypoint();
        }
        let it = self.campaign(id);
        (it.pointer, it.feature, it.parent) = (Some(path), Some(brief.content.feature), Some(parent));
        it.waives_plan = waives_plan;
        if it.producer != Some(session) {
            it.interviewers.extend(noted.into_iter().chain([session]));
        }
        it.draft = Some(brief.content);
        if target.is_none() {
            it.producer = (!park && !waits).then_some(session);
            self.waypoint();
        }
        self.campaign(id).is_kept = true;
        if (park || waits) && target.is_none() {
            self.waypoint();
            self.campaign(id).waits = waits;
            self.waypoint();
        }
        self.campaign(id).producer = Some(session);
        self.campaign(id).status = if park { Status::Deferred } else { Status::Open };
        self.unmark(path);
        Ok(())
    }

    pub(super) fn archive(&mut self, path: Path, must_be_draft: bool) -> Checked {
        require(self.goal.linked(path).is_none(), "brief-already-linked")?;
        let Ok(brief) = self.goal.brief(path) else {
            return require(self.goal.archived.iter().any(|(from, _)| *from == path), "brief-missing");
        };
        require(!(brief.is_approved && must_be_draft), "brief-not-draft")?;
        self.unmark(path);
        self.goal.briefs.remove(path);
        self.goal.archived.push((path, brief));
        Ok(())
    }

    pub(super) fn init(&mut self, id: usize) -> Checked {
        let (session, it) = (self.session()?, self.campaign(id).clone());
        require(!it.interviewers.contains(session), "same-session")?;
        let path = it.pointer.ok_or("pointer-missing")?;
        let (brief, is_marked) = (self.goal.brief(path)?, self.goal.is_marked(id, path));
        if let Some(run) = &it.run {
            require(!run.is_forged && (is_marked || run.started_by == session), "already-initialized")?;
            it.live()?;
            require(run.approved_brief == Some(brief.content), "brief-changed")?;
            self.set_approved(path, true);
            self.unmark(path);
            return Ok(());
        }
        it.live()?;
        require(it.producer.is_some(), "producer-missing")?;
        require(it.status == Status::Open, "campaign-deferred")?;
        require(!self.goal.closed_parents[it.parent.unwrap()], "parent-closed")?;
        require(!it.has_children, "campaign-has-children")?;
        require(it.feature == Some(brief.content.feature), "feature-mismatch")?;
        require(!brief.is_approved || is_marked, "brief-not-draft")?;
        require(brief.content.is_complete, "block-empty")?;

        // A rollback goes this far back, whatever an earlier attempt had left.
        for is_kept in [it.is_kept, it.is_kept || it.draft == Some(brief.content)] {
            self.campaign(id).is_kept = is_kept;
            self.set_approved(path, false);
            self.unmark(path);
            self.goal.markers.insert(path, (id, brief.content));
            self.set_approved(path, true);
        }
        self.campaign(id).is_kept = true;
        let is_waived =
            it.waives_plan && brief.content == Content::NEW && it.plan.is_none_or(|plan| plan == 0);
        if is_waived {
            self.campaign(id).plan = Some(0);
        }
        self.campaign(id).run = Some(Run {
            records: 1 + usize::from(is_waived),
            approved_plan: is_waived.then_some((0, brief.content)),
            visit: 1,
            started_by: session,
            worked_on: [(Stage::CreatePrp, session)].into(),
            approved_brief: Some(brief.content),
            max_rounds: self.goal.max_rounds,
            ..Run::default()
        });
        self.unmark(path);
        Ok(())
    }

    pub(super) fn entry_context(&mut self, id: usize, path: Path) -> Checked {
        require(self.at_work(id)?.stage == Stage::CreatePrp, "stage-mismatch")?;
        require(self.campaign(id).pointer == Some(path), "brief-mismatch")
    }

    pub(super) fn withdraw(&mut self, id: usize) -> Checked {
        if self.campaign(id).run.is_some() {
            self.person()?;
        }
        if self.campaign(id).withdrawn_from.is_some() {
            return Ok(());
        }
        let path = self.campaign(id).sound()?;
        let Campaign { run, feature, interviewers, .. } = self.campaign(id).clone();
        self.goal.noted.extend(names(path, feature).map(|name| (name, interviewers.clone())));
        self.waypoint();
        let is_initialized = run.is_some();
        self.write_back_as_a_draft(id, path);
        if self.has_its_brief(id, path) || is_initialized && self.goal.brief(path).is_ok() {
            self.set_approved(path, false);
            self.unmark(path);
        }
        self.campaign(id).has_open_children = false;
        self.waypoint();
        let it = self.campaign(id);
        (it.status, it.pointer, it.withdrawn_from) = (Status::Closed, None, Some(path));
        it.record();
        Ok(())
    }

    pub(super) fn relink(&mut self, id: usize, path: Path) -> Checked {
        let (brief, old) = (self.goal.brief(path)?, self.campaign(id).sound()?);
        require(self.has_its_brief(id, path), "feature-mismatch")?;
        require(
            self.run(id).ok().is_none_or(|run| run.approved_brief == Some(brief.content)),
            "brief-changed",
        )?;
        if old != path {
            require(self.goal.linked(path).is_none(), "brief-already-linked")?;
            self.write_back_as_a_draft(id, old);
            match (self.goal.brief(old).is_ok(), self.run(id).is_ok()) {
                (true, true) => self.set_approved(old, false),
                (true, false) => require(!brief.is_approved, "brief-not-draft")?,
                (false, _) => {}
            }
            self.unmark(old);
            self.campaign(id).pointer = Some(path);
            self.campaign(id).record();
        }
        Ok(())
    }

    pub(super) fn reparent(&mut self, id: usize, parent: usize) -> Checked {
        self.campaign(id).sound()?;
        require(!self.goal.closed_parents[parent], "parent-closed")?;
        if self.campaign(id).parent.replace(parent) != Some(parent) {
            self.campaign(id).record();
        }
        Ok(())
    }

    pub(super) fn reopen(&mut self, id: usize) -> Checked {
        let it = self.campaign(id);
        it.sound()?;
        it.unpaused()?;
        require(it.status != Status::Deferred, "campaign-deferred")?;
        require(!it.is_done(), "campaign-closed")?;
        if it.live().is_err() {
            it.status = Status::Open;
            it.record();
        }
        Ok(())
    }

    pub(super) fn redraft(&mut self, path: Path) -> Checked {
        self.goal.brief(path)?;
        let owner = self.goal.linked(path).filter(|id| self.has_its_brief(*id, path));
        require(owner.is_none_or(|id| self.run(id).is_err()), "brief-already-linked")?;
        self.set_approved(path, false);
        self.unmark(path);
        Ok(())
    }

    pub(super) fn reapprove(&mut self, id: usize) -> Checked {
        self.person()?;
        let path = self.campaign(id).sound()?;
        self.run(id)?;
        let brief = self.goal.brief(path)?;
        require(brief.content.is_complete, "block-empty")?;
        let earlier = self.run(id)?.approved_brief.replace(brief.content);
        if earlier != Some(brief.content) || !brief.is_approved {
            self.run(id)?.earlier_briefs.extend(earlier);
            self.campaign(id).feature = Some(brief.content.feature);
            self.campaign(id).record();
            self.set_approved(path, true);
        }
        Ok(())
    }

    pub(super) fn resync(&mut self, id: usize) -> Checked {
        self.person()?;
        let it = self.campaign(id);
        require(it.pointer.or(it.withdrawn_from).is_some(), "pointer-missing")?;
        let is_closed_early = it.pointer.is_some() && it.live().is_err();
        if let Some(run) = it.run.as_mut().filter(|run| run.is_forged || is_closed_early) {
            run.is_forged = false;
            it.status = if is_closed_early { Status::Open } else { it.status };
            it.record();
        }
        Ok(())
    }

    pub(super) fn restore(&mut self, id: usize) -> Checked {
        let path = self.campaign(id).sound()?;
        if let Some(kept) = self.goal.kept(id) {
            self.goal.briefs.entry(path).or_insert(kept);
        }
        Ok(())
    }

    fn write_back_as_a_draft(&mut self, id: usize, path: Path) {
        let draft = self.goal.stand_in(id).map(|kept| (path, Brief { is_approved: false, ..kept }));
        self.goal.briefs.extend(draft);
    }

    fn has_its_brief(&self, id: usize, path: Path) -> bool {
        self.goal
            .brief(path)
            .is_ok_and(|brief| self.goal.campaigns[id].feature == Some(brief.content.feature))
    }

    /// Each write to a file has a waypoint on either side.
    fn set_approved(&mut self, path: Path, is_approved: bool) {
        self.waypoint();
        self.goal.briefs.get_mut(path).unwrap().is_approved = is_approved;
        self.waypoint();
    }

    fn unmark(&mut self, path: Path) {
        self.waypoint();
        self.goal.markers.remove(path);
        self.waypoint();
    }
}

fn names(path: Path, feature: Option<u64>) -> impl Iterator<Item = String> {
    feature.map(|feature| format!("Feature {feature}")).into_iter().chain([path.to_owned()])
}
