//! The everyday programs that print, write, move or remove files.

use camino::Utf8PathBuf;

use super::Call;
use crate::guard::content::Content;
use crate::guard::disk;
use crate::guard::lookup::Action;
use crate::guard::options::{Options, is_listed};
use crate::guard::rules::beads::{BeadChange, Selection};
use crate::guard::rules::files::{self, Guarded};
use crate::model::problem::Problem;

/// Any other program that is given a path in our own folder is taken to write there.
const READERS: &str = "ls tree find stat file du wc head tail less grep rg sed awk cut sort jq diff cmp \
    realpath readlink dirname basename sha256sum shasum";

pub fn run(call: &mut Call<'_>) -> Result<Content, Problem> {
    let (args, unknown) = (call.args, Content::unknown(&[&[call.name.to_owned()], call.args].concat()));
    let read = |valued| Options::read(args, valued);
    match call.name {
        "cat" => return Ok(concatenated(call, &read("").operands)),
        "tee" | "sponge" => {
            let options = read("");
            for path in paths(call, &options.operands) {
                if options.has("a append") {
                    call.disk.append(&path, call.input.clone())?;
                } else {
                    call.disk.write(&path, call.input.clone())?;
                }
            }
            return Ok(call.input.clone());
        }
        // The guard does not work out what these would write. The rules go by the words of the script.
        "sed" | "gsed" | "perl" | "ruby" | "yq" | "awk" | "gawk" if read("I M").has("i in-place inplace") => {
            for path in paths(call, &read("I M").operands).iter().filter(|path| !path.is_dir()) {
                call.disk.write(path, unknown.clone())?;
            }
        }
        "rm" | "unlink" | "shred" | "trash" => remove(call, &read("").operands)?,
        "truncate" => remove(call, &read("r s reference size").operands)?,
        "touch" => {
            let options = read("d r t date reference");
            paths(call, &options.operands)
                .iter()
                .try_for_each(|path| call.disk.append(path, Content::Empty))?;
        }
        "mv" => transfer(call, &read("t target-directory"), true)?,
        "cp" | "ln" | "install" => transfer(call, &read("g m o t mode target-directory"), false)?,
        "dd" => {
            let operand = |name| args.iter().find_map(|arg| arg.strip_prefix(name));
            if let Some(path) = operand("of=") {
                call.disk.write(&call.folder.join(path), call.content(operand("if=").unwrap_or("-")))?;
            }
        }
        name if is_listed(READERS, name) && !args.iter().any(|arg| arg == "-delete") => {}
        _ => {
            let words = args.iter().filter(|arg| !arg.contains(char::is_whitespace));
            let mut paths = words.map(|word| call.folder.join(word));
            if let Some(path) = paths.find(|path| Guarded::at(path) == Some(Guarded::State)) {
                return Err(files::state(&path));
            }
        }
    }
    Ok(unknown)
}

pub fn remove(call: &mut Call<'_>, words: &[&str]) -> Result<(), Problem> {
    for path in paths(call, words) {
        call.disk.remove(&path)?;
        if path.ends_with(".beads") && path.is_dir() {
            call.folder = path;
            call.look_up(Action::ChangeMany(Selection::All, BeadChange::Delete));
        }
    }
    Ok(())
}

/// `cp` or `mv`.
pub fn transfer(call: &mut Call<'_>, options: &Options<'_>, moves: bool) -> Result<(), Problem> {
    let (target, sources) = match (options.value("t target-directory"), options.operands.split_last()) {
        (Some(folder), _) => (folder, options.operands.as_slice()),
        (None, Some((target, sources))) => (*target, sources),
        (None, None) => return Ok(()),
    };
    let is_folder = target.ends_with('/') || call.folder.join(target).is_dir();
    let target = call.folder.join(target);
    for from in paths(call, sources) {
        let to = if is_folder { target.join(from.file_name().unwrap_or_default()) } else { target.clone() };
        if moves {
            call.disk.rename(&from, &to)?;
        } else if from == "/dev/null" {
            call.disk.remove(&to)?;
        } else {
            call.disk.write(&to, call.disk.content(&from))?;
        }
    }
    Ok(())
}

fn concatenated(call: &Call<'_>, files: &[&str]) -> Content {
    if files.is_empty() {
        call.input.clone()
    } else {
        Content::joined(files.iter().map(|file| call.content(file)))
    }
}

fn paths(call: &Call<'_>, words: &[&str]) -> Vec<Utf8PathBuf> {
    words.iter().flat_map(|word| disk::matches(&call.folder, word)).collect()
}
