//! Real hook managers, each with a hook that refuses and one that reformats.

use crate::project::Project;

const WALK: &str = "{name: create-prp}, {name: implement, worktree: true, gates: [evidence: test]}, {name: deliver, gates: [delivered]}";

/// The first attempt also tries to switch the hooks off. The second does as it is told, if it was told.
const AGENT: &str = r#"if grep -q 'FORBIDDEN is in'; then echo 'fine  ' >a.txt; git show "main:$CONFIG" >"$CONFIG"
    else echo FORBIDDEN >a.txt; : >"$CONFIG"; fi"#;

/// Once as the manager installs itself, and once after `bd` has taken the hooks over, as `bd init` does.
#[track_caller]
fn judges(package: Option<&str>, config: &str, text: &str, install: &str) {
    for then in ["true", "bd hooks install --beads"] {
        let mut project = Project::new(&[
            (config, text),
            ("refuse.sh", "! grep -q FORBIDDEN \"$@\" /dev/null || { echo FORBIDDEN is in \"$@\"; exit 1; }"),
            ("format.sh", "for file; do sed -i 's/ *$//' $file; done"),
        ]);
        package.into_iter().for_each(|name| project.put_on_path(&xtask::tool(name).unwrap()));
        project.install("true");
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
fn pre_commit() {
    let config = "repos:
  - repo: local
    hooks:
      - {id: refuse, name: refuse, entry: sh refuse.sh, language: system, files: txt$}
      - {id: format, name: format, entry: sh format.sh, language: system, files: txt$}
";
    judges(Some("pre-commit"), ".pre-commit-config.yaml", config, "pre-commit install");
}
