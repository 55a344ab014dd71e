//! Every test that drives the product from outside, in one binary. `scenario` sets the scene.

mod memory;
mod scenario;

mod handoff;
