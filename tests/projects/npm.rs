//! An npm workspace, in which `node_modules/core` is a link to `pkg/core`.

use serde_json::json;

use crate::project::{Change, Project};

const APP: &str = r#"{
    "name": "app", "version": "1.0.0", "scripts": {"test": "node test.js"},
    "dependencies": {"core": "*", "is-number": "7"}
}"#;

#[test]
fn an_npm_workspace_goes_from_brief_to_main() {
    let mut project = Project::new(&[
        (".gitignore", "node_modules\n"),
        ("package.json", r#"{"private": true, "workspaces": ["pkg/*"]}"#),
        ("pkg/core/package.json", r#"{"name": "core", "version": "1.0.0"}"#),
        ("pkg/core/index.js", "module.exports = 4;"),
        ("pkg/app/package.json", APP),
        ("pkg/app/test.js", "require('assert').equal(require('core'), 4 * require('is-number')(1));"),
    ]);
    // A private registry, whose token only `prepare` gets.
    let (registry, url) = (&project.registry, &project.registry.url);
    let version =
        json!({"name": "is-number", "version": "7.0.0", "dist": {"tarball": format!("{url}/is-number.tgz")}});
    let package =
        json!({"name": "is-number", "dist-tags": {"latest": "7.0.0"}, "versions": {"7.0.0": version}});
    registry.serve("/is-number", package.to_string());
    registry
        .serve("/is-number.tgz", std::fs::read(xtask::npm_package("is-number", "7.0.0").unwrap()).unwrap());
    registry.require("made-up-token");
    let token = format!("{}/:_authToken=${{NPM_TOKEN}}", url.trim_start_matches("http:"));
    project.configure(".npmrc", &format!("registry={url}\nupdate-notifier=false\n{token}"));
    project.variables.push(("NPM_TOKEN", "made-up-token".to_owned()));
    project.install("npm install --no-audit");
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
    project.refuses_and_then_ships(&campaign, &change, "node_modules/is-number/index.js");
}
