//! The tasks of a plan: how many are ticked, and what else an implementer may write there.

use camino::Utf8Path;
use serde::Serialize;

use crate::model::problem::{Code, Next, Problem};
use crate::text::{BOM, lines, markdown};

pub const SECTION: &str = "Tasks";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Tasks {
    pub done: usize,
    pub total: usize,
}

impl Tasks {
    /// Counts the boxes under Tasks. `None` if there are none.
    pub fn of(plan: &str) -> Option<Self> {
        let section = markdown::first_section(plan, &[SECTION])?;
        let ticks: Vec<bool> = Line::all(section).iter().filter_map(|line| line.is_ticked).collect();
        let done = ticks.iter().filter(|is_ticked| **is_ticked).count();
        (!ticks.is_empty()).then_some(Self { done, total: ticks.len() })
    }

    /// With no box ticked, the implementer does not use them, and they say nothing.
    pub fn is_unfinished(self) -> bool {
        0 < self.done && self.done < self.total
    }

    pub fn check(self, plan: &Utf8Path) -> Option<Problem> {
        let message = format!("only {} of the {} tasks in {plan} are ticked", self.done, self.total);
        let fix = Next::advice("Do the others, and tick each. If one should not be done, ask the user");
        self.is_unfinished().then(|| Problem::new(Code::TasksUnfinished, message, fix))
    }
}

/// Whether `plan` is the `approved` one, but for its ticks and for notes after ticked tasks.
pub fn has_only_progress(approved: &str, plan: &str) -> bool {
    let mut approved = Line::all(approved).into_iter().peekable();
    let mut is_in_ticked_task = false;
    for line in Line::all(plan) {
        let begins_something = line.is_ticked.is_some() || line.is_heading;
        if begins_something {
            is_in_ticked_task = line.is_ticked == Some(true);
        }
        let is_kept =
            |old: &Line| line.text == old.text || is_in_ticked_task && line.text.starts_with(&old.text);
        if approved.next_if(is_kept).is_none() && (begins_something || !is_in_ticked_task) {
            return false;
        }
    }
    approved.next().is_none()
}

/// A line that is not blank.
struct Line {
    /// With its box unticked.
    text: String,
    /// `None` if it has no box.
    is_ticked: Option<bool>,
    is_heading: bool,
}

impl Line {
    fn all(text: &str) -> Vec<Self> {
        let text = text.trim_start_matches(BOM);
        let marks = markdown::task_marks(text);
        let read = |(start, line): (usize, &str)| {
            let (line, is_heading) = (line.trim_end(), line.starts_with('#'));
            let next_mark = marks.get(marks.partition_point(|mark| mark.start < start));
            let in_list = next_mark.map(|mark| mark.start - start).filter(|at| *at < line.len());
            let in_heading = ["[ ]", "[x]", "[X]"].iter().find_map(|mark| Some(line.find(mark)? + 1));
            let mark = if is_heading { in_heading } else { in_list };
            let around = mark.and_then(|at| Some((line.get(..at)?, line.get(at..=at)?, line.get(at + 1..)?)));
            Self {
                text: around.map_or(line.to_owned(), |(before, _, after)| format!("{before} {after}")),
                is_ticked: around.map(|(_, mark, _)| mark.eq_ignore_ascii_case("x")),
                is_heading,
            }
        };
        lines(text).filter(|(_, line)| !line.trim().is_empty()).map(read).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAN: &str = "## Validation\n- [ ] Try it\n\n## Tasks\n- [ ] One\n- [ ] Two\n\n### [ ] Three\nSlowly.\n\n## Risks\nFew.\n";

    #[test]
    fn tasks_are_the_boxes_under_tasks() {
        for (from, to, expected) in [
            ("[ ] Try", "[x] Try", Some((0, 3))),
            ("[ ] One", "[X] One", Some((1, 3))),
            ("[ ] Three", "[x] Three", Some((1, 3))),
            ("## Tasks", "## Implementation tasks", Some((0, 3))),
            ("Slowly.", "```\n- [x] An example\n```", Some((0, 3))),
            ("## Tasks", "## Ideas", None),
        ] {
            assert_eq!(Tasks::of(&PLAN.replace(from, to)).map(|it| (it.done, it.total)), expected, "{to}");
        }
    }

    #[test]
    fn only_a_ticked_task_takes_a_note() {
        for (from, to, expected) in [
            ("[ ] One", "[x] One (done in a.rs)", true),
            ("[ ] Two", "[x] Two\n  - It needed a helper\n", true),
            ("[ ] Three\nSlowly.", "[x] Three: done\nSlowly.\n\nIt was quick.", true),
            ("\n", "\r\n", true),
            ("[ ] One", "[ ] One (skipped)", false),
            ("[ ] One", "[x] None", false),
            ("[ ] One", "[x] One\n- [x] One more", false),
            ("[ ] One\n- [ ] Two", "[x] One", false),
            ("[ ] Two", "[x] Two\n## Tests that must change\nAll", false),
            ("[ ] Three\nSlowly.", "[x] Three", false),
            ("Few.", "Few. Or many.", false),
        ] {
            assert_eq!(has_only_progress(PLAN, &PLAN.replace(from, to)), expected, "{to}");
        }
    }
}
