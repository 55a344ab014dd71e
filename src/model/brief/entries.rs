//! The frontmatter's keys and values, each with the bytes that it occupies.

use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_saphyr::Spanned;

use crate::text::yaml;

pub const REQUIRED: [&str; 4] = ["feature", "date", "status", "source"];

pub struct Entry {
    /// In lower case if it is a required one.
    pub key: String,
    pub key_span: Range<usize>,
    /// Read for the required keys only. Empty where YAML has a null.
    pub value: String,
    pub value_span: Range<usize>,
}

/// The required key that `written` spells, in whatever case.
pub fn required(written: &str) -> Option<&'static str> {
    REQUIRED.into_iter().find(|key| written.eq_ignore_ascii_case(key))
}

pub fn starts_required_field(line: &str) -> bool {
    line.split_once(':').is_some_and(|(key, _)| required(key.trim()).is_some())
}

/// Reads `yaml`, which starts at `offset` in its file.
pub fn read(yaml: &str, offset: usize) -> Result<Vec<Entry>, yaml::Error> {
    let Entries(mut entries) = yaml::parse::<Option<Entries>>(yaml)?.unwrap_or_default();
    for span in entries.iter_mut().flat_map(|entry| [&mut entry.key_span, &mut entry.value_span]) {
        *span = offset + span.start..offset + span.end;
    }
    Ok(entries)
}

#[derive(Default)]
struct Entries(Vec<Entry>);

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`key: value` lines")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(written) = map.next_key::<Spanned<String>>()? {
            let key_span = yaml::span(&written.referenced);
            let (key, value, value_span) = if let Some(key) = required(&written.value) {
                let value: Spanned<Option<String>> = map.next_value()?;
                (key.to_owned(), value.value.unwrap_or_default(), yaml::span(&value.referenced))
            } else {
                map.next_value::<IgnoredAny>()?;
                (written.value, String::new(), key_span.clone())
            };
            self.0.push(Entry { key, key_span, value, value_span });
        }
        Ok(self)
    }
}
