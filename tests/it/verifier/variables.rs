//! No variable changes a verifier's result, or lets a hook pass for a person.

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
        assert_eq!(campaign.verify_as(&caller).codes(), ["evidence-failed", "base-failing"]);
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
fn a_hook_cannot_pass_for_a_person() {
    let app = App::new();
    let told = app.scratch.outside().join("told");
    app.policy("hook.tell", &format!("echo $PIPELINE_SESSION >{told}"));
    app.commit_manifest("entry_stage: create-prp\nstages: [{name: create-prp, after: [tell]}]\n");
    app.consumer().ok(&format!("init {}", app.continued()));
    assert_eq!(app.read(told), "consumer\n");
}
