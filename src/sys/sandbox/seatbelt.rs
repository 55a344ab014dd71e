//! A [`Reach`] as a profile for macOS's `sandbox-exec`, in which the last rule that matches decides.

use super::{Access, Reach};

pub const PROGRAM: &str = "/usr/bin/sandbox-exec";

const NO_NETWORK: &str = r#"(deny network-outbound (remote ip))
(allow network-outbound (remote ip "localhost:*"))"#;

/// Programs need their devices, the folders above their own, and the socket that looks up names.
const ALWAYS: &str = r#"(allow file-write* (subpath "/dev"))
(allow file-read-metadata)
(allow file-read-data (vnode-type DIRECTORY))
(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))"#;

/// Each path is a parameter, and so needs no quoting.
pub fn options(reach: &Reach) -> Vec<String> {
    let (mut options, mut profile) = (Vec::new(), vec!["(version 1) (allow default)".to_owned()]);
    for (number, (path, access)) in reach.rules().enumerate() {
        options.push(format!("-DPATH{number}={path}"));
        let below = format!(r#"(subpath (param "PATH{number}"))"#);
        let [read, write] =
            [Access::Read, Access::Write].map(|it| if access >= it { "allow" } else { "deny" });
        profile.push(format!("({read} file-read* {below}) ({write} file-write* {below})"));
        profile.push(format!("({write} network-outbound (remote unix-socket {below}))"));
    }
    profile.push(ALWAYS.to_owned());
    if !reach.has_network {
        profile.push(NO_NETWORK.to_owned());
    }
    options.extend(["-p".to_owned(), profile.join("\n")]);
    options
}
