//! The title and summary of the commit that lands, and of its pull or merge request.

use crate::model::campaign::{Description, Text, keys};
use crate::model::policy::Policy;
use crate::model::problem::{Code, Next, Problem};
use crate::model::walk::DescriptionLimits;
use crate::rules::position::Position;
use crate::sys::files;
use crate::text::{BOM, is_disruptive, lines, one_line, shorten, unfenced};
use crate::workspace::{Repo, WorkingFile, observe, secrets};

const MAX_TITLE_CHARS: usize = 255;
/// The summary must fit in one argument of the forge's program.
const MAX_SUMMARY_CHARS: usize = 10_000;
const MAX_FILE_BYTES: u64 = 64 * 1024;

/// Headings that name a part of the text, and so are no title.
const LABELS: [&str; 8] = [
    "summary",
    "description",
    "overview",
    "changes",
    "what changed",
    "body",
    "pull request",
    "merge request",
];

/// A title, and a summary that is inline if this clone has it.
#[derive(Clone, Debug)]
pub struct Words {
    pub title: String,
    pub summary: Text,
}

impl Words {
    /// Each part is the first of: what is given, this visit's delivery, `request.md`, an earlier delivery,
    /// and the campaign's title or the plan's summary.
    pub fn of(repo: &Repo, position: &Position<'_>, title: Option<&str>, summary: Option<&str>) -> Self {
        let campaign = position.campaign;
        let earlier = campaign.trail.last_delivery().and_then(|last| last.delivery.description.as_ref());
        let is_settled = earlier.is_some() && (position.delivery().is_some() || campaign.is_done());
        let written = if is_settled { None } else { read_request(repo, position) };
        let (written_title, written_summary) = parse(&written.unwrap_or_default());

        let feature = || {
            shorten(
                &campaign.get(keys::FEATURE).unwrap_or(campaign.bead.title.as_str().into()),
                MAX_TITLE_CHARS,
            )
        };
        let title = title.map(str::to_owned).or(written_title).or_else(|| Some(earlier?.title.clone()));
        let summary = summary
            .map(|text| text.trim().to_owned())
            .or(written_summary)
            .map(|text| Text::Inline(secrets::mask(repo, &text)));
        let summary = summary.or_else(|| Some(repo.documents(campaign).resolve(&earlier?.summary)));
        Self {
            title: one_line(&secrets::mask(repo, &title.unwrap_or_else(feature))).replace(is_disruptive, ""),
            summary: summary.unwrap_or_else(|| Text::Inline(planned_summary(repo, position))),
        }
    }

    /// `None` if it is too long for the trail, and was given in another clone.
    pub fn full_summary(&self) -> Option<&str> {
        if let Text::Inline(summary) = &self.summary { Some(summary) } else { None }
    }

    /// As the trail keeps them.
    pub fn description(&self) -> Description {
        Description {
            title: self.title.clone(),
            summary: self.full_summary().map_or_else(|| self.summary.clone(), Text::new),
        }
    }

    pub fn commit_message(
        &self,
        repo: &Repo,
        policy: &Policy,
        position: &Position<'_>,
    ) -> Result<String, Problem> {
        let summary = self.full_summary().map_or_else(|| planned_summary(repo, position), str::to_owned);
        let plain =
            |(_, line): (usize, &str)| line.trim_end().replace(|c| is_disruptive(c) && c != '\t', "") + "\n";
        let body: String = lines(&summary).map(plain).collect();
        // The words given to `new` begin with its title.
        let body = body.strip_prefix(&format!("{}\n", self.title)).unwrap_or(&body).trim_matches('\n');
        let gap = if body.is_empty() { "" } else { "\n\n" };
        let mut message = format!("{}{gap}{body}\n\nCampaign: {}\n", self.title, position.id());
        if policy.signoff()? {
            message += &format!("Signed-off-by: {}\n", repo.git().identity()?);
        }
        Ok(message)
    }
}

/// A file that cannot be read counts as none, since there are other words to use.
fn read_request(repo: &Repo, position: &Position<'_>) -> Option<String> {
    let path = position.id().request_file();
    let found = files::read_as_typed(&repo.confine(&path).ok()?, path.as_str(), MAX_FILE_BYTES).ok()?;
    let text = repo
        .documents(position.campaign)
        .replacement(&WorkingFile::answer(path), found.as_deref())
        .unwrap_or(found)?;
    Some(anstream::adapter::strip_str(&text).to_string())
}

fn planned_summary(repo: &Repo, position: &Position<'_>) -> String {
    let mut artifacts =
        position.reached().iter().filter_map(|stage| observe::artifact(repo, position.campaign, stage));
    let max = position.walk.delivery.summary_max_chars.unwrap_or(usize::MAX).min(MAX_SUMMARY_CHARS);
    match artifacts.find_map(|artifact| artifact.first_section(&["Summary".to_owned()])) {
        Some(summary) => shorten(&secrets::mask(repo, summary.trim()), max.saturating_sub(1)),
        None => format!("Delivers {}.", position.id()),
    }
}

