//! When an image is built, and when it is not.

use std::fs::{File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::SystemTime;

use super::*;

#[test]
fn only_a_change_of_the_sources_builds_and_rolls_out() {
    let Some(registry) = Registry::open() else { return };
    let ns = Namespace::new("images");
    let Some(project) = with_buildah(ns.project()) else { return };
    declare_image(&project, &registry, "tag: latest");
    project.add_resource(&deployment("api", "image: '${image.ref}'", ""));
    let spec = || ns.get("deployments", "api")["spec"].take();
    let running = || spec()["template"]["spec"]["containers"][0]["image"].take();
    let latest = || tagged(&registry, "shop/api", "latest").unwrap();

    project.preview().succeeds().says("it will be built: the registry has no tag");
    assert_eq!(runs(&project), [""; 0]);
    project.up().succeeds().says("COPY . /app");
    let first = latest();
    assert_eq!(running(), format!("{}/shop/api@{first}", registry.host()));

    let (mut wanted, before) = (spec(), runs(&project));
    let main = File::options().write(true).open(project.dir().join("app/main.txt")).unwrap();
    main.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    project.write("app/notes.md", "edited, but ignored");
    project.assert_no_changes();
    project.edit("replicas: 1", "replicas: 2").up().succeeds().never_says("oci:Image");
    wanted["replicas"] = 2.into();
    assert_eq!((spec(), runs(&project)), (wanted, before));

    project.write("app/main.txt", "two");
    project.up().succeeds().says("it will be built: the context or the Dockerfile changed");
    assert_eq!(builds(&project), 2);
    assert_ne!(latest(), first);
    assert_eq!(running(), format!("{}/shop/api@{}", registry.host(), latest()));

    // Another checkout, with no state and no builder.
    let other = without_builder(Project::new());
    declare_image(&other, &registry, "tag: latest");
    other.up().succeeds().says("nothing is built");
    assert_eq!((digest_of(&other), latest()), (first.clone(), first.clone()));

    project.destroy().succeeds();
    assert!(fetch(&registry, &first).is_some());
}

#[test]
fn the_hash_covers_what_the_builder_reads_and_no_more() {
    let Some((_registry, project)) = not_building("args: {A: 1}") else { return };
    let hash = || {
        let said = project.preview().succeeds().stdout;
        said.split_once("`isoform-").unwrap().1[..40].to_owned()
    };
    let app = project.dir().join("app");
    let mut seen = vec![hash()];

    // Listing a name that is not UTF-8 is an error, so this directory is not walked.
    project.write("app/deps/a", "ignored");
    let unlistable = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"\xff");
    fs::write(app.join("deps").join(unlistable), "").unwrap();
    project.edit("args:", "tag: other, builder: buildah, args:");
    assert_eq!(hash(), seen[0]);

    let changes: [&dyn Fn(); 11] = [
        // More files than the host digests at once; then the first and the last of them.
        &|| (100..700).for_each(|name| _ = project.write(format!("app/many/{name}"), "")),
        &|| _ = project.write("app/many/100", "edited"),
        &|| _ = project.write("app/many/699", "edited"),
        &|| fs::set_permissions(app.join("main.txt"), Permissions::from_mode(0o755)).unwrap(),
        &|| fs::rename(app.join("main.txt"), app.join("moved.txt")).unwrap(),
        &|| fs::create_dir(app.join("empty")).unwrap(),
        &|| symlink("nowhere", app.join("link")).unwrap(),
        &|| _ = project.edit("A: 1", "A: 2"),
        &|| _ = project.edit("args:", "target: test, args:"),
        &|| _ = project.write("app/Dockerfile.dockerignore", "deps\nDockerfile"),
        &|| _ = project.write("app/Dockerfile", "FROM scratch AS ignored-but-read"),
    ];
    for change in changes {
        change();
        let now = hash();
        assert!(!seen.contains(&now), "change {} kept the hash", seen.len());
        seen.push(now);
    }
}

#[test]
fn the_dockerfile_stage_arguments_and_platforms_reach_the_builder() {
    let more = "dockerfile: ci/Build, target: slim, args: {WHO: a b, TOKEN: '${token.result}'}, \
                platforms: [linux/amd64, linux/arm64]";
    let Some((registry, project)) = building(more) else { return };
    project.edit("resources:\n", "resources:\n  token: {type: 'local:Password'}\n");
    let dockerfile = r#"
        FROM scratch AS slim
        ARG WHO TOKEN
        LABEL who="$WHO" token="${TOKEN:+given}"
        COPY main.txt /
        FROM scratch
        COPY absent /
    "#;
    project.write("ci/Build", dockerfile);
    project.up().succeeds();
    let index = parsed(&registry, &digest_of(&project));
    let mut architectures = Vec::new();
    for entry in index["manifests"].as_array().unwrap() {
        let image = parsed(&registry, entry["digest"].as_str().unwrap());
        let config: Value = serde_json::from_slice(&blob(&registry, &image["config"])).unwrap();
        assert_eq!(config["config"]["Labels"]["who"], "a b");
        assert_eq!(config["config"]["Labels"]["token"], "given");
        architectures.push(config["architecture"].to_string());
    }
    architectures.sort();
    assert_eq!(architectures, [r#""amd64""#, r#""arm64""#]);
    assert!(!runs(&project).concat().contains("TOKEN="));
}

#[test]
fn a_context_that_another_resource_writes_to_is_read_after_it() {
    let Some((registry, project)) = building("") else { return };
    let generate = "generate: {type: 'local:Command', properties: {create: echo 1 > app/made}}\n";
    let image = image(&registry, "").replace("}}\n", "}, options: {dependsOn: [generate]}}\n");
    project.declare(&[&image, generate]);
    project.up().fails().says("the context has changed since the plan was made");
    assert_eq!(builds(&project), 0);

    project.edit("echo 1", "echo 2").edit("app, ", "app, after: '${generate.stdout}'");
    project.converge().says("not known until apply");
}
