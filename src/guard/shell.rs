//! Finds each command of a shell script, without running it.
//!
//! Every branch, loop body and function body is read once, in order. `cd` and wrappers are followed.
//! What the script stores in a variable is [`UNKNOWN`].

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use rable::{Node, NodeKind};
use rustix::process::{Resource, getrlimit};

use super::call::{Call, Content};
use super::options::{Options, is_listed};
use super::ours::is_marker;
use super::{Reading, UNKNOWN, git};
use crate::harness::{agent_markers, session_variables};
use crate::model::problem::Problem;
use crate::text::file_names::name_of;

const MAX_SCRIPT_BYTES: usize = 128 << 10;
/// The parser recurses on some forms with no limit, but each level uses up a byte of the script.
const STACK_PER_BYTE: usize = 4 << 10;
const STACK_PER_PARENTHESIS: usize = 64 << 10;
const MAX_DEPTH: usize = 100;
const MAX_ALTERNATIVES: usize = 200;
/// The most bytes that may be parsed or substituted in all.
const BUDGET: usize = 8 << 20;
/// The name that `<(…)` gets.
const PIPE: &str = "/dev/fd/63";

/// Each with its flags that take a value, and how many operands come before the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("builtin", "", 0),
    ("command", "", 0),
    ("exec", "a", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("time", "f o format output", 0),
    ("nice", "n adjustment", 0),
    ("ionice", "c n class classdata", 0),
    ("stdbuf", "i o e input output error", 0),
    ("timeout", "k s kill-after signal", 1),
    ("gtimeout", "k s kill-after signal", 1),
    ("flock", "E w timeout", 1),
    ("npx", "p package", 0),
    ("bunx", "p package", 0),
    ("busybox", "", 0),
    ("unbuffer", "", 0),
    ("faketty", "", 0),
];

/// What a command prints, or why it is denied.
type Output = Result<Content, Problem>;
type Words = Result<Vec<String>, Problem>;

struct Shell<'a> {
    reading: &'a mut Reading,
    scope: Scope,
    /// For output that any part of the call may have made.
    unknown: Content,
    depth: usize,
    budget: usize,
}

/// What a subshell inherits.
#[derive(Clone, Default)]
struct Scope {
    folder: Utf8PathBuf,
    previous_folder: Option<Utf8PathBuf>,
    /// The names that the script set or unset, and that a program would get.
    changed_variables: BTreeSet<String>,
}

/// Enough for the longest script; only what is used is ever mapped in. Under `ulimit -v` it is a
/// quarter of the limit, and the longest script that is parsed is shorter to match.
pub fn stack_bytes() -> usize {
    let limit = getrlimit(Resource::As).current.and_then(|bytes| usize::try_from(bytes).ok());
    (MAX_SCRIPT_BYTES * STACK_PER_BYTE).min(limit.unwrap_or(usize::MAX) / 4)
}

pub fn read(script: &str, reading: &mut Reading) -> Result<(), Problem> {
    let scope = Scope { folder: reading.payload.folder(), ..Scope::default() };
    let unknown = Content::hinted(reading.payload.input());
    Shell { reading, scope, unknown, depth: 0, budget: BUDGET }.script(script, &Content::Unknown)?;
    Ok(())
}

