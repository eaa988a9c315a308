//! Edits by hand to a release's objects.

use super::*;

#[test]
fn a_field_added_by_hand_is_named_and_makes_no_revision() {
    let (ns, project) = installed();
    ns.kubectl(&["patch", "configmap", "settings", "--patch", r#"{"data": {"debug": "on"}}"#]);
    ns.assert_no_writes(|| project.up().succeeds().has_line(&["undeclared", "data.debug"]));
}
