//! Every gate but the verdict, and that each fails closed.

use std::fs;
use std::process::Stdio;

use serde_json::Value;

use crate::scenario::{App, MANIFEST, PRP, Reply};

#[test]
fn sections_follow_the_rules_for_blocks() {
    let app = App::with_git_hooks();
    let campaign = app.walking("{name: create-prp, artifact: a.md, gates: [sections: [One, Two, Three]]}");
    let leave = campaign.advance("create-prp");
    app.write(campaign.artifact("a.md"), "# One\n<!-- later -->\n# Two\nx\n# Two\ny\n```\n# Three\n```\n");
    app.consumer().refused(&leave, &["section-empty", "section-duplicate", "section-missing"]);

    let secret = app.scratch.outside().join("a.md");
    app.write(&secret, "\u{feff}### 1. **ONE**:\r\nx\r\n### Two\r\ny\r\n### 🎯 Three\r\nNone");
    app.run("ln", &["-sf", secret.as_str(), &campaign.artifact("a.md")]);
    app.consumer().refused(&leave, &["path-unsafe"]);
    app.run("mv", &[secret.as_str(), &campaign.artifact("a.md")]);
    app.consumer().ok(&leave);
}

#[test]
fn an_approval_is_a_persons_and_counts_only_for_what_they_saw() {
    let app = App::with_git_hooks();
    let campaign = app.at("create-prp");
    let (approve, prp) = (campaign.line("approve --stage create-prp"), campaign.artifact("prp.md"));
    app.consumer().refused(&approve, &["person-required", "artifact-missing"]);
    app.person().refused(&campaign.line("approve --stage review"), &["gate-absent"]);

    app.write(&prp, PRP);
    let shown = app.consumer().run(&campaign.advance("create-prp"));
    app.edit(&prp, "Do it", "Do more");
    app.person().refused(
        shown.fix("approval-required").trim_start_matches("pipeline-transition"),
        &["digest-mismatch"],
    );
    app.person().ok(&approve);
    app.person().already_done(&approve);
    app.consumer().ok(&campaign.advance("create-prp"));

    campaign.commit("search.txt");
    app.write(&prp, app.read(&prp).replace("[ ]", "[x]").replace('\n', "\r\n"));
    app.session("builder").ok(&campaign.line("context"));
    app.edit(&prp, "Do more", "Do less");
    app.session("builder").refused(&campaign.line("context"), &["approval-required"]);
    let refusal = app.session("builder").refused(&campaign.advance("implement"), &["approval-required"]);
    app.person().follow(refusal.fix("approval-required"));
    app.session("builder").ok(&campaign.advance("implement"));
}

#[test]
fn an_unregistered_verifier_is_found_while_a_person_is_there() {
    let app = App::with_git_hooks();
    let campaign = app.at("create-prp");
    app.write(campaign.artifact("prp.md"), PRP);
    app.git(&["config", "--unset", "pipeline-transition.verifier.test"]);
    let refusal =
        app.person().refused(&campaign.line("approve --stage create-prp"), &["verifier-unregistered"]);
    assert!(
        refusal
            .fix("verifier-unregistered")
            .ends_with("git config pipeline-transition.verifier.test 'COMMAND'")
    );
}

#[test]
fn slow_gates_run_only_when_the_quick_ones_pass() {
    let app = App::with_git_hooks();
    let campaign = app.at("implement");
    let ran = app.scratch.outside().join("ran");
    app.policy("verifier.test", &format!("git rev-parse HEAD >{ran}; touch litter.log"));
    let child = app.bead("Part", &[&format!("--parent={}", campaign.id)]);
    app.write(campaign.workdir().join("new file.txt"), "");
    campaign.commit(&campaign.artifact("review.md"));

    let leave = campaign.advance("implement");
    let refusal = app
        .consumer()
        .refused(&leave, &["same-session", "children-open", "uncommitted-changes", "code-unchanged"]);
    refusal.says("children-open", &child).says("uncommitted-changes", "new file.txt");
    assert!(!ran.exists());

    app.update(&child, &["--status=closed"]);
    app.sh(&format!("cd {}; git add -A; git commit -qm Work; touch working/scratch.md", campaign.workdir()));
    assert_eq!(app.bd_calls(|| app.session("builder").ok(&leave)), ["show", "show", "show", "update"]);
    assert_eq!(app.read(ran).trim(), app.git(&["-C", campaign.workdir().as_str(), "rev-parse", "HEAD"]));
}

#[test]
fn a_verifier_fails_closed() {
    let app = App::with_git_hooks();
    let campaign = app.walking("{name: create-prp, gates: [evidence: lint]}");
    let leave = campaign.advance("create-prp");
    let injected = [
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", "pipeline-transition.verifier.lint"),
        ("GIT_CONFIG_VALUE_0", "true"),
    ];
    injected
        .into_iter()
        .fold(app.consumer(), |caller, (name, value)| caller.env(name, value))
        .refused(&leave, &["verifier-unregistered"]);

    app.policy("verifier-timeout", "soon");
    app.policy("verifier.lint", "true");
    app.consumer().refused(&leave, &["policy-invalid"]);
    for (command, limit, words) in [
        ("no-such-program", "60", "not found"),
        // Bubblewrap gives a signal as an exit status.
        ("kill -9 $$", "60", "failed ("),
        ("seq 500000; exit 1", "60", "499999\n500000"),
        ("sleep 600", "0.2", "did not finish within"),
    ] {
        app.policy("verifier.lint", command);
        app.policy("verifier-timeout", limit);
        app.consumer().refused(&leave, &["evidence-failed"]).says("evidence-failed", words);
    }
}

