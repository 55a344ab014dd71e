//! The guard runs before every tool call, and most of its time is the loading of the binary.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let has = |variable: &str, text: &str| std::env::var(variable).is_ok_and(|value| value.contains(text));
    if has("TARGET", "-linux-gnu") && !has("CARGO_CFG_TARGET_FEATURE", "crt-static") {
        // One shared library less to load.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
        // At a fixed address, no table of pointers has to be copied and rewritten.
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
