//! Real processes that want the same thing at the same moment, on the real `bd`.

mod boundary;
mod delivery;
mod line;
mod people;
mod stages;
