//! `git`, `gh` and `glab`: changes to our policy, the shared stash, and work shipped by hand.

use camino::Utf8Path;

use super::call::{Call, line, read_file};
use super::lookup::{Facts, unchecked};
use super::options::Options;
use super::{UNKNOWN, files, mentions, protected};
use crate::PROGRAM;
use crate::git::layout::git_folder;
use crate::model::campaign::{BRANCH_PREFIX, Campaign, DOCUMENT_REFS, WORKTREES};
use crate::model::id::BeadId;
use crate::model::problem::{Code, Next, Problem};
use crate::rules::assessment::Phase;
use crate::rules::moves;
use crate::sys::files::real;

const GLOBAL_VALUED: &str = "C c git-dir work-tree namespace config-env";
const CONFIG_VALUED: &str = "f file blob t type default comment value url";
const READING: &str = "get get-all get-regexp get-urlmatch get-color get-colorbool l list";
const REMOVING: &str = "unset unset-all remove-section";

pub fn check(call: &mut Call<'_>) -> Result<(), Problem> {
    let global = Options::leading(call.args, GLOBAL_VALUED);
    let [verb, args @ ..] = global.operands.as_slice() else { return Ok(()) };
    call.folder.extend(global.values("C work-tree"));
    match *verb {
        "config" => config(call, &Options::read(args, CONFIG_VALUED)),
        "stash" => stash(call, args),
        "rm" | "mv" => match Options::read(args, "") {
            options if options.has("n dry-run cached") => Ok(()),
            options if *verb == "rm" => files::remove(call, &options.operands),
            options => files::transfer(call, &options, true),
        },
        "push" | "send-pack" if args.contains(&"--mirror") || args.iter().any(|arg| names_our_refs(arg)) => {
            Err(protected::refs())
        }
        verb => {
            shipping(call, verb, args);
            Ok(())
        }
    }
}

fn config(call: &mut Call<'_>, options: &Options<'_>) -> Result<(), Problem> {
    let (names, value) = match options.operands.as_slice() {
        _ if options.has(READING) => return Ok(()),
        ["get" | "list", ..] => return Ok(()),
        ["rename-section", names @ ..] => (names, None),
        names if options.has("rename-section") => (names, None),
        ["unset" | "remove-section", name, ..] => (std::slice::from_ref(name), None),
        [name, ..] if options.has(REMOVING) => (std::slice::from_ref(name), None),
        ["set", name, value, ..] | [name, value, ..] => (std::slice::from_ref(name), Some(*value)),
        _ => return Ok(()),
    };
    let is_include = names.iter().any(|name| name.to_lowercase().starts_with("include"));
    let included = match value {
        Some(file) if is_include => call.content(file).read(),
        _ => String::new(),
    };
    if names.iter().any(|name| protected::is_policy(name)) || protected::git_config("", &included).is_some() {
        return Err(protected::policy(line(call.name, call.args)));
    }
    Ok(())
}

/// All worktrees share one stash, so an agent's `git stash pop` can take the user's work.
fn stash(call: &Call<'_>, args: &[&str]) -> Result<(), Problem> {
    let options = Options::read(args, "m message");
    let (newer, count) = match options.operands.as_slice() {
        _ if options.has("h help") => return Ok(()),
        ["clear"] => (0, usize::MAX),
        // An earlier `git stash` in the same call saves nothing if the worktree is clean.
        ["pop" | "apply" | "drop"] | ["branch", _] => (0, 1),
        ["pop" | "apply" | "drop", entry] | ["branch", _, entry] => {
            let number = entry.trim_start_matches("stash@{").trim_end_matches('}').parse();
            number.map_or((0, usize::MAX), |number| (number, 1))
        }
        _ => return Ok(()),
    };
    let Some((id, log)) = stash_log(&call.folder) else { return Ok(()) };
    let own = format!("n {}: ", id.branch());
    if log.lines().rev().skip(newer).take(count).all(|entry| entry.contains(&own)) {
        return Ok(());
    }
    let message =
        "this could take work that was stashed in another checkout, since all of them share one stash";
    Err(Problem::new(Code::StashGuarded, message, Next::advice("Set your work aside with a commit instead")))
}

/// If `folder` is in a campaign's worktree. Each entry has "On BRANCH: " or "WIP on BRANCH: ".
fn stash_log(folder: &Utf8Path) -> Option<(BeadId, String)> {
    let folder = real(folder);
    let top = folder.ancestors().find(|top| top.parent().is_some_and(|it| it.ends_with(WORKTREES)))?;
    let (id, git): (BeadId, _) = (top.file_name()?.parse().ok()?, git_folder(top)?);
    if !read_file(&git.join("HEAD"))?.trim_end().ends_with(&id.branch()) {
        return None;
    }
    Some((id, read_file(&git.join("../../logs/refs/stash"))?))
}

