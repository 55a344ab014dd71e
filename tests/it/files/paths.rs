//! From a path as it is typed to the pointer, and where a brief may be.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use pipeline_transition::model::brief::BriefPath;
use pipeline_transition::model::manifest;
use pipeline_transition::model::manifest::Manifest;
use pipeline_transition::model::problem::Code;
use pipeline_transition::rules::briefs::check_location;
use pipeline_transition::workspace::Repo;

use crate::scenario::{App, BRIEF};

/// A repository with links that stay inside it, and links that lead out.
fn linked() -> App {
    let app = App::without_tracker();
    app.write("src/deep/mod.rs", "");
    app.write("../outside/secret.md", "");
    let links: [(&str, &[u8]); 8] = [
        ("../outside/repo", b"../repo"),
        ("grills", b"working/grills"),
        ("latest.md", b"grills/search.md"),
        ("moved.md", b"grills/gone.md"),
        ("out", b"../outside"),
        ("working/grills/secret.md", b"../../../outside/secret.md"),
        ("working/grills/dangling.md", b"../../../outside/gone.md"),
        ("working/grills/latin1.md", b"../../../outside/caf\xe9.md"),
    ];
    for (link, target) in links {
        symlink(OsStr::from_bytes(target), app.root().join(link)).unwrap();
    }
    app
}

fn resolve(app: &App, folder: &str, typed: &str) -> Result<String, Code> {
    let repo = Repo::discover(&app.root().join(folder)).unwrap();
    repo.resolve(typed).map(|path| path.to_string()).map_err(|problem| problem.code)
}

fn with_projects(projects: &str) -> Manifest {
    Manifest::parse(manifest::PATH, &format!("entry_stage: create-prp\nbrief: {{ projects: {projects} }}"))
        .unwrap()
}

#[test]
fn every_spelling_gives_the_same_pointer() {
    let app = linked();
    for (folder, typed) in [
        ("", BRIEF),
        ("", "./working//grills/./search.md"),
        ("", r".\working\grills\search.md"),
        ("", "src/../working/grills/search.md"),
        ("", "absent/../working/grills/search.md"),
        ("", "../repo/working/grills/search.md"),
        ("", "grills/search.md"),
        ("", "grills/../grills/search.md"),
        ("", "latest.md"),
        ("src/deep", BRIEF),
        ("src/deep", r"..\..\working\grills\search.md"),
        ("src/deep", app.root().join(BRIEF).as_str()),
        ("src/deep", app.scratch.outside().join("repo").join(BRIEF).as_str()),
        ("working/grills", "search.md"),
        ("grills", "search.md"),
        ("../outside/repo/working", "grills/search.md"),
    ] {
        assert_eq!(resolve(&app, folder, typed).as_deref(), Ok(BRIEF), "{typed} in {folder:?}");
    }
}

#[test]
fn a_brief_that_is_gone_keeps_its_pointer() {
    let app = linked();
    let gone = "working/grills/gone.md";
    for (folder, typed) in [("", gone), ("src", gone), ("working/grills", "gone.md"), ("", "moved.md")] {
        assert_eq!(resolve(&app, folder, typed).as_deref(), Ok(gone), "{typed} in {folder:?}");
    }
}

#[test]
fn what_leads_outside_or_is_no_file_name_is_refused() {
    let app = linked();
    for (typed, code) in [
        ("../outside/secret.md", Code::PathUnsafe),
        (r"working\..\..\outside\secret.md", Code::PathUnsafe),
        (app.scratch.outside().join("secret.md").as_str(), Code::PathUnsafe),
        ("../repo-2/working/grills/search.md", Code::PathUnsafe),
        ("out/secret.md", Code::PathUnsafe),
        ("absent/../out/new.md", Code::PathUnsafe),
        ("working/grills/secret.md", Code::PathUnsafe),
        ("working/grills/dangling.md", Code::PathUnsafe),
        ("working/grills/latin1.md", Code::PathUnsafe),
        ("", Code::BriefLocation),
        ("working/grills/a\nb.md", Code::BriefLocation),
        (&"a/".repeat(50_000), Code::BriefLocation),
    ] {
        assert_eq!(resolve(&app, "", typed), Err(code), "{typed:.80}");
    }
}