// Syntax.
impl Shell<'_> {
    fn script(&mut self, script: &str, input: &Content) -> Output {
        match self.parse(script) {
            Some(nodes) => self.all(&nodes, input),
            None => self.unclear(),
        }
    }

    fn parse(&mut self, script: &str) -> Option<Vec<Node>> {
        let stack = (script.len() * STACK_PER_BYTE).max(script.matches('(').count() * STACK_PER_PARENTHESIS);
        if stack > stack_bytes() || !self.spend(script.len()) {
            return None;
        }
        rable::parse(script, false).or_else(|_| rable::parse(script, true)).ok()
    }

    fn spend(&mut self, cost: usize) -> bool {
        self.budget = self.budget.saturating_sub(cost);
        self.reading.is_unclear |= self.budget == 0;
        self.budget > 0
    }

    fn unclear<T: Default>(&mut self) -> Result<T, Problem> {
        self.reading.is_unclear = true;
        Ok(T::default())
    }

    /// Every recursion goes through here.
    fn nested<T: Default>(
        &mut self,
        inner: impl FnOnce(&mut Self) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        if self.depth == MAX_DEPTH {
            return self.unclear();
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    fn subshell(&mut self, inner: impl FnOnce(&mut Self) -> Output) -> Output {
        let outer = self.scope.clone();
        let output = inner(self);
        self.scope = outer;
        output
    }

    fn all<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node>, input: &Content) -> Output {
        let mut output = Content::text("");
        for (index, node) in nodes.into_iter().enumerate() {
            let printed = self.node(node, input)?;
            output = if index == 0 { printed } else { self.unknown.clone() };
        }
        Ok(output)
    }

    fn node(&mut self, node: &Node, input: &Content) -> Output {
        self.nested(|shell| {
            let redirects = redirects_of(node);
            let input = shell.redirect_input(redirects, input)?;
            let output = shell.command(node, &input)?;
            shell.redirect_output(redirects, output)
        })
    }

    fn command(&mut self, node: &Node, input: &Content) -> Output {
        use NodeKind as Kind;
        match &node.kind {
            Kind::Command { assignments, words, .. } => self.simple(assignments, words, input),
            Kind::List { items } => self.all(items.iter().map(|item| &item.command), input),
            Kind::Pipeline { commands, .. } => commands
                .iter()
                .try_fold(input.clone(), |piped, command| self.subshell(|shell| shell.node(command, &piped))),
            Kind::If { condition, then_body, else_body, .. } => {
                self.all([condition, then_body].into_iter().chain(else_body).map(Box::as_ref), input)
            }
            Kind::While { condition, body, .. } | Kind::Until { condition, body, .. } => {
                self.all([&**condition, &**body], input)
            }
            Kind::For { words, body, .. } | Kind::Select { words, body, .. } => {
                self.words(words.as_deref().unwrap_or_default())?;
                self.node(body, input)
            }
            Kind::Case { word, patterns, .. } => {
                self.word(word)?;
                self.all(patterns.iter().flat_map(|pattern| &pattern.body), input)
            }
            Kind::Subshell { body, .. } | Kind::Function { body, .. } => {
                self.subshell(|shell| shell.node(body, input))
            }
            Kind::BraceGroup { body: inner, .. }
            | Kind::ForArith { body: inner, .. }
            | Kind::Coproc { command: inner, .. }
            | Kind::Negation { pipeline: inner }
            | Kind::Time { pipeline: inner, .. }
            | Kind::ConditionalExpr { body: inner, .. }
            | Kind::UnaryTest { operand: inner, .. }
            | Kind::CondNot { operand: inner }
            | Kind::CondParen { inner } => self.node(inner, input),
            Kind::BinaryTest { left, right, .. }
            | Kind::CondAnd { left, right }
            | Kind::CondOr { left, right } => self.all([&**left, &**right], input),
            Kind::CondTerm { value, .. } => self.words_in(value).map(|_| Content::text("")),
            Kind::ArithmeticCommand { raw_content, .. } => {
                self.interpolate(raw_content).map(|_| Content::text(""))
            }
            _ => Ok(Content::text("")),
        }
    }

    fn simple(&mut self, assignments: &[Node], words: &[Node], input: &Content) -> Output {
        let words = self.words(words)?;
        let mut settings = Vec::new();
        for assignment in assignments {
            settings.push(match &assignment.kind {
                // The parser leaves an array as text.
                NodeKind::Word { value, .. } if value.contains("=(") => self.interpolate(value)?,
                _ => self.word(assignment)?,
            });
        }
        if settings.is_empty() || words.is_empty() {
            settings.iter().for_each(|setting| self.scope.change(setting, false));
            return self.start(&words, input);
        }
        self.subshell(|shell| {
            settings.iter().for_each(|setting| shell.scope.change(setting, true));
            shell.start(&words, input)
        })
    }

    fn redirect_input(&mut self, redirects: &[Node], piped: &Content) -> Output {
        redirects.iter().try_fold(piped.clone(), |input, redirect| {
            Ok(match &redirect.kind {
                NodeKind::HereDoc { content, quoted: true, .. } => Content::text(content.as_str()),
                NodeKind::HereDoc { content, .. } => Content::text(self.interpolate(content)?),
                NodeKind::Redirect { op, target, .. } if op == "<<<" => {
                    Content::text(self.word(target)? + "\n")
                }
                NodeKind::Redirect { op, target, .. } if op == "<" => {
                    let path = self.word(target)?;
                    self.reading.content(&self.scope.folder.join(path))
                }
                _ => input,
            })
        })
    }

    fn redirect_output(&mut self, redirects: &[Node], mut output: Content) -> Output {
        for redirect in redirects {
            let NodeKind::Redirect { op, target, fd, .. } = &redirect.kind else { continue };
            if !matches!(op.as_str(), ">" | ">|" | ">>" | "&>" | "&>>" | ">&") {
                continue;
            }
            let path = self.word(target)?;
            if op == ">&" && (path == "-" || path.parse::<u8>().is_ok()) {
                continue;
            }
            let content =
                if *fd > 1 { Content::Unknown } else { std::mem::replace(&mut output, Content::text("")) };
            self.reading.write(self.scope.folder.join(path), &content, op.ends_with(">>"))?;
        }
        Ok(output)
    }
}

