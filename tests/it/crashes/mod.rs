//! The promise, for every writer at every step: whatever strikes, the same command finishes the job.
//!
//! `writers` sets a scene for each, and `trial` is the judge. `in_memory` tries every fault any number
//! of times in a row. `real` tries each once, with real processes on the real `bd`.

mod halfway;
mod in_memory;
mod mirror;
mod real;
mod shims;
mod storage;
mod trial;
mod writers;

/// Two tests for each function of `writers`.
macro_rules! prove {
    ($($writer:ident),* $(,)?) => {$(
        mod $writer {
            #[test]
            fn in_memory() {
                super::in_memory::explore(super::writers::$writer);
            }

            #[test]
            fn with_real_processes() {
                let this_test = concat!("crashes::", stringify!($writer), "::with_real_processes");
                super::real::try_each_fault(super::writers::$writer, this_test);
            }
        }
    )*};
}

prove![
    continue_new,
    park_new,
    continue_reusing_a_bead,
    resume,
    abandon,
    init,
    init_restoring_the_approval,
    withdraw,
    withdraw_mid_init,
    relink,
    reparent,
    reopen,
    redraft,
    reapprove,
    resync,
    resync_to_before_init,
    repin,
    approve,
    grant_an_extra_round,
    advance_into_a_worktree,
    advance_on_evidence,
    advance_rebuilding_the_worktree,
    request_changes,
    deliver_by_push,
    advance_to_done,
];

#[test]
fn no_retry_opens_a_second_request() {
    real::try_each_fault_of_the_forge(writers::deliver_by_request);
}
