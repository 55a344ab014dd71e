//! What can happen in one step, and the dice that choose it.

use fastrand::Rng;

use super::model::{Delivery, Model, Move, Run, Stage};

pub type Path = &'static str;
pub type Session = &'static str;

/// So few of each that they keep colliding.
pub const PATHS: [Path; 3] = ["working/grills/a.md", "working/grills/b.md", NEW_PATH];
/// What `new` is told, and where that puts the brief and who it says produced it.
pub const NEW_WORDS: &str = "Feature 0";
pub const NEW_PATH: Path = "working/grills/feature-0-2c277c.md";
pub const NEW_PRODUCER: Session = "new-2c277ce9e4e4b5a1";
pub const PARENTS: usize = 2;
const SESSIONS: [Session; 4] = ["ada", "bo", "cy", "di"];

/// The refusals whose fix is `advance --rework`.
const SENT_BACK: [&str; 3] = ["stale-evidence", "base-moved", "evidence-failed"];

/// Campaigns and parents are named by the order in which they were made.
#[derive(Clone, Copy, Debug)]
pub struct Command {
    /// `None` for a person.
    pub by: Option<Session>,
    pub verb: Verb,
}

#[derive(Clone, Copy, Debug)]
pub enum Verb {
    New { plan: bool, parent: usize, waits: bool },
    Handoff { park: bool, brief: Path, parent: usize, reuse: Option<usize>, waits: bool },
    Abandon(Path),
    Archive(Path),
    Redraft(Path),
    On(usize, Request),
}

#[derive(Clone, Copy, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Request {
    Init,
    EntryContext(Path),
    Withdraw,
    Relink(Path),
    Reparent(usize),
    Reopen,
    Reapprove,
    Resync,
    Repin,
    Restore,
    Approve,
    ExtraRound,
    AsIs,
    Advance(Stage, Way),
    Deliver { finish: bool },
    Merge,
    Reject { to_the_plan: bool },
    Ask,
    Answer,
    Pause,
    Resume { with_a_note: bool },
    Cancel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Forward,
    Verdict { approves: bool, is_stale: bool },
    Retest,
}

/// What people and other programs do behind the product's back. One that does not apply does nothing.
#[derive(Clone, Copy, Debug)]
pub enum Edit {
    WriteBrief(Path),
    Revise { brief: Path, is_complete: bool },
    FlipStatus(Path),
    MoveBrief(Path, Path),
    DeleteBrief(Path),
    FileAnIdea { parent: Option<usize> },
    FlipParent(usize),
    FlipBlocker,
    SetMaxRounds(usize),
    On(usize, Touch),
}

#[derive(Clone, Copy, Debug)]
pub enum Touch {
    WritePlan,
    Commit { passes: bool },
    MoveBase(Move),
    MergeBase,
    AddChild,
    CloseChildren,
    Claim,
    Close,
    ForgeStage,
}

impl Command {
    pub fn roll(dice: &mut Rng, model: &Model) -> Self {
        let (brief, parent, campaign) = (path(dice), dice.usize(..PARENTS), campaign(dice, model));
        let verb = match (dice.u8(..24), campaign) {
            (0, _) if dice.bool() => Verb::Abandon(brief),
            (0, _) => Verb::Archive(brief),
            (1, _) => Verb::Redraft(brief),
            (2, _) if model.has_room_for_new() => {
                Verb::New { plan: dice.u8(..4) == 0, parent, waits: dice.u8(..6) == 0 }
            }
            (2..5, _) | (_, None) => Verb::Handoff {
                park: dice.u8(..3) == 0,
                brief,
                parent,
                reuse: campaign.filter(|_| dice.bool()),
                waits: dice.u8(..6) == 0,
            },
            (_, Some(campaign)) => {
                let has_code_in_review = model.has_git() && model.stage_of(campaign) == Stage::Review;
                let is_overruled = model.campaigns[campaign].run.as_ref().is_some_and(Run::is_overruled);
                let request = match Request::roll(dice, model.stage_of(campaign)) {
                    Request::ExtraRound if has_code_in_review => Request::AsIs,
                    Request::Advance(from, Way::Verdict { .. }) if is_overruled => {
                        Request::Advance(from, Way::Forward)
                    }
                    request => request,
                };
                Verb::On(campaign, request)
            }
        };
        Self { by: dice.choice(SESSIONS).filter(|_| dice.u8(..3) > 0), verb }
    }