// Builtins, and commands that run another command.
impl Shell<'_> {
    fn start(&mut self, words: &[impl AsRef<str>], input: &Content) -> Output {
        let words = Vec::from_iter(words.iter().map(AsRef::as_ref));
        let [program, args @ ..] = words.as_slice() else { return Ok(Content::text("")) };
        let name = name_of(program);
        self.nested(|shell| {
            if shell.builtin(name, args) {
                return Ok(Content::text(""));
            }
            if let Some(output) = shell.wrapper(name, args, input) {
                return output;
            }
            let Shell { scope, reading, .. } = shell;
            reading.is_unclear |=
                program.contains('/') && reading.written.contains(&scope.folder.join(program));
            let (folder, changed_variables) = (scope.folder.clone(), &scope.changed_variables);
            let mut call = Call { name, args, input, folder, changed_variables, reading };
            call.check()?;
            Ok(call.output())
        })
    }

    /// False unless the command only changes the scope.
    fn builtin(&mut self, name: &str, args: &[&str]) -> bool {
        let options = Options::leading(args, "");
        match (name, options.operands.first().copied()) {
            ("cd", None) => self.scope.enter(&self.variable("HOME")),
            ("cd", Some("-")) | ("popd", _) => self.scope.enter(&self.variable("OLDPWD")),
            ("cd" | "pushd", Some(folder)) => self.scope.enter(folder),
            ("export" | "declare" | "typeset" | "local" | "readonly" | "unset", _) => {
                let exports = name == "export" || options.has("x");
                options.operands.iter().for_each(|word| self.scope.change(word, exports));
            }
            _ => return false,
        }
        true
    }

    /// `None` if `name` is no wrapper.
    fn wrapper(&mut self, name: &str, args: &[&str], input: &Content) -> Option<Output> {
        Some(match name {
            "command" if Options::leading(args, "").has("v V") => Ok(Content::Unknown),
            "eval" => self.script(&args.join(" "), input),
            "trap" => self.child(Options::leading(args, "").operands.first()?, input),
            "watch" => self.child(&Options::leading(args, "n interval").operands.join(" "), input),
            "script" | "su" => self.child(Options::read(args, "c command").value("c command")?, input),
            "source" | "." => self.script_file(args.first()?)?,
            "sh" | "bash" | "dash" | "ksh" | "zsh" => self.interpreter(args, input)?,
            "env" => self.environment(args, "u C S unset chdir split-string", false, input),
            "exec" if Options::leading(args, "a").has("c") => self.environment(args, "a", true, input),
            "sudo" | "doas" => self.environment(args, "g p u user group prompt", true, input),
            "direnv" | "mise" | "pixi" | "pnpm" | "poetry" | "uv" => {
                let (_, rest) = args.split_first().filter(|(verb, _)| is_listed("run exec dlx", verb))?;
                self.start(Options::leading(rest, "").operands.get(usize::from(name == "direnv")..)?, input)
            }
            "xargs" => self.xargs(args, input),
            "find" => self.find(args)?,
            _ => {
                let (_, valued, skipped) = WRAPPERS.iter().find(|(known, ..)| *known == name)?;
                self.start(Options::leading(args, valued).operands.get(*skipped..)?, input)
            }
        })
    }

    fn child(&mut self, script: &str, input: &Content) -> Output {
        self.subshell(|shell| shell.script(script, input))
    }

    /// The guard reads no script file. One that this same call wrote is judged by the call's mentions.
    fn script_file(&mut self, path: &str) -> Option<Output> {
        self.reading.written.contains(&self.scope.folder.join(path)).then(|| self.unclear())
    }

    fn interpreter(&mut self, args: &[&str], input: &Content) -> Option<Output> {
        let options = Options::leading(args, "o O rcfile init-file");
        Some(match options.operands[..] {
            _ if options.has("n") => Ok(Content::text("")),
            [script, ..] if options.has("c") => self.child(script, input),
            [path, ..] if !options.has("s") && path != "-" => self.script_file(path)?,
            _ => match input.read() {
                script if script.starts_with(UNKNOWN) => self.unclear(),
                script => self.child(&script, &Content::text("")),
            },
        })
    }

    /// Runs `env`, `sudo` and the like. With `clears`, the environment starts empty.
    fn environment(&mut self, args: &[&str], valued: &str, clears: bool, input: &Content) -> Output {
        let options = Options::leading(args, valued);
        self.subshell(|shell| {
            let is_bare = options.operands.first() == Some(&"-");
            if clears || is_bare || options.has("i ignore-environment") {
                agent_markers().for_each(|name| shell.scope.change(name, true));
            }
            options.values("u unset").for_each(|name| shell.scope.change(name, false));
            options.values("C chdir").for_each(|folder| shell.scope.enter(folder));
            let mut words = shell.words_in(options.value("S split-string").unwrap_or_default())?;
            words.extend(options.operands[usize::from(is_bare)..].iter().map(ToString::to_string));
            let (settings, command) =
                words.split_at(words.iter().take_while(|word| word.contains('=')).count());
            settings.iter().for_each(|setting| shell.scope.change(setting, true));
            shell.start(command, input)
        })
    }

    fn xargs(&mut self, args: &[&str], input: &Content) -> Output {
        let options = Options::leading(args, "a d E I L n P s arg-file delimiter max-args max-procs");
        let (command, text) = (&options.operands, input.known_start());
        match options.value("I replace").or(options.has("i replace").then_some("{}")) {
            _ if command.is_empty() => return Ok(input.clone()),
            Some(placeholder) => {
                for line in text.lines() {
                    if !self.spend(command.concat().len() * line.len()) {
                        break;
                    }
                    self.start_with(command, placeholder, line)?;
                }
            }
            None => {
                let words = command.iter().copied().chain(text.split_whitespace());
                self.start(&Vec::from_iter(words), &Content::text(""))?;
            }
        }
        Ok(self.unknown.clone())
    }

    fn find(&mut self, args: &[&str]) -> Option<Output> {
        let start = args.iter().position(|word| matches!(*word, "-exec" | "-execdir"))?;
        let command = args[start + 1..].split(|word| matches!(*word, ";" | "+")).next()?;
        Some(self.start_with(command, "{}", &UNKNOWN.to_string()).map(|_| Content::Unknown))
    }

    fn start_with(&mut self, command: &[&str], placeholder: &str, value: &str) -> Output {
        let words: Vec<String> = command.iter().map(|word| word.replace(placeholder, value)).collect();
        self.start(&words, &Content::text(""))
    }
}

