//! The blocks: which headings count, where a block ends, and when it is empty.

use pipeline_transition::model::manifest::Manifest;
use pipeline_transition::model::problem::Problem;
use pipeline_transition::rules::briefs::check_blocks;
use pipeline_transition::text;
use pipeline_transition::text::markdown::Section;

use super::{assert_only, clean, corrected, edited, parse, saved};

const HEADING: &str = "## Scope";
const HEADING_LINE: usize = 16;
const CONTENT: &str = "The search page.";

fn problems(text: &str) -> Vec<Problem> {
    check_blocks(&parse(text), &Manifest::absent().full.blocks)
}

/// The words under each of `names`.
fn contents(text: &str, names: &[&str]) -> Vec<String> {
    let names: Vec<String> = names.iter().map(ToString::to_string).collect();
    let words = |section| match section {
        Section::Filled { body } => text::one_line(&text[body]),
        other => format!("{other:?}"),
    };
    parse(text).blocks(&names).into_iter().map(words).collect()
}

#[test]
fn a_heading_may_be_dressed_in_any_way() {
    for dress in [
        "# NAME",
        "### NAME",
        "###### NAME",
        "   ## NAME",
        "##\tNAME  ",
        "## NAME ##",
        "NAME\n---",
        "NAME\n====",
        "## NAME:",
        "## NAME：",
        "## **NAME**",
        "## **NAME:**",
        "## _NAME_",
        "## `NAME`",
        "## [NAME](#top)",
        "## 1. NAME",
        "## 2.3 NAME",
        "## 1.NAME",
        "## (b) NAME",
        "## IV. NAME",
        "## Part 2: NAME",
        "## ① NAME",
        "## Block 1 — NAME",
        "## 一、NAME",
        "## 🎯 NAME",
        "## NAME ✅",
        "## 1️⃣ NAME",
        "## ℹ️ NAME",
        "## :dart: NAME",
        "## 🎯 **1. NAME**:",
        "## NAME {#id}",
        "## NAME <!-- required -->",
        "## <a id=\"x\"></a>NAME",
        "## \u{200b}NAME\u{a0}",
        "---\n## NAME",
        "<!-- note -->\n## NAME",
    ] {
        for case in [str::to_owned, str::to_uppercase, str::to_lowercase] {
            let names = Manifest::absent().full.blocks;
            let text = names.iter().fold(clean(), |text, name| {
                edited(&text, &format!("## {name}"), &dress.replace("NAME", &case(name)))
            });
            for (label, text) in saved(&text) {
                assert_eq!(problems(&text), [], "{label}");
                assert!(contents(&text, &["Scope"])[0].starts_with(CONTENT), "{label}");
            }
        }
    }
}

#[test]
fn the_manifest_may_name_blocks_in_any_script_and_with_digits() {
    let text =
        clean() + "## 1. Проблема\nа\n## 二、問題\nb\n## 3. 2FA\nc\n## 4. Step by step\nd\n## Q&A\ne\n";
    assert_eq!(
        contents(&text, &["ПРОБЛЕМА", "問題", "2FA", "Step by step", "Q & A"]),
        ["а", "b", "c", "d", "e"]
    );
}

#[test]
fn a_block_runs_to_the_next_heading_of_its_level_or_higher() {
    for (content, expected) in [
        ("a\n### Problem\nb", "a ### Problem b"),
        ("a\n## Notes\nb", "a"),
        ("a\n# Appendix\nb", "a"),
        ("a\n---\nb", "a --- b"),
        ("a\n```\n## Scope\n```", "a ``` ## Scope ```"),
        ("a\n> ## Scope", "a > ## Scope"),
        ("a\n<!--\n## Scope\n-->", "a <!-- ## Scope -->"),
        ("a\r\r## Notes\rb", "a"),
    ] {
        let text = edited(&clean(), CONTENT, content);
        assert_eq!((problems(&text), contents(&text, &["Scope"])), (vec![], vec![expected.to_owned()]));
    }
}

