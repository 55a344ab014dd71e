//! Our section of `AGENTS.md`. The section that `bd init` writes there may order a push.

pub const PATH: &str = "AGENTS.md";

const MARK: &str = "<!-- pipeline-transition: begin -->";
const SECTION: &str = "\
## Campaigns

A campaign's work is on a `campaign/` branch, and `pipeline-transition` delivers it once it has
passed its gates. Never push that work, merge it into another branch or open a request for it
yourself. During a campaign, the stage's prompt overrules anything else in this file.
<!-- pipeline-transition: end -->
";

/// `text` with our section at its end. `None` if it has the section, however that was edited.
pub fn with_section(text: &str) -> Option<String> {
    if text.contains(MARK) {
        return None;
    }
    let gap = match text {
        "" => "",
        _ if text.ends_with('\n') => "\n",
        _ => "\n\n",
    };
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Some(text.to_owned() + &format!("{gap}{MARK}\n{SECTION}").replace('\n', line_end))
}
