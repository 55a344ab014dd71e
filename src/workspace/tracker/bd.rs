//! Calls `bd`, in ways that work on every release from 0.59 on.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::errors::{failure, garbled, unavailable};
use super::output::RawBead;
use super::{Beads, Tracker, errors, output};
use crate::PROGRAM;
use crate::model::brief::BriefPath;
use crate::model::campaign::{Bead, BeadStatus, Change, EPIC, Metadata, NewCampaign, keys};
use crate::model::id::BeadId;
use crate::model::problem::{Code, Problem};
use crate::sys::lock::Lock;
use crate::sys::process;
use crate::sys::process::{Output, Program};
use crate::sys::waiting::Wait;
use crate::text::json;

/// By default `list` hides these types, and without `--all` closed and pinned beads too.
const EVERY_TYPE: [&str; 3] = ["--include-gates", "--include-infra", "--include-templates"];

const INCLUDE_DEPENDENTS: &str = "--include-dependents";

/// Linux refuses a single argument of 128 KiB.
const MAX_ARGUMENT_BYTES: usize = 100 << 10;

#[derive(Default)]
pub struct Bd {
    /// Where `bd` runs.
    folder: Utf8PathBuf,
    timeout: Duration,
    /// `None` inherits our environment.
    environment: Option<Vec<(OsString, OsString)>>,
    /// Whether `show` is to get [`INCLUDE_DEPENDENTS`], as far as we have learnt.
    asks_for_dependents: OnceLock<AtomicBool>,
    has_answered: AtomicBool,
}

impl Bd {
    pub fn new(folder: &Utf8Path, timeout: Duration) -> Self {
        Self { folder: folder.to_owned(), timeout, ..Self::default() }
    }

    /// Finds and runs `bd` in this environment, in place of our own.
    #[must_use]
    pub fn in_environment(self, environment: Vec<(OsString, OsString)>) -> Self {
        Self { environment: Some(environment), ..self }
    }

    fn list<T>(
        &self,
        filters: &[&str],
        parser: fn(&mut dyn Read) -> serde_json::Result<T>,
    ) -> Result<T, Problem> {
        let (listed, output) =
            self.stream("list", &[&["--flat", "--limit=0"], filters].concat(), None, parser)?;
        let output = check("list", output)?;
        listed.map_err(|error| garbled(&output, &error))
    }

    fn list_all(&self, filter: &str) -> Beads {
        self.list(&[&EVERY_TYPE[..], &["--all", filter]].concat(), |stdout| output::beads(stdout))
    }

    /// `None` if this `bd` needs the opposite of `with_flag`. Through 1.0.4, `show` lists dependents and
    /// rejects the flag. Later releases only count them without the flag, and give 0 if that fails.
    fn show_with_children(&self, ids: &[&BeadId], with_flag: bool) -> Result<Option<Vec<Bead>>, Problem> {
        let mut args: Vec<String> = ids.iter().map(|id| format!("--id={id}")).collect();
        args.extend(with_flag.then(|| INCLUDE_DEPENDENTS.to_owned()));
        let shown = self.call("show", &args, None)?;
        if with_flag && errors::rejects_flag(&shown, INCLUDE_DEPENDENTS) {
            return Ok(None);
        }
        let rows = if shown.status.success() { parse(&shown, output::rows)? } else { Vec::new() };
        if !with_flag && rows.iter().any(RawBead::only_counts_dependents) {
            return Ok(None);
        }
        let beads: Vec<Bead> = rows.into_iter().filter_map(RawBead::into_bead).collect();
        if beads.len() < ids.len() && !errors::blames_absence(&shown) {
            return Err(failure("show", &shown));
        }
        Ok(Some(beads))
    }

    /// One `bd update`. From 1.3 it refuses to close a bead with open children or blockers, and
    /// `--force` overrides both. Our rules have judged those already, and let a cancellation pass them.
    fn write(&self, lock: &Lock, ids: &[&BeadId], flags: &[String]) -> Result<Output, Problem> {
        let mut args = [flags, &["--".to_owned()]].concat();
        args.extend(ids.iter().map(ToString::to_string));
        let mut output = self.call("update", &args, Some(lock))?;
        if errors::refuses_to_close(&output) {
            args.insert(0, "--force".to_owned());
            output = self.call("update", &args, Some(lock))?;
        }
        check("update", output)
    }
}

impl Tracker for Bd {
    fn show(&self, ids: &[&BeadId]) -> Beads {
        // An embedded store suggests a newer `bd`. A wrong guess costs one call.
        let asks = self.asks_for_dependents.get_or_init(|| AtomicBool::new(!self.is_server()));
        let guess = asks.load(Ordering::Relaxed);
        if let Some(beads) = self.show_with_children(ids, guess)? {
            return Ok(beads);
        }
        asks.store(!guess, Ordering::Relaxed);
        self.show_with_children(ids, !guess)?.ok_or_else(errors::no_dependents)
    }

