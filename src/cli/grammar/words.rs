//! A request as a command line.

use crate::model::id::{BeadId, Commit};
use crate::model::problem::CommandLine;
use crate::model::request::{
    Advance, Approve, Deliver, Handoff, Log, Message, Reject, Repair, Request, Setup, Status,
};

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
        Request::Handoff(Handoff {
            decision,
            brief,
            parent,
            create,
            campaign,
            session,
            title,
            purpose,
            walk,
            difficulty,
            after,
        }) => command("handoff")
            .flag("decision", decision)
            .flag("brief", brief)
            .flag_if("parent", parent)
            .switch("create", *create)
            .flag_if("campaign", campaign)
            .flag_if("title", title)
            .flag_if("purpose", purpose)
            .flag_if("walk", walk)
            .flag_if("difficulty", difficulty)
            .flag_if("after", after)
            .flag_if("session-id", session),
        Request::Init { campaign, session } => on("init", campaign).flag_if("session-id", session),
        Request::EntryContext { campaign, brief } => on("entry-context", campaign).flag("brief", brief),

        Request::Context { campaign, session } => on("context", campaign).flag_if("session-id", session),
        Request::Advance(Advance { campaign, from, session, verdict, retest, merge, with_context }) => {
            on("advance", campaign)
                .flag("from", from)
                .flag_if("verdict", verdict)
                .switch("rework", *retest)
                .flag_if("merge", merge.as_ref().map(Commit::as_str))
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
        Request::Ask { campaign, message } => saying("ask", campaign, message),

        Request::Approve(Approve { campaign, stage, digest, extra_round }) => bare("approve", campaign)
            .flag_if("stage", stage)
            .flag_if("digest", digest)
            .switch("extra-round", *extra_round),
        Request::Reject(Reject { campaign, message, from_request, to, merge }) => {
            saying("reject", campaign, message)
                .switch("from-request", *from_request)
                .flag_if("to", to)
                .flag_if("merge", merge.as_ref().map(Commit::as_str))
        }
        Request::Merge { campaign } => bare("merge", campaign),
        Request::Answer { campaign, message } => saying("answer", campaign, message),
        Request::Pause { campaign } => bare("pause", campaign),
        Request::Resume { campaign, message } => saying("resume", campaign, message),
        Request::Cancel { campaign, message } => saying("cancel", campaign, message),

        Request::Status(Status { campaign, brief, mine }) => {
            command("status").args(campaign).flag_if("brief", brief).switch("mine", *mine)
        }
        Request::Log(Log { campaign, since }) => command("log").args(campaign).flag_if("since", since),
        Request::Graph { campaign, walk } => {
            command("graph").flag_if("campaign", campaign).flag_if("walk", walk)
        }
        Request::Discover { brief } => command("discover").flag("brief", brief),
        Request::Lint { paths } => command("lint").args(paths),
        Request::Check { export } => command("check").flag_if("export", export),

        Request::Repair(campaign, repair) => match repair {
            Repair::Withdraw { reason } => on("repair withdraw", campaign).flag("reason", reason),
            Repair::Relink { brief } => on("repair relink", campaign).flag("brief", brief),
            Repair::Reparent { parent } => on("repair reparent", campaign).flag("parent", parent),
            Repair::Reopen => on("repair reopen", campaign),
            Repair::Restore => on("repair restore", campaign),
            Repair::Reapprove { reason } => bare("repair reapprove", campaign).flag("reason", reason),
            Repair::Resync { reason } => bare("repair resync", campaign).flag("reason", reason),
            Repair::Repin { walk } => bare("repair repin", campaign).flag_if("walk", walk),
        },
        Request::Redraft { brief } => command("repair redraft").flag("brief", brief),
        Request::Archive { brief } => command("repair archive").flag("brief", brief),
        Request::Setup(Setup { agents, verifiers, prepare, alias, trial, check }) => command("setup")
            .flag_if("agent", agents)
            .flag_if("verifier", verifiers.iter().map(|it| format!("{}={}", it.name, it.command)))
            .flag_if("prepare", prepare)
            .switch("alias", *alias)
            .switch("try", *trial)
            .switch("check", *check),
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::super::{Cli, Task};
    use super::*;
    use crate::model::problem::PROGRAM;

    fn parse(line: &str) -> Request {
        let cli = Cli::try_parse_from(shlex::split(line).unwrap()).unwrap_or_else(|error| panic!("{error}"));
        match cli.command.into_task() {
            Ok(Task::Request(request)) => request,
            _ => panic!("`{line}` is no request"),
        }
    }

    #[test]
    fn a_printed_request_parses_back_to_itself() {
        for line in [
            "handoff --decision park --brief 'a b.md' --parent a-1 --create --title=-x --walk quick",
            "handoff --decision continue --brief a.md --parent a-1 --campaign a-2 --after a-3 --difficulty hard",
            "init a-1 --session-id s",
            "entry-context --campaign a-1 --brief a.md",
            "context a-1",
            "advance a-1 --from review --verdict v.json --context",
            "advance a-1 --from deliver --rework",
            "deliver a-1 --title '$(date)' --summary \"it's\" --finish",
            "ask a-1 -m --help -m 'two\nlines'",
            "approve a-1 --stage create-prp --digest 0123456789abcdef",
            "approve a-1 --extra-round",
            "reject a-1 --to create-prp --file=-notes.md",
            "reject a-1 --from-request",
            "answer a-1 -m Yes",
            "merge a-1",
            "pause a-1",
            "resume a-1",
            "cancel a-1 -m No",
            "status --brief a.md",
            "log a-1",
            "graph --walk quick",
            "discover --brief a.md",
            "lint a.md b.md",
            "check --export -",
            "repair withdraw a-1 --reason=-1",
            "repair repin a-1 --walk quick",
            "repair archive --brief a.md",
            "setup --agent codex --verifier 'test=A=1 make' --prepare 'npm ci' --try",
        ] {
            let request = parse(&format!("{PROGRAM} {line}"));
            assert_eq!(parse(&words(CommandLine::new(PROGRAM), &request).to_string()), request, "{line}");
        }
    }
}
