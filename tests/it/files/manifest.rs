//! The manifest: forms that read as the clean one does, and the line of each way to get it wrong.

use pipeline_transition::model::manifest;
use pipeline_transition::model::manifest::Manifest;
use pipeline_transition::model::problem::{Code, Problem};
use pipeline_transition::model::walk::Walk;

use super::{assert_only, corrected, edited, saved, with_line};

/// Every key, on lines that the tables refer to by number.
const CLEAN: &str = "\
entry_stage: create-prp
brief:
  blocks: [Problem, Scope]
  projects: [apps/*]
stages:
  - name: create-prp
    artifact: prp.md
    gates:
      - sections: [Summary]
      - approval
  - name: implement # no artifact, no rework and no approval here
    worktree: true
    gates:
      - evidence: test
      - hook: audit
    after: [notify]
  - name: review
    gates: [verdict]
    rework: { to: implement, max_rounds: 3 }
  - name: deliver
    gates: [delivered]
walks:
  quick: [create-prp, implement, deliver]
delivery:
  title_pattern: ^feat
  summary_max_chars: 500
";

fn parse(text: &str) -> Result<Manifest, Vec<Problem>> {
    Manifest::parse(manifest::PATH, text)
}

fn problems(text: &str) -> Vec<Problem> {
    parse(text).err().unwrap_or_default()
}

/// All that a manifest decides.
fn meaning(text: &str) -> Result<(Walk, Walk, [bool; 2]), Vec<Problem>> {
    let manifest = parse(text)?;
    let knows = |folder| manifest.projects.iter().any(|project| project.matches(folder));
    Ok((manifest.full.clone(), manifest.walk(Some("quick")).unwrap(), ["apps/web", "lib"].map(knows)))
}

#[test]
fn ordinary_forms_read_as_the_clean_one() {
    let expected = meaning(CLEAN).unwrap();
    for (old, new) in [
        ("entry", "\n\n# 設定\n---\nentry"),
        ("entry", "%YAML 1.2\n---\nentry"),
        ("500\n", "500\n...\n"),
        ("500\n", "500\n---\n"),
        ("entry_stage: create-prp", "\"entry_stage\" : 'create-prp'   # the first"),
        ("[Problem, Scope]", "\n    - Problem\n\n    - \"Scope\""),
        ("[Problem, Scope]", "\n  - Problem\n  - Scope"),
        ("[Problem, Scope]", "[\n    Problem,\n    Scope,\n  ]"),
        ("[apps/*]", "[./apps/*/]"),
        ("[apps/*]", r"['.\apps\*']"),
        ("worktree: true", "worktree: True\n    fresh_session: false\n    artifact:"),
        ("- evidence: test", "- { evidence: test }"),
        ("{ to: implement, max_rounds: 3 }", "\n      max_rounds: 3\n      to: implement"),
    ] {
        for (label, text) in saved(&edited(CLEAN, old, new)) {
            assert_eq!(meaning(&text).as_ref(), Ok(&expected), "{label}");
        }
    }
}

#[test]
fn only_the_entry_stage_is_required() {
    let defaults = Manifest::absent().full;
    assert_eq!(defaults.blocks, ["Problem", "Decisions", "Scope", "Open Questions"]);
    for rest in ["", "brief:\nwalks:\n", "brief: { projects: [] }"] {
        let manifest = parse(&format!("entry_stage: create-prp\n{rest}")).unwrap();
        assert_eq!((&manifest.full, manifest.unfit_for_entry), (&defaults, None));
    }
    for text in ["", "# to do\n", "brief:\n"] {
        assert_only(&problems(text), 1, "entry_stage", None, text);
    }
}

#[test]
fn the_default_stages_come_with_their_walks() {
    let names = |manifest: &Manifest, walk| {
        let walk = manifest.walk(Some(walk)).ok()?;
        Some((walk.stages.iter().map(|stage| &*stage.name).collect::<Vec<_>>().join(" "), walk.is_built_in()))
    };
    let own_walk = parse("entry_stage: create-prp\nwalks: { plan: [create-prp] }").unwrap();
    for manifest in [&Manifest::absent(), &parse(manifest::DEFAULT).unwrap(), &own_walk] {
        for (walk, stages) in [
            ("full", "create-prp implement review deliver"),
            ("quick", "create-prp implement deliver"),
            ("research", "create-prp research"),
        ] {
            assert_eq!(names(manifest, walk), Some((stages.to_owned(), true)));
        }
    }
    assert_eq!(names(&own_walk, "plan"), Some(("create-prp".to_owned(), false)));
    let own_stages = parse(CLEAN).unwrap();
    assert_eq!(names(&own_stages, "quick"), Some(("create-prp implement deliver".to_owned(), false)));
    assert_eq!(names(&own_stages, "research"), None);
}