#[test]
fn a_verifier_holds_no_lock_and_counts_only_for_what_it_saw() {
    let app = App::with_git_hooks();
    let campaign = app.walking("{name: create-prp, gates: [evidence: test]}");
    let leave = campaign.advance("create-prp");
    let reapprove = format!(
        "echo More. >>working/grills/search.md; env -u CLAUDE_CODE_SESSION_ID pipeline-transition {} --lock-timeout 0",
        campaign.line("repair reapprove --reason x")
    );
    // The verifier stands in for a person who works meanwhile, and needs bd's server too.
    app.policy("sandbox", "off");
    for (meddling, what) in [
        (reapprove.as_str(), "the campaign"),
        ("git commit --allow-empty -qm Later", "the code"),
        ("echo more >>README.md", "the code"),
    ] {
        let script = app.scratch.outside().join("meddle.sh");
        app.write(&script, format!("cd {}; {meddling}", app.root()));
        app.policy("verifier.test", &format!("env -u PIPELINE_SESSION sh {script}"));
        let reply = app.consumer().run(&leave);
        assert_eq!((reply.exit, reply.codes()), (1, vec!["changed-meanwhile"]), "{reply}");
        reply.says("changed-meanwhile", what);
    }
    assert_eq!(app.show(&campaign.id)["metadata"]["pipeline.stage"], "create-prp");
}

#[test]
fn ctrl_c_reaches_the_verifier() {
    let app = App::with_git_hooks();
    let campaign = app.walking("{name: create-prp, gates: [evidence: test]}");
    let alive = app.scratch.outside().join("alive");
    app.run("mkfifo", &[alive.as_str()]);
    app.policy("verifier.test", &format!("sleep 600 >{alive}"));
    let mut advance =
        app.consumer().command(&campaign.advance("create-prp")).stderr(Stdio::null()).spawn().unwrap();

    let verifier = fs::File::open(alive).unwrap();
    app.sh(&format!("kill -INT {}", advance.id()));
    assert_eq!(std::io::read_to_string(verifier).unwrap(), "");
    assert!(!advance.wait().unwrap().success());
}

#[test]
fn a_hook_is_given_the_move_and_fails_closed() {
    let app = App::with_git_hooks();
    let campaign = app.walking("{name: create-prp, gates: [hook: window]}");
    let leave = campaign.advance("create-prp");
    app.consumer().refused(&leave, &["hook-unregistered"]);

    let pass = r#"echo '{"verdict":"pass"}'"#;
    for command in [
        "true",
        "echo pass",
        r#"echo '["pass"]'"#,
        r#"echo '{"verdict":"block"}'"#,
        &format!("{pass}; exit 1"),
        &format!("{pass}; {pass}"),
    ] {
        app.policy("hook.window", command);
        app.consumer().refused(&leave, &["hook-failed"]);
    }
    app.policy(
        "hook.window",
        r#"echo '{"verdict":"block","reason":"It is Friday","fix":"Wait for Monday"}'"#,
    );
    assert_eq!(
        app.consumer().refused(&leave, &["hook-blocked"]).says("hook-blocked", "Friday").fix("hook-blocked"),
        "Wait for Monday"
    );
    app.policy("hook-timeout", "0.2");
    app.policy("hook.window", &format!("{pass}; sleep 600"));
    app.consumer().refused(&leave, &["hook-failed"]);

    let given = app.scratch.outside().join("given");
    app.policy("hook-timeout", "60");
    app.policy(
        "hook.window",
        &format!(r#"cat >{given}; echo '{{"verdict":"advise","reason":"It is late"}}'"#),
    );
    app.consumer().ok(&leave).says("hook-advice", "It is late");
    let given: Value = serde_json::from_str(&app.read(given)).unwrap();
    assert_eq!(
        [&given["campaign"], &given["from"], &given["to"], &given["session"]],
        [campaign.id.as_str(), "create-prp", "done", "consumer"]
    );
}

#[test]
fn after_hooks_are_told_once_and_cannot_block() {
    let app = App::with_git_hooks();
    let told = app.scratch.outside().join("told");
    app.policy("hook.tell", &format!("cat >>{told}"));
    app.policy("hook.broken", "exit 3");
    let stages = "{name: create-prp, after: [tell]}, {name: build, after: [broken, absent, tell]}";
    app.commit_manifest(&format!("entry_stage: create-prp\nstages: [{stages}]\n"));
    let campaign = app.campaign(&app.continued());
    app.consumer().ok(&campaign.line("init"));
    let leave = campaign.advance("create-prp");
    app.consumer().already_done(&format!("{leave} --dry-run"));

    let moved: Reply = app.consumer().ok(&leave);
    assert_eq!(moved.codes_in("warnings"), ["hook-failed", "hook-unregistered"]);
    app.consumer().already_done(&leave);
    let reject = campaign.line("reject --to create-prp -m Again");
    app.person().ok(&reject);
    app.person().already_done(&reject);
    let stages: Vec<Value> = app
        .read(told)
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["to"].take())
        .collect();
    assert_eq!(stages, ["create-prp", "build", "create-prp"]);
}

#[test]
fn no_manifest_can_hold_a_command() {
    let app = App::with_git_hooks();
    let id = app.continued();
    for stage in ["gates: [evidence: 'touch owned']", "after: ['touch owned']", "run: touch owned"] {
        app.write(MANIFEST, format!("entry_stage: create-prp\nstages:\n  - name: create-prp\n    {stage}\n"));
        let refusal = app.consumer().refused(&format!("init --campaign {id}"), &["manifest-invalid"]);
        assert_eq!(refusal.problem("manifest-invalid")["line"], 4);
    }
}
