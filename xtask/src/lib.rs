//! Throwaway git repositories, each with a `bd` tracker of its own.
//!
//! ```no_run
//! let scratch = xtask::Rig::shared().scratch()?;
//! scratch.command("bd").args(["create", "First bead"]).status()?;
//! # anyhow::Ok(())
//! ```
//!
//! | Variable | Effect |
//! |---|---|
//! | `BD_STAND_IN` | Use the [stand-in](stand_in), as this version of `bd`: `1.3.0`, say |
//! | `BD_VERSION` | Use this release of conda-forge's `beads`, whatever else is installed |
//! | `BD` | Use this `bd` rather than the one on `PATH` |
//! | `RIG_TOOLS` | Install tools in this folder rather than in `target/rig` |

mod cargo;
mod conda;
mod dialect;
pub mod harnesses;
mod janitor;
mod process;
mod rig;
mod sandbox;
mod scratch;
mod search_path;
pub mod stand_in;
mod tools;
mod tracker;

pub use cargo::build;
pub use dialect::Dialect;
pub use process::Run;
pub use rig::Rig;
pub use scratch::Scratch;
pub use tools::{crate_archive, hyperfine, npm_package, tool, wheels};

/// The folder that holds the workspace's `Cargo.toml`.
fn workspace() -> &'static camino::Utf8Path {
    camino::Utf8Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

/// Lends a value that is made once, or repeats why it could not be made.
fn cached<T>(once: &anyhow::Result<T>) -> anyhow::Result<&T> {
    once.as_ref().map_err(|error| anyhow::anyhow!("{error:#}"))
}

fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
