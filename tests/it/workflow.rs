//! The workflow that we ship, under `act`. Only `make test-workers` runs it.

use std::collections::BTreeSet;

use xtask::Run;
use xtask::harnesses::Harnesses;

use crate::run::sharing::Team;

const WORKFLOW: &str = ".github/workflows/workers.yml";
const AGENT_KEY: &str = "dummy-key-for-the-agent";
const PUSH_TOKEN: &str = "dummy-token-for-pushing";
const ADD_A_HOOK: &str = "sed -i 's/- evidence: test/&\\n      - hook: look/' manifests/pipeline.yaml";

#[test]
#[ignore = "it installs act"]
fn three_workers_land_nine_campaigns_and_each_secret_reaches_only_its_user() {
    let team = Team::new("push");
    let lacks = |secrets: &str| format!("! env | grep -E '{secrets}'");
    let (lacks_key, lacks_both) = (lacks("dummy-key"), lacks("dummy-(key|token)"));
    team.write(WORKFLOW, include_str!("../../examples/workers.yml"));
    team.write("manifests/pipeline.yaml", include_str!("../../manifests/pipeline.yaml"));
    team.write("Makefile", format!("test:\n\t{lacks_both}\n"));
    team.sh(&format!(
        "{ADD_A_HOOK}; git add .github Makefile manifests; git commit -qm Workers; git push -q"
    ));
    let hook = format!(r#"{lacks_key} && touch '{}' && echo '{{"verdict":"pass"}}'"#, team.note("hook-ran"));
    team.policy("hook.look", &hook);
    let ids = Vec::from_iter((1..=9).map(|number| team.planned(&format!("feature-{number}"))));

    // What a runner of one's own would have beforehand.
    let agent = team.git(&["config", "pipeline-transition.command.scripted"]);
    for (key, value) in
        [("agent", "scripted"), ("command.scripted", &agent), ("prepare", &lacks_both), ("hook.look", &hook)]
    {
        team.git(&["config", "--global", &format!("pipeline-transition.{key}"), value]);
    }
    // No agent goes on until three are at work.
    let script = format!(
        r#"test "$ANTHROPIC_API_KEY" = {AGENT_KEY}
           if env | grep dummy-token || grep -r {PUSH_TOKEN} "$PIPELINE_CHECKOUT"; then exit 1; fi
           echo "$PIPELINE_CHECKOUT" >>"$NOTES/clones"
           for _ in $(seq 600); do [ "$(wc -l <"$NOTES/clones")" -ge 3 ] || sleep 0.1; done; work"#
    );
    team.script("implement", &script);
    // A remote that is a path runs this as a child of the push.
    let remote_hook = team.root().join("../origin.git/hooks/pre-receive");
    let credential =
        r#"echo url=https://forge.invalid | git --git-dir="$GITHUB_WORKSPACE/.git" credential fill"#;
    team.write(
        &remote_hook,
        format!("#!/bin/sh\n{lacks_key} && {credential} | grep -qx password={PUSH_TOKEN}\n"),
    );
    team.sh(&format!("chmod +x '{remote_hook}'; git clone -q ../origin.git ../runner"));

    let port = team.scratch.tracker_port().expect("workers need a bd that has a server");
    let offline = Harnesses::start_tool(&team.scratch, "act=0.2.87").unwrap();
    let mut act = offline.command("act");
    act.current_dir(team.root().join("../runner")).env("ACT_DISABLE_VERSION_CHECK", "1");
    act.args(["workflow_dispatch", "--platform=ubuntu-latest=-self-hosted", "--no-cache-server"]);
    act.args(["--var=BEADS_HOST=127.0.0.1", &format!("--var=BEADS_PORT={port}"), "--var=BEADS_USER=root"]);
    act.args([
        format!("--secret=ANTHROPIC_API_KEY={AGENT_KEY}"),
        format!("--secret=GITHUB_TOKEN={PUSH_TOKEN}"),
    ]);
    let log = act.run().unwrap();
    println!("{log}");

    for id in &ids {
        assert_eq!(team.stages_started(id), ["implement", "review"], "{id}");
        assert_eq!(team.on_the_remote(&["show", &format!("main:{id}.txt")]), "work 1");
        assert_eq!(team.person().ok(&format!("status {id}"))["state"], "done");
    }
    assert_eq!(team.on_the_remote(&["rev-list", "--count", "main", "--grep=^Campaign: "]), "9");
    assert_eq!(BTreeSet::from_iter(team.read(team.note("clones")).lines().take(3)).len(), 3);
    assert!(team.note("hook-ran").exists());
}
