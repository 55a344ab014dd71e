//! `git`: changes to our policy, files that it removes or moves, and work that it ships.

use super::{Call, files, shipping, stash};
use crate::guard::options::Options;
use crate::guard::rules;
use crate::model::problem::Problem;

const GLOBAL_VALUED: &str = "C c git-dir work-tree namespace config-env";
const CONFIG_VALUED: &str = "f file blob t type default comment value url";
const READING: &str = "get get-all get-regexp get-urlmatch get-color get-colorbool l list";
const REMOVING: &str = "unset unset-all remove-section";

pub fn run(call: &mut Call<'_>) -> Result<(), Problem> {
    let (global, rest) = Options::leading(call.args, GLOBAL_VALUED);
    let [verb, args @ ..] = rest else { return Ok(()) };
    call.folder.extend(global.values("C work-tree"));
    match verb.as_str() {
        "config" => config(call, &Options::read(args, CONFIG_VALUED)),
        "stash" => stash::run(call, args),
        "rm" | "mv" => match Options::read(args, "") {
            options if options.has("n dry-run cached") => Ok(()),
            options if verb == "rm" => files::remove(call, &options.operands),
            options => files::transfer(call, &options, true),
        },
        verb => {
            shipping::git(call, verb, args);
            Ok(())
        }
    }
}

fn config(call: &mut Call<'_>, options: &Options<'_>) -> Result<(), Problem> {
    let (names, value) = match options.operands.as_slice() {
        _ if options.has(READING) => return Ok(()),
        ["get" | "list", ..] => return Ok(()),
        ["rename-section", names @ ..] => (names, None),
        names if options.has("rename-section") => (names, None),
        ["unset" | "remove-section", name, ..] => (std::slice::from_ref(name), None),
        [name, ..] if options.has(REMOVING) => (std::slice::from_ref(name), None),
        ["set", name, value, ..] | [name, value, ..] => (std::slice::from_ref(name), Some(*value)),
        _ => return Ok(()),
    };
    let is_include = names.iter().any(|name| name.to_lowercase().starts_with("include"));
    let included = match value {
        Some(file) if is_include => call.content(file).resolve(),
        _ => String::new(),
    };
    if names.iter().any(|name| rules::is_policy(name)) || rules::files::git_config("", &included).is_some() {
        return Err(rules::policy(call.line()));
    }
    Ok(())
}
