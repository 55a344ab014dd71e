//! `bd`: the keys that a call would write, and the beads whose state it would change.

use camino::Utf8Path;
use serde_json::Value;

use super::beads::{BeadChange, change_all, change_each, change_these, is_under};
use super::call::{Call, read_file};
use super::options::{Options, is_listed};
use super::{UNKNOWN, mentions, shown};
use crate::PROGRAM;
use crate::model::campaign::{BeadStatus, EPIC, keys};
use crate::model::problem::{Code, Problem};
use crate::rules::moves;

/// The flags that take a value. A missing one is safe: its value is looked up as an id, and not found.
const VALUED: &str = "C directory actor db database dolt-auto-commit format mem-profile \
    a assignee acceptance add-label append-notes await-id blocked-by body-file context d description defer \
    depends-on deps design design-file due e estimate external-ref file from-file graph id l labels m message \
    metadata notes of p priority parent prefix r reason remove-label repo response rig s status session \
    set-labels set-metadata skills spec-id t type title to unset-metadata until waits-for with";

const PARENT_CHILD: &str = "parent-child";

pub fn check(call: &mut Call<'_>) -> Result<(), Problem> {
    let options = Options::read(call.args, VALUED);
    if options.has("h help dry-run readonly") {
        return Ok(());
    }
    call.folder.extend(options.values("C directory"));
    match options.operands.as_slice() {
        ["update", ids @ ..] => update(call, &options, ids)?,
        ["create" | "new" | "q", ..] => create(call, &options)?,
        ["sql", query @ ..] => sql(call, &query.join(" "))?,
        ["import", file, ..] => check_rows(call, file)?,
        // Some releases then read their own export, and some their input.
        ["import"] => [".beads/issues.jsonl", "-"].into_iter().try_for_each(|file| check_rows(call, file))?,
        ["batch", files @ ..] => batch(call, files.first().copied().or(options.value("file")).unwrap_or("-")),

        ["close" | "done", ids @ ..] => change_these_or_last(call, ids, &BeadChange::Close),
        ["duplicate" | "supersede", ids @ ..]
        | ["todo", "done", ids @ ..]
        | ["human", "respond" | "dismiss", ids @ ..] => {
            change_these(call, ids, &BeadChange::Close);
        }
        ["defer", ids @ ..] => change_these(call, ids, &BeadChange::Defer),
        ["reopen" | "undefer" | "unclaim", ids @ ..] => change_these(call, ids, &BeadChange::Reopen),
        // Without `--force` it only shows what it would delete.
        ["delete", ids @ ..] if options.has("f force") => {
            let listed =
                options.value("from-file").map(|file| call.content(file).known_start()).unwrap_or_default();
            let ids: Vec<&str> = ids.iter().copied().chain(listed.lines()).collect();
            let how = if options.has("cascade") { BeadChange::DeleteTree } else { BeadChange::Delete };
            change_these(call, &ids, &how);
        }
        ["rename" | "move" | "refile", id, ..] | ["mol" | "protomolecule", "burn", id, ..] => {
            change_these(call, &[id], &BeadChange::Delete)
        }

        ["dep", "add", child, rest @ ..] | ["link", child, rest @ ..]
            if options.value("t type") == Some(PARENT_CHILD) =>
        {
            let parent = rest.first().copied().or(options.value("depends-on blocked-by")).unwrap_or_default();
            reparent(call, &[child], parent);
        }
        ["dep", "remove" | "rm", child, parent] => {
            change_these(call, &[child], &BeadChange::RemoveEdge((*parent).to_owned()))
        }
        ["set-state", id, ..] | ["mol" | "protomolecule", "bond" | "fart" | "squash", id, ..] => {
            change_these(call, &[id], &BeadChange::AddChild)
        }
        [verb, ..] if verb.contains(UNKNOWN) => call.reading.is_unclear = true,
        words => bulk_change(call, words, &options),
    }
    Ok(())
}

