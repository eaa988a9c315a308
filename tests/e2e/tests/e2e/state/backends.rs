//! What sets the backends apart, and moving between them.

use super::*;

on_each_backend!(a_branchs_stack_is_made_destroyed_without_its_files_and_removed);
fn a_branchs_stack_is_made_destroyed_without_its_files_and_removed(mut site: Site) {
    site.project.env("ISOFORM_STACK", "feature/Login");
    let project = &site.project;
    project.isoform("stack select feature/Login --create").succeeds();
    project.up().succeeds();
    assert_eq!(project.isoform("stack ls").succeeds().stdout, "feature/Login\n");
    project.isoform("stack rm feature/Login").fails().says("still has 1 resource");

    project.remove("Isoform.yaml");
    project.isoform("destroy --yes --project shop").succeeds();
    project.isoform("stack rm feature/Login --project shop").succeeds();
    assert_eq!(project.isoform("stack ls --project shop").succeeds().stdout, "");
    site.ns.assert_none("configmaps secrets");
}

#[test]
fn a_stack_migrates_through_every_backend_with_its_history() {
    let Some(mut site) = Site::with_s3(Backend::Local) else { return };
    site.project.up().succeeds();
    for target in [Backend::S3, Backend::Kubernetes, Backend::Local] {
        let address = site.address(target);
        site.isoform(&["state", "migrate", &address]).succeeds();
        site.project.up().fails().says("was migrated to");
        site.switch_to(target);
        site.project.assert_no_changes();
    }
    site.isoform("history").succeeds().has_line(&["1 created"]).says("migrated from s3:");
    assert_destroy_removes(&site.ns, &site.project, "configmaps");
}

#[test]
fn the_stack_file_names_the_backend_unless_the_variable_does() {
    let Some(mut site) = Site::with_s3(Backend::Local) else { return };
    site.project.append(&format!("backend: {}", site.address(Backend::S3))).up().succeeds();
    assert_eq!(site.s3().writes(), 0);
    site.project.env("ISOFORM_BACKEND", "");
    assert!(site.resources().is_empty());
}

#[test]
fn a_preview_writes_nothing_to_the_backend() {
    let Some(site) = Site::with_s3(Backend::S3) else { return };
    site.isoform("preview --out plan").succeeds();
    assert_eq!(site.s3().writes(), 0);
}

#[test]
fn a_remote_backend_without_a_key_fails_before_any_write() {
    for backend in [Backend::S3, Backend::Kubernetes] {
        let Some(site) = Site::with_s3(backend) else { return };
        let up = site.project.command("up --yes").without_env("ISOFORM_PASSPHRASE");
        site.ns.assert_no_writes(|| up.run().fails().says("set ISOFORM_PASSPHRASE"));
        assert_eq!(site.s3().writes(), 0);
    }
}

#[test]
fn a_store_that_ignores_conditional_writes_is_refused() {
    let Some(site) = Site::with_s3(Backend::S3) else { return };
    site.s3().set(Fault::IgnoreConditions);
    site.ns.assert_no_writes(|| site.project.up().fails().says("ignores conditional writes"));
}

#[test]
fn a_state_larger_than_a_secret_is_split() {
    let site = Site::new(Backend::Kubernetes);
    // Noise, so that compression leaves more than a Secret holds.
    let text = BASE64_STANDARD.encode(noise(1_200_000));
    let outputs = text.as_bytes().chunks(100_000).enumerate();
    let outputs = outputs.map(|(n, part)| format!("  o{n}: '{}'\n", String::from_utf8_lossy(part)));
    site.project.stack(&format!("name: shop\noutputs:\n{}", outputs.collect::<String>()));
    site.project.command("up --yes").quiet().run().succeeds();

    let names = site.ns.names("secrets");
    assert!(names.iter().filter(|name| name.contains(".pack.")).count() > 1, "{names:?}");
    assert!(site.project.output("o15") == text[1_500_000..]);
}

#[test]
fn a_missing_namespace_or_right_is_no_empty_state() {
    let mut site = Site::new(Backend::Kubernetes);
    let powerless = site.ns.cluster().service_account(site.ns.name(), "powerless").unwrap();
    let path = site.project.write("powerless", &powerless.kubeconfig(site.ns.name()).to_string());
    let preview = site.project.command("preview").env("KUBECONFIG", path);
    preview.run().fails().says("403").says("get, list, create and delete Secrets");

    site.project.env("ISOFORM_BACKEND", format!("kubernetes://{}", unique("absent")));
    site.project.preview().fails().says("has no namespace");
    site.project.up().fails().says("kubectl create namespace");
}

#[test]
fn a_wiped_backend_is_no_empty_state() {
    let site = Site::new(Backend::Kubernetes);
    site.project.up().succeeds();
    site.ns.kubectl("delete secrets --all");
    site.ns.assert_no_writes(|| site.project.up().fails().says("stack `dev` is gone"));
}

#[test]
fn a_switched_context_is_no_empty_state() {
    let site = Site::new(Backend::Kubernetes);
    site.project.up().succeeds();
    let twin = Namespace::named(Cluster::second().unwrap(), site.ns.name());
    let up = || site.project.command("up --yes").env("KUBECONFIG", twin.kubeconfig());
    twin.assert_no_writes(|| up().run().fails().says("is on another cluster"));

    // A fresh checkout has only what is committed.
    let _ = fs::remove_dir_all(site.project.dir().join(".isoform"));
    twin.assert_no_writes(|| up().run().fails().says("is on another cluster"));
    site.project.write("Isoform.backend.lock", "<<<<<<< HEAD");
    twin.assert_no_writes(|| up().run().fails().says("cannot read"));

    site.project.remove("Isoform.backend.lock");
    site.project.command("preview").env("CI", "true").run().succeeds().says("?cluster=");
    let id = site.resources()[0]["cluster"].as_str().unwrap().to_owned();
    let pinned = format!("{}?cluster={id}", site.address(Backend::Kubernetes));
    twin.assert_no_writes(|| up().env("ISOFORM_BACKEND", &pinned).run().fails().says(&id));
    let preview = site.project.command("preview --expect-no-changes");
    preview.env("ISOFORM_BACKEND", &pinned).run().succeeds();
}
