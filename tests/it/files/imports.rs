//! Documents in other tools' layouts come in with frontmatter and the line that the refusal offers.

use pipeline_transition::model::manifest;

use super::{clean, edited};
use crate::scenario::{App, BRIEF, MANIFEST, Reply};

const FRONTMATTER: &str =
    "---\nfeature: Export\ndate: 2027-01-02\nstatus: draft\nsource: another tool\n---\n";

const PRD: &str = "\
## Problem Statement\n\nReports cannot leave the app.\n
## Solution\n\nA button.\n
## User Stories\n\n1. As an analyst, I want a file.\n
## Implementation Decisions\n\n- CSV only.\n
## Out of Scope\n\nSchedules.\n
## Further Notes\n";

const SPEC: &str = "\
# Feature Specification: Export\n\n**Status**: Draft\n
## User Scenarios & Testing *(mandatory)*\n\n### User Story 1 - Save a report (Priority: P1)\n\nOne click.\n
### Edge Cases\n\nNo rows.\n
## Requirements *(mandatory)*\n\n### Functional Requirements\n\n- **FR-001**: It MUST quote commas.\n
## Success Criteria *(mandatory)*\n\n### Measurable Outcomes\n\n- **SC-001**: Under a second.\n";

const PRP: &str = "\
# Export\n
## Goal\n\nSave reports.\n
## Why, and for whom: #1\n\nAnalysts.\n
## Implementation Blueprint\n\n```sh\n## not a heading\n```\n
### Phase 2: Tests & Validation\n\nLast.\n
## Notes\n\nOne.\n
## Validation Commands\n\n`make test`\n
## Notes\n\nTwo.\n";

/// The manifest line that a refusal offers, once.
fn offered(reply: &Reply) -> Option<String> {
    let line = |problem: &serde_json::Value| {
        Some(problem["fix"].as_str()?.split_once(": put `")?.1.split_once("]`")?.0.to_owned() + "]")
    };
    let mut lines: Vec<String> = reply.list("problems").iter().filter_map(line).collect();
    assert!(lines.len() <= 1, "{reply}");
    lines.pop()
}

#[test]
fn a_brief_from_another_tool_is_accepted_with_the_offered_line() {
    let app = App::without_tracker();
    for (body, expected) in [
        (PRD, "[Problem Statement, Solution, User Stories, Implementation Decisions, Out of Scope]"),
        (
            SPEC,
            "[User Scenarios & Testing (mandatory), Requirements (mandatory), Success Criteria (mandatory)]",
        ),
        (PRP, r#"[Goal, "Why, and for whom: #1", Implementation Blueprint, Validation Commands]"#),
    ] {
        app.write(MANIFEST, manifest::DEFAULT);
        app.write(BRIEF, [FRONTMATTER, body].concat());
        let line = offered(&app.person().refused("lint", &["block-missing"; 4])).unwrap();
        assert_eq!(line, format!("blocks: {expected}"));
        let default = "blocks: [Problem, Decisions, Scope, Open Questions]";
        app.write(MANIFEST, edited(manifest::DEFAULT, default, &line));
        app.person().ok("lint");
    }
}

#[test]
fn nothing_is_offered_for_a_brief_that_is_only_unfinished_or_malformed() {
    let app = App::without_tracker();
    for text in [
        edited(&clean(), "## Scope", ""),
        edited(&clean(), "## Scope", "## Notes\n\nSome.\n\n**Scope**"),
        format!("{FRONTMATTER}# A title\n\nAnd no sections."),
    ] {
        app.write(BRIEF, text);
        let reply = app.person().run("lint");
        assert_eq!((reply.exit, offered(&reply)), (1, None), "{reply}");
    }
}

#[test]
fn a_plan_from_another_tool_is_accepted_with_the_offered_line_and_a_repin() {
    let app = App::new();
    let campaign = app.at("create-prp");
    app.write(campaign.artifact("prp.md"), PRP);
    let refusal = app.consumer().run(&campaign.advance("create-prp"));
    refusal.says("section-missing", "found none");
    assert!(
        !refusal.list("problems").iter().any(|it| it["message"].to_string().contains("`Validation`")),
        "{refusal}"
    );

    let default = "- sections: [Summary, Changes, Validation, Tasks]";
    app.write(MANIFEST, edited(manifest::DEFAULT, default, &offered(&refusal).unwrap()));
    let mut fixes = refusal.list("problems").iter().filter_map(|it| it["fix"].as_str());
    app.person().follow(fixes.find_map(|fix| fix.strip_suffix("`)")?.rsplit('`').next()).unwrap());
    app.consumer().refused(&campaign.advance("create-prp"), &["approval-required"]);
}