/// The commands that choose their own beads.
fn bulk_change(call: &mut Call<'_>, words: &[&str], options: &Options<'_>) {
    use BeadChange::{Claim, Close, Delete, Other};
    // Older releases have `cleanup` and `reset` at the top.
    match words.strip_prefix(&["admin"]).unwrap_or(words) {
        ["gc" | "prune" | "purge" | "cleanup", ..] if !options.has("skip-decay ephemeral") => {
            change_each(call, Delete, |bead| bead.is_closed());
        }
        ["reset", ..] if options.has("f force") => change_all(call, Delete),
        ["init", ..] if options.has("force reinit-local from-jsonl") => change_all(call, Delete),
        ["rename-prefix" | "migrate-personal", ..]
        | ["migrate", "issues", ..]
        | ["backup", "restore", ..] => change_all(call, Other),
        ["doctor", ..] if options.has("fix fix-child-parent clean") => change_all(call, Other),
        ["orphans", ..] if options.has("f fix") => change_each(call, Close, |bead| bead.status.is_active()),
        ["duplicates", ..] if options.has("auto-merge") => {
            change_each(call, Close, |bead| bead.status.is_active())
        }
        ["epic", "close-eligible", ..] => change_each(call, Close, |bead| {
            !bead.children.is_empty() && bead.children.iter().all(|child| child.closed)
        }),
        ["ready", ..] if options.has("claim") && options.value("t type").is_none_or(|kind| kind == EPIC) => {
            let parent = options.value("parent").map(str::to_owned);
            change_each(call, Claim, move |bead| {
                bead.status == BeadStatus::Open && parent.iter().all(|parent| is_under(bead, parent))
            });
        }
        _ => {}
    }
}

fn update(call: &mut Call<'_>, options: &Options<'_>, ids: &[&str]) -> Result<(), Problem> {
    check_metadata(call, options)?;
    // Beside a known id, a word that is only known at run time may well be a flag.
    call.reading.is_unclear |= ids.len() > 1 && ids.iter().any(|id| id.contains(UNKNOWN));

    let by_status = options.value("s status").and_then(BeadChange::to_status);
    let by_flag = [
        (options.has("claim"), BeadChange::Claim),
        (options.value("defer").is_some_and(|date| !date.is_empty()), BeadChange::Defer),
        (options.value("defer") == Some(""), BeadChange::Reopen),
        (options.has("ephemeral"), BeadChange::Delete),
        (options.has("metadata"), BeadChange::ReplaceMetadata),
    ];
    for how in by_flag.into_iter().filter_map(|(is_given, how)| is_given.then_some(how)).chain(by_status) {
        change_these_or_last(call, ids, &how);
    }
    if let Some(parent) = options.value("parent") {
        reparent(call, ids, parent);
    }
    Ok(())
}

fn create(call: &mut Call<'_>, options: &Options<'_>) -> Result<(), Problem> {
    check_metadata(call, options)?;
    options.values("graph").try_for_each(|file| check_rows(call, file))?;

    let edges = options.values("deps").flat_map(|list| list.split(','));
    let linked = edges.filter_map(|edge| edge.trim().strip_prefix(PARENT_CHILD)?.strip_prefix(':'));
    // An id that is taken is overwritten, and one such as `app-7.1.1` makes a child with no edge.
    let implied = options.value("id").and_then(|id| Some(id.rsplit_once('.')?.0));
    let parents: Vec<&str> = options.values("parent").chain(linked).chain(implied).collect();
    change_these(call, &parents, &BeadChange::AddChild);
    change_these(call, options.value("id").as_slice(), &BeadChange::Delete);
    Ok(())
}

fn check_metadata(call: &mut Call<'_>, options: &Options<'_>) -> Result<(), Problem> {
    for setting in options.values("set-metadata unset-metadata") {
        let key = setting.split('=').next().unwrap_or_default().trim();
        call.reading.is_unclear |= key.contains(UNKNOWN);
        if keys::is_reserved(key) {
            return Err(reserved_key(key));
        }
    }
    for given in options.values("metadata") {
        let json = given.strip_prefix('@').map_or_else(|| given.to_owned(), |file| call.content(file).read());
        check_json(call, &json, reserved_in)?;
    }
    Ok(())
}

