//! A line that was meant as YAML's `key: value` or `- item`, read leniently so as to correct it.

use super::yaml;

pub struct Setting<'a> {
    /// The indentation, and the dash of a list.
    lead: &'a str,
    pub key: Option<&'a str>,
    pub value: &'a str,
    /// Where in the line the value starts.
    pub column: usize,
    comment: &'a str,
}

impl<'a> Setting<'a> {
    pub fn of(line: &'a str) -> Self {
        let unindented = line.trim_start();
        let entry = unindented.strip_prefix("- ").unwrap_or(unindented).trim_start();
        let is_key = |key: &str| {
            key.starts_with(char::is_alphabetic)
                && key.chars().all(|c| c.is_alphanumeric() || "_-. ".contains(c))
        };
        // Models write keys in bold, as they would in the body.
        let pair = entry.split_once([':', '：', '=']).map(|(key, rest)| {
            let rest = if key.starts_with("**") { rest.strip_prefix("**").unwrap_or(rest) } else { rest };
            (key.trim_matches('*').trim_end(), rest.trim_start())
        });
        let (key, rest) =
            pair.filter(|(key, _)| is_key(key)).map_or((None, entry), |(key, rest)| (Some(key), rest));
        let (value, comment) = split_comment(rest);
        Self { lead: &line[..line.len() - entry.len()], key, value, column: line.len() - rest.len(), comment }
    }

    /// The line as YAML wants it, with `value` in it.
    pub fn with(&self, value: &str) -> String {
        let lead = self.lead.replace('\t', "  ").replace(char::is_whitespace, " ");
        let key = self.key.map(|key| format!("{key}: ")).unwrap_or_default();
        format!("{}{}", format!("{lead}{key}{value}").trim_end(), self.comment)
    }

    /// The line with its value correctly quoted.
    pub fn quoted(&self) -> String {
        self.with(&yaml::quoted(unquoted(self.value)))
    }

    /// Why YAML would not take the value for text, if that is obvious.
    pub fn why_quotes(&self) -> Option<&'static str> {
        match self.value.chars().next()? {
            '"' | '\'' => Some("the quotes do not pair up, or hold a stray backslash"),
            '{' | '[' => Some("a value that starts with a bracket is not text unless it is quoted"),
            '@' | '`' | '*' | '%' | '|' | '>' | '-' | '!' | '&' => {
                Some("a value that starts with this character needs quotes")
            }
            _ => (self.value.contains(": ") || self.value.ends_with(':'))
                .then_some("a value with a colon in it needs quotes"),
        }
    }
}

/// A value, and the comment after it. Only a `#` with a space on each side is surely meant as one.
pub fn split_comment(text: &str) -> (&str, &str) {
    let text = text.trim_end();
    text.split_at(text.find(" # ").map_or(text.len(), |at| text[..at].trim_end().len()))
}

pub fn unquoted(value: &str) -> &str {
    let inside = |mark| value.strip_prefix(mark)?.strip_suffix(mark);
    inside('"').or_else(|| inside('\'')).unwrap_or(value)
}

/// YAML drops a leading tag or anchor, and takes ` #12` for a comment, with no error.
pub fn loses_text(value: &str) -> bool {
    let opens_comment = |(at, _): &(usize, &str)| *at == 0 || value[..*at].ends_with([' ', '\t']);
    let comment = value.match_indices('#').find(opens_comment).map(|(at, _)| &value[at + 1..]);
    let is_meant_as_text = |comment: &str| comment.starts_with(|c: char| !c.is_whitespace() && c != '#');
    value.starts_with(['!', '&'])
        || !value.starts_with(['"', '\'', '|', '>']) && comment.is_some_and(is_meant_as_text)
}
