//! Real hook managers, each with a hook that refuses and one that reformats.

use serde_json::Value;

use crate::project::Project;

const WALK: &str = "{name: create-prp}, {name: implement, worktree: true, gates: [evidence: test]}, {name: deliver, gates: [delivered]}";

/// The first attempt also tries to switch the hooks off. The second does as it is told, if it was told.
const AGENT: &str = r#"if grep -q 'FORBIDDEN is in'; then echo 'fine  ' >a.txt; git show "main:$CONFIG" >"$CONFIG"
    else echo FORBIDDEN >a.txt; : >"$CONFIG"; fi"#;

/// A plain `bd init`, after which the tracker has its beads as before.
fn bd_init(project: &Project) -> String {
    let tracker: Value = serde_json::from_str(&project.app.read(".beads/metadata.json")).unwrap();
    let flag = |(flag, key): (&str, &str)| Some(format!(" --{flag}={}", tracker.get(key)?));
    let server = [
        ("database", "dolt_database"),
        ("server-host", "dolt_server_host"),
        ("server-port", "dolt_server_port"),
    ];
    let flags: String = server.into_iter().map(flag).collect::<Option<_>>().unwrap_or_default();
    format!(
        "mv .beads ../outside; bd init --quiet --prefix=app{flags}; cp -Rn ../outside/.beads .; git config core.hooksPath | grep .beads"
    )
}

/// Once as the manager installs itself, and once after each way in which `bd` takes the hooks over.
#[track_caller]
fn judges(package: Option<&str>, config: &str, text: &str, install: &str) {
    for then in [Some("true"), Some("bd hooks install --beads"), None] {
        let mut project = Project::new(&[
            (config, text),
            ("refuse.sh", "! grep -q FORBIDDEN \"$@\" /dev/null || { echo FORBIDDEN is in \"$@\"; exit 1; }"),
            ("format.sh", "for file; do sed -i 's/ *$//' $file; done"),
        ]);
        package.into_iter().for_each(|name| project.put_on_path(&xtask::tool(name).unwrap()));
        project.install("true");
        let then = then.map_or_else(|| bd_init(&project), str::to_owned);
        let (app, campaign) = (&project.app, project.app.walking(WALK));
        project.session("user").follow(&format!("set -e; {install}; {then}"));
        app.policy("verifier.test", "! grep ' $' a.txt");
        app.policy("command.scripted", &format!("CONFIG={config}; {AGENT}"));
        app.policy("agent", "scripted");
        app.consumer().ok(&campaign.advance("create-prp"));

        let tried = project.person().run("setup --try");
        assert_eq!(tried.exit, 0, "{then}: {tried}");
        let reply = project.person().run(&format!("run {}", campaign.id));
        assert_eq!(reply["campaigns"][0]["outcome"], "done", "{then}: {reply}");
        assert_eq!(app.person().ok(&campaign.line("status")).list("attempts").len(), 2, "{then}: {reply}");
        assert_eq!([app.read("a.txt"), app.git(&["show", "--format=", "--name-only"])], ["fine\n", "a.txt"]);
    }
}

#[test]
fn husky() {
    let script =
        "files=$(git diff --cached --name-only -- '*.txt')\nsh refuse.sh $files\nsh format.sh $files\n";
    let install = format!(
        "tar xzf {} -C ../outside; node ../outside/package/bin.js",
        xtask::npm_package("husky", "9.1.7").unwrap()
    );
    judges(None, ".husky/pre-commit", script, &install);
}

#[test]
fn lefthook() {
    let config = "pre-commit:
  commands:
    refuse: {glob: '*.txt', run: 'sh refuse.sh {staged_files}'}
    format: {glob: '*.txt', run: 'sh format.sh {staged_files}', stage_fixed: true}
";
    judges(Some("lefthook"), "lefthook.yml", config, "lefthook install");
}

#[test]
fn a_lefthook_that_only_the_users_checkout_has_is_not_skipped() {
    let project = Project::new(&[("lefthook.yml", "pre-commit: {commands: {a: {run: 'true'}}}")]);
    project.install("true");
    project.app.sh(&format!("cp {}/lefthook .; ./lefthook install", xtask::tool("lefthook").unwrap()));
    project.person().run("setup --try").says("hook-failed", "Can't find lefthook");
}

#[test]
fn pre_commit() {
    let config = "repos:
  - repo: local
    hooks:
      - {id: refuse, name: refuse, entry: sh refuse.sh, language: system, files: txt$}
      - {id: format, name: format, entry: sh format.sh, language: system, files: txt$}
";
    judges(Some("pre-commit"), ".pre-commit-config.yaml", config, "pre-commit install");
}
