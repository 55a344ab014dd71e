//! Claude Code.

use camino::Utf8Path;
use serde_json::{Value, json};

use super::observation::{Denial, FailureKind, Observation};
use super::session::{Launch, Passage, excerpt, items, option, text, words};
use super::{Cli, Profile};
use crate::model::attempt::Usage;

/// Allowed where there is no sandbox. `git *` would include `git config` and `git push`.
const GIT_READS: [&str; 7] = ["status", "diff", "log", "show", "grep", "blame", "ls-files"];
const GIT_WRITES: [&str; 5] = ["add", "commit", "mv", "rm", "restore"];

pub const PROFILE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    session_variable: "CLAUDE_CODE_SESSION_ID",
    settings_folder: ".claude",
    settings_files: &["settings.json", "settings.local.json"],
    skills_folder: ".claude/skills",
    skill_prefix: '/',
    activation: None,
    home_variable: "CLAUDE_CONFIG_DIR",
    loads_hooks_in_subfolders: false,
    guarded_tools: &["Bash", "PowerShell", "Monitor", "Write", "Edit", "MultiEdit"],
    ladder: ["sonnet:medium", "sonnet:high", "opus:medium", "opus:high", "opus:xhigh", "opus:max"],
    cleared_variables: &[
        "CLAUDECODE",
        "CLAUDE_CODE_SIMPLE",
        "CLAUDE_CODE_SAFE_MODE",
        "CLAUDE_CODE_EFFORT_LEVEL",
    ],
    billed_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    sandbox_programs: if cfg!(target_os = "linux") { &["bwrap", "socat"] } else { &[] },
    reports_cost: true,
    // Claude Code reads only the last `--settings`, and ours holds the sandbox.
    reserved_options: &["--settings"],
    sign_in_command: "claude auth login",
    resume_argument: "--resume",
    cli: &Claude,
};

struct Claude;

impl Cli for Claude {
    /// It reads the project's settings only in the folder that it starts in.
    fn headless_folder<'a>(&self, launch: &'a Launch<'_>) -> &'a Utf8Path {
        launch.worktree.as_deref().unwrap_or(launch.checkout)
    }

