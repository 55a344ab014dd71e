//! From words as they are written to the arguments that a program would get.

use rable::{Node, NodeKind};

use super::Shell;
use crate::guard::UNKNOWN;
use crate::guard::content::Content;
use crate::guard::options::is_listed;
use crate::model::problem::Problem;

/// Their `NAME=VALUE` arguments are read as assignments are.
pub const DECLARATIONS: &str = "export declare typeset local readonly";

type Words = Result<Vec<String>, Problem>;

pub fn source_text(word: &Node) -> &str {
    match &word.kind {
        NodeKind::Word { value, .. } => value,
        _ => "",
    }
}

impl Shell<'_> {
    pub(super) fn words(&mut self, words: &[Node]) -> Words {
        let declares = words.first().is_some_and(|name| is_listed(DECLARATIONS, source_text(name)));
        let is_export = |word: &str| word == "export" || word.starts_with('-') && word.contains('x');
        let exports = declares && words.iter().map(source_text).any(is_export);
        let mut all = Vec::new();
        for word in words {
            if declares && source_text(word).contains('=') {
                self.assign(word, exports)?;
            } else {
                all.extend(self.expand(word, true)?);
            }
        }
        Ok(all)
    }

    /// A word in a place where the shell does not split it.
    pub(super) fn word(&mut self, word: &Node) -> Result<String, Problem> {
        Ok(self.expand(word, false)?.join(" "))
    }

    /// For the places where the parser hands over words as text.
    pub(super) fn words_in(&mut self, text: &str) -> Words {
        match self.parse_words(text) {
            Some(words) => self.words(&words),
            None => self.interpolate(text).map(|text| vec![text]),
        }
    }

    pub(super) fn assign(&mut self, word: &Node, exports: bool) -> Result<(), Problem> {
        let array = source_text(word)
            .split_once('=')
            .and_then(|(name, value)| Some((name, enclosed(value, "(", ")")?)));
        if let Some((name, elements)) = array {
            let mut values = name.strip_suffix('+').map(|name| self.scope.get(name)).unwrap_or_default();
            values.extend(self.words_in(&elements.replace('\n', " "))?);
            self.scope.set(name.trim_end_matches('+'), values);
        } else {
            let assignment = self.word(word)?;
            self.scope.assign(&assignment, exports);
        }
        Ok(())
    }

    /// Expands text in which quotes mean nothing, such as the body of a here-document.
    pub(super) fn interpolate(&mut self, mut text: &str) -> Result<String, Problem> {
        let mut expanded = String::new();
        while let Some(at) = text.find(['\\', '$', '`']) {
            let (plain, rest) = text.split_at(at);
            expanded += plain;
            let used = if let [b'\\', b'\\' | b'$' | b'`' | b'\n', ..] = rest.as_bytes() {
                expanded += rest[1..2].trim_matches('\n');
                2
            } else if let Some((word, length)) = self.leading_expansion(rest) {
                expanded += &self.word(&word)?;
                length
            } else {
                expanded += &rest[..1];
                1
            };
            text = &rest[used..];
        }
        Ok(expanded + text)
    }

    /// The expansion at the start of `text`, and its length: the shortest prefix that parses.
    fn leading_expansion(&mut self, text: &str) -> Option<(Node, usize)> {
        let closed_by =
            |close| text.match_indices(close).map(|(at, _)| at + 1).filter(|end| *end > 1).collect();
        let ends: Vec<usize> = match text.as_bytes() {
            [b'`', ..] => closed_by('`'),
            [b'$', b'(', ..] => closed_by(')'),
            [b'$', b'{', ..] => closed_by('}'),
            [b'$', name @ ..] => {
                let length =
                    name.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
                (length > 0).then_some(1 + length).into_iter().collect()
            }
            _ => Vec::new(),
        };
        ends.into_iter().find_map(|end| Some((self.parse_words(&text[..end])?.pop()?, end)))
    }

    fn parse_words(&mut self, text: &str) -> Option<Vec<Node>> {
        match self.parse(&format!(": {text}"))?.pop()?.kind {
            NodeKind::Command { words, .. } => Some(words.into_iter().skip(1).collect()),
            _ => None,
        }
    }

    fn expand(&mut self, word: &Node, splits: bool) -> Words {
        let NodeKind::Word { value, parts, .. } = &word.kind else { return Ok(Vec::new()) };
        self.nested(|shell| {
            if splits && let Some(texts) = alternatives(value, parts) {
                return shell.words_in(&texts);
            }
            // The parser drops arithmetic that holds a substitution.
            let is_dropped =
                |part: &Node| matches!(part.kind, NodeKind::ArithmeticExpansion { expression: None });
            if parts.iter().any(is_dropped)
                && let Some((_, rest)) = value.split_once("$((")
            {
                shell.interpolate(rest)?;
            }
            let mut fields = Fields { splits, ..Fields::default() };
            for part in parts {
                shell.expand_part(part, &mut fields)?;
            }
            let mut fields = fields.finish();
            let is_home = value == "~" || value.starts_with("~/");
            if is_home && let Some(first) = fields.first_mut() {
                *first = first.replacen('~', &shell.scope.get("HOME").concat(), 1);
            }
            Ok(fields)
        })
    }

    fn expand_part(&mut self, part: &Node, fields: &mut Fields) -> Result<(), Problem> {
        let unknown = Content::unknown(&[]);
        let values = match &part.kind {
            // The parser leaves a substitution as text if it lies three deep, or does not parse.
            NodeKind::WordLiteral { value }
                if fields.quote != Some('\'') && enclosed(value, "$(", ")").is_some() =>
            {
                let script = enclosed(value, "$(", ")").unwrap_or_default();
                vec![printed(&self.subshell(|shell| shell.script(script, &unknown))?)]
            }
            NodeKind::WordLiteral { value: text }
            | NodeKind::BraceExpansion { content: text }
            | NodeKind::LocaleString { content: text, .. } => {
                fields.literal(text);
                return Ok(());
            }
            NodeKind::AnsiCQuote { decoded, .. } => {
                fields.push(decoded);
                return Ok(());
            }
            NodeKind::CommandSubstitution { command, .. } => {
                vec![printed(&self.subshell(|shell| shell.node(command, &unknown))?)]
            }
            NodeKind::ProcessSubstitution { command, .. } => {
                let output = self.subshell(|shell| shell.node(command, &unknown))?;
                vec![self.disk.pipe(output).into()]
            }
            NodeKind::ParamExpansion { param, op, arg } => {
                self.parameter(param, op.as_deref(), arg.as_deref())?
            }
            NodeKind::ParamIndirect { param, op: None, .. } => {
                self.scope.get(&self.scope.get(param).concat())
            }
            _ => vec![UNKNOWN.into()],
        };
        if self.spend(values.iter().map(|value| value.len() + size_of::<String>()).sum()) {
            fields.expansion(&values);
        }
        Ok(())
    }

    fn parameter(&mut self, name: &str, operator: Option<&str>, argument: Option<&str>) -> Words {
        let values = self.scope.get(name);
        let is_known = !values.concat().trim_matches(UNKNOWN).is_empty();
        let argument = self.words_in(argument.unwrap_or_default())?;
        Ok(match operator.map(|operator| operator.strip_prefix(':').unwrap_or(operator)) {
            None | Some("?") => values,
            Some("-" | "=") if is_known => values,
            Some("-" | "=" | "+") => argument,
            Some(_) => vec![UNKNOWN.into()],
        })
    }
}

