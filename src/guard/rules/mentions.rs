//! The last resort, for text that cannot be followed: deny it if it mentions something guarded.

use super::{SESSION_FLAG, is_marker, is_policy, unclear};
use crate::guard::{Grammar, UNKNOWN};
use crate::harness::DISABLE_HOOKS;
use crate::model::campaign::keys;
use crate::model::problem::{PROGRAM, Problem, is_our_name};

pub fn check(text: &str, grammar: Grammar) -> Result<(), Problem> {
    check_commands(text, grammar)?;
    // A word such as `pipeline.py` counts as a key only if the text could write metadata.
    let has = |word| words(text).any(|found| file_name(found) == word);
    let can_write_keys = text.contains("metadata") || has("bd") && (has("import") || has("sql"));
    let is_guarded = |word: &&str| {
        can_write_keys && is_key(word)
            || is_policy(word) && !is_our_name(word)
            || *word == DISABLE_HOOKS
            || is_marker(word)
    };
    words(text).find(is_guarded).map_or(Ok(()), |word| Err(unclear(word)))
}

/// Denies text that names both this program and one of its restricted commands or flags.
pub fn check_commands(text: &str, grammar: Grammar) -> Result<(), Problem> {
    if !words(text).map(file_name).any(is_our_name) {
        return Ok(());
    }
    let restricted = grammar.restricted_words();
    let found = words(text).find(|word| *word == SESSION_FLAG || restricted.iter().any(|it| it == word));
    found.map_or(Ok(()), |word| Err(unclear(&format!("{PROGRAM} and `{word}`"))))
}

pub fn key_in(text: &str) -> Option<&str> {
    words(text).find(|word| is_key(word))
}

/// The words of a text, or of its JSON form. A path is one word, so `manifests/pipeline.yaml` is no key.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| !c.is_alphanumeric() && !"_-./".contains(c) && c != UNKNOWN;
    let lines = text.split("\\n").flat_map(|line| line.split("\\t"));
    lines.flat_map(move |line| line.split(is_separator)).map(|word| word.trim_matches('.'))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_key(word: &str) -> bool {
    keys::is_reserved(word) && !word.ends_with(".yaml")
}
