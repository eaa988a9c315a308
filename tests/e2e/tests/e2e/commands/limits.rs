//! Input past a stated limit is refused with little memory and processor time.

use super::*;

/// Caps that the kernel enforces, and that a busy machine does not bring nearer.
const CAPS: &str = "ulimit -d 1048576 && ulimit -t 60";

fn validate(project: &Project) -> Output {
    let script = format!("{CAPS} && exec \"$0\" validate");
    project.program("/bin/sh", &["-c", &script]).arg(binary()).run().exits(2)
}

/// Entries of a map that would expand to 9^12 values.
fn aliases() -> String {
    let level = |n| format!("  a{}: &a{0} [{}]\n", n + 1, vec![format!("*a{n}"); 9].join(", "));
    format!("  a0: &a0 x\n{}", (0..12).map(level).collect::<String>())
}

#[test]
fn a_stack_file() {
    let output = |expression: &str| format!("outputs:\n  x: \"${{{expression}}}\"");
    let many = "resources: {a: {type: ./empty.yaml, forEach: '${lists.range(200000)}'}}";
    for (text, refusal) in [
        (format!("variables: {}", "[".repeat(100_000)), "deep"),
        (format!("variables:\n{}", aliases()), "with its aliases expanded"),
        (output(&"1 + ".repeat(100_000)), "bytes long"),
        (output(&"(".repeat(4000)), "nests over"),
        (output("lists.range(9000000000)"), "steps"),
        (output(&format!("'aaaaaaaaaa'{}", ".replace('a', 'aaaaaaaaaa')".repeat(12))), "steps"),
        (many.into(), "larger than 100000"),
    ] {
        let project = Project::new();
        project.write("empty.yaml", "outputs: {}");
        validate(project.stack(&format!("name: shop\n{text}"))).says(refusal);
    }
}

#[test]
fn a_file_larger_than_the_memory() {
    let project = Project::new();
    let sparse = fs::File::create(project.dir().join("Isoform.yaml")).unwrap();
    sparse.set_len(4 << 30).unwrap();
    validate(&project).says("larger than 16 MiB");
}

#[test]
fn a_manifest() {
    let project = Project::new();
    let resource = "{type: kubernetes:Manifests, properties: {files: [a.yaml, b.yaml, c.yaml]}}";
    project.stack(&format!("name: shop\nresources:\n  app: {resource}"));
    project.write("a.yaml", &"[".repeat(100_000));
    project.write("b.yaml", &format!("data:\n{}", aliases()));
    fs::File::create(project.dir().join("c.yaml")).unwrap().set_len(4 << 30).unwrap();
    validate(&project).says("max depth of 200").says("excessive aliasing").says("128 MiB");
}
