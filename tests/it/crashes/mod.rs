//! The promise, for every writer at every step: whatever strikes, the same command finishes the job.
//!
//! `writers` sets a scene for each, and `trial` is the judge. `in_memory` tries every fault any number
//! of times in a row. `real` tries each once, with real processes on the real `bd`. `shared` cuts the
//! writes that go through a remote.

mod halfway;
mod in_memory;
mod real;
mod shared;
mod shims;
mod storage;
mod trial;
mod writers;

/// Two tests for each function of `writers`, each with its attribute.
macro_rules! prove {
    (in_memory: #[$quick:meta], with_real_processes: #[$attribute:meta], $($writer:ident),* $(,)?) => {$(
        mod $writer {
            #[test]
            #[$quick]
            fn in_memory() {
                super::in_memory::explore(super::writers::$writer);
            }

            #[test]
            #[$attribute]
            fn with_real_processes() {
                let this_test = concat!("crashes::", stringify!($writer), "::with_real_processes");
                super::real::try_each_fault(super::writers::$writer, this_test);
            }
        }
    )*};
}

prove![
    in_memory: #[cfg(test)],
    with_real_processes: #[cfg(test)],
    continue_new,
    park_new,
    abandon,
    init,
    approve,
    advance_on_evidence
];

// `cargo test` tries these in memory only, to stay quick.
prove![
    in_memory: #[cfg(test)],
    with_real_processes: #[ignore = "make test-crashes"],
    new,
    new_after_another,
    new_from_a_bead,
    init_with_no_planner,
    continue_reusing_a_bead,
    continue_after_two_others,
    continue_a_parked_one,
    continue_a_parked_one_after_another,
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
    restore,
    archive,
    grant_an_extra_round,
    approve_concerns,
    advance_into_a_worktree,
    advance_rebuilding_the_worktree,
    request_changes,
    go_back_to_merge,
    merge_onto_a_moved_base,
    reject_a_plan_at_length,
    reject_the_code,
    take_the_code_as_is,
    reject_unmerged_work,
    ask,
    answer,
    pause,
    resume,
    resume_after_a_stop,
    cancel_with_open_children,
];

// These start git so often that even the runs in memory are slow.
prove![
    in_memory: #[ignore = "make test-crashes"],
    with_real_processes: #[ignore = "make test-crashes"],
    setup,
    setup_accepting,
    deliver_by_push,
    deliver_a_branch,
    deliver_a_branch_again,
    push_onto_a_moved_base,
    deliver_and_finish,
    advance_to_done,
    deliver_onto_a_moved_base,
];

#[test]
fn no_retry_opens_a_second_request() {
    real::try_each_fault_of_the_forge(writers::deliver_by_request);
}

/// With real processes, the tests of `run` cover it.
#[test]
fn a_move_and_the_attempts_around_it_are_recorded_together() {
    in_memory::explore(writers::advance_during_an_attempt);
}
