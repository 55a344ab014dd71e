//! One command: a function, a builtin, a wrapper or a program.

use super::words::DECLARATIONS;
use super::{Output, Shell};
use crate::guard::HOLE;
use crate::guard::content::Content;
use crate::guard::options::{Options, lists};
use crate::guard::programs::{self, Call};

impl Shell<'_> {
    pub(super) fn run(&mut self, words: &[String], input: &Content) -> Output {
        let [program, args @ ..] = words else { return Ok(Content::Empty) };
        match self.scope.functions.get(program).cloned() {
            Some(body) => {
                let outer = self.scope.get("@");
                self.scope.set("@", args.to_vec());
                let output = self.node(&body, input);
                self.scope.set("@", outer);
                output
            }
            None => self.start(words, input),
        }
    }

    /// As `command` does: functions are passed over.
    pub(super) fn start(&mut self, words: &[String], input: &Content) -> Output {
        let [program, args @ ..] = words else { return Ok(Content::Empty) };
        let name = program.rsplit('/').next().unwrap_or(program);
        self.nested(|shell| {
            if let Some(output) = shell.builtin(name, args, input) {
                return Ok(output);
            }
            if let Some(output) = shell.wrapper(name, args, input) {
                return output;
            }
            if let Some(script) = shell.own_script(program).filter(|_| program.contains('/')) {
                return shell.child(&script, args, input);
            }
            let Shell { payload, scope, disk, open_questions, .. } = shell;
            let folder = scope.folder.clone();
            programs::run(&mut Call {
                name,
                args,
                input,
                folder,
                variables: &scope.changed,
                payload,
                disk,
                open_questions,
            })
        })
    }

    /// The commands that only change the scope, or print what we can work out.
    fn builtin(&mut self, name: &str, args: &[String], input: &Content) -> Option<Content> {
        let line = |text: &str| Some(Content::text(format!("{text}\n")));
        let (options, operands) = Options::leading(args, if name == "read" { "a d n p t u" } else { "" });
        let first = operands.first().map(String::as_str);
        match (name, first) {
            ("echo", _) if options.has("e") => return line(&unescaped(&operands.join(" "))),
            ("echo", _) => return line(&if options.has("n") { operands } else { args }.join(" ")),
            ("printf", Some(format)) => return Some(formatted(format, &operands[1..])),
            ("pwd", _) => return line(self.scope.folder.as_str()),
            ("which", Some(program)) => return line(program),
            ("command" | "type", Some(program))
                if options.has("v V p P") && !(name == "command" && options.has("p")) =>
            {
                return line(program);
            }
            ("git", Some("rev-parse")) => {
                return match operands.last()?.as_str() {
                    "--show-toplevel" => line(&self.scope.checkout()),
                    "--git-dir" | "--git-common-dir" | "--absolute-git-dir" => {
                        line(&(self.scope.checkout() + "/.git"))
                    }
                    _ => None,
                };
            }

            ("cd", None) => self.scope.enter(&self.scope.get("HOME").concat()),
            ("cd", Some("-")) | ("popd", _) => self.scope.enter(&self.scope.get("OLDPWD").concat()),
            ("cd" | "pushd", Some(folder)) => self.scope.enter(folder),
            ("unset", _) => operands.iter().for_each(|name| self.scope.set(name, Vec::new())),
            ("export", _) if options.has("n") => {
                operands.iter().for_each(|name| self.scope.set(name, self.scope.get(name)))
            }
            ("set", _) if args.first().is_some_and(|first| first == "--") => {
                self.scope.set("@", operands.to_vec())
            }
            ("shift", None) => self.scope.set("@", self.scope.get("@").into_iter().skip(1).collect()),
            ("read", _) => {
                let text = input.certain();
                let mut values =
                    text.lines().next().unwrap_or_default().trim().splitn(operands.len(), [' ', '\t']);
                for name in operands {
                    self.scope.set(name, vec![values.next().map_or_else(|| HOLE.into(), str::to_owned)]);
                }
            }
            _ if lists(DECLARATIONS, name) => operands.iter().for_each(|word| _ = self.scope.assign(word)),
            (":" | "true" | "false" | "test" | "[", _) => {}
            _ => return None,
        }
        Some(Content::Empty)
    }
}

fn unescaped(text: &str) -> String {
    text.replace("\\n", "\n").replace("\\t", "\t")
}

/// `printf`, where its only conversion is `%s`.
fn formatted(format: &str, values: &[String]) -> Content {
    let format = unescaped(format);
    let pieces: Vec<Content> = format.split("%s").map(Content::text).collect();
    if format.replace("%s", "").contains('%') {
        return Content::unknown(&[&[format], values].concat());
    }
    let round = |values: &[String]| {
        let values =
            values.iter().map(|value| Content::text(value.as_str())).chain(std::iter::repeat(Content::Empty));
        Content::joined(pieces.iter().cloned().zip(values).flat_map(<[Content; 2]>::from))
    };
    match pieces.len() - 1 {
        slots if slots > 0 && !values.is_empty() => Content::joined(values.chunks(slots).map(round)),
        _ => round(&[]),
    }
}