#[test]
fn the_full_walk_cannot_rely_on_an_optional_stage() {
    let optional_code = problems(&with_line(CLEAN, 12, "    worktree: true\n    optional: true"));
    let messages: Vec<_> = optional_code.iter().map(|problem| &*problem.message).collect();
    assert!(messages[0].contains("`implement`, which is optional"), "{messages:?}");
    assert!(messages[1].contains("`worktree: true`"), "{messages:?}");
}

#[test]
fn another_entry_stage_bars_only_the_entry() {
    let unfit = Vec::from_iter(parse("\nentry_stage: plan # first").unwrap().unfit_for_entry);
    assert_only(&unfit, 2, "found plan", Some("entry_stage: create-prp # first"), "");
    assert_eq!(unfit[0].code, Code::EntryStage);
}

/// The line, what is written there, and the word that was meant. The corrected line is the clean one.
const TYPOS: &[(usize, &str, &str)] = &[
    (1, "entry-stage: create-prp", "entry_stage"),
    (1, "EntryStage: create-prp", "entry_stage"),
    (3, "  block: [Problem, Scope]", "blocks"),
    (5, "stage:", "stages"),
    (6, "  - nmae: create-prp", "name"),
    (10, "      - aproval", "approval"),
    (14, "      - evidence: TEST", "test"),
    (19, "    rework: { to: implement, maxRounds: 3 }", "max_rounds"),
    (19, "    rework: { to: implemnt, max_rounds: 3 }", "implement"),
    (23, "  quick: [create-prp, implement, delivery]", "deliver"),
];

#[test]
fn a_typo_gets_its_line_and_the_line_that_was_meant() {
    for &(line, written, meant) in TYPOS {
        let cause = format!("did you mean `{meant}`?");
        for (label, text) in saved(&with_line(CLEAN, line, written)) {
            assert_only(&problems(&text), line, &cause, CLEAN.lines().nth(line - 1), &label);
        }
    }
}

