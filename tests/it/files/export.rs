//! The output of `bd export`, after a shell, an editor or a merge has had its way with it.

use pipeline_transition::workspace::tracker::{Beads, export};

use super::{assert_only, edited, saved};

const EPIC: &str = r#"{"id":"app-1","status":"closed"}"#;
const CAMPAIGN: &str = r#"{"id":"app-1.1","status":"open","metadata":{"grill_brief":"a.md"},"dependencies":[{"depends_on_id":"app-1","type":"parent-child"}]}"#;
const CHILD: &str =
    r#"{"id":"app-2","status":"open","dependencies":[{"depends_on_id":"app-1.1","type":"parent-child"}]}"#;

fn clean() -> String {
    format!("{EPIC}\n{CAMPAIGN}\n{CHILD}\n")
}

fn read(text: impl AsRef<[u8]>) -> Beads {
    export::campaigns("beads.jsonl", text.as_ref())
}

#[test]
fn ordinary_forms_read_as_the_clean_one() {
    let expected = read(clean()).unwrap();
    assert!(matches!(&expected[..], [it] if it.children.len() == 1 && it.parent.as_ref().unwrap().closed));
    for text in [
        clean(),
        format!("\n  {CHILD} \n\n{CAMPAIGN}\n{EPIC}\n\n"),
        format!("{{\"_schema\":1}}\n{}{{\"_type\":\"memory\",\"key\":\"a\"}}\n", clean()),
        edited(
            &clean(),
            r#""status":"closed""#,
            r#""status":"closed","metadata":"text","title":null,"new":[1]"#,
        ),
        // As a union merge leaves it.
        clean().repeat(2),
    ] {
        // JSON Lines knows no lone CR.
        for (label, text) in saved(&text).filter(|(_, text)| text.contains('\n')) {
            assert_eq!(read(text).as_ref(), Ok(&expected), "{label}");
        }
    }
}

#[test]
fn anything_else_gets_its_line_and_its_cause() {
    let utf16: Vec<u8> = format!("\u{feff}{}", clean()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (text, line, cause) in [
        (utf16, 1, "UTF-16"),
        (format!("[{EPIC}]").into(), 1, "not a JSON object"),
        (format!("{EPIC}\n<<<<<<< HEAD\n{CAMPAIGN}").into(), 2, "not a JSON object"),
        (format!("{EPIC}\n{}", &CAMPAIGN[..40]).into(), 2, "EOF"),
        (format!("{EPIC}\n{{\"id\":\"app-3\"}}").into(), 2, "`status`"),
        (
            format!("{CAMPAIGN}\n{}", CAMPAIGN.replace("a.md", "b.md")).into(),
            2,
            "app-1.1 differs from line 1",
        ),
    ] {
        assert_only(&[read(&text).unwrap_err()], line, cause, None, cause);
    }
}