    /// Whether it would change something, and not by throwing good work away.
    pub fn makes_headway(&self, model: &Model) -> bool {
        let is_wanted = match self.verb {
            Verb::Abandon(_) | Verb::Archive(_) => false,
            Verb::On(_, Request::Ask | Request::Pause | Request::Resume { with_a_note: true }) => false,
            Verb::On(campaign, Request::Reject { to_the_plan }) => {
                !to_the_plan && model.stage_of(campaign) == Stage::Done
            }
            Verb::On(_, Request::Advance(..)) if model.predict(*self).err() == Some("dependency-open") => {
                return true;
            }
            // Git is slow, so its few steps go to the stages that need it.
            Verb::On(_, Request::Advance(_, Way::Verdict { approves: false, .. })) if model.has_git() => {
                false
            }
            // It waits for the base to move, and is worth a try even if it will be refused for that.
            Verb::On(campaign, Request::Deliver { .. }) => match model.predict(*self) {
                Ok(_) => model.campaigns[campaign].run.as_ref().is_some_and(|run| run.behind.is_some()),
                Err(code) => return SENT_BACK.contains(&code),
            },
            Verb::On(campaign, Request::Advance(from, Way::Retest)) => {
                let ways = [
                    Request::Deliver { finish: false },
                    Request::Advance(from, Way::Verdict { approves: true, is_stale: false }),
                ];
                let refusals =
                    ways.map(|way| model.predict(Self { by: None, verb: Verb::On(campaign, way) }).err());
                refusals.iter().flatten().any(|code| SENT_BACK.contains(code))
            }
            Verb::Handoff { park, brief, .. } => !park || model.linked(brief).is_none(),
            Verb::On(campaign, Request::Reparent(_)) => {
                model.campaigns[campaign].parent.is_some_and(|parent| model.closed_parents[parent])
            }
            Verb::On(campaign, Request::Withdraw | Request::Cancel) => {
                let has_its_brief =
                    model.campaigns[campaign].pointer.is_some_and(|path| model.briefs.contains_key(path));
                !has_its_brief || model.stage_of(campaign) == Stage::Done
            }
            _ => true,
        };
        is_wanted && model.predict(*self).is_ok_and(|course| course.goal != *model)
    }

    /// Between its push and its fast-forward, the model has no name for where the base is.
    pub fn must_be_finished(&self, model: &Model) -> bool {
        model.delivery == Some(Delivery::Push) && matches!(self.verb, Verb::On(_, Request::Deliver { .. }))
    }

    /// A flag that is counted by itself too.
    pub fn flag(&self) -> Option<&'static str> {
        match self.verb {
            Verb::Handoff { waits: true, .. } => Some("--after"),
            Verb::On(_, Request::Deliver { finish: true }) => Some("--finish"),
            _ => None,
        }
    }

    pub fn name(&self) -> &'static str {
        match self.verb {
            Verb::New { .. } => "new",
            Verb::Handoff { .. } => "handoff",
            Verb::Abandon(_) => "abandon",
            Verb::Archive(_) => "archive",
            Verb::Redraft(_) => "redraft",
            Verb::On(_, request) => request.into(),
        }
    }
}

