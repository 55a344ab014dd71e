//! Whether the tests still mean what they meant on the base. The verifier is run to find out.

use std::collections::BTreeSet;

use super::{Change, about};
use crate::git::{ChangedPath, Commit, Entry};
use crate::model::campaign::{Concern, ConcernKind};
use crate::model::problem::Problem;
use crate::text::file_names::name_of;
use crate::verify::Verifier;
use crate::verify::sandbox::Runner;

/// No language's parser takes this, and a shell that runs it fails.
const BROKEN: &str = ")( broken on purpose\n";

/// `governing` has the changed files that govern the checks.
pub fn concerns(change: &Change<'_>, governing: &[&ChangedPath]) -> Result<Vec<Concern>, Problem> {
    let renames = change.repo.git().renames(&change.fork, change.tip)?;
    let found = [
        base_tests_fail(change, &renames)?,
        gone(change, &renames)?,
        cannot_fail(change, governing)?,
        import_an_installed_copy(change)?,
    ];
    Ok(found.into_iter().flatten().collect())
}

fn base_tests_fail(change: &Change<'_>, renames: &[(String, String)]) -> Result<Option<Concern>, Problem> {
    let (mut restored, mut versions, mut added) = (Vec::new(), Vec::new(), Vec::new());
    let mut has_listed = false;
    for file in &change.files {
        let path = file.path.as_str();
        if change.plan.lists_test(path) {
            has_listed = true;
        } else if change.kinds.is_test(path) && file.is_new() {
            added.push(path);
        } else if change.kinds.is_test(path) {
            restored.push(file);
            versions.push((path, file.old.clone()));
        } else if let Some(entry) = with_the_bases_unit_tests(change, file)? {
            restored.push(file);
            versions.push((path, Some(entry)));
        }
    }
    if restored.is_empty() {
        return Ok(None);
    }
    // A new file may clash with the old ones that its tests came from. But a test that had to change may need it.
    let is_moved = |path: &str| renames.iter().any(|(from, to)| to == path && !change.plan.lists_test(from));
    versions.extend(added.into_iter().filter(|path| !has_listed || is_moved(path)).map(|path| (path, None)));
    for name in &change.verifiers {
        if !passes(change, name, change.tip, &versions)? {
            let what = format!("The verifier `{name}` fails on this code with the base's versions of");
            return Ok(about(ConcernKind::BaseTestsFail, &what, &restored));
        }
    }
    Ok(None)
}

/// A Rust source file as it is now, but ending in the base's module of tests. `None` if that is the same.
fn with_the_bases_unit_tests(change: &Change<'_>, file: &ChangedPath) -> Result<Option<Entry>, Problem> {
    let (Some(entry), true) = (&file.new, is_rust(file)) else { return Ok(None) };
    let [old, new] = change.texts(file)?;
    let ((_, old_tests), (code, new_tests)) = (split_unit_tests(&old), split_unit_tests(&new));
    // Tests that have left the file are counted in `gone`. Those that stay may no longer be compiled.
    let have_left =
        new_tests.is_empty() && (new.contains("#[cfg(test)]") || RustTests::count(&new).written == 0);
    if old_tests.is_empty() || have_left || old_tests == new_tests {
        return Ok(None);
    }
    Ok(Some(Entry { id: change.repo.git().store(&[code, old_tests].concat())?, ..entry.clone() }))
}

/// The code, and the module of tests if the file ends with one.
fn split_unit_tests(text: &str) -> (&str, &str) {
    let Some(start) = text.rfind("\n#[cfg(test)]") else { return (text, "") };
    let (code, tests) = text.split_at(start);
    let mut ends = tests.lines().filter(|line| line.starts_with('}'));
    if ends.next().is_some() && ends.next().is_none() && tests.trim_end().ends_with("\n}") {
        (code, tests)
    } else {
        (text, "")
    }
}

fn gone(change: &Change<'_>, renames: &[(String, String)]) -> Result<Option<Concern>, Problem> {
    let is_moved = |path: &str| renames.iter().any(|(from, to)| from == path && change.kinds.is_test(to));
    let (mut removed, mut with_fewer, mut lost) = (Vec::new(), Vec::new(), 0);
    for file in change.files.iter().filter(|it| !change.plan.lists_test(&it.path)) {
        if file.new.is_none() && change.kinds.is_test(&file.path) && !is_moved(&file.path) {
            removed.push(file);
        } else if is_rust(file) {
            let [old, new] = change.texts(file)?.map(|text| RustTests::count(&text));
            // A test may have moved to another file, so the sum decides.
            lost += old.written - new.written;
            if new.ignored > old.ignored && !renames.iter().any(|(_, to)| *to == file.path) {
                removed.push(file);
            } else if new.written < old.written {
                with_fewer.push(file);
            }
        }
    }
    if lost > 0 {
        removed.extend(with_fewer);
    }
    Ok(about(ConcernKind::TestGone, "Tests are gone or ignored in", &removed))
}

struct RustTests {
    written: isize,
    ignored: isize,
}

