//! Policy: what only the user may decide. It lives in git config, which a clone does not carry.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::VariantNames;

use super::problem::{Code, Next, Problem, Who};
use super::walk::Walk;
use crate::git;
use crate::text::{closest, redact_urls};

pub const SECTION: &str = "pipeline-transition";

/// Every key. One that ends in a dot takes any name after it.
pub const KEYS: &str = "agent agent-secrets agent. arguments.claude arguments.codex attempt-timeout attention backoff base budget command. \
    commit-hooks delivery draft epic hook. hook-timeout idle-timeout jobs max-attempts max-cost model model. prepare \
    prompt. protected remote sandbox sandbox.env sandbox.network sandbox.read sandbox.write scripted-person share signoff \
    verifier. verifier-timeout";

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Mode {
    None,
    Local,
    Push,
    Branch,
    GithubPr,
    GitlabMr,
}

impl Mode {
    pub fn publishes(self) -> bool {
        !matches!(self, Self::None | Self::Local)
    }

    pub fn merges(self) -> bool {
        matches!(self, Self::Local | Self::Push)
    }

    pub fn forge(self) -> Option<Forge> {
        match self {
            Self::GithubPr => Some(Forge::Github),
            Self::GitlabMr => Some(Forge::Gitlab),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forge {
    Github,
    Gitlab,
}

/// The two kinds of command that a manifest may name and only policy may define.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum CommandKind {
    Verifier,
    Hook,
}

impl CommandKind {
    pub fn key(self, name: &str) -> String {
        format!("{SECTION}.{self}.{name}")
    }
}

/// What verifiers, `prepare` and `command` agents may reach beyond the defaults.
#[derive(Clone, Debug)]
pub struct SandboxPolicy {
    pub is_on: bool,
    pub has_network: bool,
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub env: Vec<String>,
}

/// Git config's values by key. Each key's values are in git's order: the last one wins.
#[derive(Clone, Debug, Default)]
pub struct Policy(HashMap<String, Vec<String>>);

impl FromIterator<(String, String)> for Policy {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(settings: I) -> Self {
        let mut policy = Self::default();
        for (key, value) in settings {
            policy.0.entry(key).or_default().push(value);
        }
        policy
    }
}

impl Policy {
    /// `settings` are in git's order. A narrower scope's values replace those of the wider ones.
    pub fn new(mut settings: Vec<git::Setting>) -> Self {
        // The `command` scope comes from the caller's environment, and the caller sets no policy.
        settings.retain(|it| it.scope != "command" || !it.key.starts_with(SECTION));
        let narrowest: HashMap<&str, &str> = settings.iter().map(|it| (&*it.key, &*it.scope)).collect();
        let kept = settings.iter().filter(|it| narrowest[&*it.key] == it.scope);
        kept.map(|it| (it.key.clone(), it.value.clone())).collect()
    }

    /// The policy as it would be with `key` set.
    #[must_use]
    pub fn with(mut self, key: String, value: &str) -> Self {
        self.0.insert(key, vec![value.to_owned()]);
        self
    }

    /// The git user, for the audit trail.
    pub fn actor(&self) -> &str {
        self.value("user.name").or_else(|| self.value("user.email")).unwrap_or("unknown")
    }

    /// The git user, for telling one person's campaigns from another's. Names collide more often than addresses.
    pub fn identity(&self) -> &str {
        self.value("user.email").unwrap_or(self.actor())
    }

    pub fn command(&self, kind: CommandKind, name: &str) -> Result<&str, Problem> {
        self.value(&kind.key(name)).ok_or_else(|| {
            let code = match kind {
                CommandKind::Verifier => Code::VerifierUnregistered,
                CommandKind::Hook => Code::HookUnregistered,
            };
            let fix = format!("Register its shell command: git config {} 'COMMAND'", kind.key(name));
            Problem::new(
                code,
                format!("the walk names the {kind} `{name}`, but no command is registered for it"),
                Next::advice(fix).by(Who::Person),
            )
        })
    }

    /// The commands of the walk's verifiers, as far as they are registered.
    pub fn verifiers(&self, walk: &Walk) -> Vec<&str> {
        walk.verifiers()
            .into_iter()
            .filter_map(|name| self.command(CommandKind::Verifier, name).ok())
            .collect()
    }

    /// What would stop a campaign later: each of `commands` that has no command, and each value that makes no sense.
    pub fn gaps<'a>(&self, commands: impl IntoIterator<Item = (CommandKind, &'a str)>) -> Vec<Problem> {
        let invalid = [
            self.mode().err(),
            self.draft().err(),
            self.sandbox().err(),
            self.signoff().err(),
            self.shares().err(),
            self.commit_hooks().err(),
            self.timeout(CommandKind::Verifier).err(),
            self.timeout(CommandKind::Hook).err(),
        ];
        commands
            .into_iter()
            .map(|(kind, name)| self.command(kind, name).err())
            .chain(invalid)
            .flatten()
            .collect()
    }

    /// A refusal for each key that nothing reads, since a mistyped limit would be no limit.
    pub fn unknown_keys(&self) -> Vec<Problem> {
        let prefix = format!("{SECTION}.");
        let mut unknown: Vec<&str> = self.0.keys().filter_map(|key| key.strip_prefix(&prefix)).collect();
        unknown.retain(|name| !is_key(name));
        unknown.sort_unstable();
        let refuse = |name: &str| {
            let meant = closest(name, KEYS.split(' ')).map(|key| {
                let rest = name.split_once('.').map_or("NAME", |(_, rest)| rest);
                format!("; the nearest is {key}{}", if key.ends_with('.') { rest } else { "" })
            });
            let message = format!("{SECTION}.{name} is no key of policy{}", meant.unwrap_or_default());
            let fix = format!(
                "Set the key that you meant, and remove this one: git config --unset-all {SECTION}.{name}"
            );
            Problem::new(Code::PolicyInvalid, message, Next::advice(fix).by(Who::Person))
        };
        unknown.into_iter().map(refuse).collect()
    }

