//! Installing the harnesses from their makers' npm packages.

use std::env::consts::ARCH;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use camino::Utf8PathBuf;

use super::{Harness, OtherAgent};
use crate::{cached, search_path, tools};

/// Claude Code needs both for its sandbox, and runs without one if either is missing.
const SANDBOX_PROGRAMS: [&str; 2] = ["bwrap", "socat"];

/// The folders that hold the harnesses' programs.
pub fn folders() -> Result<&'static [Utf8PathBuf]> {
    static FOLDERS: LazyLock<Result<Vec<Utf8PathBuf>>> = LazyLock::new(|| {
        for program in SANDBOX_PROGRAMS {
            search_path::find(program).with_context(|| format!("install {program}, for the sandboxes"))?;
        }
        Harness::ALL.into_iter().map(install).collect()
    });
    cached(&FOLDERS).map(Vec::as_slice)
}

/// Each package brings a native program, so nothing needs Node.js to run.
fn install(harness: Harness) -> Result<Utf8PathBuf> {
    let (package, native) = match harness {
        Harness::Claude => ("@anthropic-ai/claude-code", format!("linux-{}", cpu())),
        Harness::Codex => ("@openai/codex", format!("linux-{}/vendor/{ARCH}-unknown-linux-musl/bin", cpu())),
    };
    from_npm(harness.program(), package, harness.version(), &format!("{package}-{native}"))
}

/// The folder that holds `agent`'s program. Gemini CLI's runs on Node.js.
pub fn other_folder(agent: OtherAgent) -> Result<Utf8PathBuf> {
    let (package, folder) = match agent {
        OtherAgent::Gemini => ("@google/gemini-cli", ".bin".to_owned()),
        OtherAgent::Copilot => ("@github/copilot", format!("@github/copilot-linux-{}", cpu())),
        OtherAgent::Opencode => ("opencode-ai", format!("opencode-linux-{}/bin", cpu())),
    };
    from_npm(agent.program(), package, agent.version(), &folder)
}

/// Installs `package` without running its scripts. `folder` is where `program` then is, under
/// `node_modules`.
fn from_npm(program: &str, package: &str, version: &str, folder: &str) -> Result<Utf8PathBuf> {
    let prefix = tools::install(&format!("{program}-{version}"), |prefix| {
        let mut npm = Command::new(search_path::find("npm").context("install npm, to fetch the harnesses")?);
        npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", prefix.as_str()]);
        npm.arg(format!("{package}@{version}"));
        Ok(npm)
    })?;
    let folder = prefix.join("node_modules").join(folder);
    ensure!(folder.join(program).is_file(), "npm put no {program} in {folder}; remove {prefix} to try again");
    Ok(folder)
}

fn cpu() -> &'static str {
    if ARCH == "aarch64" { "arm64" } else { "x64" }
}
