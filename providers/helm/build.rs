//! Has the linker write addresses in as few bytes as they need, which saves a tenth of the size.

fn main() {
    let is = |name, value| std::env::var(name).is_ok_and(|own| own == value);
    // The linker allows this only where debug information is stripped.
    if is("CARGO_CFG_TARGET_ARCH", "wasm32") && is("PROFILE", "release") {
        println!("cargo::rustc-link-arg-cdylib=--compress-relocations");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
