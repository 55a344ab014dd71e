//! However a path is spelled, what is accepted lies inside the repository and has one name.

#![no_main]

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::sync::LazyLock;

use camino::Utf8Path;
use libfuzzer_sys::fuzz_target;
use pipeline_transition::model::manifest::Project;
use pipeline_transition::workspace::Repo;

const FILES: [&str; 6] =
    ["repo/.git/HEAD", "repo/a.md", "repo/b/a.md", "repo/b/build/c.md", "repo/b/é.md", "out/secret.md"];
const LINKS: [(&str, &[u8]); 9] = [
    ("in", b"repo"),
    ("repo/i", b"b/build"),
    ("repo/l.md", b"b/a.md"),
    ("repo/b/u", b".."),
    ("repo/o", b"../out"),
    ("repo/s.md", b"o/secret.md"),
    ("repo/g.md", b"../out/gone.md"),
    ("repo/x", b"../out/\xff"),
    ("repo/loop", b"loop"),
];

/// A repository full of links, entered at its folder `b`.
static REPO: LazyLock<Repo> = LazyLock::new(|| {
    let top = Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join("target/paths");
    fs::remove_dir_all(&top).ok();
    for file in FILES.map(|file| top.join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "").unwrap();
    }
    // Not every file system allows such a name. The link to it then leads nowhere.
    fs::create_dir(top.as_std_path().join(OsStr::from_bytes(b"out/\xff"))).ok();
    for (link, target) in LINKS {
        symlink(OsStr::from_bytes(target), top.join(link)).unwrap();
    }
    Repo::discover(&top.join("repo/b")).unwrap()
});

fuzz_target!(|typed: &str| {
    let repo = &*REPO;
    let resolved = repo.resolve(typed).ok();
    assert_eq!(repo.resolve(&typed.replace('/', "\\")).ok(), resolved, "slashes of either kind");

    for path in resolved.into_iter().chain(repo.follow(typed)) {
        let absolute = repo.root.join(path.as_path());
        let existing = absolute.ancestors().find_map(|part| Some((part, part.canonicalize().ok()?)));
        let (spelled, real) = existing.unwrap();
        assert_eq!(spelled, real, "no link is left in it");
        assert!(real.starts_with(&repo.root));
        assert_eq!(repo.follow(path.as_str()).is_some(), path.is_markdown(), "a pointer can be followed");
        assert!(absolute.starts_with(repo.root.join(path.marker()).parent().unwrap()));
    }

    if let Some((project, folder)) = typed.split_once(' ')
        && let Some(project) = Project::new(project).filter(|project| project.matches(folder))
        && !folder.split('/').any(str::is_empty)
    {
        let mut above = folder.match_indices('/').map(|(slash, _)| &folder[..slash]).chain([folder]);
        assert!(above.all(|above| project.may_be_within(above)), "the search reaches every project");
    }
});