/// The title and the summary in an agent's `request.md`, as far as it has them.
fn parse(text: &str) -> (Option<String>, Option<String>) {
    let mut text = text.trim_start_matches(BOM).to_owned();
    while let Some((before, rest)) = text.split_once("<!--")
        && let Some((_, after)) = rest.split_once("-->")
    {
        text = [before, after].concat();
    }
    let is_filler = |line: &str| !line.contains(char::is_alphanumeric);
    let is_label = |line: &str| LABELS.contains(&label(bare_title(line)).as_str());
    // A line such as "Here is the pull request:" only introduces the text, as does a sentence above its heading.
    let mut worded = lines(&text).filter(|(_, line)| !is_filler(line));
    let (lead_in, has_heading) =
        (worded.next(), worded.next().is_some_and(|(_, line)| line.starts_with("# ")));
    let ends: &[char] = if has_heading { &[':', '.', '!'] } else { &[':'] };
    let lead_in = lead_in.filter(|(_, line)| line.trim_end().ends_with(ends) && !is_label(line));
    let start = lead_in.map_or(0, |(offset, line)| offset + line.len());
    let mut lines: Vec<&str> = lines(unfenced(text[start..].trim())).map(|(_, line)| line).collect();

    // Under a label comes the summary, unless a line says that it is the title.
    let first = lines.iter().position(|line| !is_filler(bare_title(line)));
    let at = match first {
        Some(first) if is_label(lines[first]) => {
            let named = lines.iter().position(|line| titled(line).is_some());
            named.and_then(|named| (named..lines.len()).find(|at| !is_filler(bare_title(lines[*at]))))
        }
        first => first,
    };
    let at = at.filter(|at| lines[*at].chars().count() <= MAX_TITLE_CHARS);
    let title = at.map(|at| bare_title(lines.remove(at)).to_owned());
    lines.retain(|line| titled(line) != Some(""));
    let is_blank = |line: &str| line.chars().all(|c| c.is_whitespace() || "-=".contains(c));
    let summary: Vec<&str> = lines.into_iter().skip_while(|line| is_blank(line) || is_label(line)).collect();
    (title, Some(summary.join("\n").trim().to_owned()).filter(|summary| !summary.is_empty()))
}

/// `line` without the marks of a heading, bold type or a `Title:` label, since a forge shows a title as typed.
fn bare_title(line: &str) -> &str {
    let line = titled(line).unwrap_or(without_heading(line));
    line.strip_prefix("**").and_then(|it| it.strip_suffix("**")).unwrap_or(line)
}

fn without_heading(line: &str) -> &str {
    let line = line.trim();
    line.trim_start_matches('#').strip_prefix(char::is_whitespace).unwrap_or(line).trim_start()
}

/// `summary`, for `**PR Summary:**`.
fn label(text: &str) -> String {
    let text = text.trim_matches(['*', ':']).to_lowercase();
    let prefixes = ["pr ", "mr ", "pull request ", "merge request ", "commit "];
    prefixes.iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(&text).to_owned()
}

/// What follows a `Title` label, if `line` has one.
fn titled(line: &str) -> Option<&str> {
    let line = without_heading(line);
    let (name, rest) = line.split_once(':').unwrap_or((line, ""));
    (label(name) == "title").then(|| {
        rest.strip_prefix("**").filter(|it| it.is_empty() || it.starts_with(' ')).unwrap_or(rest).trim()
    })
}

/// A summary that only another clone has was checked there.
pub fn check_limits(words: &Words, limits: &DescriptionLimits) -> Vec<Problem> {
    let (title, summary) = (&words.title, words.full_summary());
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
            "<!-- For the\nreviewer -->\nfix: keep `a`\n\n- One\n- Two",
            "Here is the pull request:\n\n```\nfix: keep `a`\n\n- One\n- Two\n```",
            "# Pull request\n\n**Title:** fix: keep `a`\n\n## Summary\n- One\n- Two",
            "fix: keep `a`\n\n## Summary\n\n- One\n- Two",
            "Sure! I have finished.\n\n# fix: keep `a`\n\n- One\n- Two",
            "## PR Title\n\nfix: keep `a`\n\n## PR Description\n- One\n- Two",
            "```markdown\nfix: keep `a`\n\n- One\n- Two\n```\n",
        ] {
            assert_eq!(parse(text), (Some("fix: keep `a`".into()), Some("- One\n- Two".into())), "{text:?}");
        }
        assert_eq!(parse("#12 is fixed\n\nSo.").0.unwrap(), "#12 is fixed");
        assert_eq!(parse("## Summary\n\nIt keeps them."), (None, Some("It keeps them.".into())));
        assert_eq!(parse("# Title\nOnly that"), (Some("Only that".into()), None));
        assert_eq!(parse(""), (None, None));
    }
}
