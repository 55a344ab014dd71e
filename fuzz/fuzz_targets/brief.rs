//! Any text is a brief that can be approved exactly, or one whose flaws say where they are.

#![no_main]

use std::mem::discriminant;

use libfuzzer_sys::fuzz_target;
use pipeline_transition::model::brief::Brief;
use pipeline_transition::model::brief::BriefPath;
use pipeline_transition::model::brief::Status;
use pipeline_transition::model::manifest::Manifest;
use pipeline_transition::rules::briefs::check_blocks;
use pipeline_transition::text;
use pipeline_transition::text::markdown::Section;

fn parse(text: String) -> Brief {
    Brief::parse(BriefPath::new("working/grills/a.md").unwrap(), text)
}

fuzz_target!(|text: &str| {
    let brief = parse(text.to_owned());
    let names = Manifest::absent().full.blocks;
    let blocks = brief.blocks(&names);

    let last_line = text::lines(text).count() + 1;
    for problem in brief.flaws.iter().chain(&check_blocks(&brief, &names)) {
        let place = problem.place.as_ref().unwrap();
        assert!((1..=last_line).contains(&place.line), "{problem:?}");
        assert!(place.corrected.iter().all(|line| !line.contains(['\n', '\r'])), "{problem:?}");
    }
    for block in &blocks {
        assert!(
            !matches!(block, Section::Filled { body } if text.get(body.clone()).is_none_or(str::is_empty))
        );
    }
    for flaw in &brief.flaws {
        let place = flaw.place.as_ref().unwrap();
        let Some(corrected) = &place.corrected else { continue };
        let lines = (1..)
            .zip(text::lines(text))
            .map(|(at, (_, line))| if at == place.line { corrected } else { line });
        let reread = parse(lines.collect::<Vec<_>>().join("\n"));
        assert!(!reread.flaws.contains(flaw), "the correction of {flaw:?} changes nothing");
    }
    if !brief.flaws.is_empty() {
        return;
    }

    let approved = parse(brief.text_with(&Status::Approved));
    assert_eq!((approved.status(), &approved.flaws[..]), (Some(&Status::Approved), &[][..]));
    let on_windows = text::lines(text).fold(text::BOM.to_string(), |saved, (_, line)| saved + line + "\r\n");
    let unended =
        if text.ends_with(['\n', '\r']) { &on_windows } else { &on_windows[..on_windows.len() - 2] };

    for same in [approved, parse(unended.to_owned())] {
        assert_eq!((same.feature(), same.digest()), (brief.feature(), brief.digest()));
        assert!(same.blocks(&names).iter().map(discriminant).eq(blocks.iter().map(discriminant)));
    }
});
