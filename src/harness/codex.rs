//! Codex.

use std::env;
use std::path::PathBuf;

use camino::Utf8Path;
use serde_json::Value;

use super::observation::{FailureKind, Observation};
use super::session::{Launch, Passage, excerpt, items, option, text, words};
use super::{Activation, Cli, EFFORT_LADDER, Profile};
use crate::model::attempt::Usage;

/// Codex's failures have no code, so only its wording says that it has met a limit.
const LIMIT_PHRASES: [&str; 5] = ["usage limit", "rate limit", "high demand", "at capacity", "overloaded"];

pub const PROFILE: Profile = Profile {
    name: "codex",
    title: "Codex",
    session_variable: "CODEX_SESSION_ID",
    settings_folder: ".codex",
    settings_files: &["hooks.json"],
    skills_folder: ".agents/skills",
    skill_prefix: '$',
    activation: Some(Activation {
        steps: "approve the hooks under /hooks, restart",
        record: "config.toml",
        is_done: has_approved_hooks,
    }),
    home_variable: "CODEX_HOME",
    loads_hooks_in_subfolders: true,
    guarded_tools: &["Bash", "apply_patch"],
    ladder: EFFORT_LADDER,
    cleared_variables: &[],
    billed_variables: &["CODEX_API_KEY"],
    sandbox_programs: &[],
    reports_cost: false,
    reserved_options: &[],
    sign_in_command: "codex login",
    resume_argument: "resume",
    cli: &Codex,
};

struct Codex;

