//! `handoff --decision abandon`.

use crate::scenario::{App, BRIEF, draft};

const ABANDON: &str = "handoff --decision abandon --brief working/grills/search.md";

#[test]
fn abandon_archives_the_draft_and_touches_no_bead() {
    let app = App::new();
    let tracker = app.state().tracker;
    let reply = app.person().ok(ABANDON);

    assert_eq!([&reply["brief"], &reply["archived"]], [BRIEF, "working/grills/archive/search.md"]);
    assert_eq!(app.read(reply.text("archived")), draft("Saved searches"));
    assert!(!app.exists(BRIEF));
    assert_eq!(app.state().tracker, tracker);
    assert_eq!(app.person().already_done(ABANDON)["archived"], reply["archived"]);
}

#[test]
fn a_taken_name_gets_a_suffix() {
    let app = App::new();
    app.write("working/grills/archive/search.md", "first");
    app.write("working/grills/archive/search-2.md", "second");
    assert_eq!(app.person().ok(ABANDON)["archived"], "working/grills/archive/search-3.md");
    assert_eq!(app.read("working/grills/archive/search.md"), "first");
    assert_eq!(
        app.person().within("working").already_done(ABANDON)["archived"],
        "working/grills/archive/search-3.md"
    );
}

#[test]
fn a_linked_brief_is_refused_even_if_its_bead_is_closed() {
    let app = App::new();
    let id = app.parked();
    app.producer().refused(ABANDON, &["brief-already-linked"]);
    app.update(&id, &["--status=closed"]);
    let refusal = app.producer().refused(ABANDON, &["brief-already-linked"]);
    app.producer().follow(refusal.fix("brief-already-linked"));
    app.producer().ok(ABANDON);
}

#[test]
fn only_a_valid_draft_in_an_agreed_location_is_archived() {
    let app = App::new();
    app.person().refused("handoff --decision abandon --brief working/grills/nothing.md", &["brief-missing"]);
    app.person()
        .refused("handoff --decision abandon --brief README.md", &["brief-location", "frontmatter-missing"]);
    app.person().refused("handoff --decision abandon --brief ../elsewhere.md", &["path-unsafe"]);

    app.edit(BRIEF, "draft", "approved");
    let refusal = app.person().refused(ABANDON, &["brief-not-draft"]);
    app.person().follow(refusal.fix("brief-not-draft"));
    app.person().ok(ABANDON);
    app.person()
        .refused("handoff --decision abandon --brief working/grills/archive/search.md", &["brief-location"]);
}

#[test]
fn the_archive_may_not_be_a_link() {
    let app = App::new();
    app.run("ln", &["-s", app.scratch.outside().as_str(), "working/grills/archive"]);
    app.person().refused(ABANDON, &["path-unsafe"]);
}

#[test]
fn a_mistyped_path_names_the_brief_that_was_meant() {
    let app = App::new();
    let refusal = app.person().refused("handoff --decision abandon --brief serch.md", &["brief-missing"]);
    assert!(refusal.fix("brief-missing").contains(BRIEF));
}
