//! A request as the command line that would make it.

use super::*;
use crate::text::shell::CommandLine;

/// `program` is our name, with any options that go before the command.
pub fn words(program: CommandLine, request: &Request) -> CommandLine {
    let command = |name: &str| program.clone().args(name.split(' '));
    let on = |name: &str, campaign: &BeadId| command(name).flag("campaign", campaign);
    // A person's commands take a bare id, which is shorter to type.
    let bare = |name: &str, campaign: &BeadId| command(name).arg(campaign);
    let saying = |name: &str, campaign: &BeadId, Message { paragraphs, file }: &Message| {
        bare(name, campaign).args(paragraphs.iter().flat_map(|text| ["-m", text])).flag_if("file", file)
    };
    match request {
        Request::New(New { text, file, from, plan, parent, walk, after, run }) => command("new")
            .args(text)
            .flag_if("file", file)
            .flag_if("from", from)
            .switch("plan", *plan)
            .flag_if("parent", parent)
            .flag_if("walk", walk)
            .flag_if("after", after)
            .switch("run", *run),
        Request::Handoff(it) => command("handoff")
            .flag("decision", it.decision)
            .flag("brief", &it.brief)
            .flag_if("parent", &it.parent)
            .switch("create", it.create)
            .flag_if("campaign", &it.campaign)
            .flag_if("title", &it.title)
            .flag_if("purpose", &it.purpose)
            .flag_if("walk", &it.walk)
            .flag_if("difficulty", it.difficulty)
            .flag_if("after", &it.after)
            .flag_if("session-id", &it.session),
        Request::Run(it) => command("run")
            .args(it.named())
            .switch("all", it.all)
            .switch("everyone", it.everyone)
            .switch("watch", it.watch)
            .flag_if("jobs", it.jobs)
            .flag_if("agent", &it.agent)
            .flag_if("budget", it.budget)
            .flag_if("model", it.pins.iter().map(|pin| format!("{}={}", pin.stage, pin.choice)))
            .switch("allow-publish", it.allow_publish)
            .switch("interactive", it.interactive),
        Request::Init { campaign, session } => on("init", campaign).flag_if("session-id", session),
        Request::EntryContext { campaign, brief } => on("entry-context", campaign).flag("brief", brief),

        Request::Context { campaign, session } => on("context", campaign).flag_if("session-id", session),
        Request::Advance(Advance { campaign, from, session, verdict, retest, merge, with_context }) => {
            on("advance", campaign)
                .flag("from", from)
                .flag_if("verdict", verdict)
                .switch("rework", *retest)
                .flag_if("merge", merge)
                .switch("context", *with_context)
                .flag_if("session-id", session)
        }
        Request::Deliver(Deliver { campaign, title, summary, allow_publish, digest, finish }) => {
            if *allow_publish { bare("deliver", campaign) } else { on("deliver", campaign) }
                .flag_if("title", title)
                .flag_if("summary", summary)
                .switch("allow-publish", *allow_publish)
                .flag_if("digest", digest)
                .switch("finish", *finish)
        }
        Request::Ask(Said { campaign, message }) => saying("ask", campaign, message),

        Request::Approve(Approve { campaign, stage, digest, extra_round, as_is }) => {
            bare("approve", campaign)
                .flag_if("stage", stage)
                .flag_if("digest", digest)
                .switch("extra-round", *extra_round)
                .switch("as-is", *as_is)
        }
        Request::Reject(Reject { campaign, message, from_request, edit, to, merge }) => {
            saying("reject", campaign, message)
                .switch("from-request", *from_request)
                .switch("edit", *edit)
                .flag_if("to", to)
                .flag_if("merge", merge)
        }
        Request::Merge(campaign) => bare("merge", campaign),
        Request::Answer(Said { campaign, message }) => saying("answer", campaign, message),
        Request::Pause(campaign) => bare("pause", campaign),
        Request::Resume(Said { campaign, message }) => saying("resume", campaign, message),
        Request::Cancel(Said { campaign, message }) => saying("cancel", campaign, message),

        Request::Status(Status { campaign, brief, mine }) => {
            command("status").args(campaign).flag_if("brief", brief).switch("mine", *mine)
        }
        Request::Log(Log { campaign, since, transcript, follow }) => command("log")
            .args(campaign)
            .flag_if("since", since.map(|since| since.0))
            .switch("transcript", transcript.is_some())
            .args(transcript.flatten())
            .switch("follow", *follow),
        Request::Show(campaign) => bare("show", campaign),
        Request::Graph(Graph { campaign, walk }) => {
            command("graph").flag_if("campaign", campaign).flag_if("walk", walk)
        }
        Request::Discover { brief } => command("discover").flag("brief", brief),
        Request::Lint { paths, .. } => command("lint").args(paths),
        Request::Check { export, .. } => command("check").flag_if("export", export),

        Request::Repair(RepairCommand::Campaign(repair)) => match repair {
            Repair::Withdraw(it) => on("repair withdraw", &it.campaign).flag("reason", &it.reason),
            Repair::Relink { campaign, brief } => on("repair relink", campaign).flag("brief", brief),
            Repair::Reparent { campaign, parent } => on("repair reparent", campaign).flag("parent", parent),
            Repair::Reopen(campaign) => on("repair reopen", campaign),
            Repair::Restore(campaign) => on("repair restore", campaign),
            Repair::Reapprove(it) => bare("repair reapprove", &it.campaign).flag("reason", &it.reason),
            Repair::Resync(it) => bare("repair resync", &it.campaign).flag("reason", &it.reason),
            Repair::Repin { campaign, walk } => bare("repair repin", campaign).flag_if("walk", walk),
        },
        Request::Repair(RepairCommand::Redraft { brief }) => command("repair redraft").flag("brief", brief),
        Request::Repair(RepairCommand::Archive { brief }) => command("repair archive").flag("brief", brief),
        Request::Setup(Setup { agents, verifiers, prepare, alias, accept, trial, check }) => command("setup")
            .flag_if("agent", agents.iter().map(|name| &name.0))
            .flag_if("verifier", verifiers.iter().map(|it| format!("{}={}", it.name, it.command)))
            .flag_if("prepare", prepare)
            .switch("alias", *alias)
            .switch("accept", *accept)
            .switch("try", *trial)
            .switch("check", *check),
    }
}
