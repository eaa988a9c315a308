//! Mistakes in declarations, and builds that fail.

use super::*;

#[test]
fn a_failed_build_shows_its_exit_code_and_output_and_changes_nothing() {
    let Some((registry, project)) = building("tag: latest") else { return };
    let user = "user: {type: 'local:File', properties: {path: deployed, content: '${image.ref}'}}";
    project.edit("resources:\n", &format!("resources:\n  {user}\n")).up().succeeds();
    let live = || (project.read("deployed"), tagged(&registry, "shop/api", "latest"));
    let before = live();

    project.write("app/Dockerfile", "FROM scratch\nCOPY absent.txt /");
    let errors = project.up().fails().says("the build with buildah failed with exit code").stderr;
    assert!(errors.split_once("exit code").unwrap().1.contains("absent.txt"));
    assert_eq!(live(), before);
    project.write("app/Dockerfile", "FROM scratch\nCOPY . /app");
    project.assert_no_changes();
}

#[test]
fn mistakes_are_named_before_anything_is_reached() {
    let project = without_builder(Project::new());
    project.write("bare/main.txt", "no Dockerfile here");
    let cases = [
        ("oci:Image", "repository: HOST/a, context: bare", "no Dockerfile at `./bare/Dockerfile`"),
        ("oci:Image", "repository: HOST/a, context: app, dockerfile: Other", "at `./Other`"),
        ("oci:Image", "repository: HOST/a, context: absent", "`absent` is not a directory"),
        ("oci:Image", "repository: HOST/a, context: ..", "outside the project"),
        ("oci:Image", "repository: HOST/a", "no `context`"),
        ("oci:Image", "repository: HOST/a, build: never", "needs a `tag`"),
        ("oci:Image", "repository: 'HOST/a:1', context: app", "not the name of a repository"),
        ("oci:Image", "repository: HOST/a, context: app, tag: fix/it", "`fix/it` is not a tag"),
        ("oci:Promotion", "source: HOST/a@sha256:1, repository: HOST/b", "not a SHA-256 digest"),
        ("local:File", "path: ../out, content: a", "outside the project"),
        ("local:File", "path: Isoform.yaml, content: a", "no grant opens"),
        ("local:File", "path: app, content: a", "`app` is a directory"),
        ("local:File", "path: a, content: a, mode: 644", "octal digits"),
        ("local:Command", "create: 'true', env: {a=b: c}", "cannot be the name of a variable"),
    ];
    for (kind, properties, message) in cases {
        let properties = properties.replace("HOST", "registry.invalid");
        project.declare(&[&resource("it", kind, &properties)]);
        project.isoform("validate").exits(2).says(message).says("Isoform.yaml:3");
    }
}