    fn linked(&self, brief: &BriefPath) -> Beads {
        let mut beads = self.list_all(&format!("--metadata-field={}={brief}", keys::POINTER))?;
        // The database's collation may be looser than a file system's.
        beads.retain(|bead| bead.pointer().as_deref() == Some(brief.as_str()));
        Ok(beads)
    }

    fn linked_and_shown(
        &self,
        brief: &BriefPath,
        ids: &[&BeadId],
    ) -> Result<(Vec<Bead>, Vec<Bead>), Problem> {
        if !self.is_server() {
            return Ok((self.linked(brief)?, self.show(ids)?));
        }
        match process::alongside(|| self.linked(brief), || self.show(ids)) {
            // Both may have tried to start the server, and one lost.
            (Err(lost), Ok(shown)) if lost.code == Code::BdFailed => Ok((self.linked(brief)?, shown)),
            (Ok(linked), Err(lost)) if lost.code == Code::BdFailed => Ok((linked, self.show(ids)?)),
            (linked, shown) => Ok((linked?, shown?)),
        }
    }

    fn every_campaign(&self) -> Beads {
        Ok(self
            .list(&[&EVERY_TYPE[..], &["--all"]].concat(), |stdout| output::listing(stdout))?
            .into_campaigns())
    }

    fn linked_campaigns(&self) -> Beads {
        let linked = self.list_all(&format!("--has-metadata-key={}", keys::POINTER))?;
        let mut listing = self.list(&EVERY_TYPE, |stdout| output::listing(stdout))?;
        listing.campaigns.retain(|bead| bead.pointer().is_none());
        listing.extend(linked);
        // That listing also hid the pinned beads and some custom statuses, so what it lacks may not be closed.
        let unlisted = Vec::from_iter(listing.unlisted()).join(",");
        if !unlisted.is_empty() {
            listing.extend(self.list_all(&format!("--id={unlisted}"))?);
        }
        Ok(listing.into_campaigns())
    }

    fn unclosed(&self) -> Beads {
        self.list(&[], |stdout| output::beads(stdout))
    }

    fn create(&self, lock: &Lock, campaign: &NewCampaign) -> Result<BeadId, Problem> {
        let (metadata, _file) = metadata_flag(&campaign.metadata)?;
        let mut args = vec![
            format!("--title={}", campaign.title),
            format!("--description={}", campaign.description),
            format!("--type={EPIC}"),
            "--no-inherit-labels".to_owned(),
            metadata,
        ];
        args.extend(campaign.parent.iter().map(|parent| format!("--parent={parent}")));
        parse(&check("create", self.call("create", &args, Some(lock))?)?, output::created)
    }

    fn update(&self, lock: &Lock, bead: &Bead, change: &Change) -> Result<(), Problem> {
        let mut args = Vec::new();
        if let Some(status) = &change.status {
            args.push(format!("--status={status}"));
            // A date would make a newer `bd` wake a parked campaign, and hide an open one.
            args.extend((*status != BeadStatus::Closed).then(|| "--defer=".to_owned()));
        }
        args.extend(change.parent.iter().map(|parent| format!("--parent={parent}")));
        let removed = change.metadata.iter().filter(|(_, value)| value.is_none());
        let removals: Vec<String> = removed.map(|(key, _)| format!("--unset-metadata={key}")).collect();
        let values = change.metadata.iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
        if values.clone().all(|(_, value)| fits_set_metadata(value)) {
            args.extend(values.map(|(key, value)| format!("--set-metadata={key}={value}")).chain(removals));
            return self.write(lock, &[&bead.id], &args).map(drop);
        }
        // Only `--metadata` takes real strings, or a file. It stands alone, and after 0.59 it removes no key.
        // The removals go first, so that nothing which lets a campaign onward lands without them.
        if !removals.is_empty() {
            self.write(lock, &[&bead.id], &removals)?;
        }
        // In 0.59 it replaces all the keys, so pass them all.
        let mut whole = bead.metadata.clone();
        whole.apply(change);
        let (metadata, _file) = metadata_flag(&whole)?;
        args.push(metadata);
        self.write(lock, &[&bead.id], &args).map(drop)
    }

    fn add_blocker(&self, lock: &Lock, id: &BeadId, blocker: &BeadId) -> Result<(), Problem> {
        let args = ["add", "--type=blocks", "--", id.as_str(), blocker.as_str()];
        let output = self.call("dep", &args, Some(lock))?;
        if output.status.success() { Ok(()) } else { Err(errors::blocker_failure(blocker, &output)) }
    }

