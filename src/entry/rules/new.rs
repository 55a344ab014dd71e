//! The brief that `new` writes from a person's words, and the plan that those words stand for.

use jiff::civil::Date;
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::PROGRAM;
use crate::model::brief::{Brief, BriefPath, GRILLS};
use crate::model::campaign::Bead;
use crate::model::digest::Digest;
use crate::model::problem::{Code, Next, Problem};
use crate::model::session::SessionId;
use crate::model::walk::{Stage, Walk};
use crate::text::markdown::{Outline, Section};
use crate::text::{BOM, is_disruptive, limits, lines, one_line, shorten, yaml};

const MAX_TITLE_BYTES: usize = 120;
const MAX_SLUG_BYTES: usize = 48;

/// What a person wants done.
pub struct Idea {
    title: String,
    words: String,
    /// The same for a retry, and for nothing else.
    identity: Digest,
}

impl Idea {
    pub fn typed(text: &str) -> Self {
        let words = lines(text).map(|(_, line)| line).collect::<Vec<_>>().join("\n");
        let title = words.lines().map(as_title).find(|title| title.contains(char::is_alphanumeric));
        Self { title: title.unwrap_or_else(|| "Untitled".to_owned()), identity: Digest::of(&words), words }
    }

    pub fn of_bead(bead: &Bead) -> Self {
        let words = format!("{}\n\n{}", bead.title, bead.description);
        Self { identity: Digest::of(bead.id.as_str()), ..Self::typed(words.trim()) }
    }

    /// No session has seen an interview, so this stands in for one.
    pub fn producer(&self) -> SessionId {
        SessionId::generated(format!("new-{}", self.identity.short()))
    }

    /// The draft, under the `copy`th of its names.
    pub fn brief(&self, copy: usize, blocks: &[String], date: Date) -> Result<Brief, Problem> {
        let text = format!(
            "---\nfeature: {}\ndate: {date}\nstatus: draft\nsource: {PROGRAM} new\n---\n\n{}",
            yaml::quoted(&self.title),
            sections(blocks, &as_one_section(&self.words), "Not stated.")
        );
        let invalid = |cause: String| {
            let fix = Next::advice("Say it in plain words, and point at a file for the rest");
            Problem::new(Code::TextInvalid, format!("these words cannot be a brief: {cause}"), fix)
        };
        if let Some((_, excess)) = limits::excess(&text) {
            return Err(invalid(excess));
        }
        let path =
            BriefPath::new(&self.path(copy)).ok_or_else(|| invalid("they give no file name".into()))?;
        let brief = Brief::parse(path, text);
        if !brief.blocks(blocks).iter().all(Section::is_filled) {
            return Err(invalid("none of them can be seen".to_owned()));
        }
        Ok(brief)
    }

    fn path(&self, copy: usize) -> String {
        let slug = one_line(&self.title.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " "));
        let slug = slug[..slug.floor_char_boundary(MAX_SLUG_BYTES)].trim_end().replace(' ', "-");
        let suffix = if copy > 1 { format!("-{copy}") } else { String::new() };
        format!("{GRILLS}/{slug}-{}{suffix}.md", &self.identity.short()[..6])
    }
}

/// The artifact of the entry `stage`, for a brief that `new` wrote.
pub fn plan(brief: &Brief, walk: &Walk, stage: &Stage) -> String {
    let blocks = brief.blocks(&walk.blocks);
    let words = blocks.first().map_or(brief.body().trim_matches('\n'), |first| first.text(&brief.text));
    sections(&stage.sections(), words, "Not planned: work it out from the words above.")
}

fn as_title(line: &str) -> String {
    let line = anstream::adapter::strip_str(line).to_string();
    // YAML refuses the last two, even in quotes.
    let line =
        one_line(&line.replace(|c| is_disruptive(c) || matches!(c, BOM | '\u{fffe}' | '\u{ffff}'), " "));
    shorten(line.trim_start_matches('#').strip_prefix(' ').unwrap_or(&line), MAX_TITLE_BYTES)
}

/// A document with `first` in the first of its sections, and `filler` in the others.
fn sections(names: &[String], first: &str, filler: &str) -> String {
    let Some((name, others)) = names.split_first() else { return format!("{first}\n") };
    let others: String = others.iter().map(|name| format!("\n## {name}\n\n{filler}\n")).collect();
    format!("## {name}\n\n{first}\n{others}")
}

