//! The files that hold an approval, a policy or a hook, and how each may change.
//!
//! A removed file counts as an empty one. If the new text starts with [`UNKNOWN`], what follows is
//! the command that would make it, and the rules go by that command's words.

use camino::Utf8Path;

use super::{UNKNOWN, shown};
use crate::PROGRAM;
use crate::harness::{DISABLE_HOOKS, Harness, HarnessHook, Settings};
use crate::model::brief::{BUILD, Brief, BriefPath, GRILLS, Status};
use crate::model::campaign::DOCUMENT_REFS;
use crate::model::policy::SECTION;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request;
use crate::model::request::Request;
use crate::text::shell::CommandLine;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protected {
    /// Our folder in git's: locks, and notes on sessions and attempts.
    State,
    GitConfig,
    Settings(Harness),
    /// Judged by its path alone. The manifest may still rule it out.
    Brief,
}

impl Protected {
    pub fn at(path: &Utf8Path) -> Option<Self> {
        let (folder, name) = (path.parent()?, path.file_name()?);
        let is_markdown = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
        let is_for_briefs = folder.ends_with(GRILLS) || folder.iter().any(|part| part == BUILD);
        if path.ancestors().any(is_state_folder) {
            Some(Self::State)
        } else if [".git/config", ".config/git/config", ".gitconfig", "config.worktree"]
            .iter()
            .any(|end| path.ends_with(end))
        {
            Some(Self::GitConfig)
        } else if Harness::settings_in(folder).any(|settings| settings == name) {
            Harness::of_folder(folder).map(Self::Settings)
        } else {
            (is_markdown && is_for_briefs).then_some(Self::Brief)
        }
    }
}

fn is_state_folder(path: &Utf8Path) -> bool {
    path.ends_with(PROGRAM) && path.parent().is_some_and(|parent| parent.as_str().ends_with(".git"))
}

pub fn state(path: &Utf8Path) -> Problem {
    let message = format!(
        "only {PROGRAM} writes {}: its folder holds locks, and notes on sessions and attempts",
        shown(path.as_str())
    );
    let fix = Next::advice(format!(
        "Leave that folder as it is; `{PROGRAM} status` gives each campaign's next command"
    ));
    Problem::new(Code::SessionForged, message, fix)
}

pub fn refs() -> Problem {
    let message = format!(
        "only {PROGRAM} pushes {DOCUMENT_REFS}: whoever does can forge a move of any shared campaign"
    );
    Problem::new(Code::StateForged, message, Next::advice("Push only branches and tags, by name"))
}

pub fn brief(path: &BriefPath, before: String, after: String) -> Option<Problem> {
    let hints = after.strip_prefix(UNKNOWN).unwrap_or_default().to_ascii_lowercase();
    let may_be_a_new_one = before.is_empty() && !hints.is_empty();
    let [before, after] = [before, after].map(|text| Brief::parse(path.clone(), text));
    let is_hinted = |word| hints.contains(word);
    let (approves, redrafts) = match after.status() {
        Some(status) => (*status == Status::Approved, *status == Status::Draft),
        // A command such as `sed s/draft/approved/` names the new value, and the old one or the key.
        None => (
            is_hinted("approved") && (is_hinted("status") || is_hinted("draft")),
            is_hinted("draft") && (is_hinted("status") || is_hinted("approved")),
        ),
    };

    if !before.is_meant_as_one() && !after.is_meant_as_one() && !may_be_a_new_one {
        None
    } else if before.is(&Status::Approved) {
        let is_same = approves && before.digest() == after.digest();
        let fix = format!(
            "Leave it as it is. If the user wants it changed, set its status back to draft, edit it, \
             and have them run: {PROGRAM} repair reapprove --campaign ID --reason WHY"
        );
        let message = format!("{path} is approved, and its campaign is held to exactly this text");
        (!is_same && !redrafts).then(|| Problem::new(Code::BriefGuarded, message, Next::advice(fix)))
    } else {
        let message = format!(
            "only `init`, from a fresh session, approves {path}; keep `status: draft`, and `status` gives the next command"
        );
        let fix = Request::Status(request::Status { brief: Some(path.to_string()), ..Default::default() })
            .by(Who::Agent);
        approves.then(|| Problem::new(Code::BriefGuarded, message, fix))
    }
}

