//! Keeping an agent's secrets from every other program, and all other secrets from the agent.

use std::env;
use std::sync::OnceLock;

use crate::text::secrets::is_secret_name;

/// The variables that a program does not inherit. Like our environment, they belong to the whole process.
struct Withheld {
    from_agents: Vec<String>,
    from_others: Vec<String>,
}

static WITHHELD: OnceLock<Withheld> = OnceLock::new();

/// From now on only an agent gets `own`, and it gets no other secret but `shared`. Only the first call counts.
pub fn reserve(own: Vec<String>, shared: &[String]) {
    if own.is_empty() {
        return;
    }
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let from_agents =
        names.filter(|name| is_secret_name(name) && !own.contains(name) && !shared.contains(name)).collect();
    WITHHELD.get_or_init(|| Withheld { from_agents, from_others: own });
}

pub(super) fn withheld(is_agent: bool) -> impl Iterator<Item = &'static str> {
    let names = WITHHELD.get().map(|it| if is_agent { &it.from_agents } else { &it.from_others });
    names.into_iter().flatten().map(String::as_str)
}
