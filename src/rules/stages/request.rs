//! The title and summary of a pull or merge request.

use crate::model::campaign::{Campaign, Operation, Request, keys};
use crate::model::manifest::RequestLimits;
use crate::model::problem::{Code, Next, Problem};
use crate::text::{one_line, shorten};

const MAX_TITLE_CHARS: usize = 255;
/// The summary is kept in an audit record, which must fit in one argument.
const MAX_SUMMARY_CHARS: usize = 10_000;

/// The words given now, or those that the agent left for the person who grants it.
pub fn words(campaign: &Campaign, title: Option<&str>, summary: Option<&str>) -> Request {
    let earlier = campaign
        .trail
        .last_of(Operation::Deliver)
        .and_then(|record| record.delivery.as_ref()?.request.clone());
    let earlier = earlier.unwrap_or_else(|| {
        let feature = shorten(
            &campaign.get(keys::FEATURE).unwrap_or(campaign.bead.title.as_str().into()),
            MAX_TITLE_CHARS,
        );
        Request { summary: format!("Delivers {}.", campaign.id()), title: feature }
    });
    Request {
        title: title.map_or(earlier.title, one_line),
        summary: summary.map_or(earlier.summary, |summary| summary.trim().to_owned()),
    }
}

pub fn within_limits(request: &Request, limits: &RequestLimits) -> Vec<Problem> {
    let invalid = |flag: &str, expected: String, found: String| {
        let fix = Next::advice(format!("Run the same command with a --{flag} {expected}"));
        Problem::new(Code::RequestInvalid, format!("expected a {flag} {expected}, found {found}"), fix)
    };
    let max_summary = limits.summary_max_chars.unwrap_or(usize::MAX).min(MAX_SUMMARY_CHARS);
    let lengths = [("title", &request.title, MAX_TITLE_CHARS), ("summary", &request.summary, max_summary)]
        .into_iter()
        .filter_map(|(flag, text, max)| {
            let count = text.chars().count();
            (!(1..=max).contains(&count))
                .then(|| invalid(flag, format!("of 1 to {max} characters"), count.to_string()))
        });
    let unmatched = limits
        .title_pattern
        .as_ref()
        .filter(|pattern| !regex_lite::Regex::new(pattern).is_ok_and(|regex| regex.is_match(&request.title)));
    lengths
        .chain(unmatched.map(|pattern| {
            invalid("title", format!("that matches {pattern}"), format!("`{}`", request.title))
        }))
        .collect()
}
