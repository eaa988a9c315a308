//! The choice of a builder. Scripts stand in for Docker and podman, and only note their arguments.

use isoform_e2e::{Project, Registry};

use super::fixtures::*;

#[test]
fn the_first_builder_that_works_is_used_and_must_really_push() {
    let Some(registry) = Registry::open() else { return };
    let project = without_builder(Project::new());
    declare_image(&project, &registry, "tag: v1, build: ifTagMissing, args: {A: 1}");
    let install = |name: &str, end: &str| {
        let script = format!("echo {name} \"$*\" >> \"$HOME/runs\"\n{end}");
        project.script(project.home().join("bin").join(name), &script);
    };
    let image = format!("{}/shop/api:v1", registry.host());
    let inputs = "--build-arg=A=1 --file ./app/Dockerfile --platform linux/amd64 ./app";

    install("docker", "echo no daemon >&2; exit 1");
    project.up().fails().says("no builder was found").says("no daemon").says("`buildah`");

    install("podman", "");
    project.up().fails().says("did not push");
    let podman = [
        format!("podman build --tag {image} --ignorefile ./app/.dockerignore {inputs}"),
        format!("podman push --tls-verify=false {image} docker://{image}"),
    ];
    assert!(runs(&project).ends_with(&podman), "{:#?}", runs(&project));

    install("docker", "");
    project.up().fails().says("did not push");
    let docker = format!("docker buildx build --push --progress=plain --tag {image} {inputs}");
    assert_eq!(runs(&project).last(), Some(&docker));
}
