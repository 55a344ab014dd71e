//! What a subshell inherits: the folder, the variables and the functions.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use rable::Node;

use crate::guard::rules::is_marker;
use crate::guard::{Host, Payload, UNKNOWN};
use crate::harness::{agent_markers, session_variables};

/// A plain variable is a list of one, and an unset one is empty. The parameters are `@`.
type Variables = BTreeMap<String, Rc<[String]>>;

#[derive(Clone)]
pub struct Scope {
    pub folder: Utf8PathBuf,
    pub functions: Rc<HashMap<String, Rc<Node>>>,
    /// The variables that the script set or unset, and that a program would get.
    pub exported: Rc<BTreeSet<String>>,
    /// `set -a`.
    pub exports_all: bool,
    changed: Rc<Variables>,
    inherited: Rc<HashMap<&'static str, String>>,
    host: Host,
}

impl Scope {
    pub fn new(payload: &Payload, host: Host) -> Self {
        let session = payload.session();
        let ids = session.iter().flat_map(|id| session_variables().map(|name| (name, id.to_string())));
        let inherited = ids.chain((host.variable)("HOME").map(|home| ("HOME", home))).collect();
        Self {
            host,
            exported: Rc::default(),
            exports_all: false,
            folder: payload.folder(),
            functions: Rc::default(),
            changed: Rc::default(),
            inherited: Rc::new(inherited),
        }
    }

    pub fn get(&self, name: &str) -> Vec<String> {
        let (list, index) = match name.split_once('[') {
            Some((list, index)) => (list, index.trim_end_matches(']').parse::<usize>().ok()),
            None if name.starts_with(|c: char| c.is_ascii_digit()) => {
                ("@", Some(name.parse().unwrap_or(0_usize).wrapping_sub(1)))
            }
            None => (if name == "*" { "@" } else { name }, None),
        };
        match (self.changed.get(list), index) {
            (Some(values), Some(index)) => values.get(index).cloned().into_iter().collect(),
            (Some(values), None) => values.to_vec(),
            (None, _) if name == "PWD" => vec![self.folder.to_string()],
            (None, _) if name == "CLAUDE_PROJECT_DIR" => vec![self.checkout()],
            (None, _) => vec![self.inherited.get(name).cloned().unwrap_or_else(|| UNKNOWN.into())],
        }
    }

    pub fn set(&mut self, name: &str, values: Vec<String>) {
        let is_inherited = is_marker(name) || (self.host.variable)(name).is_some();
        if is_inherited || self.exports_all {
            self.export(name);
        }
        Rc::make_mut(&mut self.changed).insert(name.to_owned(), values.into());
    }

    pub fn export(&mut self, name: &str) {
        Rc::make_mut(&mut self.exported).insert(name.to_owned());
    }

    pub fn unset(&mut self, name: &str) {
        self.set(name, Vec::new());
        if name.contains(UNKNOWN) {
            self.export(name);
        }
    }

    /// Takes `NAME=VALUE` or `NAME+=VALUE`. False for any other word.
    pub fn assign(&mut self, word: &str, exports: bool) -> bool {
        let Some((name, value)) = word.split_once('=') else { return false };
        match name.strip_suffix('+') {
            Some(name) => self.set(name, vec![self.get(name).concat() + value]),
            None => self.set(name, vec![value.to_owned()]),
        }
        if exports {
            self.export(name.trim_end_matches('+'));
        }
        true
    }

    /// Unsets the agent's marker variables, as `env -i` would.
    pub fn clear(&mut self) {
        agent_markers().for_each(|name| self.unset(name));
    }

    pub fn enter(&mut self, folder: &str) {
        Rc::make_mut(&mut self.changed).insert("OLDPWD".to_owned(), [self.folder.to_string()].into());
        self.folder.push(folder);
    }

    /// The top of the work tree.
    pub fn checkout(&self) -> String {
        let folder = crate::io::repo::real(&self.folder);
        folder
            .ancestors()
            .find(|top| top.join(".git").exists())
            .map_or_else(|| UNKNOWN.into(), Utf8Path::to_string)
    }
}
