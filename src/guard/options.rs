//! Another program's arguments, split the way that most programs split them.

pub struct Options<'a> {
    /// Names have no dashes.
    flags: Vec<(&'a str, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Options<'a> {
    /// `valued` lists the flags that take a value. Here and below, a list is names between spaces.
    pub fn read(args: &[&'a str], valued: &str) -> Self {
        Self::split(args, valued, false)
    }

    /// For a program that runs another: from the first operand on, every word is one.
    pub fn leading(args: &[&'a str], valued: &str) -> Self {
        Self::split(args, valued, true)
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

    fn split(args: &[&'a str], valued: &str, stops_at_operand: bool) -> Self {
        let (mut flags, mut operands, mut words) = (Vec::new(), Vec::new(), args.iter().copied());
        while let Some(word) = words.next().filter(|word| *word != "--") {
            if let Some(long) = word.strip_prefix("--") {
                flags.push(match long.split_once('=') {
                    Some((name, value)) => (name, Some(value)),
                    None if is_listed(valued, long) => (long, words.next()),
                    None => (long, None),
                });
            } else if let Some(mut letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                while letters.starts_with(|c: char| c.is_ascii_alphanumeric()) {
                    let (name, rest) = letters.split_at(1);
                    if is_listed(valued, name) {
                        let joined = (!rest.is_empty()).then(|| rest.strip_prefix('=').unwrap_or(rest));
                        flags.push((name, joined.or_else(|| words.next())));
                        break;
                    }
                    flags.push((name, None));
                    letters = rest;
                }
            } else {
                operands.push(word);
                if stops_at_operand {
                    break;
                }
            }
        }
        operands.extend(words);
        Self { flags, operands }
    }
}

pub fn is_listed(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}
