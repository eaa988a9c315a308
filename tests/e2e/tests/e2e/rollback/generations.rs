//! `options.keepPrevious`

use super::*;

#[test]
fn old_config_maps_stay_for_kubectl_rollout_undo() {
    let ns = Namespace::new("keep");
    let project = ns.project();
    for mode in ["a", "b", "c", "d"] {
        app(&project, mode, "app:1", "keepPrevious: 2");
        project.up().succeeds().never_says("warning");
    }
    assert_eq!(modes(&ns), ["b", "c", "d"]);
    project.assert_no_changes();

    ns.kubectl("rollout undo deployment/api");
    let name = container(&ns)["envFrom"][0]["configMapRef"]["name"].take();
    assert_eq!(ns.data(text(&name))["MODE"], "c");
    roll_back(&project, "").succeeds();
    assert_eq!(container(&ns)["envFrom"][0]["configMapRef"]["name"], name);
    assert_eq!(modes(&ns), ["b", "c", "d"]);

    app(&project, "c", "app:1", "keepPrevious: 1");
    project.up().succeeds();
    assert_eq!(modes(&ns), ["b", "c"]);
    project.destroy().succeeds();
    assert!(modes(&ns).is_empty());
}

#[test]
fn releases_that_were_rolled_back_push_no_good_one_out() {
    let ns = Namespace::new("keep-good");
    let project = ns.project();
    for mode in ["a", "b", "c", "d", "e"] {
        app(&project, mode, "app:1", "keepPrevious: 3");
        project.up().succeeds();
        if mode > "c" {
            roll_back(&project, "").succeeds();
        }
    }
    assert_eq!(modes(&ns)[..3], ["a", "b", "c"]);
}

#[test]
fn the_count_must_be_a_whole_number() {
    let project = Project::new();
    for count in ["-1", "two", "1.5", "true"] {
        app(&project, "a", "app:1", &format!("keepPrevious: {count}"));
        project.isoform("validate").exits(2).says("`keepPrevious` must be a whole number");
    }
}