/// The words as they are or, if they would add to a document's structure or break it, in a code fence.
fn as_one_section(words: &str) -> String {
    let is_structure =
        |event: &Event<'_>| matches!(event, Event::Start(Tag::Heading { .. }) | Event::TaskListMarker(_));
    let names = ["First", "Second"].map(String::from);
    let trial = sections(&names, words, "More.");
    let reads_back = || {
        Outline::of(&trial, 0).sections(&trial, &names).iter().map(|it| it.text(&trial)).eq([words, "More."])
    };
    let adds_nothing =
        || Parser::new_ext(&trial, Options::ENABLE_TASKLISTS).filter(is_structure).count() == names.len();
    if limits::excess(words).is_none() && adds_nothing() && reads_back() {
        return words.to_owned();
    }
    let longest_run = words.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{words}\n{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::manifest::Manifest;
    use crate::rules::briefs;
    use crate::text::markdown::task_marks;

    fn brief_of(words: &str) -> Result<Brief, Problem> {
        Idea::typed(words).brief(1, &Manifest::absent().full.blocks, Date::constant(2027, 1, 2))
    }

    #[test]
    fn any_words_give_a_valid_brief_and_plan_that_hold_them() {
        let pieces = [
            "\n",
            "\n\n",
            " ",
            "\t",
            "    ",
            "---",
            "===",
            "```",
            "~~~",
            "````",
            "<!--",
            "-->",
            "<pre>",
            "<div>",
            "## Scope",
            "### Tasks",
            "Tasks",
            "# ",
            "- [ ] ",
            "- [x] ",
            "> ",
            "[a]: b",
            "status: approved",
            "bead: a-1",
            "a: b #c",
            "\"",
            "'",
            "\\",
            "@",
            "*",
            "{",
            "$(id)",
            "\0",
            "\u{1b}[2J",
            "\u{85}",
            "\u{a0}",
            "\u{200b}",
            "\u{202e}",
            "\u{2028}",
            "\u{feff}",
            "\u{ffff}",
            "保存",
            "İ",
            "🎯",
            "fix it",
            "../",
            "README",
        ];
        let (manifest, mut dice) = (Manifest::absent(), fastrand::Rng::with_seed(1));
        let (walk, stage) = (&manifest.full, &manifest.full.stages[0]);
        for _ in 0..3000 {
            let words: String = (0..dice.usize(1..12)).map(|_| dice.choice(pieces).unwrap()).collect();
            let words = words.trim_end().trim_start_matches('\n');
            if words.chars().all(|c| c.is_whitespace() || matches!(c, '\u{200b}' | BOM)) {
                assert_eq!(brief_of(words).unwrap_err().code, Code::TextInvalid, "{words:?}");
                continue;
            }
            let brief = brief_of(words).unwrap();
            assert_eq!(briefs::lint(&brief, Some(&manifest)), [], "{words:?}");
            let plan = plan(&brief, walk, stage);
            assert!(brief.body().contains(words) && plan.contains(words), "{words:?}");
            let sections = Outline::of(&plan, 0).sections(&plan, &stage.sections());
            assert!(sections.iter().all(|it| it.is_filled()) && task_marks(&plan).is_empty(), "{words:?}");
        }
    }

    #[test]
    fn the_first_line_with_a_word_is_the_title() {
        for (words, title, slug) in [
            ("Fix #12: no unit", "Fix #12: no unit", "fix-12-no-unit"),
            ("## Crash\r\n\r\nOn start.", "Crash", "crash"),
            ("\x1b[32m#\u{a0}Crash\x1b[0m", "Crash", "crash"),
            ("#12 is back", "#12 is back", "12-is-back"),
            ("---\n保存 検索", "保存 検索", "保存-検索"),
            ("???", "Untitled", "untitled"),
        ] {
            let brief = brief_of(words).unwrap();
            assert_eq!(brief.feature(), Some(title));
            assert_eq!(brief.path.as_str().rsplit_once('-').unwrap().0, format!("{GRILLS}/{slug}"));
        }
    }

    #[test]
    fn words_that_no_reader_of_briefs_would_take_are_refused() {
        assert_eq!(brief_of(&">".repeat(500)).unwrap_err().code, Code::TextInvalid);
    }
}