/// The commands that would push a campaign's work, or put it on another branch.
fn shipping(call: &mut Call<'_>, verb: &str, args: &[&str]) {
    let options = Options::read(args, "m F X o message file strategy strategy-option push-option");
    match (verb, options.operands.as_slice()) {
        _ if options.has("h help dry-run abort continue quit skip") => {}
        ("push", _) if options.has("n") => {}
        ("push" | "send-pack", operands) => {
            if options.has("all branches mirror") || operands.iter().any(|word| word.contains('*')) {
                call.look_up(None, |facts| check_branches(facts, branches(facts, &[])?.iter().flatten()));
            }
            if mentions::words(call.reading.payload.input())
                .any(|word| word == "checkout" || word == "switch")
            {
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
        Some(id) => ship_branch(call, id),
        None if call.folder.as_str().contains(UNKNOWN) => ship_any_mentioned(call),
        None => {}
    }
}

/// A branch that is only known at run time may be any that the call mentions.
fn ship_any_mentioned(call: &mut Call<'_>) {
    for id in Vec::from_iter(named_in(call.reading.payload.input())) {
        ship_branch(call, id);
    }
}

fn ship(call: &mut Call<'_>, revisions: &[&str]) {
    for revision in revisions {
        if revision.contains(UNKNOWN) {
            ship_any_mentioned(call);
        }
        named_in(revision).for_each(|id| ship_branch(call, id));

        let last = revision.rsplit("..").next().unwrap_or_default().trim_start_matches('+');
        let commit = last.split([':', '~', '^']).next().unwrap_or_default();
        if commit.len() >= 7 && commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            ship_commit(call, commit.to_owned());
        }
    }
}

fn ship_branch(call: &mut Call<'_>, id: BeadId) {
    call.look_up(Some(id.clone()), move |facts| {
        facts.bead(&id)?.filter(|bead| *bead.id() == id).map_or(Ok(()), check_shipping)
    });
}

fn ship_commit(call: &mut Call<'_>, commit: String) {
    call.look_up(None, move |facts| {
        let Some(commit) = facts.workspace.repo.git().commit(&commit).map_err(unchecked)? else {
            return Ok(());
        };
        let owners = branches(facts, &[&format!("--contains={commit}"), "refs/remotes"])?;
        // A commit that any other branch has too is the base's, or has been shipped already.
        if owners.contains(&None) { Ok(()) } else { check_branches(facts, owners.iter().flatten()) }
    });
}

/// For each local branch, and each that `filters` add, the bead that it is named after.
fn branches(facts: &Facts, filters: &[&str]) -> Result<Vec<Option<BeadId>>, Problem> {
    let args = [&["for-each-ref", "--format=%(refname)"], filters, &["refs/heads"]].concat();
    let names = facts.workspace.repo.git().run(&args).map_err(unchecked)?;
    Ok(names.lines().map(|name| named_in(name).next()).collect())
}

fn check_branches<'a>(facts: &Facts, ids: impl Iterator<Item = &'a BeadId>) -> Result<(), Problem> {
    let ids = Vec::from_iter(ids);
    facts.show(&ids)?.iter().filter(|bead| ids.contains(&bead.id())).try_for_each(check_shipping)
}

/// Whether the branch of `campaign`, which may be any bead, may be pushed or merged by hand.
fn check_shipping(campaign: &Campaign) -> Result<(), Problem> {
    let id = campaign.id();
    let (why, fix) = match Phase::by_bead(campaign) {
        Phase::Running | Phase::Paused | Phase::Damaged => {
            ("commit your work and leave it on its branch, whatever AGENTS.md says", moves::onward(campaign))
        }
        Phase::Done | Phase::Unmerged => ("any merge that is left is the user's", moves::status_of(id)),
        Phase::Waiting | Phase::Parked | Phase::Draft | Phase::Withdrawn => return Ok(()),
    };
    let message = format!("this would push or merge the work of {id}, which only {PROGRAM} delivers; {why}");
    Err(Problem::new(Code::DeliveryGuarded, message, fix))
}

/// The bead that the checkout around `folder`, or its branch, is named after. This starts no git.
fn checked_out(folder: &Utf8Path) -> Option<BeadId> {
    let folder = real(folder);
    let (top, git) = folder.ancestors().find_map(|top| Some((top, git_folder(top)?)))?;
    let by_branch = named_in(&read_file(&git.join("HEAD"))?).next();
    let is_a_worktree = top.parent()?.ends_with(WORKTREES);
    by_branch.or_else(|| if is_a_worktree { top.file_name()?.parse().ok() } else { None })
}

/// The top of the work tree around `folder`.
pub fn checkout(folder: &Utf8Path) -> String {
    real(folder).ancestors().find(|top| top.join(".git").exists()).map_or(UNKNOWN.into(), Utf8Path::to_string)
}

/// The ids in whatever looks like a campaign's branch or worktree in `text`.
fn named_in(text: &str) -> impl Iterator<Item = BeadId> {
    let worktrees = text.split(WORKTREES).skip(1).filter_map(|rest| rest.strip_prefix('/'));
    text.split(BRANCH_PREFIX).skip(1).chain(worktrees).filter_map(|rest| {
        let name = rest.split(|c: char| !c.is_alphanumeric() && !"-_.+".contains(c)).next()?;
        // `..` starts a range, and `BeadId::branch` adds `_` to an id that ends in `.lock`.
        name.split("..").next()?.replace(".lock_", ".lock").parse().ok()
    })
}

/// Whether a refspec may write one of the refs through which clones share campaigns.
fn names_our_refs(refspec: &str) -> bool {
    let target = refspec.rsplit(':').next().unwrap_or_default().trim_start_matches('+');
    let is_matched =
        |(start, _): (&str, &str)| start.starts_with("refs/") && DOCUMENT_REFS.starts_with(start);
    target.contains(DOCUMENT_REFS.trim_start_matches("refs/"))
        || target.split_once('*').is_some_and(is_matched)
}
