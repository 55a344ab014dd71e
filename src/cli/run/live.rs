//! Lines at the bottom of a terminal, which are drawn again and again while other text scrolls above them.
//!
//! A progress bar library would link the maths library, and loading that slows every call of the guard by a tenth.

use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

/// The live lines count whole seconds.
const REDRAW: Duration = Duration::from_millis(500);

pub struct Live(Arc<Mutex<Area>>);

struct Area {
    /// Gives whole lines, none wider than the window.
    draw: Box<dyn Fn() -> String + Send>,
    shown: String,
}

impl Live {
    /// `None` unless stdout is a terminal that can move its cursor.
    pub fn open(draw: impl Fn() -> String + Send + 'static) -> Option<Self> {
        if !std::io::stdout().is_terminal() || std::env::var_os("TERM").is_none_or(|term| term == "dumb") {
            return None;
        }
        let area = Arc::new(Mutex::new(Area { draw: Box::new(draw), shown: String::new() }));
        let while_open = Arc::downgrade(&area);
        let redraw = move || {
            while let Some(area) = while_open.upgrade() {
                area.lock().unwrap_or_else(PoisonError::into_inner).redraw();
                drop(area);
                thread::sleep(REDRAW);
            }
        };
        thread::Builder::new().spawn(redraw).ok().map(|_| Self(area))
    }

    /// Lets `print` write whole lines above the live ones.
    pub fn above(&self, print: impl FnOnce()) {
        let mut area = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        area.show(String::new());
        print();
        area.redraw();
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        let mut area = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        area.draw = Box::new(String::new);
        area.redraw();
    }
}

impl Area {
    fn redraw(&mut self) {
        self.show((self.draw)());
    }

    fn show(&mut self, lines: String) {
        if lines != self.shown {
            const ERASE_THE_LINE_ABOVE: &str = "\x1b[1A\r\x1b[2K";
            let text = ERASE_THE_LINE_ABOVE.repeat(self.shown.lines().count()) + &lines;
            let mut stdout = std::io::stdout().lock();
            stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).ok();
            self.shown = lines;
        }
    }
}
