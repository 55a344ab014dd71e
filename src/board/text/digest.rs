//! `log --since` as text: a line for each campaign, so that a night's work fits on a screen.

use std::ops::Add;

use anstyle::Style;

use super::{heading, wording};
use crate::board::digest::{Digested, Standing};
use crate::text::columns::{Column, Fit, Layout};
use crate::text::terminal::{BAD, CAUTION, FAINT, GOOD, STRONG};
use crate::text::{counted, one_line};
use crate::workspace::Page;

const COLUMNS: [Column; 5] = [
    Column { heading: "", style: STRONG, fit: Fit::Whole },
    Column { heading: "", style: Style::new(), fit: Fit::Title },
    Column { heading: "", style: Style::new(), fit: Fit::Whole },
    Column { heading: "", style: Style::new(), fit: Fit::Whole },
    Column { heading: "", style: FAINT, fit: Fit::Optional },
];

pub fn render(page: Page<'_>, campaigns: &[Digested], since: &str) -> String {
    let cells = |it: &Digested| {
        let cost = it.spent.and_then(|spent| spent.usage.cost_label()).unwrap_or_default();
        let attempts = it.spent.map(|spent| counted(spent.attempts, "attempt")).unwrap_or_default();
        [it.campaign.to_string(), it.title.clone(), it.state.clone(), cost, attempts]
    };
    let layout = Layout::new(page.terminal, COLUMNS, &Vec::from_iter(campaigns.iter().map(cells)));
    let mut sorted = Vec::from_iter(campaigns);
    sorted.sort_by_key(|it| (it.standing, it.campaign.as_str().len()));

    let mut text = String::new();
    for group in sorted.chunk_by(|a, b| a.standing == b.standing) {
        let style = match group[0].standing {
            Standing::Landed => GOOD,
            Standing::Stopped => BAD,
            Standing::NeedsYou => CAUTION,
            Standing::UnderWay | Standing::Done | Standing::Cancelled => STRONG,
        };
        text += &heading(page, style, &group[0].standing.to_string(), group.len());
        for it in group {
            text += &layout.line(&cells(it));
            if let Some(reason) = &it.reason {
                text += &page.terminal.line(&[(FAINT, &format!("    {}", one_line(reason)))]);
            }
        }
    }
    let spent = campaigns.iter().filter_map(|it| it.spent).reduce(Add::add);
    let spent = spent.map(|it| format!(": {}", wording::spent(it.attempts, it.usage))).unwrap_or_default();
    text + &page.paragraphs(&format!("{}{since}{spent}", counted(campaigns.len(), "campaign")), "")
}