    /// Through 1.0.2, `bd close` also closes an epic along with its last child. `bd update` never does.
    fn close(&self, lock: &Lock, ids: &[&BeadId]) -> Result<(), Problem> {
        // Given no id, `bd` would close the bead that it last touched.
        if ids.is_empty() {
            return Ok(());
        }
        let output = self.write(lock, ids, &[format!("--status={}", BeadStatus::Closed)])?;
        // It exits 0 if any one of them closed.
        let closed = parse(&output, |stdout| output::beads(stdout))?;
        if closed.len() < ids.len() { Err(failure("update", &output)) } else { Ok(()) }
    }
}

/// What is too long for an argument goes in a file, which the caller keeps until `bd` has ended.
fn metadata_flag(metadata: &Metadata) -> Result<(String, Option<NamedTempFile>), Problem> {
    let json = json(metadata.entries());
    if json.len() <= MAX_ARGUMENT_BYTES {
        return Ok((format!("--metadata={json}"), None));
    }
    let file = NamedTempFile::new().and_then(|mut file| file.write_all(json.as_bytes()).map(|()| file));
    let file =
        file.map_err(|error| Problem::io("write a file in", std::env::temp_dir().display(), &error))?;
    Ok((format!("--metadata=@{}", file.path().display()), Some(file)))
}

/// `--set-metadata` stores `123`, `1e3`, `true` and `null` as JSON literals.
fn fits_set_metadata(value: &str) -> bool {
    let is_literal = !value.trim_start().starts_with(['{', '[', '"'])
        && serde_json::from_str::<serde::de::IgnoredAny>(value).is_ok();
    !is_literal && value.len() <= MAX_ARGUMENT_BYTES
}

fn check(verb: &str, output: Output) -> Result<Output, Problem> {
    if output.status.success() { Ok(output) } else { Err(failure(verb, &output)) }
}

fn parse<T>(output: &Output, parser: fn(&[u8]) -> serde_json::Result<T>) -> Result<T, Problem> {
    parser(&output.stdout).map_err(|error| garbled(output, &error))
}

const ENVIRONMENT: [(&str, Option<&str>); 5] = [
    // A project's routing can make `list` miss a bead that is there.
    ("BD_ROUTING_MODE", Some("explicit")),
    ("BD_ROUTING_DEFAULT", Some(".")),
    ("BD_DIRECTORY_LABELS", Some("{}")),
    ("BD_JSON_ENVELOPE", None),
    ("BEADS_MAX_ROWS", None),
];

impl Bd {
    /// Whether two calls may overlap. An embedded store makes the second fail or wait for seconds.
    fn is_server(&self) -> bool {
        let moved = self.variable("BEADS_DIR");
        let beads = moved.as_ref().and_then(|folder| folder.to_str()).unwrap_or(".beads");
        let settings = std::fs::read(self.folder.join(beads).join("metadata.json")).unwrap_or_default();
        serde_json::from_slice::<Value>(&settings).is_ok_and(|settings| settings["dolt_mode"] == "server")
    }

    fn call(&self, verb: &str, args: &[impl AsRef<str>], lock: Option<&Lock>) -> Result<Output, Problem> {
        self.stream(verb, args, lock, |_| ()).map(|((), output)| output)
    }

    fn stream<T>(
        &self,
        verb: &str,
        args: &[impl AsRef<str>],
        lock: Option<&Lock>,
        read: fn(&mut dyn Read) -> T,
    ) -> Result<(T, Output), Problem> {
        let mut busy = Wait::new("another bd to release the tracker", self.timeout);
        loop {
            let program = self.program(verb, lock).args(args.iter().map(AsRef::as_ref));
            let (read, output) = program.stream(read).map_err(|error| unavailable(verb, &error))?;
            self.has_answered.fetch_or(output.status.success(), Ordering::Relaxed);
            if !errors::is_busy(&output) || !busy.pause() {
                return Ok((read, output));
            }
        }
    }

    fn program<'a>(&self, verb: &str, lock: Option<&'a Lock>) -> Program<'a> {
        let mut program =
            Program::new("bd", format!("`bd {verb}`"), &self.folder, self.timeout).args([verb, "--json"]);
        if let Some(variables) = &self.environment {
            program = program.only_env(variables);
        }
        for (name, value) in ENVIRONMENT {
            program = program.env(name, value);
        }
        if lock.is_none() {
            // A read records no actor, yet `bd` would start git to learn one.
            program = program.env("BEADS_ACTOR", Some(PROGRAM));
        }
        // A server's client is over in a moment, so collecting its garbage is mostly waste. The first call
        // may start the server, which must not inherit this.
        if self.has_answered.load(Ordering::Relaxed) && self.variable("GOGC").is_none() && self.is_server() {
            program = program.env("GOGC", Some("400"));
        }
        program.holding(lock)
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        match &self.environment {
            Some(variables) => variables.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone()),
            None => std::env::var_os(name),
        }
    }
}
