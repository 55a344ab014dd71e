//! The one `match` from a request to the capability that carries it out.

use super::output::{Answer, Output};
use crate::model::problem::{Exit, Problem};
use crate::model::request::{Access, Graph, Log, New, RepairCommand, Request, RunOptions, Said};
use crate::model::session::Caller;
use crate::text::terminal::BAD;
use crate::workspace::Workspace;
use crate::{board, deliver, entry, repair, run, setup, stages};

pub fn request(output: Output<'_>, workspace: &Workspace, caller: &Caller, request: &Request) -> Answer {
    // `run` needs no terminal, so it checks its caller itself.
    if let Access::Person(what) | Access::Policy(what) = request.access()
        && !matches!(request, Request::Run(_))
        && let Err(refusal) = workspace.require_person(caller, what)
    {
        return output.refusal([vec![refusal], other_problems(workspace, caller, request)].concat());
    }
    let output = Output { view: Some(&workspace.view), ..output };
    match request {
        Request::New(request) => new(output, workspace, caller, request),
        Request::Run(options) => run(output, workspace, caller, options),
        Request::Handoff(request) => output.answer(entry::handoff::run(workspace, caller, request)),
        Request::Init { campaign, session } => {
            output.answer(entry::init::run(workspace, caller, campaign, session.as_deref()))
        }
        Request::EntryContext { campaign, brief } => {
            output.answer(entry::context::run(workspace, campaign, brief))
        }
        Request::Discover { brief } => output.answer(entry::discover::run(workspace, brief)),
        Request::Lint { paths, .. } => output.answer(entry::lint::run(workspace, paths)),
        Request::Repair(RepairCommand::Archive { brief }) => {
            output.answer(entry::archive::run(workspace, brief, None))
        }

        Request::Context { campaign, session } => {
            output.answer(stages::context::run(workspace, caller, campaign, session.as_deref()))
        }
        Request::Advance(request) => output.answer(stages::advance::run(workspace, caller, request)),
        Request::Ask(Said { campaign, message }) => {
            output.answer(stages::people::ask(workspace, caller, campaign, message))
        }
        Request::Approve(request) => output.answer(stages::people::approve(workspace, request)),
        Request::Reject(request) if request.edit => {
            output.answer(board::annotate::reject(workspace, request))
        }
        Request::Reject(request) => output.answer(stages::people::reject(workspace, request)),
        Request::Answer(Said { campaign, message }) => {
            output.answer(stages::people::answer(workspace, campaign, message))
        }
        Request::Pause(campaign) => output.answer(stages::people::pause(workspace, campaign)),
        Request::Resume(Said { campaign, message }) => {
            output.answer(stages::people::resume(workspace, campaign, message))
        }

        Request::Deliver(request) => output.answer(deliver::run(workspace, caller, request)),
        Request::Merge(campaign) => output.answer(deliver::merge::run(workspace, campaign)),

        Request::Status(request) => output.answer(board::status::run(workspace, request)),
        Request::Show(campaign) => {
            paged(output, workspace, output.answer(board::show::run(workspace, campaign)))
        }
        Request::Log(Log { campaign: Some(id), transcript: Some(attempt), follow, .. }) => {
            let live = (*follow && !output.json).then_some(output.page);
            let answer = output.answer(board::transcript::run(workspace, id, *attempt, *follow, live));
            if *follow { answer } else { paged(output, workspace, answer) }
        }
        Request::Log(Log { campaign: Some(id), since, .. }) => {
            output.answer(board::log::of_campaign(workspace, id, since.map(|it| it.0)))
        }
        Request::Log(Log { campaign: None, since, .. }) => {
            output.answer(board::log::of_all(workspace, since.map(|it| it.0)))
        }
        Request::Graph(Graph { campaign, walk }) => {
            output.answer(board::graph::run(workspace, campaign.as_ref(), walk.as_deref()))
        }

        Request::Check { export, .. } => output.answer(repair::check::run(workspace, export.as_deref())),
        Request::Cancel(Said { campaign, message }) => {
            output.answer(repair::cancel(workspace, caller, campaign, message))
        }
        Request::Repair(RepairCommand::Campaign(repair)) => {
            output.answer(repair::run(workspace, caller, repair))
        }
        Request::Repair(RepairCommand::Redraft { brief }) => output.answer(repair::redraft(workspace, brief)),

        Request::Setup(request) => output.answer(setup::run(workspace, request)),
    }
}

/// The request's other problems, so that a person is not asked to run a command that would fail. It takes
/// no lock and contacts no remote.
fn other_problems(workspace: &Workspace, caller: &Caller, request: &Request) -> Vec<Problem> {
    let checked = match request {
        Request::Approve(request) => stages::people::check_approval(workspace, request),
        Request::Deliver(request) => deliver::check(workspace, request),
        Request::Repair(RepairCommand::Campaign(repair)) => repair::check_request(workspace, caller, repair),
        _ => Ok(()),
    };
    checked.err().filter(|found| found.exit() == Exit::Refused).unwrap_or_default().problems
}

/// Returns the answer only if it was not paged. A warning must not be lost behind the pager.
fn paged(output: Output<'_>, workspace: &Workspace, answer: Answer) -> Answer {
    if answer.exit == Exit::Done
        && output.page.terminal.width.is_some()
        && output.page.is_person
        && !output.json
    {
        board::pager::open(&workspace.repo, &format!("{}{}", answer.stderr, answer.stdout));
    }
    answer
}

fn new(output: Output<'_>, workspace: &Workspace, caller: &Caller, request: &New) -> Answer {
    match entry::new::run(workspace, request) {
        Ok(report) if request.run && !workspace.dry_run => {
            // The id must be known, however `run` ends.
            tracing::info!("{}", report.summary);
            let options = RunOptions { ids: Vec::from_iter(report.campaign), ..RunOptions::default() };
            run(output, workspace, caller, &options)
        }
        outcome => output.answer(outcome),
    }
}

fn run(output: Output<'_>, workspace: &Workspace, caller: &Caller, options: &RunOptions) -> Answer {
    let page = output.page;
    match run::run(workspace, caller, options, page, output.json) {
        Ok(summary) if output.json => {
            Answer { exit: summary.exit(), stdout: summary.json(page), stderr: String::new() }
        }
        Ok(summary) => Answer {
            exit: summary.exit(),
            stdout: summary.text(page),
            stderr: page.problems("error", BAD, &summary.failures),
        },
        Err(refusal) => output.refusal(refusal),
    }
}