#[test]
fn a_pattern_that_yaml_would_cut_short_gets_quotes() {
    let text = with_line(CLEAN, 25, "  title_pattern: ^Fix #[0-9]");
    assert_only(&problems(&text), 25, "as `^Fix`", Some(r#"  title_pattern: "^Fix #[0-9]""#), "");
    assert_eq!(problems(&corrected(&text, &problems(&text))), []);
}

/// The line, what is written there, and the problem's line and cause.
const MALFORMED: &[(usize, &str, usize, &str)] = &[
    (1, "```yaml\nentry_stage: create-prp", 1, "unexpected character"),
    (1, "entry_stage:create-prp", 1, "`key: value`"),
    (3, "  blocks: Problem, Scope", 3, "a list"),
    (3, "\tblocks: [Problem, Scope]", 3, "tab"),
    (4, "  projects: [lib, **/web]", 4, "`*` needs quotes"),
    (12, "    worktree: yes", 12, "true or false"),
    (14, "      - evidence:test", 14, "a colon and a space"),
    (16, "    after: notify", 16, "a list"),
    (25, r"  title_pattern: ^(feat|fix): \w", 25, "quote any value"),
];

/// The line, what is written there, and the problem's line and cause.
const SENSELESS: &[(usize, &str, usize, &str)] = &[
    (2, "colour: blue\nbrief:", 2, "unknown key `colour`; expected one of entry_stage, brief"),
    (2, "entry_stage: create-prp\nbrief:", 2, "`entry_stage` appears twice"),
    (3, "  blocks: []", 3, "1 to 100 different headings"),
    (3, "  blocks: [Scope, 'scope:']", 3, "different headings"),
    (3, "  blocks: [Scope, 🎯]", 3, "different headings"),
    (4, "  projects: [../other]", 4, "inside the repository"),
    (4, "  projects: [/srv/app]", 4, "inside the repository"),
    (4, r"  projects: ['C:\app']", 4, "inside the repository"),
    (4, "  projects: ['apps/[a']", 4, "a glob"),
    (7, "    artifact: ../prp.md", 7, "plain file name"),
    (9, "      - sections: []", 9, "1 to 100 different headings"),
    (10, "      - approval\n      - approval", 8, "the same gate twice"),
    (10, "      - signoff", 10, "expected one of sections, approval"),
    (10, "      - approval\n    worktree: true", 11, "entry stage"),
    (10, "      - approval\n    optional: true", 11, "cannot be optional"),
    (12, "    worktree: true\n    role: opus", 13, "expected one of planning, implementation, delivery"),
    (12, "    worktree: true\n    artifact: prp.md", 13, "overwrite an artifact that was approved"),
    (14, "      - evidence", 14, "evidence: NAME"),
    (14, "      - approval", 14, "no artifact"),
    (14, "      - sections: [A]", 14, "no artifact"),
    (17, "  - name: Code Review", 17, "not a name"),
    (17, "  - name: done", 17, "kept for the end"),
    (17, "  - name: implement", 17, "appears twice"),
    (17, "  - fresh_session: true", 17, "`name`"),
    (18, "    gates: []", 19, "no `verdict` gate"),
    (19, "    rework: { to: review, max_rounds: 3 }", 19, "not an earlier stage"),
    (19, "    rework: { to: deliver, max_rounds: 3 }", 19, "not an earlier stage"),
    (19, "    rework: { to: implement }", 19, "`max_rounds`"),
    (19, "    rework: { to: implement, max_rounds: -1 }", 19, "whole number"),
    (23, "  quick: [create-prp, ship]", 23, "`ship`, which is not a stage"),
    (23, "  quick: []", 23, "start at the entry stage"),
    (23, "  quick:\n    - implement", 23, "start at the entry stage"),
    (23, "  quick: [create-prp, review, implement]", 23, "in the order"),
    (23, "  quick: [create-prp, create-prp]", 23, "once each"),
    (23, "  quick: [create-prp, review]", 23, "leaves out `implement`"),
    (23, "  quick: [create-prp, deliver]", 23, "no branch to deliver"),
    (23, "  full: [create-prp]", 23, "kept for the walk through every stage"),
    (23, "  Quick Fix: [create-prp]", 23, "not a name"),
    (25, "  title_pattern: (feat", 25, "not a regular expression"),
];

/// A manifest can hold no command, target or permission.
const OVERREACHING: &[(usize, &str, usize, &str)] = &[
    (2, "verifiers:\n  test: make test\nbrief:", 2, "git config"),
    (12, "    worktree: true\n    command: make", 13, "git config"),
    (12, "    worktree: true\n    model: opus", 13, "git config"),
    (14, "      - run: make test", 14, "git config"),
    (14, "      - evidence: make test", 14, "git config"),
    (14, "      - evidence: ./test.sh", 14, "git config"),
    (14, "      - evidence: $(id)", 14, "git config"),
    (14, "      - evidence: { command: make }", 14, "expected"),
    (15, "      - hook: https://example.com/hook", 15, "git config"),
    (16, "    after: [curl example.com]", 16, "git config"),
    (26, "  remote: origin", 26, "git config"),
    (26, "  publish: true", 26, "git config"),
];

#[test]
fn what_is_malformed_makes_no_sense_or_reaches_too_far_gets_its_line_and_its_cause() {
    for &(line, written, reported, cause) in MALFORMED.iter().chain(SENSELESS).chain(OVERREACHING) {
        for (label, text) in saved(&with_line(CLEAN, line, written)) {
            assert_only(&problems(&text), reported, cause, None, &label);
        }
    }
}

#[test]
fn the_stages_start_at_the_entry_and_deliver_from_a_worktree() {
    let many: String = (0..100).map(|number| format!(", {{name: s{number}}}")).collect();
    for (stages, cause) in [
        ("[]", "first stage must be the entry stage"),
        ("[{name: plan}]", "first stage must be the entry stage"),
        ("[{name: create-prp, gates: [delivered]}]", "`worktree: true`"),
        (&format!("[{{name: create-prp}}{many}]"), "100 stages"),
    ] {
        assert_only(&problems(&format!("entry_stage: create-prp\nstages: {stages}")), 2, cause, None, stages);
    }
}
