//! Searching the files of a commit.

use super::{Commit, Error, Git};

impl Git<'_> {
    /// The files of `commit` that match `glob` and have `text` in them.
    pub fn files_with(self, commit: &Commit, text: &str, glob: &str) -> Result<Vec<String>, Error> {
        // On stdin, since it may be a secret.
        self.with_input(text).grep(&["-lF", "-f", "-"], Some(commit), &[glob.to_owned()], '\0')
    }

    /// Those of `paths` that have a line that opens or closes a conflict, in `commit` or else on disk.
    pub fn with_conflict_markers(
        self,
        commit: Option<&Commit>,
        paths: &[String],
    ) -> Result<Vec<String>, Error> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let paths = Vec::from_iter(paths.iter().map(|path| format!(":(literal){path}")));
        self.grep(&["-lIE", "^(<{7}|>{7})( |$)"], commit, &paths, '\0')
    }

    /// Each line of the text files of `commit` that match `pathspecs`, after its file's path.
    pub fn lines_in(self, commit: &Commit, pathspecs: &[String]) -> Result<Vec<(String, String)>, Error> {
        let found = self.grep(&["-IF", "-e", ""], Some(commit), pathspecs, '\n')?;
        let pairs = found.iter().filter_map(|it| it.split_once('\0'));
        Ok(pairs.map(|(path, line)| (path.to_owned(), line.trim_end().to_owned())).collect())
    }

    /// Each result starts with its path. `end` is what `options` make git end one with.
    fn grep(
        self,
        options: &[&str],
        commit: Option<&Commit>,
        pathspecs: &[String],
        end: char,
    ) -> Result<Vec<String>, Error> {
        let mut args = [&["grep", "-z", "--no-color", "--no-line-number", "--no-column"], options].concat();
        args.extend(commit.map(Commit::as_str));
        args.push("--");
        args.extend(pathspecs.iter().map(String::as_str));
        let prefix = commit.map(|commit| format!("{commit}:")).unwrap_or_default();
        let (_, found) = self.answer(&args)?;
        Ok(found.split_terminator(end).filter_map(|it| it.strip_prefix(&prefix)).map(str::to_owned).collect())
    }
}
