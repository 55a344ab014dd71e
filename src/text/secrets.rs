//! Secrets that are known by the names that hold them, and text without them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;

const MASK: &str = "***";

/// A shorter value is as likely to be `true` or a port.
const MIN_CHARS: usize = 8;

/// A word of a secret's name ends with one of these, as in `PGPASSWORD` and `apiKey`.
const SECRET_WORDS: [&str; 7] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL"];

/// These are too short to count anywhere else in a name.
const SECRET_ENDINGS: [&str; 3] = ["_PASS", "_PAT", "_PWD"];

/// A name that ends with one of these holds a secret's place, as `SSH_KEY_PATH` does.
const PLACE_WORDS: [&str; 6] = ["FILE", "PATH", "DIR", "PWD", "URL", "CREDENTIALS"];

/// `NAME=VALUE` or `NAME: VALUE`, as `.env`, INI, TOML, YAML and JSON write them.
static SETTING: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r#"([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s{\[/][^\s]*|/[^\s/]\S*))"#,
    )
    .ok()
});

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Secret {
    /// The variable or the setting that holds it.
    pub name: String,
    /// One line. A value of several lines is several secrets.
    pub value: String,
}

#[derive(Clone, Debug, Default)]
pub struct Secrets(BTreeSet<Secret>);

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_uppercase();
    let mut words = name.split(|c: char| !c.is_alphabetic()).map(|word| word.trim_end_matches('S'));
    // Git numbers the names of its settings so.
    !name.starts_with("GIT_CONFIG_KEY_")
        && words.any(|word| SECRET_WORDS.iter().any(|end| word.ends_with(end)))
        || SECRET_ENDINGS.iter().any(|end| name.ends_with(end))
}

/// The password in each `SCHEME://USER:PASSWORD@HOST`.
pub fn url_passwords(text: &str) -> impl Iterator<Item = &str> {
    text.split("://").skip(1).filter_map(|rest| {
        let authority = rest.split(|c: char| c.is_whitespace() || "/\"'".contains(c)).next()?;
        Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
    })
}

impl Secrets {
    pub fn add_variable(&mut self, name: &str, value: &str) {
        let upper = name.to_uppercase();
        let is_place = value.contains('/') && PLACE_WORDS.iter().any(|word| upper.ends_with(word));
        if is_secret_name(name) && !is_place {
            // Every key in PEM has the same first and last line.
            value.lines().filter(|line| !line.starts_with("-----")).for_each(|line| self.add(name, line));
        }
        url_passwords(value).for_each(|password| self.add(name, password));
    }

    /// Adds those in a file of settings, such as `.env`.
    pub fn add_settings(&mut self, text: &str) {
        for setting in SETTING.iter().flat_map(|pattern| pattern.captures_iter(text)) {
            if let Some(value) = setting.iter().skip(2).flatten().next() {
                self.add_variable(&setting[1], &value.as_str().replace("\\n", "\n"));
            }
        }
        for password in url_passwords(text) {
            if !self.0.iter().any(|secret| secret.value == password) {
                self.add("a URL", password);
            }
        }
    }

    /// Those that `text` holds.
    #[must_use]
    pub fn found_in(&self, text: &str) -> Self {
        let is_found = |secret: &&Secret| secret.spellings().iter().any(|it| text.contains(it));
        Self(self.0.iter().filter(is_found).cloned().collect())
    }

    pub fn retain(&mut self, is_kept: impl FnMut(&Secret) -> bool) {
        self.0.retain(is_kept);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Secret> {
        self.0.iter()
    }

    /// `text` with `***` for each secret. JSON stays JSON.
    pub fn mask(&self, text: &str) -> String {
        let mut spellings: Vec<_> = self.0.iter().flat_map(Secret::spellings).collect();
        // One secret may be a part of another.
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        spellings.iter().fold(text.to_owned(), |text, spelling| text.replace(spelling, MASK))
    }

    fn add(&mut self, name: &str, value: &str) {
        let value = value.trim();
        if value.chars().count() >= MIN_CHARS {
            self.0.insert(Secret { name: name.to_owned(), value: value.to_owned() });
        }
    }
}

impl Secret {
    /// As it is, and inside a JSON string.
    fn spellings(&self) -> [String; 2] {
        let quoted = super::json(&self.value);
        [self.value.clone(), quoted[1..quoted.len() - 1].to_owned()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_says_whether_it_holds_a_secret() {
        for name in
            ["GH_TOKEN", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "apiKey", "_authToken", "API_KEYS", "KEY2"]
        {
            assert!(is_secret_name(name), "{name}");
        }
        assert!(["DB_PASS", "GITHUB_PAT", "MYSQL_PWD", "GPG_PASSPHRASE"].into_iter().all(is_secret_name));
        for name in [
            "ENV",
            "PWD",
            "OLDPWD",
            "BYPASS",
            "PASS_RATE",
            "KEYBOARD",
            "TOKENIZERS_PARALLELISM",
            "GIT_CONFIG_KEY_0",
        ] {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn settings_give_their_secrets_however_they_are_written() {
        for (file, expected) in [
            ("\u{feff}export API_KEY=abcdefgh # mine\r\nNAME=abcdefghi\r\n", &["abcdefgh"][..]),
            ("TOKEN = 'abcd efgh'\nSHORT_KEY=abc\nEMPTY_KEY=\nNEXT=abcdefghi", &["abcd efgh"]),
            (r#"{"db":{"user":"abcdefghi","password":"abcdefgh"}}"#, &["abcdefgh"]),
            ("db:\n  secret: /abcdefg\n  key_file: /etc/app/key", &["/abcdefg"]),
            ("//registry.example/:_authToken=abcdefgh", &["abcdefgh"]),
            ("DATABASE_URL=postgres://me:abcd@efg@db:5432/app", &["abcd@efg"]),
            ("- https://me:abcdefgh@host\n- http://host:12345678/a@b", &["abcdefgh"]),
            (
                "KEY=\"-----BEGIN KEY-----\nabcdefgh\\nijklmnop\n-----END KEY-----\"",
                &["abcdefgh", "ijklmnop"],
            ),
        ] {
            let mut secrets = Secrets::default();
            secrets.add_settings(file);
            assert_eq!(Vec::from_iter(secrets.iter().map(|secret| &secret.value)), expected, "{file}");
        }
    }

    #[test]
    fn each_secret_is_masked_whole_also_in_json() {
        let mut secrets = Secrets::default();
        for (name, value) in [("A_KEY", "abcdefgh"), ("B_KEY", "abcdefgh-more"), ("C_KEY", r#"ab"cd\efgh"#)] {
            secrets.add_variable(name, value);
        }
        assert_eq!(secrets.mask("abcdefgh-more, abcdefgh."), "***, ***.");
        assert_eq!(secrets.mask(&crate::text::json(&[r#"is ab"cd\efgh"#])), r#"["is ***"]"#);
        assert_eq!(Vec::from_iter(secrets.found_in("an abcdefgh").iter().map(|it| &it.name)), ["A_KEY"]);
    }
}
