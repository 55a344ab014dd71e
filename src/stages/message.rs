//! Reading the words that come with a decision.

pub use crate::entry::message::read;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::model::request::Reject;
use crate::workspace::{Workspace, forge};

/// The person's own words, if any, then the request's comments and failing checks. Takes no lock.
pub fn request_feedback(workspace: &Workspace, request: &Reject) -> Result<String, Problem> {
    let own = request.message.is_given().then(|| read(workspace, &request.message)).transpose()?;
    let (campaign, policy) = workspace.with_policy(|| workspace.campaign(&request.campaign))?;
    let missing = |found: String| {
        let fix =
            Next::advice("Run the same command with -m TEXT in place of --from-request").by(Who::Person);
        Problem::new(Code::FeedbackMissing, format!("expected feedback on a request, but {found}"), fix)
    };
    let delivery = campaign.trail.last_delivery().map(|last| last.delivery);
    let (forge, url) = delivery
        .and_then(|it| it.mode.forge().zip(it.url.as_deref()))
        .ok_or_else(|| missing(format!("{} has opened none", campaign.id())))?;
    let feedback = forge::request_feedback(&workspace.repo, forge, policy.remote(), url)?;
    if feedback.trim().is_empty() {
        return Err(missing(format!("{url} has no unresolved comment and no failing check")));
    }
    Ok(own.into_iter().chain([feedback]).collect::<Vec<_>>().join("\n\n"))
}
