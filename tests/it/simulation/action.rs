//! What can happen in one step, and the dice that choose it.

use fastrand::Rng;

use super::model::{Model, Stage};

pub type Path = &'static str;
pub type Session = &'static str;

/// So few of each that they keep colliding.
pub const PATHS: [Path; 3] = ["working/grills/a.md", "working/grills/b.md", "working/grills/c.md"];
pub const PARENTS: usize = 2;
const SESSIONS: [Session; 4] = ["ada", "bo", "cy", "di"];

/// Campaigns and parents are named by the order in which they were made.
#[derive(Clone, Copy, Debug)]
pub struct Command {
    /// `None` for a person.
    pub by: Option<Session>,
    pub verb: Verb,
}

#[derive(Clone, Copy, Debug)]
pub enum Verb {
    Handoff { park: bool, brief: Path, parent: usize, reuse: Option<usize> },
    Abandon(Path),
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
    Approve,
    ExtraRound,
    Advance(Stage, Way),
    Deliver,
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
    SetMaxRounds(usize),
    On(usize, Touch),
}

#[derive(Clone, Copy, Debug)]
pub enum Touch {
    WritePlan,
    Commit { passes: bool },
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
            (0, _) => Verb::Abandon(brief),
            (1, _) => Verb::Redraft(brief),
            (2..5, _) | (_, None) => Verb::Handoff {
                park: dice.u8(..3) == 0,
                brief,
                parent,
                reuse: campaign.filter(|_| dice.bool()),
            },
            (_, Some(campaign)) => Verb::On(campaign, Request::roll(dice, model.stage_of(campaign))),
        };
        Self { by: dice.choice(SESSIONS).filter(|_| dice.u8(..3) > 0), verb }
    }

    /// Whether it would change something, and not by throwing good work away.
    pub fn makes_headway(&self, model: &Model) -> bool {
        let is_wanted = match self.verb {
            Verb::Abandon(_) => false,
            Verb::Handoff { park, brief, .. } => !park || model.linked(brief).is_none(),
            Verb::On(campaign, Request::Reparent(_)) => {
                model.campaigns[campaign].parent.is_some_and(|parent| model.closed_parents[parent])
            }
            Verb::On(campaign, Request::Withdraw) => {
                let has_its_brief =
                    model.campaigns[campaign].pointer.is_some_and(|path| model.briefs.contains_key(path));
                !has_its_brief || model.stage_of(campaign) == Stage::Done
            }
            _ => true,
        };
        is_wanted && model.predict(*self).is_ok_and(|course| course.goal != *model)
    }

    pub fn name(&self) -> &'static str {
        match self.verb {
            Verb::Handoff { .. } => "handoff",
            Verb::Abandon(_) => "abandon",
            Verb::Redraft(_) => "redraft",
            Verb::On(_, request) => request.into(),
        }
    }
}

impl Request {
    fn roll(dice: &mut Rng, stage: Stage) -> Self {
        let from = if dice.u8(..5) == 0 { dice.choice(Stage::WORKING).unwrap() } else { stage };
        match dice.u8(..60) {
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
            33..37 => Self::Deliver,
            37 => Self::Advance(from, Way::Retest),
            38..50 => Self::Advance(from, Way::Forward),
            _ => {
                Self::Advance(from, Way::Verdict { approves: dice.u8(..3) == 0, is_stale: dice.u8(..8) == 0 })
            }
        }
    }
}

impl Edit {
    /// Mostly the work that lets a campaign go on, and now and then damage.
    pub fn roll(dice: &mut Rng, model: &Model) -> Self {
        let brief = path(dice);
        match (dice.u8(..70), campaign(dice, model)) {
            (0..2, _) => Self::Revise { brief, is_complete: dice.u8(..4) > 0 },
            (2, _) => Self::FlipStatus(brief),
            (3, _) => Self::MoveBrief(brief, path(dice)),
            (4, _) => Self::DeleteBrief(brief),
            (5, _) => Self::FileAnIdea { parent: dice.bool().then(|| dice.usize(..PARENTS)) },
            (6, _) => Self::FlipParent(dice.usize(..PARENTS)),
            (7..9, _) => Self::SetMaxRounds(dice.usize(..3)),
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
                    _ if model.campaigns[campaign].plan.is_none() => Touch::WritePlan,
                    // Mostly where there is code to write, but also after the evidence is in.
                    32.. if model.stage_of(campaign) != Stage::Implement => Touch::CloseChildren,
                    _ => Touch::Commit { passes: dice.u8(..4) > 0 },
                },
            ),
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
