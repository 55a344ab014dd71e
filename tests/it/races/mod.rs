//! Real processes that want the same thing at the same moment, on the real `bd`.

mod boundary;
mod line;
mod stages;
