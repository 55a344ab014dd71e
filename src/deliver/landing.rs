//! The one commit that a delivery makes: its tree, and its parents.

use super::rules::CheckedDelivery;
use crate::git::{Ancestry, Commit, Entry, Git, Merge};
use crate::model::problem::Problem;
use crate::rules::branch::FileKind;
use crate::workspace::{Repo, merged, secrets};

pub enum Landing {
    /// The destination has the work, since this commit.
    Made(Commit),
    New {
        tree: String,
        parents: Vec<Commit>,
    },
}

/// The change, on the base's tip `onto`.
pub fn on_base(repo: &Repo, checked: &CheckedDelivery<'_>, onto: &Commit) -> Result<Landing, Problem> {
    if let Some(made) = made_in(repo, checked, onto)? {
        return Ok(Landing::Made(made));
    }
    let git = repo.git();
    let earlier = earlier_delivery(git, checked, onto)?;
    let tree = with_the_users_documents(repo, checked, onto, &change_on(git, checked, onto, earlier)?)?;
    Ok(if tree == git.tree(onto)? {
        Landing::Made(onto.clone())
    } else {
        Landing::New { tree, parents: vec![onto.clone()] }
    })
}

/// The change, for the campaign's branch on the remote. `pushed` is that branch, if the remote has it,
/// and `fork` the base commit last taken in.
pub fn on_branch(
    repo: &Repo,
    checked: &CheckedDelivery<'_>,
    pushed: Option<&Commit>,
    fork: &Commit,
) -> Result<Landing, Problem> {
    let git = repo.git();
    let mut tree = change_on(git, checked, fork, None)?;
    let Some(pushed) = pushed else { return Ok(Landing::New { tree, parents: vec![fork.clone()] }) };
    if let Some(made) = made_in(repo, checked, pushed)? {
        return Ok(Landing::Made(made));
    }
    // What others have pushed stays, and only what the campaign has changed since its last delivery is added.
    if git.ancestry(Some(checked.tip), pushed)? != Ancestry::HasIt {
        let earlier = Vec::from_iter(earlier_delivery(git, checked, pushed)?);
        let ours = git.scratch_commit(&tree, &[&[checked.tip], &earlier[..]].concat())?;
        tree = match git.merge_since(pushed, &ours, &earlier)? {
            Merge::Clean { tree } => tree,
            Merge::Conflicts(paths) => return Err(checked.conflicts_with_pushed(pushed, &paths)),
        };
    }
    let mut parents = vec![pushed.clone()];
    if git.ancestry(Some(pushed), fork)? != Ancestry::HasIt {
        parents.push(fork.clone());
    } else if tree == git.tree(pushed)? {
        return Ok(Landing::Made(pushed.clone()));
    }
    Ok(Landing::New { tree, parents })
}

/// The commit that an earlier run made of this very work, if `head` has it.
fn made_in(repo: &Repo, checked: &CheckedDelivery<'_>, head: &Commit) -> Result<Option<Commit>, Problem> {
    let made = merged::commit_made_of(repo, checked.position.campaign, checked.tip);
    match made {
        Some(made) if repo.git().has(head, &made)? => Ok(Some(made)),
        _ => Ok(None),
    }
}

/// The branch's tip at the last delivery that `head` has.
fn earlier_delivery<'a>(
    git: Git<'_>,
    checked: &CheckedDelivery<'a>,
    head: &Commit,
) -> Result<Option<&'a Commit>, Problem> {
    for delivered in checked.position.trail().deliveries().filter(|it| !it.delivery.pending) {
        if git.has(head, delivered.commit)? && git.has_commit(delivered.tip)? {
            return Ok(Some(delivered.tip));
        }
    }
    Ok(None)
}

/// The tree of `onto` with the campaign's change, which is all that the branch has beyond the base commits
/// that it took in. So what has since been taken out of the base does not come back.
fn change_on(
    git: Git<'_>,
    checked: &CheckedDelivery<'_>,
    onto: &Commit,
    earlier: Option<&Commit>,
) -> Result<String, Problem> {
    let mut taken_in = Vec::new();
    for commit in checked.position.trail().taken_in() {
        if !git.has(onto, commit)? && git.has_commit(commit)? {
            taken_in.push(commit);
        }
    }
    let tip = match earlier {
        // The branch may have been rewritten since.
        Some(earlier) => &git.scratch_commit(&git.tree(checked.tip)?, &[checked.tip, earlier])?,
        None => checked.tip,
    };
    let known = Vec::from_iter(taken_in.iter().copied().chain(earlier));
    let paths = match git.merge_since(onto, tip, &known)? {
        Merge::Clean { tree } => return Ok(tree),
        Merge::Conflicts(paths) => paths,
    };
    if !git.has(checked.tip, onto)? {
        return Err(checked.conflicts_with(onto, &paths));
    }
    match taken_in.first() {
        Some(dropped) if checked.position.trail().taken_in().next() != Some(onto) => {
            Err(checked.builds_on_dropped(dropped, onto, &paths))
        }
        // These conflicts were resolved when the branch took in `onto`.
        _ => Ok(git.tree(checked.tip)?),
    }
}

/// A plan or a review that the branch has committed lands as the user's checkout has it, ticks and all.
fn with_the_users_documents(
    repo: &Repo,
    checked: &CheckedDelivery<'_>,
    onto: &Commit,
    tree: &str,
) -> Result<String, Problem> {
    let (git, mut files) = (repo.git(), Vec::new());
    let changed = git.changed(onto, tree)?;
    for file in changed.iter().filter(|it| FileKind::of(&checked.position, &it.path) == FileKind::Artifact) {
        if let Some(entry) = &file.new
            && repo.root.join(&file.path).is_file()
        {
            let id = git.run(&["hash-object", "-w", "--", repo.root.join(&file.path).as_str()])?;
            // No stage has judged this version.
            if entry.id != id {
                secrets::check_none(repo, &repo.policy()?, &file.path, &git.blob(&id)?)?;
            }
            files.push((file.path.as_str(), Some(Entry { id, ..entry.clone() })));
        }
    }
    Ok(git.with_files(tree, &files)?)
}
