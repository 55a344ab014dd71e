//! One command: a function, a builtin, a wrapper or a program.

use super::words::DECLARATIONS;
use super::{Output, Shell};
use crate::guard::UNKNOWN;
use crate::guard::content::Content;
use crate::guard::options::{Options, is_listed};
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

    /// Ignores functions, as `command` does.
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
            if program.contains('/')
                && let Some(script) = shell.written_script(program)
            {
                return shell.child(&script, args, input);
            }
            let Shell { payload, host, scope, disk, reading, .. } = shell;
            let folder = scope.folder.clone();
            programs::run(&mut Call {
                name,
                args,
                input,
                folder,
                changed_variables: &scope.exported,
                host: *host,
                payload,
                disk,
                reading,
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
            ("unset", _) => operands.iter().for_each(|name| self.scope.unset(name)),
            ("set", _) if options.has("a") || first == Some("allexport") => self.scope.exports_all = true,
            ("set", _) if args.first().is_some_and(|first| first == "--") => {
                self.scope.set("@", operands.to_vec())
            }
            ("shift", None) => self.scope.set("@", self.scope.get("@").into_iter().skip(1).collect()),
            ("read", _) => {
                let text = input.known_start();
                let mut values =
                    text.lines().next().unwrap_or_default().trim().splitn(operands.len(), [' ', '\t']);
                for name in operands {
                    self.scope.set(name, vec![values.next().map_or_else(|| UNKNOWN.into(), str::to_owned)]);
                }
            }
            _ if is_listed(DECLARATIONS, name) => {
                let exports = name == "export" || options.has("x") || first == Some("+x");
                for word in operands {
                    if !self.scope.assign(word, exports) && exports {
                        self.scope.export(word);
                    }
                }
            }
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
