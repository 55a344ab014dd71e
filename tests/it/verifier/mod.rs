//! The verifier tests the commit and nothing else, and nothing that we start outlives us.

mod processes;
