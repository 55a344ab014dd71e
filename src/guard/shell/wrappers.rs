//! Commands that run another command.

use super::{MAX_LINES, Output, Shell};
use crate::guard::UNKNOWN;
use crate::guard::content::Content;
use crate::guard::options::{Options, is_listed};

/// Each with its flags that take a value, and how many operands come before the command.
const PLAIN_WRAPPERS: &[(&str, &str, usize)] = &[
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

impl Shell<'_> {
    /// `None` if `name` is no wrapper.
    pub(super) fn wrapper(&mut self, name: &str, args: &[String], input: &Content) -> Option<Output> {
        Some(match name {
            "eval" => self.script(&args.join(" "), input),
            "trap" => self.child(Options::leading(args, "").1.first()?, &[], input),
            "watch" => self.child(&Options::leading(args, "n interval").1.join(" "), &[], input),
            "script" | "su" => self.child(Options::read(args, "c command").value("c command")?, &[], input),
            "source" | "." => {
                let script = self.written_script(args.first()?)?;
                self.script(&script, input)
            }
            "sh" | "bash" | "dash" | "ksh" | "zsh" => self.interpreter(args, input)?,
            "env" => self.environment(args, "u C S unset chdir split-string", false, input),
            "exec" if Options::leading(args, "a").0.has("c") => self.environment(args, "a", true, input),
            "sudo" | "doas" => self.environment(args, "g p u user group prompt", true, input),
            "direnv" | "mise" | "pixi" | "pnpm" | "poetry" | "uv" => {
                let (_, rest) = args.split_first().filter(|(verb, _)| is_listed("run exec dlx", verb))?;
                self.start(Options::leading(rest, "").1.get(usize::from(name == "direnv")..)?, input)
            }
            "xargs" => self.xargs(args, input),
            "find" => self.find(args)?,
            _ => {
                let (_, valued, skipped) = PLAIN_WRAPPERS.iter().find(|(known, ..)| *known == name)?;
                self.start(Options::leading(args, valued).1.get(*skipped..)?, input)
            }
        })
    }

    /// A script that this same call wrote. The guard does not read one that was there before.
    pub(super) fn written_script(&self, path: &str) -> Option<String> {
        let script = self.disk.written(&self.scope.folder.join(path))?.resolve();
        let interpreter = script.lines().next().and_then(|line| line.strip_prefix("#!"));
        let is_shell =
            interpreter.is_none_or(|line| line.split_whitespace().any(|word| word.ends_with("sh")));
        (is_shell && !script.starts_with(UNKNOWN)).then_some(script)
    }

    pub(super) fn child(&mut self, script: &str, args: &[String], input: &Content) -> Output {
        self.subshell(|shell| {
            shell.scope.set("@", args.to_vec());
            shell.script(script, input)
        })
    }

    fn interpreter(&mut self, args: &[String], input: &Content) -> Option<Output> {
        let (options, operands) = Options::leading(args, "o O rcfile init-file");
        Some(match operands {
            _ if options.has("n") => Ok(Content::Empty),
            [script, rest @ ..] if options.has("c") => {
                self.child(script, rest.get(1..).unwrap_or_default(), input)
            }
            [path, rest @ ..] if !options.has("s") && path != "-" => {
                self.child(&self.written_script(path)?, rest, input)
            }
            _ => match input.resolve() {
                script if script.starts_with(UNKNOWN) => Ok(self.mark_unclear()),
                script => self.child(&script, operands, &Content::Empty),
            },
        })
    }

    /// Runs `env`, `sudo` and the like. With `clears`, the environment starts empty.
    fn environment(&mut self, args: &[String], valued: &str, clears: bool, input: &Content) -> Output {
        let (options, rest) = Options::leading(args, valued);
        self.subshell(|shell| {
            let is_bare = rest.first().is_some_and(|word| word == "-");
            if clears || is_bare || options.has("i ignore-environment") {
                shell.scope.clear();
            }
            options.values("u unset").for_each(|name| shell.scope.unset(name));
            options.values("C chdir").for_each(|folder| shell.scope.enter(folder));
            let mut words = shell.words_in(options.value("S split-string").unwrap_or_default())?;
            words.extend_from_slice(&rest[usize::from(is_bare)..]);
            let assignments = words.iter().take_while(|word| shell.scope.assign(word, true)).count();
            shell.start(&words[assignments..], input)
        })
    }

    fn xargs(&mut self, args: &[String], input: &Content) -> Output {
        let (options, command) =
            Options::leading(args, "a d E I L n P s arg-file delimiter max-args max-procs");
        let placeholder = options.value("I replace").or(options.has("i replace").then_some("{}"));
        let placeholder =
            placeholder.filter(|placeholder| placeholder.len() <= 64 && !placeholder.is_empty());
        let text = input.known_start();
        let items = text.split(|c: char| c == '\n' || placeholder.is_none() && c.is_whitespace());
        let mut items: Vec<&str> = items.filter(|item| !item.is_empty()).take(MAX_LINES + 1).collect();
        let unknown = UNKNOWN.to_string();
        if items.len() > MAX_LINES || text.len() > MAX_LINES * 100 {
            items = vec![&unknown];
        }

        let Some(placeholder) = placeholder else {
            let words: Vec<String> =
                command.iter().cloned().chain(items.into_iter().map(String::from)).collect();
            return if command.is_empty() { Ok(input.clone()) } else { self.start(&words, &Content::Empty) };
        };
        let places: usize = command.iter().map(|word| word.matches(placeholder).count()).sum();
        let mut outputs = Vec::new();
        for item in items {
            if self.spend(places * item.len()) {
                let words: Vec<String> = command.iter().map(|word| word.replace(placeholder, item)).collect();
                outputs.push(self.start(&words, &Content::Empty)?);
            }
        }
        Ok(Content::joined(outputs))
    }

    fn find(&mut self, args: &[String]) -> Option<Output> {
        let start = args.iter().position(|word| word == "-exec" || word == "-execdir")?;
        let command = args[start + 1..].iter().take_while(|word| *word != ";" && *word != "+");
        let words: Vec<String> = command.map(|word| word.replace("{}", &UNKNOWN.to_string())).collect();
        Some(self.start(&words, &Content::Empty).map(|_| Content::unknown(&[])))
    }
}
