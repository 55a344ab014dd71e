//! What `run` makes of a harness's events. A script stands in for Claude Code, to fail on cue.

use rustix::process::Signal;

use super::{Project, assert_gone};

/// It runs the scripted agent between the events that begin and end a turn. A turn costs a dollar.
const CLAUDE: &str = r#"[ "$1" != --help ] || exec echo "--print ${RELEASE:---permission-prompts}"
echo "$*" >>"$NOTES/arguments"; env >"$NOTES/environment"
case $* in *--resume*) [ ! -e "$NOTES/lost-$PIPELINE_SESSION" ] || exit 1 ;; esac
echo turn >>"$NOTES/session-$PIPELINE_SESSION"
echo "{\"type\":\"system\",\"subtype\":\"init\",\"session_id\":\"$PIPELINE_SESSION\",\"model\":\"a-model\"}"
sh "$NOTES/agent.sh" || exit
turns=$(grep -c . "$NOTES/session-$PIPELINE_SESSION")
echo "{\"type\":\"result\",\"is_error\":false,\"total_cost_usd\":$turns,\"modelUsage\":{\"a-model\":{\"inputTokens\":${turns}0}}}""#;

impl Project {
    pub fn imitate_claude(&self) {
        self.scratch.shim("claude", &format!("export NOTES='{}'\n{CLAUDE}", self.scratch.outside())).unwrap();
        self.policy("agent", "claude");
    }
}

pub fn error(status: u16) -> String {
    format!(
        r#"echo '{{"type":"result","subtype":"success","is_error":true,"api_error_status":{status},"result":"API Error"}}'; exit 1"#
    )
}

#[test]
fn a_refusal_goes_to_the_same_session_and_the_reviewer_gets_a_new_one() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.imitate_claude();
    project.script("implement-1", "true");
    project.script("review-1", r#"touch "$NOTES/lost-$PIPELINE_SESSION"; echo '{"type":"assistant","message":{"content":[{"type":"text","text":"429 rate limit"}]}}'"#);

    let person = project.person().env("ANTHROPIC_API_KEY", "dummy").env("CLAUDE_CODE_SIMPLE", "1");
    let reply = person.ok(&format!("run {id}"));
    let sessions: Vec<_> = project.starts().into_iter().map(|[_, _, session, _]| session).collect();
    let [first, second, review, after_loss] = &sessions[..] else { panic!("{sessions:?}") };
    assert!(first == second && second != review && review != after_loss, "{sessions:?}");
    let usage = &reply["campaigns"][0]["usage"];
    assert_eq!((&usage["cost_usd"], &usage["input_tokens"]), (&4.0.into(), &40.into()), "{reply}");
    reply.says("api-key-billed", "ANTHROPIC_API_KEY");
    assert!(!project.read(project.note("environment")).contains("CLAUDE_CODE_SIMPLE"));
}

#[test]
fn a_rate_limit_holds_every_campaign_until_the_reset_and_counts_no_attempt() {
    let project = Project::new();
    let ids = ["one", "two"].map(|name| project.planned(name, "--walk quick"));
    project.imitate_claude();
    project.policy("max-attempts", "1");
    let limit = r#"echo "{\"type\":\"rate_limit_event\",\"rate_limit_info\":{\"status\":\"rejected\",\"resetsAt\":$(cat "$NOTES/reset")}}""#;
    project.script(
        "implement",
        &format!(
            r#"
        [ -e "$NOTES/reset" ] || {{ echo $(($(date +%s) + 4)) >"$NOTES/reset"; {limit}; {}; }}
        [ "$(date +%s)" -ge "$(cat "$NOTES/reset")" ] && build"#,
            error(429)
        ),
    );

    let reply = project.person().ok("run --all --jobs 1");
    assert!(
        reply.list("campaigns").iter().all(|it| it["outcome"] == "done" && it["attempts"] == 1),
        "{reply}"
    );
    assert_eq!(project.starts().len(), 3);
    assert_eq!(ids.map(|id| project.endings(&id)), [["finished"]; 2]);
}

#[test]
fn money_runs_out_and_a_denied_tool_is_named() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.imitate_claude();
    project.policy("max-cost", "0.5");
    project.runs(&id, "stopped", "cost-exceeded");
    assert_eq!(project.stages_started(&id), ["implement"]);
    assert!(project.read(project.note("arguments")).contains("--max-budget-usd 0.5"));

    project.policy("max-cost", "5");
    project.person().ok(&format!("resume {id}"));
    project.script("review", r#"echo '{"type":"result","permission_denials":[{"tool_name":"Bash","tool_input":{"command":"make test"}}]}'"#);
    project.runs(&id, "stopped", "no-progress").says("no-progress", "Bash(make test)");
}

