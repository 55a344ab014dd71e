//! The title and summary of a pull or merge request.

use crate::model::campaign::{Campaign, Description, Text, keys};
use crate::model::problem::{Code, Next, Problem};
use crate::model::walk::DescriptionLimits;
use crate::text::{is_disruptive, lines, one_line, shorten, unfenced};

const MAX_TITLE_CHARS: usize = 255;
/// The summary must fit in one argument of the forge's program.
const MAX_SUMMARY_CHARS: usize = 10_000;

/// The title and summary given now, or else the last delivery's, or else defaults.
pub fn of(campaign: &Campaign, title: Option<&str>, summary: Option<&str>) -> Description {
    let earlier = campaign.trail.last_delivery().and_then(|last| last.delivery.description.as_ref());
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

/// The title and the summary in an agent's `request.md`. `None` if either is missing.
pub fn parse(text: &str) -> Option<(String, String)> {
    let has_words = |line: &str| line.contains(char::is_alphanumeric);
    let mut lines = lines(unfenced(text)).map(|(_, line)| line);
    let title = lines.by_ref().map(bare_title).find(|title| has_words(title))?;
    // This also skips the line under a heading.
    let summary: Vec<&str> =
        lines.skip_while(|line| line.chars().all(|c| c.is_whitespace() || "-=".contains(c))).collect();
    (!summary.is_empty()).then(|| (title.to_owned(), summary.join("\n").trim().to_owned()))
}

/// `line` without the marks of a heading, bold type or a `Title:` label, since a forge shows a title as typed.
fn bare_title(line: &str) -> &str {
    let line = line.trim();
    let line = line.trim_start_matches('#').strip_prefix(char::is_whitespace).unwrap_or(line).trim_start();
    let (label, rest) = line.split_once(':').unwrap_or((line, ""));
    let is_labelled = label.trim_matches('*').eq_ignore_ascii_case("title");
    let line = if is_labelled { rest.strip_prefix("** ").unwrap_or(rest).trim() } else { line };
    line.strip_prefix("**").and_then(|it| it.strip_suffix("**")).unwrap_or(line)
}

/// `given` is the summary, if it was given now. A long one from an earlier delivery was checked then.
pub fn check_limits(words: &Description, given: Option<&str>, limits: &DescriptionLimits) -> Vec<Problem> {
    let title = &words.title;
    let summary = if let Text::Inline(summary) = &words.summary { Some(summary.as_str()) } else { given };
    let invalid = |flag: &str, expected: String, found: String| {
        let fix = Next::advice(format!("Give a {flag} (--{flag}) {expected}")).then_repeat();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_has_the_same_words_however_it_is_marked_up() {
        for text in [
            "fix: keep `a`\n\n- One\n- Two\n",
            "\u{feff}\r\nfix: keep `a` \r\n\r\n- One\r\n- Two\r\n",
            "fix: keep `a`\r\r- One\r- Two",
            "# fix: keep `a`\n- One\n- Two",
            "fix: keep `a`\n=====\n\n- One\n- Two",
            "**fix: keep `a`**\n\n- One\n- Two",
            "Title: fix: keep `a`\n\n- One\n- Two",
            "**Title:** fix: keep `a`\n\n- One\n- Two",
            "## Title\n\nfix: keep `a`\n\n- One\n- Two",
            "---\ntitle: fix: keep `a`\n---\n- One\n- Two",
            "```markdown\nfix: keep `a`\n\n- One\n- Two\n```\n",
        ] {
            assert_eq!(parse(text), Some(("fix: keep `a`".into(), "- One\n- Two".into())), "{text:?}");
        }
        assert_eq!(parse("#12 is fixed\n\nSo.").unwrap().0, "#12 is fixed");
        assert_eq!(["", "Only a title\n\n", "# Title\nOnly that"].map(parse), [None, None, None]);
    }
}