#[test]
fn a_title_may_share_a_blocks_name() {
    let text = edited(&clean(), "## Problem", "# Scope\n\n## Problem");
    assert_eq!(contents(&text, &["Problem", "Scope"]), ["Searches get lost.", CONTENT]);
}

#[test]
fn anything_that_says_something_is_content() {
    for content in [
        "None",
        "N/A",
        "—",
        "- [ ] later",
        "### In\n\nThe page.",
        "```\ncode\n```",
        "    code",
        "> quote",
        "![](plan.png)",
        "<img src=\"plan.png\">",
        "| a |\n|---|",
        "<!-- note --> None",
        "None\n---",
        "なし",
    ] {
        for (label, text) in saved(&edited(&clean(), CONTENT, content)) {
            assert_eq!(problems(&text), [], "{label}");
        }
    }
}

#[test]
fn whitespace_comments_rules_and_bare_subheadings_are_empty() {
    for content in [
        "",
        " \t",
        "\u{a0}",
        "\u{200b}",
        "&nbsp;",
        "<br>",
        "<!-- fill in -->",
        "<!--\n\nfill in\n\n-->",
        "[//]: # (fill in)",
        "---",
        "* * *",
        "### In\n\n### Out",
        "-",
        "### In\n<!-- a -->\n___",
    ] {
        for (label, text) in saved(&edited(&clean(), CONTENT, content)) {
            assert_only(&problems(&text), HEADING_LINE, "`Scope` is empty", None, &label);
        }
    }
}

#[test]
fn a_block_that_appears_twice_is_refused() {
    for (label, text) in saved(&(clean() + "\n## 2. scope:\n\nMore.\n")) {
        assert_only(&problems(&text), 24, "also on line 16", None, &label);
    }
}

#[test]
fn a_hidden_or_contrary_heading_does_not_count_and_is_not_corrected() {
    for written in [
        "```\n## Scope\n```",
        "~~~md\n## Scope\n~~~",
        "    ## Scope",
        "> ## Scope",
        "<!--\n## Scope\n-->",
        "- ## Scope",
        "## Out of scope",
        "## Non-scope",
    ] {
        for (label, text) in saved(&edited(&clean(), HEADING, written)) {
            assert_only(&problems(&text), 22 + written.matches('\n').count(), "found none", None, &label);
        }
    }
}

#[test]
fn a_near_miss_gets_a_corrected_line_that_works() {
    for (written, cause) in [
        ("## Scopes", "found `Scopes`"),
        ("## Scope and limits", "found `Scope and limits`"),
        ("## 3. Project scope", "found `3. Project scope`"),
        ("##Scope", "not a Markdown heading"),
        ("##\u{a0}Scope", "not a Markdown heading"),
        ("**Scope**", "not a Markdown heading"),
        ("Scope:", "not a Markdown heading"),
        ("<h2>Scope</h2>", "not a Markdown heading"),
        ("\\## Scope", "not a Markdown heading"),
    ] {
        for (label, text) in saved(&edited(&clean(), HEADING, written)) {
            let found = problems(&text);
            assert_only(&found, HEADING_LINE, cause, Some(HEADING), &label);
            assert_eq!(problems(&corrected(&text, &found)), [], "{label}");
        }
    }
}

#[test]
fn what_swallows_a_heading_is_named() {
    for (opening, line, cause) in [
        ("```sh", 20, "code fence, which is never closed"),
        ("<!-- later", 20, "comment, which is never closed"),
        ("</details>", 21, "part of the HTML above it"),
    ] {
        for (label, text) in saved(&edited(&clean(), "## Open", &format!("{opening}\n## Open"))) {
            assert_only(&problems(&text), line, cause, None, &label);
        }
    }
}

#[test]
fn a_near_miss_at_the_level_of_the_other_blocks_is_preferred() {
    let text = edited(&clean(), HEADING, "### Phase 2: widen the scope\n\nLater.\n\n## Scope of work");
    assert_only(&problems(&text), HEADING_LINE + 4, "found `Scope of work`", Some(HEADING), "");
}
