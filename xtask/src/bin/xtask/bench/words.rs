//! Text that differs from brief to brief, and is the same from run to run.

use std::iter;

use fastrand::Rng;

const VOCABULARY: &str = "\
    account alert archive attachment audit billing browser cache calendar café checkout comment customer \
    dashboard deadline digest discount domain draft email export feed filter folder gateway history import \
    inbox index invoice label ledger limit locale login member message migration naïve notice order owner \
    page password payment permission policy preview profile queue quota receipt refund region reminder \
    report retry role schedule search session sharing shipment signup storage summary team template \
    ticket timeline token upload usage webhook workspace 検索";

pub const BRIEF_BYTES: usize = 1000;

pub struct Words {
    random: Rng,
    vocabulary: Vec<&'static str>,
}

pub struct Brief {
    pub feature: String,
    body: String,
}

impl Brief {
    pub fn text(&self, status: &str) -> String {
        let Self { feature, body } = self;
        format!(
            "---\nfeature: {feature}\ndate: 2027-01-02\nstatus: {status}\nsource: /grill-me session\n---\n{body}"
        )
    }
}

impl Words {
    pub fn new(seed: usize) -> Self {
        Self { random: Rng::with_seed(seed as u64), vocabulary: VOCABULARY.split(' ').collect() }
    }

    pub fn phrase(&mut self, most_words: usize) -> String {
        let count = self.random.usize(most_words / 2..=most_words);
        let words = iter::repeat_with(|| self.vocabulary[self.random.usize(..self.vocabulary.len())]);
        words.take(count).collect::<Vec<_>>().join(" ")
    }

    /// Just under `bytes` long, so that the largest that is allowed can be asked for.
    pub fn brief(&mut self, bytes: usize) -> Brief {
        const BLOCKS: [&str; 4] = ["Problem", "Decisions", "Scope", "Open Questions"];
        let mut brief = Brief { feature: format!("Better {}", self.phrase(6)), body: String::new() };
        let share = (bytes - brief.text("approved").len()) / BLOCKS.len();
        for (done, block) in BLOCKS.into_iter().enumerate() {
            let mut next = format!("\n## {block}\n\n{}.\n", self.phrase(8));
            while brief.body.len() + next.len() <= share * (done + 1) {
                brief.body += &next;
                next = self.markdown();
            }
        }
        brief
    }

    fn markdown(&mut self) -> String {
        let (short, long) = (self.phrase(2), self.phrase(8));
        match self.random.u8(..10) {
            0 => format!("\n### {short}\n\n{long}.\n"),
            1 => format!("\n```\n{long}\n```\n"),
            2..5 => format!("- **{short}**: {long}\n"),
            5 => format!("\n{long} `{short}`.\n"),
            _ => format!("{short}, {long}.\n"),
        }
    }
}
