//! Follows a shell script without running it, to find each program that it would start.
//!
//! Every branch is taken, in order. Variables, functions, `cd` and pipes are tracked as far as the
//! script's own text decides them.

mod builtins;
mod scope;
mod words;
mod wrappers;

use std::rc::Rc;

use rable::{Node, NodeKind};
use rustix::process::{Resource, getrlimit};

use super::content::Content;
use super::disk::Disk;
use super::{Host, Payload, Reading, UNKNOWN};
use crate::model::problem::Problem;
use scope::Scope;

const MAX_SCRIPT_BYTES: usize = 128 << 10;
/// The parser recurses on some forms with no limit, but each level uses up a byte of the script.
const STACK_PER_BYTE: usize = 4 << 10;
const STACK_PER_PARENTHESIS: usize = 64 << 10;
const MAX_DEPTH: usize = 100;
/// The most bytes that loops and expansions may produce in all.
const BUDGET: usize = 8 << 20;
const COST_PER_NODE: usize = 256;
/// A longer input to a loop or to `xargs` counts as unknown.
const MAX_LINES: usize = 200;

/// What a command prints, or why it is denied.
type Output = Result<Content, Problem>;

struct Shell<'a> {
    payload: &'a Payload,
    host: Host,
    scope: Scope,
    disk: Disk,
    reading: Reading,
    depth: usize,
    budget: usize,
}

/// Enough for the longest script; only what is used is ever mapped in. Under `ulimit -v` it is a
/// quarter of the limit, and the longest script that is parsed is shorter to match.
pub fn stack_bytes() -> usize {
    let limit = getrlimit(Resource::As).current.and_then(|bytes| usize::try_from(bytes).ok());
    (MAX_SCRIPT_BYTES * STACK_PER_BYTE).min(limit.unwrap_or(usize::MAX) / 4)
}

pub fn read(script: &str, payload: &Payload, host: Host) -> Result<Reading, Problem> {
    let scope = Scope::new(payload, host);
    let mut shell = Shell {
        payload,
        host,
        scope,
        disk: Disk::default(),
        reading: Reading::default(),
        depth: 0,
        budget: BUDGET,
    };
    shell.script(script, &Content::unknown(&[]))?;
    Ok(shell.reading)
}

impl Shell<'_> {
    fn script(&mut self, script: &str, input: &Content) -> Output {
        match self.parse(script) {
            Some(nodes) => self.all(&nodes, input),
            None => Ok(self.mark_unclear()),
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

    fn mark_unclear(&mut self) -> Content {
        self.reading.is_unclear = true;
        Content::unknown(&[])
    }

    /// Every recursion goes through here. Past the limits, `inner` is skipped.
    fn nested<T: Default>(
        &mut self,
        inner: impl FnOnce(&mut Self) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        if self.depth == MAX_DEPTH || !self.spend(COST_PER_NODE) {
            self.mark_unclear();
            return Ok(T::default());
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
        let outputs: Result<Vec<_>, _> = nodes.into_iter().map(|node| self.node(node, input)).collect();
        outputs.map(Content::joined)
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
                self.repeat(condition, body, input)
            }
            Kind::For { var, words, body, .. } | Kind::Select { var, words, body, .. } => {
                let values = match words {
                    Some(words) => self.words(words)?,
                    None => self.scope.get("@"),
                };
                let rounds = values.into_iter().map(|value| {
                    self.scope.set(var, vec![value]);
                    self.node(body, input)
                });
                rounds.collect::<Result<Vec<_>, _>>().map(Content::joined)
            }
            Kind::Case { word, patterns, .. } => {
                self.word(word)?;
                self.all(patterns.iter().flat_map(|pattern| &pattern.body), input)
            }
            Kind::Function { name, body } => {
                Rc::make_mut(&mut self.scope.functions).insert(name.clone(), Rc::new((**body).clone()));
                Ok(Content::Empty)
            }
            Kind::Subshell { body, .. } => self.subshell(|shell| shell.node(body, input)),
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
            Kind::CondTerm { value, .. } => self.words_in(value).map(|_| Content::Empty),
            Kind::ArithmeticCommand { raw_content, .. } => {
                self.interpolate(raw_content).map(|_| Content::Empty)
            }
            _ => Ok(Content::Empty),
        }
    }

    /// `while read` goes round once for each line, where the input is known. Any other loop, once.
    fn repeat(&mut self, condition: &Node, body: &Node, input: &Content) -> Output {
        let text = if is_read(condition) { input.known_start() } else { String::new() };
        let mut lines: Vec<Content> = text.lines().take(MAX_LINES + 1).map(Content::text).collect();
        if !(1..=MAX_LINES).contains(&lines.len()) {
            lines = vec![Content::unknown(&[])];
        }
        let rounds = lines.iter().map(|line| self.all([condition, body], line));
        rounds.collect::<Result<Vec<_>, _>>().map(Content::joined)
    }

    fn simple(&mut self, assignments: &[Node], words: &[Node], input: &Content) -> Output {
        let words = self.words(words)?;
        match words.first().map(String::as_str) {
            Some(name) if !assignments.is_empty() && name != "read" => self.subshell(|shell| {
                assignments.iter().try_for_each(|word| shell.assign(word, true))?;
                shell.run(&words, input)
            }),
            _ => {
                assignments.iter().try_for_each(|word| self.assign(word, false))?;
                self.run(&words, input)
            }
        }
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
                    self.disk.content(&self.scope.folder.join(path))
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
            let path = self.scope.folder.join(path);
            let content =
                if *fd > 1 { Content::text(UNKNOWN.to_string()) } else { std::mem::take(&mut output) };
            if op.ends_with(">>") {
                self.disk.append(&path, content)
            } else {
                self.disk.write(&path, content)
            }?;
        }
        Ok(output)
    }
}

fn is_read(node: &Node) -> bool {
    let NodeKind::Command { words, .. } = &node.kind else { return false };
    words.first().is_some_and(|word| words::source_text(word) == "read")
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
