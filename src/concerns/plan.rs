//! What the approved plan foresaw.

use crate::model::campaign::{Concern, ConcernKind};
use crate::rules::facts::CampaignFacts;
use crate::rules::position::{Approval, Position};
use crate::rules::tasks::Tasks;
use crate::text::counted;
use crate::text::markdown::first_section;
use crate::workspace::Repo;

const TESTS_THAT_MUST_CHANGE: &str = "Tests that must change";

#[derive(Default)]
pub struct ApprovedPlan {
    text: String,
    tests_that_must_change: String,
}

impl ApprovedPlan {
    pub fn of(repo: &Repo, facts: &CampaignFacts, position: &Position<'_>) -> Self {
        let mut plan = Self::default();
        for stage in position.earlier() {
            let Approval::Given(digest) = position.approval(stage) else { continue };
            // The kept copy is what the person read, with no note that an agent has added since.
            let present = || facts.artifact(&stage.name)?.content().map(str::to_owned);
            let text = repo.documents(&facts.campaign).read(digest).or_else(present).unwrap_or_default();
            plan.tests_that_must_change +=
                first_section(&text, &[TESTS_THAT_MUST_CHANGE]).unwrap_or_default();
            plan.tests_that_must_change += "\n";
            plan.text += &(text + "\n");
        }
        plan
    }

    pub fn names(&self, path: &str) -> bool {
        has_path(&self.text, path)
    }

    pub fn lists_test(&self, path: &str) -> bool {
        has_path(&self.tests_that_must_change, path)
    }
}

pub fn unticked(facts: &CampaignFacts, position: &Position<'_>) -> Option<Concern> {
    let mut earlier = facts.artifacts.iter().filter(|artifact| artifact.stage != position.stage.name);
    let Tasks { done, total } = earlier.find_map(|artifact| Tasks::of(artifact.content()?))?;
    let message =
        format!("No review follows, and the plan has only {done} of {} ticked", counted(total, "task"));
    (done < total).then(|| Concern::new(ConcernKind::TaskUnticked, &message, &(done, total)))
}

/// Whether `text` has `path` whole, and not as a part of another.
fn has_path(text: &str, path: &str) -> bool {
    let is_in_a_path = |c: char| c.is_alphanumeric() || "/._-".contains(c);
    text.match_indices(path).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + path.len()..]);
        !before.strip_suffix("./").unwrap_or(before).ends_with(is_in_a_path)
            && !after.trim_start_matches('.').starts_with(is_in_a_path)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_named_only_whole() {
        for (text, expected) in [
            ("- `a/b.py`: more", true),
            ("Change ./a/b.py.", true),
            ("a/b.py::test_it", true),
            ("x/a/b.py, a/b.pyi, a/b.py.orig", false),
            ("b.py", false),
        ] {
            assert_eq!(has_path(text, "a/b.py"), expected, "{text}");
        }
    }
}
