//! Every test that drives the product from outside, in one binary. `scenario` sets the scene.

mod lab;
mod memory;
mod scenario;

mod crashes;
mod handoff;
mod races;
