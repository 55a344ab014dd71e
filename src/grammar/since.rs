//! The value of `--since`, in the user's time zone.

use jiff::civil::DateTime;
use jiff::{Span, Timestamp, ZonedDateTime};

const EXPECTED: &str = "expected today, yesterday, a length of time such as 12h or 3d, \
                        or a date such as 2027-01-31 or '2027-01-31 18:00'";

pub fn parse(text: &str) -> Result<Timestamp, &'static str> {
    before(&ZonedDateTime::now(), text).ok_or(EXPECTED)
}

fn before(now: &ZonedDateTime, text: &str) -> Option<Timestamp> {
    let text = text.trim();
    let start = if text.eq_ignore_ascii_case("today") {
        now.start_of_day()
    } else if text.eq_ignore_ascii_case("yesterday") {
        now.yesterday().and_then(|day| day.start_of_day())
    } else if let Ok(span) = text.parse::<Span>() {
        now.checked_sub(span.abs())
    } else if let Ok(instant) = text.parse() {
        return Some(instant);
    } else {
        text.parse().and_then(|local: DateTime| local.to_zoned_datetime(now.time_zone().clone()))
    };
    start.ok().map(|start| start.timestamp())
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    #[test]
    fn days_begin_at_the_users_midnight() {
        // Clocks here went forward at 02:00 on the day before.
        let zone = TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap();
        let now = "2027-03-15T12:00:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(zone);
        let cases = [
            ("today", Some("2027-03-15T04:00:00Z")),
            ("Yesterday", Some("2027-03-14T05:00:00Z")),
            ("12h", Some("2027-03-15T00:00:00Z")),
            ("90m", Some("2027-03-15T10:30:00Z")),
            ("2 days ago", Some("2027-03-13T13:00:00Z")),
            ("2027-01-31", Some("2027-01-31T05:00:00Z")),
            ("2027-01-31 18:00", Some("2027-01-31T23:00:00Z")),
            ("2027-01-31T18:00:00+01:00", Some("2027-01-31T17:00:00Z")),
            ("12", None),
            ("", None),
            ("2027-02-30", None),
            ("19000 years", None),
        ];
        for (text, expected) in cases {
            assert_eq!(before(&now, text).map(|it| it.to_string()).as_deref(), expected, "{text}");
        }
    }
}
