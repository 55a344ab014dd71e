//! The everyday programs that print, write, move or remove files.

use camino::Utf8PathBuf;

use super::Call;
use super::sed::Script;
use crate::guard::content::Content;
use crate::guard::disk;
use crate::guard::options::Options;
use crate::model::problem::Problem;

pub fn run(call: &mut Call<'_>) -> Result<Content, Problem> {
    let (args, unknown) = (call.args, Content::unknown(call.args));
    let read = |valued| Options::read(args, valued);
    match call.name {
        "cat" => return Ok(concatenated(call, &read("").operands)),
        "tee" | "sponge" => {
            let options = read("");
            for path in paths(call, &options.operands) {
                match options.has("a append") {
                    true => call.disk.append(&path, call.input.clone())?,
                    false => call.disk.write(&path, call.input.clone())?,
                }
            }
            return Ok(call.input.clone());
        }
        "sed" | "gsed" => return filter(call, &read("e f l expression file"), "e expression"),
        "perl" if read("e E I M").has("p") => return filter(call, &read("e E I M"), "e E"),
        "yq" if read("").has("i inplace") => {
            paths(call, &read("").operands)
                .iter()
                .try_for_each(|path| call.disk.write(path, unknown.clone()))?;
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
        _ => {}
    }
    Ok(unknown)
}

pub fn remove(call: &mut Call<'_>, words: &[&str]) -> Result<(), Problem> {
    paths(call, words).iter().try_for_each(|path| call.disk.remove(path))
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
        match moves {
            true => call.disk.rename(&from, &to)?,
            false if from == "/dev/null" => call.disk.remove(&to)?,
            false => call.disk.write(&to, call.disk.content(&from))?,
        }
    }
    Ok(())
}

/// `sed`, or `perl -p` used as one. `script_flags` give the script, which is otherwise the first operand.
fn filter(call: &mut Call<'_>, options: &Options<'_>, script_flags: &str) -> Result<Content, Problem> {
    // On macOS, `-i` takes a suffix that is usually empty.
    let mut operands = options.operands.iter().copied().filter(|operand| !operand.is_empty());
    let mut scripts: Vec<&str> = options.values(script_flags).collect();
    if scripts.is_empty() && !options.has("f file") {
        scripts.extend(operands.next());
    }
    let files: Vec<&str> = operands.collect();

    let script = Script {
        text: scripts.join("\n"),
        is_extended: call.name == "perl" || options.has("E r regexp-extended"),
        is_opaque: options.has("n quiet silent f file"),
    };
    let filtered = |content: Content| {
        let script = script.clone();
        content.edited(move |text| Some(script.apply(&text)))
    };
    if !options.has("i in-place") {
        return Ok(filtered(concatenated(call, &files)));
    }
    for path in paths(call, &files) {
        call.disk.write(&path, filtered(call.disk.content(&path)))?;
    }
    Ok(Content::Empty)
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
