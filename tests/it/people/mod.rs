//! The person's side: saying no, answering, pausing, and putting work in order.

mod order;
mod reject;
mod unmerged;
mod words;
