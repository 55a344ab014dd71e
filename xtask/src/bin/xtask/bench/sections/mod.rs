//! Each section makes its inputs, times its commands, and prints its tables.

pub mod boundary;
pub mod guard;
pub mod reading;
pub mod stages;
