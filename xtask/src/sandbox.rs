//! A temporary folder and an environment that owe nothing to the user's own.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use tempfile::TempDir;

use crate::janitor::run_folder;
use crate::process::Run;
use crate::search_path;

const GIT_CONFIG: &str = "\
[user]
\tname = Test
\temail = test@example.com
[beads]
\trole = maintainer
[pipeline-transition]
\tscripted-person = true
";

/// A git repository with no commit yet, and the folders around it.
pub struct Sandbox {
    pub root: Utf8PathBuf,
    pub outside: Utf8PathBuf,
    pub bin: Utf8PathBuf,
    pub home: Utf8PathBuf,
    pub tmp: Utf8PathBuf,
    pub bd: Option<Utf8PathBuf>,
    pub env: Vec<(OsString, OsString)>,
    folder: TempDir,
}

impl Sandbox {
    pub fn new(bd: Option<&Utf8Path>) -> Result<Self> {
        let run_folder = run_folder()?;
        let folder = tempfile::Builder::new().prefix("").tempdir_in(run_folder)?;
        let top = <&Utf8Path>::try_from(folder.path())?;
        let [root, outside, bin, bd_folder, home, tmp] =
            ["repo", "outside", "bin", "bd", "home", "tmp"].map(|name| top.join(name));
        for folder in [&root, &outside, &bin, &bd_folder, &home, &tmp] {
            fs::create_dir(folder)?;
        }

        // A link gives the program its usual name, and leaves its neighbours off PATH.
        let link = bd_folder.join("bd");
        if let Some(bd) = bd {
            symlink(bd, &link)?;
        }
        let ours = [bin.clone().into(), bd_folder.into()];
        let path = env::join_paths(ours.iter().chain(search_path::without_hidden()?))?;

        let env = [
            ("PATH", path),
            ("HOME", (&home).into()),
            ("TMPDIR", (&tmp).into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_CEILING_DIRECTORIES", run_folder.into()),
            // A Dolt server that bd started would outlive the run.
            ("BEADS_DOLT_AUTO_START", "0".into()),
            ("BD_DISABLE_METRICS", "1".into()),
        ];
        let sandbox = Self {
            root,
            outside,
            bin,
            home,
            tmp,
            bd: bd.map(|_| link),
            env: env.map(|(name, value)| (name.into(), value)).into(),
            folder,
        };
        sandbox.git(&["init", "--quiet", "--initial-branch=main"])?;
        configure_git(&sandbox.root)?;
        Ok(sandbox)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(self.env.iter().cloned());
        command
    }

    pub fn git(&self, args: &[&str]) -> Result<String> {
        self.command("git").args(args).run()
    }

    pub fn write_script(&self, file: &Utf8Path, script: &str) -> Result<()> {
        // Were the file open in this process, a child forked by another test could inherit it,
        // and running the script would fail with "text file busy".
        self.command("sh")
            .args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#])
            .args([file.as_str(), script])
            .run()?;
        Ok(())
    }

    /// Clones `source` into a new folder beside the repository.
    pub fn clone_repository(&self, source: &Utf8Path, name: &str) -> Result<Utf8PathBuf> {
        let clone = tempfile::Builder::new().prefix(&format!("{name}-")).tempdir_in(&self.folder)?;
        let clone = Utf8PathBuf::try_from(clone.keep())?;
        self.git(&["clone", "--quiet", "--no-local", source.as_str(), clone.as_str()])?;
        configure_git(&clone)?;
        Ok(clone)
    }
}

/// Appends to the file, which spares one `git config` process for each setting.
fn configure_git(repository: &Utf8Path) -> Result<()> {
    let file = repository.join(".git/config");
    Ok(fs::write(&file, fs::read_to_string(&file)? + GIT_CONFIG)?)
}
