//! A [`Reach`] as mounts and namespaces. A hidden folder is an empty one, and what is written there is lost.

use super::{Access, ROOT_CAPABILITIES, Reach};

/// There is no `--die-with-parent` or `--new-session`: the keeper does both, and sends TERM first.
pub fn options(reach: &Reach) -> Vec<String> {
    let mut options = Vec::new();
    if reach.is_everything_writable_by_default() {
        options.extend(["--dev-bind", "/", "/"]);
    } else {
        // Other processes show their variables and their files under /proc.
        options.extend(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
        options.extend(["--unshare-pid", "--unshare-ipc"]);
    }
    if !reach.has_network {
        options.push("--unshare-net");
    }
    if rustix::process::geteuid().is_root() {
        options.extend(["--cap-drop", "ALL"]);
        options.extend(ROOT_CAPABILITIES.into_iter().flat_map(|name| ["--cap-add", name]));
    }
    for (path, access) in reach.rules().filter(|(path, _)| *path != "/") {
        let name = path.as_str();
        match access {
            Access::Hidden if path.is_dir() => options.extend(["--perms", "1777", "--tmpfs", name]),
            Access::Hidden => options.extend(["--ro-bind", "/dev/null", name]),
            Access::Read => options.extend(["--ro-bind-try", name, name]),
            Access::Write => options.extend(["--dev-bind-try", name, name]),
        }
    }
    for (link, target) in reach.hidden_links() {
        options.extend(["--symlink", target.as_str(), link.as_str()]);
    }
    options.into_iter().map(str::to_owned).collect()
}