// From words as they are written to the arguments that a program would get.
impl Shell<'_> {
    fn words(&mut self, words: &[Node]) -> Words {
        let mut all = Vec::new();
        for word in words {
            match alternatives(word) {
                Some(text) => all.extend(self.nested(|shell| shell.words_in(&text))?),
                None => all.push(self.word(word)?),
            }
        }
        Ok(all)
    }

    /// For the places where the parser hands over words as text.
    fn words_in(&mut self, text: &str) -> Words {
        match self.parse_words(text) {
            Some(words) => self.words(&words),
            None => self.interpolate(text).map(|text| vec![text]),
        }
    }

    /// Expands text in which quotes mean nothing, such as the body of a here-document.
    fn interpolate(&mut self, mut text: &str) -> Result<String, Problem> {
        let mut expanded = String::new();
        while let Some(at) = text.find(['\\', '$', '`']) {
            let (plain, rest) = text.split_at(at);
            expanded += plain;
            let used = if let [b'\\', b'\\' | b'$' | b'`' | b'\n', ..] = rest.as_bytes() {
                expanded += rest[1..2].trim_matches('\n');
                2
            } else if let Some((word, length)) = self.leading_expansion(rest) {
                expanded += &self.nested(|shell| shell.word(&word))?;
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

    fn word(&mut self, word: &Node) -> Result<String, Problem> {
        let NodeKind::Word { value, parts, .. } = &word.kind else { return Ok(String::new()) };
        let (mut text, mut quote) = (String::new(), None);
        for part in parts {
            match &part.kind {
                // The parser leaves a substitution as text if it lies three deep, or does not parse.
                NodeKind::WordLiteral { value }
                    if quote != Some('\'')
                        && let Some(script) = enclosed(value, "$(", ")") =>
                {
                    self.child(script, &Content::Unknown)?;
                    text.push(UNKNOWN);
                }
                NodeKind::WordLiteral { value: literal }
                | NodeKind::BraceExpansion { content: literal }
                | NodeKind::LocaleString { content: literal, .. } => text += &unquote(literal, &mut quote),
                NodeKind::AnsiCQuote { decoded, .. } => text += decoded,
                // The parser drops arithmetic that holds a substitution.
                NodeKind::ArithmeticExpansion { expression: None } => {
                    self.interpolate(value.split_once("$((").map_or("", |(_, rest)| rest))?;
                    text.push(UNKNOWN);
                }
                _ => {
                    let value = self.expansion(part)?;
                    // The guard does not split a value into words.
                    let is_one_word = quote.is_some() || !value.contains(char::is_whitespace);
                    if is_one_word && self.spend(value.len()) { text += &value } else { text.push(UNKNOWN) }
                }
            }
        }
        let is_home = value == "~" || value.starts_with("~/");
        Ok(if is_home { text.replacen('~', &self.variable("HOME"), 1) } else { text })
    }

    fn expansion(&mut self, part: &Node) -> Result<String, Problem> {
        Ok(match &part.kind {
            NodeKind::CommandSubstitution { command, .. } => {
                let output = self.subshell(|shell| shell.node(command, &Content::Unknown))?;
                output.known_start().trim_end_matches('\n').to_owned()
            }
            NodeKind::ProcessSubstitution { command, .. } => {
                self.subshell(|shell| shell.node(command, &Content::Unknown))?;
                self.reading.written.insert(PIPE.into());
                PIPE.to_owned()
            }
            NodeKind::ParamExpansion { param, op, arg } => {
                self.interpolate(arg.as_deref().unwrap_or_default())?;
                let keeps_value = op.as_deref().is_none_or(|op| is_listed("- :- ? :?", op));
                if keeps_value { self.variable(param) } else { UNKNOWN.into() }
            }
            _ => UNKNOWN.into(),
        })
    }

    /// Only the few that the harness or `cd` sets are known.
    fn variable(&self, name: &str) -> String {
        let value = match name {
            _ if self.scope.changed_variables.contains(name) => None,
            "HOME" => std::env::var(name).ok(),
            "PWD" => Some(self.scope.folder.to_string()),
            "OLDPWD" => self.scope.previous_folder.as_ref().map(ToString::to_string),
            "CLAUDE_PROJECT_DIR" => Some(git::checkout(&self.scope.folder)),
            _ if session_variables().contains(&name) => {
                self.reading.payload.session().map(|id| id.to_string())
            }
            _ => None,
        };
        value.unwrap_or(UNKNOWN.into())
    }
}

impl Scope {
    fn enter(&mut self, folder: &str) {
        self.previous_folder = Some(self.folder.clone());
        self.folder.push(folder);
    }

    /// Notes `NAME` or `NAME=VALUE`, if a program would see the change.
    fn change(&mut self, setting: &str, exports: bool) {
        let name = setting.split(['=', '+']).next().unwrap_or_default();
        if exports || is_marker(name) || name.contains(UNKNOWN) || std::env::var_os(name).is_some() {
            self.changed_variables.insert(name.to_owned());
        }
    }
}

fn redirects_of(node: &Node) -> &[Node] {
    match &node.kind {
        NodeKind::Command { redirects, .. }
        | NodeKind::If { redirects, .. }
        | NodeKind::While { redirects, .. }
        | NodeKind::Until { redirects, .. }
        | NodeKind::For { redirects, .. }
        | NodeKind::ForArith { redirects, .. }
        | NodeKind::Select { redirects, .. }
        | NodeKind::Case { redirects, .. }
        | NodeKind::Subshell { redirects, .. }
        | NodeKind::BraceGroup { redirects, .. }
        | NodeKind::ConditionalExpr { redirects, .. }
        | NodeKind::ArithmeticCommand { redirects, .. } => redirects,
        _ => &[],
    }
}

fn enclosed<'t>(text: &'t str, open: &str, close: &str) -> Option<&'t str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

/// `a{b,c}` as `ab ac`.
fn alternatives(word: &Node) -> Option<String> {
    let NodeKind::Word { value, parts, .. } = &word.kind else { return None };
    parts.iter().find_map(|part| {
        let NodeKind::BraceExpansion { content } = &part.kind else { return None };
        let list = enclosed(content, "{", "}").filter(|list| list.contains(',') && !list.contains('{'))?;
        let choices = list.split(',').take(MAX_ALTERNATIVES);
        Some(choices.map(|choice| value.replacen(content, choice, 1)).collect::<Vec<_>>().join(" "))
    })
}

/// Removes quotes and backslashes. `quote` is the one that is open, which can outlast `text`.
fn unquote(text: &str, quote: &mut Option<char>) -> String {
    let (mut plain, mut characters) = (String::new(), text.chars().peekable());
    while let Some(character) = characters.next() {
        match (character, *quote) {
            ('\'' | '"', None) => *quote = Some(character),
            (_, Some(open)) if character == open => *quote = None,
            ('\\', None) => plain.extend(characters.next().filter(|next| *next != '\n')),
            ('\\', Some('"')) => match characters.next_if(|next| "$`\"\\\n".contains(*next)) {
                Some('\n') => {}
                escaped => plain.push(escaped.unwrap_or('\\')),
            },
            _ => plain.push(character),
        }
    }
    plain
}
