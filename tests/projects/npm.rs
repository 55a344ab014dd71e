//! An npm workspace, in which `node_modules/core` is a link to `pkg/core`.

use crate::project::{Change, Project};

const APP: &str = r#"{
    "name": "app", "version": "1.0.0", "scripts": {"test": "node test.js"},
    "dependencies": {"core": "*", "two": "file:../../two.tgz"}
}"#;

#[test]
fn an_npm_workspace_goes_from_brief_to_main() {
    let mut project = Project::new(&[
        (".gitignore", "node_modules\n"),
        ("package.json", r#"{"private": true, "workspaces": ["pkg/*"]}"#),
        ("pkg/core/package.json", r#"{"name": "core", "version": "1.0.0"}"#),
        ("pkg/core/index.js", "module.exports = 4;"),
        ("pkg/app/package.json", APP),
        ("pkg/app/test.js", "require('assert').equal(require('core'), 2 * require('two'));"),
        ("package/package.json", r#"{"name": "two", "version": "1.0.0"}"#),
        ("package/index.js", "module.exports = 2;"),
    ]);
    project.variables = vec![("npm_config_offline", "true".to_owned())];
    project.install("tar czf two.tgz package; rm -r package; npm install --no-audit");
    let campaign = project.start();

    // From the worktree, Node finds the user's own `core`, however broken the branch's is.
    let verifier = "node pkg/app/test.js";
    project.app.policy("verifier.test", verifier);
    project.commit(&campaign, "pkg/core/index.js", "not JavaScript (");
    project.session("builder").follow(&format!("cd {} && {verifier}", campaign.workdir()));
    let refusal = project.leave_implement(&campaign);
    assert!(refusal.fix("evidence-failed").contains("--prepare 'npm install"), "{refusal}");

    project.register_proposal();
    let change = Change {
        file: "pkg/core/index.js",
        broken: "module.exports = 5;",
        complaint: "actual: 5",
        good: "module.exports = 2 + 2;",
    };
    project.refuses_and_then_ships(&campaign, &change, "node_modules/two/index.js");
}
