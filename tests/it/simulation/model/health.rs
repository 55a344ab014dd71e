//! What `check` must make of a state.

use super::{Campaign, Model, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    Sound,
    Damaged,
    /// A brief is missing, which may only mean that this checkout lags. That takes git's history to tell.
    Unclear,
}

impl Model {
    pub fn health(&self) -> Health {
        let campaigns = self.campaigns.iter().enumerate().map(|(id, campaign)| self.health_of(id, campaign));
        let was_linked =
            |path| self.campaigns.iter().any(|it| it.pointer.or(it.withdrawn_from) == Some(path));
        let is_approved_by_hand =
            self.briefs.iter().any(|(path, brief)| brief.is_approved && !was_linked(*path));
        campaigns.fold(if is_approved_by_hand { Health::Damaged } else { Health::Sound }, Health::max)
    }

    fn health_of(&self, id: usize, it: &Campaign) -> Health {
        let Some(path) = it.pointer else { return Health::Sound };
        let Ok(brief) = self.brief_of(id, path) else { return Health::Unclear };
        let fits_its_brief = match &it.run {
            Some(run) => run.approved_brief == Some(brief.content),
            None => {
                it.producer.is_some()
                    && !it.has_open_children
                    && !brief.is_approved
                    && it.feature == Some(brief.content.feature)
            }
        };
        let is_in_order =
            fits_its_brief && !self.is_marked(id, path) && !self.closed_parents[it.parent.unwrap()];
        let is_sound =
            it.sound().is_ok() && it.live().is_ok() && (it.status == Status::Closed || is_in_order);
        if is_sound { Health::Sound } else { Health::Damaged }
    }
}
