//! The choice of a builder. Scripts stand in for Docker and podman, and only note their arguments.

use super::*;

fn install(project: &Project, name: &str, end: &str) {
    let script = format!("echo {name} \"$*\" >> \"$HOME/runs\"\n{end}");
    project.script(project.home().join("bin").join(name), &script);
}

#[test]
fn the_first_builder_that_works_is_used_and_must_really_push() {
    let more = "tag: v1, build: ifTagMissing, args: {A: 1}";
    let Some((registry, project)) = not_building(more) else { return };
    let image = format!("{}/shop/api:v1", registry.host());
    let inputs = format!("--tag {image} --platform linux/amd64 --build-arg=A=1");

    // buildx reports a daemon that is down, and succeeds.
    install(&project, "docker", "printf 'Name: default\\nError:   no daemon\\n'");
    install(&project, "podman", r#"[ "$1" != info ] || { echo no machine >&2; exit 125; }"#);
    let output = project.up().fails().says("no builder was found");
    output.says("no daemon").says("no machine").says("`buildah`");

    install(&project, "podman", "");
    project.up().fails().says("did not push");
    let [.., build, push] = &runs(&project)[..] else { panic!("podman did not run") };
    assert!(build.starts_with(&format!("podman build --format docker {inputs}")), "{build}");
    assert!(build.ends_with("--file ./app/Dockerfile ./app"), "{build}");
    assert_eq!(*push, format!("podman push --tls-verify=false {image} docker://{image}"));

    let show = r#"while [ $# -gt 0 ]; do
        [ "$1" != --file ] || cat "$2" "$2.dockerignore" > "$HOME/given"; shift; done"#;
    install(&project, "docker", show);
    project.up().fails().says("did not push");
    let build = runs(&project).pop().unwrap();
    let docker = format!("docker buildx build --push --progress=plain {inputs}");
    assert!(build.starts_with(&docker) && build.ends_with(" ./app"), "{build}");
    let given = project.read(project.home().join("given"));
    assert!(["COPY . /app", "\n*.md\n", "\n**/.isoform\n"].iter().all(|own| given.contains(own)));
}

#[test]
fn kaniko_is_refused_before_anything_runs() {
    let Some((_registry, project)) = not_building("builder: kaniko") else { return };
    project.preview().fails().says("unpacks the image over `/`").says("buildah");
}

#[test]
fn a_sign_in_keeps_dockers_context_and_is_removed_even_after_a_kill() {
    let Some(registry) = Registry::with_password() else { return };
    let project = without_builder(Project::new());
    let (user, password) = (Registry::USER, Registry::PASSWORD);
    let config = json!({"registry": registry.host(), "username": user, "password": password});
    let image = image(&registry, "").replace("}}\n", "}, options: {timeout: 10s}}\n");
    project.declare_with(&format!("providers: {{oci: {{config: {config}}}}}"), &[&image]);
    let own = json!({"currentContext": "colima", "credsStore": "x", "auths": {"other.test": {}}});
    docker_config(&project, own);
    let hang = r#"[ "$2" != build ] || {
        cat "$DOCKER_CONFIG/config.json" > "$HOME/given"; command -p sleep 600; }"#;
    install(&project, "docker", hang);
    project.up().fails().says("timed out");

    let (file, mut wanted) = (project.home().join("given"), registry.docker_config());
    wanted["currentContext"] = "colima".into();
    assert_eq!(project.read(&file).parse::<Value>().unwrap(), wanted);
    let scratch = project.home().with_file_name("tmp");
    eventually("the sign-in is removed", || scratch.read_dir().unwrap().next().is_none());
}
