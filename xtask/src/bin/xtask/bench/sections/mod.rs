//! Each section makes its inputs, times its commands, prints its tables, and returns its rows of the goals.

pub mod boundary;
pub mod guard;
pub mod reading;
pub mod runner;
pub mod stages;
pub mod twenty;
