//! What ships was tested and reviewed, and nothing is lost or leaked on the way.

mod callers;
mod concerns;
mod foreign;
mod history;
mod hooks;
mod landing;
mod lost;
mod publishing;
mod reviewed;
mod strays;
