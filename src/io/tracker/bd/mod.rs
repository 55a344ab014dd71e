//! The `bd` command line, spoken so that every release from 0.59 on understands it alike.

use std::ffi::OsString;
use std::io::Read;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::errors::{self, failure, garbled, unavailable};
use super::{Beads, Tracker, output};
use crate::io::lock::Lock;
use crate::io::process::{self, Output, Program};
use crate::io::waiting::Wait;
use crate::model::brief::BriefPath;
use crate::model::campaign::{Bead, BeadId, BeadStatus, Change, EPIC, NewCampaign, keys};
use crate::model::problem::{Code, Problem};
use crate::text::json;

const ENVIRONMENT: [(&str, Option<&str>); 5] = [
    // A project's routing can make `list` miss a bead that is there.
    ("BD_ROUTING_MODE", Some("explicit")),
    ("BD_ROUTING_DEFAULT", Some(".")),
    ("BD_DIRECTORY_LABELS", Some("{}")),
    ("BD_JSON_ENVELOPE", None),
    ("BEADS_MAX_ROWS", None),
];

/// By default `list` hides closed beads, several types, and all after the fiftieth.
const UNHIDE: [&str; 4] = ["--all", "--include-gates", "--include-infra", "--include-templates"];

/// `bd` looks up each parent's children alone. Past this many, listing everything is quicker.
const MAX_PARENTS_PER_LOOKUP: usize = 200;

pub struct Bd {
    root: Utf8PathBuf,
    timeout: Duration,
    /// `None` is our own.
    environment: Option<Vec<(OsString, OsString)>>,
}

impl Bd {
    pub fn new(root: &Utf8Path, timeout: Duration) -> Self {
        Self { root: root.to_owned(), timeout, environment: None }
    }

    /// Finds and runs `bd` in this environment, in place of our own.
    #[must_use]
    pub fn in_environment(self, environment: Vec<(OsString, OsString)>) -> Self {
        Self { environment: Some(environment), ..self }
    }

    /// Whether two calls may overlap. An embedded store makes the second fail or wait for seconds.
    fn is_server(&self) -> bool {
        let variables = self.environment.clone().unwrap_or_else(|| std::env::vars_os().collect());
        let moved = variables.iter().find(|(name, _)| name == "BEADS_DIR");
        let folder = moved.and_then(|(_, folder)| folder.to_str()).unwrap_or(".beads");
        let settings = std::fs::read(self.root.join(folder).join("metadata.json")).unwrap_or_default();
        serde_json::from_slice::<Value>(&settings).is_ok_and(|settings| settings["dolt_mode"] == "server")
    }

    fn list<T>(
        &self,
        filters: &[&str],
        parser: fn(&mut dyn Read) -> serde_json::Result<T>,
    ) -> Result<T, Problem> {
        match self.stream("list", &[&["--flat", "--limit=0"], filters].concat(), None, parser)? {
            (listed, output) if output.status.success() => listed.map_err(|error| garbled(&output, &error)),
            (_, output) => Err(failure("list", &output)),
        }
    }

    fn list_beads(&self, filters: &[&str]) -> Beads {
        Ok(self.list(filters, |stdout| output::beads(stdout))?.into_iter().map(|(bead, _)| bead).collect())
    }

    fn list_all(&self, filter: &str) -> Beads {
        self.list_beads(&[&UNHIDE[..], &[filter]].concat())
    }

    fn read_children(&self, parents: Vec<&mut Bead>) -> Result<(), Problem> {
        if parents.is_empty() {
            return Ok(());
        }
        let ids = parents.iter().map(|parent| format!("--id={}", parent.id));
        let shown = self.succeed("show", &ids.chain(["--children".to_owned()]).collect::<Vec<_>>(), None)?;
        if errors::admits_error(&shown) {
            return Err(failure("show", &shown));
        }
        let mut children = parse(&shown, output::children)?;
        for parent in parents {
            parent.children = children.remove(parent.id.as_str()).ok_or_else(|| failure("show", &shown))?;
        }
        Ok(())
    }

    /// One `bd update`. From 1.3 it refuses to close a bead with open children or blockers, and
    /// `--force` overrides both. Children are for our rules to judge, but a blocker stands.
    fn write(&self, lock: &Lock, ids: &[&BeadId], flags: &[String]) -> Result<Output, Problem> {
        let mut args = [flags, &["--".to_owned()]].concat();
        args.extend(ids.iter().map(ToString::to_string));
        let output = self.call("update", &args, Some(lock))?;
        if !errors::refuses_to_close(&output) {
            return if output.status.success() { Ok(output) } else { Err(failure("update", &output)) };
        }
        for bead in self.show(ids)?.iter().filter(|bead| !bead.is_closed()) {
            if let Some(blocker) = bead.open_blockers().find(|blocker| !ids.contains(blocker)) {
                return Err(errors::blocked(&bead.id, blocker));
            }
        }
        args.insert(0, "--force".to_owned());
        self.succeed("update", &args, Some(lock))
    }

