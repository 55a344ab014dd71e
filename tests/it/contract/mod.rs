//! Every `bd` behaves alike behind the `Tracker` trait. `make test-matrix` runs these on each real release.

mod differences;
mod failures;
mod flows;
mod tracker;

const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(120);

/// One test for the real `bd`, and one for each dialect of the stand-in. `$check` takes the `Scratch`.
macro_rules! on_every_bd {
    ($check:ident) => {
        mod $check {
            use xtask::{Dialect, Rig, Scratch};

            #[test]
            fn real() {
                super::$check(Rig::shared().scratch().unwrap());
            }

            #[test]
            fn v0_62() {
                super::$check(Scratch::with_stand_in(Dialect::V0_62).unwrap());
            }

            #[test]
            fn v1_3() {
                super::$check(Scratch::with_stand_in(Dialect::V1_3).unwrap());
            }
        }
    };
}
use on_every_bd;
