//! Lengths of time in a few characters.

use jiff::{SignedDuration, Timestamp};

/// "42s", "3m05s", "1h02m".
pub fn duration(seconds: u64) -> String {
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m{seconds:02}s"),
        (hours, minutes, _) => format!("{hours}h{minutes:02}m"),
    }
}

/// How long ago a stored time was: `<1m`, `59m`, `47h`, `2d`. Empty if it cannot be read.
pub fn age(time: &str) -> String {
    time.parse().map(|time| rounded_down(Timestamp::now().duration_since(time))).unwrap_or_default()
}

fn rounded_down(elapsed: SignedDuration) -> String {
    match (elapsed.as_mins(), elapsed.as_hours()) {
        (..1, _) => "<1m".to_owned(),
        (minutes, ..1) => format!("{minutes}m"),
        (_, hours @ ..48) => format!("{hours}h"),
        (_, hours) => format!("{}d", hours / 24),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_is_short_and_never_negative() {
        let ages =
            [-90, 59, 60, 3599, 3600, 172_799, 172_800].map(|it| rounded_down(SignedDuration::from_secs(it)));
        assert_eq!(ages, ["<1m", "<1m", "1m", "59m", "1h", "47h", "2d"]);
    }
}
