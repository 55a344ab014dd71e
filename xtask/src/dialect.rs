//! The ways in which releases of `bd` differ.

use serde::{Deserialize, Serialize};

/// A release of `bd` that the stand-in imitates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    /// Checked against the real release.
    V0_62,
    /// Follows a reading of its source.
    V1_3,
}

impl Dialect {
    pub const ALL: [Self; 2] = [Self::V0_62, Self::V1_3];

    /// What `bd version` reports.
    pub fn version(self) -> &'static str {
        match self {
            Self::V0_62 => "0.62.0",
            Self::V1_3 => "1.3.0",
        }
    }

    pub fn of_version(version: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|dialect| dialect.version() == version)
    }

    pub fn is_embedded(self) -> bool {
        self == Self::V1_3
    }

    /// Whether `list` can filter by a metadata key that holds a dot.
    pub fn filters_dotted_keys(self) -> bool {
        self == Self::V1_3
    }

    /// Whether objects carry `schema_version`, and `BD_JSON_ENVELOPE` is understood.
    pub fn versions_its_schema(self) -> bool {
        self == Self::V1_3
    }

    /// Whether an export mixes kinds of record, told apart by `_type`.
    pub fn marks_export_records(self) -> bool {
        self == Self::V1_3
    }

    /// Whether `close` of its last open descendant also closes an epic that has no parent.
    pub fn closes_finished_epics(self) -> bool {
        self == Self::V0_62
    }

    /// Whether a bead that has grown past 64 KiB can never be updated again.
    pub fn limits_bead_size(self) -> bool {
        self == Self::V0_62
    }

    /// Whether every call leaves `.beads.gate.lock` beside `.beads`.
    pub fn has_gate_lock(self) -> bool {
        self == Self::V1_3
    }

    /// Whether every `error` object goes to stdout, whatever warnings stderr has.
    pub fn prints_errors_on_stdout(self) -> bool {
        self == Self::V1_3
    }

    /// Whether metadata must be an object.
    pub fn vets_metadata(self) -> bool {
        self == Self::V1_3
    }

    /// Whether a bead may be blocked by one of any type, but not by its ancestor or descendant.
    pub fn vets_blockers_by_family(self) -> bool {
        self == Self::V1_3
    }

    /// Whether `show` leaves dependents out unless asked, and gives counts.
    pub fn hides_dependents(self) -> bool {
        self == Self::V1_3
    }

    /// Whether `--defer` with a future date also sets the status.
    pub fn defers_by_date(self) -> bool {
        self == Self::V1_3
    }

    /// Whether a failed update leaves nothing behind.
    pub fn is_transactional(self) -> bool {
        self == Self::V1_3
    }

    /// Whether it refuses what older releases let pass: an id's middle for the id, an update with
    /// no id, a create over an existing bead, and `--status=closed` where `close` would refuse.
    pub fn is_strict(self) -> bool {
        self == Self::V1_3
    }
}