    pub fn timeout(&self, kind: CommandKind) -> Result<Duration, Problem> {
        let default = Duration::from_secs(if kind == CommandKind::Verifier { 1800 } else { 30 });
        Ok(self.get(&format!("{kind}-timeout"), "a number of seconds", seconds)?.unwrap_or(default))
    }

    /// The command that installs what the verifiers and the agents need.
    pub fn prepare(&self) -> Option<&str> {
        self.setting("prepare")
    }

    pub fn sandbox(&self) -> Result<SandboxPolicy, Problem> {
        Ok(SandboxPolicy {
            is_on: self.get("sandbox", "on or off", boolean)?.unwrap_or(true),
            has_network: self.flag("sandbox.network", false)?,
            read: self.values("sandbox.read").map(str::to_owned).collect(),
            write: self.values("sandbox.write").map(str::to_owned).collect(),
            env: self.variables("sandbox.env"),
        })
    }

    /// The names that `name` lists, between commas or spaces.
    pub fn variables(&self, name: &str) -> Vec<String> {
        self.values(name).flat_map(|value| value.split([',', ' '])).map(str::to_owned).collect()
    }

    pub fn prompt(&self, stage: &str) -> Option<&str> {
        self.setting(&format!("prompt.{stage}"))
    }

    pub fn mode(&self) -> Result<Mode, Problem> {
        let expected = format!("one of {}", Mode::VARIANTS.join(", "));
        Ok(self.get("delivery", &expected, |value| value.parse().ok())?.unwrap_or(Mode::None))
    }

    pub fn draft(&self) -> Result<bool, Problem> {
        let draft = self.get("draft", "true or false", |value| match value.to_lowercase().as_str() {
            "draft" => Some(true),
            "ready" => Some(false),
            _ => boolean(value),
        });
        Ok(draft?.unwrap_or(false))
    }

    /// Whether the user's `pre-commit` and `commit-msg` hooks judge the change.
    pub fn commit_hooks(&self) -> Result<bool, Problem> {
        self.flag("commit-hooks", true)
    }

    /// Whether the commit that lands ends with the user's sign-off.
    pub fn signoff(&self) -> Result<bool, Problem> {
        self.flag("signoff", false)
    }

    /// Whether a script with no terminal may stand in for a person.
    pub fn scripted_person(&self) -> Result<bool, Problem> {
        self.flag("scripted-person", false)
    }

    /// Whether the user allows each campaign's ref to be pushed.
    pub fn shares(&self) -> Result<bool, Problem> {
        let shares = self.flag("share", false)?;
        if shares && self.mode()? == Mode::Local {
            return Err(invalid(
                "delivery",
                "a mode that other clones can see, since `share` is on",
                "local",
            ));
        }
        Ok(shares)
    }

    pub fn remote(&self) -> &str {
        self.setting("remote").unwrap_or("origin")
    }

    pub fn base(&self) -> Option<&str> {
        self.setting("base")
    }

    /// Every value counts, and each may list several names or globs.
    pub fn protects(&self, branch: &str) -> bool {
        let listed = self.variables("protected");
        let mut names = listed.iter().map(|name| name.trim_start_matches("refs/heads/"));
        names.any(|name| {
            name == branch || glob::Pattern::new(name).is_ok_and(|pattern| pattern.matches(branch))
        })
    }

    /// The value of `name`, if it is set. `expected` says what `parse` accepts.
    pub fn get<T>(
        &self,
        name: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Problem> {
        self.setting(name).map(|value| parse(value).ok_or_else(|| invalid(name, expected, value))).transpose()
    }

    fn flag(&self, name: &str, default: bool) -> Result<bool, Problem> {
        Ok(self.get(name, "true or false", boolean)?.unwrap_or(default))
    }

    pub fn setting(&self, name: &str) -> Option<&str> {
        debug_assert!(is_key(name), "add {name} to KEYS, or `run` refuses it");
        self.value(&format!("{SECTION}.{name}"))
    }

    /// Each `NAME` for which `group.NAME` has a value, in order.
    pub fn names_under(&self, group: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = format!("{SECTION}.{group}.");
        let set = self.0.keys().filter(|key| self.value(key).is_some());
        set.filter_map(|key| key.strip_prefix(&prefix)).collect::<std::collections::BTreeSet<_>>().into_iter()
    }

    /// For a setting that may be given several times.
    fn values(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        let values = self.0.get(&format!("{SECTION}.{name}")).into_iter().flatten();
        values.map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    fn value(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.last().map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}

fn is_key(name: &str) -> bool {
    KEYS.split(' ').any(|key| if key.ends_with('.') { name.starts_with(key) } else { name == key })
}

pub fn invalid(name: &str, expected: &str, found: &str) -> Problem {
    let fix =
        Next::advice(format!("Set it to {expected}: git config {SECTION}.{name} VALUE")).by(Who::Person);
    Problem::new(
        Code::PolicyInvalid,
        format!("expected {SECTION}.{name} to be {expected}, found {}", redact_urls(found)),
        fix,
    )
}

/// A time limit, as flags and policy write it.
pub fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().trim_end_matches('s').parse().ok()?).ok()
}

/// Parses a boolean as git config does.
fn boolean(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}
