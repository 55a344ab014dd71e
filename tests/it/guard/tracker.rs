//! Calls whose answer depends on the tracker, and what a look-up costs.

use super::{Harness, PASS, assert_table};
use crate::scenario::{App, BRIEF, draft};

fn filled(table: &str, values: &[(&str, &str)]) -> String {
    values.iter().fold(table.to_owned(), |table, (name, value)| table.replace(name, value))
}

#[test]
fn campaigns_are_guarded_and_other_beads_are_not() {
    let app = App::new();
    let campaign = |slug: &str, decision| {
        let brief = format!("working/grills/{slug}.md");
        app.write(&brief, draft(slug));
        app.producer().ok(&app.handoff(decision, "--create").replace(BRIEF, &brief)).text("campaign")
    };
    let (new, parked, running) = (campaign("new", "continue"), campaign("parked", "park"), app.initialized());
    let task = app.bead("Task", &["--parent", &app.epic]);
    let blocker = app.bead("Blocker", &["--type", "epic"]);
    app.bd(&["dep", "add", &new, &blocker]);
    let top = app.bead("Top", &["--type", "epic"]);
    app.update(&app.epic, &["--parent", &top]);
    app.write("replace.jsonl", format!(r#"{{"id":"{running}","title":"Replaced"}}"#));
    app.write("plain.jsonl", r#"{"id":"a-1","title":"Explain pipeline.stage","metadata":{"team":"a"}}"#);
    let fragment = new.trim_start_matches("app-");

    let ids = [
        ("{new}", &*new),
        ("{parked}", &parked),
        ("{running}", &running),
        ("{task}", &task),
        ("{epic}", &app.epic),
        ("{blocker}", &blocker),
        ("{top}", &top),
        ("{fragment}", fragment),
    ];
    let table = filled(include_str!("tracker.txt"), &ids);
    assert_table(&Harness::new(&app, "s-1").started("startup"), &table);
}

#[test]
fn a_campaigns_work_is_shipped_only_by_deliver() {
    let app = App::new();
    let (harness, campaign) = (Harness::new(&app, "s-1"), app.at("implement"));
    let (id, base) = (&campaign.id, app.git(&["rev-parse", "HEAD"]));
    let commit = campaign.commit("search.txt");
    app.sh("git worktree add -q -b campaign/spring-sale .worktrees/sale");
    let values = [("{id}", &**id), ("{commit}", &commit), ("{base}", &base)];
    assert_table(&harness, &filled(include_str!("shipping.txt"), &values));

    let inside = Harness::new(&app, "s-1").with("cwd", campaign.workdir().as_str());
    let push = inside.bash("git push origin HEAD:main");
    assert_eq!(
        (&*push.code, push.fix()),
        ("delivery-guarded", &*format!("pipeline-transition context --campaign {id}"))
    );
    app.person().ok(&format!("cancel {id} -m Dropped"));
    assert_eq!(inside.bash("git push origin HEAD").code, PASS, "a withdrawn bead is no campaign");
}

#[test]
fn a_command_that_chooses_its_own_beads_is_denied_only_if_it_could_choose_a_campaign() {
    let app = App::new();
    let harness = Harness::new(&app, "s-1");
    let expect = |commands: &[&str], code: &str| {
        commands.iter().for_each(|command| assert_eq!(harness.bash(command).code, code, "{command}"));
    };
    let deleting_closed = ["bd gc -f", "bd prune --force", "bd purge --force", "bd admin cleanup --force"];
    expect(
        &["bd gc", "bd rename-prefix x", "bd admin reset --force", "bd orphans --fix", "rm -r .beads"],
        PASS,
    );

    let campaign = app.at("create-prp");
    expect(&deleting_closed, PASS);
    let step = app.bead("Step", &["--parent", &campaign.id]);
    expect(&["bd epic close-eligible"], PASS);
    app.update(&step, &["--status=closed"]);
    expect(&["bd epic close-eligible"], "campaign-guarded");

    campaign.reach("done");
    expect(&deleting_closed, "campaign-guarded");
    expect(
        &["bd gc --skip-decay", "bd gc --dry-run", "bd orphans --fix", &format!("bd close {}", app.epic)],
        PASS,
    );
    expect(&[&format!("git merge campaign/{}", campaign.id)], "delivery-guarded");
}

#[test]
fn deferring_a_running_campaign_is_a_persons_pause_and_undeferring_their_resume() {
    let app = App::new();
    let (harness, id) = (Harness::new(&app, "s-1"), app.initialized());
    for (verb, again, ours, status) in
        [("defer", "defer", "pause", "deferred"), ("undefer", "update --claim", "resume", "open")]
    {
        let ruling = harness.bash(&format!("bd {verb} {id}"));
        assert_eq!(ruling.fix(), format!("pipeline-transition {ours} {id}"));
        assert_eq!(harness.bash(&format!("bd {again} {id}")).fix(), ruling.fix());
        assert_eq!(harness.bash(ruling.fix()).code, "person-required");
        app.person().follow(ruling.fix());
        assert_eq!(app.show(&id)["status"], status);
        assert_eq!(harness.bash(&format!("bd {verb} {id}")).code, PASS, "it is so already");
    }
}

#[test]
fn a_call_with_no_id_means_the_bead_that_bd_last_touched() {
    let app = App::new();
    let (harness, id) = (Harness::new(&app, "s-1"), app.continued());
    app.update(&id, &["--priority=1"]);
    assert_eq!(harness.bash("bd close").code, "campaign-guarded");
    app.bead("Task", &[]);
    assert_eq!(harness.bash("bd close").code, PASS);
}

#[test]
fn each_denial_names_the_command_that_does_the_job() {
    let app = App::new();
    let (harness, id) = (Harness::new(&app, "s-1"), app.continued());
    let status_after_fix = |command: &str| {
        app.session("s-1").follow(harness.bash(&format!("bd {command} {id}")).fix());
        app.show(&id)["status"].clone()
    };
    assert_eq!(status_after_fix("defer"), "deferred");
    assert_eq!(status_after_fix("undefer"), "open");
    app.update(&id, &["--status=closed"]);
    assert_eq!(status_after_fix("reopen"), "open");
    assert_eq!(status_after_fix("close"), "closed");
    assert_eq!(harness.bash(&format!("bd delete -f {id}")).code, PASS, "a withdrawn bead is no campaign");
}

#[test]
fn many_beads_cost_one_look_up_and_what_cannot_be_checked_is_denied() {
    let app = App::new();
    let (harness, tasks) =
        (Harness::new(&app, "s-1"), ["One", "Two", "Three"].map(|title| app.bead(title, &[])));
    let command = format!("bd update {0} --claim; bd close {0}", tasks.join(" "));
    assert_eq!(app.bd_calls(|| assert_eq!(harness.bash(&command).code, PASS)), ["show"]);

    app.shim_bd("echo 'Error: the server is down' >&2; exit 1");
    for command in [
        &command,
        "bd close a-9",
        "bd delete a-9 --force",
        "bd gc",
        "git push origin campaign/a-9",
        "pipeline-transition repair withdraw a-9 --reason r",
        "pipeline-transition advance a-9 --from review",
    ] {
        let ruling = harness.bash(command);
        assert!(ruling.code == "call-unclear" && ruling.stderr.contains("the server is down"), "{ruling:?}");
    }
    assert_eq!(harness.bash("bd list; git push origin main").code, PASS);
}

#[test]
fn an_agent_takes_only_its_own_work_from_the_stash() {
    let app = App::new();
    let campaign = app.at("implement");
    let harness = Harness::new(&app, "s-1").with("cwd", campaign.workdir().as_str());
    let rulings = || {
        ["git stash; make; git stash pop", "git stash clear", "git stash list"]
            .map(|it| harness.bash(it).code)
    };
    assert_eq!(rulings(), [PASS; 3]);
    app.sh("touch mine; git add mine; git stash -q");
    assert_eq!(rulings(), ["stash-guarded", "stash-guarded", PASS]);
    campaign.in_worktree("touch work; git add work; git stash -qm Work");
    assert_eq!(rulings(), [PASS, "stash-guarded", PASS]);
    let named = ["git stash pop 0", "git stash drop stash@{1}"].map(|it| harness.bash(it).code);
    assert_eq!(named, [PASS, "stash-guarded"]);
}
