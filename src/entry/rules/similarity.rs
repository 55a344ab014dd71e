//! How alike a brief and a bead are, and why. It proposes; the user decides.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;
use rust_stemmers::{Algorithm, Stemmer};
use serde::Serialize;

use crate::model::brief::Brief;
use crate::model::campaign::{Bead, BeadStatus, Campaign, EPIC};
use crate::model::id::BeadId;
use crate::rules::{campaigns, moves};

const MAX_SHOWN: usize = 5;
/// Below this, the likeness is one common word or chance spelling.
const DUPLICATE_THRESHOLD: f64 = 0.15;
/// Only the start of a long text is compared.
const MAX_TEXT_BYTES: usize = 16 * 1024;
const MAX_WORDS: usize = 200;

const STOP_WORDS: &[&str] = &[
    "a",
    "add",
    "allow",
    "an",
    "and",
    "are",
    "as",
    "at",
    "be",
    "by",
    "campaign",
    "can",
    "each",
    "for",
    "from",
    "have",
    "implement",
    "in",
    "into",
    "is",
    "it",
    "its",
    "let",
    "may",
    "new",
    "no",
    "none",
    "not",
    "of",
    "on",
    "or",
    "out",
    "should",
    "that",
    "the",
    "their",
    "them",
    "they",
    "this",
    "to",
    "we",
    "when",
    "with",
];

#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    pub id: BeadId,
    pub title: String,
    pub status: BeadStatus,
    pub r#type: String,
    pub parent: Option<BeadId>,
    /// From 0 to 1.
    pub score: f64,
    pub evidence: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Discovery {
    pub feature: String,
    pub duplicates: Vec<Candidate>,
    pub parents: Vec<Candidate>,
}

/// `beads` are those that are not closed.
pub fn rank(brief: &Brief, beads: &[Bead]) -> Discovery {
    let feature = brief.feature().unwrap_or_default();
    let prose: Vec<&str> = brief.body().lines().take(500).filter(|line| !line.starts_with('#')).collect();
    let wanted = Vocabulary::of(feature, &prose.join("\n"));
    let vocabularies: Vec<Vocabulary> =
        beads.par_iter().map(|bead| Vocabulary::of(&bead.title, &bead.description)).collect();
    let rarity = Rarity::among(&vocabularies);
    let likenesses: Vec<_> = vocabularies.par_iter().map(|found| rarity.compare(&wanted, found)).collect();

    let (mut duplicates, mut parents) = (Vec::new(), Vec::new());
    for (bead, likeness) in beads.iter().zip(likenesses) {
        let (score, evidence) = if bead.pointer().as_deref() == Some(brief.path.as_str()) {
            (1.0, vec!["already points at this brief".to_owned()])
        } else {
            likeness
        };
        let candidate = Candidate {
            id: bead.id.clone(),
            title: bead.title.clone(),
            status: bead.status.clone(),
            r#type: bead.kind.clone(),
            parent: bead.parent_id().cloned(),
            score,
            evidence,
        };
        let is_alike = score >= DUPLICATE_THRESHOLD;
        if may_be_parent(bead) && !(is_alike && bead.is_campaign()) {
            parents.push(candidate.clone());
        }
        if is_alike {
            duplicates.push(candidate);
        }
    }

    let duplicates = best(duplicates);
    for epic in &mut parents {
        // An epic that already holds similar work is a better parent than its title alone suggests.
        if let Some(child) = duplicates.iter().find(|duplicate| duplicate.parent.as_ref() == Some(&epic.id)) {
            epic.score = 1.0 - (1.0 - epic.score) * (1.0 - child.score);
            epic.evidence.insert(0, format!("is the parent of {}", child.id));
        } else if epic.evidence.is_empty() {
            epic.evidence.push("is an open epic, with no words in common".to_owned());
        }
    }
    Discovery { feature: feature.to_owned(), duplicates, parents: best(parents) }
}

fn may_be_parent(bead: &Bead) -> bool {
    bead.kind == EPIC
        && campaigns::check_parent(&Campaign::from(bead.clone()), false, &moves::status()).is_empty()
}

