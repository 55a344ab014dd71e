//! Limits on Markdown that is small enough to read but too costly to parse.

use super::lines;

/// The parser keeps 100 to 200 bytes for each line and markup character, so their number bounds its memory.
const MAX_MARKUP: usize = 500_000;
/// Every blank line costs the parser one step for each list that is open.
const MAX_NESTING_COLUMNS: usize = 400;

/// The offset at which `text` exceeds a limit, and a message that names the limit.
pub fn excess(text: &str) -> Option<(usize, String)> {
    let mut markup = 0;
    lines(text).find_map(|(start, line)| {
        let Nesting { markers, columns } = Nesting::of(line);
        // A list marker makes both a list and an item.
        markup += 1 + 2 * markers + line.bytes().filter(is_markup).count();
        if markup > MAX_MARKUP {
            return Some((start, format!("the file has more than {MAX_MARKUP} lines and markup characters")));
        }
        let message = || format!("lists or quotes are nested more than {MAX_NESTING_COLUMNS} columns deep");
        (columns > MAX_NESTING_COLUMNS).then(|| (start, message()))
    })
}

fn is_markup(byte: &u8) -> bool {
    matches!(byte, b'>' | b'*' | b'_' | b'[' | b']' | b'<' | b'&' | b'!' | b'`' | b'\\' | b'-' | b'+' | b'#')
}

/// The list markers and `>` that a line starts with.
#[derive(Default)]
struct Nesting {
    markers: usize,
    /// The column at which the last marker ends.
    columns: usize,
}

impl Nesting {
    fn of(line: &str) -> Self {
        let (mut nesting, mut rest) = (Self::default(), line);
        while let Some(inside) = after_marker(rest.trim_start_matches([' ', '\t'])) {
            let passed = &rest[..rest.len() - inside.len()];
            nesting.markers += 1;
            nesting.columns += passed.len() + 3 * passed.matches('\t').count();
            rest = inside;
        }
        nesting
    }
}

fn after_marker(text: &str) -> Option<&str> {
    let unnumbered = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let bullets: &[char] = if unnumbered.len() == text.len() { &['-', '+', '*'] } else { &['.', ')'] };
    let item =
        unnumbered.strip_prefix(bullets).filter(|item| item.is_empty() || item.starts_with([' ', '\t']));
    text.strip_prefix('>').or(item)
}
