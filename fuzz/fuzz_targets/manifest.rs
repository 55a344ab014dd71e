//! A manifest is refused with its lines, or gives walks that can be stored and that name no command.

#![no_main]

use libfuzzer_sys::fuzz_target;
use pipeline_transition::model::manifest;
use pipeline_transition::model::manifest::Manifest;
use pipeline_transition::model::walk::Walk;
use pipeline_transition::text;

fuzz_target!(|text: &str| {
    match Manifest::parse(manifest::PATH, text) {
        Ok(manifest) => {
            for name in manifest.walks.keys().map(|name| Some(name.as_str())).chain([None]) {
                assert_can_be_walked(&manifest.walk(name).unwrap());
            }
        }
        Err(problems) => {
            assert!(!problems.is_empty());
            let lines = 1..=text::lines(text).count() + 1;
            for problem in problems {
                assert!(lines.contains(&problem.place.as_ref().unwrap().line), "{problem:?}");
            }
        }
    }
});

fn assert_can_be_walked(walk: &Walk) {
    assert_eq!(&serde_json::from_str::<Walk>(&text::json(walk)).unwrap(), walk);
    assert!(!walk.stages.is_empty() && !walk.blocks.is_empty());
    assert!(
        walk.commands().iter().all(|(_, name)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
    );
    for (position, stage) in walk.stages.iter().enumerate() {
        assert_eq!(walk.position(&stage.name), Some(position));
        assert!(stage.rework.iter().all(|rework| walk.position(&rework.to).is_some_and(|to| to < position)));
        assert!(stage.artifact.iter().all(|file| !file.contains(['/', '\\']) && file != ".."));
    }
}
