//! How `bd` reads metadata from a command line.

use serde_json::Value;
use xtask::Dialect;

use crate::reply::{Outcome, refuse};

/// `flag` is JSON, or `@` and a file that holds some.
pub fn parse(flag: &str, dialect: Dialect) -> Outcome<Value> {
    let json = match flag.strip_prefix('@').map(std::fs::read_to_string) {
        Some(Ok(json)) => json,
        Some(Err(error)) => refuse!("failed to read metadata file: {error}"),
        None => flag.to_owned(),
    };
    let Ok(metadata) = serde_json::from_str::<Value>(&json) else {
        refuse!("invalid JSON in --metadata: must be valid JSON");
    };
    if dialect.vets_metadata() && !metadata.is_object() {
        refuse!("metadata must be a JSON object");
    }
    Ok(metadata)
}

pub fn split_pair(pair: &str, dialect: Dialect) -> Outcome<(&str, &str)> {
    let Some((key, value)) = pair.split_once('=') else {
        refuse!("invalid metadata {pair:?}: expected key=value");
    };
    validate_key(key, dialect)?;
    Ok((key, value))
}

pub fn validate_key(key: &str, dialect: Dialect) -> Outcome<()> {
    let may_start = |c: char| c.is_ascii_alphabetic() || c == '_';
    let may_follow =
        |c| may_start(c) || matches!(c, '0'..='9' | '.') || (c == '/' && dialect == Dialect::V1_3);
    if !(key.starts_with(may_start) && key.chars().all(may_follow)) {
        refuse!("invalid metadata key {key:?}");
    }
    Ok(())
}

/// The value that `--set-metadata` stores for `text`.
pub fn coerce(text: &str) -> Value {
    match serde_json::from_str(text) {
        Ok(number @ Value::Number(_)) => number,
        Ok(literal) if matches!(text, "true" | "false" | "null") => literal,
        _ => text.into(),
    }
}
