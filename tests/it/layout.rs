//! The layers of `src/lib.rs`.

use std::fs;

use walkdir::WalkDir;

/// Each may use only those after it.
const LAYERS: [&str; 9] = ["cli", "runner", "guard", "engine", "io", "rules", "harness", "model", "text"];

/// The path and the text of each file of a layer.
fn sources(layer: &str) -> Vec<(String, String)> {
    let folder = format!("{}/src/{layer}", env!("CARGO_MANIFEST_DIR"));
    let paths = WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let files = paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    files.map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn no_layer_uses_one_above_it() {
    for (index, layer) in LAYERS.iter().enumerate().skip(1) {
        for (path, text) in sources(layer) {
            for above in &LAYERS[..index] {
                assert!(!text.contains(&format!("crate::{above}::")), "{path} uses {above}");
            }
            assert!(!text.contains("clap::"), "{path} uses clap");
        }
    }
}

#[test]
fn the_rules_touch_nothing_outside() {
    for (path, text) in ["rules", "model"].into_iter().flat_map(sources) {
        for effect in ["std::fs", "std::process", "std::env", "::now()"] {
            assert!(!text.contains(effect), "{path} uses {effect}");
        }
    }
}
