//! Matches headings against required names, and detects near misses.

/// `Part 2 — (b)` is as much numbering as anyone writes.
const MAX_NUMBERING_WORDS: usize = 4;
/// A longer title is a sentence, and not worth comparing.
const MAX_TITLE_BYTES: usize = 500;

/// What is left of a title once case, punctuation and emoji are gone.
pub fn key(title: &str) -> String {
    // A letter or digit before U+FE0F is drawn as an emoji, as in ℹ️ and 1️⃣.
    let next = title.chars().skip(1).chain([' ']);
    let plain = title.chars().zip(next).filter(|(this, next)| this.is_alphanumeric() && *next != '\u{fe0f}');
    plain.flat_map(|(this, _)| this.to_lowercase()).collect()
}

/// Whether a file that may be left unwritten only says that there is nothing to say.
pub fn says_none(text: &str) -> bool {
    let body = text.lines().filter(|line| !line.starts_with('#') || line.contains('?'));
    let is_title_only = text.lines().all(|line| line.starts_with('#'));
    let words = if is_title_only { key(text) } else { body.map(key).collect() };
    matches!(words.as_str(), "" | "none" | "na" | "noquestions")
}

/// Which of `keys` the title spells.
pub fn which(title: &str, keys: &[String]) -> Option<usize> {
    if title.len() > MAX_TITLE_BYTES {
        return None;
    }
    let index = |spelling: String| keys.iter().position(|key| *key == spelling);
    // Numbering comes before a name, so most titles are ruled out by their end. An emoji may come anywhere.
    let whole = key(title);
    if !title.contains([':', '\u{fe0f}']) && !keys.iter().any(|key| whole.ends_with(key)) {
        return None;
    }
    index(whole).or_else(|| spellings(title).find_map(index))
}

/// Whether `title` may be a typo of `name`, or a longer way to say it.
pub fn resembles(title: &str, name: &str) -> bool {
    // Renaming "Out of scope" to "Scope" would reverse its meaning.
    let is_negation = |word: &str| ["out", "outside", "no", "non", "not"].contains(&word);
    if title.len() > 100 || title.to_lowercase().split([' ', '-']).any(is_negation) {
        return false;
    }
    let (found, wanted) = (spellings(title).last().unwrap_or_default(), key(name));
    let is_as_long = found.len() * 2 > wanted.len() && wanted.len() * 2 > found.len();
    found.contains(&wanted)
        || is_as_long && (wanted.ends_with(&found) || strsim::normalized_levenshtein(&found, &wanted) > 0.65)
}

/// The title's key, then its keys with one more word of numbering removed each time. All are tried
/// because a name can itself start like numbering, as `2FA` does.
fn spellings(title: &str) -> impl Iterator<Item = String> {
    let is_emoji_code = |word: &&str| word.len() > 2 && word.starts_with(':') && word.ends_with(':');
    let words: Vec<&str> = title.split_whitespace().filter(|word| !is_emoji_code(word)).collect();
    let numbering = words.iter().take(MAX_NUMBERING_WORDS).take_while(|word| is_numbering(word)).count();
    // The number may also touch the name, as in `1.Problem` and `一、问题`.
    let rest = words[numbering..].concat();
    let rest =
        rest.split_once('、').filter(|(number, _)| number.chars().count() <= 2).map_or(&*rest, |it| it.1);
    let unnumbered = key(rest.trim_start_matches(|c: char| !c.is_alphabetic()));
    (0..=numbering).map(move |skipped| key(&words[skipped..].concat())).chain([unnumbered])
}

/// `1.`, `2.3`, `(b)`, `IV.`, `Part`, and anything with no letter in it.
fn is_numbering(word: &str) -> bool {
    let bare = word.trim_matches(|c: char| !c.is_alphabetic());
    let lettered = bare.chars().count() == 1 || bare.chars().all(|c| "IVXivx".contains(c));
    let label = ["block", "part", "section", "step"].iter().any(|label| bare.eq_ignore_ascii_case(label));
    key(bare).is_empty()
        || label
        || word.contains('\u{fe0f}') && lettered
        || lettered && word.ends_with(['.', ')', ':'])
}
