//! Images return by their digests, with no context and no build.

use super::*;
use crate::images::fixtures::*;

#[test]
fn an_image_and_its_promotion_return_and_a_lost_one_is_built_only_if_asked() {
    let Some((registry, project)) = building("tag: latest") else { return };
    let host = registry.host();
    let properties = format!("source: '${{image.ref}}', repository: {host}/prod/api, tag: live");
    project.add_resource(&resource("live", "oci:Promotion", &properties)).up().succeeds();
    let first = digest_of(&project);
    project.write("app/main.txt", "two");
    project.up().succeeds();
    let second = digest_of(&project);

    roll_back(&project, "--to 1").succeeds().says("nothing is built");
    let tags = [("shop/api", "latest"), ("prod/api", "live")]
        .map(|(at, tag)| tagged(&registry, at, tag).unwrap());
    assert_eq!(
        (digest_of(&project), tags, builds(&project)),
        (first.clone(), [first.clone(), first.clone()], 2)
    );
    project.write("app/main.txt", "one");
    project.assert_no_changes();

    delete_image(&registry, &second);
    roll_back(&project, "--to 2").fails().says(&format!("has no image {host}/shop/api@{second}"));
    project
        .isoform("rollback --yes --to 2 --rerun image")
        .fails()
        .says("the sources of that revision");
    assert_eq!((digest_of(&project), builds(&project)), (first, 2));
    project.write("app/main.txt", "two");
    project.isoform("rollback --yes --to 2 --rerun image").succeeds().says("it is built again");
    project.assert_no_changes();
}

#[test]
fn a_hand_picked_tag_stays_where_it_was_moved() {
    let Some((registry, project)) = building("tag: v1, build: ifTagMissing") else { return };
    project.up().succeeds();
    let first = digest_of(&project);
    let moved = push_variant(&registry, &first, "v1");
    project.up().succeeds();
    roll_back(&project, "--to 1").succeeds().says("the next `up` follows the tag");
    assert_eq!((digest_of(&project), tagged(&registry, "shop/api", "v1")), (first, Some(moved)));
}