impl Request {
    fn roll(dice: &mut Rng, stage: Stage) -> Self {
        let from = if dice.u8(..5) == 0 { dice.choice(Stage::WORKING).unwrap() } else { stage };
        match dice.u8(..80) {
            0 => Self::Withdraw,
            1 => Self::Reparent(dice.usize(..PARENTS)),
            2..4 => Self::Repin,
            4..7 => Self::Relink(path(dice)),
            7..9 => Self::Reopen,
            9..12 => Self::Reapprove,
            12..15 => Self::Resync,
            15..18 => Self::EntryContext(path(dice)),
            18..24 => Self::Init,
            24..30 => Self::Approve,
            30..33 => Self::ExtraRound,
            number @ 33..39 => Self::Deliver { finish: number < 36 },
            39..42 => Self::Advance(from, Way::Retest),
            42..54 => Self::Advance(from, Way::Forward),
            54..57 => Self::Reject { to_the_plan: dice.u8(..3) == 0 },
            57 => Self::Ask,
            58..61 => Self::Answer,
            61 => Self::Pause,
            62..65 => Self::Resume { with_a_note: dice.u8(..3) == 0 },
            65 => Self::Cancel,
            66..68 => Self::Restore,
            // At `deliver`, the commit to merge may be an earlier one, which the model does not keep.
            68..71 if stage != Stage::Deliver => Self::Merge,
            _ => Self::Advance(from, Way::Verdict { approves: dice.bool(), is_stale: dice.u8(..8) == 0 }),
        }
    }
}

impl Edit {
    /// Mostly the work that lets a campaign go on, and now and then damage.
    pub fn roll(dice: &mut Rng, model: &Model) -> Self {
        let brief = path(dice);
        let is_spared = model.has_git() && model.briefs.len() > 1 && dice.u8(..5) > 0;
        match (dice.u8(if is_spared { 26 } else { 0 }..70), campaign(dice, model)) {
            (0..2, _) => Self::Revise { brief, is_complete: dice.u8(..4) > 0 },
            (2, _) => Self::FlipStatus(brief),
            (3 | 13, _) => Self::MoveBrief(brief, path(dice)),
            (4, _) => Self::DeleteBrief(brief),
            (5, _) => Self::FileAnIdea { parent: dice.bool().then(|| dice.usize(..PARENTS)) },
            (6, _) => Self::FlipParent(dice.usize(..PARENTS)),
            (7..9, _) => Self::SetMaxRounds(dice.usize(..3)),
            (9, _) => Self::FlipBlocker,
            (14.., Some(campaign)) if model.is_held_up(campaign) && dice.u8(..4) == 0 => Self::FlipBlocker,
            (..14, _) | (_, None) => Self::WriteBrief(brief),
            (number, Some(campaign)) => Self::On(
                campaign,
                match number {
                    14 => Touch::Claim,
                    15 => Touch::Close,
                    16 => Touch::ForgeStage,
                    17 => Touch::AddChild,
                    18..22 => Touch::CloseChildren,
                    22..26 => Touch::WritePlan,
                    _ if model.campaigns[campaign].needs_a_plan() => Touch::WritePlan,
                    _ => Touch::on_the_code(dice, model.stage_of(campaign)),
                },
            ),
        }
    }
}

impl Touch {
    /// Mostly where there is code to write, but also after the test and the review.
    fn on_the_code(dice: &mut Rng, stage: Stage) -> Self {
        match (stage, dice.u8(..12)) {
            (Stage::Implement, 0..7) | (_, 0) => Self::Commit { passes: dice.u8(..5) > 0 },
            (Stage::Implement, 7..11) | (_, 1) => Self::MergeBase,
            (Stage::Deliver, 11) => Self::Commit { passes: true },
            (Stage::Review | Stage::Deliver, 2) => Self::MoveBase(Move::Conflicts),
            (Stage::Review | Stage::Deliver, 3) => Self::MoveBase(Move::FailsTheCode),
            (_, 2..7) => Self::MoveBase(Move::Harmless),
            _ => Self::CloseChildren,
        }
    }
}

fn path(dice: &mut Rng) -> Path {
    dice.choice(PATHS).unwrap()
}

/// Usually one that points at a brief.
fn campaign(dice: &mut Rng, model: &Model) -> Option<usize> {
    let linked: Vec<usize> = PATHS.into_iter().filter_map(|path| model.linked(path)).collect();
    dice.choice(linked).filter(|_| dice.u8(..8) > 0).or_else(|| dice.choice(0..model.campaigns.len()))
}
