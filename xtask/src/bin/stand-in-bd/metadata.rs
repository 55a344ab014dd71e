//! How `bd` reads metadata from a command line.

use serde_json::Value;
use xtask::Dialect;

use crate::reply::{Outcome, refuse};

pub fn parse(json: &str) -> Outcome<Value> {
    let Ok(metadata) = serde_json::from_str(json) else {
        refuse!("invalid JSON in --metadata: must be valid JSON");
    };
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
        |c| may_start(c) || matches!(c, '0'..='9' | '.') || (c == '/' && dialect >= Dialect::V1_3);
    if !(key.starts_with(may_start) && key.chars().all(may_follow)) {
        refuse!("invalid metadata key {key:?}");
    }
    Ok(())
}

/// The value that `--set-metadata` stores for `text`.
pub fn coerce(text: &str, dialect: Dialect) -> Value {
    match serde_json::from_str(text) {
        _ if !dialect.coerces_values() => text.into(),
        Ok(number @ Value::Number(_)) => number,
        Ok(literal) if matches!(text, "true" | "false" | "null") => literal,
        _ => text.into(),
    }
}
