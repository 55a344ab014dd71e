//! Reading a skill as a model would.

use std::collections::BTreeMap;

/// The contents of each fenced block in `language`.
fn fenced<'a>(skill: &'a str, language: &str) -> impl Iterator<Item = &'a str> {
    let blocks = skill.split("```").skip(1).step_by(2);
    blocks.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// The file that the skill shows in `language`.
pub fn template<'a>(skill: &'a str, language: &str) -> &'a str {
    fenced(skill, language).next().unwrap()
}

pub fn command_lines(skill: &str) -> impl Iterator<Item = &str> {
    fenced(skill, "sh").flat_map(str::lines).map(str::trim).filter(|line| !line.is_empty())
}

/// The one command line that ends with the glob `pattern`.
#[track_caller]
pub fn command_line<'a>(skill: &'a str, pattern: &str) -> &'a str {
    let glob = glob::Pattern::new(&format!("*{pattern}")).unwrap();
    let lines = Vec::from_iter(command_lines(skill).filter(|line| glob.matches(line)));
    let [line] = lines[..] else {
        panic!("expected one line to match {pattern}, found {lines:?} in {skill}")
    };
    line
}

/// What a skill's words in capitals stand for.
pub struct Words(BTreeMap<&'static str, String>);

impl Words {
    /// With those that a model makes up.
    pub fn new() -> Self {
        let words = [
            ("YYYY-MM-DD", "2027-01-02"),
            ("FEATURE", "Saved searches"),
            ("TITLE", "Search"),
            ("SUMMARY", "Keeps searches."),
            ("QUESTION", "Which colour?"),
        ];
        Self(words.map(|(word, value)| (word, value.to_owned())).into())
    }

    pub fn learn(&mut self, word: &'static str, value: &str) {
        self.0.insert(word, value.to_owned());
    }

    pub fn fill(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (word, value)| text.replace(word, value))
    }
}