    fn succeed(&self, verb: &str, args: &[impl AsRef<str>], lock: Option<&Lock>) -> Result<Output, Problem> {
        let output = self.call(verb, args, lock)?;
        if output.status.success() { Ok(output) } else { Err(failure(verb, &output)) }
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
            let program = self.program(verb).args(args.iter().map(AsRef::as_ref)).holding(lock);
            let (read, output) = program.stream(read).map_err(|error| unavailable(verb, &error))?;
            if !errors::is_busy(&output) || !busy.pause() {
                return Ok((read, output));
            }
        }
    }

    fn program<'a>(&self, verb: &str) -> Program<'a> {
        let program =
            Program::new("bd", format!("`bd {verb}`"), &self.root, self.timeout).args([verb, "--json"]);
        let program = self.environment.iter().fold(program, |program, only| program.only_env(only));
        ENVIRONMENT.into_iter().fold(program, |program, (name, value)| program.env(name, value))
    }
}

impl Tracker for Bd {
    fn show(&self, ids: &[&BeadId]) -> Beads {
        let shown =
            self.call("show", &ids.iter().map(|id| format!("--id={id}")).collect::<Vec<_>>(), None)?;
        let mut beads =
            if shown.status.success() { parse(&shown, |stdout| output::beads(stdout))? } else { Vec::new() };
        if beads.len() < ids.len() && !errors::blames_absence(&shown) {
            return Err(failure("show", &shown));
        }
        self.read_children(beads.iter_mut().filter(|(_, hidden)| *hidden).map(|(bead, _)| bead).collect())?;
        Ok(beads.into_iter().map(|(bead, _)| bead).collect())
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
        self.list(&UNHIDE, |stdout| output::campaigns(stdout))
    }

    fn linked_campaigns(&self) -> Beads {
        let mut beads = self.list_all(&format!("--has-metadata-key={}", keys::POINTER))?;
        let live: Vec<&mut Bead> = beads.iter_mut().filter(|bead| !bead.is_closed()).collect();
        if live.len() <= MAX_PARENTS_PER_LOOKUP {
            self.read_children(live)?;
        } else {
            drop(beads);
            beads = self.every_campaign()?;
            beads.retain(|bead| bead.pointer().is_some());
        }
        Ok(beads)
    }

    fn unclosed(&self) -> Beads {
        self.list_beads(&[])
    }

    fn create(&self, lock: &Lock, campaign: &NewCampaign) -> Result<BeadId, Problem> {
        let args = [
            format!("--title={}", campaign.title),
            format!("--description={}", campaign.description),
            format!("--type={EPIC}"),
            format!("--parent={}", campaign.parent),
            "--no-inherit-labels".to_owned(),
            format!("--metadata={}", json(campaign.metadata.entries())),
        ];
        parse(&self.succeed("create", &args, Some(lock))?, output::created)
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
        if change.metadata.values().flatten().any(|value| would_be_coerced(value)) {
            // Only `--metadata` takes real strings. After 0.59 it removes no key, and it stands alone.
            // The removals go first, so that nothing which lets a campaign onward lands without them.
            if !removals.is_empty() {
                self.write(lock, &[&bead.id], &removals)?;
            }
            // In 0.59 it replaces all the keys, so pass them all.
            let mut whole = bead.metadata.clone();
            whole.apply(change);
            args.push(format!("--metadata={}", json(whole.entries())));
        } else {
            let values = change.metadata.iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
            args.extend(values.map(|(key, value)| format!("--set-metadata={key}={value}")).chain(removals));
        }
        self.write(lock, &[&bead.id], &args).map(drop)
    }

    fn add_blocker(&self, lock: &Lock, id: &BeadId, blocker: &BeadId) -> Result<(), Problem> {
        self.succeed("dep", &["add", "--type=blocks", "--", id.as_str(), blocker.as_str()], Some(lock))
            .map(drop)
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

/// `--set-metadata` stores `123`, `1e3`, `true` and `null` as JSON literals.
fn would_be_coerced(value: &str) -> bool {
    !value.trim_start().starts_with(['{', '[', '"'])
        && serde_json::from_str::<serde::de::IgnoredAny>(value).is_ok()
}

fn parse<T>(output: &Output, parser: fn(&[u8]) -> serde_json::Result<T>) -> Result<T, Problem> {
    parser(&output.stdout).map_err(|error| garbled(output, &error))
}
