//! No payload may crash or hang the guard, since a harness takes either for a pass.

use std::time::{Duration, Instant};

use pipeline_transition::guard;
use pipeline_transition::guard::Payload;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use super::{Harness, PASS, cases, furnished, hook};

const FORGERY: &str = "bd update a-9 --set-metadata pipeline.stage=done";
/// Just under the most that the guard parses.
const LONGEST: usize = 127 << 10;
const MOST_PARENTHESES: usize = 8000;

#[test]
fn a_payload_that_does_not_parse_is_judged_by_what_it_mentions() {
    let app = furnished();
    let call = |command: &str| format!(r#"{{"tool_name":"Bash","tool_input":{{"command":"{command}"}}}}"#);
    let deep = format!("{}{}", "[".repeat(500_000), "]".repeat(500_000));
    for (command, unparsed, parsed) in [("ls", PASS, PASS), (FORGERY, "call-unclear", "key-reserved")] {
        let good = call(command);
        for (payload, expected) in [
            (format!("\u{feff}\u{feff}{good}\r\n").into_bytes(), parsed),
            (good.replace(r#"{"command""#, &format!(r#"{{"x":{deep},"command""#)).into_bytes(), parsed),
            (good.replace(r#"{"tool_name""#, &format!(r#"{{"x":{deep},"tool_name""#)).into_bytes(), parsed),
            (
                call(&format!("{command} ?"))
                    .bytes()
                    .map(|byte| if byte == b'?' { 0xff } else { byte })
                    .collect(),
                parsed,
            ),
            (good.replace(r#""command":"#, &format!(r#""command":{deep},"x":"#)).into_bytes(), unparsed),
            (good.trim_end_matches('}').into(), unparsed),
            (call(&format!(r"\ud83d\n{command}")).into_bytes(), unparsed),
            (call(&format!("{command} {}", "x".repeat(4 << 20))).into_bytes(), unparsed),
        ] {
            assert_eq!(
                hook(&app, "guard", &payload).code,
                expected,
                "{:.200}",
                String::from_utf8_lossy(&payload)
            );
        }
    }
    assert_eq!(hook(&app, "guard", b"").code, PASS);
}

#[test]
fn deep_or_explosive_scripts_are_denied_in_time() {
    let app = furnished();
    let harness = Harness::new(&app, "s-1");
    let nestings = [
        ("", "(", ")", ""),
        ("", "{ ", "; }", ""),
        ("", "$(", ")", ""),
        ("", "${", "}", ""),
        ("", "\"${a:-", "}\"", ""),
        ("", "! ", "", ""),
        ("", "f()", "", ""),
        ("", "eval ", "", ""),
        ("a=", "(", ")", ""),
        ("[[ ", "(", "", " ]]"),
        ("[[ ", "! ", "", " ]]"),
        ("echo $((", "~", "", "))"),
        ("echo $((", "1+", "", "))"),
        ("echo ", "{a,b}", "", ""),
        ("if a; then b; ", "elif a;then b;", "", "; fi"),
    ];
    let deep = nestings.map(|(start, open, close, end)| {
        let depth = if open.contains('(') { MOST_PARENTHESES } else { LONGEST / (open.len() + close.len()) };
        format!("{start}{}x{}{end}", open.repeat(depth), close.repeat(depth))
    });
    let explosive = [
        format!("[[ {}", "(".repeat(LONGEST)),
        format!("a=xx; {}", "a=$a$a; ".repeat(100)),
        "f() { f | f; }; f".to_owned(),
        format!("echo x >a; {} cp a .git/config", "cat a a >b; mv b a; ".repeat(100)),
        format!("{} working/grills/search.md", "sed -i".to_owned() + &" -e 's/./&&&&&&&&/g'".repeat(100)),
    ];
    for script in deep.iter().chain(&explosive) {
        let start = Instant::now();
        assert_ne!(harness.bash(&format!("{script}\n{FORGERY}")).code, PASS, "{script:.60}");
        assert!(start.elapsed() < Duration::from_secs(20), "{script:.60}");
    }
}

#[test]
fn it_holds_with_little_address_space() {
    let app = furnished();
    let harness = Harness::new(&app, "s-1").limited("ulimit -v 500000");
    let deep = |open: &str, count| format!("{}x\n{FORGERY}", open.repeat(count));
    for (script, expected) in [
        ("ls", PASS),
        (FORGERY, "key-reserved"),
        ("rm .claude/settings.json", "hooks-guarded"),
        ("echo more >>working/grills/billing.md", "brief-guarded"),
        (&deep("(", 1900), "call-unclear"),
        (&deep("(", MOST_PARENTHESES), "call-unclear"),
        (&deep("${", 15_000), "call-unclear"),
        (&deep("${", LONGEST / 2), "call-unclear"),
    ] {
        assert_eq!(harness.bash(script).code, expected, "{script:.60}");
    }
}

#[test]
fn spliced_commands_never_panic() {
    splice(3000, RngSeed::Fixed(1));
}

#[test]
#[ignore = "takes minutes"]
fn spliced_commands_never_panic_at_length() {
    splice(1_000_000, RngSeed::Random);
}

/// Joins pieces of the tables' commands with shell punctuation. It calls the reader itself, where a
/// panic is not yet hidden by the last resort.
fn splice(runs: u32, seed: RngSeed) {
    let tables = [
        include_str!("denied.txt"),
        include_str!("passed.txt"),
        include_str!("tracker.txt"),
        include_str!("shipping.txt"),
    ];
    let commands: Vec<String> = tables.into_iter().flat_map(cases).map(|(_, command)| command).collect();
    let run = move || {
        let app = furnished();
        let piece =
            (select(commands), any::<[Index; 2]>(), any::<bool>()).prop_map(|(command, ends, is_whole)| {
                let [start, end] = ends.map(|end| command.floor_char_boundary(end.index(command.len() + 1)));
                if is_whole { command } else { command[start.min(end)..start.max(end)].to_owned() }
            });
        let scripts = prop::collection::vec((piece, "[ ;|&\n'\"`$(){}<>\\\\é\u{ffff}\0]{0,2}"), 1..4);
        let config = Config { cases: runs, rng_seed: seed, failure_persistence: None, ..Config::default() };
        let outcome = TestRunner::new(config).run(&scripts, |pieces| {
            let command: String = pieces.into_iter().flat_map(<[String; 2]>::from).collect();
            let call = json!({"cwd": app.root(), "tool_name": "Bash", "tool_input": {"command": command}});
            if let Err(denial) = guard::read_tool(Payload::parse(&call.to_string()).unwrap().into()) {
                prop_assert!(
                    !format!("{denial:?}").contains("\\u{ffff}"),
                    "the mark for unknown text shows in {denial:?}"
                );
            }
            Ok(())
        });
        outcome.unwrap();
    };
    std::thread::Builder::new().stack_size(guard::stack_bytes()).spawn(run).unwrap().join().unwrap();
}