fn best(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.id.cmp(&b.id)));
    candidates.truncate(MAX_SHOWN);
    candidates.iter_mut().for_each(|it| it.score = (it.score * 100.0).round() / 100.0);
    candidates
}

/// Each stem, with a word that had it.
type Terms = BTreeMap<String, String>;

struct Vocabulary {
    title: Terms,
    /// Includes the title's terms.
    text: Terms,
}

impl Vocabulary {
    fn of(title: &str, text: &str) -> Self {
        let (title, mut text) = (terms(title), terms(text));
        text.extend(title.clone());
        Self { title, text }
    }
}

fn terms(text: &str) -> Terms {
    let (stemmer, text) = (
        Stemmer::create(Algorithm::English),
        text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_lowercase(),
    );
    let words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.len() > 1 && !STOP_WORDS.contains(word));
    words.flat_map(pieces).take(MAX_WORDS).map(|word| (stemmer.stem(&word).into_owned(), word)).collect()
}

/// Chinese and Japanese put no spaces between words, so pairs of characters stand in for them.
fn pieces(word: &str) -> Vec<String> {
    let characters: Vec<char> = word.chars().collect();
    if characters.len() > 2 && characters.iter().any(|c| ('\u{3040}'..='\u{9fff}').contains(c)) {
        characters.windows(2).map(String::from_iter).collect()
    } else {
        vec![word.to_owned()]
    }
}

/// A word that few beads have says more than one that most have.
struct Rarity<'a> {
    beads: f64,
    beads_with: HashMap<&'a str, f64>,
}

impl<'a> Rarity<'a> {
    fn among(vocabularies: &'a [Vocabulary]) -> Self {
        let mut beads_with = HashMap::new();
        vocabularies
            .iter()
            .flat_map(|it| it.text.keys())
            .for_each(|stem| *beads_with.entry(stem.as_str()).or_default() += 1.0);
        Self { beads: vocabularies.len() as f64, beads_with }
    }

    fn compare(&self, wanted: &Vocabulary, found: &Vocabulary) -> (f64, Vec<String>) {
        let (titles, in_titles) = self.overlap(&wanted.title, &found.title);
        let (texts, mut in_texts) = self.overlap(&wanted.text, &found.text);
        in_texts.retain(|word| !in_titles.contains(word));
        // Letter pairs catch typos and compounds. Unrelated titles share some by chance.
        let letters = |terms: &Terms| terms.keys().cloned().collect::<String>();
        let dice = if found.title.is_empty() {
            0.0
        } else {
            strsim::sorensen_dice(&letters(&wanted.title), &letters(&found.title))
        };
        let spelling = ((dice - 0.3) / 0.7).max(0.0);

        let first_few = |words: &[&str]| words[..words.len().min(6)].join(", ");
        let evidence = [
            (!in_titles.is_empty()).then(|| format!("the titles share: {}", first_few(&in_titles))),
            (spelling > titles).then(|| format!("the titles are spelled {:.0}% alike", dice * 100.0)),
            (!in_texts.is_empty()).then(|| format!("both mention: {}", first_few(&in_texts))),
        ];
        (
            0.55 * titles.max(spelling) + 0.15 * spelling + 0.3 * texts,
            evidence.into_iter().flatten().collect(),
        )
    }

    /// The cosine similarity, and the shared words, rarest first.
    fn overlap<'t>(&self, wanted: &'t Terms, found: &Terms) -> (f64, Vec<&'t str>) {
        // A fourth root, so that one rare word does not outweigh all the others.
        let weight = |stem: &str| {
            ((self.beads + 1.0) / (self.beads_with.get(stem).unwrap_or(&0.0) + 1.0)).sqrt().sqrt()
        };
        let mut shared: Vec<(f64, &str)> =
            found.keys().filter_map(|stem| Some((weight(stem), wanted.get(stem)?.as_str()))).collect();
        if shared.is_empty() {
            return (0.0, Vec::new());
        }
        shared.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mass = |terms: &Terms| terms.keys().map(|stem| weight(stem)).sum::<f64>();
        (
            shared.iter().map(|(weight, _)| weight).sum::<f64>() / (mass(wanted) * mass(found)).sqrt(),
            shared.into_iter().map(|(_, word)| word).collect(),
        )
    }
}
