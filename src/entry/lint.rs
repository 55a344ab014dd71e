//! `lint`: the checks of briefs and the manifest that need no tracker.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::report::Linted;
use crate::model::brief::BriefPath;
use crate::model::manifest;
use crate::model::manifest::Manifest;
use crate::model::problem::{Diagnostics, Problem};
use crate::rules::briefs;
use crate::text::counted;
use crate::workspace::{Outcome, Repo, Report, Workspace};

pub fn run(workspace: &Workspace, paths: &[String]) -> Outcome<Linted> {
    let repo = &workspace.repo;
    let mut diagnostics = Diagnostics::default();
    let manifest = diagnostics.check(repo.manifest());
    diagnostics.add_problems(manifest.as_ref().and_then(Manifest::wrong_entry_stage));

    // Each path once, with whether the user named it. An unnamed file may not be a brief at all.
    let (mut found, mut folders) = (BTreeMap::new(), Vec::new());
    for typed in paths {
        if let Ok(folder) = repo.cwd.join(typed.replace('\\', "/")).canonicalize_utf8()
            && folder.is_dir()
            && folder.starts_with(&repo.root)
        {
            folders.push(folder);
        } else if let Some(path) = diagnostics.check(repo.resolve(typed)) {
            if matches!(path.as_path().extension(), Some("yaml" | "yml")) {
                diagnostics.add_problems(another_manifest(repo, &path));
            } else {
                found.insert(path, true);
            }
        }
    }
    folders.extend(paths.is_empty().then(|| repo.root.clone()));
    if !folders.is_empty() {
        for path in repo.briefs().paths(manifest.as_ref().map_or(&[], |manifest| &manifest.projects)) {
            if folders.iter().any(|folder| repo.root.join(path.as_path()).starts_with(folder)) {
                found.entry(path).or_insert(false);
            }
        }
    }
    let linted: Vec<Vec<Problem>> = found
        .into_par_iter()
        .filter_map(|(path, is_named)| brief(repo, manifest.as_ref(), &path, is_named))
        .collect();

    let count = linted.len();
    diagnostics.add_problems(linted.into_iter().flatten());
    let also = if repo.root.join(manifest::PATH).exists() { " or the manifest" } else { "" };
    Ok(Report {
        summary: format!("No problems in {}{also}.", counted(count, "brief")),
        warnings: diagnostics.into_warnings()?,
        ..Report::default()
    }
    .with(Linted { briefs: count }))
}

fn brief(repo: &Repo, manifest: Option<&Manifest>, path: &BriefPath, is_named: bool) -> Option<Vec<Problem>> {
    match repo.briefs().read_without_marker(path) {
        Ok(Some(brief)) => (is_named || brief.is_meant_as_one()).then(|| briefs::lint(&brief, manifest)),
        Ok(None) => Some(vec![briefs::not_found(path, &repo.briefs().all_paths())]),
        Err(problem) => Some(vec![problem]),
    }
}

/// Lints a manifest named on the command line. The repository's own is checked separately.
fn another_manifest(repo: &Repo, path: &BriefPath) -> Vec<Problem> {
    match repo.read(path.as_path(), manifest::MAX_BYTES) {
        Ok(None) => {
            let message = format!("expected a manifest at {path}, found none");
            Vec::from_iter(Manifest::absent().unfit_for_entry.map(|problem| Problem { message, ..problem }))
        }
        _ if path.as_str() == manifest::PATH => Vec::new(),
        Ok(Some(text)) => Manifest::parse(path.as_str(), &text)
            .map_or_else(|problems| problems, |manifest| Vec::from_iter(manifest.unfit_for_entry)),
        Err(problem) => vec![problem],
    }
}
