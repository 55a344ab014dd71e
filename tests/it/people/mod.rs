//! The person's side: saying no, answering, pausing, and putting work in order.

mod as_is;
mod merge;
mod order;
mod reject;
mod unmerged;
mod words;
