//! Installing the skills beside the user's own.

use pipeline_transition::harness::Skill;

use super::SKILL;
use crate::scenario::App;

#[test]
fn an_old_skill_is_updated_and_an_edited_one_is_kept() {
    let app = App::new();
    app.person().ok("setup");
    let current = app.read(SKILL);

    app.write(
        SKILL,
        Skill { name: "grill-me", text: "An earlier release.\n" }
            .installed_text("grill-me", &[])
            .replace('\n', "\r\n"),
    );
    app.person().follow(app.person().refused("setup --check", &["setup-outdated"]).fix("setup-outdated"));
    assert_eq!(app.read(SKILL), current);

    for edited in [current.replacen("\n# ", "\n# My ", 1), current.clone() + "More.\n"] {
        app.write(SKILL, edited);
        assert_eq!(app.person().already_done("setup").codes_in("warnings"), ["skill-edited"]);
    }
}

#[test]
fn another_skill_with_our_name_fails_the_check_until_ours_has_a_second_name() {
    let app = App::new();
    app.person().ok("setup");
    app.sh("git add -A; git commit -qm 'Set up'");
    let home = app.scratch.home();
    for (theirs, name) in [
        (home.join(SKILL), "grill-me"),
        (home.join(".agents/skills/grill-me/SKILL.md"), "grill-me"),
        (SKILL.into(), "grill-me"),
        (".agents/skills/interview/SKILL.md".into(), "grill-me"),
        (".claude/commands/create-prp.md".into(), "create-prp"),
    ] {
        let text = format!("---\nname: {name}\n---\nAsk me questions.\n");
        app.write(&theirs, &text);
        assert_eq!(app.person().already_done("setup").codes_in("warnings"), ["skill-name-taken"]);
        let check = app.person().refused("setup --check", &["skill-name-taken"]);
        check.says("skill-name-taken", theirs.as_str()).says("skill-name-taken", "hands nothing off");

        let said = app.person().follow(check.fix("skill-name-taken"));
        assert_eq!(said.contains("type /pipeline-grill-me"), name == "grill-me", "{said}");
        let ours = app.read(format!(".claude/skills/pipeline-{name}/SKILL.md"));
        assert!(ours.starts_with(&format!("---\nname: pipeline-{name}\n")), "{ours}");
        assert_eq!(app.read(SKILL).contains("`pipeline-create-prp` skill"), name == "create-prp");
        assert_eq!(app.read(&theirs), text);
        assert!(app.person().ok("setup --check").list("warnings").is_empty());
        app.person().already_done("setup");
        app.sh(&format!("rm '{theirs}'; git checkout -q .; git clean -qfd .claude .agents"));
    }

    // A personal copy of ours is no rival.
    app.write(home.join(SKILL), app.read(SKILL));
    app.person().ok("setup --check");
}
