//! Keeps verifiers from using the user's checkout, whose files may differ from the commit's.

mod committed_files;
mod environment;
mod hard_coded;
mod python;
mod scripts;
mod tasks;

use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};

pub use self::committed_files::CommittedFiles;
pub use self::environment::Environment;
pub use self::python::LocalPackage;
pub use self::scripts::Reached;
use crate::sys::files::real;
use crate::workspace::Repo;

const QUOTES: [char; 2] = ['\'', '"'];
/// How shells and makefiles write the home folder.
const HOME_SPELLINGS: [&str; 4] = ["~", "$HOME", "${HOME}", "$(HOME)"];

/// Every checkout of the repository in which a person or an agent works.
pub struct UserCheckouts {
    /// None is inside another.
    folders: Vec<Utf8PathBuf>,
    /// Each way to write one of the folders.
    spellings: Vec<String>,
}

impl UserCheckouts {
    pub fn of(repo: &Repo) -> Self {
        Self::new(repo.layout().checkouts, &real(&home()))
    }

    pub fn new(mut folders: Vec<Utf8PathBuf>, home: &Utf8Path) -> Self {
        folders.sort();
        folders.dedup_by(|folder, above| folder.starts_with(above));
        let in_home = folders.iter().flat_map(|folder| folder.strip_prefix(home));
        let in_home = in_home.flat_map(|rest| HOME_SPELLINGS.map(|home| format!("{home}/{rest}")));
        Self { spellings: folders.iter().map(Utf8PathBuf::to_string).chain(in_home).collect(), folders }
    }

    /// Whether an absolute `path` is inside one of them, directly or through a link.
    pub fn contain(&self, path: &Utf8Path) -> bool {
        let is_inside = |path: &Utf8Path| self.folders.iter().any(|checkout| path.starts_with(checkout));
        path.is_absolute() && (is_inside(path) || is_inside(&real(path)))
    }

    /// The first path inside them that a shell command, or a variable's value, names.
    pub fn named_in(&self, text: &str) -> Option<Utf8PathBuf> {
        // The words miss a path in a URL or behind a short option, and may split one that has spaces.
        let spelled_out = self.spellings.iter().find(|checkout| places_of(checkout, text).next().is_some());
        words(text).into_iter().find(|word| self.contain(word)).or(spelled_out.map(Utf8PathBuf::from))
    }
}

/// `text` with each path in the checkout `from` leading into `to` instead. `None` if it names no such path.
pub fn redirect(text: &str, from: &Utf8Path, to: &Utf8Path) -> Option<String> {
    if !is_distinctive(from) || !text.contains(from.file_name()?) {
        return None;
    }
    let spellings = UserCheckouts::new(vec![from.to_owned()], &real(&home())).spellings;
    let mut places: Vec<_> = spellings.iter().flat_map(|checkout| places_of(checkout, text)).collect();
    places.retain(|place| !text[place.end..].starts_with("/.."));
    places.sort_by_key(|place| place.start);
    let (mut redirected, mut copied) = (String::new(), 0);
    for place in &places {
        redirected.extend([text.get(copied..place.start)?, to.as_str()]);
        copied = place.end;
    }
    (!places.is_empty()).then(|| redirected + &text[copied..])
}

/// A name such as `/app` is as likely to be a route or a pattern.
fn is_distinctive(checkout: &Utf8Path) -> bool {
    checkout.components().count() > 2
}

fn places_of(checkout: &str, text: &str) -> impl Iterator<Item = Range<usize>> {
    let places = text.match_indices(checkout).map(|(at, path)| at..at + path.len());
    places.filter(|place| starts_a_path(&text[..place.start]) && ends_a_name(&text[place.end..]))
}

/// With a checkout at `/app`, neither `src/app` nor `http://app` names it, but `-C/app` and `file:///app` do.
fn starts_a_path(before: &str) -> bool {
    let word = before.rsplit(|c: char| is_separator(c) || "=:,@[`".contains(c)).next().unwrap_or_default();
    let word = word.trim_matches(QUOTES);
    word.is_empty() || word.ends_with("//") || word.len() <= 2 && word.starts_with('-')
}

fn ends_a_name(after: &str) -> bool {
    !after.starts_with(|c: char| c.is_alphanumeric() || "._-+@~".contains(c))
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || ";&|<>(".contains(c)
}

/// Each piece of a shell command that could be a path or a program, with the home folder filled in.
fn words(command: &str) -> Vec<Utf8PathBuf> {
    let (quoted, unquoted) = (shlex::split(command).unwrap_or_default(), command.replace(QUOTES, ""));
    let bare = unquoted.split(is_separator).map(|word| word.trim_matches([')', '`', ',', '[', ']']));
    let pieces = quoted.iter().map(String::as_str).chain(bare).flat_map(|word| word.split(['=', ':']));
    let expand = |piece: &str| {
        let in_home = HOME_SPELLINGS.iter().find_map(|home| piece.strip_prefix(home)?.strip_prefix('/'));
        in_home.map_or_else(|| piece.into(), |rest| home().join(rest))
    };
    pieces.filter(|piece| !piece.is_empty() && !piece.starts_with("//")).map(expand).collect()
}

fn home() -> Utf8PathBuf {
    std::env::var("HOME").unwrap_or_default().into()
}
