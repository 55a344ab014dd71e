//! What the board costs with a long history.

use serde_json::Value;
use xtask::{Dialect, Scratch};

use super::crowd::State;
use crate::scenario::App;

#[test]
fn merged_campaigns_cost_no_git_calls_of_their_own() {
    let app = App::on(Scratch::with_stand_in(Dialect::V1_3).unwrap());
    let git_calls_in_a_new_clone = |merged: usize| {
        app.sh("rm -rf .git/pipeline-transition/merged");
        let status = app.person().ok("status -v");
        let states: Vec<&Value> = status.list("board").iter().map(|row| &row["state"]).collect();
        assert_eq!(states.iter().filter(|state| **state == "done").count(), merged, "{status}");
        status.stderr.lines().filter(|line| line.contains("git ")).count()
    };
    app.campaign_in(State::Merged, "First");
    let for_one = git_calls_in_a_new_clone(1);
    app.campaign_in(State::Merged, "Second");
    assert!(for_one > 0);
    assert_eq!(git_calls_in_a_new_clone(2), for_one);
}