pub fn is_policy(key: &str) -> bool {
    key.split('.').next().is_some_and(|section| section.eq_ignore_ascii_case(SECTION))
}

pub fn policy(line: CommandLine) -> Problem {
    let message =
        format!("{SECTION}.* in git config is the user's policy; ask them to run this in their own terminal");
    Problem::new(Code::PolicyGuarded, message, line.by(Who::Person))
}

pub fn git_config(before: &str, after: &str) -> Option<Problem> {
    let is_hinted = after.split_once(UNKNOWN).is_some_and(|(_, hints)| hints.contains(SECTION));
    let is_changed = is_hinted || policy_lines(before) != policy_lines(after);
    let fix =
        Next::advice(format!("Ask the user to run, in their own terminal: git config {SECTION}.KEY VALUE"));
    let message = format!("this could change {SECTION}.* in git config, which is the user's policy");
    is_changed.then(|| Problem::new(Code::PolicyGuarded, message, fix.by(Who::Person)))
}

fn policy_lines(config: &str) -> Vec<&str> {
    let mut is_ours = false;
    let lines =
        config.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', ';']));
    lines
        .filter(|line| {
            if let Some(header) = line.strip_prefix('[') {
                is_ours = header.split([' ', ']']).next().is_some_and(is_policy);
            }
            is_ours
        })
        .collect()
}

pub fn settings(harness: Harness, path: &Utf8Path, before: &str, after: &str) -> Option<Problem> {
    let name = shown(path.as_str());
    let before = Settings::parse(&name, before).unwrap_or_default();
    let loses_hooks = |after: &Settings| {
        HarnessHook::ALL.into_iter().any(|hook| {
            let missed = before.missed_by(hook, harness);
            after.missed_by(hook, harness).iter().any(|occasion| !missed.contains(occasion))
        })
    };
    let has_hooks = loses_hooks(&Settings::default());
    let (is_denied, what) = match Settings::parse(&name, after) {
        Ok(after) if after.disables_hooks() && !before.disables_hooks() => (true, "turn off"),
        Ok(after) => (loses_hooks(&after), "remove or narrow"),
        Err(_) if after.contains(UNKNOWN) => (has_hooks || sets_disable_hooks(after), "remove or turn off"),
        Err(_) => (has_hooks, "leave invalid JSON, and so drop"),
    };
    let fix = Next::advice(format!(
        "Change only the other settings, with your editing tool. If the hooks must go, ask the user to edit {name}"
    ));
    is_denied.then(|| Problem::new(Code::HooksGuarded, format!("this could {what} {PROGRAM}'s hooks"), fix))
}

fn sets_disable_hooks(hints: &str) -> bool {
    let mut values = hints.split(DISABLE_HOOKS).skip(1);
    values.any(|rest| rest.trim_start_matches(|c: char| !c.is_alphanumeric()).starts_with("true"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_protected_by_its_path() {
        for (path, expected) in [
            ("/a/.git/pipeline-transition/sessions/x", Some(Protected::State)),
            ("/a/pipeline-transition/x", None),
            ("/a/.git/config", Some(Protected::GitConfig)),
            ("/a/.gitconfig", Some(Protected::GitConfig)),
            ("/a/working/grills/x.MD", Some(Protected::Brief)),
            ("/a/working/grills/x.txt", None),
            ("/a/.vscode/settings.json", None),
        ] {
            assert_eq!(Protected::at(path.into()), expected, "{path}");
        }
    }

    #[test]
    fn only_our_section_of_git_config_is_fixed() {
        let ours = "[pipeline-transition]\nbase = main\n";
        for (before, after, is_denied) in [
            (ours, "[pipeline-transition]\n# Why.\n  base = main\n[alias]\nst = status\n", false),
            (ours, "[pipeline-transition]\nbase = next\n", true),
            (ours, "", true),
            (ours, "[pipeline-transition]\nbase = main\n\u{ffff}date", true),
            (ours, "\u{ffff}sed -i s/a/b/", true),
            ("", "[Pipeline-Transition \"verifier\"]\ntest = true\n", true),
            ("", "\u{ffff}sed -i s/a/b/", false),
        ] {
            assert_eq!(git_config(before, after).is_some(), is_denied, "{before} to {after}");
        }
    }
}
