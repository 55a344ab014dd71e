//! Reading one harness's files: the project's, and the user's own where they affect ours.

use camino::{Utf8Path, Utf8PathBuf};
use walkdir::{DirEntry, WalkDir};

use super::rules::{DefaultBase, HarnessFacts, SkillFacts, Target, hooks};
use crate::harness::{Harness, Origin, SKILLS, Settings};
use crate::model::brief;
use crate::model::brief::BUILD;
use crate::model::manifest::Project;
use crate::model::problem::{Code, Next, Problem, Who};
use crate::sys::files;
use crate::sys::files::real;
use crate::text::Place;
use crate::text::setting::{Setting, unquoted};
use crate::workspace::Repo;

/// `None` if the harness has no settings file.
pub fn read(repo: &Repo, harness: Harness) -> Option<HarnessFacts> {
    let foreign = foreign_skills(repo, harness);
    let skills = SKILLS.map(|skill| SkillFacts {
        skill,
        file: setup_target(repo, harness.skill_file(skill.name)),
        alias_file: setup_target(repo, harness.skill_file(&skill.alias())),
        rivals: foreign.iter().filter(|(name, _)| name == skill.name).map(|(_, path)| path.clone()).collect(),
    });
    let mut settings = harness.settings().map(|path| setup_target(repo, path));
    Some(HarnessFacts {
        harness,
        skills: skills.into(),
        settings: settings.next()?,
        other_settings: settings.collect(),
    })
}

/// Why the installed hooks may not run. Only warnings, since each depends on how and where a session is
/// started. `base` is the branch that worktrees start from.
pub fn hooks_may_be_off(repo: &Repo, facts: &HarnessFacts, base: &str) -> Vec<Problem> {
    let HarnessFacts { harness, settings, .. } = facts;
    let has_hooks = |text: &str| Settings::parse("", text).is_ok_and(|it| it.has_hooks(*harness));
    if !matches!(&settings.text, Ok(Some(text)) if has_hooks(text)) {
        return Vec::new();
    }
    let (title, file, mut warnings) = (harness.title, &settings.path, Vec::new());
    let mut warn = |message: String, fix: String| {
        warnings.push(Problem::new(Code::HooksMayBeOff, message, Next::advice(fix).by(Who::Person)));
    };

    if settings.outward_link.is_none() && !committed(repo, settings, base).is_some_and(|it| has_hooks(&it)) {
        warn(
            format!(
                "the hooks in {file} are not committed on {base}, so {title} runs none in a new worktree"
            ),
            format!("Commit the files that `setup` wrote, on {base}"),
        );
    }
    if !harness.loads_hooks_in_subfolders && !repo.cwd.join(file).exists() {
        warn(
            format!("{title} runs no hook if it is started in this folder, which has no {file}"),
            format!("Start {title} in {}", repo.root),
        );
    }
    let personal = |name: &str| Some(personal_folder(*harness)?.join(name));
    if let Some(steps) = harness.activation
        && which::which(harness.name).is_ok()
        && !harness.cli.has_approved_hooks(&repo.root.join(file), &|name| text_of(&personal(name)?))
    {
        warn(
            format!("{title} runs the hooks only once you trust them, and has no record that you do"),
            format!("In {title}, trust this folder, {steps}"),
        );
    }
    if let Some(path) = harness.settings_files.first().and_then(|name| personal(name))
        && text_of(&path).is_some_and(|text| Settings::parse("", &text).is_ok_and(|it| it.disables_hooks()))
    {
        warnings.push(hooks::disabled(Code::HooksMayBeOff, &path));
    }
    warnings
}

fn committed(repo: &Repo, target: &Target, branch: &str) -> Option<String> {
    let tip = repo.git().commit(branch).ok()??;
    let bytes = repo.git().file(&tip, target.real.strip_prefix(&repo.root).ok()?.as_str()).ok()?;
    String::from_utf8(bytes).ok()
}

/// The names and files of the skills and commands that `harness` finds, and that are not ours.
fn foreign_skills(repo: &Repo, harness: Harness) -> Vec<(String, Utf8PathBuf)> {
    let settings_folders = [Some(repo.root.join(harness.settings_folder)), personal_folder(harness)];
    let folders = [Some(repo.root.clone()), files::path_in("HOME")]
        .into_iter()
        .flatten()
        .map(|it| it.join(harness.skills_folder));
    let folders = folders
        .chain(settings_folders.iter().flatten().flat_map(|it| [it.join("skills"), it.join("commands")]));
    let mut entries: Vec<Utf8PathBuf> = folders
        .flat_map(|folder| folder.read_dir_utf8())
        .flatten()
        .flatten()
        .map(|it| it.into_path())
        .collect();
    entries.sort();
    entries.dedup();

    let mut found = Vec::new();
    for entry in entries {
        let (name, file) = match entry.extension() {
            Some("md") => (entry.file_stem(), entry.clone()),
            _ => (entry.file_name(), entry.join("SKILL.md")),
        };
        if let Some(text) = text_of(&file).filter(|text| Origin::of(text) == Origin::Foreign) {
            let shown = file.strip_prefix(&repo.root).unwrap_or(&file);
            found.extend(
                name.into_iter().chain(declared_name(&text)).map(|name| (name.to_owned(), shown.to_owned())),
            );
        }
    }
    found
}

