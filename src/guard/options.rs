//! Another program's arguments, split the way that most programs split them.

#[derive(Default)]
pub struct Options<'a> {
    /// Names have no dashes.
    flags: Vec<(&'a str, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Options<'a> {
    /// `valued` lists the flags that take a value. Here and below, a list is names between spaces.
    pub fn read(mut args: &'a [String], valued: &str) -> Self {
        let mut options = Self::default();
        loop {
            let (rest, has_ended) = options.read_flags(args, valued);
            match rest {
                [operand, rest @ ..] if !has_ended => {
                    options.operands.push(operand);
                    args = rest;
                }
                _ => {
                    options.operands.extend(rest.iter().map(String::as_str));
                    return options;
                }
            }
        }
    }

    /// The flags before the first operand, and everything from there on.
    pub fn leading(args: &'a [String], valued: &str) -> (Self, &'a [String]) {
        let mut options = Self::default();
        let (rest, _) = options.read_flags(args, valued);
        (options, rest)
    }

    pub fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|(name, value)| is_listed(names, name) && *value != Some("false"))
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.flags.iter().filter(move |(name, _)| is_listed(names, name)).filter_map(|(_, value)| *value)
    }

    /// The last one wins.
    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).last()
    }

    /// Gives what follows the flags, and whether `--` ended them.
    fn read_flags(&mut self, args: &'a [String], valued: &str) -> (&'a [String], bool) {
        let mut words = args.iter();
        while let Some(word) = words.as_slice().first().filter(|word| word.starts_with('-') && *word != "-") {
            words.next();
            let mut next = || words.next().map(String::as_str);
            match word.strip_prefix("--") {
                Some("") => return (words.as_slice(), true),
                Some(long) => self.flags.push(match long.split_once('=') {
                    Some((name, value)) => (name, Some(value)),
                    None => (long, is_listed(valued, long).then(next).flatten()),
                }),
                None => {
                    let mut letters = &word[1..];
                    while letters.starts_with(|c: char| c.is_ascii_alphanumeric()) {
                        let (name, rest) = letters.split_at(1);
                        if is_listed(valued, name) {
                            let joined = (!rest.is_empty()).then(|| rest.strip_prefix('=').unwrap_or(rest));
                            self.flags.push((name, joined.or_else(&mut next)));
                            break;
                        }
                        self.flags.push((name, None));
                        letters = rest;
                    }
                }
            }
        }
        (words.as_slice(), false)
    }
}

pub fn is_listed(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}
