//! `rollback`, `up --rollback-on-failure` and `keepPrevious`.

mod choosing;
mod generations;
mod helm;
mod images;
mod jobs;
mod local;
mod manifests;
mod on_failure;
mod policies;
mod real_pods;
mod references;
mod stacks;
mod stateful_sets;

use crate::fixtures::*;

/// A command on the project's state, run in an empty directory.
pub fn elsewhere(project: &Project, args: &str) -> Invocation {
    let empty = project.home().join("empty");
    fs::create_dir_all(&empty).unwrap();
    let command = project.command(args).dir(empty).env("ISOFORM_PROJECT", "shop");
    command.env("ISOFORM_BACKEND", project.dir().join(".isoform"))
}

/// `isoform rollback --yes`, with these flags, from an empty directory.
pub fn roll_back(project: &Project, flags: &str) -> Output {
    elsewhere(project, &format!("rollback --yes {flags}")).run()
}

/// A ConfigMap with a generated name, and the Deployment `api` that reads it.
fn app(project: &Project, mode: &str, image: &str, options: &str) {
    let data = format!("data: {{MODE: {mode}}}");
    let reads = "envFrom: [{configMapRef: {name: '${settings.metadata.name}'}}]";
    project.declare(&[
        &resource_with("settings", "kubernetes:v1/ConfigMap", &data, options),
        &deployment("api", &format!("image: '{image}', {reads}"), ""),
    ]);
}

fn container(ns: &Namespace) -> Value {
    ns.get("deployments", "api")["spec"]["template"]["spec"]["containers"][0].take()
}

/// The `MODE` of each generation of the ConfigMap, sorted.
fn modes(ns: &Namespace) -> Vec<String> {
    let all = ns.list("configmaps");
    let mut modes: Vec<_> = all.iter().filter_map(|it| it["data"]["MODE"].as_str()).collect();
    modes.sort();
    modes.into_iter().map(String::from).collect()
}