impl Cli for Codex {
    fn shell_limits(&self, launch: &Launch<'_>) -> &'static str {
        if has_network(launch) {
            "In your shell, git can only read."
        } else {
            "Your shell has no network, and cannot even listen on a local port. Git can only read."
        }
    }

    fn trial_arguments(&self, hidden: &Utf8Path) -> Vec<String> {
        let is_hidden = ["--", "sh", "-c", r#"! grep -qs . "$0""#, hidden.as_str()].map(str::to_owned);
        [words("sandbox"), permissions(hidden, &[], false), is_hidden.to_vec()].concat()
    }

    fn trial_fault(&self, has_passed: bool, output: &str) -> Option<String> {
        (!has_passed)
            .then(|| format!("its sandbox does not work here, or it is too old: {}", excerpt(output)))
    }

    fn headless_arguments(&self, launch: &Launch<'_>) -> Vec<String> {
        [
            // A login shell's profile may replace the PATH on which the project's tools are.
            words(
                "exec --json -c approval_policy=never -c allow_login_shell=false -c features.memories=false",
            ),
            permissions(&launch.transcripts, &temporary_folders_around(launch.checkout), has_network(launch)),
            option("--add-dir", launch.cache.as_ref()),
            common_arguments(launch),
            option("resume", launch.resumes.then_some(&launch.session)),
            words("-"),
        ]
        .concat()
    }

    fn interactive_arguments(&self, launch: &Launch<'_>, typed: &str) -> Vec<String> {
        [common_arguments(launch), vec![typed.to_owned()]].concat()
    }

    fn observe(&self, line: &Value, seen: &mut Observation) {
        let item = &line["item"];
        match (text(&line["type"]), text(&item["type"])) {
            ("thread.started", _) => seen.begin_turn(&line["thread_id"], &Value::Null),
            ("item.completed", "agent_message") => seen.say(text(&item["text"])),
            ("item.completed", "reasoning") => seen.activity = Some(excerpt(text(&item["text"]))),
            // A plan stays open for the whole turn, and must not keep the idle timer off.
            ("item.started", "todo_list") => {}
            ("item.started", _) => seen.begin_call(&item["id"], excerpt(&call(item))),
            ("item.completed", "error") => {}
            ("item.completed", _) => seen.end_call(&item["id"]),
            // Codex retries after these. Only `turn.failed` is final.
            ("error", _) => seen.activity = Some(excerpt(text(&line["message"]))),
            ("turn.completed", _) => {
                seen.session_total = Usage {
                    input_tokens: line["usage"]["input_tokens"].as_u64(),
                    output_tokens: line["usage"]["output_tokens"].as_u64(),
                    cost_usd: None,
                };
                seen.end_turn();
            }
            ("turn.failed", _) => {
                let message = excerpt(text(&line["error"]["message"]));
                seen.fail(failure_kind(&message), message);
                seen.end_turn();
            }
            _ => {}
        }
    }

    fn passages(&self, line: &Value) -> Vec<Passage> {
        let item = &line["item"];
        let owned = |value: &Value| text(value).to_owned();
        match (text(&line["type"]), text(&item["type"])) {
            ("item.completed", "agent_message") => vec![Passage::Said(owned(&item["text"]))],
            ("item.completed", "error") => vec![Passage::Failed(owned(&item["message"]))],
            (_, "reasoning" | "todo_list") => Vec::new(),
            // A command is shown when it starts, since it may never end.
            ("item.started", "command_execution") => vec![Passage::Ran(call(item))],
            ("item.completed", "command_execution") => {
                let exit = item["exit_code"].as_i64().filter(|code| *code != 0);
                let exit = exit.map(|code| format!("\nExit code {code}")).unwrap_or_default();
                let output = format!("{}{exit}", text(&item["aggregated_output"]).trim_end());
                vec![Passage::Output(output.trim_start_matches('\n').to_owned())]
            }
            ("item.completed", _) => vec![Passage::Ran(call(item))],
            ("item.started", _) => Vec::new(),
            _ => Observation::of(self, line).into_trouble(),
        }
    }
}

/// Each approval is a table named `FILE:EVENT:GROUP:HANDLER`.
fn has_approved_hooks(config: &str, hooks_file: &Utf8Path) -> bool {
    ["session_start", "pre_tool_use"].iter().all(|event| config.contains(&format!("{hooks_file}:{event}:")))
}

fn common_arguments(launch: &Launch<'_>) -> Vec<String> {
    [
        option("-C", Some(launch.folder())),
        option("--add-dir", launch.worktree.as_ref().map(|_| &launch.campaign_folder)),
        option("-m", launch.choice.model.as_ref()),
        option("-c", launch.choice.effort.as_ref().map(|effort| format!("model_reasoning_effort={effort}"))),
        launch.extra_arguments.to_vec(),
    ]
    .concat()
}

/// The usual sandbox, but with a path that it cannot read. Only then does Codex keep a command in the sandbox
/// although the user has saved an approval for it. Their prohibitions still hold.
fn permissions(hidden: &Utf8Path, read_only: &[&str], has_network: bool) -> Vec<String> {
    let read_only: String = read_only.iter().map(|name| format!(r#","{name}"="read""#)).collect();
    let files = format!(r#"{{{}="deny"{read_only}}}"#, Value::from(hidden.as_str()));
    let profile = format!(r#"{{extends=":workspace",filesystem={files},network={{enabled={has_network}}}}}"#);
    [words("-c default_permissions=pipeline"), option("-c", Some(format!("permissions.pipeline={profile}")))]
        .concat()
}

/// Codex ignores that setting beside a profile of permissions, so it is carried over.
fn has_network(launch: &Launch<'_>) -> bool {
    launch.extra_arguments.iter().any(|word| word.ends_with("sandbox_workspace_write.network_access=true"))
}

/// Codex's sandbox can write the temporary folders, so any that holds the user's checkout must be closed.
fn temporary_folders_around(checkout: &Utf8Path) -> Vec<&'static str> {
    [(":slash_tmp", PathBuf::from("/tmp")), (":tmpdir", env::temp_dir())]
        .into_iter()
        .filter(|(_, folder)| folder.canonicalize().is_ok_and(|folder| checkout.starts_with(folder)))
        .map(|(name, _)| name)
        .collect()
}

fn call(item: &Value) -> String {
    if let Some(command) = item["command"].as_str() {
        // Codex reports `/bin/bash -c 'COMMAND'`.
        return match shlex::split(command).as_deref() {
            Some([_, flag, script]) if flag.starts_with('-') => script.clone(),
            _ => command.to_owned(),
        };
    }
    let paths: Vec<&str> = items(&item["changes"]).iter().map(|change| text(&change["path"])).collect();
    if paths.is_empty() { text(&item["type"]).to_owned() } else { format!("Edit {}", paths.join(" ")) }
}

fn failure_kind(message: &str) -> FailureKind {
    let message = message.to_lowercase();
    let status = ["unexpected status ", "last status: "]
        .iter()
        .find_map(|lead| message.split_once(lead)?.1.get(..3)?.parse().ok());
    match status {
        Some(status) => FailureKind::of_http_status(status),
        None if LIMIT_PHRASES.iter().any(|phrase| message.contains(phrase)) => FailureKind::Limit,
        None => FailureKind::Service,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::harness::session::sample;

    #[test]
    fn a_session_is_sandboxed_whether_new_or_resumed() {
        let start = "exec --json -c approval_policy=never -c allow_login_shell=false -c features.memories=false \
            -c default_permissions=pipeline \
            -c permissions.pipeline={extends=\":workspace\",filesystem={\"/app/.git/runs\"=\"deny\"},network={enabled=false}} \
            -C /app/.worktrees/a-1 --add-dir /app/working/campaigns/a-1 -m large -c model_reasoning_effort=high";
        let line = |launch| Codex.headless_arguments(&launch).join(" ");
        assert_eq!(line(sample()), format!("{start} -"));
        assert_eq!(line(Launch { resumes: true, ..sample() }), format!("{start} resume s-1 -"));
        assert!(line(Launch { worktree: None, ..sample() }).contains("-C /app/working/campaigns/a-1 -m"));
    }

    #[test]
    fn only_a_failed_turn_is_a_failure() {
        let cases = [
            ("exceeded retry limit, last status: 429 Too Many Requests", FailureKind::Limit),
            ("We’re currently experiencing high demand", FailureKind::Limit),
            ("unexpected status 401 Unauthorized: rate limit", FailureKind::Service),
            ("stream disconnected before completion", FailureKind::Service),
        ];
        let failure_in = |line| Observation::of(&Codex, &line).failure_kind();
        for (message, kind) in cases {
            let failed = json!({"type": "turn.failed", "error": {"message": message}});
            assert_eq!(failure_in(failed), Some(kind), "{message}");
            let said = json!({"type": "item.completed", "item": {"type": "agent_message", "text": message}});
            assert_eq!(failure_in(said), None);
            assert_eq!(failure_in(json!({"type": "error", "message": message})), None);
        }
    }

    #[test]
    fn a_session_id_that_could_be_an_option_is_not_believed() {
        let session =
            |id| Observation::of(&Codex, &json!({"type": "thread.started", "thread_id": id})).session;
        assert_eq!([session("--last"), session("s-1")], [None, Some(sample().session)]);
    }
}
