//! Storage that refuses a real process's writes.

use std::process::{Command, Output};

use pipeline_transition::rules::plan::Step;

use crate::scenario::App;

#[derive(Clone, Copy, Debug)]
pub enum Storage {
    /// No folder of the work tree can be written.
    ReadOnly,
    /// A write past this many blocks of a file fails. It is `RLIMIT_FSIZE`, since mounting takes root.
    Full { blocks: u8 },
    /// The same write kills the process, and so leaves half a file behind.
    Fatal { blocks: u8 },
}

impl Storage {
    /// A marker fits in one block, and the brief does not.
    pub const ALL: [Self; 5] = [
        Self::ReadOnly,
        Self::Full { blocks: 0 },
        Self::Full { blocks: 1 },
        Self::Fatal { blocks: 0 },
        Self::Fatal { blocks: 1 },
    ];

    pub fn stops(self, step: &Step) -> bool {
        match step {
            Step::SetStatus { .. } | Step::Install(..) => true,
            Step::KeepText(..) => !matches!(self, Self::ReadOnly),
            Step::Archive { .. } => matches!(self, Self::ReadOnly),
            _ => false,
        }
    }

    /// `shell` runs the command under test after the script that it is given.
    pub fn run(self, app: &App, shell: impl Fn(&str) -> Command) -> Output {
        match self {
            Self::ReadOnly => {
                let chmod = |mode| {
                    app.sh(&format!(
                        "find . -name .git -prune -o -name .beads -prune -o -type d -exec chmod {mode} {{}} +"
                    ))
                };
                chmod("u-w");
                let output = as_a_user(shell("! touch probe 2>/dev/null || exit 99"));
                chmod("u+w");
                assert_ne!(output.status.code(), Some(99), "a read-only folder can still be written");
                output
            }
            Self::Full { blocks } => shell(&format!("trap '' XFSZ; ulimit -S -f {blocks}")).output().unwrap(),
            Self::Fatal { blocks } => shell(&format!("ulimit -c 0; ulimit -S -f {blocks}")).output().unwrap(),
        }
    }
}

/// Root ignores permissions. Without that one capability it is bound by them, as the files' owner.
pub fn as_a_user(mut command: Command) -> Output {
    // Capabilities belong to a thread, and pass to what it starts.
    let thread = std::thread::spawn(move || {
        #[cfg(target_os = "linux")]
        if rustix::process::geteuid().is_root() {
            use rustix::thread::{CapabilitySet, remove_capability_from_bounding_set};
            remove_capability_from_bounding_set(CapabilitySet::DAC_OVERRIDE).unwrap();
        }
        command.output().unwrap()
    });
    thread.join().unwrap()
}
