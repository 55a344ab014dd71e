//! Limits on Markdown that is small enough to read but too costly to parse.

use super::lines;

/// The parser keeps 100 to 200 bytes for each line and markup character, so their number bounds its memory.
const MAX_MARKUP: usize = 500_000;
/// Every blank line costs the parser one step for each list that is open.
const MAX_NESTING_COLUMNS: usize = 400;

/// The offset at which `text` exceeds a limit, and a message that names the limit.
pub fn excess(text: &str) -> Option<(usize, String)> {
    let mut markup = 0;
    for (start, line) in lines(text) {
        let (mut rest, mut columns) = (line, 0);
        while let Some(inside) = after_marker(rest.trim_start_matches([' ', '\t'])) {
            let passed = &rest[..rest.len() - inside.len()];
            // A list marker makes both a list and an item.
            markup += 2;
            columns += passed.len() + 3 * passed.matches('\t').count();
            rest = inside;
        }
        markup += 1 + line.bytes().filter(is_markup).count();
        if markup > MAX_MARKUP {
            return Some((start, format!("the file has more than {MAX_MARKUP} lines and markup characters")));
        }
        if columns > MAX_NESTING_COLUMNS {
            let message = format!("lists or quotes are nested more than {MAX_NESTING_COLUMNS} columns deep");
            return Some((start, message));
        }
    }
    None
}

fn is_markup(byte: &u8) -> bool {
    matches!(byte, b'>' | b'*' | b'_' | b'[' | b']' | b'<' | b'&' | b'!' | b'`' | b'\\' | b'-' | b'+' | b'#')
}

/// What follows the list marker or the `>` that `text` starts with.
fn after_marker(text: &str) -> Option<&str> {
    let unnumbered = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let bullets: &[char] = if unnumbered.len() == text.len() { &['-', '+', '*'] } else { &['.', ')'] };
    let item =
        unnumbered.strip_prefix(bullets).filter(|item| item.is_empty() || item.starts_with([' ', '\t']));
    text.strip_prefix('>').or(item)
}
