//! Projects that build with the real buildah, and a client of the registry's own.

use crate::fixtures::*;

const MANIFESTS: &str = "application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json";

/// An image of `app`, with more properties, whose `ref` is the stack's output.
pub fn declare_image(project: &Project, registry: &Registry, more: &str) {
    project.declare_with("outputs: {ref: '${image.ref}'}", &[&image(registry, more)]);
}

pub fn image(registry: &Registry, more: &str) -> String {
    let properties = format!("repository: {}/shop/api, context: app, {more}", registry.host());
    resource("image", "oci:Image", &properties)
}

/// Writes Docker's config in the home directory.
pub fn docker_config(project: &Project, config: Value) {
    project.write("../home/.docker/config.json", &config.to_string());
}

/// Waits for the end of the process whose id is in the file `child`.
pub fn assert_child_ends(project: &Project) {
    let status = format!("/proc/{}/status", project.read("child").trim());
    let has_ended = || fs::read_to_string(&status).map_or(true, |it| it.contains("zombie"));
    eventually("the child to end", has_ended);
    project.remove("child");
}

/// Gives the project the context `app`, and a `PATH` with a few basic programs but no builder.
pub fn without_builder(mut project: Project) -> Project {
    project.write("app/Dockerfile", "FROM scratch\nCOPY . /app");
    project.write("app/main.txt", "one");
    project.write("app/.dockerignore", "*.md\ndeps");
    project.write("app/notes.md", "ignored");
    let bin = project.home().join("bin");
    fs::create_dir(&bin).unwrap();
    for name in ["sh", "cat", "ln", "mktemp", "rm"] {
        std::os::unix::fs::symlink(program(name).unwrap(), bin.join(name)).unwrap();
    }
    project.env("PATH", bin);
    project
}

/// Likewise with buildah, which notes each of its runs and keeps its images in the home directory.
pub fn with_buildah(project: Project) -> Option<Project> {
    let buildah = tools::BUILDAH.require()?;
    let project = without_builder(project);
    let script = format!(
        r#"echo "$*" >> "$HOME/runs"
PATH='{}' BUILDAH_ISOLATION=chroot STORAGE_DRIVER=vfs \
exec '{}' --root "$HOME/images" --runroot "$HOME/run" "$@""#,
        std::env::var("PATH").unwrap(),
        buildah.display()
    );
    project.script(project.home().join("bin/buildah"), &script);
    Some(project)
}

/// An open registry, and a project that builds an image with more properties for it.
pub fn building(more: &str) -> Option<(Registry, Project)> {
    let (registry, project) = (Registry::open()?, with_buildah(Project::new())?);
    declare_image(&project, &registry, more);
    Some((registry, project))
}

/// The same with no builder.
pub fn not_building(more: &str) -> Option<(Registry, Project)> {
    let (registry, project) = (Registry::open()?, without_builder(Project::new()));
    declare_image(&project, &registry, more);
    Some((registry, project))
}

/// The arguments of each run of a builder.
pub fn runs(project: &Project) -> Vec<String> {
    let runs = fs::read_to_string(project.home().join("runs")).unwrap_or_default();
    runs.lines().map(str::to_owned).collect()
}

pub fn builds(project: &Project) -> usize {
    runs(project).iter().filter(|run| run.starts_with("build ")).count()
}

/// The digest in the stack's output `ref`.
pub fn digest_of(project: &Project) -> String {
    project.output("ref").split_once('@').unwrap().1.to_owned()
}

fn tag_directory(registry: &Registry, repository: &str, tag: &str) -> PathBuf {
    registry.storage().join(format!("repositories/{repository}/_manifests/tags/{tag}"))
}

/// Where a tag points, by the registry's own files.
pub fn tagged(registry: &Registry, repository: &str, tag: &str) -> Option<String> {
    fs::read_to_string(tag_directory(registry, repository, tag).join("current/link")).ok()
}

/// This registry's API cannot delete a tag alone.
pub fn delete_tag(registry: &Registry, tag: &str) {
    fs::remove_dir_all(tag_directory(registry, "shop/api", tag)).unwrap();
}

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).build().into()
}

fn url(registry: &Registry, version: &str) -> String {
    format!("http://{}/v2/shop/api/manifests/{version}", registry.host())
}

pub fn fetch(registry: &Registry, version: &str) -> Option<String> {
    match agent().get(url(registry, version)).header("accept", MANIFESTS).call() {
        Err(ureq::Error::StatusCode(404)) => None,
        reply => Some(reply.unwrap().body_mut().read_to_string().unwrap()),
    }
}

pub fn parsed(registry: &Registry, version: &str) -> Value {
    fetch(registry, version).unwrap().parse().unwrap()
}

/// The layer or config that a manifest's descriptor names.
pub fn blob(registry: &Registry, descriptor: &Value) -> Vec<u8> {
    fs::read(registry.blob(text(&descriptor["digest"]))).unwrap()
}

pub fn push_manifest(registry: &Registry, tag: &str, manifest: &str) {
    let media_type = "application/vnd.docker.distribution.manifest.v2+json";
    agent().put(url(registry, tag)).header("content-type", media_type).send(manifest).unwrap();
}

/// Points `tag` at a new image that is much like the one with `digest`, and gives its digest.
pub fn push_variant(registry: &Registry, digest: &str, tag: &str) -> String {
    let mut variant = parsed(registry, digest);
    variant["annotations"] = json!({"variant-of": digest, "tag": tag});
    push_manifest(registry, tag, &variant.to_string());
    tagged(registry, "shop/api", tag).unwrap()
}

pub fn delete_image(registry: &Registry, digest: &str) {
    agent().delete(url(registry, digest)).call().unwrap();
}
