//! Every `bd` behaves alike behind the `Tracker` trait. `make test-matrix` runs these on each real release.

mod differences;
mod failures;
mod flows;
mod tracker;

const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(120);

/// One test for the real `bd`, and one for each dialect of the stand-in. `$check` takes the `Scratch`.
macro_rules! on_every_bd {
    ($check:ident) => {
        $crate::contract::on_every_bd!($check:
            v0_62 = V0_62, v1_0_0 = V1_0_0, v1_0_3 = V1_0_3, v1_0_4 = V1_0_4, v1_0_5 = V1_0_5, v1_2_1 = V1_2_1, v1_3 = V1_3,
            enveloped = Enveloped
        );
    };
    ($check:ident: $($name:ident = $dialect:ident),+) => {
        mod $check {
            use xtask::{Dialect, Rig, Scratch};

            // A new dialect does not compile until it is listed.
            const _: [Dialect; Dialect::ALL.len()] = [$(Dialect::$dialect),+];

            #[test]
            fn real() {
                super::$check(Rig::shared().scratch().unwrap());
            }
            $(
                #[test]
                fn $name() {
                    super::$check(Scratch::with_stand_in(Dialect::$dialect).unwrap());
                }
            )+
        }
    };
}
use on_every_bd;
