//! Choosing a model: a level of the agent's ladder, unless policy or `--model` says otherwise.

use crate::harness::Ladder;
use crate::model::attempt::{Budget, ModelChoice};
use crate::model::walk::{Difficulty, Role};

/// One cell of the table of models.
#[derive(Clone, Copy, Debug)]
pub struct Cell<'a> {
    pub agent: &'a str,
    pub stage: &'a str,
    pub role: Role,
    pub budget: Budget,
    pub difficulty: Difficulty,
}

/// Policy's `model.WORD.WORD`, which holds for every cell that has all of those words.
#[derive(Clone, Debug)]
pub struct Override {
    pub words: Vec<String>,
    pub choice: ModelChoice,
}

impl Cell<'_> {
    /// A pin wins, then the override with the most words, then the ladder. Each may leave the model
    /// or the effort to the next.
    pub fn choose(self, ladder: Ladder, overrides: &[Override], pin: Option<&ModelChoice>) -> ModelChoice {
        // Between overrides of equal length, the one with the earlier of these words wins.
        let words = [
            self.stage.to_owned(),
            self.agent.to_owned(),
            self.role.to_string(),
            self.difficulty.to_string(),
            self.budget.to_string(),
        ];
        let mut matching: Vec<&Override> =
            overrides.iter().filter(|it| it.words.iter().all(|word| words.contains(word))).collect();
        matching.sort_by_key(|it| (it.words.len(), words.each_ref().map(|word| it.words.contains(word))));

        let choices = pin.into_iter().chain(matching.iter().rev().map(|it| &it.choice)).cloned();
        let level = ladder[self.level().min(ladder.len() - 1)].parse().unwrap_or_default();
        choices.chain([level]).fold(ModelChoice::default(), ModelChoice::or)
    }

    fn level(self) -> usize {
        let start: usize = match self.role {
            Role::Planning => 2,
            Role::Implementation | Role::Delivery => 1,
        };
        let for_budget = match self.budget {
            Budget::Eco => -1,
            Budget::Balanced => 0,
            Budget::Quality => 1,
            Budget::Max => 2,
        };
        let for_difficulty = match self.difficulty {
            Difficulty::Easy => -1,
            Difficulty::Normal => 0,
            Difficulty::Hard => 1,
            Difficulty::Vhard => 2,
        };
        start.saturating_add_signed(for_budget + for_difficulty)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::Harness;

    const REVIEW: Cell<'_> = Cell {
        agent: "claude",
        stage: "review",
        role: Role::Planning,
        budget: Budget::Balanced,
        difficulty: Difficulty::Normal,
    };

    #[test]
    fn role_budget_and_difficulty_pick_a_level() {
        let cases = [
            (Role::Planning, Budget::Balanced, Difficulty::Normal, ["opus:medium", ":medium"]),
            (Role::Implementation, Budget::Balanced, Difficulty::Normal, ["sonnet:high", ":medium"]),
            (Role::Delivery, Budget::Eco, Difficulty::Easy, ["sonnet:medium", ":low"]),
            (Role::Implementation, Budget::Quality, Difficulty::Hard, ["opus:high", ":high"]),
            (Role::Planning, Budget::Max, Difficulty::Vhard, ["opus:max", ":xhigh"]),
        ];
        for (role, budget, difficulty, expected) in cases {
            let cell = Cell { role, budget, difficulty, ..REVIEW };
            assert_eq!(
                Harness::ALL.map(|it| cell.choose(it.ladder, &[], None).to_string()),
                expected,
                "{cell:?}"
            );
        }
    }

    #[test]
    fn the_narrowest_override_wins_and_a_pin_beats_it() {
        type Overrides<'a> = &'a [(&'a str, &'a str)];
        let cases: [(Overrides<'_>, &str, &str); 6] = [
            (&[("planning", "a")], "", "a:medium"),
            (&[("planning.eco", "a"), ("codex", "b")], "", "opus:medium"),
            (&[("planning.balanced.normal", ":max"), ("planning", "a:low")], "", "a:max"),
            (&[("review", "a"), ("planning", "b")], "", "a:medium"),
            (&[("planning", "b"), ("review", "a")], "", "a:medium"),
            (&[("claude.review", "a:low")], "pinned", "pinned:low"),
        ];
        for (settings, pin, expected) in cases {
            let overrides: Vec<Override> = settings
                .iter()
                .map(|(key, value)| Override {
                    words: key.split('.').map(String::from).collect(),
                    choice: value.parse().unwrap(),
                })
                .collect();
            let chosen = REVIEW.choose(Harness::ALL[0].ladder, &overrides, Some(&pin.parse().unwrap()));
            assert_eq!(chosen.to_string(), expected, "{settings:?}");
        }
    }
}
