//! `deliver` as text.

use super::report::DeliverReport;
use crate::stages;
use crate::workspace::{Details, Page, Report};

impl Details for DeliverReport {
    fn stdout(report: &Report<Self>, page: Page<'_>) -> String {
        let Self::Shipped(shipped) = &report.details else { return page.closing(report) };
        let mut text =
            shipped.review.as_ref().map(|it| stages::text::review(page, it) + "\n").unwrap_or_default();
        if shipped.is_pending() {
            text += &page.table([
                ("Commit", Some(shipped.commit.as_str())),
                ("Target", Some(&shipped.target)),
                ("Title", shipped.title.as_deref()),
                ("Summary", shipped.summary.as_deref()),
            ]);
        }
        text + &page.closing(report)
    }
}
