//! `discover` as text.

use anstyle::Style;

use super::text::TextRenderer;
use crate::cli::terminal::{FAINT, STRONG};
use crate::rules::similarity::{Candidate, Discovery};

pub fn render(page: TextRenderer<'_>, discovery: &Discovery) -> String {
    let list = |title: &str, candidates: &[Candidate]| {
        let entries = candidates.iter().map(|it| {
            let parent = it.parent.as_ref().map(|parent| format!(", under {parent}")).unwrap_or_default();
            let facts = format!("  ({} {}{parent})", it.status, it.r#type);
            let line = page.terminal.line(&[
                (FAINT, &format!("  {:.2}  ", it.score)),
                (STRONG, &format!("{}  ", it.id)),
                (Style::new(), &it.title),
                (FAINT, &facts),
            ]);
            format!("{line}        {}\n", page.plain(&it.evidence.join("; ")))
        });
        let none = if candidates.is_empty() { "  none\n" } else { "" };
        format!("{}{}{none}\n", page.terminal.line(&[(STRONG, title)]), entries.collect::<String>())
    };
    list(&format!("Possible duplicates of \"{}\"", discovery.feature), &discovery.duplicates)
        + &list("Possible parent epics", &discovery.parents)
}
