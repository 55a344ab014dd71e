//! A Go module, with no `prepare`.

use std::fs;

use crate::project::{Change, Project};

const TWO: &str = "module example.com/two\n";
const TEST: &str = r#"package app
import "testing"
func TestFour(t *testing.T) { if Four != 4 { t.Fail() } }"#;

#[test]
fn a_go_module_goes_from_brief_to_main() {
    let mut project = Project::new(&[
        ("go.mod", "module example.com/app\ngo 1.21\nrequire example.com/two v1.0.0\n"),
        ("app.go", "package app\nimport \"example.com/two\"\nconst Four = 2 * two.Two"),
        ("app_test.go", TEST),
    ]);
    let (app, outside) = (&project.app, project.app.scratch.outside());
    app.write(outside.join("example.com/two@v1.0.0/go.mod"), TWO);
    app.write(outside.join("example.com/two@v1.0.0/two.go"), "package two\nconst Two = 2");
    let pack = "import glob, zipfile; z = zipfile.ZipFile('two.zip', 'w'); [z.write(f) for f in glob.glob('*/*/*')]; z.close()";
    app.sh(&format!("cd {outside}; python3 -c \"{pack}\""));
    project.registry.serve("/example.com/two/@v/v1.0.0.zip", fs::read(outside.join("two.zip")).unwrap());
    project.registry.serve("/example.com/two/@v/v1.0.0.mod", TWO);
    project.registry.serve("/example.com/two/@v/v1.0.0.info", r#"{"Version": "v1.0.0"}"#);

    project.put_on_path(&xtask::tool("go-nocgo").unwrap());
    project.install(&format!(
        "go env -w GOSUMDB=off GOFLAGS=-modcacherw GOPROXY={}; go mod tidy",
        project.registry.url
    ));
    project.register_proposal();
    let change = Change {
        file: "app.go",
        broken: "package app\nimport \"example.com/two\"\nconst Four = two.Two + 3",
        complaint: "FAIL: TestFour",
        good: "package app\nimport \"example.com/two\"\nconst Four = two.Two + 2",
    };
    let fetched = "../../home/go/pkg/mod/example.com/two@v1.0.0/two.go";
    project.refuses_and_then_ships(&project.start(), &change, fetched);

    // With `-v`, Go names each package that it compiles.
    project.app.policy("verifier.test", r#"test -z "$(go build -v example.com/two 2>&1)""#);
    project.passes_after("touch unrelated");
}