/// Checks a file of whole beads. Only their metadata is searched, since other fields may say anything.
fn check_rows(call: &mut Call<'_>, file: &str) -> Result<(), Problem> {
    fn search(value: &Value) -> Option<String> {
        match value {
            Value::Object(fields) => {
                fields.get("metadata").and_then(reserved_in).or_else(|| fields.values().find_map(search))
            }
            Value::Array(items) => items.iter().find_map(search),
            _ => None,
        }
    }
    let json = call.content(file).read();
    check_json(call, &json, search)?;

    // A row replaces the bead that has its id.
    let rows = serde_json::Deserializer::from_str(&json).into_iter::<Value>().map_while(Result::ok);
    let ids: Vec<String> = rows.filter_map(|row| Some(row.get("id")?.as_str()?.to_owned())).collect();
    if !ids.is_empty() {
        change_each(call, BeadChange::Other, move |bead| ids.iter().any(|id| id == bead.id.as_str()));
    }
    Ok(())
}

fn check_json(call: &mut Call<'_>, json: &str, search: fn(&Value) -> Option<String>) -> Result<(), Problem> {
    let mut values = serde_json::Deserializer::from_str(json).into_iter::<Value>();
    let found = values.find_map(|value| match value {
        Ok(value) => search(&value),
        Err(_) => {
            call.reading.is_unclear = true;
            mentions::key_in(json).map(str::to_owned)
        }
    });
    found.map_or(Ok(()), |key| Err(reserved_key(&key)))
}

fn reserved_in(metadata: &Value) -> Option<String> {
    metadata.as_object()?.keys().find(|key| keys::is_reserved(key)).cloned()
}

/// The guard reads no SQL: a statement that is not a query may change any bead.
fn sql(call: &mut Call<'_>, text: &str) -> Result<(), Problem> {
    call.reading.is_unclear |= text.starts_with(UNKNOWN);
    let mut verbs = text.split(';').filter_map(|statement| statement.split_whitespace().next());
    if verbs.all(|verb| is_listed("select with show describe desc explain", &verb.to_lowercase())) {
        return Ok(());
    }
    change_all(call, BeadChange::Other);
    mentions::key_in(text).map_or(Ok(()), |key| Err(reserved_key(key)))
}

fn reserved_key(key: &str) -> Problem {
    let writers = if keys::is_pipeline(key) { "`init` and `advance`" } else { "`handoff`" };
    let message = format!(
        "only {PROGRAM} writes {}, through {writers}; `status` gives each campaign's next command",
        shown(key)
    );
    Problem::new(Code::KeyReserved, message, moves::status())
}

/// Each line is a command, with `update` taking `field=value`.
fn batch(call: &mut Call<'_>, file: &str) {
    for line in call.content(file).known_start().lines() {
        match line.split_whitespace().collect::<Vec<_>>().as_slice() {
            ["close", id, ..] => change_these(call, &[id], &BeadChange::Close),
            ["update", id, fields @ ..] => {
                let statuses =
                    fields.iter().filter_map(|field| BeadChange::to_status(field.strip_prefix("status=")?));
                statuses.for_each(|how| change_these(call, &[id], &how));
            }
            ["dep", "add", child, parent, PARENT_CHILD] => reparent(call, &[child], parent),
            ["dep", "remove" | "rm", child, other] => {
                change_these(call, &[child], &BeadChange::RemoveEdge((*other).to_owned()))
            }
            _ => {}
        }
    }
}

fn reparent(call: &mut Call<'_>, children: &[&str], parent: &str) {
    change_these_or_last(call, children, &BeadChange::Reparent(parent.to_owned()));
    change_these(call, &[parent], &BeadChange::AddChild);
}

/// With no id, `bd` takes the bead that it last showed or changed.
fn change_these_or_last(call: &mut Call<'_>, ids: &[&str], how: &BeadChange) {
    let last_touched = |folder: &Utf8Path| read_file(&folder.join(".beads/last-touched"));
    if !ids.is_empty() {
        change_these(call, ids, how);
    } else if let Some(last) = call.folder.ancestors().find_map(last_touched) {
        change_these(call, &[&last], how);
    }
}