#[test]
fn an_open_tool_call_is_not_idle_and_a_hang_after_the_result_is_ended() {
    let project = Project::new();
    let id = project.planned("search", "--walk quick");
    project.imitate_claude();
    project.policy("idle-timeout", "1.5");
    let call = r#"{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":"Bash"}]}}"#;
    project.script(
        "implement",
        &format!(r#"echo '{call}'; sleep 2.5; build; echo '{{"type":"result"}}'; hang"#),
    );
    project.runs(&id, "done", "");
    assert_gone(&project.hanging());
    assert_eq!(project.endings(&id), ["finished"]);
}

#[test]
fn a_harness_that_is_too_old_or_has_no_sandbox_is_refused_before_any_attempt() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.imitate_claude();
    project
        .person()
        .env("RELEASE", "old")
        .inert(&format!("run {id}"), 3, &["agent-unavailable"])
        .says("agent-unavailable", "too old");
    project.scratch.shim("codex", "echo 'No user namespaces' >&2; exit 1").unwrap();
    project
        .person()
        .inert(&format!("run {id} --agent codex"), 3, &["agent-unavailable"])
        .says("agent-unavailable", "No user namespaces");
}

#[test]
fn the_next_attempt_has_the_bases_settings_and_the_branchs_are_put_back() {
    let project = Project::new();
    project.sh("mkdir -p .codex; echo base >.codex/config.toml; echo base >opencode.json; git add .codex opencode.json; git commit -qm Settings");
    project.write(".git/info/exclude", "*.local.json\n");
    let id = project.planned("search", "");
    let look = r#"cat .codex/config.toml opencode.json .mcp.json .gemini/settings.local.json docs/CLAUDE.md >"$NOTES/seen-$PIPELINE_STAGE" || true"#;
    let files = ".codex/config.toml .mcp.json .gemini/settings.local.json docs/CLAUDE.md";
    project.script(
        "implement-1",
        &format!("mkdir -p .gemini docs; echo branch | tee {files}; rm opencode.json; exit 1"),
    );
    project.script("implement-2", &format!("{look}; rm .mcp.json.on-branch; hang"));
    project.script("review", &format!("{look}; ask Why?"));

    let mut runner = project.spawn(&id);
    let pids = project.hanging();
    runner.signal(Signal::KILL);
    assert_gone(&pids);
    project.runs(&id, "needs-person", "question-open");

    let seen = |stage| project.read(project.note(&format!("seen-{stage}")));
    assert_eq!([seen("implement"), seen("review")], ["base\nbase\nbranch\n", "base\nbase\n"]);
    let changes = project.git(&["diff", "--name-status", &format!("main...campaign/{id}")]);
    assert_eq!(changes, format!("M\t.codex/config.toml\nA\t{id}.txt\nA\tdocs/CLAUDE.md\nD\topencode.json"));
    assert_eq!(
        project.git(&["for-each-ref", "refs/pipeline-transition/campaign"]),
        "",
        "the swap passed for the reviewer's edit"
    );
}

#[test]
fn a_reviewer_has_the_bases_version_of_what_its_instructions_import_or_link_to() {
    let project = Project::new();
    project.sh("mkdir -p docs web; echo 'See @docs/rules.md, @package.json and @../outside.md.' >CLAUDE.md
         echo '@../style.md @rules.md' >docs/rules.md; ln -s ../docs/web.md web/AGENTS.md
         echo base | tee style.md docs/web.md docs/other.md package.json
         git add CLAUDE.md docs web style.md package.json; git commit -qm Instructions");
    let id = project.planned("search", "");
    let files = "docs/rules.md style.md docs/web.md docs/other.md package.json";
    project.script("implement", &format!("echo branch | tee -a {files}; build"));
    project.script("review", &format!(r#"grep -l branch {files} >"$NOTES/seen"; ask Why?"#));

    project.runs(&id, "needs-person", "question-open");

    assert_eq!(project.read(project.note("seen")), "docs/other.md\npackage.json\n");
    assert_eq!(project.read(format!(".worktrees/{id}/style.md")), "base\nbranch\n");
}

#[test]
fn the_branchs_settings_are_put_back_if_the_agent_cannot_be_started() {
    let project = Project::new();
    let id = project.planned("search", "");
    project.script("implement-1", "echo branch >opencode.json; ask Why?");
    project.runs(&id, "needs-person", "question-open");
    project.person().ok(&format!("answer {id} -m Because"));

    let context = format!(".git/pipeline-transition/runs/{id}/context.json");
    project.sh(&format!("rm {context}; mkdir {context}"));
    project.runs(&id, "needs-person", "io");
    assert_eq!(project.read(format!(".worktrees/{id}/opencode.json")), "branch\n");
}
