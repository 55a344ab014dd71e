//! The ways in which releases of `bd` differ.

use serde::{Deserialize, Serialize};

/// A line of `bd` releases that behave alike, oldest first.
///
/// Only the first is checked against a real `bd`. The rest follow readings of its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Dialect {
    /// The reference.
    V0_62,
    /// Embeds its store, and fails at once while another process has it open.
    V1_0_0,
    /// Waits for a busy store. Adds `schema_version` to objects and `_type` to exports.
    V1_0_3,
    /// Its git hooks import a stale `issues.jsonl` over newer beads.
    V1_0_4,
    /// Shows counts in place of dependents. 1.1.2 and 1.2.2 do the same.
    V1_0_5,
    /// The withdrawn release: like 1.3, but `--set-metadata` always stores a string.
    V1_2_1,
    /// Makes each write one transaction, checks more, and takes no id but a whole one or a prefix.
    V1_3,
    /// 1.3 with every reply wrapped in `data`, whatever the environment says, as 2.0 is to do.
    Enveloped,
}

impl Dialect {
    pub const ALL: [Self; 8] = [
        Self::V0_62,
        Self::V1_0_0,
        Self::V1_0_3,
        Self::V1_0_4,
        Self::V1_0_5,
        Self::V1_2_1,
        Self::V1_3,
        Self::Enveloped,
    ];

    /// What `bd version` reports.
    pub fn version(self) -> &'static str {
        match self {
            Self::V0_62 => "0.62.0",
            Self::V1_0_0 => "1.0.0",
            Self::V1_0_3 => "1.0.3",
            Self::V1_0_4 => "1.0.4",
            Self::V1_0_5 => "1.0.5",
            Self::V1_2_1 => "1.2.1",
            Self::V1_3 | Self::Enveloped => "1.3.0",
        }
    }

    pub fn of_version(version: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|dialect| dialect.version() == version)
    }

    pub fn is_embedded(self) -> bool {
        self >= Self::V1_0_0
    }

    pub fn fails_when_busy(self) -> bool {
        self == Self::V1_0_0
    }

    /// Whether `list` can filter by a metadata key that holds a dot.
    pub fn filters_dotted_keys(self) -> bool {
        self >= Self::V1_0_0
    }

    /// Whether objects carry `schema_version`, and `BD_JSON_ENVELOPE` is understood.
    pub fn versions_its_schema(self) -> bool {
        self >= Self::V1_0_3
    }

    /// Whether an export mixes kinds of record, told apart by `_type`.
    pub fn marks_export_records(self) -> bool {
        self >= Self::V1_0_3
    }

    /// Whether `close` of its last open descendant also closes an epic that has no parent.
    pub fn closes_finished_epics(self) -> bool {
        self < Self::V1_0_3
    }

    /// Whether a bead that has grown past 64 KiB can never be updated again.
    pub fn limits_bead_size(self) -> bool {
        self <= Self::V1_0_4
    }

    /// Whether writes export `issues.jsonl`, at most once a minute, and git hooks import it.
    pub fn imports_stale_beads(self) -> bool {
        self == Self::V1_0_4
    }

    /// Whether every call leaves `.beads.gate.lock` beside `.beads`.
    pub fn has_gate_lock(self) -> bool {
        self >= Self::V1_2_1
    }

    /// Whether every `error` object goes to stdout, whatever warnings stderr has.
    pub fn prints_errors_on_stdout(self) -> bool {
        self >= Self::V1_2_1
    }

    /// Whether metadata must be an object.
    pub fn vets_metadata(self) -> bool {
        self >= Self::V1_3
    }

    /// Whether a bead may be blocked by one of any type, but not by its ancestor or descendant.
    pub fn vets_blockers_by_family(self) -> bool {
        self >= Self::V1_3
    }

    /// Whether `show` leaves dependents out unless asked, and gives counts.
    pub fn hides_dependents(self) -> bool {
        self >= Self::V1_0_5
    }

    /// Whether `--defer` with a future date also sets the status.
    pub fn defers_by_date(self) -> bool {
        self >= Self::V1_0_5
    }

    /// Whether `--set-metadata` turns `12` and `true` into a number and a boolean.
    pub fn coerces_values(self) -> bool {
        self != Self::V1_2_1
    }

    /// Whether a failed update leaves nothing behind.
    pub fn is_transactional(self) -> bool {
        self >= Self::V1_2_1
    }

    /// Whether it refuses what older releases let pass: an id's middle for the id, an update with
    /// no id, a create over an existing bead, and `--status=closed` where `close` would refuse.
    pub fn is_strict(self) -> bool {
        self >= Self::V1_2_1
    }
}