#[test]
fn a_path_that_names_two_files_is_refused() {
    let app = linked();
    app.write(format!("src/{BRIEF}"), "");
    assert_eq!(resolve(&app, "src", BRIEF), Err(Code::BriefAmbiguous));

    symlink("../../working", app.root().join("src/deep/working")).unwrap();
    assert_eq!(resolve(&app, "src/deep", BRIEF).as_deref(), Ok(BRIEF), "two ways to one file");
}

#[test]
fn a_stored_pointer_is_followed_only_in_its_plain_spelling() {
    let app = linked();
    let repo = Repo::discover(app.root()).unwrap();
    assert_eq!(repo.follow(BRIEF), BriefPath::new(BRIEF));
    for pointer in [
        "",
        "./working/grills/search.md",
        r"working\grills\search.md",
        "../outside/secret.md",
        "latest.md",
        "out/secret.md",
        "working/grills/latin1.md",
        "src/deep/mod.rs",
        app.root().join(BRIEF).as_str(),
    ] {
        assert_eq!(repo.follow(pointer), None, "{pointer}");
    }
}

/// The manifest's projects, a path, and whether a brief may be there.
const LOCATIONS: &[(&str, &str, bool)] = &[
    ("[]", "working/grills/保存 (v2), a=b.md", true),
    ("[]", "working/grills/NOTES.MD", true),
    ("[]", "working/grills/archive.md", true),
    ("[]", "working/grills/a.txt", false),
    ("[]", "working/grills/team/a.md", false),
    ("[]", "working/grills/archive/a.md", false),
    ("[]", "docs/a.md", false),
    ("[]", "build/a.md", false),
    ("[.]", "build/a.md", true),
    ("[.]", "lib/build/a.md", false),
    ("[lib]", "lib/build/a.md", true),
    ("[lib]", "lib/build/2027/q1/a.md", true),
    ("[lib]", "lib/build/Archive/a.md", false),
    ("[lib]", "lib/build/2027/archive/old/a.md", false),
    ("[lib]", "lib/a.md", false),
    ("[lib]", "library/build/a.md", false),
    ("['*']", "build/a.md", false),
    ("[apps/*]", "apps/web/build/a.md", true),
    ("[apps/*]", "apps/build/a.md", false),
    ("[apps/*]", "apps/web/ui/build/a.md", false),
    ("[apps/*]", "apps/.cache/build/a.md", false),
    ("[lib, apps/**]", "apps/web/ui/build/a.md", true),
    ("[apps/**/**]", "apps/build/a.md", true),
    ("[apps/**]", "apps/.cache/build/a.md", false),
    ("['**/ui']", "apps/web/ui/build/a.md", true),
    ("[.config/tool]", ".config/tool/build/a.md", true),
];

#[test]
fn a_brief_is_accepted_and_found_in_the_agreed_locations_only() {
    let app = App::without_tracker();
    LOCATIONS.iter().for_each(|(_, path, _)| app.write(path, ""));
    // A search that followed these would never end.
    for link in ["apps/up", "apps/web/up", "apps/web/ui/up"] {
        symlink("..", app.root().join(link)).unwrap();
    }
    let repo = Repo::discover(app.root()).unwrap();

    for &(projects, path, is_agreed) in LOCATIONS {
        let (manifest, path) = (with_projects(projects), BriefPath::new(path).unwrap());
        assert_eq!(check_location(&path, &manifest).is_none(), is_agreed, "{path} with {projects}");
        assert_eq!(
            repo.briefs().paths(&manifest.projects).contains(&path),
            is_agreed,
            "{path} with {projects}"
        );
    }
}

#[test]
fn a_glob_with_many_ways_to_fail_is_still_matched() {
    let projects = with_projects(&format!("['{}b', '{}b/*']", "**/*/".repeat(30), "*a".repeat(30))).projects;
    let folder = format!("{}/", "a".repeat(60)).repeat(60);
    assert!(projects.iter().all(|project| !project.matches(&format!("{folder}c"))));
    assert!(projects[0].matches(&format!("{folder}b")));
}
