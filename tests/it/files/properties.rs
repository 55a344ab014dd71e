//! What holds of every brief, tried on a few hundred made from a fixed seed.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use camino::Utf8Path;
use pipeline_transition::model::brief::Status;
use pipeline_transition::sys::files;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{SAVERS, parse};

/// A draft, cut where its status is.
#[derive(Clone, Debug)]
struct Draft {
    before: String,
    status: &'static str,
    after: String,
}

impl Draft {
    fn with(&self, status: &str) -> String {
        [&self.before, status, &self.after].concat()
    }
}

prop_compose! {
    /// The word `draft` turns up in every other place too.
    fn drafts()(
        opening in select(&["---", "\n\n---", "--- "][..]),
        others in Just(vec![
            "date: 2027-01-02",
            "source: a draft",
            "# status: draft",
            "review:\n  status: draft",
            "題名: \"status: draft 🔍\"",
        ]).prop_shuffle(),
        position in 0..=5_usize,
        feature in "(draft|[a-zé日🔍]{1,8})( draft)?",
        key in select(&["status: ", "Status:   ", "'status' : ", "status:\n  "][..]),
        quote in select(&["", "'", "\""][..]),
        status in select(&["draft", "Draft", "DRAFT"][..]),
        comment in select(&["", " ", " # draft"][..]),
        body in "(status: draft\n|---\n|## Scope\n|[ -~é日🔍\t]{0,20}\n){0,8}",
    ) -> Draft {
        let lines = |lines: &[&str]| lines.iter().map(|line| format!("{line}\n")).collect::<String>();
        Draft {
            before: format!("{opening}\nfeature: a {feature}\n{}{key}{quote}", lines(&others[..position])),
            status,
            after: format!("{quote}{comment}\n{}---\n{body}End", lines(&others[position..])),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn approval_changes_only_the_status_bytes_and_keeps_the_mode(
        draft in drafts(),
        (_, save) in select(&SAVERS[..]),
        mode in (0..0o1000_u32).prop_map(|mode| mode | 0o400),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let path = Utf8Path::from_path(folder.path()).unwrap().join("brief.md");
        fs::write(&path, save(&draft.with(draft.status))).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();

        let brief = parse(&files::read(&path, "brief.md", 4096).unwrap().unwrap());
        files::replace(&path, &brief.text_with(&Status::Approved)).unwrap();

        prop_assert_eq!(brief.flaws, []);
        prop_assert_eq!(fs::read_to_string(&path).unwrap(), save(&draft.with("approved")));
        prop_assert_eq!(path.metadata().unwrap().permissions().mode() & 0o7777, mode);
        prop_assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn the_digest_ignores_the_status_a_bom_and_line_ends(
        draft in drafts(),
        (_, save) in select(&SAVERS[..]),
        status in "approved|Approved|x[a-z]{0,8}",
    ) {
        let (first, second) = (parse(&draft.with(draft.status)), parse(&save(&draft.with(&status))));
        prop_assert_eq!(first.digest(), second.digest());
    }

    #[test]
    fn the_digest_ignores_nothing_else(
        draft in drafts(),
        at in any::<Index>(),
        edit in select(&["", " ", "\t", "\n", "x", "\u{200b}"][..]),
    ) {
        let text = draft.with(draft.status);
        // With its quotes, and the places at which an insertion would lengthen it.
        let status = draft.before.len() - 1..=draft.before.len() + draft.status.len() + 1;
        let places: Vec<_> = text.char_indices().filter(|(at, _)| !status.contains(at)).collect();
        let &(at, character) = at.get(&places);
        let rest = if edit.is_empty() { at + character.len_utf8() } else { at };
        let (first, second) = (parse(&text), parse(&[&text[..at], edit, &text[rest..]].concat()));
        prop_assert_ne!(first.digest(), second.digest());
    }
}
