//! Generated inputs, which are the same from run to run.

use std::iter;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use fastrand::Rng;
use serde_json::json;

use crate::project::{PRODUCT, Project};

pub const SMALL_BRIEF: usize = 1000;

pub const CONTINUE: &str =
    "handoff --decision continue --brief {brief} --parent {parent} --create --session-id one";
pub const INIT: &str = "init --campaign {campaign} --session-id planner";
pub const ENTRY_CONTEXT: &str = "entry-context --campaign {campaign} --brief {brief}";

const WORDS: [&str; 24] = [
    "account", "alert", "archive", "billing", "cache", "café", "customer", "digest", "export", "filter",
    "history", "invoice", "ledger", "login", "message", "order", "payment", "queue", "refund", "report",
    "search", "token", "upload", "検索",
];

/// A draft brief with an epic to itself, so that the id of its campaign is known beforehand.
pub struct Campaign<'a> {
    project: &'a Project,
    name: String,
}

impl<'a> Campaign<'a> {
    /// The brief is just under `brief_bytes` long.
    pub fn draft(project: &'a Project, brief_bytes: usize) -> Result<Self> {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let number = MADE.fetch_add(1, Ordering::Relaxed);
        let campaign = Self { project, name: format!("s{number:05}") };
        project.write(&campaign.fill("{brief}"), &brief(&mut Rng::with_seed(number as u64), brief_bytes))?;
        campaign.sh("bd create --id {parent} --type epic 'An epic'")?;
        Ok(campaign)
    }

    pub fn fill(&self, template: &str) -> String {
        template
            .replace("{brief}", "working/grills/{name}.md")
            .replace("{folder}", "working/campaigns/{campaign}")
            .replace("{worktree}", ".worktrees/{campaign}")
            .replace("{campaign}", "{parent}.1")
            .replace("{parent}", "app-{name}")
            .replace("{name}", &self.name)
    }

    /// The product's command line with these arguments.
    pub fn line(&self, args: &str) -> String {
        self.fill(&format!("{PRODUCT} {args}"))
    }

    pub fn sh(&self, script: &str) -> Result<()> {
        self.project.sh(&self.fill(script)).map(drop)
    }

    /// Runs the product once for each, untimed.
    pub fn take(&self, steps: &[&str]) -> Result<()> {
        steps.iter().try_for_each(|args| self.sh(&self.line(args)))
    }
}

/// Adds `count` files of code, and as many everyday beads, a third of them open.
pub fn enlarge(project: &Project, count: usize) -> Result<()> {
    let (mut random, mut beads) = (Rng::with_seed(0), String::new());
    for number in 0..count {
        project.write(&format!("src/part-{}/file-{number}.js", number / 25), &phrase(&mut random, 150))?;
        let bead = json!({
            "id": format!("app-t{number}"),
            "title": phrase(&mut random, 6),
            "description": phrase(&mut random, 24),
            "status": if number % 3 == 0 { "open" } else { "closed" },
            "priority": 2,
            "issue_type": "task",
        });
        beads += &format!("{bead}\n");
    }
    project.write("../outside/beads.jsonl", &beads)?;
    project.commit("Add the code")?;
    // As in a checkout that has settled: git reads in full any file that is as new as the index.
    project.sh("sleep 1; git update-index --really-refresh; git repack -adq")?;
    project.sh("bd import ../outside/beads.jsonl").map(drop)
}

fn brief(random: &mut Rng, bytes: usize) -> String {
    let feature = phrase(random, 5);
    let mut text =
        format!("---\nfeature: {feature}\ndate: 2027-01-02\nstatus: draft\nsource: /grill-me session\n---\n");
    let sections = ["Problem", "Decisions", "Scope", "Open Questions"];
    // `approved` is longer than `draft`, and the brief must still fit.
    let share = (bytes - text.len() - "approved".len()) / sections.len();
    for section in sections {
        let end = text.len() + share;
        let mut next = format!("\n## {section}\n\n{}.\n", phrase(random, 6));
        while text.len() + next.len() <= end {
            text += &next;
            let (short, long) = (phrase(random, 2), phrase(random, 6));
            next = match random.u8(..10) {
                0 => format!("\n### {short}\n\n{long}.\n"),
                1 => format!("\n```\n{long}\n```\n"),
                2..5 => format!("- **{short}**: {long}\n"),
                5 => format!("\n{long} `{short}`.\n"),
                _ => format!("{short}, {long}.\n"),
            };
        }
    }
    text
}

fn phrase(random: &mut Rng, words: usize) -> String {
    iter::repeat_with(|| WORDS[random.usize(..WORDS.len())]).take(words).collect::<Vec<_>>().join(" ")
}