    fn shell_limits(&self, launch: &Launch<'_>) -> &'static str {
        match (launch.has_sandbox, &launch.worktree) {
            (true, Some(_)) => {
                "Your shell has no network, unless the user has opened it, and git can only read."
            }
            (true, None) => "Your shell cannot write in the project, so write with your file tools.",
            (false, Some(_)) => "Your shell runs only git and the tests, typed exactly as above.",
            (false, None) => "Your shell runs only git's commands that read, so write with your file tools.",
        }
    }

    fn trial_arguments(&self, _: &Utf8Path) -> Vec<String> {
        words("--help")
    }

    fn trial_fault(&self, _: bool, help: &str) -> Option<String> {
        let is_old = help.contains("--print") && !help.contains("--permission-prompts");
        is_old.then(|| "it is too old to have --permission-prompts".to_owned())
    }

    fn headless_arguments(&self, launch: &Launch<'_>) -> Vec<String> {
        let mode = if launch.worktree.is_some() { "acceptEdits" } else { "default" };
        let settings = json!({
            // All worktrees share that memory, so a fresh stage would read the notes of earlier ones.
            "autoMemoryEnabled": false,
            "permissions": { "allow": allowed_tools(launch), "deny": denied_tools(launch) },
            "sandbox": sandbox(launch),
        });
        [
            words("-p --output-format stream-json --verbose --permission-prompts none"),
            option("--permission-mode", Some(mode)),
            option("--settings", Some(settings)),
            option(if launch.resumes { "--resume" } else { "--session-id" }, Some(&launch.session)),
            option("--max-budget-usd", launch.dollars_left),
            common_arguments(launch),
        ]
        .concat()
    }

    fn interactive_arguments(&self, launch: &Launch<'_>, typed: &str) -> Vec<String> {
        // The prompt goes first, since `--add-dir` would take it for another folder.
        [
            vec![typed.to_owned()],
            option("--settings", Some(json!({"autoMemoryEnabled": false}))),
            common_arguments(launch),
        ]
        .concat()
    }

    fn observe(&self, line: &Value, seen: &mut Observation) {
        let blocks = items(&line["message"]["content"]).iter();
        match (text(&line["type"]), text(&line["subtype"])) {
            ("system", "init") => seen.begin_turn(&line["session_id"], &line["model"]),
            ("system", "api_retry") => {
                seen.activity = Some(format!("retrying after {}", excerpt(text(&line["error"]))));
            }
            ("system", "background_tasks_changed") => seen.background_tasks = items(&line["tasks"]).len(),
            ("rate_limit_event", _) if line["rate_limit_info"]["status"] == "rejected" => {
                seen.limit_ends = line["rate_limit_info"]["resetsAt"].as_i64().or(seen.limit_ends);
            }
            // An API error arrives as an assistant message, but the model cannot set this field.
            ("assistant", _) if line["error"].is_string() => api_error(line, seen),
            ("assistant", _) => blocks.for_each(|block| models_block(block, seen)),
            // Its text is not the model's: it may be a skill, or a subagent's prompt.
            ("user", _) => {
                blocks
                    .filter(|it| it["type"] == "tool_result")
                    .for_each(|it| seen.end_call(&it["tool_use_id"]));
            }
            ("result", _) => result(line, seen),
            _ => {}
        }
    }

    fn passages(&self, line: &Value) -> Vec<Passage> {
        match text(&line["type"]) {
            // The result repeats an API error.
            "assistant" if line["error"].is_string() => Vec::new(),
            "assistant" => items(&line["message"]["content"]).iter().filter_map(passage).collect(),
            "user" => items(&line["message"]["content"]).iter().filter_map(tool_output).collect(),
            _ => Observation::of(self, line).into_trouble(),
        }
    }
}

fn common_arguments(launch: &Launch<'_>) -> Vec<String> {
    [
        option("--model", launch.choice.model.as_ref()),
        option("--effort", launch.choice.effort.as_ref()),
        option("--add-dir", launch.worktree.as_ref().map(|_| &launch.campaign_folder)),
        launch.extra_arguments.to_vec(),
    ]
    .concat()
}

fn sandbox(launch: &Launch<'_>) -> Value {
    if !launch.has_sandbox {
        return json!({"enabled": false});
    }
    // By default, it can write where it starts, and most of git's folder: every branch, and our state.
    let mut read_only = vec![format!("/{}", launch.git_folder)];
    if launch.worktree.is_none() {
        read_only.push(format!("/{}", launch.checkout));
    }
    let writable = Vec::from_iter(launch.cache.iter().map(|cache| format!("/{cache}")));
    json!({
        "enabled": true, "failIfUnavailable": true, "autoAllowBashIfSandboxed": true, "allowUnsandboxedCommands": false,
        "filesystem": {"denyWrite": read_only, "allowWrite": writable},
    })
}

fn allowed_tools(launch: &Launch<'_>) -> Vec<String> {
    // In a rule, an absolute path begins with two slashes.
    let mut rules =
        vec![format!("Read(/{}/**)", launch.checkout), format!("Edit(/{}/**)", launch.campaign_folder)];
    if !launch.has_sandbox {
        let git = |command| format!("Bash(git {command} *)");
        rules.extend(GIT_READS.map(git));
        if launch.worktree.is_some() {
            rules.extend(GIT_WRITES.map(git));
            // Each command of a list is checked by itself.
            let commands = launch.verifiers.iter().flat_map(|verifier| verifier.split("&&"));
            rules.extend(commands.map(|command| format!("Bash({} *)", command.trim())));
        }
    }
    rules
}

/// In the user's checkout, a rule of the project's that allows edits must not reach the code.
fn denied_tools(launch: &Launch<'_>) -> Vec<String> {
    let entries =
        launch.checkout.read_dir_utf8().into_iter().flatten().flatten().map(|entry| entry.into_path());
    let others =
        entries.filter(|path| launch.worktree.is_none() && !launch.campaign_folder.starts_with(path));
    let mut rules =
        Vec::from_iter(others.map(|path| format!("Edit(/{path}{})", if path.is_dir() { "/**" } else { "" })));
    rules.sort();
    rules
}

fn models_block(block: &Value, seen: &mut Observation) {
    match text(&block["type"]) {
        "tool_use" => seen.begin_call(&block["id"], call_summary(text(&block["name"]), &block["input"])),
        "text" => seen.say(text(&block["text"])),
        _ => {}
    }
}

fn call_summary(tool: &str, input: &Value) -> String {
    excerpt(&format!("{tool} {}", excerpt(subject(input))))
}

fn subject(input: &Value) -> &str {
    let fields = ["command", "file_path", "pattern", "url", "description"];
    fields.iter().find_map(|field| input[field].as_str()).unwrap_or_default()
}

fn passage(block: &Value) -> Option<Passage> {
    match (text(&block["type"]), text(&block["name"])) {
        ("text", _) => Some(Passage::Said(text(&block["text"]).to_owned())),
        ("tool_use", "Bash") => Some(Passage::Ran(subject(&block["input"]).to_owned())),
        ("tool_use", tool) => Some(Passage::Ran(format!("{tool} {}", subject(&block["input"])))),
        _ => None,
    }
}

fn tool_output(block: &Value) -> Option<Passage> {
    let parts = items(&block["content"]).iter().map(|part| text(&part["text"]));
    let output = block["content"].as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n");
    // A reader is shown only the end of a long output.
    let output = match output.split_once('\n') {
        Some((exit, rest)) if exit.starts_with("Exit code ") => format!("{}\n{exit}", rest.trim_end()),
        _ => output,
    };
    (block["type"] == "tool_result").then_some(Passage::Output(output))
}

/// A subagent's error is its parent's to handle.
fn api_error(line: &Value, seen: &mut Observation) {
    let kind = match text(&line["error"]) {
        _ if !line["parent_tool_use_id"].is_null() => return,
        "rate_limit" | "overloaded" | "server_error" => FailureKind::Limit,
        _ => FailureKind::Service,
    };
    seen.fail(kind, excerpt(text(&line["message"]["content"][0]["text"])));
}

fn result(line: &Value, seen: &mut Observation) {
    // Unlike `usage`, this has what subagents used.
    let tokens = |kinds: &[&str]| {
        let models = line["modelUsage"].as_object()?.values();
        models
            .flat_map(|model| kinds.iter().filter_map(|kind| model[kind].as_u64()))
            .reduce(u64::saturating_add)
    };
    seen.session_total = Usage {
        input_tokens: tokens(&["inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"]),
        output_tokens: tokens(&["outputTokens"]),
        cost_usd: line["total_cost_usd"].as_f64().filter(|dollars| (0.0..1e9).contains(dollars)),
    };
    items(&line["permission_denials"]).iter().for_each(|denied| seen.deny(denial(denied)));
    // After an API error, `subtype` is still `success`.
    if line["is_error"] == true {
        let kind = line["api_error_status"].as_u64().map_or(FailureKind::Other, FailureKind::of_http_status);
        let said =
            [&line["result"], &line["errors"][0], &line["subtype"]].into_iter().find_map(Value::as_str);
        seen.fail(kind, excerpt(said.unwrap_or_default()));
    }
    seen.end_turn();
}

fn denial(denial: &Value) -> Denial {
    let (tool, input) = (text(&denial["tool_name"]), &denial["tool_input"]);
    let rule = match (input["command"].as_str(), input["file_path"].as_str()) {
        (Some(command), _) => format!("{tool}({command})"),
        (None, Some(path)) => format!("{}(/{path})", if tool == "Read" { tool } else { "Edit" }),
        (None, None) => tool.to_owned(),
    };
    Denial { call: call_summary(tool, input), rule: excerpt(&rule) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::session::sample;

    #[test]
    fn a_session_is_sandboxed_or_held_to_git_and_the_verifiers() {
        let line = |launch| Claude.headless_arguments(&launch).join(" ");
        let sandboxed = line(sample());
        assert!(sandboxed.contains(r#""allowUnsandboxedCommands":false"#) && !sandboxed.contains("Bash("));
        assert!(
            sandboxed.ends_with(
                "--session-id s-1 --model large --effort high --add-dir /app/working/campaigns/a-1"
            )
        );

        let bare = line(Launch { has_sandbox: false, resumes: true, dollars_left: Some(1.5), ..sample() });
        for part in ["Bash(git commit *)", "Bash(make test *)", "--resume s-1 --max-budget-usd 1.5"] {
            assert!(bare.contains(part), "{part} in {bare}");
        }
        let planning = line(Launch { has_sandbox: false, worktree: None, ..sample() });
        assert!(planning.contains("Read(//app/**)"));
        assert!(
            ["git commit", "make", "--add-dir"].iter().all(|part| !planning.contains(part)),
            "{planning}"
        );
    }

    #[test]
    fn only_its_own_error_events_are_failures() {
        let said = json!({"content": [{"type": "text", "text": "API Error: 429 rate_limit"}]});
        let cases = [
            (
                json!({"type": "result", "subtype": "success", "is_error": true, "api_error_status": 429}),
                Some(FailureKind::Limit),
            ),
            (json!({"type": "result", "is_error": true, "api_error_status": 529}), Some(FailureKind::Limit)),
            (
                json!({"type": "result", "is_error": true, "api_error_status": 401}),
                Some(FailureKind::Service),
            ),
            (
                json!({"type": "result", "is_error": true, "subtype": "error_max_turns"}),
                Some(FailureKind::Other),
            ),
            (json!({"type": "assistant", "error": "authentication_failed"}), Some(FailureKind::Service)),
            (json!({"type": "assistant", "error": "rate_limit", "parent_tool_use_id": "t"}), None),
            (json!({"type": "assistant", "message": said}), None),
            (json!({"type": "result", "is_error": false, "result": "API Error: 429"}), None),
            (json!({"type": "system", "subtype": "api_retry", "error_status": 429}), None),
            (json!([1, {"type": 2}]), None),
        ];
        for (line, kind) in cases {
            assert_eq!(Observation::of(&Claude, &line).failure_kind(), kind, "{line}");
        }
    }

    #[test]
    fn what_the_model_is_told_is_not_what_it_said() {
        let content = json!([{"type": "text", "text": "Do it"}, {"type": "tool_result", "tool_use_id": "t"}]);
        let seen = Observation::of(&Claude, &json!({"type": "user", "message": {"content": content}}));
        assert!(seen.has_called_a_tool && seen.closing_words.is_empty() && seen.activity.is_none());
    }

    #[test]
    fn a_denial_names_the_rule_that_would_allow_it() {
        let denied = json!({"tool_name": "Bash", "tool_input": {"command": "make test"}});
        let seen = Observation::of(&Claude, &json!({"type": "result", "permission_denials": [denied]}));
        let expected = Denial { call: "Bash make test".to_owned(), rule: "Bash(make test)".to_owned() };
        assert_eq!(seen.denials, [expected]);
    }
}
