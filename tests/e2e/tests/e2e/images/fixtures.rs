//! Projects that build with the real buildah, and a client of the registry's own.

use std::fs;
use std::path::Path;

use isoform_e2e::{Project, Registry, dedent, tool, tools};
use serde_json::{Value, json};

const MANIFESTS: &str = "application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json";

/// Writes a stack file with these resources, and other top-level sections.
pub fn declare(project: &Project, resources: &str, sections: &str) {
    let resources: String = dedent(resources).lines().map(|line| format!("  {line}\n")).collect();
    project.stack(&format!("name: shop\nresources:\n{resources}{}", dedent(sections)));
}

/// An image of `app`, with more properties, whose `ref` is the stack's output.
pub fn declare_image(project: &Project, registry: &Registry, more: &str) {
    declare(project, &image(registry, more), "outputs: {ref: '${image.ref}'}");
}

pub fn image(registry: &Registry, more: &str) -> String {
    let repository = format!("{}/shop/api", registry.host());
    format!(
        "image: {{type: 'oci:Image', properties: {{repository: {repository}, context: app, {more}}}}}\n"
    )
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
        let mut places = ["/bin", "/usr/bin"].iter().map(|dir| Path::new(dir).join(name));
        std::os::unix::fs::symlink(places.find(|path| path.exists()).unwrap(), bin.join(name))
            .unwrap();
    }
    project.env("PATH", bin);
    project
}

/// Likewise with buildah, which notes each of its runs and keeps its images in the home directory.
pub fn with_buildah(project: Project) -> Option<Project> {
    let buildah = tool(&tools::BUILDAH)?;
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

/// The arguments of each run of a builder.
pub fn runs(project: &Project) -> Vec<String> {
    let runs = fs::read_to_string(project.home().join("runs")).unwrap_or_default();
    runs.lines().map(str::to_owned).collect()
}

pub fn builds(project: &Project) -> usize {
    runs(project).iter().filter(|run| run.starts_with("build ")).count()
}

/// The digest in the stack's output `ref`.
pub fn deployed(project: &Project) -> String {
    project.output("ref").split_once('@').unwrap().1.to_owned()
}

fn tag_directory(registry: &Registry, repository: &str, tag: &str) -> std::path::PathBuf {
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

pub fn manifest(registry: &Registry, version: &str) -> Option<String> {
    match agent().get(url(registry, version)).header("accept", MANIFESTS).call() {
        Err(ureq::Error::StatusCode(404)) => None,
        reply => Some(reply.unwrap().body_mut().read_to_string().unwrap()),
    }
}

pub fn parsed(registry: &Registry, version: &str) -> Value {
    manifest(registry, version).unwrap().parse().unwrap()
}

/// The layer or config that a manifest's descriptor names.
pub fn blob(registry: &Registry, descriptor: &Value) -> Vec<u8> {
    let hex = &descriptor["digest"].as_str().unwrap()["sha256:".len()..];
    fs::read(registry.storage().join(format!("blobs/sha256/{}/{hex}/data", &hex[..2]))).unwrap()
}

/// Bytes that do not compress.
pub fn noise(length: usize) -> Vec<u8> {
    let next = |x: &u64| Some(x.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    let words = std::iter::successors(Some(1), next);
    words.flat_map(|x| ((x >> 32) as u32).to_le_bytes()).take(length).collect()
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