impl RustTests {
    fn count(text: &str) -> Self {
        let mut counted = Self { written: 0, ignored: 0 };
        let lines = text.lines().map(str::trim_start).filter(|line| line.starts_with("#["));
        for attribute in lines.flat_map(|line| line.split("#[")) {
            let name = attribute.split([']', '(', ' ', '=']).next().unwrap_or_default();
            counted.written += isize::from(name == "test" || name.ends_with("::test"));
            counted.ignored +=
                isize::from(name == "ignore" || name == "cfg_attr" && attribute.contains("ignore"));
        }
        counted
    }
}

fn is_rust(file: &ChangedPath) -> bool {
    file.path.ends_with(".rs")
}

fn cannot_fail(change: &Change<'_>, governing: &[&ChangedPath]) -> Result<Option<Concern>, Problem> {
    if change.verifiers.is_empty() {
        return Ok(None);
    }
    let mut suspects =
        Vec::from_iter(governing.iter().copied().filter(|it| change.kinds.runs_tests(&it.path)));
    // A make rule or an npm script may run any file that it names, and make skips a rule that a file is named after.
    let lines = change.repo.git().lines_in(&change.fork, &change.kinds.runner_pathspecs())?;
    let ends_a_name = |c: char| !c.is_alphanumeric() && !"._-".contains(c);
    let named = BTreeSet::from_iter(lines.iter().flat_map(|(_, line)| line.split(ends_a_name)));
    suspects.extend(change.files.iter().filter(|it| {
        let path = it.path.as_str();
        let may_be_run =
            named.contains(name_of(path)) && !path.ends_with(".md") || path.ends_with(".sh") && !it.is_new();
        may_be_run && !change.kinds.is_test(path) && !change.kinds.governs(it)
    }));
    if suspects.is_empty() {
        return Ok(None);
    }
    for name in &change.verifiers {
        if passes_with_broken_tests(change, name, change.tip)?
            && !passes_with_broken_tests(change, name, &change.fork)?
        {
            let what = format!(
                "The verifier `{name}` now passes even with every test file broken, after changes to"
            );
            return Ok(about(ConcernKind::TestsCannotFail, &what, &suspects));
        }
    }
    Ok(None)
}

/// With no environment of the project's own, Python imports a copy that is installed in the system, if there is one.
fn import_an_installed_copy(change: &Change<'_>) -> Result<Option<Concern>, Problem> {
    let Change { repo, kinds, fork, .. } = change;
    let is_source = |path: &str| path.ends_with(".py") && !kinds.is_test(path) && !kinds.runs_tests(path);
    let changed = Vec::from_iter(change.files.iter().filter(|it| is_source(&it.path)));
    if changed.is_empty() || change.verifiers.is_empty() || change.policy.prepare().is_some() {
        return Ok(None);
    }
    // It is valid, so that only an import fails.
    let (files, broken) = (repo.git().files(fork)?, repo.git().store("raise SystemError\n")?);
    let sources = files.iter().filter(|(path, entry)| entry.is_file() && is_source(path));
    let versions = Vec::from_iter(
        sources.map(|(path, entry)| (path.as_str(), Some(Entry { id: broken.clone(), ..entry.clone() }))),
    );
    if versions.is_empty() || !files.iter().any(|(path, _)| path.ends_with(".py") && kinds.is_test(path)) {
        return Ok(None);
    }
    for name in &change.verifiers {
        if !passes(change, name, fork, &versions)? {
            return Ok(None);
        }
    }
    let what = "The tests pass even with every Python module broken. If they import an installed copy, register \
        the `prepare` that `setup` proposes. They have not tested";
    Ok(about(ConcernKind::TestsCannotFail, what, &changed))
}

fn passes_with_broken_tests(change: &Change<'_>, name: &str, commit: &Commit) -> Result<bool, Problem> {
    let git = change.repo.git();
    let (broken, mut versions) = (git.store(BROKEN)?, Vec::new());
    let (files, with_unit_tests) = (git.files(commit)?, git.files_with(commit, "#[cfg(test)]", "*.rs")?);
    for (path, entry) in
        files.iter().filter(|(path, entry)| entry.is_file() && !change.kinds.runs_tests(path))
    {
        let id = if change.kinds.is_test(path) {
            broken.clone()
        } else if with_unit_tests.contains(path) {
            git.store(&(git.blob(&entry.id)? + "\n#[test]\nfn broken_on_purpose() { panic!() }\n"))?
        } else {
            continue;
        };
        versions.push((path.as_str(), Some(Entry { id, ..entry.clone() })));
    }
    passes(change, name, commit, &versions)
}

/// Whether the verifier passes `commit` with those versions of files. Each tree is run once.
fn passes(
    change: &Change<'_>,
    name: &str,
    commit: &Commit,
    versions: &[(&str, Option<Entry>)],
) -> Result<bool, Problem> {
    let Change { repo, policy, .. } = change;
    let tree = repo.git().with_files(&repo.git().tree(commit)?, versions)?;
    let (runner, probe) = (Runner::new(repo, policy)?, repo.git().scratch_commit(&tree, &[&change.fork])?);
    Ok(Verifier::new(&runner, name)?.on_base(&probe)?.failure().is_none())
}
