//! Where a run's lines go. A terminal also gets one live line for each campaign, below them.

use std::collections::BTreeMap;
use std::io;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anstyle::Style;
use camino::Utf8Path;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressState, ProgressStyle};
use tracing::Level;
use unicode_width::UnicodeWidthStr;

use super::report::{RunOutcome, RunStatus};
use super::text;
use super::text::{reason, verdict};
use crate::model::attempt::{End, Ending, Start, Total};
use crate::model::id::BeadId;
use crate::model::problem::Problem;
use crate::model::request::RunOptions;
use crate::sys::{locked, log};
use crate::text::terminal::{CAUTION, FAINT, STRONG, Terminal, pad};
use crate::text::time::duration;
use crate::text::{one_line, shorten};
use crate::workspace::{Page, Repo, secrets};

/// The live lines count whole seconds.
const REDRAW: Duration = Duration::from_millis(500);
/// A watch may run for weeks, and keeps no more than this for its summary.
const MAX_WARNINGS: usize = 100;
const MAX_REFUSAL_BYTES: usize = 300;

/// Below this width, the agent and model are left out to make room for the activity.
const WIDE: usize = 90;

type LiveLines = Arc<Mutex<BTreeMap<BeadId, LiveLine>>>;

pub struct Screen<'a> {
    pub page: Page<'a>,
    repo: &'a Repo,
    live: ProgressBar,
    rows: LiveLines,
    warnings: Mutex<Vec<Problem>>,
    uses_stderr: bool,
    is_watch: bool,
    /// Whether the last line printed is the one that says so.
    is_idle: AtomicBool,
}

#[derive(Default)]
struct LiveLine {
    stage: String,
    total: Total,
    /// The agent at work, and when it began.
    attempt: Option<(String, Instant)>,
    activity: String,
    /// Set while the campaign is idle.
    style: Option<Style>,
}

impl<'a> Screen<'a> {
    /// With `is_json`, every line goes to stderr.
    pub fn open(page: Page<'a>, repo: &'a Repo, options: &RunOptions, is_json: bool) -> Self {
        let page = if is_json { Page { terminal: Terminal::default(), ..page } } else { page };
        let rows = LiveLines::default();
        let is_live = page.terminal.width.is_some() && !options.interactive && !is_verbose();
        let live = if is_live { live_table(Arc::clone(&rows), page.terminal) } else { ProgressBar::hidden() };
        Self {
            page,
            repo,
            live,
            rows,
            warnings: Mutex::default(),
            uses_stderr: is_json,
            is_watch: options.watch,
            is_idle: false.into(),
        }
    }

    /// The runner is at work on the campaign.
    pub fn at(&self, campaign: &BeadId, stage: &str, total: Total) {
        let row = LiveLine { stage: stage.to_owned(), total, ..LiveLine::default() };
        locked(&self.rows).insert(campaign.clone(), row);
    }

    /// What the runner, or its agent, is doing this moment. Only the live line shows it.
    pub fn doing(&self, campaign: &BeadId, activity: &str) {
        self.update(campaign, |row| row.activity = activity.to_owned());
    }

    pub fn say(&self, campaign: &BeadId, what: &str) {
        self.event(campaign, Style::new(), what);
    }

    pub fn started(&self, campaign: &BeadId, start: &Start) {
        self.update(campaign, |row| row.attempt = Some((start.label(), Instant::now())));
        self.doing(campaign, "starting");
    }

    pub fn ended(&self, campaign: &BeadId, end: &End, error: &str, transcript: &Utf8Path) {
        self.update(campaign, |row| (row.attempt, row.total) = (None, row.total + Total::from(end)));
        let time = duration(end.seconds.unwrap_or(0));
        let cost = end.usage.cost_usd.map(|dollars| format!(", ${dollars:.2}")).unwrap_or_default();
        let said = format!("the agent {} ({time}{cost})", end.ending.describe(error));
        match end.ending {
            Ending::Finished | Ending::Asked | Ending::Superseded => self.say(campaign, &said),
            _ => self.event(campaign, CAUTION, &format!("{said}; see {transcript}")),
        }
    }

    pub fn refused(&self, campaign: &BeadId, problems: &[Problem]) {
        for Problem { code, message, .. } in problems {
            let message = shorten(&one_line(message), MAX_REFUSAL_BYTES);
            self.event(campaign, CAUTION, &format!("refused [{code}]: {message}"));
        }
    }

    /// For a dry run.
    pub fn would_start(&self, campaign: &BeadId, stage: &str, command: &str) {
        let head = self.page.terminal.paint(STRONG, &format!("{campaign} {stage}:"));
        self.print(&format!("{head} {}\n", self.page.plain(command)), self.uses_stderr);
    }

    /// The runner can do no more for the campaign now. `is_news` is false if this was reported before.
    pub fn rests(&self, status: &RunStatus, is_news: bool) {
        let (campaign, (style, verdict)) = (&status.campaign, verdict(status));
        if status.outcome == RunOutcome::Done && !status.needs_person() {
            locked(&self.rows).remove(campaign);
        } else {
            let why = reason(status, |file| file.file_name().unwrap_or_default().to_owned());
            let why = why.map(|why| format!(": {}", one_line(&why))).unwrap_or_default();
            let row = LiveLine {
                stage: status.stage.clone().unwrap_or_default(),
                total: status.usage,
                attempt: None,
                activity: secrets::mask(self.repo, &format!("{verdict}{why}")),
                style: Some(style),
            };
            locked(&self.rows).insert(campaign.clone(), row);
        }
        if is_news {
            let why = reason(status, |file| self.page.path(file))
                .map(|why| format!(": {}", shorten(&one_line(&why), 2 * MAX_REFUSAL_BYTES)));
            let line =
                text::event(self.page, campaign, style, &format!("{verdict}{}", why.unwrap_or_default()));
            // Without `--watch`, the person's commands wait for the summary.
            let next = if self.is_watch { text::to_do(self.page, status) } else { String::new() };
            self.print(&(line + &next), self.uses_stderr);
        }
    }

