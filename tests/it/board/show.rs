//! `show`, and `reject --edit`, which opens the same.

use super::{assert_in_order, read};
use crate::scenario::{App, Caller, Campaign, PRP};

/// A person whose editor is `script`, with the file in `$1`.
fn editing<'a>(app: &'a App, script: &str) -> Caller<'a> {
    app.scratch.shim("an-editor", script).unwrap();
    app.person().env("GIT_EDITOR", "an-editor")
}

/// Types `note` under the line `line`.
fn typing(line: &str, note: &str) -> String {
    format!(r#"awk '{{ print }} $0 == "{line}" {{ print "{note}" }}' "$1" >"$1.new" && mv "$1.new" "$1""#)
}

fn last_feedback(campaign: &Campaign<'_>) -> String {
    let reply = campaign.app.person().ok(&campaign.line("status"));
    reply.list("feedback").last().unwrap()["text"].as_str().unwrap().to_owned()
}

#[test]
fn a_plan_comes_with_its_difference_from_the_last_one_decided_on() {
    let app = App::new();
    let (campaign, person) = (app.at("create-prp"), app.person());
    let (plan, show) = (campaign.artifact("prp.md"), || read(&person, &campaign.line("show")));
    assert_in_order(&show(), &["Brief: ", "Searches get lost."]);
    app.write(&plan, PRP);
    assert_in_order(&show(), &[&format!("Plan: {plan}\n"), "- [ ] Do it", "To approve it: "]);
    assert!(!show().contains("Changed"));

    person.ok(&campaign.line("reject -m Longer"));
    app.edit(&plan, "C.", "Change it all.");
    assert_in_order(&show(), &["Changed since it was rejected", "\n-C.\n+Change it all.\n", "Plan: "]);
    person.ok(&campaign.line("approve"));
    app.consumer().ok(&campaign.advance("create-prp"));
    campaign.commit("search.txt");
    assert!(!show().contains("Changed"));

    app.edit(&plan, "V.", "No tests.");
    let reason = "has changed since you approved it";
    assert_in_order(&show(), &["Changed since it was approved", "\n-V.\n+No tests.\n", reason]);
    assert_in_order(&read(&person, &campaign.line("status")), &["-V.\n    +No tests.\n", reason]);
    assert_in_order(&read(&person, "status"), &["approve prp.md", reason, "transition show "]);
    app.policy("command.idle", "true");
    assert_in_order(
        &read(&person, &campaign.line("run --agent idle")),
        &["prp.md, which ", reason, "transition show "],
    );
}

#[test]
fn code_comes_with_its_review_and_its_diff_before_and_after_it_lands() {
    let app = App::new();
    let (campaign, person) = (app.at("implement"), app.person());
    campaign.in_worktree(r"printf 'a\033[8mhidden\n' >escape.txt; git add escape.txt");
    ["implement", "review", "deliver"].into_iter().for_each(|stage| campaign.finish(stage));
    let parts =
        ["Review, approved: ", "Needs attention", "Changes: 2 files, +2 -0", r"+a\u{1b}[8mhidden", "+more"];
    assert_in_order(&read(&person, &campaign.line("show")), &[&parts[..], &["To merge it: "]].concat());

    app.sh("echo theirs >other.txt; git add other.txt; git commit -qm Other");
    person.ok(&campaign.line("merge"));
    let shown = read(&person, &campaign.line("show"));
    assert_in_order(&shown, &parts);
    assert!(!shown.contains("other.txt"), "{shown}");
    let status = read(&person, &campaign.line("status"));
    person
        .clone()
        .env("GIT_EDITOR", "true")
        .follow(status.lines().find_map(|line| line.strip_prefix("  To undo it: ")).unwrap());
    assert_eq!(["search.txt", "other.txt"].map(|file| app.exists(file)), [false, true]);

    let through =
        |pager: &str| person.clone().env("GIT_PAGER", pager).on_a_terminal(&campaign.line("show"), 80);
    assert!(through("sed \"s/^/$LESS:/\"").contains("FRX:+more"));
    assert!(through("no-such-pager").contains("\n+more"));
}

#[test]
fn notes_on_lines_become_feedback() {
    let app = App::new();
    let campaign = app.at("create-prp");
    let (plan, reject) = (campaign.artifact("prp.md"), campaign.line("reject --edit"));
    app.write(&plan, PRP);
    editing(&app, "true").refused(&reject, &["text-invalid"]).says("text-invalid", "no note");
    editing(&app, &typing("> C.", "Which files?")).ok(&reject);
    assert_eq!(last_feedback(&campaign), format!("{plan}:4\n> C.\nWhich files?"));

    app.write(&plan, PRP.replace("C.", "These."));
    app.person().ok(&campaign.line("approve"));
    app.consumer().ok(&campaign.advance("create-prp"));
    campaign.commit("src/a.txt");
    campaign.finish("implement");
    editing(&app, &typing("> +more", "Less.")).ok(&reject);
    assert_eq!(last_feedback(&campaign), "search.txt:1\n> +more\nLess.\n\nsrc/a.txt:1\n> +more\nLess.");
}

#[test]
fn no_refusal_loses_a_note() {
    let app = App::new();
    let campaign = app.at("create-prp");
    let (plan, reject) = (campaign.artifact("prp.md"), campaign.line("reject --edit"));
    app.write(&plan, PRP);
    let crashing = format!("{}; exit 1", typing("> S.", "First."));
    editing(&app, &crashing).refused(&reject, &["text-invalid"]).says("text-invalid", "notes are kept");

    let pausing = format!("{}; pipeline-transition pause {} >&2", typing("> C.", "Second."), campaign.id);
    editing(&app, &pausing).run(&reject).says("campaign-paused", "notes are kept");
    editing(&app, "touch opened").refused(&reject, &["campaign-paused"]);

    app.person().ok(&campaign.line("resume"));
    app.write(&plan, format!("# A new first line\n{PRP}"));
    editing(&app, "true").ok(&reject);
    assert_eq!(last_feedback(&campaign), format!("{plan}:2\n> S.\nFirst.\n\n{plan}:4\n> C.\nSecond."));
    editing(&app, "true").refused(&reject, &["text-invalid"]);
}
