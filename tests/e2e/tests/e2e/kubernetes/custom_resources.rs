//! What sets custom resources and their definitions apart when they are applied.

use super::*;

/// The kind `Gadget`, in a group of the test's own.
struct Gadgets<'a>(&'a Namespace<'a>);

impl<'a> Gadgets<'a> {
    fn new(ns: &'a Namespace<'a>, versions: &[&str]) -> Self {
        let gadgets = Self(ns);
        gadgets.serve(versions);
        gadgets
    }

    fn group(&self) -> String {
        format!("{}.test", self.0.name())
    }

    fn path(&self) -> String {
        format!("{DEFINITIONS}/gadgets.{}", self.group())
    }

    fn serve(&self, versions: &[&str]) {
        let (api, group) = (self.0.cluster().api(), self.group());
        let spec = json!({"type": "object", "properties": {
            "size": {"type": "integer"},
            "tags": {"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "string"}},
            "options": {"type": "object", "additionalProperties": {"type": "string"}},
            "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
            "expiry": {"type": "integer", "nullable": true, "default": 7},
        }});
        let mut gadgets = definition(&group, "Gadget", json!({"spec": spec}));
        let schema = gadgets["spec"]["versions"][0]["schema"].take();
        let version =
            |name| json!({"name": name, "served": true, "storage": name == "v1", "schema": schema});
        gadgets["spec"]["versions"] = versions.iter().copied().map(version).collect();
        api.apply(&self.path(), &gadgets).unwrap();
        eventually("the versions", || {
            let is_served = |name| api.get(&format!("/apis/{group}/{name}")).unwrap().is_some();
            ["v1", "v1beta1"].into_iter().all(|name| is_served(name) == versions.contains(&name))
        });
    }

    /// The resource `one`.
    fn one(&self, version: &str, spec: &str) -> String {
        object("one", &format!("{}/{version}/Gadget", self.group()), &format!("spec: {spec}"), "")
    }

    fn resource(&self) -> String {
        format!("{}/v1/gadgets", self.group())
    }
}

impl Drop for Gadgets<'_> {
    fn drop(&mut self) {
        let _ = self.0.cluster().api().delete(&self.path());
    }
}

#[test]
fn a_null_is_a_value_only_where_the_schema_allows_it() {
    let ns = Namespace::new("nulls");
    let (gadgets, project) = (Gadgets::new(&ns, &["v1"]), ns.project());
    let spec = || ns.get(&gadgets.resource(), "one")["spec"].clone();
    project.declare(&[&gadgets.one("v1", "{size: null, expiry: null}")]).up().succeeds();
    assert_eq!(spec(), json!({"expiry": null}));

    ns.patch(&gadgets.resource(), "one", "operator", json!({"spec": {"size": 2}}));
    project.assert_no_changes();
    ns.patch(&gadgets.resource(), "one", "kubectl-edit", json!({"spec": {"expiry": 1}}));
    project.up().succeeds().says("spec.expiry");
    assert_eq!(spec(), json!({"expiry": null, "size": 2}));
}

#[test]
fn a_list_or_map_can_be_emptied_and_then_dropped() {
    let ns = Namespace::new("emptied");
    let (gadgets, project) = (Gadgets::new(&ns, &["v1"]), ns.project());
    for spec in [
        json!({"expiry": 1, "tags": ["a", "b"], "options": {"a": "b"}, "free": {"a": null}}),
        json!({"expiry": 1, "tags": [], "options": {}, "free": {}}),
        json!({"expiry": 1}),
    ] {
        project.declare(&[&gadgets.one("v1", &spec.to_string())]).up().succeeds();
        assert_eq!(ns.get(&gadgets.resource(), "one")["spec"], spec);
    }
}

#[test]
fn an_object_outlives_the_version_that_it_was_written_in() {
    let ns = Namespace::new("versions");
    let (gadgets, project) = (Gadgets::new(&ns, &["v1", "v1beta1"]), ns.project());
    project.declare(&[&gadgets.one("v1beta1", "{size: 1, expiry: 1}")]).up().succeeds();
    let uid = ns.uid(&gadgets.resource(), "one");
    gadgets.serve(&["v1"]);

    project.declare(&[&gadgets.one("v1", "{size: 2}")]).up().succeeds().never_says("warning");
    assert_eq!(ns.get(&gadgets.resource(), "one")["spec"], json!({"size": 2, "expiry": 7}));
    assert_eq!(ns.uid(&gadgets.resource(), "one"), uid);
}

#[test]
fn an_injected_bundle_stays_in_place_of_a_placeholder_and_goes_with_its_webhook() {
    let ns = Namespace::new("bundle");
    let (gadgets, project) = (Gadgets(&ns), ns.project());
    let conversion = "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], \
        clientConfig: {caBundle: Cg==, service: {name: absent, namespace: absent}}}}";
    let mut spec = definition(&gadgets.group(), "Gadget", json!({}))["spec"].take();
    spec["names"]["categories"] = json!(["old"]);
    let spec = spec.to_string().replacen('{', &format!("spec: {{{conversion}, "), 1);
    project.declare(&[&resource("gadgets", DEFINITION, &spec)]).up().succeeds();
    let name = format!("gadgets.{}", gadgets.group());
    let live = || ns.get("customresourcedefinitions", &name)["spec"]["conversion"].clone();
    let bundle = BASE64_STANDARD.encode(ns.cluster().authority());
    let injected = json!({"webhook": {"clientConfig": {"caBundle": bundle}}});
    let patch = json!({"spec": {"conversion": injected}});
    ns.patch("customresourcedefinitions", &name, "injector", patch);

    project.assert_no_changes();
    project.edit(r#"["old"]"#, "[new]").up().succeeds();
    assert_eq!(live()["webhook"]["clientConfig"]["caBundle"], bundle);
    project.edit(&format!("{conversion}, "), "").up().succeeds();
    assert_eq!(live(), json!({"strategy": "None"}));
}

#[test]
fn an_object_that_is_nested_too_deeply_is_refused_by_name() {
    let spec = "{a: ".repeat(140) + "leaf" + &"}".repeat(140);
    let tree = manifest("a.test/v1/Tree", "name: t", &format!("spec: {spec}"));
    let (ns, project) = with_manifests(&tree, "");
    ns.assert_no_writes(|| project.up().exits(2).says("app.yaml").says("110 levels"));
}

#[test]
fn an_empty_list_is_kept_as_the_only_field_of_its_map() {
    let ns = Namespace::new("last-field");
    let (gadgets, project) = (Gadgets::new(&ns, &["v1"]), ns.project());
    for before in ["{}", "{tags: [], size: 1}"] {
        project.declare(&[&gadgets.one("v1", before)]).up().succeeds();
        project.declare(&[&gadgets.one("v1", "{tags: []}")]).converge();
        let live = ns.get(&gadgets.resource(), "one");
        assert_eq!(live["spec"], json!({"tags": [], "expiry": 7}), "after {before}");
    }
}