/// The `name` in a skill's frontmatter, which need not be that of its folder.
fn declared_name(skill: &str) -> Option<&str> {
    let mut fields = skill.lines().skip(1).take_while(|line| line.trim_end() != "---").map(Setting::of);
    fields.find(|field| field.key == Some("name")).map(|field| unquoted(field.value))
}

fn personal_folder(harness: Harness) -> Option<Utf8PathBuf> {
    let moved = std::env::var(harness.home_variable).ok().filter(|folder| !folder.is_empty());
    moved.map(Utf8PathBuf::from).or_else(|| Some(files::path_in("HOME")?.join(harness.settings_folder)))
}

/// An unreadable file counts as absent. The harness reports it.
fn text_of(path: &Utf8Path) -> Option<String> {
    files::read(path, path.as_str(), brief::MAX_BYTES).ok().flatten()
}

/// `path` is from the root. It is read even if it links out, since a harness would read it too.
pub fn setup_target(repo: &Repo, path: impl Into<Utf8PathBuf>) -> Target {
    let path = path.into();
    let real = real(&repo.root.join(&path));
    let leading_out = path.ancestors().take_while(|part| repo.confine(part).is_err());
    let outward_link = leading_out.last().map(Utf8Path::to_owned);
    let is_in_the_way = |folder: &&Utf8Path| repo.root.join(folder).metadata().is_ok_and(|it| !it.is_dir());
    let text = match path.ancestors().skip(1).find(is_in_the_way) {
        Some(file) => Err(not_a_folder(file)),
        None => files::read(&real, path.as_str(), brief::MAX_BYTES).map_err(Problem::from),
    };
    Target { path, real, outward_link, text }
}

/// The remote's default branch if there is a local one of that name, or else the checked-out branch.
pub fn default_base(repo: &Repo, remote: &str) -> Result<Option<DefaultBase>, Problem> {
    let git = repo.git();
    let branch_at = |name: &str, prefix: &str| {
        // Git also fails on an invalid remote name. `deliver` reports that.
        let target = git.ask(&["symbolic-ref", "--quiet", name]).ok()??;
        target.strip_prefix(prefix).map(str::to_owned)
    };
    let tracking = format!("refs/remotes/{remote}/");
    if let Some(branch) = branch_at(&format!("{tracking}HEAD"), &tracking)
        && git.branch_tip(&branch)?.is_some()
    {
        return Ok(Some(DefaultBase { branch, remote: Some(remote.to_owned()) }));
    }
    // A branch with no commit yet is often renamed before its first.
    match branch_at("HEAD", "refs/heads/") {
        Some(branch) if !branch.starts_with("campaign/") && git.branch_tip(&branch)?.is_some() => {
            Ok(Some(DefaultBase { branch, remote: None }))
        }
        _ => Ok(None),
    }
}

fn not_a_folder(path: &Utf8Path) -> Problem {
    // Git checks a link out as a text file where `core.symlinks` is off.
    let fix = format!("Move {path} out of the way, or make it a link again if it holds a folder's path");
    Problem::new(
        Code::FileNotRegular,
        format!("expected a folder at {path}, found a file"),
        Next::advice(fix),
    )
    .at(Place::start_of(path))
}

/// Not searched for projects. A manifest may still list one inside them.
const NOT_THE_USERS: [&str; 3] = ["node_modules", "target", "vendor"];

/// The folders whose `build/` holds a brief, in order, as a manifest spells them.
pub fn projects_with_briefs(repo: &Repo) -> Vec<String> {
    let is_searched = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.file_type().is_dir()
            && !(name.starts_with('.') || name == BUILD || NOT_THE_USERS.contains(&&*name))
            && !entry.path().join(".git").exists()
    };
    let folders = WalkDir::new(&repo.root).sort_by_file_name().into_iter();
    let folders = folders.filter_entry(|entry| entry.depth() == 0 || is_searched(entry)).flatten();
    let names = folders.filter(|folder| folder.path().join(BUILD).is_dir()).filter_map(|folder| {
        let name = repo.relative(&folder)?;
        Some(if name.is_empty() { ".".to_owned() } else { glob::Pattern::escape(name) })
    });
    names.filter(|name| holds_a_brief(repo, name)).collect()
}

fn holds_a_brief(repo: &Repo, project: &str) -> bool {
    let paths = repo.briefs().paths(Project::new(project).as_slice());
    let mut briefs = paths
        .iter()
        .filter(|path| !path.is_in_grills())
        .filter_map(|path| repo.briefs().read_without_marker(path).ok()?);
    briefs.any(|brief| brief.is_meant_as_one())
}
