use std::process::Command;

#[test]
fn the_bindings_are_those_of_the_present_wit() {
    let sum = Command::new("sh")
        .args(["-c", "cat ../../wit/*.wit | cksum"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    let sum = String::from_utf8(sum.stdout).unwrap();
    let rust = include_str!("../../src/bindings.rs");
    for (language, bindings) in [("rust", rust), ("c", include_str!("../../../c/wit.c"))] {
        let header = bindings.lines().next().unwrap();
        assert!(header.contains(sum.trim()), "wit/ has changed: run sdk/{language}/generate.sh");
    }
}
