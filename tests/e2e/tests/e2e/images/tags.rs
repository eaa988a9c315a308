//! Drift, hand-picked tags, the lookup, promotion and deletion.

use isoform_e2e::{Project, Registry};

use super::fixtures::*;

#[test]
fn a_moved_or_deleted_tag_is_drift_and_is_put_back_without_a_build() {
    let Some((registry, project)) = building("tag: latest") else { return };
    project.edit("outputs: {", "outputs: {hash: '${image.hash}', ").up().succeeds();
    let (digest, hash_tag) = (deployed(&project), format!("isoform-{}", project.output("hash")));
    let restored = |tag: &str| {
        assert_eq!(tagged(&registry, "shop/api", tag).as_ref(), Some(&digest));
        assert_eq!((deployed(&project), builds(&project)), (digest.clone(), 1));
    };

    push_variant(&registry, &digest, "latest");
    project.up().succeeds().says("`tag` was changed").says("nothing is built");
    restored("latest");
    delete_tag(&registry, "latest");
    project.refresh().succeeds().says("latest");
    project.up().succeeds();
    restored("latest");
    push_variant(&registry, &digest, &hash_tag);
    project.up().succeeds().says("`hash` was changed");
    restored(&hash_tag);
    project.assert_no_changes();

    delete_image(&registry, &digest);
    project.edit("tag: latest", "tag: latest, deleteOnDestroy: true");
    project.up().succeeds().says("it will be built");
    let rebuilt = deployed(&project);
    // Its successor has the same image, which must therefore stay.
    project.isoform(&["up", "--yes", "--replace", "image"]).succeeds();
    assert!(manifest(&registry, &rebuilt).is_some());
    project.destroy().succeeds().says("deleted from the registry");
    assert_eq!((manifest(&registry, &rebuilt), builds(&project)), (None, 2));
}

#[test]
fn a_hand_picked_tag_is_built_only_if_it_is_missing_and_is_followed() {
    let Some((registry, project)) = building("tag: v1, build: never") else { return };
    project.preview().fails().says("has no image").says("shop/api:v1");
    project.edit("never", "ifTagMissing").up().succeeds();
    let first = deployed(&project);
    assert_eq!(tagged(&registry, "shop/api", "v1").unwrap(), first);
    project.write("app/main.txt", "two");
    project.assert_no_changes();

    let moved = push_variant(&registry, &first, "v1");
    project.edit("context: app, ", "").edit("ifTagMissing", "never");
    project.up().succeeds().says("`tag` was changed");
    assert_eq!((deployed(&project), builds(&project)), (moved, 1));
    project.assert_no_changes();
}

#[test]
fn an_image_that_someone_else_has_tagged_or_pushed_is_not_deleted() {
    let Some((registry, project)) = building("tag: v1, deleteOnDestroy: true") else { return };
    project.up().succeeds();
    let digest = deployed(&project);
    push_manifest(&registry, "release", &manifest(&registry, &digest).unwrap());
    project.destroy().succeeds().says("it also has the tag `release`");
    assert_eq!(tagged(&registry, "shop/api", "release").as_ref(), Some(&digest));

    project.edit("tag: v1", "tag: v1, build: ifTagMissing").up().succeeds();
    let moved = push_variant(&registry, &digest, "v1");
    project.up().succeeds();
    project.destroy().succeeds().says("someone else moved the tag");
    assert!(manifest(&registry, &moved).is_some());
}

#[test]
fn an_image_is_looked_up_and_promoted_with_its_digest() {
    let Some((registry, builder)) = building("tag: rc, platforms: [linux/amd64, linux/arm64]")
    else {
        return;
    };
    let Some(guarded) = Registry::with_password() else { return };
    builder.up().succeeds();
    let digest = deployed(&builder);

    let project = Project::new();
    project.write(project.home().join(".docker/config.json"), &guarded.docker_config().to_string());
    let stack = "
        name: release
        lookups:
          rc: {type: 'oci:Image', properties: {repository: HERE/shop/api, tag: rc}}
        resources:
          tag:
            type: oci:Promotion
            properties: {source: '${rc.ref}', repository: HERE/shop/api, tag: stable}
          near:
            type: oci:Promotion
            properties: {source: 'HERE/shop/api:rc', repository: HERE/prod/api, tag: v1}
          far:
            type: oci:Promotion
            properties: {source: '${rc.ref}', repository: THERE/prod/api, tag: v1}
        outputs: {ref: '${far.ref}'}
        ";
    project.stack(&stack.replace("THERE", guarded.host()).replace("HERE", registry.host()));
    project.up().succeeds();
    assert_eq!(project.output("ref"), format!("{}/prod/api@{digest}", guarded.host()));
    for (registry, repository, tag) in [
        (&registry, "shop/api", "stable"),
        (&registry, "prod/api", "v1"),
        (&guarded, "prod/api", "v1"),
    ] {
        assert_eq!(tagged(registry, repository, tag).as_ref(), Some(&digest));
    }
    let uploads = |registry: &Registry| {
        registry.requests().iter().filter(|own| own.starts_with("PUT /v2/prod/api/blobs/")).count()
    };
    assert!(uploads(&registry) == 0 && uploads(&guarded) >= 2, "mounted here, uploaded there");
    project.assert_no_changes();

    delete_tag(&registry, "stable");
    project.up().succeeds().says("`tag` was changed");
    assert_eq!(tagged(&registry, "shop/api", "stable"), Some(digest));
    project.edit("tag: rc}", "tag: absent}").preview().fails().says("rc");
}
