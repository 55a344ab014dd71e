//! `bd`: the keys that a call would write, and the beads whose state it would change.

use serde_json::Value;

use super::Call;
use crate::guard::options::Options;
use crate::guard::rules::{self, Touch};
use crate::guard::{About, HOLE, content};
use crate::model::campaign::keys;
use crate::model::problem::Problem;

/// Leaving a flag out is safe: its value is then looked up as a bead, and is none.
const VALUED: &str = "C directory actor db database dolt-auto-commit format mem-profile \
    a assignee acceptance add-label append-notes await-id blocked-by body-file context d description defer \
    depends-on deps design design-file due e estimate external-ref file from-file graph id l labels m message \
    metadata notes of p priority parent prefix r reason remove-label repo response rig s status session \
    set-labels set-metadata skills spec-id t type title to unset-metadata until waits-for with";

const PARENT_CHILD: &str = "parent-child";

pub fn run(call: &mut Call<'_>) -> Result<(), Problem> {
    let options = Options::read(call.args, VALUED);
    if options.has("h help dry-run readonly") {
        return Ok(());
    }
    call.folder.extend(options.values("C directory"));
    match options.operands.as_slice() {
        ["update", ids @ ..] => update(call, &options, ids)?,
        ["create" | "new" | "q", ..] => create(call, &options)?,
        ["sql", query @ ..] => sql(call, &query.join(" "))?,
        ["import", file, ..] => rows(call, file)?,
        // Some releases then read their own export, and some their input.
        ["import"] => [".beads/issues.jsonl", "-"].into_iter().try_for_each(|file| rows(call, file))?,
        ["batch", files @ ..] => batch(call, files.first().copied().or(options.value("file")).unwrap_or("-")),

        ["close" | "done", ids @ ..] => touch_or_last(call, ids, &Touch::Close),
        ["duplicate" | "supersede", ids @ ..]
        | ["todo", "done", ids @ ..]
        | ["human", "respond" | "dismiss", ids @ ..] => {
            touch(call, ids, &Touch::Close);
        }
        ["defer", ids @ ..] => touch(call, ids, &Touch::Defer),
        ["reopen" | "undefer", ids @ ..] => touch(call, ids, &Touch::Reopen),
        // Without `--force` it only shows what it would delete.
        ["delete", ids @ ..] if options.has("f force") => {
            let listed =
                options.value("from-file").map(|file| call.content(file).certain()).unwrap_or_default();
            let ids: Vec<&str> = ids.iter().copied().chain(listed.lines()).collect();
            touch(call, &ids, &if options.has("cascade") { Touch::DeleteTree } else { Touch::Delete });
        }
        ["rename" | "move" | "refile", id, ..] | ["mol" | "protomolecule", "burn", id, ..] => {
            touch(call, &[id], &Touch::Delete)
        }

        ["dep", "add", child, rest @ ..] | ["link", child, rest @ ..]
            if options.value("t type") == Some(PARENT_CHILD) =>
        {
            let parent = rest.first().copied().or(options.value("depends-on blocked-by")).unwrap_or_default();
            reparent(call, &[child], parent);
        }
        ["dep", "remove" | "rm", child, parent] => {
            touch(call, &[child], &Touch::Detach((*parent).to_owned()))
        }
        ["set-state", id, ..] | ["mol" | "protomolecule", "bond", id, ..] => {
            touch(call, &[id], &Touch::Adopt)
        }
        [verb, ..] if verb.contains(HOLE) && !call.name.contains(HOLE) => {
            call.open_questions.is_unclear = true
        }
        _ => {}
    }
    Ok(())
}

fn update(call: &mut Call<'_>, options: &Options<'_>, ids: &[&str]) -> Result<(), Problem> {
    metadata(call, options)?;
    // An unknown word could be a flag, and is likelier to be one where an id is already there.
    call.open_questions.is_unclear |= ids.len() > 1 && ids.iter().any(|id| id.contains(HOLE));

    let by_status = options.value("s status").and_then(Touch::of_status);
    let by_flag = [
        (options.has("claim"), Touch::Claim),
        (options.value("defer").is_some_and(|date| !date.is_empty()), Touch::Defer),
        (options.has("ephemeral"), Touch::Delete),
        (options.has("metadata"), Touch::Overwrite),
    ];
    for how in by_flag.into_iter().filter_map(|(is_given, how)| is_given.then_some(how)).chain(by_status) {
        touch_or_last(call, ids, &how);
    }
    if let Some(parent) = options.value("parent") {
        reparent(call, ids, parent);
    }
    Ok(())
}

