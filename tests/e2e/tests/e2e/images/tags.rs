//! Drift, hand-picked tags, the lookup, promotion and deletion.

use super::*;

#[test]
fn a_moved_or_deleted_tag_is_drift_and_is_put_back_without_a_build() {
    let Some((registry, project)) = building("tag: latest") else { return };
    project.edit("outputs: {", "outputs: {hash: '${image.hash}', ").up().succeeds();
    let (digest, hash_tag) = (digest_of(&project), format!("isoform-{}", project.output("hash")));
    let restored = |tag: &str| {
        assert_eq!(tagged(&registry, "shop/api", tag).as_ref(), Some(&digest));
        assert_eq!((digest_of(&project), builds(&project)), (digest.clone(), 1));
    };

    push_variant(&registry, &digest, "latest");
    project.up().succeeds().says("`tag` was changed").says("nothing is built");
    restored("latest");
    delete_tag(&registry, "latest");
    project.refresh().succeeds().says("latest");
    project.up().succeeds();
    restored("latest");
    push_variant(&registry, &digest, &hash_tag);
    project.converge().says("`hash` was changed");
    restored(&hash_tag);

    delete_image(&registry, &digest);
    project.edit("tag: latest", "tag: latest, deleteOnDestroy: true");
    project.up().succeeds().says("it will be built");
    let rebuilt = digest_of(&project);
    // Its successor has the same image, which must therefore stay.
    project.isoform("up --yes --replace image").succeeds();
    assert!(fetch(&registry, &rebuilt).is_some());
    project.destroy().succeeds().says("deleted from the registry");
    assert_eq!((fetch(&registry, &rebuilt), builds(&project)), (None, 2));
}

#[test]
fn a_hand_picked_tag_is_built_only_if_it_is_missing_and_is_followed() {
    let Some((registry, project)) = building("tag: v1, build: never") else { return };
    project.preview().fails().says("has no image").says("shop/api:v1");
    project.edit("never", "ifTagMissing").up().succeeds();
    let first = digest_of(&project);
    assert_eq!(tagged(&registry, "shop/api", "v1").unwrap(), first);
    project.write("app/main.txt", "two");
    project.assert_no_changes();

    let moved = push_variant(&registry, &first, "v1");
    project.edit("context: app, ", "").edit("ifTagMissing", "never");
    project.converge().says("`tag` was changed");
    assert_eq!((digest_of(&project), builds(&project)), (moved, 1));
}

#[test]
fn an_image_that_someone_else_has_tagged_or_pushed_is_not_deleted() {
    let Some((registry, project)) = building("tag: v1, deleteOnDestroy: true") else { return };
    project.up().succeeds();
    let digest = digest_of(&project);
    push_manifest(&registry, "release", &fetch(&registry, &digest).unwrap());
    project.destroy().succeeds().says("it also has the tag `release`");
    assert_eq!(tagged(&registry, "shop/api", "release").as_ref(), Some(&digest));

    project.edit("tag: v1", "tag: v1, build: ifTagMissing").up().succeeds();
    let moved = push_variant(&registry, &digest, "v1");
    project.up().succeeds();
    project.destroy().succeeds().says("someone else moved the tag");
    assert!(fetch(&registry, &moved).is_some());
}

#[test]
fn an_image_is_looked_up_and_promoted_with_its_digest() {
    let more = "tag: rc, platforms: [linux/amd64, linux/arm64]";
    let Some((registry, builder)) = building(more) else { return };
    let Some(guarded) = Registry::with_password() else { return };
    builder.up().succeeds();
    let digest = digest_of(&builder);

    let project = Project::new();
    docker_config(&project, guarded.docker_config());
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
    project.converge();
    assert_eq!(project.output("ref"), format!("{}/prod/api@{digest}", guarded.host()));
    assert_eq!(tagged(&registry, "shop/api", "stable").as_ref(), Some(&digest));
    assert_eq!(tagged(&registry, "prod/api", "v1").as_ref(), Some(&digest));
    assert_eq!(tagged(&guarded, "prod/api", "v1").as_ref(), Some(&digest));
    let uploads = |registry: &Registry| {
        registry.requests().iter().filter(|own| own.starts_with("PUT /v2/prod/api/blobs/")).count()
    };
    assert!(uploads(&registry) == 0 && uploads(&guarded) >= 2, "mounted here, uploaded there");

    delete_tag(&registry, "stable");
    project.up().succeeds().says("`tag` was changed");
    assert_eq!(tagged(&registry, "shop/api", "stable"), Some(digest));
    project.edit("tag: rc}", "tag: absent}").preview().fails().says("rc");
}
