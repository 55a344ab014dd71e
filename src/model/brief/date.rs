//! The `date` field, in any spelling that has only one meaning.

use jiff::civil::Date;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const FILLERS: [&str; 12] = ["st", "nd", "rd", "th", "of", "the", "at", "t", "z", "utc", "gmt", "h"];

/// Every day that `written` could mean: none, one, or two for the likes of `01/02/2027`.
pub fn readings(written: &str) -> Vec<Date> {
    let written = written.to_lowercase();
    // A time of day starts at the digits before the first colon.
    let Some((day, time)) = written.split_once(':') else { return days(&written) };
    let day = day.trim_end_matches(|c: char| c.is_ascii_digit());
    let dates = days(day);
    // date(1) and git put the year after the time.
    let is_year = |word: &&str| word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_digit());
    match time.split(' ').find(is_year) {
        Some(year) if dates.is_empty() => days(&format!("{day} {year}")),
        _ => dates,
    }
}

fn days(day: &str) -> Vec<Date> {
    let abbreviates = |word: &str, name: &str| word.len() >= 3 && name.starts_with(word);
    let mut month = None;
    for word in day.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()) {
        match MONTHS.iter().position(|name| abbreviates(word, name)) {
            Some(index) if month.is_none() => month = Some((index + 1).to_string()),
            None if FILLERS.contains(&word) || WEEKDAYS.iter().any(|name| abbreviates(word, name)) => {}
            _ => return Vec::new(),
        }
    }

    let numbers: Vec<&str> =
        day.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty()).collect();
    let candidates = match (month.as_deref(), numbers.as_slice()) {
        (Some(month), &[first, second]) => vec![date(first, month, second), date(second, month, first)],
        (None, &[first, second, third]) => {
            vec![date(first, second, third), date(third, first, second), date(third, second, first)]
        }
        (None, &[packed] | &[packed, _]) if packed.len() == 8 => {
            vec![date(&packed[..4], &packed[4..6], &packed[6..])]
        }
        _ => Vec::new(),
    };
    let mut dates: Vec<Date> = candidates.into_iter().flatten().collect();
    dates.dedup();
    dates
}

fn date(year: &str, month: &str, day: &str) -> Option<Date> {
    if year.len() != 4 {
        return None;
    }
    Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(written: &str) -> Vec<String> {
        readings(written).iter().map(Date::to_string).collect()
    }

    #[test]
    fn spellings_with_one_meaning() {
        for written in [
            "2027-01-13",
            "2027-1-13",
            "2027/01/13",
            "2027.01.13",
            "20270113",
            "13/01/2027",
            "01/13/2027",
            "13.1.2027",
            "January 13, 2027",
            "13 Jan 2027",
            "Wed, 13th of January 2027",
            "13-Jan-2027",
            "2027年1月13日",
            "2027-01-13T09:30:00+01:00",
            "2027-01-13 09:30",
            "Jan 13, 2027 at 9:30 PM",
            "20270113T093000Z",
            "Wed Jan 13 09:30:00 UTC 2027",
            "Wed Jan 13 09:30:00 2027 +0100",
        ] {
            assert_eq!(read(written), ["2027-01-13"], "{written}");
        }
        assert_eq!(read("02/02/2027"), ["2027-02-02"]);
    }

    #[test]
    fn spellings_with_two_meanings_or_none() {
        assert_eq!(read("01/02/2027"), ["2027-01-02", "2027-02-01"]);
        for written in
            ["2027-02-30", "2027-13-01", "1/2/27", "today", "YYYY-MM-DD", "2027", "2027-01", "May June 2027"]
        {
            assert!(read(written).is_empty(), "{written}");
        }
    }
}