fn create(call: &mut Call<'_>, options: &Options<'_>) -> Result<(), Problem> {
    metadata(call, options)?;
    options.values("graph").try_for_each(|file| rows(call, file))?;

    let edges = options.values("deps").flat_map(|list| list.split(','));
    let linked = edges.filter_map(|edge| edge.trim().strip_prefix(PARENT_CHILD)?.strip_prefix(':'));
    // An id that is taken is overwritten, and one such as `app-7.1.1` makes a child with no edge.
    let implied = options.value("id").and_then(|id| Some(id.rsplit_once('.')?.0));
    touch(call, &options.values("parent").chain(linked).chain(implied).collect::<Vec<_>>(), &Touch::Adopt);
    touch(call, options.value("id").as_slice(), &Touch::Delete);
    Ok(())
}

fn metadata(call: &mut Call<'_>, options: &Options<'_>) -> Result<(), Problem> {
    for setting in options.values("set-metadata unset-metadata") {
        let key = setting.split('=').next().unwrap_or_default().trim();
        call.open_questions.is_unclear |= key.contains(HOLE);
        if keys::is_reserved(key) {
            return Err(rules::reserved_key(key));
        }
    }
    for given in options.values("metadata") {
        let json =
            given.strip_prefix('@').map_or_else(|| given.to_owned(), |file| call.content(file).resolve());
        documents(call, &json, reserved_in)?;
    }
    Ok(())
}

/// A file of whole beads. Their titles and notes may say anything.
fn rows(call: &mut Call<'_>, file: &str) -> Result<(), Problem> {
    fn search(value: &Value) -> Option<String> {
        match value {
            Value::Object(fields) => {
                fields.get("metadata").and_then(reserved_in).or_else(|| fields.values().find_map(search))
            }
            Value::Array(items) => items.iter().find_map(search),
            _ => None,
        }
    }
    let json = call.content(file).resolve();
    documents(call, &json, search)
}

fn documents(call: &mut Call<'_>, json: &str, search: fn(&Value) -> Option<String>) -> Result<(), Problem> {
    let mut values = serde_json::Deserializer::from_str(json).into_iter::<Value>();
    let found = values.find_map(|value| match value {
        Ok(value) => search(&value),
        Err(_) => {
            call.open_questions.is_unclear = true;
            rules::mentioned_key(json).map(str::to_owned)
        }
    });
    found.map_or(Ok(()), |key| Err(rules::reserved_key(&key)))
}

fn reserved_in(metadata: &Value) -> Option<String> {
    metadata.as_object()?.keys().find(|key| keys::is_reserved(key)).cloned()
}

fn sql(call: &mut Call<'_>, query: &str) -> Result<(), Problem> {
    call.open_questions.is_unclear |= query.starts_with(HOLE);
    // Between single quotes is text; the rest is the statement.
    let pieces = || query.split('\'');
    let statement = pieces().step_by(2).collect::<Vec<_>>().join(" ").to_lowercase();
    let has = |wanted: &[&str]| {
        statement.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| wanted.contains(&word))
    };
    if !has(&["update", "insert", "delete", "into"]) {
        return Ok(());
    }
    if let Some(key) = rules::mentioned_key(query).filter(|_| has(&["metadata", "values"])) {
        return Err(rules::reserved_key(key));
    }
    if has(&["status", "metadata", "dependencies", "delete"]) {
        let quoted = query.split(['\'', '"']).skip(1).step_by(2);
        touch(call, &quoted.filter(|text| text.contains('-')).collect::<Vec<_>>(), &Touch::Rewrite);
    }
    Ok(())
}

/// Each line is a command, with `update` taking `field=value`.
fn batch(call: &mut Call<'_>, file: &str) {
    for line in call.content(file).certain().lines() {
        match line.split_whitespace().collect::<Vec<_>>().as_slice() {
            ["close", id, ..] => touch(call, &[id], &Touch::Close),
            ["update", id, fields @ ..] => {
                let statuses =
                    fields.iter().filter_map(|field| Touch::of_status(field.strip_prefix("status=")?));
                statuses.for_each(|how| touch(call, &[id], &how));
            }
            ["dep", "add", child, parent, PARENT_CHILD] => reparent(call, &[child], parent),
            _ => {}
        }
    }
}

fn reparent(call: &mut Call<'_>, children: &[&str], parent: &str) {
    touch_or_last(call, children, &Touch::Reparent(parent.to_owned()));
    touch(call, &[parent], &Touch::Adopt);
}

fn touch(call: &mut Call<'_>, ids: &[&str], how: &Touch) {
    ids.iter().for_each(|id| call.ask(id, About::Touch(how.clone())));
}

/// With no id, `bd` takes the bead that it last showed or changed.
fn touch_or_last(call: &mut Call<'_>, ids: &[&str], how: &Touch) {
    let last =
        || call.folder.ancestors().find_map(|folder| content::read(&folder.join(".beads/last-touched")));
    match ids.is_empty().then(last).flatten() {
        Some(last) => touch(call, &[&last], how),
        None => touch(call, ids, how),
    }
}
