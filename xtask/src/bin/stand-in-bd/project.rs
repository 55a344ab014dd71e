//! A `.beads` folder: finding it, and what its configuration does to a call.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use xtask::Dialect;
use xtask::stand_in::{LOCK_FILE, METADATA_FILE, Metadata};

const CONFIG_FILE: &str = "config.yaml";
const LAST_TOUCHED_FILE: &str = "last-touched";

#[derive(Clone)]
pub struct Project {
    pub folder: PathBuf,
    pub dialect: Dialect,
    config: Value,
}

impl Project {
    pub fn discover() -> Result<Self> {
        if let Some(folder) = env::var_os("BEADS_DIR") {
            return Self::open(Path::new(&folder));
        }
        for parent in env::current_dir()?.ancestors() {
            let folder = parent.join(".beads");
            if folder.join(LOCK_FILE).exists() || folder.join("redirect").exists() {
                return Self::open(&folder);
            }
            if parent.join(".git").is_dir() {
                break;
            }
        }
        // Linked worktrees use the main one's folder, which is beside the common directory.
        let common = git(&["rev-parse", "--path-format=absolute", "--git-common-dir"]);
        Self::open(&Path::new(&common.context("no beads database found")?).with_file_name(".beads"))
    }

    fn open(folder: &Path) -> Result<Self> {
        let redirect = fs::read_to_string(folder.join("redirect"));
        let folder = redirect.map_or_else(|_| folder.to_owned(), PathBuf::from);
        let read = |name| fs::read_to_string(folder.join(name)).context("no beads database found");
        let metadata: Metadata = serde_json::from_str(&read(METADATA_FILE)?)?;
        let config = serde_saphyr::from_str(&read(CONFIG_FILE)?)?;
        Ok(Self { folder, dialect: metadata.dialect, config })
    }

    /// Where `create` and `list` go, which need not be here.
    pub fn routed(&self) -> Result<Self> {
        let role = git(&["config", "beads.role"]);
        if role.is_none() && self.dialect.is_embedded() {
            eprintln!("warning: beads.role not configured");
        }
        let by_role = || self.text("routing", &role?);
        let is_auto = self.text("routing", "mode").is_some_and(|mode| mode == "auto");
        match is_auto.then(by_role).flatten().or_else(|| self.text("routing", "default")) {
            Some(root) if root != "." => Self::open(&Path::new(&root).join(".beads"))
                .with_context(|| format!("failed to open routed store at {root}")),
            _ => Ok(self.clone()),
        }
    }

    /// The label that `list` silently requires in the current folder.
    pub fn directory_label(&self) -> Option<String> {
        let labels: Map<_, _> = match self.setting("directory", "labels")? {
            Value::String(json) => serde_json::from_str(&json).ok()?,
            labels => serde_json::from_value(labels).ok()?,
        };
        let here = env::current_dir().ok()?;
        let (_, label) = labels.iter().find(|(folder, _)| here.ends_with(folder))?;
        label.as_str().map(str::to_owned)
    }

    pub fn configure(&self, key: &str, value: &str) -> Result<()> {
        let file = self.folder.join(CONFIG_FILE);
        let (old, label) = (fs::read_to_string(&file)?, format!("{key}: "));
        let setting = format!("{label}{}", Value::from(value));
        let others = old.lines().filter(|line| !line.starts_with(&label));
        Ok(fs::write(file, others.chain([&setting, ""]).collect::<Vec<_>>().join("\n"))?)
    }

    /// The bead that a write with no id falls upon.
    pub fn last_touched(&self) -> Option<String> {
        fs::read_to_string(self.folder.join(LAST_TOUCHED_FILE)).ok()
    }

    pub fn touch(&self, id: &str) {
        // Like `bd`, carry on in a folder that cannot be written.
        let _ = fs::write(self.folder.join(LAST_TOUCHED_FILE), id);
    }

    pub fn text(&self, section: &str, key: &str) -> Option<String> {
        self.setting(section, key)?.as_str().map(str::to_owned)
    }

    /// The environment wins over the file, where a key may be dotted or nested.
    fn setting(&self, section: &str, key: &str) -> Option<Value> {
        match env::var(format!("BD_{section}_{key}").to_uppercase()) {
            Ok(value) if !value.is_empty() => Some(value.into()),
            _ => {
                let dotted = self.config.get(format!("{section}.{key}"));
                dotted.or(self.config[section].get(key)).cloned()
            }
        }
    }
}

fn git(args: &[&str]) -> Option<String> {
    let output = Command::new("git").args(args).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
