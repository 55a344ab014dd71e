//! Nothing leads the verifier back to the user's checkout.

use super::building;
use crate::scenario::App;

#[test]
fn the_environment_is_scrubbed() {
    let app = App::new();
    let campaign = building(&app, &[("Makefile", "test:\n\tfalse\n")]);
    let (root, outside) = (app.root(), app.scratch.outside());
    app.sh(&format!(
        "ln -s {root} {outside}/link; mkdir -p {outside}/venv/bin; touch {outside}/venv/pyvenv.cfg"
    ));
    let path = app.sh("echo $PATH");
    let variables = [
        ("PATH", format!("{root}/.venv/bin:{outside}/venv/bin:{path}")),
        ("PYTHONPATH", format!("{}/src:/opt/kept", campaign.workdir())),
        ("NODE_PATH", format!("{outside}/link/node_modules")),
        ("DATABASE_URL", format!("sqlite:///{root}/dev.db")),
        ("RUSTFLAGS", format!("-L native={root}/lib")),
        ("CARGO_TARGET_DIR", format!("{outside}/shared")),
        ("npm_config_script_shell", "true".to_owned()),
        ("PYTEST_ADDOPTS", "--collect-only".to_owned()),
        ("MAKEFLAGS", "-i".to_owned()),
        ("VIRTUAL_ENV", format!("{outside}/venv")),
        ("NEIGHBOUR", format!("{root}-docs")),
    ];
    let caller = variables.iter().fold(campaign.builder(), |caller, (name, value)| caller.env(name, value));
    app.policy("verifier.test", &format!("env >{outside}/env; make test"));
    let seen = || {
        assert_eq!(campaign.verify_as(&caller).codes(), ["evidence-failed"]);
        let seen = app.read(outside.join("env"));
        let value = |name: &str| seen.lines().find_map(|line| line.strip_prefix(&format!("{name}=")));
        variables.iter().filter_map(|(name, _)| value(name)).map(str::to_owned).collect::<Vec<_>>()
    };
    let (venv, neighbour) = (format!("{outside}/venv"), format!("{root}-docs"));
    assert_eq!(seen(), [&format!("{venv}/bin:{path}"), "/opt/kept", &venv, &neighbour]);
    app.policy("prepare", "true");
    assert_eq!(seen(), [&path, "/opt/kept", &neighbour]);
}

#[test]
fn a_command_or_a_link_that_leads_back_is_refused() {
    let app = App::new();
    let campaign = building(&app, &[("check.sh", "#!/bin/sh\n")]);
    let (root, home, bin) = (app.root(), app.scratch.home(), app.scratch.bin());
    app.sh(&format!("ln -s {root} {home}/app; chmod +x check.sh; ln -s {root}/check.sh {bin}/check"));
    for command in [
        format!("{root}/.venv/bin/pytest"),
        format!("cd '{root}' && true"),
        format!("make -C{root}"),
        format!("true --manifest-path={}/Cargo.toml", campaign.workdir()),
        "sh ~/app/check.sh".to_owned(),
        r#"sh "$HOME"/app/check.sh"#.to_owned(),
        "check".to_owned(),
    ] {
        campaign.fails(&command, "verifier-not-isolated", "person");
    }
    campaign.passes(&format!("sh check.sh {root}-docs src{root} $(pwd){root} \"$PWD\"{root} http:/{root}"));

    app.policy("prepare", &format!("ln -s {root}/node_modules ."));
    campaign.fails("true", "verifier-not-isolated", "person").says("verifier-not-isolated", "`prepare`");
    app.policy("prepare", "");
    campaign.in_worktree(&format!("ln -s {root}/check.sh linked; git add linked; git commit -qm Link"));
    campaign.fails("true", "verifier-not-isolated", "agent").says("verifier-not-isolated", "linked");
}

#[test]
fn a_committed_line_that_leads_back_is_refused_to_whoever_wrote_it() {
    let app = App::new();
    app.sh(&format!("ln -s {} ~/project", app.root()));
    let campaign = building(&app, &[("old.sh", "set -e\ncd ~/project\n")]);
    let refusal = campaign.fails("sh old.sh", "verifier-not-isolated", "person");
    refusal.says("verifier-not-isolated", "line 2 of old.sh");
    campaign.in_worktree("echo \"cd $PWD\" >new.sh; git add new.sh; git commit -qm Script");
    campaign
        .fails("sh new.sh", "verifier-not-isolated", "agent")
        .says("verifier-not-isolated", "line 1 of new.sh");
}

#[test]
fn a_hook_cannot_pass_for_a_person() {
    let app = App::new();
    let told = app.scratch.outside().join("told");
    app.policy("hook.tell", &format!("echo $PIPELINE_SESSION >{told}"));
    app.commit_manifest("entry_stage: create-prp\nstages: [{name: create-prp, after: [tell]}]\n");
    app.consumer().ok(&format!("init {}", app.continued()));
    assert_eq!(app.read(told), "consumer\n");
}
