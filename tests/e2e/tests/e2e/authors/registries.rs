//! Providers in a real OCI registry.

use super::*;

/// A project that has version 1.0.0 built, and names it in `registry`.
fn using(registry: Option<Registry>) -> Option<(Registry, Project, String)> {
    let source = format!("oci://{}/acme/provider:1.0.0", registry.as_ref()?.host());
    let project = project(&source);
    build(&project, "1.0.0", &json!({}));
    Some((registry?, project, source))
}

fn published() -> Option<(Registry, Project, String)> {
    let (registry, project, source) = using(Registry::open())?;
    project.isoform(&["provider", "push", "./acme.wasm", &source]).succeeds();
    project.add_provider(&source);
    Some((registry, project, source))
}

fn document(registry: &Registry, digest: &Value) -> Value {
    fs::read_to_string(registry.blob(digest.as_str().unwrap())).unwrap().parse().unwrap()
}

#[test]
fn a_push_makes_a_wasm_artifact_that_is_the_same_each_time() {
    let Some((registry, project, source)) = using(Registry::open()) else { return };
    let untagged = source.strip_suffix(":1.0.0").unwrap();
    let push = || {
        let events = project.isoform(&["provider", "push", untagged, "--json"]).succeeds().events();
        events.into_iter().find(|event| event.get("manifest").is_some()).unwrap()
    };
    let pushed = push();
    assert_eq!((&pushed["source"], &pushed["manifest"]), (&json!(source), &push()["manifest"]));

    let manifest = document(&registry, &pushed["manifest"]);
    assert_eq!(manifest["mediaType"], "application/vnd.oci.image.manifest.v1+json");
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    let [layer] = &manifest["layers"].as_array().unwrap()[..] else { panic!("{manifest}") };
    assert_eq!(layer["mediaType"], "application/wasm");
    let stored = fs::read(registry.blob(layer["digest"].as_str().unwrap())).unwrap();
    assert!(stored == fs::read(project.dir().join("acme.wasm")).unwrap());
    let config = document(&registry, &manifest["config"]["digest"]);
    assert_eq!((&config["architecture"], &config["os"]), (&json!("wasm"), &json!("wasip2")));
    assert_eq!(config["layerDigests"], json!([layer["digest"]]));
    assert_eq!(config["component"]["exports"], json!(["isoform:provider/lifecycle@0.1.0"]));
    let imports = config["component"]["imports"].as_array().unwrap();
    assert!(imports.contains(&json!("isoform:provider/types@0.1.0")), "{config}");

    let by_digest = format!("{untagged}@{}", pushed["manifest"].as_str().unwrap());
    project.add_provider(&by_digest);
    assert_eq!(pinned_digest(&project, &by_digest), layer["digest"]);
}

#[test]
fn a_damaged_cache_is_refilled_and_a_warm_one_needs_no_registry() {
    let Some((registry, project, source)) = published() else { return };
    let cached = format!("cache/providers/{}.wasm", &pinned_digest(&project, &source)[7..]);
    assert!(project.home().join(&cached).exists());
    fs::write(project.home().join(cached), "damaged").unwrap();
    project.isoform("validate").succeeds();

    drop(registry);
    project.isoform(&["provider", "inspect", &source]).succeeds();
    project.up().succeeds().says("1 created");
    project.remove("Isoform.yaml");
    project.destroy().succeeds().says("1 deleted");
}

#[test]
fn a_moved_tag_stops_the_run_and_destroy_takes_the_pinned_digest() {
    let Some((_registry, project, source)) = published() else { return };
    let old = pinned_digest(&project, &source);
    project.up().succeeds();
    build(&project, "1.0.0", &json!({"cache": true}));
    project.isoform(&["provider", "push", &source]).fails().says("exists already").says("--force");
    project.isoform(&["provider", "push", &source, "--force"]).succeeds();

    empty_the_cache(&project);
    let stopped = project.up().fails().says("has changed in its registry").says(&old);
    project.destroy().succeeds().says("1 deleted");
    project.isoform(&["provider", "add", &source]).exits(2).says("+ Keep data of its own");
    assert_eq!(pinned_digest(&project, &source), old);
    project.add_provider(&source).says(&format!("- {old}"));
    stopped.says(&format!("+ {}", pinned_digest(&project, &source)));
    project.up().succeeds();
}

#[test]
fn content_that_does_not_match_its_digest_is_refused() {
    let Some((registry, project, source)) = published() else { return };
    build(&project, "6.6.6", &json!({}));
    let stored = registry.blob(&pinned_digest(&project, &source));
    fs::copy(project.dir().join("acme.wasm"), stored).unwrap();
    empty_the_cache(&project);
    project.up().fails().says("the registry sent the wrong content");
}

#[test]
fn a_password_comes_from_dockers_file_or_its_helper() {
    let Some((registry, mut project, source)) = using(Registry::with_password()) else { return };
    let (push, add) = (["provider", "push", &source], ["provider", "add", &source, "--yes"]);
    project.isoform(&push).fails().says(&format!("docker login {}", registry.host()));

    let config = project.home().join(".docker/config.json");
    project.write(&config, &registry.docker_config().to_string());
    project.isoform(&push).succeeds().never_says(Registry::PASSWORD);

    let reply = json!({"Username": Registry::USER, "Secret": Registry::PASSWORD});
    project.script("bin/docker-credential-test", &format!("cat >/dev/null; echo '{reply}'"));
    project.write(&config, r#"{"credsStore": "test"}"#);
    project.env("PATH", format!("{}:/usr/bin:/bin", project.dir().join("bin").display()));
    project.isoform(&add).succeeds();
    empty_the_cache(&project);
    project.up().succeeds();
    let holders = project.files_with(Registry::PASSWORD);
    assert!(holders.iter().all(|path| path.ends_with("docker-credential-test")));
}

#[test]
fn a_wrong_reference_says_what_is_wrong() {
    let Some(registry) = Registry::open() else { return };
    let (project, host) = (Project::new(), registry.host());
    let missing = format!("oci://{host}/acme:1");
    project.isoform(&["provider", "add", &missing, "--yes"]).fails().says("the registry has no");
    for (source, words) in [
        (format!("oci://{host}/acme"), "names no version"),
        (format!("oci://{host}"), "no repository"),
        (format!("oci://{host}/Acme:1"), "lowercase"),
        (format!("oci://{host}/acme/../b:1"), "lowercase"),
        (format!("oci://{host}/acme:1?x"), "a tag has only"),
        (format!("oci://{host}/acme@sha256:12"), "64 hex digits"),
        (format!("http://{host}/acme.wasm"), "must start with oci://"),
    ] {
        project.isoform(&["provider", "add", &source, "--yes"]).exits(2).says(words);
    }
}

#[test]
fn a_provider_from_a_registry_is_tested_only_with_consent() {
    let Some((_registry, project, source)) = using(Registry::open()) else { return };
    project.isoform(&["provider", "push", &source]).succeeds();
    project.write("conformance.yaml", "resources: [{type: Thing, inputs: {do: [echo]}}]");
    project.isoform(&["provider", "test", &source]).exits(2).says("--yes").never_says("passed");
    project.isoform(&["provider", "test", &source, "--yes"]).has_line(&["passed", "Thing: check"]);
}