fn printed(output: &Content) -> String {
    output.known_start().trim_end_matches('\n').to_owned()
}

fn enclosed<'t>(text: &'t str, open: &str, close: &str) -> Option<&'t str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

/// `a{b,c}` as `ab ac`.
fn alternatives(text: &str, parts: &[Node]) -> Option<String> {
    parts.iter().find_map(|part| {
        let NodeKind::BraceExpansion { content } = &part.kind else { return None };
        let list = enclosed(content, "{", "}").filter(|list| list.contains(',') && !list.contains('{'))?;
        let choices = list.split(',').take(super::MAX_LINES);
        Some(choices.map(|choice| text.replacen(content, choice, 1)).collect::<Vec<_>>().join(" "))
    })
}

/// Quote removal and word splitting, for one word.
#[derive(Default)]
struct Fields {
    splits: bool,
    quote: Option<char>,
    done: Vec<String>,
    current: Option<String>,
}

impl Fields {
    fn literal(&mut self, text: &str) {
        let mut characters = text.chars().peekable();
        while let Some(character) = characters.next() {
            let current = self.current.get_or_insert_default();
            match (character, self.quote) {
                ('\'' | '"', None) => self.quote = Some(character),
                (_, Some(quote)) if character == quote => self.quote = None,
                ('\\', None) => current.extend(characters.next().filter(|next| *next != '\n')),
                ('\\', Some('"')) => match characters.next_if(|next| "$`\"\\\n".contains(*next)) {
                    Some('\n') => {}
                    escaped => current.push(escaped.unwrap_or('\\')),
                },
                _ => current.push(character),
            }
        }
    }

    fn expansion(&mut self, values: &[String]) {
        let splits = self.splits && self.quote.is_none();
        let pieces = values.iter().flat_map(|value| value.split(|c: char| splits && c.is_ascii_whitespace()));
        for (index, piece) in pieces.enumerate() {
            if index > 0 {
                self.done.extend(self.current.take());
            }
            if !(splits && piece.is_empty()) {
                self.push(piece);
            }
        }
    }

    fn push(&mut self, text: &str) {
        self.current.get_or_insert_default().push_str(text);
    }

    fn finish(mut self) -> Vec<String> {
        self.done.extend(self.current);
        self.done
    }
}
