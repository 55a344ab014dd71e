//! The frontmatter: forms that read as the clean one does, and forms that are refused with their line.

use pipeline_transition::model::brief::Status;
use pipeline_transition::model::problem::Code;
use pipeline_transition::model::problem::Code::*;

use super::{assert_only, clean, corrected, edited, parse, saved, with_line};

const FEATURE: &str = "feature: Saved searches";
const DATE: &str = "date: 2027-01-02";
const STATUS: &str = "status: draft";
const SOURCE: &str = "source: /grill-me session";
const FIELDS: &str = "feature: Saved searches\ndate: 2027-01-02\nstatus: draft\nsource: /grill-me session";

/// What to replace in the clean brief, and with what.
const ORDINARY: &[(&str, &str)] = &[
    ("---\n", "\n \n\t\n---\n"),
    ("---\n", "---  \n\n"),
    ("\n---\n", "\n\n---\t\n"),
    ("\n---\n", "\n...\n"),
    ("Keep them.", "Keep them.\n\n---\nstatus: draft\n---\n"),
    (FEATURE, "feature: \"Saved searches\""),
    (FEATURE, "feature: 'Saved searches' #1"),
    (FEATURE, "feature:\tSaved  searches  "),
    (FEATURE, "feature: Saved\u{a0}searches"),
    (FEATURE, "feature: Saved searches # working title, see #12"),
    (FEATURE, "feature: Saved\n  searches"),
    (FEATURE, "feature:\n  Saved searches"),
    (FEATURE, "feature: >-\n  Saved\n  searches"),
    (FEATURE, "feature: |\n  Saved searches"),
    (FEATURE, "# status: draft\n## About\nFEATURE: Saved searches"),
    (DATE, "date: '2027-01-02'"),
    (DATE, "date: 2027-01-02T09:30:00Z"),
    (DATE, "date: 2027-01-02 09:30:00.123 +01:00"),
    (DATE, "date: 20270102"),
    (DATE, "date: 2027/1/2"),
    (DATE, "date: January 2, 2027"),
    (DATE, "date: 2 Jan 2027"),
    (DATE, "date: Sat Jan  2 09:30:00 UTC 2027"),
    (DATE, "date: 13.01.2027"),
    (DATE, "date: 2027年1月2日"),
    (STATUS, "Status: Draft"),
    (STATUS, "status: DRAFT"),
    (STATUS, "status : draft"),
    (STATUS, "status: \"draft\""),
    (STATUS, "\"status\": 'draft'"),
    (STATUS, "status: draft # draft or approved"),
    (STATUS, "status: draft\u{a0}"),
    (STATUS, "status:\n  draft"),
    (STATUS, "review:\n  status: draft\nstatus: draft"),
    (STATUS, "題名: 保存した検索 🔍\nstatus: draft"),
    (SOURCE, "source: https://example.com/a#b"),
    (SOURCE, r"source: C:\Users\me\notes.txt"),
    (SOURCE, "source: 12"),
    (SOURCE, "source: no"),
    (SOURCE, "source: x\ntags: [a, b]\nowners:\n- me\n- you\nempty:\n2027: ok\nlimit: .inf\nid: !custom 7"),
    (SOURCE, "source: x\nnotes: |\n  one\n  ---\n  session: two\nsessions_held: 2"),
    (FIELDS, "source: x\nstatus: draft\ndate: 2027-01-02\nfeature: Saved searches"),
    (FIELDS, "  feature: Saved searches\n  date: 2027-01-02\n  status: draft\n  source: x"),
    (FIELDS, r#"{"feature": "Saved searches", "date": "2027-01-02", "status": "draft", "source": "x"}"#),
];

#[test]
fn ordinary_forms_read_as_the_clean_one_and_can_be_approved() {
    for (old, new) in ORDINARY {
        for (label, text) in saved(&edited(&clean(), old, new)) {
            let brief = parse(&text);
            let approved = parse(&brief.text_with(&Status::Approved));
            for (brief, status) in [(&brief, Status::Draft), (&approved, Status::Approved)] {
                assert_eq!(brief.flaws, [], "{label}");
                assert_eq!(
                    (brief.feature(), brief.status()),
                    (Some("Saved searches"), Some(&status)),
                    "{label}"
                );
            }
            assert_eq!(approved.digest(), brief.digest(), "{label}");
        }
    }
}

#[test]
fn a_feature_is_text_in_any_script_whatever_it_looks_like() {
    for name in [
        "保存した検索",
        "Поиск",
        "بحث محفوظ",
        "🔍 Search",
        "C# support",
        "Fix (#12)",
        "a:b",
        "It's",
        "1.10",
        "007",
        "true",
        "1e3",
    ] {
        assert_eq!(parse(&with_line(&clean(), 2, &format!("feature: {name}"))).feature(), Some(name));
    }
}

/// The line of the clean brief, what is written there, the cause, and the corrected line.
const CORRECTABLE: &[(usize, &str, &str, &str)] = &[
    (1, "----", "three hyphens", "---"),
    (1, "—", "three hyphens", "---"),
    (6, "--", "three hyphens", "---"),
    (6, "  ---", "three hyphens", "---"),
    (2, "feature: Auth: v2", "colon", r#"feature: "Auth: v2""#),
    (2, "feature: 認証: v2 # title", "colon", r#"feature: "認証: v2" # title"#),
    (2, "feature: To do:", "colon", r#"feature: "To do:""#),
    (2, "feature: Fix #12 now", "as `Fix`", r#"feature: "Fix #12 now""#),
    (2, "Feature: Fix\t#12 # later", "as `Fix`", r#"Feature: "Fix #12" # later"#),
    (2, "feature: #12", "drops the rest", r##"feature: "#12""##),
    (2, "feature: !important fix", "as `fix`", r#"feature: "!important fix""#),
    (2, "feature: &more things", "as `things`", r#"feature: "&more things""#),
    (2, "feature: @mentions", "needs quotes", r#"feature: "@mentions""#),
    (2, "feature: `bd` sync", "needs quotes", r#"feature: "`bd` sync""#),
    (2, "feature: **Search**", "needs quotes", r#"feature: "**Search**""#),
    (2, "feature: - search", "needs quotes", r#"feature: "- search""#),
    (2, "feature: {placeholder}", "bracket", r#"feature: "{placeholder}""#),
    (2, "feature: {{name}}", "bracket", r#"feature: "{{name}}""#),
    (2, "feature: [WIP] Search", "bracket", r#"feature: "[WIP] Search""#),
    (2, "feature: 'It's here'", "quotes", r#"feature: "It's here""#),
    (2, r#"feature: "Saved" searches"#, "quotes", r#"feature: "\"Saved\" searches""#),
    (2, r#"feature: "a\u0007b""#, "control character", r#"feature: "ab""#),
    (2, "feature:Search", "a space", "feature: Search"),
    (2, "**feature**: Search", "plain key", "feature: Search"),
    (2, "**Feature:** Search", "plain key", "Feature: Search"),
    (2, "featrue: Search", "has `featrue`", "feature: Search"),
    (3, "date: 01/02/2027", "2027-01-02 or 2027-02-01", "date: 2027-01-02"),
    (3, "Date: '1.2.2027' # today", "2027-01-02 or 2027-02-01", "Date: 2027-01-02 # today"),
    (3, "  date: 2027-01-02", "beginning of its line", DATE),
    (3, "\tdate: 2027-01-02", "beginning of its line", DATE),
    (3, "- date: 2027-01-02", "beginning of its line", DATE),
    (4, "status:\u{a0}draft", "a space", STATUS),
    (4, "status：draft", "a colon", STATUS),
    (4, "status = draft", "a colon", STATUS),
    (4, "status: !!str draft", "plain word", STATUS),
    (4, r#"status: "dr\x61ft""#, "plain word", STATUS),
    (5, r#"source: "C:\Users\me""#, "backslash", r#"source: "C:\\Users\\me""#),
    (5, "source: [notes](notes.md)", "bracket", r#"source: "[notes](notes.md)""#),
];

#[test]
fn a_slip_gets_its_line_its_cause_and_a_corrected_line_that_works() {
    for &(line, written, cause, correction) in CORRECTABLE {
        for (label, text) in saved(&with_line(&clean(), line, written)) {
            let flaws = parse(&text).flaws;
            assert_only(&flaws, line, cause, Some(correction), &label);
            let fixed = parse(&corrected(&text, &flaws));
            assert_eq!((&fixed.flaws[..], fixed.status()), (&[][..], Some(&Status::Draft)), "{label}");
        }
    }
}

/// What to replace, with what, and the problem's code, line and cause.
const REFUSED: &[(&str, &str, Code, usize, &str)] = &[
    (
        "---\n",
        "Here is the brief:\n\n---\n",
        FrontmatterMissing,
        1,
        "above the frontmatter, which starts on line 3",
    ),
    ("---\n", "```markdown\n---\n", FrontmatterMissing, 1, "above the frontmatter"),
    ("---\n", "", FrontmatterMissing, 1, "found none"),
    ("\n---\n", "\n", FrontmatterInvalid, 1, "never closed"),
    ("\n---\n", "\n\n## Summary\n\nIn short.\n\n---\n", FrontmatterInvalid, 1, "never closed"),
    (STATUS, "status: draft\nstatus: approved", FrontmatterInvalid, 5, "also on line 4"),
    (STATUS, "status: draft\nStatus: draft", FrontmatterInvalid, 5, "also on line 4"),
    (STATUS, "tags: a\nstatus: draft\n\"tags\": b", FrontmatterInvalid, 6, "also on line 4"),
    (STATUS, "status: draft\nmore:\n  a: 1\n  a: 2", FrontmatterInvalid, 7, "twice"),
    (STATUS, "status: draft\nmore:\n  a: &a [1]\n  b: *a", FrontmatterInvalid, 7, "aliases"),
    (STATUS, "status: draft\nwhat we agreed", FrontmatterInvalid, 5, "invalid YAML"),
    (STATUS, "status: draft\n# \u{1b}[0m", FrontmatterInvalid, 5, "invalid YAML"),
    (STATUS, "status: |\n  draft", FieldInvalid, 4, "plain word"),
    (STATUS, "status:", FieldMissing, 4, "empty"),
    (SOURCE, "source:\n  - a\n  - b", FrontmatterInvalid, 6, "invalid YAML"),
    (SOURCE, "source: null", FieldMissing, 5, "empty"),
    (SOURCE, "owner: me", FieldMissing, 6, "no `source`"),
    (FEATURE, "feature: \" \"", FieldMissing, 2, "empty"),
    (FEATURE, "feature: Fix\n  it #12 now", FieldInvalid, 2, "as `Fix it`"),
    (DATE, "date: 2027-02-30", FieldInvalid, 3, "found 2027-02-30"),
    (DATE, "date: 1/2/27", FieldInvalid, 3, "YYYY-MM-DD"),
    (DATE, "date: today", FieldInvalid, 3, "YYYY-MM-DD"),
];

#[test]
fn what_has_no_one_correction_gets_its_line_and_its_cause() {
    for &(old, new, code, line, cause) in REFUSED {
        for (label, text) in saved(&edited(&clean(), old, new)) {
            let flaws = parse(&text).flaws;
            assert_only(&flaws, line, cause, None, &label);
            assert_eq!(flaws[0].code, code, "{label}");
        }
    }
    assert_only(&parse("").flaws, 1, "found none", None, "empty");
}

#[test]
fn a_key_that_links_back_is_refused_however_it_is_spelled() {
    for key in ["bead", "bead_id", "campaign", "campaign_id", "session", "session_id", "Bead-ID", "sessionId"]
    {
        let flaws = parse(&edited(&clean(), STATUS, &format!("{key}: app-1\n{STATUS}"))).flaws;
        assert_only(&flaws, 4, &format!("`{key}` links the brief back"), None, key);
        assert_eq!(flaws[0].code, Backlink);
    }
}

#[test]
fn every_broken_line_is_reported_in_one_run() {
    let text = edited(
        &clean(),
        FIELDS,
        "feature: A: b\ndate: 01/02/2027\nstatus:draft\nsource: @me\nsee also: a: b",
    );
    let flaws = parse(&text).flaws;
    assert_eq!(
        flaws.iter().map(|flaw| flaw.place.as_ref().unwrap().line).collect::<Vec<_>>(),
        [2, 3, 4, 5, 6]
    );
    assert_eq!(parse(&corrected(&text, &flaws)).flaws, []);
}

#[test]
fn a_flood_of_broken_lines_is_cut_short() {
    for line in ["again: 1\n", "bad: a: b\n", "  date: x\n"] {
        let flaws = parse(&edited(&clean(), STATUS, &(line.repeat(500) + STATUS))).flaws;
        assert_eq!(flaws.len(), 10, "{line}");
    }
}

#[test]
fn a_nested_value_that_needs_quotes_gets_its_corrected_line() {
    let with_nested = |lines: &str| edited(&clean(), "status:", &format!("inputs:\n{lines}\nstatus:"));
    for (nested, line, cause, correction) in [
        ("  - {root}/prd.md", 5, "bracket", r#"  - "{root}/prd.md""#),
        ("- a.md\n- {root}/prd.md # the source", 6, "bracket", r#"- "{root}/prd.md" # the source"#),
        ("  owner: @ana\n  tags: [a, b]", 5, "this character", r#"  owner: "@ana""#),
        ("  - note: see: this", 5, "colon", r#"  - note: "see: this""#),
        ("  notes: |\n    - {as}is\n  path: {root}/a", 7, "bracket", r#"  path: "{root}/a""#),
    ] {
        for (label, text) in saved(&with_nested(nested)) {
            assert_only(&parse(&text).flaws, line, cause, Some(correction), &label);
        }
    }
    let several = with_nested("  - {root}/a.md\n  - b.md\n  - `c.md`");
    assert_eq!(parse(&corrected(&several, &parse(&several).flaws)).flaws, []);
}
