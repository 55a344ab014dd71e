//! `reject`, and what lapses.

use crate::scenario::{App, BRIEF, PRP, REVIEW};

#[test]
fn a_rejected_plan_must_change_before_it_is_offered_again() {
    let app = App::new();
    let campaign = app.at("create-prp");
    let (id, plan) = (&campaign.id, campaign.artifact("prp.md"));
    app.write(&plan, PRP);
    let reject = format!("reject {id} -m 'Too big.' -m '- Keep `$it` on the server.'");
    app.consumer().refused(&reject, &["person-required"]);
    assert_eq!(app.person().ok(&reject)["stage"], "create-prp");
    app.person().already_done(&reject);

    let context = app.consumer().ok(&campaign.line("context"));
    assert_eq!(context["feedback"][0]["text"], "Too big.\n\n- Keep `$it` on the server.");
    assert!(context.text("reason").contains("a person rejected"));
    assert_eq!(app.person().ok(&campaign.line("status"))["who"], "agent");
    app.person().refused(&format!("approve {id}"), &["artifact-unchanged"]);
    app.edit(&plan, "- [ ]", "- [x]");
    app.consumer().refused(&campaign.advance("create-prp"), &["artifact-unchanged", "approval-required"]);

    app.edit(&plan, "S.", "Smaller.");
    app.person().follow(&app.person().ok(&format!("approve {id}")).text("next"));
    assert_eq!(app.session("builder").ok(&campaign.line("context")).list("feedback").len(), 0);
}

#[test]
fn a_repeated_rejection_that_only_rebuilds_the_worktree_tells_no_hook() {
    let app = App::new();
    let log = app.scratch.outside().join("told");
    app.policy("hook.tell", &format!("echo told >>{log}"));
    let campaign = app.walking("{name: create-prp}, {name: build, worktree: true, after: [tell]}");
    app.consumer().ok(&campaign.advance("create-prp"));
    let reject = campaign.line("reject -m Again");
    app.person().ok(&reject);
    app.git(&["worktree", "remove", "--force", campaign.workdir().as_str()]);
    assert_eq!(app.person().ok(&reject)["changed"], true);
    assert_eq!(app.read(log).lines().count(), 2);
}

#[test]
fn rejected_work_goes_back_to_the_code_and_uses_no_round() {
    let app = App::with_git_hooks();
    let campaign = app.at("deliver");
    let (id, builder, reviewer) = (&campaign.id, app.session("builder"), app.session("reviewer"));
    let review = app.read(campaign.artifact("review.md"));
    app.person().refused(&format!("reject {id} -m No --to shipping"), &["stage-mismatch"]);
    assert_eq!(app.person().ok(&format!("reject {id} -m 'Rename it.'"))["stage"], "implement");

    builder.refused(&campaign.advance("implement"), &["code-unchanged"]);
    app.sh(&format!(
        "echo other >other.txt; git add other.txt; git commit -qm Other; git -C {} rebase -q main",
        campaign.workdir()
    ));
    builder.refused(&campaign.advance("implement"), &["code-unchanged"]);
    campaign.finish("implement");
    assert_eq!(reviewer.ok(&campaign.line("context"))["feedback"][0]["text"], "Rename it.");
    app.write(campaign.artifact("review.md"), review);
    reviewer.refused(&campaign.verdict("review", "approved"), &["artifact-unchanged"]);
    app.person().already_done(&format!("approve {id} --extra-round"));

    // Back to planning, the approval lapses, and the branch stays.
    app.person().ok(&format!("reject {id} -m 'Wrong approach.' --to create-prp"));
    app.edit(&campaign.artifact("prp.md"), "S.", "Another way.");
    app.consumer().refused(&campaign.advance("create-prp"), &["approval-required"]);
    app.person().ok(&format!("approve {id}"));
    app.consumer().ok(&campaign.advance("create-prp"));
    assert!(campaign.workdir().join("search.txt").exists());
    assert_eq!(builder.ok(&campaign.line("context")).list("feedback").len(), 2);
    campaign.finish("implement");
    app.write(campaign.artifact("review.md"), REVIEW);
    reviewer.ok(&campaign.verdict("review", "approved"));
    assert_eq!(reviewer.ok(&campaign.line("context")).list("feedback").len(), 1);
    app.person().ok("check");
}

#[test]
fn a_reapproved_brief_makes_the_plans_approval_lapse() {
    let app = App::with_git_hooks();
    let campaign = app.at("implement");
    campaign.commit("search.txt");
    app.edit(BRIEF, "Keep them.", "Keep ten.");
    app.person().ok(&campaign.line("repair reapprove --reason narrower"));

    let builder = app.session("builder");
    let context = builder.ok(&campaign.line("context"));
    assert!(context.text("brief_changes").contains("-Keep them.\n+Keep ten.\n"), "{context}");
    let refusal = builder.refused(&campaign.advance("implement"), &["approval-required"]);
    app.person().follow(refusal.says("approval-required", "the brief has changed").fix("approval-required"));
    builder.ok(&campaign.advance("implement"));
}

#[test]
fn a_plan_that_is_offered_again_later_is_what_gets_rejected() {
    let app = App::new();
    let campaign = app.at("implement");
    app.edit(&campaign.artifact("prp.md"), "S.", "Far more.");
    let reject = format!("reject {} -m 'Keep to the first plan.'", campaign.id);
    assert_eq!(app.person().ok(&reject)["stage"], "create-prp");
    app.person().already_done(&reject);
    app.consumer().ok(&campaign.line("context")).problem("artifact-unchanged");
}
