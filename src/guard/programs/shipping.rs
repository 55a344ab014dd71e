//! The commands of git, `gh` and `glab` that would push a campaign's work, or put it on another branch.

use camino::Utf8Path;

use super::Call;
use crate::guard::lookup::Action;
use crate::guard::options::Options;
use crate::guard::rules::mentions;
use crate::guard::rules::shipping::named_in;
use crate::guard::{UNKNOWN, content};
use crate::io::repo::layout::git_folder;
use crate::io::repo::real;
use crate::model::campaign::WORKTREES;
use crate::model::id::BeadId;

pub fn git(call: &mut Call<'_>, verb: &str, args: &[String]) {
    let options = Options::read(args, "m F X o message file strategy strategy-option push-option");
    match (verb, options.operands.as_slice()) {
        _ if options.has("h help dry-run abort continue quit skip") => {}
        ("push", _) if options.has("n") => {}
        ("push" | "send-pack", operands) => {
            if options.has("all branches mirror") || operands.iter().any(|word| word.contains('*')) {
                call.look_up(Action::ShipAllBranches);
            }
            if mentions::words(call.payload.input()).any(|word| word == "checkout" || word == "switch") {
                // By then `HEAD` may be another branch.
                ship_any_mentioned(call);
            }
            ship_current_branch(call);
            ship(call, operands);
        }
        ("merge" | "pull" | "cherry-pick" | "reset", sources) => bring_in(call, verb, sources),
        // A second operand is the branch that moves.
        ("rebase", [source, ..]) => bring_in(call, verb, &[source]),
        ("update-ref", [target, source @ ..]) => move_branch(call, target, source),
        ("branch" | "checkout" | "switch", [target, source @ ..])
            if options.has(if verb == "branch" { "f force" } else { "B C force-create" }) =>
        {
            move_branch(call, target, source);
        }
        ("fetch", [remote, refspecs @ ..]) => {
            for (source, target) in refspecs.iter().filter_map(|refspec| refspec.split_once(':')) {
                let source = if source == "HEAD" && *remote != "." { remote } else { source };
                move_branch(call, target, &[source]);
            }
        }
        _ => {}
    }
}

/// Opening a request pushes the branch.
pub fn forge(call: &mut Call<'_>) {
    let options = Options::read(call.args, "R H s b t d repo head source-branch body title description");
    if let ["pr" | "mr", "create" | "new" | "merge" | "accept", rest @ ..] = options.operands.as_slice()
        && !options.has("h help")
    {
        ship_current_branch(call);
        ship(call, &Vec::from_iter(rest.iter().copied().chain(options.values("H s head source-branch"))));
    }
}

/// The checked-out branch would gain the commits of `sources`. A campaign's own branch may gain any.
fn bring_in(call: &mut Call<'_>, verb: &str, sources: &[&str]) {
    match checked_out(&call.folder) {
        None => ship(call, sources),
        // Nobody merges a branch into itself, so the script must have switched to another first.
        Some(id) if verb == "merge" && sources.contains(&id.branch().as_str()) => ship(call, sources),
        Some(_) => {}
    }
}

/// `target` would be set to `source`, or with none to `HEAD`.
fn move_branch(call: &mut Call<'_>, target: &str, source: &[&str]) {
    match source {
        _ if named_in(target).next().is_some() => {}
        [] | ["HEAD" | "@", ..] => ship_current_branch(call),
        [source, ..] => ship(call, &[source]),
    }
}

fn ship_current_branch(call: &mut Call<'_>) {
    match checked_out(&call.folder) {
        Some(id) => call.look_up(Action::ShipBranch(id)),
        None if call.folder.as_str().contains(UNKNOWN) => ship_any_mentioned(call),
        None => {}
    }
}

/// A branch that is only known at run time may be any that the call mentions.
fn ship_any_mentioned(call: &mut Call<'_>) {
    named_in(call.payload.input()).for_each(|id| call.look_up(Action::ShipBranch(id)));
}

fn ship(call: &mut Call<'_>, revisions: &[&str]) {
    for revision in revisions {
        if revision.contains(UNKNOWN) {
            ship_any_mentioned(call);
        }
        named_in(revision).for_each(|id| call.look_up(Action::ShipBranch(id)));

        let last = revision.rsplit("..").next().unwrap_or_default().trim_start_matches('+');
        let commit = last.split([':', '~', '^']).next().unwrap_or_default();
        if commit.len() >= 7 && commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            call.look_up(Action::ShipCommit(commit.to_owned()));
        }
    }
}

/// The bead that the checkout around `folder`, or its branch, is named after. This starts no git.
fn checked_out(folder: &Utf8Path) -> Option<BeadId> {
    let folder = real(folder);
    let (top, git) = folder.ancestors().find_map(|top| Some((top, git_folder(top)?)))?;
    let by_branch = named_in(&content::read(&git.join("HEAD"))?).next();
    let is_a_worktree = top.parent()?.ends_with(WORKTREES);
    by_branch.or_else(|| if is_a_worktree { top.file_name()?.parse().ok() } else { None })
}
