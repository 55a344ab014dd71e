//! What would be lost with a worktree.

use super::building;
use crate::scenario::App;

#[test]
fn only_what_cannot_be_had_again_is_named() {
    let app = App::new();
    app.write(".worktreeinclude", "*.env\n");
    for name in ["same.env", "edited.env"] {
        app.write(name, "1");
    }
    let ignored = "*.env\n*.sqlite\n*.pyc\nlib/\nnode_modules\ntarget\nenv\nfake\n";
    let files =
        [(".gitignore", ignored), ("skipped", "1"), ("assumed", "1"), ("untouched", "1"), ("sparse", "1")];
    let campaign = building(&app, &files);
    campaign.in_worktree(&format!(
        "mkdir -p node_modules/x lib/node_modules lib/empty __pycache__ target env
         touch node_modules/x/y lib/node_modules/y __pycache__/x.pyc target/x env/pyvenv.cfg
         echo 'Signature: 8a477f597d28d172789f06886806bc55' >target/CACHEDIR.TAG
         git update-index --skip-worktree skipped untouched sparse; git update-index --assume-unchanged assumed
         rm sparse; bd show {id}; bd update {id} --priority 1",
        id = campaign.id
    ));
    assert_eq!(campaign.only_copies(), [""; 0]);

    campaign.in_worktree(
        "mkdir fake; touch dev.sqlite new.env lib/x.py fake/CACHEDIR.TAG; printf 2 | tee skipped assumed >edited.env
         mkdir stray; touch stray/notes; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),stray",
    );
    let expected = [
        "assumed",
        "dev.sqlite",
        "edited.env",
        "fake/CACHEDIR.TAG",
        "lib/x.py",
        "new.env",
        "skipped",
        "stray/notes",
    ];
    assert_eq!(campaign.only_copies(), expected);
}
