//! Where the lines about waits and started programs go.

use tracing::{Level, Subscriber};
use tracing_subscriber::fmt::MakeWriter;

/// Writes the bare message of each event down to `level`. Waits are `INFO`, and programs `DEBUG`.
pub fn lines(
    level: Level,
    writer: impl for<'w> MakeWriter<'w> + Send + Sync + 'static,
) -> impl Subscriber + Send + Sync {
    let bare = tracing_subscriber::fmt().without_time().with_level(false).with_target(false);
    bare.log_internal_errors(false).with_max_level(level).with_writer(writer).finish()
}
