//! Whatever `bd` prints, its shapes agree: bare or in an envelope, listed or exported.

#![no_main]

use libfuzzer_sys::fuzz_target;
use pipeline_transition::model::campaign::Campaign;
use pipeline_transition::model::id::BeadId;
use pipeline_transition::workspace::tracker::export;
use pipeline_transition::workspace::tracker::output;
use serde_json::Value;

fuzz_target!(|stdout: &[u8]| {
    output::created(stdout).iter().for_each(assert_is_safe);
    if let Err(problem) = export::campaigns("export", stdout) {
        assert!(problem.place.unwrap().line <= stdout.split(|byte| *byte == b'\n').count());
    }

    // The fuzzer need only find one row, and not the list around it.
    let listing = [b"[", stdout, b"]"].concat();
    let Ok(beads) = output::beads(&listing[..]) else { return };
    let enveloped = [br#"{"schema_version":1,"data":"#, &listing[..], b"}"].concat();
    assert_eq!(output::beads(&enveloped[..]).unwrap(), beads);

    let relatives = beads.iter().flat_map(|bead| bead.children.iter().chain(&bead.blockers));
    relatives.for_each(|relative| assert_is_safe(&relative.id));

    let campaigns = output::listing(&listing[..]).unwrap().into_campaigns();
    for campaign in &campaigns {
        assert!(beads.iter().any(|bead| bead.id == campaign.id && bead.is_campaign()));
        assert_is_safe(&campaign.id);
        // This reads the audit records and the earlier sessions.
        assert_eq!(Campaign::from(campaign.clone()).id(), &campaign.id);
    }
    if let Ok(Value::Array(rows)) = serde_json::from_slice(&listing)
        && let [Value::Object(_)] = rows[..]
        && !stdout.contains(&b'\n')
    {
        assert_eq!(export::campaigns("export", stdout).unwrap(), campaigns);
    }
});

/// An id goes back to `bd` as an argument, and names a folder and a branch.
fn assert_is_safe(id: &BeadId) {
    let id = id.as_str();
    assert!(!id.is_empty() && !id.starts_with(['-', '.']) && !id.contains(['/', ' ', '\n', '\0']), "{id:?}");
}