    pub fn warn_about(&self, campaign: &BeadId, warning: &Problem) {
        self.warn(&warning.clone().about(campaign));
    }

    /// Each warning is shown once.
    pub fn warn(&self, warning: &Problem) {
        let mut warnings = locked(&self.warnings);
        if !warnings.contains(warning) {
            if warnings.len() < MAX_WARNINGS {
                warnings.push(warning.clone());
            }
            self.print(&self.page.warnings(std::slice::from_ref(warning)), true);
        }
    }

    /// A line about the whole run.
    pub fn note(&self, line: &str) {
        self.print(&(self.page.terminal.paint(FAINT, line) + "\n"), true);
    }

    pub fn warnings(&self) -> Vec<Problem> {
        locked(&self.warnings).clone()
    }

    /// A watch has nothing left to do until something changes.
    pub fn idle(&self) {
        if self.is_idle.load(Ordering::Relaxed) {
            return;
        }
        let line = format!("{} Watching for changes. Ctrl-C stops.", text::clock());
        self.print(&(self.page.terminal.paint(FAINT, &line) + "\n"), self.uses_stderr);
        self.is_idle.store(true, Ordering::Relaxed);
    }

    /// Does `work`, and shows what it waits for in the campaign's live line.
    pub fn showing_waits<T>(&self, campaign: &BeadId, work: impl FnOnce() -> T) -> T {
        if is_verbose() {
            return work();
        }
        let activity = Activity(Arc::clone(&self.rows), campaign.clone());
        tracing::subscriber::with_default(log::lines(Level::INFO, Mutex::new(activity)), work)
    }

    /// A reader that has gone away must not end a night's work, so a failure to print is ignored.
    fn print(&self, text: &str, to_stderr: bool) {
        self.is_idle.store(false, Ordering::Relaxed);
        let text = secrets::mask(self.repo, text);
        let out: &mut dyn Write = if to_stderr { &mut io::stderr() } else { &mut io::stdout() };
        self.live.suspend(|| out.write_all(text.as_bytes()).ok());
    }

    fn event(&self, campaign: &BeadId, style: Style, what: &str) {
        self.print(&text::event(self.page, campaign, style, what), self.uses_stderr);
    }

    fn update(&self, campaign: &BeadId, change: impl FnOnce(&mut LiveLine)) {
        change(locked(&self.rows).entry(campaign.clone()).or_default());
    }
}

fn is_verbose() -> bool {
    tracing::enabled!(Level::DEBUG)
}

/// Puts each line that is written to it in a campaign's live line.
struct Activity(LiveLines, BeadId);

impl Write for Activity {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if let Some(row) = locked(&self.0).get_mut(&self.1) {
            row.activity = one_line(&String::from_utf8_lossy(line));
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn live_table(rows: LiveLines, terminal: Terminal) -> ProgressBar {
    let draw = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
        // The window may have been resized.
        let size = terminal_size::terminal_size().map(|(width, height)| (width.0.into(), height.0.into()));
        let (width, height) = size.unwrap_or((80, 24));
        out.write_str(table(&locked(&rows), Terminal { width: Some(width), ..terminal }, height).trim_end())
            .ok();
    };
    let Ok(style) = ProgressStyle::with_template("{table}") else { return ProgressBar::hidden() };
    let live = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout())
        .with_style(style.with_key("table", draw))
        .with_finish(ProgressFinish::AndClear);
    live.enable_steady_tick(REDRAW);
    live
}

/// Active campaigns come first, and the table takes at most half of the window.
fn table(rows: &BTreeMap<BeadId, LiveLine>, terminal: Terminal, height: usize) -> String {
    let mut rows: Vec<_> = rows.iter().collect();
    rows.sort_by_key(|(_, row)| row.style.is_some());
    let hidden = rows.split_off(rows.len().min((height / 2).max(1)));
    let is_wide = terminal.width.is_none_or(|width| width >= WIDE);
    let cells: Vec<[String; 5]> = rows
        .iter()
        .map(|(id, row)| {
            let (agent, seconds) =
                row.attempt.as_ref().map_or(("", 0), |(agent, start)| (agent, start.elapsed().as_secs()));
            let agent = if is_wide { agent } else { "" };
            let cost = row.total.cost_label().unwrap_or_default();
            [id.to_string(), row.stage.clone(), agent.to_owned(), duration(row.total.seconds + seconds), cost]
        })
        .collect();
    let widths: [usize; 5] =
        std::array::from_fn(|column| cells.iter().map(|it| it[column].width()).max().unwrap_or(0));

    let lines = rows.iter().zip(&cells).map(|((_, row), cells)| {
        let cell = |column: usize| {
            if widths[column] == 0 { String::new() } else { pad(&cells[column], widths[column] + 2) }
        };
        terminal.line(&[
            (STRONG, &cell(0)),
            (Style::new(), &cell(1)),
            (FAINT, &(cell(2) + &cell(3) + &cell(4))),
            (row.style.unwrap_or_default(), &row.activity),
        ])
    });
    let more = (!hidden.is_empty()).then(|| terminal.line(&[(FAINT, &format!("and {} more", hidden.len()))]));
    let rule = (!rows.is_empty())
        .then(|| terminal.paint(FAINT, &"─".repeat(terminal.width.unwrap_or(0).saturating_sub(1))) + "\n");
    rule.into_iter().chain(lines).chain(more).collect()
}
