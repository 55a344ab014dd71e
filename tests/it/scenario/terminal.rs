//! A command whose stdout is a terminal.

use std::fs::File;
use std::io::Read;
use std::process::Stdio;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use super::Caller;

impl Caller<'_> {
    /// All that `line` writes to a terminal of that width. It must succeed.
    pub fn on_a_terminal(&self, line: &str, width: u16) -> String {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY;
        let mut screen = File::from(openpt(flags).unwrap());
        grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
        tcsetwinsize(&screen, Winsize { ws_row: 24, ws_col: width, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let name = ptsname(&screen, []).unwrap();
        let terminal =
            rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap();
        let mut child = self
            .command(line)
            .env("TERM", "xterm")
            .env("NO_COLOR", "1")
            .stdout(terminal)
            .stderr(Stdio::null())
            .spawn()
            .unwrap();

        // Linux reports the end of a terminal's output as an error.
        let mut shown = Vec::new();
        screen.read_to_end(&mut shown).ok();
        assert!(child.wait().unwrap().success());
        String::from_utf8(shown).unwrap()
    }
}
