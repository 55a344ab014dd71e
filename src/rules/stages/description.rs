//! The title and summary of a pull or merge request.

use crate::model::campaign::{Campaign, Description, Text, keys};
use crate::model::problem::{Code, Next, Problem};
use crate::model::walk::RequestLimits;
use crate::text::{is_disruptive, one_line, shorten};

const MAX_TITLE_CHARS: usize = 255;
/// The summary must fit in one argument of the forge's program.
const MAX_SUMMARY_CHARS: usize = 10_000;

/// The title and summary given now, or else the last delivery's, or else defaults.
pub fn of(campaign: &Campaign, title: Option<&str>, summary: Option<&str>) -> Description {
    let earlier = campaign.trail.last_delivery().and_then(|last| last.delivery.request.as_ref());
    let feature = || {
        shorten(&campaign.get(keys::FEATURE).unwrap_or(campaign.bead.title.as_str().into()), MAX_TITLE_CHARS)
    };
    let title = title.map(str::to_owned).or_else(|| Some(earlier?.title.clone())).unwrap_or_else(feature);
    let summary = summary.map(Text::new).or_else(|| Some(earlier?.summary.clone()));
    Description {
        title: one_line(&title).replace(is_disruptive, ""),
        summary: summary.unwrap_or_else(|| Text::new(&format!("Delivers {}.", campaign.id()))),
    }
}

/// `given` is the summary, if it was given now. A long one from an earlier delivery was checked then.
pub fn check_limits(words: &Description, given: Option<&str>, limits: &RequestLimits) -> Vec<Problem> {
    let title = &words.title;
    let summary = if let Text::Inline(summary) = &words.summary { Some(summary.as_str()) } else { given };
    let invalid = |flag: &str, expected: String, found: String| {
        let fix = Next::advice(format!("Run the same command with a --{flag} {expected}"));
        Problem::new(Code::RequestInvalid, format!("expected a {flag} {expected}, found {found}"), fix)
    };
    let length = |flag, text: &str, max| {
        let count = text.chars().count();
        (!(1..=max).contains(&count))
            .then(|| invalid(flag, format!("of 1 to {max} characters"), count.to_string()))
    };
    let max_summary = limits.summary_max_chars.unwrap_or(usize::MAX).min(MAX_SUMMARY_CHARS);
    let is_matched =
        |pattern: &&String| regex_lite::Regex::new(pattern).is_ok_and(|regex| regex.is_match(title));
    let unmatched = limits.title_pattern.as_ref().filter(|pattern| !is_matched(pattern));
    [
        length("title", title, MAX_TITLE_CHARS),
        summary.and_then(|summary| length("summary", summary, max_summary)),
        unmatched.map(|pattern| invalid("title", format!("that matches {pattern}"), format!("`{title}`"))),
    ]
    .into_iter()
    .flatten()
    .collect()
}
